/* Reads ranges of sized files through io_uring, pread or a mapping. Runs on the worker that owns it. */
#include "server/input/reader.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "server/input/mapping.h"
#include "server/input/ring.h"

/* A read through the page cache fills only the start of its buffer, which then stays in the CPU's cache. Two
 * such reads in flight keep the kernel's read-ahead going; more, or larger ones, took up to twice as long
 * over an uncached file on ext4, since they overtake it. */
#define BUFFERED_READ_BYTES (256 * KIB)
#define BUFFERED_DEPTH 2
#define CACHE_LINE_BYTES 64

/* ThreadSanitizer follows descriptors through the C library, and takes a number that a ring has reused for a
 * race. */
#ifdef __SANITIZE_THREAD__
#define RING_MAY_OPEN_AND_CLOSE false
#else
#define RING_MAY_OPEN_AND_CLOSE true
#endif
/* A mapping counts as resident memory. Four times this was no faster, and a quarter of it 6% slower. */
#define MAPPING_BYTES (16 * MIB)
/* Mapping costs time for each folio of the cache, and unmapping shows how much. On Zen 3 a MiB takes 1 to 4
 * us in huge folios (mapping is then 1.5 times as fast as reading), 17 us in folios of 16 KiB (level), and 65
 * us in the single pages that small appends leave (slower). One file can hold all three, so mapping is tried
 * again. */
#define COSTLY_NS_PER_MIB 30000
#define READ_INSTEAD_FACTOR 3

/* A buffer for each slot, in huge pages, and one in small pages, so that a short count touches only a few. */
#define SLOT_BUFFERS_BYTES (READER_BUFFERS * READER_BUFFER_BYTES)
#define MEMORY_BYTES (READER_BUFFER_BYTES + HUGE_PAGE_BYTES + SLOT_BUFFERS_BYTES)

/* One read. A direct file's is widened to whole blocks, so it may hold bytes before and after those wanted.
 */
struct read_range {
    struct output_buffer room;
    uint64_t offset;
    size_t skip, need; /* the wanted bytes lie between these, in `room` */
};

struct reader {
    struct ring *ring; /* or NULL */
    uint8_t *memory;   /* starts with the buffer for peeks; a page costs nothing until it is used */
    uint8_t *slot_buffers;
    unsigned fixed_count, fixed_limit;

    const struct file *file;
    uint64_t next, end; /* what is not yet asked for */
    bool is_waiting;    /* for the device, so more reads are kept in flight */
    struct read_range queue[READER_BUFFERS];
    unsigned first, queued;

    bool is_mapping, is_sound;
    struct mapping mapping;
    uint64_t mapped_bytes, unmap_ns; /* in this range */
    bool avoids_costly_mapping;
    uint64_t read_instead_bytes;
};

struct reader *reader_new(const struct reader_settings *settings)
{
    struct reader *reader = calloc(1, sizeof *reader);
    if (!reader)
        return NULL;
    reader->fixed_limit =
        settings->fixed_buffers < READER_BUFFERS ? (unsigned)settings->fixed_buffers : READER_BUFFERS;
    reader->avoids_costly_mapping = settings->avoids_costly_mapping;
    void *memory = mmap(NULL, MEMORY_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory != MAP_FAILED) {
        reader->memory = memory;
        reader->slot_buffers = reader->memory + READER_BUFFER_BYTES;
        reader->slot_buffers += -(uintptr_t)reader->slot_buffers % HUGE_PAGE_BYTES;
        /* A direct read into a huge page is one segment for the device: 1.4 times as fast on a virtual disk.
         */
        if (!settings->is_seldom_used)
            (void)madvise(reader->slot_buffers, SLOT_BUFFERS_BYTES, MADV_HUGEPAGE);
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
    if (reader->memory)
        (void)munmap(reader->memory, MEMORY_BYTES);
    free(reader);
}

static uint64_t least(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static struct output_buffer buffer_of(const struct reader *reader, unsigned slot)
{
    return (struct output_buffer){reader->slot_buffers + slot * READER_BUFFER_BYTES, READER_BUFFER_BYTES};
}

static struct read_range extent_of(const struct file *file, struct output_buffer room, uint64_t from,
                                   uint64_t to)
{
    uint64_t alignment = file->is_direct ? FILE_DIRECT_ALIGNMENT : 1;
    struct read_range extent = {.room = room, .skip = from % alignment};
    extent.offset = from - extent.skip;
    extent.need = least(to - extent.offset, room.size);
    extent.room.size = (extent.need + alignment - 1) / alignment * alignment;
    return extent;
}

static void prepare_read(struct reader *reader, unsigned slot, const struct file *file,
                         const struct read_range *extent)
{
    if (reader->ring)
        ring_prepare(reader->ring, slot, file->descriptor, extent->room, extent->offset);
}

static void submit(struct reader *reader)
{
    if (reader->ring)
        ring_submit(reader->ring);
}

/* pread does whatever the ring has not: all of it, the rest of a short read, or a read that it declined. */
static struct bytes finish_read(struct reader *reader, unsigned slot, const struct file *file,
                                const struct read_range *extent, struct outcome *outcome)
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

struct bytes reader_read(struct reader *reader, const struct file *file, struct output_buffer room,
                         uint64_t from, uint64_t to, struct outcome *outcome)
{
    if (from >= to)
        return (struct bytes){0};
    struct read_range extent = extent_of(file, room, from, to);
    prepare_read(reader, 0, file, &extent);
    submit(reader);
    return finish_read(reader, 0, file, &extent, outcome);
}

struct bytes reader_peek(struct reader *reader, const struct file *file, uint64_t from, uint64_t to,
                         struct outcome *outcome)
{
    return reader_read(reader, file, (struct output_buffer){reader->memory, READER_BUFFER_BYTES}, from, to,
                       outcome);
}

void reader_peek_heads(struct reader *reader, struct head *heads, size_t count)
{
    _Static_assert(READER_MAX_HEADS <= RING_SLOTS && READER_BUFFERS <= RING_SLOTS, "each read needs a slot");
    struct read_range extents[READER_MAX_HEADS];
    size_t used = 0;
    for (unsigned i = 0; i < count; i++) {
        const struct file *file = heads[i].file;
        used += -used % (file->is_direct ? FILE_DIRECT_ALIGNMENT : CACHE_LINE_BYTES);
        struct output_buffer room = {reader->memory + used, READER_BUFFER_BYTES - used};
        extents[i] = extent_of(file, room, file->start, file->start + heads[i].size);
        used += extents[i].room.size;
        prepare_read(reader, i, file, &extents[i]);
    }
    submit(reader);
    for (unsigned i = 0; i < count; i++)
        heads[i].bytes = finish_read(reader, i, heads[i].file, &extents[i], heads[i].outcome);
}

void reader_open_entries(struct reader *reader, const struct place *const *places, int *descriptors,
                         size_t count)
{
    bool uses_ring = reader->ring && count > 1 && RING_MAY_OPEN_AND_CLOSE;
    for (unsigned i = 0; uses_ring && i < count; i++)
        ring_prepare_open(reader->ring, i, places[i]->directory->descriptor,
                          places[i]->path + places[i]->name_offset, FILE_OPEN_FLAGS | O_NOFOLLOW | O_CLOEXEC);
    submit(reader);
    for (unsigned i = 0; i < count; i++)
        descriptors[i] = uses_ring ? ring_finish(reader->ring, i) : -1;
}

void reader_close_files(struct reader *reader, struct file *const *files, size_t count)
{
    bool uses_ring = reader->ring && count > 1 && RING_MAY_OPEN_AND_CLOSE;
    for (unsigned i = 0; uses_ring && i < count; i++)
        ring_prepare_close(reader->ring, i, files[i]->descriptor);
    submit(reader);
    for (unsigned i = 0; i < count; i++) {
        if (uses_ring && ring_finish(reader->ring, i) != -EAGAIN)
            files[i]->descriptor = -1;
        file_fini(files[i]);
    }
}

void reader_begin(struct reader *reader, const struct file *file, uint64_t from, uint64_t to)
{
    reader->file = file;
    reader->next = from;
    reader->end = to;
    reader->is_waiting = file->is_direct;
    reader->first = 0;
    reader->is_mapping = file->is_mapped && reader->read_instead_bytes == 0;
    reader->read_instead_bytes -= least(reader->read_instead_bytes, to - from);
    reader->mapped_bytes = reader->unmap_ns = 0;
    reader->is_sound = true;
}

static void queue_reads(struct reader *reader)
{
    unsigned depth = !reader->ring || !reader->is_waiting ? 1
                     : reader->file->is_direct            ? READER_BUFFERS
                                                          : BUFFERED_DEPTH;
    for (; reader->queued < depth && reader->next < reader->end; reader->queued++) {
        unsigned slot = (reader->first + reader->queued) % READER_BUFFERS;
        struct output_buffer room = buffer_of(reader, slot);
        if (reader->ring && slot == reader->fixed_count && slot < reader->fixed_limit)
            ring_fix_buffer(reader->ring, reader->fixed_count++, room);
        if (!reader->file->is_direct)
            room.size = BUFFERED_READ_BYTES;
        struct read_range *extent = &reader->queue[slot];
        *extent = extent_of(reader->file, room, reader->next, reader->end);
        prepare_read(reader, slot, reader->file, extent);
        reader->next = extent->offset + extent->need;
    }
    submit(reader);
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
    reader->first = (slot + 1) % READER_BUFFERS;
    reader->queued--;
    *piece = finish_read(reader, slot, reader->file, &reader->queue[slot], outcome);
    return piece->size > 0;
}

static void unmap(struct reader *reader, struct outcome *outcome)
{
    struct mapping *mapping = &reader->mapping;
    if (!mapping->data)
        return;
    reader->is_sound = mapping_close(mapping, reader->file, outcome);
    reader->mapped_bytes += mapping->size;
    reader->unmap_ns += mapping->unmap_ns;
}

static bool next_mapped(struct reader *reader, struct bytes *piece, struct outcome *outcome)
{
    struct mapping *mapping = &reader->mapping;
    if (reader->next == reader->end || (mapping->data && mapping->has_faulted))
        return false;
    if (!mapping->data || reader->next == mapping->offset + mapping->size) {
        unmap(reader, outcome);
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
        reader->first = (reader->first + 1) % READER_BUFFERS;
    }
    unmap(reader, outcome);
    if (reader->avoids_costly_mapping &&
        reader->unmap_ns > (reader->mapped_bytes / MIB + 1) * COSTLY_NS_PER_MIB)
        reader->read_instead_bytes = READ_INSTEAD_FACTOR * reader->mapped_bytes;
    return reader->is_sound;
}
