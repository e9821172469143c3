/* One compressed layer on several cores. The worker that decodes the file owns everything here. Helpers run
 * only decode_until(), through the fan-out. */
#include "server/decode/parallel_decode.h"

#include <stdlib.h>
#include <sys/mman.h>

#include "server/system/clock.h"

/* A batch is closed once it may decode to this much: about a millisecond of gzip or zstd. */
#define BATCH_BYTES MIB
/* `xz -9` cuts blocks of 192 MiB. */
#define LARGEST_UNIT_BYTES (256 * MIB)
/* A large unit that expands more than this is decoded in order: holding its output would let a tiny file take
 * much memory, and filling that memory costs more than the decoding. */
#define LARGEST_EXPANSION 200
/* Keeps BGZF, at up to 2 MiB a batch, within the 64 MiB promised for gzip. */
#define MOST_BATCHES 20
/* Beyond a batch for each worker, one to give out and one to cut, more are added only below this total. */
#define READ_AHEAD_BYTES (16 * MIB)
#define HUGE_PAGE_BYTES (2 * MIB)

struct unit_batch {
    struct fan_out_item item;
    SLIST_ENTRY(unit_batch) spare_link;
    bool is_sound; /* once it is done */
    struct buffer in;
    size_t units_size;     /* the part of `in` that is whole units */
    uint64_t out_bytes;    /* that they decode to, at most */
    uint64_t memory_bytes; /* for the codec: the most that a unit in this batch has ever needed */
    uint64_t reserved_bytes;
    void *state;
    struct output_buffer mapping, out; /* the second lies in the first */
    size_t read, written, given;
};

struct parallel_decode {
    struct lookahead *input;
    const struct codec *codec;
    void *state;
    struct helpers *helpers;
    struct decoder_memory memory;

    struct unit_batch *open; /* being cut, or NULL */
    struct unit unit;        /* being cut, at the end of the open batch */
    enum cut cut;
    size_t looked_size; /* of the unit, at the last look */
    bool has_stopped_cutting;
    bool has_started;         /* decoding, which waits until there is work for two */
    struct unit_batch *alone; /* the first that was closed, until then */

    struct fan_out fan_out; /* the closed batches */
    SLIST_HEAD(, unit_batch) spare;
    size_t batch_count;
    struct unit_batch batches[MOST_BATCHES];
};

/* Decoding. */

/* One codec call. CODEC_MORE means that it has moved on. */
static enum codec_step decode_some(const struct codec *codec, struct unit_batch *batch)
{
    struct outcome outcome = {0};
    struct flow flow = {bytes_after(buffer_bytes(&batch->in), batch->read),
                        {batch->out.data + batch->written, batch->out.size - batch->written},
                        batch->memory_bytes,
                        &outcome,
                        false};
    struct flow before = flow;
    enum codec_step step = CODEC_END;
    if (!codec->splitter->decode_at_once || !codec->splitter->decode_at_once(batch->state, &flow)) {
        flow.in = bytes_first(flow.in, CODEC_IN_BYTES);
        flow.out.size = CODEC_OUT_BYTES;
        before = flow;
        step = codec->run(batch->state, &flow);
    }
    size_t read = before.in.size - flow.in.size, written = before.out.size - flow.out.size;
    batch->read += read;
    batch->written += written;
    return step == CODEC_MORE && read == 0 && written == 0 ? CODEC_FAILED : step;
}

static bool decode_until(void *context, struct fan_out_item *item, uint64_t until_ns)
{
    const struct parallel_decode *parallel = context;
    struct unit_batch *batch = (struct unit_batch *)item;
    do {
        enum codec_step step = decode_some(parallel->codec, batch);
        bool has_failed =
            step == CODEC_FAILED || step == CODEC_NEEDS_MEMORY || batch->written > batch->out_bytes;
        batch->is_sound = !has_failed && step != CODEC_MORE && batch->read == batch->in.size;
        if (has_failed || batch->is_sound)
            return true;
    } while (clock_now_ns() < until_ns);
    return false;
}

/* Cutting. */

static bool expands_too_much(const struct unit *unit)
{
    return unit->out_bytes > BATCH_BYTES && unit->out_bytes / LARGEST_EXPANSION > unit->size;
}

/* Reserves what the open batch needs with the unit that is being cut. Its input counts thrice: a buffer
 * doubles as it grows, and handing back copies it. */
static bool reserve_unit(struct parallel_decode *parallel, struct unit_batch *batch)
{
    const struct unit *unit = &parallel->unit;
    if (unit->size > LARGEST_UNIT_BYTES || unit->out_bytes > LARGEST_UNIT_BYTES ||
        unit->memory_bytes > LARGEST_UNIT_BYTES)
        return false;
    uint64_t codec_bytes =
        unit->memory_bytes > batch->memory_bytes ? unit->memory_bytes : batch->memory_bytes;
    uint64_t out_bytes = batch->out_bytes + unit->out_bytes + CODEC_OUT_BYTES;
    uint64_t in_bytes = batch->units_size + unit->size;
    uint64_t bytes = codec_bytes + (out_bytes > batch->out.size ? out_bytes : batch->out.size) +
                     3 * (in_bytes > batch->in.capacity / 2 ? in_bytes : batch->in.capacity / 2);
    if (bytes <= batch->reserved_bytes)
        return true;
    if (!decoder_memory_try_spare(&parallel->memory, parallel->memory.bytes + bytes - batch->reserved_bytes))
        return false;
    batch->reserved_bytes = bytes;
    return true;
}

static void unmap_output(struct unit_batch *batch)
{
    if (batch->mapping.data)
        munmap(batch->mapping.data, batch->mapping.size);
    batch->mapping = batch->out = (struct output_buffer){0};
}

/* Mapped, so that it can have huge pages and goes back to the system when the file is done. A huge page must
 * be aligned, and the slack for that is never touched. */
static bool map_output(struct unit_batch *batch)
{
    size_t size = batch->out_bytes + CODEC_OUT_BYTES, slack = size >= HUGE_PAGE_BYTES ? HUGE_PAGE_BYTES : 0;
    if (size <= batch->out.size)
        return true;
    unmap_output(batch);
    uint8_t *data = mmap(NULL, size + slack, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (data == MAP_FAILED)
        return false;
    batch->mapping = (struct output_buffer){data, size + slack};
    batch->out = (struct output_buffer){data + (slack > 0 ? -(uintptr_t)data % slack : 0), size};
    if (slack > 0)
        (void)madvise(batch->out.data, size - size % slack, MADV_HUGEPAGE);
    return true;
}

static void submit(struct parallel_decode *parallel, struct unit_batch *batch)
{
    if (parallel->alone) {
        fan_out_push(&parallel->fan_out, &parallel->alone->item);
        parallel->has_started = true;
    }
    parallel->alone = parallel->has_started ? NULL : batch;
    if (parallel->has_started)
        fan_out_push(&parallel->fan_out, &batch->item);
}

static bool close_batch(struct parallel_decode *parallel)
{
    const struct codec *codec = parallel->codec;
    struct unit_batch *batch = parallel->open;
    if (!map_output(batch) || (!batch->state && !(batch->state = calloc(1, codec->state_size))))
        return false;
    if (codec->splitter->prepare)
        codec->splitter->prepare(batch->state, parallel->state);
    parallel->open = NULL;
    submit(parallel, batch);
    return true;
}

/* Returns to the lookahead what follows the open batch's whole units. */
static void unread_excess(struct parallel_decode *parallel)
{
    struct unit_batch *batch = parallel->open;
    struct buffer excess = {0};
    if (batch->in.size == batch->units_size)
        return;
    buffer_add(&excess, bytes_after(buffer_bytes(&batch->in), batch->units_size));
    lookahead_unread(parallel->input, &excess);
    buffer_truncate(&batch->in, batch->units_size);
}

/* Closes the open batch without the unit that was being cut, which goes back to the lookahead. */
static void stop_cutting(struct parallel_decode *parallel)
{
    struct unit_batch *batch = parallel->open;
    parallel->has_stopped_cutting = true;
    if (batch->units_size == 0 || batch->in.failed)
        return;
    unread_excess(parallel);
    (void)close_batch(parallel);
}

static void accept_unit(struct parallel_decode *parallel)
{
    struct unit_batch *batch = parallel->open;
    batch->units_size += parallel->unit.size;
    batch->out_bytes += parallel->unit.out_bytes;
    if (parallel->unit.memory_bytes > batch->memory_bytes)
        batch->memory_bytes = parallel->unit.memory_bytes;
    unread_excess(parallel);
    parallel->unit = (struct unit){0};
    parallel->looked_size = 0;
    parallel->cut = CUT_NEEDS_MORE;
    if (batch->out_bytes >= BATCH_BYTES || batch->units_size >= BATCH_BYTES / 2)
        parallel->has_stopped_cutting = !close_batch(parallel);
}

static void look(struct parallel_decode *parallel, struct bytes seen)
{
    parallel->looked_size = seen.size;
    parallel->cut = parallel->codec->splitter->cut(parallel->state, seen, &parallel->unit);
    if (parallel->cut == CUT_NONE || (parallel->cut == CUT_FOUND && expands_too_much(&parallel->unit)) ||
        !reserve_unit(parallel, parallel->open))
        stop_cutting(parallel);
}

/* Moves the cut on by one look or one copy. False if the lookahead holds nothing for it. */
static bool cut_some(struct parallel_decode *parallel)
{
    struct unit_batch *batch = parallel->open;
    struct bytes seen = bytes_after(buffer_bytes(&batch->in), batch->units_size);
    if (seen.size >= parallel->unit.size) {
        if (parallel->cut == CUT_FOUND)
            accept_unit(parallel);
        else
            look(parallel, seen);
        return true;
    }
    enum fill fill = lookahead_fill_from_held(parallel->input, 1);
    if (fill == FILL_AGAIN)
        return false;
    struct bytes part = bytes_first(parallel->input->view, parallel->unit.size - seen.size);
    buffer_add(&batch->in, part);
    if (fill != FILL_LAST && !batch->in.failed)
        lookahead_consume(parallel->input, part.size);
    else if (!batch->in.failed && parallel->cut != CUT_FOUND && seen.size > parallel->looked_size)
        look(parallel, bytes_after(buffer_bytes(&batch->in), batch->units_size));
    else
        stop_cutting(parallel);
    return true;
}

/* One more batch, if it is wanted and there is memory for one as large as the first. */
static struct unit_batch *add_batch(struct parallel_decode *parallel)
{
    size_t count = parallel->batch_count, workers = parallel->helpers->size;
    uint64_t bytes = parallel->batches[0].reserved_bytes;
    bool is_wanted =
        count < workers + 2 || (count < 2 * workers + 1 && parallel->memory.bytes < READ_AHEAD_BYTES);
    if (count == MOST_BATCHES || !is_wanted ||
        !decoder_memory_try_spare(&parallel->memory, parallel->memory.bytes + bytes)) {
        parallel->has_stopped_cutting = !parallel->has_started;
        return NULL;
    }
    parallel->batches[count].reserved_bytes = bytes;
    return &parallel->batches[parallel->batch_count++];
}

static bool may_cut(struct parallel_decode *parallel)
{
    if (parallel->has_stopped_cutting)
        return false;
    if (!parallel->open && (parallel->open = SLIST_FIRST(&parallel->spare)))
        SLIST_REMOVE_HEAD(&parallel->spare, spare_link);
    return parallel->open || (parallel->open = add_batch(parallel));
}

/* Cuts what the lookahead holds, after at most one pull. Returns whether any input came. */
static bool cut_batches(struct parallel_decode *parallel)
{
    uint64_t offset = parallel->input->offset;
    /* Only the decoder in order can wait for an outer layer's memory. */
    if (may_cut(parallel) && lookahead_fill(parallel->input, 1) == FILL_WAIT)
        stop_cutting(parallel);
    while (may_cut(parallel) && cut_some(parallel))
        continue;
    return parallel->input->offset > offset;
}

/* Giving out. */

static void retire(struct parallel_decode *parallel, struct unit_batch *batch)
{
    if (parallel->codec->splitter->pass)
        parallel->codec->splitter->pass(parallel->state, buffer_bytes(&batch->in));
    fan_out_pop(&parallel->fan_out);
    buffer_truncate(&batch->in, 0);
    batch->units_size = batch->read = batch->written = batch->given = 0;
    batch->out_bytes = 0;
    SLIST_INSERT_HEAD(&parallel->spare, batch, spare_link);
}

static struct bytes give(struct parallel_decode *parallel, struct unit_batch *batch,
                         struct output_buffer output)
{
    struct bytes left = {batch->out.data + batch->given, batch->written - batch->given};
    struct bytes part = bytes_first(left, output.size);
    batch->given += part.size;
    /* Its output is not touched again before the next pull. */
    if (batch->given == batch->written)
        retire(parallel, batch);
    return part;
}

bool parallel_decode_pull(struct parallel_decode *parallel, struct output_buffer output, struct bytes *out)
{
    *out = (struct bytes){0};
    bool has_cut = cut_batches(parallel);
    if (parallel->fan_out.count == 0)
        return !parallel->has_stopped_cutting;

    /* Cutting comes before the owner's share of the decoding, since it is what keeps the helpers busy. */
    if (!has_cut)
        fan_out_advance(&parallel->fan_out);
    struct unit_batch *first = (struct unit_batch *)fan_out_peek(&parallel->fan_out);
    if (!first)
        return true;
    const struct splitter *splitter = parallel->codec->splitter;
    if (first->is_sound && first->given == 0 && splitter->follow)
        first->is_sound = splitter->follow(parallel->state, first->state);
    if (first->is_sound)
        *out = give(parallel, first, output);
    return first->is_sound;
}

void parallel_decode_hand_back(struct parallel_decode *parallel)
{
    struct buffer input = {0};
    if (parallel->alone)
        buffer_add(&input, buffer_bytes(&parallel->alone->in));
    for (const struct fan_out_item *item = NULL; (item = fan_out_next(&parallel->fan_out, item));)
        buffer_add(&input, buffer_bytes(&((const struct unit_batch *)item)->in));
    if (parallel->open)
        buffer_add(&input, buffer_bytes(&parallel->open->in));
    lookahead_unread(parallel->input, &input);
}

struct parallel_decode *parallel_decode_new(struct lookahead *input, const struct codec *codec, void *state,
                                            struct file_memory *file_memory, struct helpers *helpers)
{
    struct parallel_decode *parallel = malloc(sizeof *parallel);
    if (!parallel)
        return NULL;
    *parallel = (struct parallel_decode){
        .input = input,
        .codec = codec,
        .state = state,
        .helpers = helpers,
        .memory.file_memory = file_memory,
        .cut = CUT_NEEDS_MORE,
    };
    fan_out_init(&parallel->fan_out, helpers, decode_until, parallel);
    return parallel;
}

void parallel_decode_free(struct parallel_decode *parallel)
{
    if (!parallel)
        return;
    fan_out_fini(&parallel->fan_out);
    for (struct unit_batch *batch = parallel->batches; batch < parallel->batches + parallel->batch_count;
         batch++) {
        if (batch->state && parallel->codec->fini)
            parallel->codec->fini(batch->state);
        free(batch->state);
        buffer_fini(&batch->in);
        unmap_output(batch);
    }
    decoder_memory_release(&parallel->memory);
    free(parallel);
}
