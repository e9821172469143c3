/* Lists the fields of a sample. Runs on the thread that holds the tally. */
#include "server/execute/field_survey.h"

#include <stdlib.h>

#include "server/result/field_list.h"

#define MAX_FIELDS 500
#define MAX_EXAMPLES 3
#define MAX_EXAMPLE_BYTES 60

struct surveyed_field {
    struct buffer name;
    uint64_t event_count, last_event;
    size_t example_count;
    struct buffer examples[MAX_EXAMPLES];
};

struct sample_survey {
    uint64_t event_count;
    size_t count;
    bool has_more;
    struct surveyed_field fields[MAX_FIELDS];
};

static struct surveyed_field *find_field(struct sample_survey *survey, struct bytes name)
{
    for (size_t i = 0; i < survey->count; i++) {
        if (bytes_equal(buffer_bytes(&survey->fields[i].name), name))
            return &survey->fields[i];
    }
    survey->has_more |= survey->count == MAX_FIELDS;
    if (survey->has_more)
        return NULL;
    buffer_add(&survey->fields[survey->count].name, name);
    return &survey->fields[survey->count++];
}

/* A long value is cut between characters. */
static void spell_example(struct buffer *out, struct bytes value)
{
    size_t size = bytes_first(value, MAX_EXAMPLE_BYTES).size;
    while (size > 0 && size < value.size && (value.data[size] & 0xc0) == 0x80)
        size--;
    buffer_truncate(out, 0);
    buffer_add(out, bytes_first(value, size));
    buffer_add_text(out, value.size == 0 ? "\"\"" : size < value.size ? "..." : "");
}

static void on_field(void *context, struct bytes name, struct bytes value)
{
    struct sample_survey *survey = context;
    struct surveyed_field *field = name.size <= FIELD_NAME_MAX_BYTES ? find_field(survey, name) : NULL;
    if (!field || !value.data || field->last_event == survey->event_count)
        return;
    field->last_event = survey->event_count;
    field->event_count++;
    if (field->example_count == MAX_EXAMPLES)
        return;
    struct buffer *example = &field->examples[field->example_count];
    spell_example(example, value);
    for (const struct buffer *earlier = field->examples; earlier < example; earlier++) {
        if (bytes_equal(buffer_bytes(earlier), buffer_bytes(example)))
            return;
    }
    field->example_count++;
}

static void read_events(struct sample_survey *survey, struct layout_reader *reader,
                        const struct content_profile *profile, struct bytes sample)
{
    struct block block = {.rest = bytes_first(sample, LAYOUT_SAMPLE_BYTES), .line = 1, .last = true};
    const uint8_t *newline = memrchr(block.rest.data, '\n', block.rest.size);
    if (newline && sample.size > LAYOUT_SAMPLE_BYTES && !profile->layout->traits.takes_pieces)
        block.rest.size = (size_t)(newline + 1 - block.rest.data);
    layout_begin(reader, profile->layout, true);
    for (const struct event_batch *batch; (batch = layout_split(reader, &block));) {
        layout_extract(reader, NULL, batch->count);
        for (size_t event = 0; event < batch->count; event++) {
            survey->event_count++;
            layout_list_fields(reader, event, on_field, survey);
        }
    }
}

/* What is empty is still a text, and not null. */
static struct bytes text_of(const struct buffer *buffer)
{
    return (struct bytes){(const uint8_t *)buffer_text(buffer), buffer->size};
}

static void add_field_parts(struct buffer *key, const struct surveyed_field *field)
{
    struct buffer examples = {0};
    for (size_t i = 0; i < field->example_count; i++) {
        buffer_add_text(&examples, i > 0 ? ", " : "");
        buffer_add(&examples, buffer_bytes(&field->examples[i]));
        key->failed |= field->examples[i].failed;
    }
    key_add_part(key, text_of(&field->name));
    key_add_part(key, text_of(&examples));
    key->failed |= examples.failed || field->name.failed;
    buffer_fini(&examples);
}

static void add_content_parts(struct buffer *key, const struct content_profile *profile)
{
    struct buffer times = {0};
    time_profile_describe(&profile->layout->times, &times);
    key_add_part(key, bytes_first(text_of(&profile->name), KEY_MAX_PART_BYTES));
    key_add_part(key, bytes_of(profile->layout->traits.name));
    key_add_part(key, text_of(&times));
    key->failed |= times.failed;
    buffer_fini(&times);
}

/* A table that is full says so itself. */
static void add_count(struct group *group, const struct group_shape *shape, uint64_t count)
{
    if (group)
        group_add_count(group, &shape->measures[0], count);
}

static bool add_groups(const struct sample_survey *survey, const struct content_profile *profile,
                       const struct group_shape *shape, struct groups *groups)
{
    struct buffer key = {0};
    add_content_parts(&key, profile);
    size_t shared_size = key.size;
    for (size_t i = 0; i < survey->count; i++) {
        buffer_truncate(&key, shared_size);
        add_field_parts(&key, &survey->fields[i]);
        if (!key.failed)
            add_count(groups_find(groups, buffer_bytes(&key)), shape, survey->fields[i].event_count);
    }
    for (size_t part = FIELD_LIST_FIELD; survey->count == 0 && part < FIELD_LIST_KEY_COUNT; part++)
        key_add_part(&key, (struct bytes){0});
    if (survey->count == 0 && !key.failed)
        add_count(groups_find(groups, buffer_bytes(&key)), shape, survey->event_count);
    add_count(groups_find_total(groups), shape, survey->event_count);
    bool done = !key.failed;
    buffer_fini(&key);
    return done;
}

bool field_survey_run(struct layout_reader *reader, const struct content_profile *profile,
                      struct bytes sample, const struct group_shape *shape, struct aggregate *aggregate)
{
    struct sample_survey *survey = calloc(1, sizeof *survey);
    if (!survey)
        return false;
    read_events(survey, reader, profile, sample);
    bool done = !layout_failed(reader) && add_groups(survey, profile, shape, aggregate_groups(aggregate));
    if (survey->has_more)
        warnings_raise_text(aggregate_warnings(aggregate), "only the first %d fields are listed", MAX_FIELDS);
    for (struct surveyed_field *field = survey->fields; field < survey->fields + survey->count; field++) {
        buffer_fini(&field->name);
        for (size_t i = 0; i < MAX_EXAMPLES; i++)
            buffer_fini(&field->examples[i]);
    }
    free(survey);
    return done;
}
