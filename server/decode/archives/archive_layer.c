/* An archive layer. Runs on the worker that decodes the file. */
#include "server/decode/archives/archive_layer.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "server/decode/archives/archive_reader.h"
#include "server/decode/archives/zip_directory.h"
#include "server/decode/detect/signatures.h"

/* libarchive keeps a zip's directory in memory, at about this much for each byte of it. */
#define DIRECTORY_MEMORY_FACTOR 4
/* A smaller directory is not reserved, so that the decoders of the members can still wait for memory. */
#define FREE_DIRECTORY_BYTES (4 * MIB)
#define DIRECTORY_RECORDS_A_STEP 4096
/* Each time that a zip file is opened again, its directory and the headers so far are read again. */
#define MOST_REOPENINGS 100

struct archive_layer {
    struct source content; /* first, so that a pull finds the archive */
    struct lookahead *input;
    struct stop *stop;
    enum {
        AT_ZIP_FILE,
        AT_ZIP_TAIL,
        AT_ARCHIVE,
        AT_ENTRY,
        IN_ENTRY,
        IN_DAMAGE,
        IN_DIRECTORY,
        IN_MARKER,
        BETWEEN_ARCHIVES,
        ENDED
    } place;
    struct outcome outcome;

    enum reader_kind kind;
    bool has_stub; /* the file is known to end in a zip, and starts with something else */
    struct archive_reader *reader;
    uint64_t entries;         /* of the archive, so far */
    uint64_t entries_to_pass; /* that an earlier reader of this zip file has given */
    unsigned reopenings;
    struct zip_end zip_end;
    struct zip_walk zip_walk;
    struct decoder_memory directory_memory;

    struct member_header entry;
    struct archive_member member;
    struct member_extent extent; /* read, and not yet given */
    uint64_t offset;             /* in the entry */
    bool is_read;                /* libarchive has no more of the entry */
    struct decoder_memory window_memory;
    char made_up_name[48];
};

static const char *name_of(const struct archive_layer *archive)
{
    return archive_reader_format(archive->kind);
}

static void close_reader(struct archive_layer *archive)
{
    archive_reader_free(archive->reader);
    archive->reader = NULL;
    decoder_memory_release(&archive->directory_memory);
    decoder_memory_release(&archive->window_memory);
}

static enum archive_step end(struct archive_layer *archive)
{
    archive->place = ENDED;
    return ARCHIVE_STEP_END;
}

static enum archive_step step_after(enum fill fill)
{
    return fill == FILL_WAIT ? ARCHIVE_STEP_WAIT : ARCHIVE_STEP_AGAIN;
}

/* The content of one member. */

static void read_extent(struct archive_layer *archive)
{
    struct member_extent *extent = &archive->extent;
    struct outcome problem = {0};
    enum reader_result result = archive_reader_read(archive->reader, extent, &problem);
    archive->is_read = result != READER_FOUND;
    if (result == READER_END) {
        /* Only a tar has holes, and it may end in one. */
        *extent = (struct member_extent){.offset = archive->entry.is_sparse ? archive->entry.size : 0};
    } else if (!archive->entry.is_sparse || extent->data.size == 0) {
        extent->offset = archive->offset;
    } else if (extent->offset < archive->offset || extent->offset > archive->entry.size) {
        outcome_set(&problem, STATUS_CORRUPT, "the map of a sparse member is invalid");
        *extent = (struct member_extent){0};
    }
    outcome_adopt(&archive->content.outcome, &problem);
    if (result == READER_FAILED) {
        outcome_adopt(&archive->outcome, &problem);
        archive->place = ENDED;
    }
}

static bool holds_content(const struct archive_layer *archive)
{
    return archive->extent.data.size > 0 || archive->extent.offset > archive->offset;
}

static struct bytes take_content(struct archive_layer *archive)
{
    static uint8_t zeros[256 * KIB];
    struct bytes part = archive->extent.data;
    if (archive->extent.offset > archive->offset)
        part = bytes_first((struct bytes){zeros, sizeof zeros}, archive->extent.offset - archive->offset);
    else
        archive->extent = (struct member_extent){0};
    archive->offset += part.size;
    return part;
}

/* A member that outgrows its stated size is stopped at once, since its memory was reserved by that size. */
static void check_size(struct archive_layer *archive)
{
    const struct member_header *entry = &archive->entry;
    uint64_t mask = entry->size_may_wrap && entry->size <= UINT32_MAX ? UINT32_MAX : UINT64_MAX;
    bool is_wrong = archive->is_read ? (archive->offset & mask) != entry->size
                                     : archive->offset > entry->size && mask == UINT64_MAX;
    if (entry->has_size && is_wrong)
        outcome_set(&archive->content.outcome, STATUS_CORRUPT, "%s member is not as long as its header says",
                    name_of(archive));
}

static enum pull read_on(struct archive_layer *archive)
{
    struct outcome *outcome = &archive->content.outcome;
    check_size(archive);
    if (archive->is_read || outcome->status != STATUS_OK)
        return PULL_END;
    enum fill fill = archive_reader_prepare(archive->reader);
    if (fill_is_pending(fill))
        return pull_after(fill);
    enum grant grant =
        decoder_memory_require(&archive->window_memory, archive->entry.memory_bytes, "zip member", outcome);
    if (grant != GRANT_GIVEN)
        return grant == GRANT_WAIT ? PULL_WAIT : PULL_END;
    read_extent(archive);
    return PULL_DATA;
}

static enum pull on_pull(struct source *source, struct output_buffer output, struct bytes *out)
{
    (void)output;
    struct archive_layer *archive = (struct archive_layer *)source;
    enum pull pull = holds_content(archive) ? PULL_DATA : read_on(archive);
    *out = holds_content(archive) ? take_content(archive) : (struct bytes){0};
    return pull;
}

/* From one member to the next. */

/* libarchive would pass the rest of an entry in one call, which is short only if it can seek or need not
 * decode. */
static bool must_read_through(const struct archive_layer *archive)
{
    const struct member_header *entry = &archive->entry;
    if (archive->is_read || archive->kind == READER_ZIP_FILE)
        return false;
    return !reader_kind_is_zip(archive->kind) || (!entry->has_size && !entry->obstacle);
}

/* A new reader takes over: in a file from the first entry, and in a stream from the next header. */
static enum archive_step replace_reader(struct archive_layer *archive)
{
    close_reader(archive);
    if (archive->kind == READER_ZIP_STREAM) {
        archive->place = IN_DAMAGE;
        return ARCHIVE_STEP_AGAIN;
    }
    if (archive->reopenings++ == MOST_REOPENINGS) {
        outcome_set(&archive->outcome, STATUS_CORRUPT,
                    "zip archive has more than %d damaged members, and the rest was not read",
                    MOST_REOPENINGS);
        return end(archive);
    }
    lookahead_seek(archive->input, archive->zip_end.start_offset);
    archive->entries_to_pass = archive->entries;
    archive->place = AT_ARCHIVE;
    return ARCHIVE_STEP_AGAIN;
}

/* If this finds the wrong header, the directory will not agree with the entries. */
static enum archive_step pass_damage(struct archive_layer *archive)
{
    bool is_last = archive->input->view.size < ZIP_WALK_BYTES;
    if (zip_skip_to_header(archive->input)) {
        archive->place = AT_ARCHIVE;
    } else if (is_last) {
        lookahead_explain_cut(archive->input, "zip archive", &archive->outcome);
        return end(archive);
    }
    return ARCHIVE_STEP_AGAIN;
}

static enum archive_step leave_entry(struct archive_layer *archive)
{
    if (archive_reader_is_spent(archive->reader))
        return replace_reader(archive);
    if (!must_read_through(archive)) {
        decoder_memory_release(&archive->window_memory);
        archive->place = AT_ENTRY;
        return ARCHIVE_STEP_AGAIN;
    }
    enum fill fill = archive_reader_prepare(archive->reader);
    if (!fill_is_pending(fill))
        read_extent(archive);
    return step_after(fill);
}

static enum archive_step begin_entry(struct archive_layer *archive)
{
    archive->entries++;
    archive->place = IN_ENTRY;
    archive->extent = (struct member_extent){0};
    archive->offset = 0;
    archive->is_read = false;
    archive->content.outcome = (struct outcome){0};
    if (!archive->entry.is_regular)
        return ARCHIVE_STEP_AGAIN;
    if (archive->entry.obstacle)
        outcome_set(&archive->content.outcome, STATUS_UNSUPPORTED, "%s", archive->entry.obstacle);
    archive->member = (struct archive_member){archive->entry.name, archive->entry.mtime, &archive->content};
    if (archive->member.name.size == 0) {
        (void)snprintf(archive->made_up_name, sizeof archive->made_up_name, "(entry %" PRIu64 ")",
                       archive->entries);
        archive->member.name = bytes_of(archive->made_up_name);
    }
    return ARCHIVE_STEP_FOUND;
}

static void compare_entries(struct archive_layer *archive, uint64_t listed)
{
    /* Without zip64 the field has 16 bits, and some programs let it wrap. */
    bool has_wrapped = archive->kind == READER_ZIP_FILE && listed == (archive->entries & UINT16_MAX);
    if (listed != archive->entries && !has_wrapped)
        outcome_set(&archive->outcome, STATUS_CORRUPT,
                    "zip directory lists %" PRIu64 " entries, but %" PRIu64 " were found", listed,
                    archive->entries);
}

static enum archive_step end_archive(struct archive_layer *archive)
{
    bool has_half_marker =
        archive->kind == READER_TAR && archive_reader_marker_bytes(archive->reader) == TAR_BLOCK_BYTES;
    close_reader(archive);
    if (archive->kind == READER_ZIP_FILE) {
        lookahead_explain_end(archive->input, &archive->outcome);
        compare_entries(archive, archive->zip_end.entries);
        return end(archive);
    }
    archive->zip_walk = (struct zip_walk){0};
    archive->place = archive->kind == READER_ZIP_STREAM ? IN_DIRECTORY
                     : has_half_marker                  ? IN_MARKER
                                                        : BETWEEN_ARCHIVES;
    return ARCHIVE_STEP_AGAIN;
}

static enum archive_step next_entry(struct archive_layer *archive)
{
    enum fill fill = archive_reader_prepare(archive->reader);
    if (fill_is_pending(fill))
        return step_after(fill);
    enum reader_result result =
        archive_reader_next_entry(archive->reader, &archive->entry, &archive->outcome);
    if (result != READER_FOUND)
        return result == READER_END ? end_archive(archive) : end(archive);
    if (archive->entries_to_pass == 0)
        return begin_entry(archive);
    archive->entries_to_pass--;
    return ARCHIVE_STEP_AGAIN;
}

static enum archive_step open_reader(struct archive_layer *archive)
{
    struct decoder_memory *memory = &archive->directory_memory;
    uint64_t bytes =
        archive->kind == READER_ZIP_FILE ? archive->zip_end.directory_bytes * DIRECTORY_MEMORY_FACTOR : 0;
    enum grant grant = bytes > FREE_DIRECTORY_BYTES
                           ? decoder_memory_require(memory, bytes, "zip directory", &archive->outcome)
                           : GRANT_GIVEN;
    if (grant != GRANT_GIVEN)
        return grant == GRANT_WAIT ? ARCHIVE_STEP_WAIT : end(archive);
    archive->reader = archive_reader_new(archive->kind, archive->input, memory->file_memory, archive->stop,
                                         &archive->outcome);
    if (!archive->reader)
        return end(archive);
    archive->place = AT_ENTRY;
    return ARCHIVE_STEP_AGAIN;
}

/* Around one tar or zip. */

static enum archive_step seek_zip_tail(struct archive_layer *archive)
{
    uint64_t size = archive->input->source->size;
    archive->has_stub = detect_format(archive->input->view, NULL)->kind != KIND_ZIP;
    lookahead_seek(archive->input, size > ZIP_TAIL_BYTES ? size - ZIP_TAIL_BYTES : 0);
    archive->place = AT_ZIP_TAIL;
    return ARCHIVE_STEP_AGAIN;
}

/* A zip that is cut, or has more before or after it, is read as a stream, which finds out what is wrong. */
static enum archive_step read_zip_tail(struct archive_layer *archive)
{
    struct lookahead *input = archive->input;
    size_t size = (size_t)(input->source->size - input->offset);
    enum fill fill = lookahead_fill(input, size);
    if (fill_is_pending(fill))
        return step_after(fill);
    struct zip_end *zip_end = &archive->zip_end;
    bool has_end = fill == FILL_READY && zip_find_end(bytes_first(input->view, size), input->offset, zip_end);
    if (has_end && !zip_end->is_split && zip_end->entries > 0 &&
        (zip_end->start_offset == 0 || archive->has_stub))
        archive->kind = READER_ZIP_FILE;
    lookahead_seek(input, archive->kind == READER_ZIP_FILE ? zip_end->start_offset : 0);
    archive->place = archive->kind == READER_ZIP_FILE ? AT_ARCHIVE : BETWEEN_ARCHIVES;
    return ARCHIVE_STEP_AGAIN;
}

static enum archive_step end_directory(struct archive_layer *archive, enum zip_walk_step step)
{
    if (step == ZIP_WALK_CUT)
        lookahead_explain_cut(archive->input, "zip archive", &archive->outcome);
    else if (step == ZIP_WALK_INVALID)
        outcome_set(&archive->outcome, STATUS_CORRUPT, "zip directory is invalid");
    compare_entries(archive, archive->zip_walk.entries);
    if (archive->zip_walk.links > 0)
        outcome_set(&archive->outcome, STATUS_UNSUPPORTED,
                    "zip read as a stream: symbolic links (%" PRIu64
                    ") were counted as members that hold their "
                    "targets' names",
                    archive->zip_walk.links);
    archive->place = BETWEEN_ARCHIVES;
    return step == ZIP_WALK_DONE ? ARCHIVE_STEP_AGAIN : end(archive);
}

static enum archive_step walk_directory(struct archive_layer *archive)
{
    enum fill fill = lookahead_fill(archive->input, ZIP_WALK_BYTES);
    for (int i = 0; i < DIRECTORY_RECORDS_A_STEP && !fill_is_pending(fill); i++) {
        enum zip_walk_step step = zip_walk(&archive->zip_walk, archive->input);
        if (step != ZIP_WALK_MORE)
            return end_directory(archive, step);
        fill = lookahead_fill_from_held(archive->input, ZIP_WALK_BYTES);
    }
    return step_after(fill);
}

/* Some programs leave stray bytes in the second block of a tar's end marker, and tar does not mind. */
static enum archive_step finish_marker(struct archive_layer *archive)
{
    struct lookahead *input = archive->input;
    if (input->view.size == TAR_BLOCK_BYTES && input->view.data[0] == 0)
        lookahead_consume(input, TAR_BLOCK_BYTES);
    archive->place = BETWEEN_ARCHIVES;
    return ARCHIVE_STEP_AGAIN;
}

static enum reader_kind stream_kind(enum format_kind kind)
{
    return kind == KIND_TAR ? READER_TAR : kind == KIND_CPIO ? READER_CPIO : READER_ZIP_STREAM;
}

static enum archive_step find_archive(struct archive_layer *archive)
{
    struct lookahead *input = archive->input;
    if (input->view.size == 0) {
        lookahead_explain_end(input, &archive->outcome);
        return end(archive);
    }
    if (input->view.data[0] == 0) {
        lookahead_consume_zeros(input);
        return ARCHIVE_STEP_AGAIN;
    }
    const struct format *format = detect_format(input->view, NULL);
    if (!format_is_archive(format)) {
        if (input->view.size < DETECT_HEAD_BYTES)
            lookahead_explain_end(input, &archive->outcome);
        outcome_set(&archive->outcome, STATUS_TRAILING_DATA,
                    "other data follows the %s archive, at byte %" PRIu64, name_of(archive), input->offset);
        return end(archive);
    }
    archive->kind = stream_kind(format->kind);
    archive->entries = 0;
    archive->place = AT_ARCHIVE;
    return ARCHIVE_STEP_AGAIN;
}

/* What is done in each place, and how many bytes that needs in view, unless the input ends first. */
static const struct {
    enum archive_step (*take)(struct archive_layer *archive);
    size_t view_bytes;
} steps[] = {
    [AT_ZIP_FILE] = {seek_zip_tail, 0},
    [AT_ZIP_TAIL] = {read_zip_tail, 0},
    [AT_ARCHIVE] = {open_reader, 0},
    [AT_ENTRY] = {next_entry, 0},
    [IN_ENTRY] = {leave_entry, 0},
    [IN_DAMAGE] = {pass_damage, ZIP_WALK_BYTES},
    [IN_DIRECTORY] = {walk_directory, 0},
    [IN_MARKER] = {finish_marker, TAR_BLOCK_BYTES + 1},
    [BETWEEN_ARCHIVES] = {find_archive, DETECT_HEAD_BYTES},
    [ENDED] = {end, 0},
};

enum archive_step archive_layer_next(struct archive_layer *archive, const struct archive_member **member)
{
    *member = &archive->member;
    enum fill fill = lookahead_fill(archive->input, steps[archive->place].view_bytes);
    return fill_is_pending(fill) ? step_after(fill) : steps[archive->place].take(archive);
}

struct archive_layer *archive_layer_new(struct lookahead *input, enum format_kind kind,
                                        struct file_memory *file_memory, struct stop *stop)
{
    struct archive_layer *archive = malloc(sizeof *archive);
    if (archive) {
        *archive = (struct archive_layer){
            .content.pull = on_pull,
            .input = input,
            .stop = stop,
            .place = kind != KIND_ZIP                            ? AT_ARCHIVE
                     : input->source->seek && input->offset == 0 ? AT_ZIP_FILE
                                                                 : BETWEEN_ARCHIVES,
            .kind = stream_kind(kind),
            .directory_memory.file_memory = file_memory,
            .window_memory.file_memory = file_memory,
        };
    }
    return archive;
}

void archive_layer_free(struct archive_layer *archive)
{
    if (archive)
        close_reader(archive);
    free(archive);
}

const struct outcome *archive_layer_outcome(const struct archive_layer *archive)
{
    return &archive->outcome;
}
