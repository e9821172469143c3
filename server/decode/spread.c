/* One compressed layer on several cores. The worker that decodes the file owns everything here. Helpers run
 * only on_errand(), and touch a batch only while they have marked it BATCH_BUSY. */
#include "server/decode/spread.h"

#include <pthread.h>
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
#define HELPER_TURN_NS (3 * NS_PER_MS)
#define OWNER_TURN_NS NS_PER_MS
#define HUGE_PAGE_BYTES (2 * MIB)

enum stage {
    BATCH_READY,
    BATCH_BUSY,
    BATCH_SOUND,
    BATCH_FAILED
};

struct batch {
    TAILQ_ENTRY(batch) link;
    enum stage stage; /* of a closed batch; under the lock */
    struct buffer in;
    size_t units_size;     /* the part of `in` that is whole units */
    uint64_t out_bytes;    /* that they decode to, at most */
    uint64_t memory_bytes; /* for the codec: the most that a unit in this batch has ever needed */
    uint64_t leased_bytes;
    void *state;
    struct output_buffer out;
    size_t read, written, given;
};

struct helper {
    struct errand errand; /* first, so that the errand finds its helper */
    struct spread *spread;
    bool is_offered;
    atomic_bool has_run;
};

struct spread {
    struct lookahead *input;
    const struct codec *codec;
    void *state;
    struct crew *crew;
    struct lease lease;

    struct batch *open; /* being cut, or NULL */
    struct unit unit;   /* being cut, at the end of the open batch */
    enum cut cut;
    bool has_stopped_cutting;
    bool has_started; /* decoding, which waits until there is work for two */

    pthread_mutex_t lock;
    pthread_cond_t turn_ended;
    TAILQ_HEAD(, batch) closed; /* oldest first; changed by the owner, under the lock */
    TAILQ_HEAD(, batch) spare;
    size_t batch_count, helper_count;
    struct batch batches[MOST_BATCHES];
    struct helper helpers[MOST_BATCHES];
};

/* Decoding. */

/* One codec call. CODEC_MORE means that it has moved on. */
static enum codec_step decode_some(const struct codec *codec, struct batch *batch)
{
    struct outcome outcome = {0};
    struct flow flow = {bytes_after(buffer_bytes(&batch->in), batch->read),
                        {batch->out.data + batch->written, batch->out.size - batch->written},
                        batch->memory_bytes,
                        &outcome};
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

static enum stage decode_until(const struct codec *codec, struct batch *batch, uint64_t until_ns)
{
    do {
        enum codec_step step = decode_some(codec, batch);
        if (step == CODEC_FAILED || step == CODEC_NEEDS_MEMORY || batch->written > batch->out_bytes)
            return BATCH_FAILED;
        if (step != CODEC_MORE && batch->read == batch->in.size)
            return BATCH_SOUND;
    } while (clock_now_ns() < until_ns);
    return BATCH_READY;
}

/* With the lock held. */
static struct batch *oldest_ready(struct spread *spread)
{
    struct batch *batch;
    TAILQ_FOREACH (batch, &spread->closed, link) {
        if (batch->stage == BATCH_READY)
            return batch;
    }
    return NULL;
}

/* Called with the lock held, which it leaves while it decodes. False if there was nothing to take. */
static bool take_turn(struct spread *spread, uint64_t until_ns)
{
    struct batch *batch = oldest_ready(spread);
    if (!batch)
        return false;
    batch->stage = BATCH_BUSY;
    pthread_mutex_unlock(&spread->lock);
    enum stage stage = decode_until(spread->codec, batch, until_ns);
    pthread_mutex_lock(&spread->lock);
    batch->stage = stage;
    pthread_cond_signal(&spread->turn_ended);
    return true;
}

static void on_errand(struct errand *errand)
{
    struct helper *helper = (struct helper *)errand;
    struct spread *spread = helper->spread;
    uint64_t until_ns = clock_now_ns() + HELPER_TURN_NS;
    pthread_mutex_lock(&spread->lock);
    while (take_turn(spread, until_ns) && clock_now_ns() < until_ns)
        continue;
    pthread_mutex_unlock(&spread->lock);
    atomic_store(&helper->has_run, true);
}

static void recall(struct crew *crew, struct helper *helper)
{
    if (helper->is_offered && !crew->reclaim(crew, &helper->errand))
        crew->await(crew, &helper->errand);
    helper->is_offered = false;
    atomic_store(&helper->has_run, false);
}

/* There are more errands than workers, so that one who ends its turn finds the next already on offer. */
static void offer_errands(struct spread *spread)
{
    for (struct helper *helper = spread->helpers; helper < spread->helpers + spread->helper_count; helper++) {
        if (helper->is_offered && !atomic_load(&helper->has_run))
            continue;
        recall(spread->crew, helper);
        helper->is_offered = true;
        spread->crew->offer(spread->crew, &helper->errand);
    }
}

/* Cutting. */

static bool expands_too_much(const struct unit *unit)
{
    return unit->out_bytes > BATCH_BYTES && unit->out_bytes / LARGEST_EXPANSION > unit->size;
}

/* Leases what the open batch needs with the unit that is being cut. Its input counts thrice: a buffer
 * doubles as it grows, and handing back copies it. */
static bool lease_unit(struct spread *spread, struct batch *batch)
{
    const struct unit *unit = &spread->unit;
    if (unit->size > LARGEST_UNIT_BYTES || unit->out_bytes > LARGEST_UNIT_BYTES ||
        unit->memory_bytes > LARGEST_UNIT_BYTES)
        return false;
    uint64_t codec_bytes =
        unit->memory_bytes > batch->memory_bytes ? unit->memory_bytes : batch->memory_bytes;
    uint64_t out_bytes = batch->out_bytes + unit->out_bytes + CODEC_OUT_BYTES;
    uint64_t in_bytes = batch->units_size + unit->size;
    uint64_t bytes = codec_bytes + (out_bytes > batch->out.size ? out_bytes : batch->out.size) +
                     3 * (in_bytes > batch->in.capacity / 2 ? in_bytes : batch->in.capacity / 2);
    if (bytes <= batch->leased_bytes)
        return true;
    if (!lease_try_spare(&spread->lease, spread->lease.bytes + bytes - batch->leased_bytes))
        return false;
    batch->leased_bytes = bytes;
    return true;
}

static void unmap_output(struct batch *batch)
{
    if (batch->out.data)
        munmap(batch->out.data, batch->out.size);
    batch->out = (struct output_buffer){0};
}

/* Mapped, so that it can have huge pages and goes back to the system when the file is done. */
static bool map_output(struct batch *batch)
{
    size_t size = batch->out_bytes + CODEC_OUT_BYTES;
    if (size <= batch->out.size)
        return true;
    unmap_output(batch);
    void *data = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (data == MAP_FAILED)
        return false;
    if (size >= HUGE_PAGE_BYTES)
        (void)madvise(data, size, MADV_HUGEPAGE);
    batch->out = (struct output_buffer){data, size};
    return true;
}

static bool close_batch(struct spread *spread)
{
    const struct codec *codec = spread->codec;
    struct batch *batch = spread->open;
    if (!map_output(batch) || (!batch->state && !(batch->state = calloc(1, codec->state_size))))
        return false;
    if (codec->splitter->prepare)
        codec->splitter->prepare(batch->state, spread->state);
    spread->open = NULL;
    pthread_mutex_lock(&spread->lock);
    spread->has_started = spread->has_started || !TAILQ_EMPTY(&spread->closed);
    batch->stage = BATCH_READY;
    TAILQ_INSERT_TAIL(&spread->closed, batch, link);
    pthread_mutex_unlock(&spread->lock);
    return true;
}

/* Closes the open batch without the unit that was being cut, which goes back to the lookahead. */
static void stop_cutting(struct spread *spread)
{
    struct batch *batch = spread->open;
    spread->has_stopped_cutting = true;
    if (batch->units_size == 0 || batch->in.failed)
        return;
    struct buffer unfinished = {0};
    buffer_add(&unfinished, bytes_after(buffer_bytes(&batch->in), batch->units_size));
    lookahead_unread(spread->input, &unfinished);
    buffer_truncate(&batch->in, batch->units_size);
    (void)close_batch(spread);
}

static void accept_unit(struct spread *spread)
{
    struct batch *batch = spread->open;
    batch->units_size += spread->unit.size;
    batch->out_bytes += spread->unit.out_bytes;
    if (spread->unit.memory_bytes > batch->memory_bytes)
        batch->memory_bytes = spread->unit.memory_bytes;
    spread->unit = (struct unit){0};
    spread->cut = CUT_NEEDS_MORE;
    if (batch->out_bytes >= BATCH_BYTES || batch->units_size >= BATCH_BYTES / 2)
        spread->has_stopped_cutting = !close_batch(spread);
}

/* Moves the cut on by one look or one copy. False if the lookahead holds nothing for it. */
static bool cut_some(struct spread *spread)
{
    struct batch *batch = spread->open;
    struct bytes seen = bytes_after(buffer_bytes(&batch->in), batch->units_size);
    if (seen.size < spread->unit.size) {
        enum fill fill = lookahead_fill_from_held(spread->input, 1);
        if (fill == FILL_AGAIN)
            return false;
        struct bytes part = bytes_first(spread->input->view, spread->unit.size - seen.size);
        buffer_add(&batch->in, part);
        if (fill == FILL_LAST || batch->in.failed)
            stop_cutting(spread);
        else
            lookahead_consume(spread->input, part.size);
    } else if (spread->cut == CUT_FOUND) {
        accept_unit(spread);
    } else {
        spread->cut = spread->codec->splitter->cut(spread->state, seen, &spread->unit);
        if (spread->cut == CUT_NONE || (spread->cut == CUT_FOUND && expands_too_much(&spread->unit)) ||
            !lease_unit(spread, batch))
            stop_cutting(spread);
    }
    return true;
}

/* One more batch, if it is wanted and there is memory for one as large as the first. */
static struct batch *add_batch(struct spread *spread)
{
    size_t count = spread->batch_count, workers = spread->crew->size;
    uint64_t bytes = spread->batches[0].leased_bytes;
    bool is_wanted =
        count < workers + 2 || (count < 2 * workers + 1 && spread->lease.bytes < READ_AHEAD_BYTES);
    if (count == MOST_BATCHES || !is_wanted ||
        !lease_try_spare(&spread->lease, spread->lease.bytes + bytes)) {
        spread->has_stopped_cutting = !spread->has_started;
        return NULL;
    }
    spread->batches[count].leased_bytes = bytes;
    return &spread->batches[spread->batch_count++];
}

static bool may_cut(struct spread *spread)
{
    if (spread->has_stopped_cutting)
        return false;
    if (!spread->open && (spread->open = TAILQ_FIRST(&spread->spare)))
        TAILQ_REMOVE(&spread->spare, spread->open, link);
    return spread->open || (spread->open = add_batch(spread));
}

/* Cuts what the lookahead holds, after at most one pull. Returns whether any input came. */
static bool cut_batches(struct spread *spread)
{
    uint64_t offset = spread->input->offset;
    /* Only the decoder in order can wait for an outer layer's memory. */
    if (may_cut(spread) && lookahead_fill(spread->input, 1) == FILL_WAIT)
        stop_cutting(spread);
    while (may_cut(spread) && cut_some(spread))
        continue;
    return spread->input->offset > offset;
}

/* Giving out. */

static void retire(struct spread *spread, struct batch *batch)
{
    if (spread->codec->splitter->pass)
        spread->codec->splitter->pass(spread->state, buffer_bytes(&batch->in));
    pthread_mutex_lock(&spread->lock);
    TAILQ_REMOVE(&spread->closed, batch, link);
    pthread_mutex_unlock(&spread->lock);
    buffer_truncate(&batch->in, 0);
    batch->units_size = batch->read = batch->written = batch->given = 0;
    batch->out_bytes = 0;
    TAILQ_INSERT_HEAD(&spread->spare, batch, link);
}

static struct bytes give(struct spread *spread, struct batch *batch, struct output_buffer output)
{
    struct bytes left = {batch->out.data + batch->given, batch->written - batch->given};
    struct bytes part = bytes_first(left, output.size);
    batch->given += part.size;
    /* Its output is not touched again before the next pull. */
    if (batch->given == batch->written)
        retire(spread, batch);
    return part;
}

/* Unless `only_looking`, decodes for a turn, or else waits for the end of a helper's turn. */
static enum stage advance(struct spread *spread, struct batch *first, bool only_looking, bool *has_work)
{
    pthread_mutex_lock(&spread->lock);
    bool is_pending = first->stage == BATCH_READY || first->stage == BATCH_BUSY;
    if (is_pending && !only_looking && !take_turn(spread, clock_now_ns() + OWNER_TURN_NS))
        pthread_cond_wait(&spread->turn_ended, &spread->lock);
    enum stage stage = first->stage;
    *has_work = oldest_ready(spread) != NULL;
    pthread_mutex_unlock(&spread->lock);
    return stage;
}

bool spread_pull(struct spread *spread, struct output_buffer output, struct bytes *out)
{
    *out = (struct bytes){0};
    bool has_cut = cut_batches(spread);
    struct batch *first = TAILQ_FIRST(&spread->closed);
    if (!first || !spread->has_started)
        return !spread->has_stopped_cutting;

    /* Cutting comes before the owner's share of the decoding, since it is what keeps the helpers busy. */
    bool has_work;
    enum stage stage = advance(spread, first, has_cut, &has_work);
    if (has_work)
        offer_errands(spread);
    if (stage == BATCH_SOUND)
        *out = give(spread, first, output);
    return stage != BATCH_FAILED;
}

void spread_hand_back(struct spread *spread)
{
    struct buffer input = {0};
    struct batch *batch;
    TAILQ_FOREACH (batch, &spread->closed, link)
        buffer_add(&input, buffer_bytes(&batch->in));
    if (spread->open)
        buffer_add(&input, buffer_bytes(&spread->open->in));
    lookahead_unread(spread->input, &input);
}

struct spread *spread_new(struct lookahead *input, const struct codec *codec, void *state,
                          struct account *account, struct crew *crew)
{
    struct spread *spread = malloc(sizeof *spread);
    if (!spread)
        return NULL;
    *spread = (struct spread){
        .input = input,
        .codec = codec,
        .state = state,
        .crew = crew,
        .lease.account = account,
        .cut = CUT_NEEDS_MORE,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .turn_ended = PTHREAD_COND_INITIALIZER,
        .helper_count = crew->size < MOST_BATCHES ? crew->size : MOST_BATCHES,
    };
    TAILQ_INIT(&spread->closed);
    TAILQ_INIT(&spread->spare);
    for (size_t i = 0; i < spread->helper_count; i++) {
        spread->helpers[i].errand.run = on_errand;
        spread->helpers[i].spread = spread;
    }
    return spread;
}

void spread_free(struct spread *spread)
{
    if (!spread)
        return;
    pthread_mutex_lock(&spread->lock);
    TAILQ_INIT(&spread->closed);
    pthread_mutex_unlock(&spread->lock);
    for (size_t i = 0; i < spread->helper_count; i++)
        recall(spread->crew, &spread->helpers[i]);
    for (struct batch *batch = spread->batches; batch < spread->batches + spread->batch_count; batch++) {
        if (batch->state && spread->codec->fini)
            spread->codec->fini(batch->state);
        free(batch->state);
        buffer_fini(&batch->in);
        unmap_output(batch);
    }
    lease_release(&spread->lease);
    pthread_cond_destroy(&spread->turn_ended);
    pthread_mutex_destroy(&spread->lock);
    free(spread);
}
