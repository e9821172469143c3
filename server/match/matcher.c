/* Counts each pattern in a text. Runs on whichever thread holds the tally. */
#include "server/match/matcher.h"

#include <stdlib.h>

#include "proto/base/text.h"
#include "proto/base/utf8.h"
#include "server/match/line_marks.h"
#include "server/match/prefilter.h"

/* Work, in bytes passed, between two looks at the stop: well under a millisecond for literals. */
#define WORK_PER_STOP_CHECK (256 * KIB)
#define WORK_PER_CALL 64

struct pattern_progress {
    uint64_t count;    /* under -v, of the lines that do not count */
    uint64_t resume;   /* the offset before which the pattern has been dealt with */
    uint64_t searched; /* the number of the last text in which a fragment led to a search */
    bool is_met;       /* it is in the matcher's list of those that were met */
};

/* A line of the text. It ends before its CR, if it has one. */
struct block_line {
    size_t start, end, newline;
};

struct matcher {
    const struct patterns *patterns;
    struct stop *stop;
    struct folded_scratch *folded_scratch;
    struct regex_scratch *regex_scratch;
    struct hit_log *log; /* or NULL */

    const struct match_block *text;
    size_t known_from, known_newline; /* the latest question to newline_from(), and its answer */
    struct block_line line;           /* the latest answer of line_around() */
    uint64_t text_number;             /* from 1 */
    uint64_t work;

    uint64_t line_count, left_out_count;
    struct pattern_list met; /* all other patterns have zeroed progress */
    struct line_marks any;   /* under -v, the lines that do not count */
    struct outcome outcome;
    bool given_up;
    uint64_t limit_offset; /* of the line that a `limit` is about */
    size_t limit_id;

    struct reservation memory;
    struct pattern_progress *progress; /* NULL until the quota has had room for the scratch space */
};

struct matcher *matcher_new(const struct patterns *patterns, struct hit_log *log)
{
    struct matcher *matcher = malloc(sizeof *matcher);
    if (matcher)
        *matcher = (struct matcher){.patterns = patterns, .log = log};
    return matcher;
}

static void free_scratch(struct matcher *matcher)
{
    free(matcher->folded_scratch);
    regex_scratch_free(matcher->regex_scratch);
    line_marks_fini(&matcher->any);
    free(matcher->met.ids);
    free(matcher->progress);
    reservation_release(&matcher->memory);
    *matcher =
        (struct matcher){.patterns = matcher->patterns, .log = matcher->log, .memory = matcher->memory};
}

void matcher_free(struct matcher *matcher)
{
    if (!matcher)
        return;
    free_scratch(matcher);
    free(matcher);
}

size_t matcher_size_bytes(const struct matcher *matcher)
{
    return sizeof *matcher + matcher->memory.bytes + matcher->any.bits.capacity;
}

static void make_scratch(struct matcher *matcher)
{
    const struct patterns *patterns = matcher->patterns;
    uint64_t bytes = patterns->count * (sizeof *matcher->progress + sizeof *matcher->met.ids);
    if (!reservation_resize(&matcher->memory, bytes)) {
        matcher->given_up =
            !reservation_fail(&matcher->memory, "counting the patterns", bytes, &matcher->outcome);
        return;
    }
    matcher->progress = calloc(patterns->count, sizeof *matcher->progress);
    matcher->met.ids = malloc(patterns->count * sizeof *matcher->met.ids);
    if (!matcher->progress || !matcher->met.ids ||
        (patterns->folded.search && !(matcher->folded_scratch = folded_scratch_new())) ||
        (patterns->uses_pcre2 && !(matcher->regex_scratch = regex_scratch_new()))) {
        free_scratch(matcher);
        matcher_run_out_of_memory(matcher);
        return;
    }
    (void)reservation_record(&matcher->memory, bytes + folded_scratch_size_bytes(matcher->folded_scratch));
}

void matcher_begin(struct matcher *matcher, struct stop *stop)
{
    matcher->line_count = matcher->left_out_count = 0;
    matcher->outcome = (struct outcome){0};
    matcher->given_up = matcher->patterns->stop_reason != NULL;
    for (size_t i = 0; i < matcher->met.count; i++)
        matcher->progress[matcher->met.ids[i]] = (struct pattern_progress){0};
    matcher->met.count = 0;
    line_marks_clear(&matcher->any);
    if (matcher->given_up)
        outcome_set(&matcher->outcome, STATUS_CANCELLED, "%s", matcher->patterns->stop_reason);
    else if (!matcher->progress)
        make_scratch(matcher);
    matcher->stop = stop;
}

void matcher_pause(struct matcher *matcher)
{
    if (matcher->regex_scratch)
        regex_scratch_pause(matcher->regex_scratch);
}

/* Giving up loses more than a line does, so it takes the place of a `limit`. */
void matcher_give_up(struct matcher *matcher, const struct outcome *cause)
{
    if (!matcher->given_up)
        matcher->outcome = (struct outcome){0};
    outcome_set(&matcher->outcome, cause->status, "%s", cause->detail);
    matcher->given_up = true;
}

static void check_stop(struct matcher *matcher)
{
    struct outcome stopped = {0};
    if (stop_check(matcher->stop, &stopped))
        matcher_give_up(matcher, &stopped);
    matcher->work = 0;
}

/* Whether to go on. */
static inline bool note_work(struct matcher *matcher, size_t bytes)
{
    matcher->work += bytes + WORK_PER_CALL;
    if (matcher->work >= WORK_PER_STOP_CHECK)
        check_stop(matcher);
    return !matcher->given_up;
}

void matcher_run_out_of_memory(struct matcher *matcher)
{
    struct outcome shortage = {0};
    outcome_set_shortage(&shortage, ERROR_NO_MEMORY);
    matcher_give_up(matcher, &shortage);
}

bool matcher_has_given_up(const struct matcher *matcher)
{
    return matcher->given_up;
}

/* Whether to report this limit, for which it then makes room. The first line's first pattern wins, so that
 * the cuts, which set the order of the work, do not choose the message. */
static bool claim_limit(struct matcher *matcher, uint64_t line_offset, size_t id)
{
    bool first = matcher->outcome.status == STATUS_OK || line_offset < matcher->limit_offset ||
                 (line_offset == matcher->limit_offset && id < matcher->limit_id);
    if (!first || matcher->given_up)
        return false;
    matcher->outcome = (struct outcome){0};
    matcher->limit_offset = line_offset;
    matcher->limit_id = id;
    return true;
}

void matcher_leave_out(struct matcher *matcher, uint64_t line_offset, const char *detail)
{
    matcher->left_out_count++;
    if (matcher->patterns->options.invert_match)
        line_marks_add_last(&matcher->any, line_offset);
    if (claim_limit(matcher, line_offset, 0))
        outcome_set(&matcher->outcome, STATUS_LIMIT, "%s", detail);
}

static void note_failure(struct matcher *matcher, size_t id, size_t line_start, enum regex_result result)
{
    const struct pattern *pattern = &matcher->patterns->all[id];
    if (result == REGEX_STOPPED)
        check_stop(matcher);
    else if (result == REGEX_NO_MEMORY || pattern->is_literal)
        matcher_run_out_of_memory(matcher);
    else if (claim_limit(matcher, matcher->text->offset + line_start, id))
        regex_explain(result, pattern->regex, matcher->stop, &matcher->outcome);
}

/* For a change to it. */
static inline struct pattern_progress *progress_of(struct matcher *matcher, size_t id)
{
    struct pattern_progress *progress = &matcher->progress[id];
    if (!progress->is_met) {
        progress->is_met = true;
        matcher->met.ids[matcher->met.count++] = (uint32_t)id;
    }
    return progress;
}

/* The first newline at or after `from`, or the text's size. Many patterns ask about the same line. */
static inline size_t newline_from(struct matcher *matcher, size_t from)
{
    if (from < matcher->known_from || from > matcher->known_newline) {
        const struct match_block *text = matcher->text;
        const uint8_t *newline = memchr(text->data + from, '\n', text->size - from);
        matcher->known_from = from;
        matcher->known_newline = newline ? (size_t)(newline - text->data) : text->size;
    }
    return matcher->known_newline;
}

static bool is_dropped_cr(const struct matcher *matcher, size_t place)
{
    const struct match_block *text = matcher->text;
    return text->data[place] == '\r' && !matcher->patterns->raw && place + 1 < text->size &&
           text->data[place + 1] == '\n';
}

static struct block_line line_from(struct matcher *matcher, size_t start)
{
    size_t newline = newline_from(matcher, start);
    return (struct block_line){start, newline - (newline > start && is_dropped_cr(matcher, newline - 1)),
                               newline};
}

static struct block_line line_around(struct matcher *matcher, size_t place)
{
    if (place < matcher->line.start || place > matcher->line.newline) {
        const uint8_t *data = matcher->text->data, *before = memrchr(data, '\n', place);
        matcher->line = line_from(matcher, before ? (size_t)(before + 1 - data) : 0);
    }
    return matcher->line;
}

/* For those who ask which lines matched, and not only how many. */
static void note_line(struct matcher *matcher, size_t id, size_t place, uint64_t count)
{
    const struct match_block *text = matcher->text;
    size_t newline = newline_from(matcher, place);
    if (matcher->log)
        hit_log_add(matcher->log, (struct logged_hit){(uint32_t)newline, (uint32_t)id, (uint32_t)count});
    else if (newline + 1 >= text->size)
        line_marks_add_last(&matcher->any, text->is_window ? text->line_offset : text->offset + newline);
    else if (!line_marks_add(&matcher->any, newline))
        matcher_run_out_of_memory(matcher);
}

/* The pattern matches the line that holds `place`, which adds `count` to its measure. */
static inline void add_hit(struct matcher *matcher, size_t id, size_t place, uint64_t count)
{
    progress_of(matcher, id)->count += count;
    if (matcher->log || matcher->patterns->counts_any)
        note_line(matcher, id, place, count);
}

/* The first place in the text at which a match of this pattern may start. */
static size_t first_start(const struct matcher *matcher, size_t id)
{
    const struct match_block *text = matcher->text;
    uint64_t resume = matcher->progress[id].resume;
    if (text->is_window && !matcher->patterns->options.occurrences && resume > text->line_offset)
        return text->to;
    return resume > text->offset + text->from ? (size_t)(resume - text->offset) : text->from;
}

static bool is_whole_line(const struct matcher *matcher, struct match_range match)
{
    const struct match_block *text = matcher->text;
    return (match.start == 0 || text->data[match.start - 1] == '\n') && match.end < text->size &&
           (text->data[match.end] == '\n' || is_dropped_cr(matcher, match.end));
}

static struct bytes character_before(struct bytes text, size_t end)
{
    size_t start = end - (end > 0);
    while (start > 0 && end - start < UTF8_MAX_BYTES && utf8_is_continuation(text.data[start]))
        start--;
    return bytes_after(bytes_first(text, end), start);
}

static struct bytes character_after(struct bytes text, size_t start)
{
    return bytes_first(bytes_after(text, start),
                       start < text.size ? utf8_size_from_lead(text.data[start]) : 0);
}

/* For a literal that is not ASCII, no letter, mark or digit of any script may touch the match. */
static bool is_whole_word(struct matcher *matcher, size_t id, struct match_range match)
{
    struct bytes all = {matcher->text->data, matcher->text->size};
    if (!literal_is_whole_word(all.data, all.size, match.start, match.end))
        return false;
    if (!matcher->patterns->all[id].has_utf8_edges)
        return true;
    const struct bytes neighbours[] = {character_before(all, match.start), character_after(all, match.end)};
    enum regex_result result = REGEX_NOT_FOUND;
    struct match_range unused;
    for (size_t i = 0; i < LENGTH_OF(neighbours) && result == REGEX_NOT_FOUND; i++) {
        if (neighbours[i].size > 1 && neighbours[i].data[0] >= 0x80)
            result = regex_find(matcher->patterns->word_character, matcher->regex_scratch, matcher->stop,
                                neighbours[i], 0, &unused);
    }
    if (result != REGEX_FOUND && result != REGEX_NOT_FOUND)
        note_failure(matcher, id, match.start, result);
    return result == REGEX_NOT_FOUND;
}

/* Counts an occurrence of a literal if the options let it, and returns where to look next. */
static size_t take_occurrence(struct matcher *matcher, size_t id, struct match_range match)
{
    const struct match_options *options = &matcher->patterns->options;
    const struct match_block *text = matcher->text;
    if ((match.end > 0 && is_dropped_cr(matcher, match.end - 1)) ||
        (options->line_regexp && !is_whole_line(matcher, match)))
        return newline_from(matcher, match.end) + 1;
    if (options->word_regexp && !is_whole_word(matcher, id, match))
        return match.start + 1;

    bool counts_line = !options->occurrences || match.end == match.start;
    size_t next = counts_line ? newline_from(matcher, match.end) + 1 : match.end;
    add_hit(matcher, id, match.end, !options->occurrences || match.end > match.start);
    matcher->progress[id].resume = text->offset + next;
    return next;
}

static bool find_literal(struct matcher *matcher, size_t id, size_t from, struct match_range *match)
{
    const struct pattern *pattern = &matcher->patterns->all[id];
    struct bytes all = {matcher->text->data, matcher->text->size};
    if (pattern->literal) {
        match->start = matcher->patterns->kernels.find_literal(pattern->literal, all.data, all.size, from);
        match->end = match->start + pattern->literal_size;
        return match->start != LITERAL_NONE;
    }
    enum regex_result result =
        regex_find(pattern->regex, matcher->regex_scratch, matcher->stop, all, from, match);
    if (result != REGEX_FOUND && result != REGEX_NOT_FOUND)
        note_failure(matcher, id, from, result);
    return result == REGEX_FOUND;
}

static void count_literal(struct matcher *matcher, size_t id)
{
    size_t to = matcher->text->to;
    struct match_range match;
    size_t from = first_start(matcher, id);
    while (from < to && !matcher->given_up && find_literal(matcher, id, from, &match) && match.start < to)
        from = take_occurrence(matcher, id, match);
    note_work(matcher, matcher->text->size);
}

/* As grep -o: an empty match does not count, and the search goes on from the next character. The line is
 * found even if all its matches are empty. */
static enum regex_result count_matches(struct matcher *matcher, const struct regex *regex, struct bytes line,
                                       size_t from, uint64_t *count)
{
    enum regex_result found = REGEX_NOT_FOUND;
    struct match_range match;
    for (; from < line.size || (from == line.size && found == REGEX_NOT_FOUND); from = match.end) {
        enum regex_result result =
            regex_find(regex, matcher->regex_scratch, matcher->stop, line, from, &match);
        if (result != REGEX_FOUND)
            return result == REGEX_NOT_FOUND ? found : result;
        found = REGEX_FOUND;
        if (match.end > match.start) {
            ++*count;
            continue;
        }
        match.end = match.start + 1;
        while (regex_is_utf8(regex) && match.end < line.size && utf8_is_continuation(line.data[match.end]))
            match.end++;
    }
    return found;
}

/* `from` counts from the start of the line. */
static void try_line(struct matcher *matcher, size_t id, struct block_line line, size_t from)
{
    const struct patterns *patterns = matcher->patterns;
    const struct regex *regex = patterns->all[id].regex;
    struct bytes subject = {matcher->text->data + line.start, line.end - line.start};
    uint64_t count = 0;
    enum regex_result result;
    if (patterns->options.occurrences) {
        result = count_matches(matcher, regex, subject, from, &count);
    } else {
        struct match_range match;
        result = regex_find(regex, matcher->regex_scratch, matcher->stop, subject, from, &match);
        count = result == REGEX_FOUND;
    }
    if (result == REGEX_FOUND) {
        add_hit(matcher, id, line.newline, count);
    } else if (result != REGEX_NOT_FOUND) {
        note_failure(matcher, id, line.start, result);
        if (patterns->options.invert_match)
            add_hit(matcher, id, line.newline, 1);
    }
    note_work(matcher, subject.size);
}

static void try_every_line(struct matcher *matcher)
{
    const struct pattern_list *list = &matcher->patterns->tried;
    for (size_t start = 0; start < matcher->text->size && !matcher->given_up;) {
        struct block_line line = line_from(matcher, start);
        for (size_t i = 0; i < list->count && !matcher->given_up; i++)
            try_line(matcher, list->ids[i], line, 0);
        start = line.newline + 1;
    }
}

/* Deals with the line of a fragment, and returns the start of the next line. */
static size_t take_regex_hit(struct matcher *matcher, size_t id, struct match_range fragment)
{
    const struct pattern *pattern = &matcher->patterns->all[id];
    if (pattern->hit == HIT_MATCHING_LINE && !is_dropped_cr(matcher, fragment.end - 1)) {
        add_hit(matcher, id, fragment.end - 1, 1);
    } else {
        struct block_line line = line_around(matcher, fragment.start);
        bool skips = pattern->starts_at_sequence && fragment.start < line.end;
        try_line(matcher, id, line, skips ? fragment.start - line.start : 0);
    }
    size_t next = newline_from(matcher, fragment.end - 1) + 1;
    progress_of(matcher, id)->resume = matcher->text->offset + next;
    return next;
}

/* Each class sequence keeps the start at which it next fits, so none passes over a byte twice. */
static void count_by_sequences(struct matcher *matcher, size_t id)
{
    const struct pattern *pattern = &matcher->patterns->all[id];
    const struct match_block *text = matcher->text;
    size_t starts[PREFILTER_MAX_SEQUENCES] = {0};
    for (size_t from = 0; from < text->size && !matcher->given_up;) {
        size_t first = 0;
        for (size_t i = 0; i < pattern->sequence_count; i++) {
            if (from == 0 || starts[i] < from)
                starts[i] = matcher->patterns->kernels.find_class_sequence(&pattern->sequences[i], text->data,
                                                                           text->size, from);
            first = starts[i] < starts[first] ? i : first;
        }
        if (starts[first] == LITERAL_NONE)
            break;
        from = take_regex_hit(
            matcher, id, (struct match_range){starts[first], starts[first] + pattern->sequences[first].size});
    }
    note_work(matcher, text->size);
}

static bool on_occurrence(void *context, uint32_t id, struct match_range match)
{
    struct matcher *matcher = context;
    if (match.start >= first_start(matcher, id) && match.start < matcher->text->to)
        take_occurrence(matcher, id, match);
    return note_work(matcher, 0);
}

static bool on_hit(void *context, uint32_t id, size_t end)
{
    struct matcher *matcher = context;
    const struct pattern *pattern = &matcher->patterns->all[id];
    if (pattern->hit == HIT_OCCURRENCE)
        return on_occurrence(matcher, id, (struct match_range){end - pattern->literal_size, end});
    if (pattern->hit == HIT_LITERAL_FRAGMENT) {
        if (matcher->progress[id].searched != matcher->text_number)
            count_literal(matcher, id);
        progress_of(matcher, id)->searched = matcher->text_number;
    } else if (!matcher->text->is_window && end > first_start(matcher, id)) {
        take_regex_hit(matcher, id, (struct match_range){end - 1, end});
    }
    return note_work(matcher, 0);
}

/* on_hit() for literals of which only lines are counted, as most are. */
static bool on_plain_hit(void *context, uint32_t id, size_t end)
{
    struct matcher *matcher = context;
    const struct match_block *text = matcher->text;
    if (matcher->patterns->all[id].hit != HIT_OCCURRENCE || text->data[end - 1] == '\r')
        return on_hit(context, id, end);
    struct pattern_progress *progress = progress_of(matcher, id);
    if (text->offset + end > progress->resume) {
        progress->count++;
        progress->resume = text->offset + newline_from(matcher, end) + 1;
    }
    return note_work(matcher, 0);
}

static literal_hit_fn *hit_function(const struct matcher *matcher)
{
    const struct patterns *patterns = matcher->patterns;
    bool is_plain =
        patterns_are_bare(patterns) && !patterns->counts_any && !matcher->log && !matcher->text->is_window;
    return is_plain ? on_plain_hit : on_hit;
}

void matcher_scan(struct matcher *matcher, const struct match_block *text)
{
    const struct patterns *patterns = matcher->patterns;
    matcher->text = text;
    matcher->text_number++;
    if (patterns->counts_any)
        line_marks_begin_block(&matcher->any);
    matcher->known_from = matcher->line.start = SIZE_MAX;
    note_work(matcher, text->size);

    for (size_t i = 0; i < patterns->searched.count && !matcher->given_up; i++) {
        size_t id = patterns->searched.ids[i];
        if (patterns->all[id].is_literal)
            count_literal(matcher, id);
        else if (!text->is_window)
            count_by_sequences(matcher, id);
    }
    struct bytes all = {text->data, text->size};
    if (patterns->multi_literal && !matcher->given_up)
        multi_literal_scan(patterns->multi_literal, all, hit_function(matcher), matcher);
    if (patterns->folded.search && !matcher->given_up)
        folded_literals_scan(&patterns->folded, matcher->folded_scratch, all, on_occurrence, matcher);
    if (patterns->tried.count > 0 && !text->is_window)
        try_every_line(matcher);
    /* Lines that not every pattern has seen must not pass for lines that do not match. */
    if (patterns->options.invert_match && !matcher->given_up)
        matcher->line_count += patterns->kernels.count_byte(text->data, text->size, '\n');

    matcher->text = NULL;
}

uint64_t matcher_count(const struct matcher *matcher, size_t id)
{
    uint64_t count = matcher->progress ? matcher->progress[id].count : 0;
    if (!matcher->patterns->options.invert_match)
        return count;
    if (!matcher->patterns->all[id].is_literal)
        count += matcher->left_out_count;
    return count < matcher->line_count ? matcher->line_count - count : 0;
}

struct pattern_list matcher_counted(struct matcher *matcher)
{
    for (size_t id = 0; matcher->line_count > 0 && id < matcher->patterns->count; id++)
        progress_of(matcher, id);
    return matcher->met;
}

uint64_t matcher_any_count(const struct matcher *matcher)
{
    uint64_t count = matcher->any.count;
    if (!matcher->patterns->options.invert_match)
        return count;
    return count < matcher->line_count ? matcher->line_count - count : 0;
}

const struct outcome *matcher_outcome(const struct matcher *matcher)
{
    return &matcher->outcome;
}
