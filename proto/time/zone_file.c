/* Reads a TZif file, as RFC 8536 defines it. The C library can do so only for the whole process. */
#include "proto/base/buffer.h"
#include "proto/time/zone_table.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#define MAX_FILE_BYTES (256 * KIB) /* the largest in tzdata has 4 KiB */
#define HEADER_BYTES 44
#define TYPE_BYTES 6

/* One of a file's two blocks of data. The first has 32-bit times, and the second 64-bit ones. */
struct tzif_block {
    size_t time_bytes, transition_count, type_count;
    const uint8_t *times, *type_indexes, *types;
    struct bytes abbreviations;
};

static uint64_t big_endian(const uint8_t *data, size_t size)
{
    uint64_t number = 0;
    for (size_t i = 0; i < size; i++)
        number = number << 8 | data[i];
    return number;
}

static bool take_block(struct bytes *file, size_t time_bytes, struct tzif_block *block)
{
    if (file->size < HEADER_BYTES || !bytes_start_with(*file, bytes_of("TZif")))
        return false;
    const uint8_t *counts = file->data + 20;
    uint64_t flags = big_endian(counts, 4) + big_endian(counts + 4, 4), leaps = big_endian(counts + 8, 4);
    uint64_t transitions = big_endian(counts + 12, 4), types = big_endian(counts + 16, 4);
    uint64_t letters = big_endian(counts + 20, 4);
    uint64_t size = HEADER_BYTES + transitions * (time_bytes + 1) + types * TYPE_BYTES + letters + flags;
    if (leaps > 0 || types == 0 || size > file->size)
        return false;
    *block = (struct tzif_block){time_bytes, transitions, types, .times = file->data + HEADER_BYTES};
    block->type_indexes = block->times + transitions * time_bytes;
    block->types = block->type_indexes + transitions;
    block->abbreviations = (struct bytes){block->types + types * TYPE_BYTES, letters};
    *file = bytes_after(*file, size);
    return true;
}

static bool add_transition(struct zone *zone, const struct tzif_block *block, int64_t at_s, size_t type_index)
{
    if (type_index >= block->type_count)
        return false;
    const uint8_t *type = block->types + type_index * TYPE_BYTES;
    struct transition transition = {.at_s = at_s, .offset_s = (int32_t)big_endian(type, 4)};
    if (transition.offset_s <= -ZONE_OFFSET_BOUND_S || transition.offset_s >= ZONE_OFFSET_BOUND_S ||
        type[5] >= block->abbreviations.size)
        return false;
    struct bytes name =
        bytes_first(bytes_after(block->abbreviations, type[5]), sizeof transition.abbreviation - 1);
    memcpy(transition.abbreviation, name.data, name.size);
    return zone_add(zone, transition);
}

static bool add_block(struct zone *zone, const struct tzif_block *block)
{
    bool is_sound = add_transition(zone, block, INT64_MIN, 0);
    for (size_t i = 0; is_sound && i < block->transition_count; i++) {
        uint64_t bits = big_endian(block->times + i * block->time_bytes, block->time_bytes);
        int64_t at_s = block->time_bytes == 4 ? (int32_t)bits : (int64_t)bits;
        is_sound = add_transition(zone, block, at_s, block->type_indexes[i]);
    }
    return is_sound;
}

bool zone_add_file(struct zone *zone, struct bytes file)
{
    struct tzif_block block;
    struct bytes rest = file;
    if (!take_block(&rest, 4, &block))
        return false;
    bool is_version_1 = file.data[4] == 0;
    if (is_version_1)
        return add_block(zone, &block);
    if (!take_block(&rest, 8, &block) || !add_block(zone, &block) || !bytes_take_prefix(&rest, "\n"))
        return false;
    /* A slim file lists no transition that its closing rule implies. */
    const uint8_t *end = memchr(rest.data, '\n', rest.size);
    return end && (end == rest.data || zone_add_rule(zone, bytes_first(rest, (size_t)(end - rest.data))));
}

bool zone_read_file(const char *path, struct buffer *out)
{
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0)
        return false;
    struct stat status;
    out->limit = MAX_FILE_BYTES;
    bool is_regular = fstat(file, &status) == 0 && S_ISREG(status.st_mode);
    uint8_t *room = is_regular ? buffer_reserve(out, (size_t)status.st_size) : NULL;
    bool is_read = room && read(file, room, (size_t)status.st_size) == status.st_size;
    if (is_read)
        buffer_commit(out, (size_t)status.st_size);
    close(file);
    return is_read;
}
