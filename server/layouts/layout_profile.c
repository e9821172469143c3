/* Tells a content's layout, and where its times are, from a sample. Any thread. */
#include <stdlib.h>

#include "server/layouts/choice.h"
#include "server/layouts/csv/csv_layout.h"
#include "server/layouts/described/rules.h"
#include "server/layouts/event_reader.h"
#include "server/layouts/json/json.h"

/* The time's key is chosen among the fields of this many events. */
#define KEY_TRIAL_EVENTS 32
/* Enough for every event of a sample, since a time has at least eight bytes. */
#define MOST_SAMPLE_TIMES (LAYOUT_SAMPLE_BYTES / 8)

struct key_trial {
    struct bound_profile *profile;
    bool chooses_time;
    struct time_candidates times;
};

static void try_key(struct key_trial *trial, struct bytes name, struct bytes value)
{
    const struct layout_plan *plan = trial->profile->plan;
    if (trial->chooses_time)
        time_keys_offer(&trial->times, name, value);
    for (size_t i = 0; plan->wants_columns && i < plan->field_count; i++)
        if (plan->fields[i].kind == LAYOUT_FIELD_COLUMN && bytes_equal(plan->fields[i].name, name))
            trial->profile->keyed_columns |= UINT64_C(1) << i;
}

static struct block begin_sample(struct layout_reader *reader, struct bound_profile *profile,
                                 const struct sample *sample)
{
    profile_bind(profile);
    layout_begin(reader, &profile->public, true);
    return (struct block){.rest = profile->failed ? bytes_of("") : sample->text, .last = true};
}

static void choose_keys(struct layout_reader *reader, struct key_trial *trial, const struct sample *sample)
{
    struct bound_profile *profile = trial->profile;
    struct block block = begin_sample(reader, profile, sample);
    const struct event_batch *batch = layout_split(reader, &block);
    for (size_t i = 0; batch && i < batch->count && i < KEY_TRIAL_EVENTS; i++) {
        struct listed_fields listed = layout_list_fields(reader, i, LIST_OBJECTS);
        for (size_t j = 0; j < listed.count; j++) {
            if (listed.items[j].value.data)
                try_key(trial, listed.items[j].name, listed.items[j].value);
        }
    }
    profile->failed |= layout_failed(reader);
    if (trial->chooses_time)
        profile->time_keys = time_keys_choose(&trial->times);
    if (!profile->layout->names_own_fields)
        profile->keyed_columns = 0;
}

static void profile_time_values(struct layout_reader *reader, struct bound_profile *profile,
                                const struct sample *sample)
{
    struct bytes *values = malloc(MOST_SAMPLE_TIMES * sizeof *values);
    size_t count = 0;
    struct block block = begin_sample(reader, profile, sample);
    for (const struct event_batch *batch; values && (batch = layout_split(reader, &block));) {
        for (size_t i = 0; i < batch->count && count < MOST_SAMPLE_TIMES; i++) {
            struct bytes text = layout_time_text(reader, i);
            if (text.data)
                values[count++] = text_arena_copy(sample->scratch, text);
        }
    }
    profile->failed |= !values || layout_failed(reader) || sample->scratch->failed;
    if (!profile->failed)
        time_profile_values(&profile->public.times, sample->rules, values, count);
    free(values);
    if (profile->time_keys.problem != TIME_PROBLEM_NONE) {
        profile->public.times.problem = profile->time_keys.problem;
        memcpy(profile->public.times.example, profile->time_keys.example, sizeof profile->time_keys.example);
    }
}

static bool finds_time_key(const struct bound_profile *profile)
{
    const struct layout *layout = profile->layout;
    if (profile->rules)
        return layout->names_own_fields && !small_set_has(&profile->rules->description->declared, NAME_TIME);
    return !layout->known_fields && !layout->line_times;
}

static void settle_rules(const struct bound_profile *profile, struct time_rules *rules)
{
    const struct description *description = profile->rules ? profile->rules->description : NULL;
    if ((profile->layout->is_in_utc && !profile->time_keys.is_local) || profile->time_keys.is_utc ||
        (description && description->is_in_utc))
        rules->zone = zone_utc();
    if (description && description->time_format && !rules->format && profile->wants_own_time)
        rules->format = description->time_format;
}

static void profile_keys_and_times(struct bound_profile *profile, const struct sample *sample,
                                   struct time_rules *rules)
{
    const struct layout_plan *plan = profile->plan;
    const struct layout *layout = profile->layout;
    bool has_field = plan->time_field.name.data != NULL;
    bool has_line_times = !has_field && layout->line_times && !layout->has_own_time;
    bool chooses_time = plan->reads_times && !has_field && finds_time_key(profile);
    bool tries_keys = chooses_time || (plan->wants_columns && layout->names_own_fields && !layout->header);
    bool reads_values = plan->reads_times && !has_line_times;
    profile->public.misfits_lack_times = has_line_times;
    profile->public.times = has_line_times ? *layout->line_times : profile->any_times;
    if (!tries_keys && !reads_values)
        return;
    struct layout_reader *reader = layout_reader_new(plan, LAYOUT_SAMPLE_BYTES);
    profile->failed |= !reader;
    if (reader && tries_keys)
        choose_keys(reader, &(struct key_trial){profile, chooses_time, {.rules = rules}}, sample);
    profile->wants_own_time = plan->reads_times && !has_field;
    settle_rules(profile, rules);
    if (reader && reads_values)
        profile_time_values(reader, profile, sample);
    layout_reader_free(reader);
}

static void choose_layout(struct bound_profile *profile, const struct sample *sample)
{
    struct time_rules any_form = *sample->rules;
    any_form.format = NULL;
    time_profile_values(&profile->any_times, &any_form, NULL, 0);
    const struct layout *layout = profile->layout = layout_detect(profile, sample);
    struct layout_profile *public = &profile->public;
    public->traits = layout->traits;
    public->single_lines = !layout->classify && !layout->traits.takes_pieces;
    public->may_have_totals = layout->is_total_row && !profile->rules;
    if (layout->watched)
        literal_init(&profile->watched, (const uint8_t *)layout->watched, strlen(layout->watched), false,
                     false, profile->watched_storage);
    if (profile->rules) {
        const struct description *description = profile->rules->description;
        public->traits.name = (const char *)description->name.data;
        public->traits.free_text = NULL;
        public->traits.has_no_levels = !description->has_levels || description->may_lack_levels;
    } else if (layout->records && !profile->plan->forced) {
        json_find_inner_events(profile, sample);
    }
}

static void keep_whole_lines(struct sample *sample)
{
    if (sample->is_whole || sample->text.size == 0)
        return;
    const uint8_t *newline = memrchr(sample->text.data, '\n', sample->text.size);
    struct bytes lines = newline ? bytes_between(sample->text.data, newline + 1) : (struct bytes){0};
    sample->is_mid_line = true;
    for (struct bytes rest = lines; rest.size > 0 && sample->is_mid_line;)
        sample->is_mid_line = is_blank_line(take_line(&rest));
    if (!sample->is_mid_line)
        sample->text = lines;
}

struct layout_profile *layout_profile_new(const struct layout_plan *plan, struct bytes sample_text,
                                          bool whole, struct bytes path, const struct time_rules *rules)
{
    struct bound_profile *profile = calloc(1, sizeof *profile);
    if (!profile)
        return NULL;
    struct text_arena scratch = {0};
    struct time_rules own_rules = *rules;
    struct sample_times times = {0};
    struct sample sample = {.text = bytes_first(sample_text, LAYOUT_SAMPLE_BYTES),
                            .is_whole = whole && sample_text.size < LAYOUT_SAMPLE_BYTES,
                            .path = path,
                            .rules = &own_rules,
                            .times = &times,
                            .scratch = &scratch,
                            .detect_payload = layout_detect_payload};
    sample.uncut = sample.text;
    keep_whole_lines(&sample);
    sample_set_text(&sample, sample.text, &plan->kernels);
    profile->plan = plan;
    choose_layout(profile, &sample);
    if (!profile->failed)
        profile_keys_and_times(profile, &sample, &own_rules);
    profile_bind(profile);
    bool failed = profile->failed || scratch.failed;
    text_arena_fini(&scratch);
    if (!failed)
        return &profile->public;
    layout_profile_free(&profile->public);
    return NULL;
}

void layout_profile_free(struct layout_profile *public_profile)
{
    struct bound_profile *profile = (struct bound_profile *)public_profile;
    if (!profile)
        return;
    for (size_t i = 0; i < profile->owned_count; i++) {
        if (profile->owned[i]->header)
            header_fini(profile->owned[i]->header);
        free(profile->owned[i]);
    }
    keys_fini(&profile->keys);
    free(profile->rules);
    free(profile);
}

bool layout_is_total_row(const struct layout_profile *public_profile, struct bytes row)
{
    const struct layout *layout = profile_of(public_profile)->layout;
    return layout->is_total_row(layout, row);
}

bool layout_may_group_digits(struct bytes value, uint8_t mark)
{
    return csv_mark_in(value, mark) == CSV_MARK_UNCLEAR;
}

static bool has_clock(struct bytes line)
{
    for (const uint8_t *at = line.data, *end = end_of(line); (at = find_byte(bytes_between(at, end), ':'));
         at++)
        if (at - line.data >= 2 && end - at > 5 && ascii_is_digit(at[-1]) && ascii_is_digit(at[1]) &&
            at[3] == ':' && ascii_is_digit(at[4]))
            return true;
    return false;
}

bool layout_misfit_is_whole(const struct layout_profile *public_profile, struct bytes text)
{
    const struct bound_profile *profile = profile_of(public_profile);
    struct bytes line = first_line(text);
    if (profile->layout->header)
        return true;
    if (line.size == 0 || ascii_is_blank(line.data[0]))
        return false;
    if (line.data[0] == '{')
        return end_of(without_blanks(line))[-1] == '}';
    return profile->plan->forced || profile->plan->forced_description || has_clock(line);
}
