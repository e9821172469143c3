/* Splits the text around an example into events. Runs on the worker that holds the scan. */
#include "server/engine/neighbours.h"

#include <errno.h>
#include <sys/param.h>

#include "server/execute/profile.h"
#include "server/result/sinks/context.h"

#define FIRST_REACH_BYTES (4 * KIB)
#define REACH_GROWTH 4

struct neighbourhood {
    struct scan *scan;
    struct layout_reader *reader;
    struct buffer text;
    struct example_rules rules; /* for one example, with nothing but its neighbours */
    struct examples found;
};

/* The whole lines of that part of the text. */
static struct block read_lines(struct neighbourhood *around, struct byte_range range, bool ends_text)
{
    struct scan *scan = around->scan;
    struct output_buffer room = {buffer_reserve(&around->text, byte_range_size(range)),
                                 byte_range_size(range)};
    if (!room.data) {
        outcome_set_errno(&scan->outcome, ENOMEM);
        return (struct block){0};
    }
    struct block block = {object_read(&scan->object, scan->text.from + range.from, room, &scan->outcome),
                          range.from, 1, .last = ends_text};
    const uint8_t *last = block.rest.size > 0 ? memrchr(block.rest.data, '\n', block.rest.size) : NULL;
    if (!ends_text)
        block.rest.size = last ? (size_t)(last + 1 - block.rest.data) : 0;
    if (range.from == 0)
        return block;
    const uint8_t *first = block.rest.size > 0 ? memchr(block.rest.data, '\n', block.rest.size) : NULL;
    block_advance(&block, first ? (size_t)(first + 1 - block.rest.data) : block.rest.size, 0);
    return block;
}

/* An event that may go on past the block stays open, and so is no neighbour. */
static void find_in(struct neighbourhood *around, struct block block, uint64_t offset)
{
    struct context_window window = {0};
    examples_fini(&around->found);
    layout_begin(around->reader, around->scan->profile->layout, block.offset == 0);
    for (const struct event_batch *events; (events = layout_split(around->reader, &block));) {
        for (size_t i = 0; i < events->count; i++) {
            if (events->events[i].offset == offset)
                context_add(&window, &around->rules, i,
                            &(struct example){.position = position_at(offset, events->events[i].line)});
        }
        context_pass(&window, events, &around->found);
    }
    context_finish(&window, &around->found);
    if (around->found.failed || layout_failed(around->reader))
        outcome_set_errno(&around->scan->outcome, ENOMEM);
}

static bool has_all(const struct example *example, size_t context, bool is_at_start, bool is_at_end)
{
    return (is_at_start || neighbour_count(example->before) == context) &&
           (is_at_end || neighbour_count(example->after) == context);
}

static void complete(struct neighbourhood *around, struct examples *examples, size_t index)
{
    struct scan *scan = around->scan;
    uint64_t offset = examples->items[index].position.offset, size = scan->object.size - scan->text.from;
    for (uint64_t reach = FIRST_REACH_BYTES; !stop_check(&scan->job->stop, &scan->outcome);
         reach *= REACH_GROWTH) {
        struct byte_range range = {offset - MIN(offset, reach), MIN(size, offset + reach)};
        find_in(around, read_lines(around, range, range.to == size), offset);
        if (scan->outcome.status != STATUS_OK)
            return;
        struct example found =
            around->found.count > 0 ? examples_get(&around->found, 0) : (struct example){0};
        if (around->found.count > 0 &&
            has_all(&found, around->rules.context, range.from == 0, range.to == size)) {
            examples_set_neighbours(examples, index, found.before, found.after);
            return;
        }
        if (byte_range_size(range) == size) {
            object_set_shrunk(&scan->outcome);
            return;
        }
    }
}

void neighbours_complete(struct scan *scan)
{
    const struct job_request *request = &scan->job->request;
    struct examples *examples = aggregate_examples(scan->aggregate);
    struct neighbourhood around = {scan, .rules = {1, .context = examples->rules->context}};
    if (examples->count == 0)
        return;
    examples_init(&around.found, &around.rules);
    if (!(around.reader =
              layout_reader_new(plan_events(request->plan)->layout, request->query->limits.line_bytes)))
        outcome_set_errno(&scan->outcome, ENOMEM);
    for (size_t i = 0; i < examples->count && scan->outcome.status == STATUS_OK; i++) {
        struct example example = examples_get(examples, i);
        if (!has_all(&example, around.rules.context, false, false))
            complete(&around, examples, i);
    }
    layout_reader_free(around.reader);
    examples_fini(&around.found);
    buffer_fini(&around.text);
}
