/* Tells the place and the form of a file's times from a sample, and whether they can be read at all. */
#include "server/layouts/time/time_place.h"

#define MAX_CANDIDATES 16
#define ENOUGH_TIMES 64 /* to know the place and the form */
#define BANNER_LINES 40 /* so many lines may come before a first time that the rest does not bear out */
#define DATE_BYTES 48   /* a date starts no further before its clock than this */
#define SPARSEST_LOG 20 /* otherwise one line in so many must have a time, leaving indented ones aside */

/* How many times have a zone, by its doubt. */
struct zone_counts {
    unsigned with_doubt[ZONE_POSSIBLE + 1];
};

/* A form at a place, and the lines of the sample whose first time is that. */
struct candidate {
    const struct time_form *form;
    struct time_place place;
    unsigned count, first_line;
    struct zone_counts zones;
};

struct poll {
    struct candidate candidates[MAX_CANDIDATES];
    size_t candidate_count;
    unsigned line_count, time_count;
};

static void count_zone(struct zone_counts *zones, const struct time_parts *parts)
{
    zones->with_doubt[parts->tail.zone.doubt] += parts->tail.zone.kind != ZONE_UNSTATED;
}

/* The more of a log's times have a zone, the more doubtful a word may be and still be read as one. */
static enum zone_doubt doubt_allowed_by(const struct zone_counts *zones, size_t time_count)
{
    size_t likely = (size_t)zones->with_doubt[ZONE_SURE] + zones->with_doubt[ZONE_LIKELY];
    if ((likely + zones->with_doubt[ZONE_POSSIBLE]) * 4 >= time_count * 3)
        return ZONE_POSSIBLE;
    return likely * 4 >= time_count ? ZONE_LIKELY : ZONE_SURE;
}

static bool take_any(const char *format, struct time_cursor cursor, bool may_be_epoch,
                     struct time_parts *parts)
{
    if (format)
        return time_take_format(&cursor, format, ZONE_POSSIBLE, parts);
    return time_take_dated(&cursor, ZONE_POSSIBLE, parts) || time_take_clock(&cursor, false, parts) ||
           (may_be_epoch && time_take_line_epoch(&cursor, parts));
}

/* At the mark after an hour: a colon, or the point in "-15.42.50". */
static bool is_in_clock(struct bytes head, size_t at)
{
    const uint8_t *mark = head.data + at;
    return (*mark == ':' || (*mark == '.' && at >= 3 && mark[-3] == '-')) && ascii_is_digit(mark[-1]) &&
           ascii_is_digit(mark[1]) && (ascii_is_digit(mark[2]) || mark[2] == ':');
}

/* Where a time inside the line can start at the earliest: near its first clock, or after auditd's mark. */
static size_t earliest_start(struct bytes head, bool *may_be_epoch)
{
    const uint8_t *audit = memmem(head.data, head.size, "audit(", 6);
    for (size_t i = 1; i + 2 < head.size && (!audit || head.data + i < audit); i++) {
        if (is_in_clock(head, i))
            return i > DATE_BYTES ? i - DATE_BYTES : 0;
    }
    *may_be_epoch = audit != NULL;
    return audit ? (size_t)(audit - head.data) + 6 : head.size;
}

static bool follows_colour(struct bytes head, size_t at)
{
    size_t i = at - 1;
    while (i > 0 && (ascii_is_digit(head.data[i - 1]) || head.data[i - 1] == ';'))
        i--;
    return head.data[at - 1] == 'm' && i >= 2 && head.data[i - 1] == '[' && head.data[i - 2] == ESCAPE_BYTE;
}

/* It may not start in the middle of a word, a number, an address or a path. klog's letter may come first. */
static bool can_start_time(struct bytes head, size_t at)
{
    uint8_t before = head.data[at - 1], earlier = at >= 2 ? head.data[at - 2] : ' ';
    if (!ascii_is_alnum(head.data[at]) || (ascii_is_digit(earlier) && byte_is_one_of(before, ":./-")))
        return false;
    return !ascii_is_alnum(before) || follows_colour(head, at) ||
           (ascii_is_blank(earlier) && byte_is_one_of(before, "IWEF"));
}

static bool find_inside(const char *format, struct bytes line, struct time_place *place,
                        struct time_parts *parts)
{
    struct bytes head = bytes_first(line, TIME_HEAD_BYTES);
    bool may_be_epoch = false;
    size_t earliest = format ? 0 : earliest_start(head, &may_be_epoch);
    *place = (struct time_place){0};
    for (size_t i = 1; i < head.size && earliest < head.size; i++) {
        place->word += ascii_is_blank(head.data[i - 1]) && !ascii_is_blank(head.data[i]);
        if (i >= earliest && can_start_time(head, i) &&
            take_any(format, cursor_of(bytes_after(line, i)), may_be_epoch, parts)) {
            place->lead[0] = i >= 2 ? head.data[i - 2] : 0;
            place->lead[1] = head.data[i - 1];
            return true;
        }
    }
    return false;
}

static bool find_first(const char *format, struct bytes line, struct time_place *place,
                       struct time_parts *parts)
{
    struct time_cursor start = cursor_of(line);
    time_skip_lead(&start);
    *place = (struct time_place){.is_at_start = true};
    return take_any(format, start, true, parts) ||
           (format && take_any(format, cursor_of(line), false, parts)) ||
           find_inside(format, line, place, parts);
}

static bool is_alike(const struct candidate *candidate, const struct time_form *form,
                     const struct time_place *place)
{
    return candidate->form == form && candidate->place.is_at_start == place->is_at_start &&
           candidate->place.lead[1] == place->lead[1];
}

static void vote(struct poll *poll, const struct time_place *place, const struct time_parts *parts)
{
    struct candidate *candidate = poll->candidates, *end = candidate + poll->candidate_count;
    while (candidate < end &&
           !(is_alike(candidate, parts->form, place) && candidate->place.word == place->word))
        candidate++;
    if (candidate == poll->candidates + MAX_CANDIDATES)
        return;
    if (candidate == end) {
        *candidate = (struct candidate){parts->form, *place, .first_line = poll->line_count};
        poll->candidate_count++;
    }
    candidate->count++;
    count_zone(&candidate->zones, parts);
    poll->time_count++;
}

/* The lines that have the candidate's form after the same byte, in whatever word. */
static unsigned count_alike(const struct poll *poll, const struct candidate *candidate)
{
    unsigned count = 0;
    for (size_t i = 0; i < poll->candidate_count; i++) {
        if (is_alike(&poll->candidates[i], candidate->form, &candidate->place))
            count += poll->candidates[i].count;
    }
    return count;
}

/* 0 if the sample does not bear it out. A date at the start of lines beats any number of times in messages.
 */
static unsigned score_of(const struct poll *poll, const struct candidate *candidate)
{
    unsigned count = count_alike(poll, candidate), lines = poll->line_count;
    bool is_common = count * SPARSEST_LOG >= lines && (count >= 2 || lines <= 2);
    if (candidate->form == &time_form_epoch)
        return count * 4 >= lines * 3 ? count : 0;
    if (candidate->form->traits & FORM_PLAIN)
        return count * 2 > lines ? count : 0;
    if (candidate->form == &time_form_clock || !candidate->place.is_at_start)
        return is_common ? count + candidate->count : 0;
    if (candidate->first_line == poll->candidates[0].first_line && candidate->first_line <= BANNER_LINES)
        return 4 * ENOUGH_TIMES + count;
    return is_common || candidate->first_line <= BANNER_LINES ? 8 * count : 0;
}

static const struct candidate *elect(const struct poll *poll)
{
    const struct candidate *best = NULL;
    unsigned best_score = 0;
    for (size_t i = 0; i < poll->candidate_count; i++) {
        unsigned score = score_of(poll, &poll->candidates[i]);
        if (score > best_score) {
            best = &poll->candidates[i];
            best_score = score;
        }
    }
    return best;
}

static void adopt(struct time_profile *profile, const struct poll *poll, const struct candidate *winner)
{
    const uint8_t *lead = winner->place.lead;
    profile->form = winner->form;
    profile->place = winner->place;
    /* What ends in a bracket or a bar, such as a thread's name, often holds blanks. */
    profile->place.word_varies = (count_alike(poll, winner) - winner->count) * 10 > winner->count ||
                                 byte_is_one_of(lead[0], "]|") || lead[1] == '[' || lead[1] == '(';
    profile->zone_doubt = doubt_allowed_by(&winner->zones, winner->count);
}

/* What the times of a sample have shown so far. */
struct evidence {
    unsigned orders; /* a bit for each enum day_order that a date has proved */
    size_t count, invalid_count;
    enum time_problem problem; /* the first */
    bool has_sure_epoch;
};

static void set_example(struct time_profile *profile, struct bytes text)
{
    size_t size = 0;
    for (struct time_cursor rest = cursor_of(text);
         rest.at < rest.end && size + 1 < sizeof profile->example;) {
        cursor_skip_colours(&rest);
        if (rest.at < rest.end)
            profile->example[size++] = (char)*rest.at++;
    }
    profile->example[size] = 0;
}

static void weigh(struct time_profile *profile, struct evidence *evidence, const struct time_parts *parts,
                  struct bytes text)
{
    int64_t time_ns;
    enum time_problem problem;
    evidence->orders |= 1U << time_proved_order(parts);
    evidence->has_sure_epoch |= parts->form == &time_form_epoch;
    if (evidence->count++ == 0)
        set_example(profile, text);
    enum time_reading reading = time_resolve(profile, parts, &time_ns, &problem);
    evidence->invalid_count += reading == TIME_INVALID;
    if (!evidence->problem && reading == TIME_UNCLEAR) {
        evidence->problem = problem;
        set_example(profile, text);
    }
}

/* Whether the whole sample answers what one of its times left open. */
static bool is_settled(const struct time_profile *profile, const struct evidence *evidence)
{
    switch (evidence->problem) {
    case TIME_PROBLEM_DAY_OR_MONTH:
        return profile->day_order != DAY_ORDER_UNKNOWN;
    case TIME_PROBLEM_DATE_OR_EPOCH:
        return evidence->has_sure_epoch;
    case TIME_PROBLEM_UNKNOWN_ZONE:
        return profile->zone_doubt != ZONE_POSSIBLE;
    case TIME_PROBLEM_UNREAD_TEXT:
        return profile->has_messages;
    default:
        return false;
    }
}

static void conclude(struct time_profile *profile, const struct evidence *evidence)
{
    bool day_first = evidence->orders & 1U << DAY_ORDER_DAY_FIRST;
    bool month_first = evidence->orders & 1U << DAY_ORDER_MONTH_FIRST;
    if (day_first != month_first)
        profile->day_order = day_first ? DAY_ORDER_DAY_FIRST : DAY_ORDER_MONTH_FIRST;
    if (evidence->has_sure_epoch && profile->form == &time_form_digits)
        profile->form = &time_form_epoch;
    profile->problem = evidence->invalid_count == evidence->count ? TIME_PROBLEM_NO_SUCH_DAY
                       : is_settled(profile, evidence)            ? TIME_PROBLEM_NONE
                                                                  : evidence->problem;
}

/* Any line of the sample may be the one that tells day from month. */
static bool knows_enough(const struct time_profile *profile, const struct evidence *evidence)
{
    return evidence->count - evidence->invalid_count >= ENOUGH_TIMES &&
           !(profile->form->traits & FORM_EITHER_ORDER);
}

static void weigh_lines(struct time_profile *profile, struct bytes sample)
{
    struct evidence evidence = {0};
    while (sample.size > 0 && !knows_enough(profile, &evidence)) {
        struct bytes line = take_line(&sample), found;
        struct time_parts parts;
        if (!time_starts_event(profile, line, &found) ||
            !time_take_in_line(profile, &(struct time_cursor){found.data, line.data + line.size}, &parts))
            continue;
        if (parts.form == &time_form_epoch)
            time_doubt_epoch(found, &parts);
        weigh(profile, &evidence, &parts, found);
    }
    conclude(profile, &evidence);
}

static void start_profile(struct time_profile *profile, const struct time_rules *rules)
{
    *profile = (struct time_profile){.problem = TIME_PROBLEM_NOT_FOUND,
                                     .rules = *rules,
                                     .place.is_at_start = true,
                                     .zone_doubt = ZONE_POSSIBLE};
}

bool time_profile_lines(struct time_profile *profile, const struct time_rules *rules, struct bytes sample)
{
    struct poll poll = {0};
    start_profile(profile, rules);
    for (struct bytes rest = sample; rest.size > 0 && poll.time_count < ENOUGH_TIMES;) {
        struct bytes line = time_skip_padding(take_line(&rest));
        struct time_place place;
        struct time_parts parts;
        if (line.size == 0 || ascii_is_blank(line.data[0]))
            continue;
        poll.line_count++;
        if (find_first(rules->format, line, &place, &parts))
            vote(&poll, &place, &parts);
    }
    const struct candidate *winner = elect(&poll);
    if (!winner)
        return false;
    adopt(profile, &poll, winner);
    weigh_lines(profile, sample);
    return true;
}

/* What follows the times in a sample of values. */
struct endings {
    struct zone_counts zones;
    size_t text_count;
    bool has_message;
};

static void weigh_value(struct time_profile *profile, struct evidence *evidence, struct endings *endings,
                        struct time_value *value)
{
    count_zone(&endings->zones, &value->parts);
    endings->text_count += value->rest.size > 0;
    endings->has_message |= time_is_message(value->rest);
    profile->form = profile->form ? profile->form : value->parts.form;
    size_t shown = value->text.size + (value->parts.problem ? value->rest.size : 0);
    weigh(profile, evidence, &value->parts, (struct bytes){value->text.data, shown});
}

bool time_profile_values(struct time_profile *profile, const struct time_rules *rules,
                         const struct bytes *values, size_t count)
{
    struct evidence evidence = {0};
    struct endings endings = {0};
    size_t tried = 0;
    start_profile(profile, rules);
    for (; tried < count && !knows_enough(profile, &evidence); tried++) {
        struct time_value value;
        if (time_parse_value(rules->format, ZONE_POSSIBLE, values[tried], &value))
            weigh_value(profile, &evidence, &endings, &value);
    }
    if (evidence.count > 0) {
        profile->zone_doubt = doubt_allowed_by(&endings.zones, evidence.count);
        profile->has_messages = endings.has_message && endings.text_count * 2 > evidence.count;
        conclude(profile, &evidence);
    } else if (count > 0) {
        set_example(profile, values[0]);
    }
    return evidence.count * 2 > tried;
}
