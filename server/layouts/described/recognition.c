/* Tries the descriptions on a sample. Any thread. */
#include "server/layouts/described/recognition.h"

#include "server/layouts/csv/csv_layout.h"
#include "server/layouts/described/rules.h"
#include "server/layouts/described/templated.h"
#include "server/layouts/json/json.h"
#include "server/layouts/syntax/json_syntax.h"
#include "server/layouts/text/mixed.h"
#include "server/layouts/text/pairs.h"

/* Of one event, with those of its inner objects. */
#define MOST_PROBED_KEYS 256
#define MOST_PROBED_EVENTS 8
/* A document names its array of records within so many bytes of its start, or of its first member's. */
#define RECORDS_NEAR_BYTES (4 * KIB)
/* The punctuation of a document such as {"Records": []}. */
#define EMPTY_DOCUMENT_BYTES 16

/* Where any line may continue an event, this many such lines count as one vote against. Otherwise a single
 * matching line would claim a file of prose. */
#define OTHER_LINES_FOR_A_VOTE 32

static const struct layout *adopt(struct bound_profile *profile, const struct description *description,
                                  const struct layout *layout)
{
    if (layout)
        profile->rules = rules_new(description);
    if (layout && layout->is_table && description_has(description, RULE_HAS))
        csv_name_further_columns(layout, description->columns);
    profile->failed |= !profile->rules;
    return profile->rules ? layout : NULL;
}

/* ---- By lines ---- */

struct line_trial {
    const struct description *description;
    struct time_reader times;
    const struct layout *frame; /* syslog, whose headings come before the lines; or NULL */
    size_t other_lines;         /* that may continue an event */
};

static size_t payloads_of(const struct line_trial *trial, struct bytes line,
                          struct bytes payloads[SYSLOG_MAX_PAYLOADS])
{
    if (trial->frame)
        return syslog_payloads(trial->frame, line, payloads);
    payloads[0] = after_service_name(line);
    return 1;
}

static struct line_trial begin_trial(const struct bound_profile *profile, const struct layout *frame)
{
    struct line_trial trial = {.frame = frame};
    time_reader_init(&trial.times, &profile->any_times);
    return trial;
}

static enum vote vote(struct bytes line, void *context)
{
    struct line_trial *trial = context;
    struct bytes payloads[SYSLOG_MAX_PAYLOADS];
    size_t count = payloads_of(trial, line, payloads);
    for (size_t i = 0; i < count; i++) {
        const struct layout_rule *rule =
            templated_find(trial->description, LINE_RULES, &trial->times, payloads[i]);
        if (rule)
            return rule->kind == RULE_LINE ? VOTE_YES : VOTE_ABSTAIN;
    }
    int64_t time_ns;
    bool may_continue = count == 0 || (!trial->frame && trial->description->continues_other &&
                                       time_read_line(&trial->times, payloads[0], &time_ns) == TIME_ABSENT &&
                                       !mixed_entry_kind(payloads[0]));
    return may_continue && (count == 0 || ++trial->other_lines % OTHER_LINES_FOR_A_VOTE) ? VOTE_ABSTAIN
                                                                                         : VOTE_NO;
}

struct line_probes {
    size_t count;
    struct line_probe {
        struct bytes line;
        struct small_set bytes;
        struct leading_time time;
    } items[SAMPLE_PROBES * SYSLOG_MAX_PAYLOADS];
};

static void take_probes(const struct line_trial *trial, const struct sample *sample,
                        struct line_probes *probes)
{
    struct bytes lines[SAMPLE_PROBES], payloads[SYSLOG_MAX_PAYLOADS];
    probes->count = 0;
    for (size_t i = 0, count = sample_probes(sample, lines); i < count; i++) {
        for (size_t j = 0, found = payloads_of(trial, lines[i], payloads); j < found; j++) {
            struct line_probe *probe = &probes->items[probes->count++];
            *probe = (struct line_probe){.line = payloads[j], .time.start = payloads[j].data};
            for (size_t at = 0; at < probe->line.size; at++)
                small_set_add(&probe->bytes, probe->line.data[at]);
        }
    }
}

/* A table is known by its first line alone, since the others may lie inside quotes. */
static bool matches_a_probe(struct line_trial *trial, struct line_probes *probes)
{
    const struct description *description = trial->description;
    size_t count = description->syntax == SYNTAX_CSV && probes->count > 0 ? 1 : probes->count;
    for (const struct layout_rule *rule = description->rules;
         rule < description->rules + description->test_count; rule++) {
        for (size_t i = 0; rule->kind <= RULE_SKIP && rule->kind != RULE_CONTINUES && i < count; i++) {
            struct line_probe *probe = &probes->items[i];
            if (probe->line.size == 0 || !line_template_may_start(&rule->template, probe->line) ||
                !small_set_covers(&probe->bytes, &rule->template.needed) ||
                !line_template_may_match(&rule->template, probe->line))
                continue;
            struct template_match match;
            rules_begin_match(description, &trial->times, &match);
            match.leading_time = &probe->time;
            if (line_template_match(&rule->template, probe->line, &match))
                return true;
        }
    }
    return false;
}

static const struct description *find_by_lines(struct description_list candidates,
                                               const struct sample *sample, struct line_trial *trial)
{
    struct line_probes probes;
    if (candidates.first != candidates.end)
        take_probes(trial, sample, &probes);
    for (; candidates.first != candidates.end; candidates.first++) {
        const struct description *description = trial->description = *candidates.first;
        bool is_table = description->syntax == SYNTAX_CSV;
        trial->other_lines = 0;
        if (description_has(description, RULE_LINE) && !(is_table && (trial->frame || sample->is_payload)) &&
            matches_a_probe(trial, &probes) && (is_table || sample_vote(sample, vote, trial)))
            return description;
    }
    return NULL;
}

static bool has_service_names(const struct sample *sample)
{
    struct bytes lines[SAMPLE_PROBES];
    size_t count = sample_probes(sample, lines);
    return count > 0 && after_service_name(lines[count - 1]).size < lines[count - 1].size;
}

static const struct layout *open_by_lines(struct bound_profile *profile, const struct sample *sample,
                                          const struct description *description)
{
    if (description->syntax == SYNTAX_CSV)
        return csv_open(profile, sample, (struct table_form){.separator = description->separator},
                        description_has(description, RULE_HAS) ? (struct bytes){0} : description->columns);
    bool has_prefixes = !description->has_exact_spaces && has_service_names(sample);
    return templated_new(profile, description, has_prefixes ? PREFIX_SERVICE : PREFIX_NONE);
}

const struct layout *recognise_syslog(struct bound_profile *profile, const struct sample *sample,
                                      bool is_forced)
{
    struct layout *syslog = syslog_open(profile, sample, is_forced);
    if (!syslog)
        return NULL;
    struct line_trial trial = begin_trial(profile, syslog);
    const struct description *found = find_by_lines(profile->plan->candidates, sample, &trial);
    if (found)
        syslog->payload = adopt(profile, found, templated_new(profile, found, PREFIX_FRAME));
    return syslog;
}

/* ---- By keys ---- */

struct probed_keys {
    struct small_set hashes; /* the lowest byte of each */
    size_t count;
    struct probed_key {
        uint64_t hash;
        struct bytes value;
    } keys[MOST_PROBED_KEYS];
    const struct header *header; /* in place of those, or NULL */
};

static void add_key(struct probed_keys *probe, uint64_t hash, struct bytes value)
{
    if (probe->count == MOST_PROBED_KEYS)
        return;
    small_set_add(&probe->hashes, (uint8_t)hash);
    probe->keys[probe->count++] = (struct probed_key){hash, value};
}

static void add_members(struct probed_keys *probe, uint64_t outer, struct bytes object, unsigned depth)
{
    struct json_members members = json_members_of(object);
    for (struct bytes key, value; json_next_member(&members, &key, &value);) {
        uint64_t hash = name_hash(outer, key);
        if (value.data[0] != 'n')
            add_key(probe, hash, without_quotes(value));
        if (value.data[0] == '{' && depth > 0)
            add_members(probe, name_hash(hash, bytes_of(".")), value, depth - 1);
    }
}

static void probe_keys(struct probed_keys *probe, enum layout_syntax syntax, struct bytes text)
{
    const uint8_t *brace = syntax == SYNTAX_JSON ? find_byte(text, '{') : NULL;
    probe->hashes = (struct small_set){0};
    probe->count = 0;
    probe->header = NULL;
    if (brace)
        add_members(probe, NAME_HASH_START, bytes_between(brace, end_of(text)), 3);
    text = after_service_name(text);
    for (struct bytes key, value; syntax == SYNTAX_LOGFMT && logfmt_take_pair(&text, &key, &value);)
        add_key(probe, name_hash(NAME_HASH_START, key), without_quotes(value));
}

static const struct probed_key *find_key(const struct probed_keys *probe, uint64_t hash)
{
    if (!small_set_has(&probe->hashes, (uint8_t)hash))
        return NULL;
    for (const struct probed_key *key = probe->keys; key < probe->keys + probe->count; key++)
        if (key->hash == hash)
            return key;
    return NULL;
}

static bool has_term(const struct bound_profile *profile, const struct description *description,
                     const struct layout_rule *term, const struct probed_keys *probe)
{
    if (probe->header)
        return header_find(probe->header, description->names[term->name].text) < probe->header->count;
    const struct probed_key *key = find_key(probe, term->name_hash);
    if (!key || term->template.count == 0)
        return key != NULL;
    if (!line_template_may_start(&term->template, key->value))
        return false;
    struct time_reader times;
    time_reader_init(&times, &profile->any_times);
    return rules_match(description, term, &times, key->value);
}

/* The number of terms in the longest `has` line that holds, or 0. */
static size_t score_of(const struct bound_profile *profile, const struct description *description,
                       const struct probed_keys *probe)
{
    size_t best = 0, terms = 0;
    const struct layout_rule *end = description->rules + description->test_count;
    for (const struct layout_rule *rule = description->rules; rule < end; rule++) {
        if (rule->kind != RULE_HAS && (rule->kind != RULE_HAS_ALSO || terms == 0))
            continue;
        terms = !has_term(profile, description, rule, probe) ? 0 : rule->kind == RULE_HAS ? 1 : terms + 1;
        if (terms > best && (rule + 1 == end || rule[1].kind != RULE_HAS_ALSO))
            best = terms;
    }
    return best;
}

/* A user's layout beats one that is built in, and then the one that says more. */
static const struct description *find_by_keys(const struct bound_profile *profile, enum layout_syntax syntax,
                                              const struct probed_keys *probe)
{
    struct description_list candidates = profile->plan->candidates;
    const struct description *best = NULL;
    size_t best_score = 0;
    for (size_t i = 0; candidates.first != candidates.end; candidates.first++, i++) {
        const struct description *description = *candidates.first;
        if (best && i == profile->plan->own_count)
            break;
        size_t score = description->syntax == syntax && description->records.path.size == 0
                           ? score_of(profile, description, probe)
                           : 0;
        best = score > best_score ? description : best;
        best_score = score > best_score ? score : best_score;
    }
    return best;
}

/* Up to the end of its first key. */
static struct bytes opening_of(struct bytes event, enum layout_syntax syntax)
{
    return take_until(&event, syntax == SYNTAX_JSON ? ':' : '=');
}

/* Adds lines that open otherwise than the events do, since a program's requests may be few among its
 * messages. */
static size_t add_other_kinds(struct bytes lines, enum layout_syntax syntax,
                              struct bytes events[MOST_PROBED_EVENTS], size_t count)
{
    struct bytes openings[MOST_PROBED_EVENTS];
    for (size_t i = 0; i < count; i++)
        openings[i] = opening_of(events[i], syntax);
    while (lines.size > 0 && count < MOST_PROBED_EVENTS) {
        struct bytes line = take_line(&lines);
        size_t known = 0;
        while (known < count && !bytes_start_with(line, openings[known]))
            known++;
        if (known == count && line.size > 0 &&
            (syntax == SYNTAX_JSON ? line.data[0] == '{' : is_key_byte(line.data[0]))) {
            openings[count] = opening_of(line, syntax);
            events[count++] = line;
        }
    }
    return count;
}

/* One event is enough, since the rules apply only to the events that have the keys. `sample` is NULL unless
 * its lines are the events. */
static const struct description *find_by_events(const struct bound_profile *profile,
                                                enum layout_syntax syntax, const struct sample *sample,
                                                struct bytes events[MOST_PROBED_EVENTS], size_t count)
{
    const struct description *found = NULL;
    struct probed_keys probe;
    struct small_set previous = {0};
    count = sample ? add_other_kinds(sample->text, syntax, events, count) : count;
    for (size_t i = 0; !found && i < count; i++) {
        probe_keys(&probe, syntax, events[i]);
        if (memcmp(&probe.hashes, &previous, sizeof previous) != 0)
            found = find_by_keys(profile, syntax, &probe);
        previous = probe.hashes;
    }
    return found;
}

/* `start` is as much of the first document as the sample has. */
static bool holds_records(const struct bound_profile *profile, const struct sample *sample,
                          const struct description *description, struct bytes start)
{
    struct bytes path = description->records.path, key = take_until(&path, '.'), record;
    start = bytes_first(start, RECORDS_NEAR_BYTES);
    const uint8_t *brace = find_byte(start, '{');
    if (!brace || !memmem(start.data, start.size, key.data, key.size) ||
        json_is_event(bytes_between(brace, end_of(sample->uncut))) ||
        !records_find_first(&description->records, &profile->plan->kernels, sample, &record))
        return false;
    struct probed_keys probe;
    probe_keys(&probe, SYNTAX_JSON, record);
    bool is_only_path = sample->text.size <= description->records.path.size + EMPTY_DOCUMENT_BYTES;
    return record.size > 0 ? score_of(profile, description, &probe) > 0 : is_only_path;
}

static const struct layout *recognise_json(struct bound_profile *profile, const struct sample *sample,
                                           const struct layout *general)
{
    struct description_list candidates = profile->plan->candidates;
    struct bytes events[MOST_PROBED_EVENTS];
    size_t count = general->traits.takes_pieces
                       ? records_find_first(general->records, &profile->plan->kernels, sample, events)
                       : sample_probes(sample, events);
    struct bytes start = general->traits.takes_pieces ? sample->text : first_line(sample->text);
    bool may_be_document = !sample->is_payload && find_byte(start, '[');
    for (; may_be_document && candidates.first != candidates.end; candidates.first++) {
        const struct description *description = *candidates.first;
        if (description->records.path.size > 0 && holds_records(profile, sample, description, start))
            return adopt(profile, description, json_open_document(profile, &description->records));
    }
    const struct description *found =
        find_by_events(profile, SYNTAX_JSON, general->traits.takes_pieces ? NULL : sample, events, count);
    return found ? adopt(profile, found, general) : NULL;
}

static const struct layout *recognise_other(struct bound_profile *profile, const struct sample *sample,
                                            const struct layout *general)
{
    const struct description *found = NULL;
    struct bytes events[MOST_PROBED_EVENTS];
    if (general->header) {
        struct probed_keys probe;
        probe.header = general->header;
        found = find_by_keys(profile, general->is_table ? SYNTAX_CSV : SYNTAX_W3C, &probe);
    } else if (general->names_own_fields) {
        found = find_by_events(profile, SYNTAX_LOGFMT, sample, events, sample_probes(sample, events));
    }
    if (found)
        return adopt(profile, found, general);
    struct line_trial trial = begin_trial(profile, NULL);
    found = find_by_lines(profile->plan->candidates, sample, &trial);
    return found ? adopt(profile, found, open_by_lines(profile, sample, found)) : NULL;
}

const struct layout *recognise(struct bound_profile *profile, const struct sample *sample,
                               const struct layout *general)
{
    const struct layout *layout =
        sample->text.size == 0
            ? NULL
            : (general->records ? recognise_json : recognise_other)(profile, sample, general);
    return layout ? layout : general;
}

static const struct layout *open_forced(struct bound_profile *profile, const struct sample *sample,
                                        const struct description *description)
{
    switch (description->syntax) {
    case SYNTAX_JSON:
        return description->records.path.size > 0 && !sample->is_payload
                   ? json_open_document(profile, &description->records)
                   : json_detect(profile, sample, true);
    case SYNTAX_LOGFMT:
        return logfmt_detect(profile, sample, true);
    case SYNTAX_W3C:
        return sample->is_payload ? lines_layout : w3c_detect(profile, sample, true);
    default:
        return sample->is_payload && description->syntax == SYNTAX_CSV
                   ? lines_layout
                   : open_by_lines(profile, sample, description);
    }
}

static bool matches_a_line(const struct sample *sample, struct line_trial *trial)
{
    for (struct bytes rest = sample->text; rest.size > 0;)
        if (vote(take_line(&rest), trial) == VOTE_YES)
            return true;
    return false;
}

const struct layout *recognise_as(struct bound_profile *profile, const struct sample *sample,
                                  const struct description *description)
{
    struct line_trial trial = begin_trial(profile, NULL);
    trial.description = description;
    if (description->syntax == SYNTAX_LINES && !matches_a_line(sample, &trial)) {
        const struct layout *frame = recognise_syslog(profile, sample, false);
        if (frame && frame->payload)
            return frame;
        /* If no line fits --log-format, this may be the server's error log. */
        const struct description *known = description == profile->plan->log_format
                                              ? find_by_lines(profile->plan->known, sample, &trial)
                                              : NULL;
        if (known)
            return adopt(profile, known, open_by_lines(profile, sample, known));
        profile->public.fits_nothing = true;
    }
    return adopt(profile, description, open_forced(profile, sample, description));
}
