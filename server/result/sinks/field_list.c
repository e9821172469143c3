/* The sink of --fields, which gets the events of each content's sample. Runs on the thread that holds the
 * batch. */
#include "server/result/sinks/field_list.h"

#include "proto/base/utf8.h"
#include "server/result/groups/groups.h"
#include "server/result/sinks/sink.h"

#define MAX_EXAMPLES 3
#define MAX_EXAMPLE_BYTES 60

struct sampled_field {
    struct buffer name;
    uint64_t event_count, last_event;
    size_t example_count;
    struct buffer examples[MAX_EXAMPLES];
};

struct field_list {
    uint64_t event_count;
    size_t count;
    bool has_more;
    struct sampled_field fields[FIELD_LIST_MAX];
};

static struct sampled_field *find_field(struct field_list *list, struct bytes name)
{
    for (size_t i = 0; i < list->count; i++) {
        if (bytes_equal(buffer_bytes(&list->fields[i].name), name))
            return &list->fields[i];
    }
    list->has_more |= list->count == FIELD_LIST_MAX;
    if (list->has_more)
        return NULL;
    buffer_add(&list->fields[list->count].name, name);
    return &list->fields[list->count++];
}

/* A long value is cut between characters. */
static void spell_example(struct buffer *out, struct bytes value)
{
    size_t size = bytes_first(value, MAX_EXAMPLE_BYTES).size;
    while (size > 0 && size < value.size && utf8_is_continuation(value.data[size]))
        size--;
    buffer_truncate(out, 0);
    buffer_add(out, bytes_first(value, size));
    buffer_add_text(out, value.size == 0 ? "\"\"" : size < value.size ? "..." : "");
}

static void add_field(struct field_list *list, struct bytes name, struct bytes value)
{
    struct sampled_field *field =
        value.data && name.size <= FIELD_NAME_MAX_BYTES ? find_field(list, name) : NULL;
    if (!field || field->last_event == list->event_count)
        return;
    field->last_event = list->event_count;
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

static void add_field_parts(struct buffer *key, const struct sampled_field *field)
{
    struct buffer examples = {0};
    for (size_t i = 0; i < field->example_count; i++) {
        buffer_add_text(&examples, i > 0 ? ", " : "");
        buffer_add(&examples, buffer_bytes(&field->examples[i]));
        key->failed |= field->examples[i].failed;
    }
    key_add_part(key, buffer_text_bytes(&field->name));
    key_add_part(key, buffer_text_bytes(&examples));
    key->failed |= examples.failed || field->name.failed;
    buffer_fini(&examples);
}

static void add_content_parts(struct buffer *key, const struct batch *batch)
{
    struct buffer times = {0};
    time_profile_describe(&batch->layout->times, &times);
    key_add_part(key, bytes_first(batch->file_name, KEY_MAX_PART_BYTES));
    key_add_part(key, bytes_of(batch->layout->traits.name));
    key_add_part(key, buffer_text_bytes(&times));
    key->failed |= times.failed;
    buffer_fini(&times);
}

/* A table that is full says so itself. */
static void add_count(struct group *group, const struct group_shape *shape, uint64_t count)
{
    if (group)
        group_add_count(group, &shape->measures[0], count);
}

static bool add_groups(const struct field_list *list, const struct batch *batch,
                       const struct group_shape *shape, struct groups *groups)
{
    struct buffer key = {0};
    add_content_parts(&key, batch);
    size_t shared_size = key.size;
    for (size_t i = 0; i < list->count; i++) {
        buffer_truncate(&key, shared_size);
        add_field_parts(&key, &list->fields[i]);
        if (!key.failed)
            add_count(groups_find(groups, buffer_bytes(&key)), shape, list->fields[i].event_count);
    }
    for (size_t part = FIELD_LIST_FIELD; list->count == 0 && part < FIELD_LIST_KEY_COUNT; part++)
        key_add_part(&key, (struct bytes){0});
    if (list->count == 0 && !key.failed)
        add_count(groups_find(groups, buffer_bytes(&key)), shape, list->event_count);
    add_count(groups_find_total(groups), shape, list->event_count);
    bool done = !key.failed;
    buffer_fini(&key);
    return done;
}

static bool is_wanted(const struct query *query)
{
    return query->events.lists_fields;
}

static bool plan(struct sink_run *run, const struct sink_setup *setup, struct error *error)
{
    (void)setup, (void)error;
    run->scratch_bytes = sizeof(struct field_list);
    return true;
}

static void add(const struct sink_run *run, struct batch *batch)
{
    struct field_list *list = run->scratch;
    batch_extract(batch, &batch->selection);
    FOR_EACH_EVENT (event, &batch->selection) {
        list->event_count++;
        struct listed_fields listed =
            layout_list_fields(batch->reader, event, LIST_OBJECTS | LIST_SLOW_FIELDS);
        for (size_t i = 0; i < listed.count; i++)
            add_field(list, listed.items[i].name, listed.items[i].value);
        for (size_t i = 0; i < POD_LOG_END && batch->pod_log.parts[i].data; i++)
            add_field(list, bytes_of(pod_log_fields[i]), batch->pod_log.parts[i]);
    }
}

static void finish(const struct sink_run *run, struct batch *batch)
{
    struct field_list *list = run->scratch;
    if (layout_failed(batch->reader) || !add_groups(list, batch, run->schema->shape, run->state))
        batch_run_out_of_memory(batch);
    batch->notes[NOTE_UNLISTED_FIELDS].count += list->has_more;
    for (struct sampled_field *field = list->fields; field < list->fields + list->count; field++) {
        buffer_fini(&field->name);
        for (size_t i = 0; i < MAX_EXAMPLES; i++)
            buffer_fini(&field->examples[i]);
        *field = (struct sampled_field){0};
    }
    list->event_count = list->count = list->has_more = 0;
}

const struct sink field_list_sink = {is_wanted, &groups_state, plan, add, .finish = finish};
