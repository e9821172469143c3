/* Reads ranges of sized files through io_uring, pread or a mapping. Runs on the worker that owns it. */
#include "server/input/reader.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "server/input/mapping.h"
#include "server/input/ring.h"

#define ALL_BUFFER_BYTES (RING_SLOTS * READER_BUFFER_BYTES)
static uint64_t knob(const char *name, uint64_t fallback)
{
    const char *v = getenv(name);
    return v ? strtoull(v, 0, 0) : fallback;
}
static uint64_t CACHED_READ_BYTES, MAPPING_BYTES, FIXED, DEPTH;
__attribute__((constructor)) static void knobs(void)
{
    CACHED_READ_BYTES = knob("K_READ", 256) * KIB;
    MAPPING_BYTES = knob("K_MAP", 16) * MIB;
    FIXED = knob("K_FIXED", 1);
    DEPTH = knob("K_DEPTH", 8);
}

/* One read. A direct file's is widened to whole blocks, so it may hold bytes before and after those wanted.
 */
struct extent {
    struct room room;
    uint64_t offset;
    size_t skip, need; /* the wanted bytes lie between these, in `room` */
};

struct reader {
    struct ring *ring; /* or NULL */
    uint8_t *buffers;  /* one for each slot; a page costs memory only once it is used */
    unsigned fixed_count, fixed_limit;

    const struct file *file;
    uint64_t next, end; /* what is not yet asked for */
    bool is_waiting;    /* for the device, so the queue is kept full */
    struct extent queue[RING_SLOTS];
    unsigned first, queued;

    bool is_mapping, is_sound;
    struct mapping mapping;
};

struct reader *reader_new(const struct reader_settings *settings)
{
    struct reader *reader = calloc(1, sizeof *reader);
    if (!reader)
        return NULL;
    reader->fixed_limit =
        settings->fixed_buffers < RING_SLOTS ? (unsigned)settings->fixed_buffers : RING_SLOTS;
    void *buffers = mmap(NULL, ALL_BUFFER_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (buffers != MAP_FAILED) {
        reader->buffers = buffers;
        if (getenv("K_HUGE"))
            madvise(buffers, ALL_BUFFER_BYTES, MADV_HUGEPAGE);
        reader->ring = settings->uses_ring ? ring_new() : NULL;
        if (reader->ring || !settings->uses_ring)
            return reader;
    }
    int cause = errno;
    reader_free(reader);
    errno = cause;
    return NULL;
}

void reader_free(struct reader *reader)
{
    if (!reader)
        return;
    ring_free(reader->ring);
    if (reader->buffers)
        (void)munmap(reader->buffers, ALL_BUFFER_BYTES);
    free(reader);
}

static uint64_t least(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static struct room buffer_of(const struct reader *reader, unsigned slot)
{
    return (struct room){reader->buffers + slot * READER_BUFFER_BYTES, READER_BUFFER_BYTES};
}

static struct extent extent_of(const struct file *file, struct room room, uint64_t from, uint64_t to)
{
    uint64_t alignment = file->is_direct ? FILE_DIRECT_ALIGNMENT : 1;
    struct extent extent = {.room = room, .skip = from % alignment};
    extent.offset = from - extent.skip;
    extent.need = least(to - extent.offset, room.size);
    extent.room.size = (extent.need + alignment - 1) / alignment * alignment;
    return extent;
}

static void start_read(struct reader *reader, unsigned slot, const struct file *file,
                       const struct extent *extent)
{
    if (reader->ring)
        ring_start(reader->ring, slot, file->descriptor, extent->room, extent->offset);
}

/* pread does whatever the ring has not: all of it, the rest of a short read, or a read that it declined. */
static struct bytes finish_read(struct reader *reader, unsigned slot, const struct file *file,
                                const struct extent *extent, struct outcome *outcome)
{
    int result = reader->ring ? ring_finish(reader->ring, slot) : 0;
    if (result == -EIO) {
        outcome_set_errno(outcome, EIO);
        return (struct bytes){0};
    }
    size_t have = result > 0 ? (size_t)result : 0;
    have = least(file_read_at(file, extent->room, extent->offset, have, extent->need, outcome), extent->need);
    return (struct bytes){extent->room.data + extent->skip, have > extent->skip ? have - extent->skip : 0};
}

struct bytes reader_read(struct reader *reader, const struct file *file, struct room room, uint64_t from,
                         uint64_t to, struct outcome *outcome)
{
    if (from >= to)
        return (struct bytes){0};
    struct extent extent = extent_of(file, room, from, to);
    start_read(reader, 0, file, &extent);
    return finish_read(reader, 0, file, &extent, outcome);
}

struct bytes reader_peek(struct reader *reader, const struct file *file, uint64_t from, uint64_t to,
                         struct outcome *outcome)
{
    return reader_read(reader, file, buffer_of(reader, 0), from, to, outcome);
}

void reader_begin(struct reader *reader, const struct file *file, uint64_t from, uint64_t to)
{
    reader->file = file;
    reader->next = from;
    reader->end = to;
    reader->is_waiting = file->is_direct;
    reader->first = 0;
    reader->is_mapping = file->is_mapped;
    reader->is_sound = true;
}

static void queue_reads(struct reader *reader)
{
    unsigned depth = reader->ring && reader->is_waiting ? (unsigned)DEPTH : 1;
    for (; reader->queued < depth && reader->next < reader->end; reader->queued++) {
        unsigned slot = (reader->first + reader->queued) % RING_SLOTS;
        struct room room = buffer_of(reader, slot);
        /* Locking a buffer touches all of it, which a short range would not repay. */
        if (FIXED && reader->ring && slot == reader->fixed_count && slot < reader->fixed_limit &&
            reader->end - reader->next >= READER_BUFFER_BYTES)
            ring_fix_buffer(reader->ring, reader->fixed_count++, room);
        if (!reader->is_waiting)
            room.size = CACHED_READ_BYTES;
        struct extent *extent = &reader->queue[slot];
        *extent = extent_of(reader->file, room, reader->next, reader->end);
        start_read(reader, slot, reader->file, extent);
        reader->next = extent->offset + extent->need;
    }
}

/* A cached read is copied before its submission returns, so reading ahead would only push it out of the CPU's
 * cache. The queue fills from the first read that has to wait. */
static bool next_read(struct reader *reader, struct bytes *piece, struct outcome *outcome)
{
    if (reader->queued == 0)
        reader->first = 0;
    queue_reads(reader);
    if (reader->queued == 0)
        return false;
    unsigned slot = reader->first;
    if (reader->ring && !reader->is_waiting && !ring_is_done(reader->ring, slot)) {
        reader->is_waiting = true;
        queue_reads(reader);
    }
    reader->first = (slot + 1) % RING_SLOTS;
    reader->queued--;
    *piece = finish_read(reader, slot, reader->file, &reader->queue[slot], outcome);
    return piece->size > 0;
}

static bool next_mapped(struct reader *reader, struct bytes *piece, struct outcome *outcome)
{
    struct mapping *mapping = &reader->mapping;
    if (reader->next == reader->end || (mapping->data && mapping->has_faulted))
        return false;
    if (!mapping->data || reader->next == mapping->offset + mapping->size) {
        reader->is_sound = mapping_close(mapping, reader->file, outcome);
        if (!reader->is_sound)
            return false;
        uint64_t to = least(reader->end, reader->next - reader->next % MAPPING_BYTES + MAPPING_BYTES);
        reader->is_mapping = mapping_open(mapping, reader->file, reader->next, to);
        if (!reader->is_mapping)
            return next_read(reader, piece, outcome);
    }
    size_t at = reader->next - mapping->offset;
    *piece = (struct bytes){mapping->data + at, least(mapping->size - at, READER_BUFFER_BYTES)};
    reader->next += piece->size;
    return true;
}

bool reader_next(struct reader *reader, struct bytes *piece, struct outcome *outcome)
{
    if (outcome->status != STATUS_OK)
        return false;
    return reader->is_mapping ? next_mapped(reader, piece, outcome) : next_read(reader, piece, outcome);
}

void reader_wind_down(struct reader *reader)
{
    reader->end = reader->next;
}

bool reader_end(struct reader *reader, struct outcome *outcome)
{
    for (; reader->queued > 0; reader->queued--) {
        (void)ring_finish(reader->ring, reader->first);
        reader->first = (reader->first + 1) % RING_SLOTS;
    }
    return mapping_close(&reader->mapping, reader->file, outcome) && reader->is_sound;
}
