/* Reads ranges of sized objects: files through io_uring, pread or a mapping. Runs on the worker that owns it.
 */
#include "server/input/reader.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/param.h>

#include "server/input/local_file.h"
#include "server/input/mapping.h"
#include "server/input/remote_object.h"
#include "server/input/ring.h"

/* A read through the page cache fills only the start of its buffer, which then stays in the CPU's cache. Two
 * such reads in flight keep the kernel's read-ahead going; more, or larger ones, took up to twice as long
 * over an uncached file on ext4, since they overtake it. */
#define BUFFERED_READ_BYTES (256 * KIB)
#define BUFFERED_DEPTH 2
#define CACHE_LINE_BYTES 64
/* A source's: small enough to stay in the CPU's cache beside the decoder's window and its output. */
#define SOURCE_BUFFER_BYTES (128 * KIB)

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

    const struct object *object;
    uint64_t next, end; /* what is not yet asked for, as offsets in the file */
    bool is_waiting;    /* for the device, so more reads are kept in flight */
    struct read_range queue[READER_BUFFERS];
    unsigned first, queued;

    struct part *lender; /* of the last piece of a remote object */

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

int reader_ring_refusal(void)
{
    struct ring *ring = ring_new();
    int refusal = ring ? 0 : errno;
    ring_free(ring);
    return refusal;
}

static struct output_buffer buffer_of(const struct reader *reader, unsigned slot)
{
    return (struct output_buffer){reader->slot_buffers + slot * READER_BUFFER_BYTES, READER_BUFFER_BYTES};
}

static struct read_range extent_of(const struct object *object, struct output_buffer room, uint64_t from,
                                   uint64_t to)
{
    uint64_t alignment = object->local.is_direct ? FILE_DIRECT_ALIGNMENT : 1;
    struct read_range extent = {.room = room, .skip = from % alignment};
    extent.offset = from - extent.skip;
    extent.need = MIN(to - extent.offset, room.size);
    extent.room.size = (extent.need + alignment - 1) / alignment * alignment;
    return extent;
}

static void prepare_read(struct ring *ring, unsigned slot, const struct object *object,
                         const struct read_range *extent)
{
    if (ring)
        ring_prepare(ring, slot, object->local.descriptor, extent->room, extent->offset);
}

static void submit(struct ring *ring)
{
    if (ring)
        ring_submit(ring);
}

/* pread does whatever the ring has not: all of it, the rest of a short read, or a read that it declined. */
static struct bytes finish_read(struct ring *ring, unsigned slot, const struct object *object,
                                const struct read_range *extent, struct outcome *outcome)
{
    int result = ring ? ring_finish(ring, slot) : 0;
    if (result == -EIO) {
        outcome_set_errno(outcome, EIO);
        return (struct bytes){0};
    }
    size_t have = result > 0 ? (size_t)result : 0;
    have = file_read_at(object, extent->room, extent->offset, have, extent->need, outcome);
    have = MIN(have, extent->need);
    return (struct bytes){extent->room.data + extent->skip, have > extent->skip ? have - extent->skip : 0};
}

/* From `from`, as far towards `to` as fits. For a direct file `room` is aligned in address and size. */
static struct bytes read_into(struct reader *reader, const struct object *object, struct output_buffer room,
                              uint64_t from, uint64_t to, struct outcome *outcome)
{
    if (from >= to)
        return (struct bytes){0};
    if (object->is_remote)
        return object_read(object, from, (struct output_buffer){room.data, MIN(room.size, to - from)},
                           outcome);
    struct read_range extent = extent_of(object, room, object->local.start + from, object->local.start + to);
    struct ring *ring = reader ? reader->ring : NULL;
    prepare_read(ring, 0, object, &extent);
    submit(ring);
    return finish_read(ring, 0, object, &extent, outcome);
}

struct bytes reader_peek(struct reader *reader, const struct object *object, uint64_t from, uint64_t to,
                         struct outcome *outcome)
{
    return read_into(reader, object, (struct output_buffer){reader->memory, READER_BUFFER_BYTES}, from, to,
                     outcome);
}

void reader_peek_heads(struct reader *reader, struct head *heads, size_t count)
{
    _Static_assert(READER_MAX_HEADS <= RING_SLOTS && READER_BUFFERS <= RING_SLOTS, "each read needs a slot");
    struct read_range extents[READER_MAX_HEADS];
    size_t used = 0;
    for (unsigned i = 0; i < count; i++) {
        const struct object *object = heads[i].object;
        used += -used % (object->local.is_direct ? FILE_DIRECT_ALIGNMENT : CACHE_LINE_BYTES);
        struct output_buffer room = {reader->memory + used, READER_BUFFER_BYTES - used};
        extents[i] = extent_of(object, room, object->local.start, object->local.start + heads[i].size);
        used += extents[i].room.size;
        prepare_read(reader->ring, i, object, &extents[i]);
    }
    submit(reader->ring);
    for (unsigned i = 0; i < count; i++)
        heads[i].bytes = finish_read(reader->ring, i, heads[i].object, &extents[i], heads[i].outcome);
}

static bool is_plain_entry(const struct place *place)
{
    return place->directory && !place->is_link;
}

void reader_open_objects(struct reader *reader, const struct place *const *places,
                         struct object *const *objects, size_t count)
{
    if (!reader->ring || count < 2 || !RING_MAY_OPEN_AND_CLOSE)
        return;
    for (unsigned i = 0; i < count; i++) {
        if (is_plain_entry(places[i]))
            ring_prepare_open(reader->ring, i, places[i]->directory->descriptor,
                              places[i]->path + places[i]->name_offset,
                              FILE_OPEN_FLAGS | O_NOFOLLOW | O_CLOEXEC);
    }
    submit(reader->ring);
    for (unsigned i = 0; i < count; i++) {
        objects[i]->local.descriptor = is_plain_entry(places[i]) ? ring_finish(reader->ring, i) : -1;
        objects[i]->is_open = objects[i]->local.descriptor >= 0;
    }
}

void reader_close_objects(struct reader *reader, struct object *const *objects, size_t count)
{
    bool uses_ring = reader->ring && count > 1 && RING_MAY_OPEN_AND_CLOSE;
    for (unsigned i = 0; uses_ring && i < count; i++)
        ring_prepare_close(reader->ring, i, objects[i]->local.descriptor);
    submit(reader->ring);
    for (unsigned i = 0; i < count; i++) {
        if (uses_ring && ring_finish(reader->ring, i) != -EAGAIN)
            objects[i]->is_open = false;
        object_close(objects[i]);
    }
}

void reader_begin(struct reader *reader, const struct object *object, uint64_t from, uint64_t to)
{
    reader->object = object;
    reader->next = object->local.start + from;
    reader->end = object->local.start + to;
    reader->is_waiting = object->local.is_direct;
    reader->first = 0;
    reader->is_mapping = object->local.is_mapped && reader->read_instead_bytes == 0;
    reader->read_instead_bytes -= MIN(reader->read_instead_bytes, to - from);
    reader->mapped_bytes = reader->unmap_ns = 0;
    reader->is_sound = true;
}

static void queue_reads(struct reader *reader)
{
    unsigned depth = !reader->ring || !reader->is_waiting ? 1
                     : reader->object->local.is_direct    ? READER_BUFFERS
                                                          : BUFFERED_DEPTH;
    for (; reader->queued < depth && reader->next < reader->end; reader->queued++) {
        unsigned slot = (reader->first + reader->queued) % READER_BUFFERS;
        struct output_buffer room = buffer_of(reader, slot);
        if (reader->ring && slot == reader->fixed_count && slot < reader->fixed_limit)
            ring_fix_buffer(reader->ring, reader->fixed_count++, room);
        if (!reader->object->local.is_direct)
            room.size = BUFFERED_READ_BYTES;
        struct read_range *extent = &reader->queue[slot];
        *extent = extent_of(reader->object, room, reader->next, reader->end);
        prepare_read(reader->ring, slot, reader->object, extent);
        reader->next = extent->offset + extent->need;
    }
    submit(reader->ring);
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
    *piece = finish_read(reader->ring, slot, reader->object, &reader->queue[slot], outcome);
    return piece->size > 0;
}

static void unmap(struct reader *reader, struct outcome *outcome)
{
    struct mapping *mapping = &reader->mapping;
    if (!mapping->data)
        return;
    reader->is_sound = mapping_close(mapping, reader->object, outcome);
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
        uint64_t to = MIN(reader->end, reader->next - reader->next % MAPPING_BYTES + MAPPING_BYTES);
        reader->is_mapping = mapping_open(mapping, reader->object, reader->next, to);
        if (!reader->is_mapping)
            return next_read(reader, piece, outcome);
    }
    size_t at = reader->next - mapping->offset;
    *piece = (struct bytes){mapping->data + at, MIN(mapping->size - at, READER_BUFFER_BYTES)};
    reader->next += piece->size;
    return true;
}

static bool next_fetched(struct reader *reader, struct bytes *piece, struct outcome *outcome)
{
    struct byte_range range = {reader->next, MIN(reader->end, reader->next + READER_BUFFER_BYTES)};
    *piece = range.from < range.to ? remote_lend(reader->object->remote, range, &reader->lender, outcome)
                                   : (struct bytes){0};
    reader->next += piece->size;
    return piece->size > 0;
}

bool reader_next(struct reader *reader, struct bytes *piece, struct outcome *outcome)
{
    if (outcome->status != STATUS_OK)
        return false;
    if (reader->object->is_remote)
        return next_fetched(reader, piece, outcome);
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
    if (reader->lender)
        remote_take_back(reader->object->remote, &reader->lender);
    unmap(reader, outcome);
    if (reader->avoids_costly_mapping &&
        reader->unmap_ns > (reader->mapped_bytes / MIB + 1) * COSTLY_NS_PER_MIB)
        reader->read_instead_bytes = READ_INSTEAD_FACTOR * reader->mapped_bytes;
    return reader->is_sound;
}

/* At the start and after a seek, the puller may want only a glance. Once it reads past that, it is taken to
 * read to the end. */
static uint64_t fetch_ahead(struct object_source *input, struct waiter *waiter)
{
    uint64_t to = input->last_seek + PREFETCH_SMALL_BYTES;
    if (input->likely_end > 0)
        to = MAX(input->likely_end, roundup(input->position + 1, PREFETCH_SMALL_BYTES));
    else if (input->position >= to)
        to = input->source.size;
    return prefetch_advance(&input->prefetch, input->object, (struct byte_range){input->position, to},
                            waiter);
}

bool object_source_is_ready(struct object_source *input, struct waiter *waiter)
{
    return !input->object->is_remote || fetch_ahead(input, waiter) > input->position;
}

static enum pull pull_sized(struct source *source, struct output_buffer room, struct bytes *out)
{
    (void)room;
    struct object_source *input = (struct object_source *)source;
    if (source->outcome.status != STATUS_OK || input->position >= source->size ||
        stop_check(input->stop, &source->outcome))
        return PULL_END;
    uint64_t at_hand = fetch_ahead(input, NULL);
    *out = read_into(input->reader, input->object, input->buffer, input->position, MIN(at_hand, source->size),
                     &source->outcome);
    input->position += out->size;
    /* Checked before the last piece is given out, since its taker may never ask for the end. */
    if (input->position == source->size)
        (void)object_verify(input->object, &source->outcome);
    return out->size > 0 ? PULL_DATA : PULL_END;
}

static void seek(struct source *source, uint64_t offset)
{
    struct object_source *input = (struct object_source *)source;
    input->position = input->last_seek = offset;
}

static enum pull pull_stream(struct source *source, struct output_buffer room, struct bytes *out)
{
    (void)room;
    struct object_source *input = (struct object_source *)source;
    *out = (struct bytes){input->buffer.data, 0};
    /* The end is remembered, since a terminal would go on after it. */
    if (input->position == UINT64_MAX || stop_check(input->stop, &source->outcome) ||
        !file_read_stream(input->object->local.descriptor, input->buffer, true, &out->size,
                          &source->outcome)) {
        input->position = UINT64_MAX;
        return PULL_END;
    }
    return PULL_DATA;
}

size_t object_source_bytes(const struct object *object)
{
    return object->local.is_direct ? READER_BUFFER_BYTES : SOURCE_BUFFER_BYTES;
}

bool object_source_init(struct object_source *input, const struct object *object, struct stop *stop)
{
    *input = (struct object_source){.object = object, .stop = stop, .source.pull = pull_stream};
    if (object->is_sized)
        input->source = (struct source){.pull = pull_sized, .seek = seek, .size = object->size};
    input->buffer.size = object_source_bytes(object);
    input->buffer.data = aligned_alloc(FILE_DIRECT_ALIGNMENT, input->buffer.size);
    return input->buffer.data != NULL;
}

void object_source_fini(struct object_source *input)
{
    prefetch_fini(&input->prefetch);
    free(input->buffer.data);
}
