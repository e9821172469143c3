/* The directory at the end of a zip. Runs on the worker that decodes the file. */
#include "server/decode/archives/zip_directory.h"

#include <sys/stat.h>

#include "server/decode/codecs/codec.h"

#define SIGNATURE_BYTES 4
#define MEMBER "PK\3\4"
#define ENTRY "PK\1\2"
#define ENTRY_BYTES 46
#define DIGITAL_SIGNATURE "PK\5\5"
#define DIGITAL_SIGNATURE_BYTES 6
#define END_64 "PK\6\6"
#define END_64_BYTES 56
#define END_64_LEAD_BYTES 12 /* not counted in its length field */
#define LOCATOR "PK\6\7"
#define LOCATOR_BYTES 20
#define END "PK\5\6"
#define END_BYTES 22
#define SYSTEM_UNIX 3

static bool is_record(struct bytes bytes, const char *signature)
{
    return bytes_start_with(bytes, bytes_of(signature));
}

static uint64_t field(struct bytes record, size_t offset, size_t size)
{
    return little_endian(record.data + offset, size);
}

/* `at` is where the end record starts in `tail`. */
static bool read_end(struct bytes tail, uint64_t offset, size_t at, struct zip_end *end)
{
    struct bytes record = bytes_after(tail, at), locator = {0};
    uint64_t directory_offset = field(record, 16, 4), part = field(record, 4, 2);
    *end = (struct zip_end){.entries = field(record, 10, 2), .directory_bytes = field(record, 12, 4)};
    bool is_one_part = field(record, 4, 4) == 0 && field(record, 8, 2) == end->entries;

    if (at >= END_64_BYTES + LOCATOR_BYTES && is_record(bytes_after(tail, at - LOCATOR_BYTES), LOCATOR)) {
        locator = bytes_after(tail, at - LOCATOR_BYTES);
        at -= END_64_BYTES + LOCATOR_BYTES;
        record = bytes_after(tail, at);
        if (!is_record(record, END_64))
            return false;
        directory_offset = field(record, 48, 8);
        part = field(record, 16, 4);
        *end = (struct zip_end){.entries = field(record, 32, 8), .directory_bytes = field(record, 40, 8)};
        is_one_part = field(record, 16, 8) == 0;
    }
    end->is_split = part > 0;
    if (!is_one_part || directory_offset > offset + at ||
        end->directory_bytes > offset + at - directory_offset)
        return end->is_split;
    end->start_offset = offset + at - directory_offset - end->directory_bytes;
    return !locator.data || field(locator, 8, 8) == offset + at - end->start_offset;
}

bool zip_find_end(struct bytes tail, uint64_t offset, struct zip_end *end)
{
    size_t content_size = tail.size;
    while (content_size > 0 && tail.data[content_size - 1] == 0)
        content_size--;
    for (size_t after = tail.size; after >= END_BYTES; after--) {
        struct bytes record = bytes_after(tail, after - END_BYTES);
        if (!is_record(record, END))
            continue;
        uint64_t comment_end = after + field(record, 20, 2);
        return comment_end >= content_size && comment_end <= tail.size &&
               read_end(tail, offset, after - END_BYTES, end);
    }
    return false;
}

bool zip_skip_to_header(struct lookahead *input)
{
    struct bytes rest = input->view;
    while (rest.size >= SIGNATURE_BYTES && !is_record(rest, MEMBER) && !is_record(rest, ENTRY))
        rest = bytes_after(rest, 1);
    lookahead_consume(input, input->view.size - rest.size);
    return rest.size >= SIGNATURE_BYTES;
}

/* libarchive leaves what lies between the last member and the directory, such as a signing block. */
static enum zip_walk_step find_directory(struct zip_walk *walk, struct lookahead *input)
{
    if (input->view.size < SIGNATURE_BYTES)
        return ZIP_WALK_CUT;
    walk->has_begun =
        is_record(input->view, ENTRY) || is_record(input->view, END_64) || is_record(input->view, END);
    if (!walk->has_begun)
        lookahead_consume(input, 1);
    return ZIP_WALK_MORE;
}

static void count_entry(struct zip_walk *walk, struct bytes entry)
{
    walk->entries++;
    walk->links += entry.data[5] == SYSTEM_UNIX && S_ISLNK(field(entry, 40, 2));
    walk->skip_bytes = ENTRY_BYTES + field(entry, 28, 2) + field(entry, 30, 2) + field(entry, 32, 2);
}

static enum zip_walk_step start_record(struct zip_walk *walk, struct bytes record)
{
    /* Whatever it is, the end record is still to come. */
    if (record.size < (is_record(record, ENTRY) ? ENTRY_BYTES : END_BYTES))
        return ZIP_WALK_CUT;
    if (is_record(record, ENTRY)) {
        count_entry(walk, record);
    } else if (is_record(record, END)) {
        walk->skip_bytes = END_BYTES + field(record, 20, 2);
        walk->has_seen_end = true;
    } else if (is_record(record, END_64) && field(record, 4, 8) <= UINT32_MAX) {
        walk->skip_bytes = END_64_LEAD_BYTES + field(record, 4, 8);
    } else if (is_record(record, LOCATOR)) {
        walk->skip_bytes = LOCATOR_BYTES;
    } else if (is_record(record, DIGITAL_SIGNATURE)) {
        walk->skip_bytes = DIGITAL_SIGNATURE_BYTES + field(record, 4, 2);
    } else {
        return ZIP_WALK_INVALID;
    }
    return ZIP_WALK_MORE;
}

enum zip_walk_step zip_walk(struct zip_walk *walk, struct lookahead *input)
{
    if (!walk->has_begun)
        return find_directory(walk, input);
    if (walk->skip_bytes == 0)
        return walk->has_seen_end ? ZIP_WALK_DONE : start_record(walk, input->view);
    size_t size = bytes_first(input->view, walk->skip_bytes).size;
    lookahead_consume(input, size);
    walk->skip_bytes -= size;
    return size > 0 ? ZIP_WALK_MORE : ZIP_WALK_CUT;
}
