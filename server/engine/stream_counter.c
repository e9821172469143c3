/* Counts a stream's blocks. The stream's worker owns everything here. Helpers run only count_block(), through
 * the fan-out. */
#include "server/engine/stream_counter.h"

#include <stdlib.h>

#include "proto/base/invariant.h"
#include "server/engine/event_stream.h"
#include "server/schedule/fan_out.h"

/* Below this, waking another worker for a block costs more than counting it. */
#define WORTH_LENDING_NS (30 * UINT64_C(1000))
/* A block that must be copied has to cost this much more: copying takes about a third of it. */
#define WORTH_COPYING_BYTES_PER_NS 4
/* Less says little about the pace, and is not lent. */
#define LEAST_BLOCK_BYTES (4 * KIB)
/* Enough for 16 helpers. By then the decoder is the bound, for all but the slowest patterns. */
#define MOST_BLOCKS 33

/* A tally, with the bytes that it has in hand. */
struct stream_part {
    struct tally *tally;
    bool is_begun; /* in this row */
    struct bytes unfed;
    uint64_t offset; /* of `unfed`, in the row's content */
    bool was_stopped;
    bool has_problem;
    uint64_t problem_offset;
    uint64_t timed_bytes, timed_ns; /* of its latest slice that was large enough */
};

struct stream_block {
    struct fan_out_item item;
    SLIST_ENTRY(stream_block) spare_link;
    uint8_t *memory;
    struct reorder_slot *slot; /* for its examples, if they are streamed */
    struct stream_part part;
};

struct stream_counter {
    struct scan *scan;
    struct helpers *helpers;
    uint8_t *output;
    bool is_in_output; /* what `own` has in hand */
    struct stream_part own;

    struct fan_out fan_out; /* set up with the blocks, when the first is lent */
    struct reservation block_memory;
    struct stream_block *blocks;
    size_t block_count, most_blocks;
    SLIST_HEAD(, stream_block) spare;
};

/* Feeds a slice of the first `size` bytes in hand. Returns how many of those are left. */
static size_t feed_slice(struct job *job, struct stream_part *part, size_t size)
{
    struct bytes left = bytes_first(part->unfed, size);
    uint64_t start_ns = clock_now_ns();
    job_feed(job, part->tally, &left);
    size_t fed = size - left.size;
    if (fed >= LEAST_BLOCK_BYTES) {
        part->timed_bytes = fed;
        part->timed_ns = clock_now_ns() - start_ns;
    }
    if (!part->has_problem && tally_has_problem(part->tally)) {
        part->has_problem = true;
        part->problem_offset = part->offset;
    }
    part->unfed = bytes_after(part->unfed, fed);
    part->offset += fed;
    return left.size;
}

static void feed_or_stop(struct job *job, struct stream_part *part)
{
    if (feed_slice(job, part, part->unfed.size) > 0 && stop_check(&job->stop, NULL)) {
        part->was_stopped = true;
        part->offset += part->unfed.size;
        part->unfed.size = 0;
    }
}

static void feed_edge(struct stream_counter *counter, size_t size)
{
    while (size > 0)
        size = feed_slice(counter->scan->job, &counter->own, size);
}

/* The part has been fed up to the start of an event. */
static void end_examples(struct scan *scan, struct reorder_slot *slot, const struct stream_part *part)
{
    if (job_streams_examples(scan->job) && !part->was_stopped)
        tally_end(part->tally);
    event_stream_end_span(scan, slot, part->tally);
}

static bool count_block(void *context, struct fan_out_item *item, uint64_t until_ns)
{
    struct scan *scan = context;
    struct stream_block *block = (struct stream_block *)item;
    struct stream_part *part = &block->part;
    do
        feed_or_stop(scan->job, part);
    while (part->unfed.size > 0 && clock_now_ns() < until_ns);
    if (part->unfed.size > 0)
        return false;
    if (block->slot)
        end_examples(scan, block->slot, part);
    event_stream_close_slot(scan, block->slot);
    return true;
}

static void retire_blocks(struct stream_counter *counter)
{
    for (struct stream_block *block;
         counter->fan_out.count > 0 && (block = (struct stream_block *)fan_out_peek(&counter->fan_out));) {
        fan_out_pop(&counter->fan_out);
        counter->own.timed_bytes = block->part.timed_bytes;
        counter->own.timed_ns = block->part.timed_ns;
        SLIST_INSERT_HEAD(&counter->spare, block, spare_link);
    }
}

/* Failure only means that the stream's own worker counts more. */
static void add_block(struct stream_counter *counter)
{
    if (!counter->blocks) {
        counter->blocks = calloc(counter->most_blocks, sizeof *counter->blocks);
        if (!counter->blocks)
            return;
        fan_out_init(&counter->fan_out, counter->helpers, count_block, counter->scan);
    }
    if (!reservation_try_spare(&counter->block_memory, (counter->block_count + 1) * STREAM_BLOCK_BYTES))
        return;
    struct stream_block *block = &counter->blocks[counter->block_count];
    *block = (struct stream_block){.memory = malloc(STREAM_BLOCK_BYTES)};
    block->part.tally = block->memory ? scan_new_tally(counter->scan, &(struct outcome){0}) : NULL;
    if (!block->part.tally) {
        free(block->memory);
        return;
    }
    counter->block_count++;
    SLIST_INSERT_HEAD(&counter->spare, block, spare_link);
}

/* NULL if the helpers have enough to do. */
static struct stream_block *take_spare_block(struct stream_counter *counter)
{
    if (SLIST_EMPTY(&counter->spare))
        add_block(counter);
    struct stream_block *block = SLIST_FIRST(&counter->spare);
    if (block)
        SLIST_REMOVE_HEAD(&counter->spare, spare_link);
    return block;
}

static bool is_worth_lending(const struct stream_counter *counter, size_t size)
{
    const struct stream_part *own = &counter->own;
    if (size < LEAST_BLOCK_BYTES || own->timed_bytes == 0 || counter->fan_out.count == counter->most_blocks)
        return false;
    uint64_t least_ns = WORTH_LENDING_NS + (counter->is_in_output ? 0 : size / WORTH_COPYING_BYTES_PER_NS);
    return size * own->timed_ns / own->timed_bytes >= least_ns &&
           (counter->fan_out.count > 0 || counter->helpers->has_idle(counter->helpers)) &&
           !stop_check(&counter->scan->job->stop, NULL);
}

static void fill_block(struct stream_counter *counter, struct stream_block *block, struct bytes whole,
                       uint64_t offset)
{
    struct stream_part *part = &block->part;
    if (counter->is_in_output) {
        uint8_t *fresh = block->memory;
        block->memory = counter->output;
        counter->output = fresh;
    } else {
        whole.data = memcpy(block->memory, whole.data, whole.size);
    }
    if (!part->is_begun)
        tally_begin_beside(part->tally, counter->own.tally);
    tally_jump(part->tally, offset);
    part->is_begun = true;
    part->unfed = whole;
    part->offset = offset;
}

static bool try_lending(struct stream_counter *counter)
{
    struct stream_part *own = &counter->own;
    struct bytes next = bytes_first(own->unfed, STREAM_BLOCK_BYTES);
    if (!is_worth_lending(counter, next.size))
        return false;
    struct bytes whole = tally_detachable(own->tally, next);
    struct stream_block *block = whole.size >= LEAST_BLOCK_BYTES ? take_spare_block(counter) : NULL;
    if (!block)
        return false;
    size_t head_size = (size_t)(whole.data - next.data), tail_size = next.size - head_size - whole.size;
    fill_block(counter, block, whole, own->offset + head_size);
    struct reorder_slot *head_slot = event_stream_take_slot(counter->scan);
    block->slot = event_stream_take_slot(counter->scan);
    fan_out_push(&counter->fan_out, &block->item);

    /* The edges may lie in the block's memory, which is not written again before it is retired. */
    feed_edge(counter, head_size);
    end_examples(counter->scan, head_slot, own);
    event_stream_close_slot(counter->scan, head_slot);
    own->unfed = bytes_after(own->unfed, whole.size);
    own->offset += whole.size;
    tally_jump(own->tally, own->offset);
    feed_edge(counter, tail_size);
    INVARIANT(!counter->is_in_output || own->unfed.size == 0);
    return true;
}

void stream_counter_step(struct stream_counter *counter)
{
    retire_blocks(counter);
    if (try_lending(counter))
        return;
    feed_or_stop(counter->scan->job, &counter->own);
    event_stream_send(counter->scan, NULL, counter->own.tally);
}

struct output_buffer stream_counter_output(const struct stream_counter *counter)
{
    return (struct output_buffer){counter->output, STREAM_BLOCK_BYTES};
}

struct tally *stream_counter_tally(const struct stream_counter *counter)
{
    return counter->own.tally;
}

void stream_counter_give(struct stream_counter *counter, uint64_t offset, struct bytes data)
{
    INVARIANT(counter->own.unfed.size == 0);
    if (offset != counter->own.offset)
        tally_skip_to(counter->own.tally, offset);
    counter->own.offset = offset;
    counter->own.unfed = data;
    counter->is_in_output = data.data == counter->output;
}

bool stream_counter_is_behind(const struct stream_counter *counter)
{
    return counter->own.unfed.size > 0;
}

bool stream_counter_drain(struct stream_counter *counter)
{
    if (counter->fan_out.count > 0)
        fan_out_advance(&counter->fan_out);
    retire_blocks(counter);
    return counter->fan_out.count == 0;
}

static void collect(struct scan *scan, struct stream_part *part, struct ranked_outcome *ranked)
{
    struct outcome outcome = {0};
    if (part->was_stopped)
        (void)stop_check(&scan->job->stop, &outcome);
    enum span_ending ending =
        tally_held_counts(part->tally) ? tally_close_span(part->tally, &outcome) : SPAN_COUNTED;
    if (ending != SPAN_COUNTED && scan->ending != RANGE_FAILED)
        scan->ending = ending == SPAN_WAS_MISLED ? RANGE_NEEDS_START : RANGE_FAILED;
    tally_collect(part->tally, scan->aggregate, &outcome);
    ranked_outcome_add(ranked, &outcome, part->has_problem ? part->problem_offset : part->offset);
    *part = (struct stream_part){
        .tally = part->tally, .timed_bytes = part->timed_bytes, .timed_ns = part->timed_ns};
}

/* A line that damage cut short is the content's last. One that a failure to read cut short has an end that
 * nobody has seen. */
static bool content_ends_here(const struct outcome *outcome)
{
    enum status status = outcome->status;
    return status != STATUS_CANCELLED && status != STATUS_CHANGED && status != STATUS_UNREADABLE &&
           !outcome_is_shortage(outcome);
}

void stream_counter_end_row(struct stream_counter *counter, struct ranked_outcome *ranked)
{
    INVARIANT(counter->fan_out.count == 0 && counter->own.unfed.size == 0);
    if (content_ends_here(&ranked->outcome) && !counter->own.was_stopped)
        scan_reach_end(counter->scan, counter->own.tally);
    event_stream_end_span(counter->scan, NULL, counter->own.tally);
    for (size_t i = 0; i < counter->block_count; i++) {
        struct stream_part *part = &counter->blocks[i].part;
        if (part->is_begun && !part->was_stopped)
            tally_end(part->tally);
        if (part->is_begun)
            collect(counter->scan, part, ranked);
    }
    collect(counter->scan, &counter->own, ranked);
    tally_begin(counter->own.tally, TALLY_AT_START);
}

struct stream_counter *stream_counter_new(struct scan *scan, struct helpers *helpers)
{
    struct stream_counter *counter = malloc(sizeof *counter);
    if (!counter)
        return NULL;
    /* Two for each helper, so that none runs dry while the stream's own worker counts one. */
    size_t wanted = helpers ? 2 * helpers->size - 1 : 0;
    *counter = (struct stream_counter){
        .scan = scan,
        .helpers = helpers,
        .output = malloc(STREAM_BLOCK_BYTES),
        .own.tally = scan_new_tally(scan, &scan->outcome),
        .most_blocks = wanted < MOST_BLOCKS ? wanted : MOST_BLOCKS,
    };
    if (!counter->output || !counter->own.tally) {
        stream_counter_free(counter);
        return NULL;
    }
    tally_begin(counter->own.tally, TALLY_AT_START);
    /* Otherwise the tally makes a profile of the first bytes itself. */
    if (scan->profile || scan->range->from.offset > 0)
        tally_resume(counter->own.tally, scan->profile, &scan->range->from);
    return counter;
}

void stream_counter_free(struct stream_counter *counter)
{
    if (!counter)
        return;
    if (counter->blocks)
        fan_out_fini(&counter->fan_out);
    for (size_t i = 0; counter->blocks && i < counter->block_count; i++) {
        tally_free(counter->blocks[i].part.tally);
        free(counter->blocks[i].memory);
    }
    free(counter->blocks);
    reservation_release(&counter->block_memory);
    tally_free(counter->own.tally);
    free(counter->output);
    free(counter);
}
