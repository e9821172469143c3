/* The times of a content's blocks. Runs on any worker. */
#include "server/execute/time_index.h"

#include <stdlib.h>

#define LARGEST_SECONDS (INT64_MAX / SECOND_NS + 1)

enum block_flags {
    BLOCK_HAS_TIMES = 1,
    BLOCK_IS_ALWAYS_READ = 2
};

static const struct time_block no_times = {INT64_MAX, INT64_MIN, false};

/* The events of one batch that start in one block. */
struct block_visit {
    uint64_t block;
    int64_t least_ns, greatest_ns;
    bool is_always_read;
};

static int64_t seconds_of(int64_t ns)
{
    return ns / SECOND_NS - (ns % SECOND_NS < 0);
}

void time_index_init(struct time_index *index)
{
    *index = (struct time_index){.limit = UINT64_MAX, .lock = PTHREAD_MUTEX_INITIALIZER};
}

void time_index_fini(struct time_index *index)
{
    free(index->blocks);
    reservation_release(&index->memory);
    pthread_mutex_destroy(&index->lock);
}

static void clear(struct time_index *index)
{
    index->covered = index->count = 0;
    index->has_failed = false;
}

static bool extend(struct time_index *index, size_t count)
{
    if (count > index->capacity) {
        size_t capacity = count + count / 2, bytes = capacity * sizeof *index->blocks;
        struct time_block *blocks =
            reservation_resize(&index->memory, bytes) ? realloc(index->blocks, bytes) : NULL;
        if (!blocks)
            return false;
        index->blocks = blocks;
        index->capacity = capacity;
    }
    while (index->count < count)
        index->blocks[index->count++] = no_times;
    return true;
}

static void add_visit(struct time_index *index, const struct block_visit *visit)
{
    bool has_times = visit->least_ns <= visit->greatest_ns;
    if (!has_times && !visit->is_always_read)
        return;
    pthread_mutex_lock(&index->lock);
    if (extend(index, visit->block + 1)) {
        struct time_block *block = &index->blocks[visit->block];
        if (has_times && seconds_of(visit->least_ns) < block->least_s)
            block->least_s = seconds_of(visit->least_ns);
        if (has_times && seconds_of(visit->greatest_ns) > block->greatest_s)
            block->greatest_s = seconds_of(visit->greatest_ns);
        block->is_always_read |= visit->is_always_read;
    } else {
        index->has_failed = true;
    }
    pthread_mutex_unlock(&index->lock);
}

void time_index_spoil(struct time_index *index)
{
    pthread_mutex_lock(&index->lock);
    index->has_failed = true;
    pthread_mutex_unlock(&index->lock);
}

static bool is_wanted(const struct time_index *index, uint64_t offset)
{
    return offset >= index->covered && offset < index->limit;
}

bool time_index_wants(const struct time_index *index, const struct event_batch *batch,
                      const uint16_t *selection, size_t count)
{
    for (size_t place = 0; index->covered < index->limit && place < count; place++) {
        if (is_wanted(index, batch->events[selection[place]].offset))
            return true;
    }
    return false;
}

static bool has_several_lines(const struct event *event)
{
    return event->lines.size > 1 && memchr(event->lines.data, '\n', event->lines.size - 1);
}

void time_index_add(struct time_index *index, const struct layout_profile *layout,
                    const struct event_batch *batch, const uint16_t *selection, size_t count)
{
    struct block_visit visit = {0, INT64_MAX, INT64_MIN, false};
    for (size_t place = 0; place < count; place++) {
        size_t event = selection[place];
        uint64_t offset = batch->events[event].offset;
        if (!is_wanted(index, offset))
            continue;
        if (offset / TIME_BLOCK_BYTES != visit.block) {
            add_visit(index, &visit);
            visit = (struct block_visit){offset / TIME_BLOCK_BYTES, INT64_MAX, INT64_MIN, false};
        }
        visit.is_always_read |=
            batch->time_readings[event] != TIME_READ || batch->fits[event] != EVENT_FITS ||
            (layout->traits.cut != LAYOUT_CUT_ANYWHERE && has_several_lines(&batch->events[event]));
        if (batch->time_readings[event] < TIME_READ)
            continue;
        int64_t time_ns = batch->times_ns[event];
        visit.least_ns = time_ns < visit.least_ns ? time_ns : visit.least_ns;
        visit.greatest_ns = time_ns > visit.greatest_ns ? time_ns : visit.greatest_ns;
    }
    add_visit(index, &visit);
}

bool time_index_may_hold(const struct time_index *index, size_t block, int64_t since_ns, int64_t until_ns)
{
    const struct time_block *times = block < index->count ? &index->blocks[block] : &no_times;
    return times->is_always_read ||
           (times->greatest_s >= seconds_of(since_ns) && times->least_s <= seconds_of(until_ns));
}

/* Each time is written as a step from the one before, since most logs are nearly in order. */
void time_index_encode(const struct time_index *index, struct buffer *out)
{
    wire_add_number(out, index->covered);
    wire_add_number(out, index->count);
    int64_t last_s = 0;
    for (size_t i = 0; i < index->count; i++) {
        const struct time_block *block = &index->blocks[i];
        bool has_times = block->least_s <= block->greatest_s;
        wire_add_number(out, (has_times ? BLOCK_HAS_TIMES : 0U) |
                                 (block->is_always_read ? BLOCK_IS_ALWAYS_READ : 0U));
        if (!has_times)
            continue;
        wire_add_signed(out, block->least_s - last_s);
        wire_add_signed(out, block->greatest_s - block->least_s);
        last_s = block->greatest_s;
    }
}

static int64_t take_step(struct wire *wire, int64_t *time_s)
{
    int64_t step_s = wire_take_signed(wire);
    wire->failed |= step_s < -LARGEST_SECONDS - *time_s || step_s > LARGEST_SECONDS - *time_s;
    return *time_s += wire->failed ? 0 : step_s;
}

bool time_index_decode(struct time_index *index, struct wire *wire)
{
    index->covered = wire_take_number(wire);
    wire->failed |= !extend(index, wire_take_at_most(wire, wire->rest.size));
    int64_t last_s = 0;
    for (size_t i = 0; i < index->count && !wire->failed; i++) {
        struct time_block *block = &index->blocks[i];
        uint64_t flags = wire_take_at_most(wire, BLOCK_HAS_TIMES | BLOCK_IS_ALWAYS_READ);
        block->is_always_read = flags & BLOCK_IS_ALWAYS_READ;
        if (flags & BLOCK_HAS_TIMES) {
            block->least_s = take_step(wire, &last_s);
            block->greatest_s = take_step(wire, &last_s);
        }
    }
    if (wire->failed)
        clear(index);
    return !wire->failed;
}
