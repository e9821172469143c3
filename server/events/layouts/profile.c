/* Tells a content's layout, and where its times are, from a sample. Any thread. */
#include <stdlib.h>

#include "server/events/layouts/json.h"
#include "server/events/layouts/reader.h"

/* The time's key is chosen among the fields of this many events. */
#define EVENTS_FOR_TIME_KEY 32
/* Enough for every event of a sample, since a time has at least eight bytes. */
#define MOST_SAMPLE_TIMES (LAYOUT_SAMPLE_BYTES / 8)
#define UNUSUAL_KEY_RANK 1000

struct time_key_search {
    const struct time_rules *rules;
    struct time_key best;
    size_t best_rank;
    bool has_date, has_clock;
};

static size_t rank_of_time_key(struct bytes name)
{
    for (size_t i = 0; time_usual_keys[i]; i++)
        if (equal_in_any_case(name, bytes_of(time_usual_keys[i])))
            return i;
    return UNUSUAL_KEY_RANK;
}

static bool is_clock(struct bytes value)
{
    return value.size >= 4 && ascii_is_digit(value.data[0]) && (value.data[1] == ':' || value.data[2] == ':');
}

/* Any number could be an epoch, so only a usual key may hold one. */
static void on_sample_field(void *context, struct bytes name, struct bytes value)
{
    struct time_key_search *search = context;
    struct time_profile trial;
    size_t rank = rank_of_time_key(name);
    search->has_date |= equal_in_any_case(name, bytes_of("date")) && !find_byte(value, ':');
    search->has_clock |= equal_in_any_case(name, bytes_of("time")) && is_clock(value);
    if (rank >= search->best_rank || name.size == 0 || name.size > TIME_KEY_MAX_BYTES || value.size == 0 ||
        is_clock(value) || bytes_equal(name, bytes_of("_time")) || bytes_equal(name, bytes_of("message")))
        return;
    const uint8_t *after_digits = skip_digits(value.data, end_of(value));
    bool is_number = after_digits == end_of(value) ||
                     (*after_digits == '.' && skip_digits(after_digits + 1, end_of(value)) == end_of(value));
    if ((rank == UNUSUAL_KEY_RANK && is_number && !search->rules->format) ||
        !time_profile_values(&trial, search->rules, &value, 1))
        return;
    search->best_rank = rank;
    search->best.size = name.size;
    memcpy(search->best.name, name.data, name.size);
}

static struct block begin_sample(struct layout_reader *reader, struct profile *profile,
                                 const struct sample *sample)
{
    profile_bind(profile);
    layout_begin(reader, &profile->public, true);
    return (struct block){.rest = sample->text, .last = true};
}

static void choose_time_key(struct layout_reader *reader, struct profile *profile,
                            const struct sample *sample)
{
    struct time_key_search search = {.rules = sample->rules, .best_rank = SIZE_MAX};
    struct block block = begin_sample(reader, profile, sample);
    const struct event_batch *batch = layout_split(reader, &block);
    for (size_t i = 0; batch && i < batch->count && i < EVENTS_FOR_TIME_KEY; i++)
        layout_list_fields(reader, i, on_sample_field, &search);
    profile->failed |= layout_failed(reader);
    bool has_pair = search.has_date && search.has_clock;
    profile->time_key = has_pair || (profile->layout == &w3c_layout && search.best.size == 0)
                            ? (struct time_key){"time", strlen("time"), true}
                            : search.best;
}

static void profile_time_values(struct layout_reader *reader, struct profile *profile,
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
}

static void profile_times(struct profile *profile, const struct sample *sample)
{
    const struct layout *layout = profile->layout;
    bool has_field = profile->plan->time_field.name.data != NULL;
    if (!has_field && layout->has_continuations) {
        profile->public.times = profile->line_times;
        return;
    }
    time_profile_values(&profile->public.times, sample->rules, NULL, 0);
    if (!profile->plan->reads_times)
        return;
    struct layout_reader *reader = layout_reader_new(profile->plan, LAYOUT_SAMPLE_BYTES);
    profile->failed |= !reader;
    if (!reader)
        return;
    if (!has_field && !layout->known_fields)
        choose_time_key(reader, profile, sample);
    profile_time_values(reader, profile, sample);
    layout_reader_free(reader);
}

static void choose_layout(struct profile *profile, const struct sample *sample)
{
    const struct layout *layout = profile->plan->forced;
    time_profile_values(&profile->line_times, sample->rules, NULL, 0);
    if (layout)
        layout->detect(profile, sample);
    else
        layout = layout_detect(profile, sample);
    profile->layout = layout;
    profile->payload = layout == &container_layout ? profile->payload : layout;

    bool may_carry_state = layout == &csv_layout || layout == &w3c_layout || layout == &container_layout;
    struct layout_profile *public = &profile->public;
    public->name = layout->name;
    public->misfit = layout->misfit;
    public->is_json_document =
        (!profile->plan->forced || layout == &json_layout) && json_is_document(sample->text);
    public->single_lines = !layout->classify;
    public->may_have_totals = layout == &csv_layout;
    public->misfits_lack_times = layout->has_continuations && !profile->plan->time_field.name.data;
    public->decimal_comma = layout == &csv_layout && profile->separator == ';';
    public->doubts_points = public->decimal_comma && !profile->has_decimal_points;
    public->cut = !may_carry_state         ? LAYOUT_CUT_ANYWHERE
                  : profile->carries_state ? LAYOUT_CUT_NEVER
                                           : LAYOUT_CUT_CHECKED;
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
    struct profile *profile = calloc(1, sizeof *profile);
    if (!profile)
        return NULL;
    struct text_arena scratch = {0};
    struct time_rules own_rules = *rules;
    struct sample sample = {.text = bytes_first(sample_text, LAYOUT_SAMPLE_BYTES),
                            .is_whole = whole && sample_text.size < LAYOUT_SAMPLE_BYTES,
                            .path = path,
                            .rules = &own_rules,
                            .scratch = &scratch};
    keep_whole_lines(&sample);
    profile->plan = plan;
    choose_layout(profile, &sample);
    if (profile->layout == &w3c_layout)
        own_rules.zone = zone_utc();
    profile_times(profile, &sample);
    profile_bind(profile);
    bool failed = profile->failed || scratch.failed || header_failed(&profile->header);
    text_arena_fini(&scratch);
    if (!failed)
        return &profile->public;
    layout_profile_free(&profile->public);
    return NULL;
}

void layout_profile_free(struct layout_profile *public_profile)
{
    struct profile *profile = (struct profile *)public_profile;
    if (profile)
        header_fini(&profile->header);
    free(profile);
}
