/* An archive layer. Runs on the worker that decodes the file. */
#include "server/decode/members.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "server/decode/volume.h"
#include "server/decode/zip_directory.h"

/* libarchive keeps a zip's directory in memory, at about this much for each byte of it. */
#define DIRECTORY_MEMORY_FACTOR 4
/* A smaller directory is not leased, so that the decoders of the members can still wait for memory. */
#define FREE_DIRECTORY_BYTES (4 * MIB)
#define DIRECTORY_RECORDS_A_STEP 4096

struct members {
    struct source content; /* first, so that a pull finds the archive */
    struct feed *feed;
    struct stop *stop;
    enum {
        AT_ZIP_FILE,
        AT_ZIP_TAIL,
        AT_VOLUME,
        AT_ENTRY,
        IN_ENTRY,
        IN_DIRECTORY,
        IN_MARKER,
        BETWEEN_VOLUMES,
        ENDED
    } place;
    struct outcome outcome;

    enum volume_kind kind;
    struct volume *volume;
    uint64_t entries; /* of the volume, so far */
    struct zip_end zip_end;
    struct zip_walk zip_walk;
    struct lease directory_lease;

    struct entry entry;
    struct extent extent; /* read, and not yet given */
    uint64_t offset;      /* in the entry */
    bool is_read;         /* libarchive has no more of the entry */
    struct lease window_lease;
    char made_up_name[48];
};

static const char *name_of(const struct members *members)
{
    return members->kind == VOLUME_TAR ? "tar" : "zip";
}

static void close_volume(struct members *members)
{
    volume_free(members->volume);
    members->volume = NULL;
    lease_release(&members->directory_lease);
    lease_release(&members->window_lease);
}

static enum members_step end(struct members *members)
{
    members->place = ENDED;
    return MEMBERS_END;
}

static enum members_step step_after(enum fill fill)
{
    return fill == FILL_WAIT ? MEMBERS_WAIT : MEMBERS_AGAIN;
}

/* The content of one member. */

static void read_extent(struct members *members)
{
    struct extent *extent = &members->extent;
    struct outcome problem = {0};
    enum volume_result result = volume_read(members->volume, extent, &problem);
    members->is_read = result != VOLUME_FOUND;
    if (result == VOLUME_END) {
        /* Only a tar has holes, and it may end in one. */
        *extent = (struct extent){.offset = members->kind == VOLUME_TAR ? members->entry.size : 0};
    } else if (members->kind != VOLUME_TAR || extent->data.size == 0) {
        extent->offset = members->offset;
    } else if (extent->offset < members->offset || extent->offset > members->entry.size) {
        outcome_set(&problem, STATUS_CORRUPT, "the map of a sparse member is invalid");
        *extent = (struct extent){0};
    }
    outcome_adopt(&members->content.outcome, &problem);
    if (result == VOLUME_FAILED) {
        outcome_adopt(&members->outcome, &problem);
        members->place = ENDED;
    }
}

static bool holds_content(const struct members *members)
{
    return members->extent.data.size > 0 || members->extent.offset > members->offset;
}

static struct bytes take_content(struct members *members)
{
    static uint8_t zeros[256 * KIB];
    struct bytes part = members->extent.data;
    if (members->extent.offset > members->offset)
        part = bytes_first((struct bytes){zeros, sizeof zeros}, members->extent.offset - members->offset);
    else
        members->extent = (struct extent){0};
    members->offset += part.size;
    return part;
}

/* A member that outgrows its stated size is stopped at once, since its memory was leased by that size. */
static void check_size(struct members *members)
{
    const struct entry *entry = &members->entry;
    if (entry->has_size &&
        (members->offset > entry->size || (members->is_read && members->offset < entry->size)))
        outcome_set(&members->content.outcome, STATUS_CORRUPT, "%s member is not as long as its header says",
                    name_of(members));
}

static enum pull read_on(struct members *members)
{
    struct outcome *outcome = &members->content.outcome;
    check_size(members);
    if (members->is_read || outcome->status != STATUS_OK)
        return PULL_END;
    enum fill fill = volume_prepare(members->volume);
    if (fill_is_pending(fill))
        return pull_after(fill);
    enum grant grant =
        lease_require(&members->window_lease, members->entry.memory_bytes, "zip member", outcome);
    if (grant != GRANT_GIVEN)
        return grant == GRANT_WAIT ? PULL_WAIT : PULL_END;
    read_extent(members);
    return PULL_DATA;
}

static enum pull on_pull(struct source *source, struct output_buffer room, struct bytes *out)
{
    (void)room;
    struct members *members = (struct members *)source;
    enum pull pull = holds_content(members) ? PULL_DATA : read_on(members);
    *out = holds_content(members) ? take_content(members) : (struct bytes){0};
    return pull;
}

/* From one member to the next. */

/* libarchive would pass the rest of an entry in one call, which is short only if it can seek or need not
 * decode. */
static bool must_read_through(const struct members *members)
{
    const struct entry *entry = &members->entry;
    if (members->is_read || members->kind == VOLUME_ZIP_FILE)
        return false;
    return members->kind == VOLUME_TAR || (!entry->has_size && !entry->obstacle);
}

static enum members_step leave_entry(struct members *members)
{
    if (!must_read_through(members)) {
        lease_release(&members->window_lease);
        members->place = AT_ENTRY;
        return MEMBERS_AGAIN;
    }
    enum fill fill = volume_prepare(members->volume);
    if (!fill_is_pending(fill))
        read_extent(members);
    return step_after(fill);
}

static enum members_step begin_entry(struct members *members, struct bytes *name)
{
    members->entries++;
    members->place = IN_ENTRY;
    members->extent = (struct extent){0};
    members->offset = 0;
    members->is_read = false;
    members->content.outcome = (struct outcome){0};
    if (!members->entry.is_regular)
        return MEMBERS_AGAIN;
    if (members->entry.obstacle)
        outcome_set(&members->content.outcome, STATUS_UNSUPPORTED, "%s", members->entry.obstacle);
    *name = members->entry.name;
    if (name->size == 0) {
        (void)snprintf(members->made_up_name, sizeof members->made_up_name, "(entry %" PRIu64 ")",
                       members->entries);
        *name = bytes_of(members->made_up_name);
    }
    return MEMBERS_FOUND;
}

static void compare_entries(struct members *members, uint64_t listed)
{
    /* Without zip64 the field has 16 bits, and some programs let it wrap. */
    bool has_wrapped = members->kind == VOLUME_ZIP_FILE && listed == (members->entries & UINT16_MAX);
    if (listed != members->entries && !has_wrapped)
        outcome_set(&members->outcome, STATUS_CORRUPT,
                    "zip directory lists %" PRIu64 " entries, but %" PRIu64 " were found", listed,
                    members->entries);
}

static enum members_step end_volume(struct members *members)
{
    bool has_half_marker =
        members->kind == VOLUME_TAR && volume_marker_bytes(members->volume) == TAR_BLOCK_BYTES;
    close_volume(members);
    if (members->kind == VOLUME_ZIP_FILE) {
        feed_explain_end(members->feed, &members->outcome);
        compare_entries(members, members->zip_end.entries);
        return end(members);
    }
    members->zip_walk = (struct zip_walk){0};
    members->place = members->kind != VOLUME_TAR ? IN_DIRECTORY
                     : has_half_marker           ? IN_MARKER
                                                 : BETWEEN_VOLUMES;
    return MEMBERS_AGAIN;
}

static enum members_step next_entry(struct members *members, struct bytes *name)
{
    enum fill fill = volume_prepare(members->volume);
    if (fill_is_pending(fill))
        return step_after(fill);
    enum volume_result result = volume_next_entry(members->volume, &members->entry, &members->outcome);
    if (result == VOLUME_FOUND)
        return begin_entry(members, name);
    return result == VOLUME_END ? end_volume(members) : end(members);
}

static enum members_step open_volume(struct members *members)
{
    struct lease *lease = &members->directory_lease;
    uint64_t bytes =
        members->kind == VOLUME_ZIP_FILE ? members->zip_end.directory_bytes * DIRECTORY_MEMORY_FACTOR : 0;
    enum grant grant = bytes > FREE_DIRECTORY_BYTES
                           ? lease_require(lease, bytes, "zip directory", &members->outcome)
                           : GRANT_GIVEN;
    if (grant != GRANT_GIVEN)
        return grant == GRANT_WAIT ? MEMBERS_WAIT : end(members);
    members->volume =
        volume_new(members->kind, members->feed, lease->account, members->stop, &members->outcome);
    if (!members->volume)
        return end(members);
    members->entries = 0;
    members->place = AT_ENTRY;
    return MEMBERS_AGAIN;
}

/* Around a volume. */

static enum members_step seek_zip_tail(struct members *members)
{
    uint64_t size = members->feed->source->size;
    feed_seek(members->feed, size > ZIP_TAIL_BYTES ? size - ZIP_TAIL_BYTES : 0);
    members->place = AT_ZIP_TAIL;
    return MEMBERS_AGAIN;
}

/* A zip that is cut, or has more before or after it, is read as a stream, which finds out what is wrong. */
static enum members_step read_zip_tail(struct members *members)
{
    struct feed *feed = members->feed;
    size_t size = (size_t)(feed->source->size - feed->offset);
    enum fill fill = feed_fill(feed, size);
    if (fill_is_pending(fill))
        return step_after(fill);
    if (fill == FILL_READY && zip_find_end(bytes_first(feed->view, size), feed->offset, &members->zip_end) &&
        members->zip_end.entries > 0)
        members->kind = VOLUME_ZIP_FILE;
    feed_seek(feed, 0);
    members->place = members->kind == VOLUME_ZIP_FILE ? AT_VOLUME : BETWEEN_VOLUMES;
    return MEMBERS_AGAIN;
}

static enum members_step end_directory(struct members *members, enum zip_walk_step step)
{
    if (step == ZIP_WALK_CUT)
        feed_explain_cut(members->feed, "zip archive", &members->outcome);
    else if (step == ZIP_WALK_INVALID)
        outcome_set(&members->outcome, STATUS_CORRUPT, "zip directory is invalid");
    compare_entries(members, members->zip_walk.entries);
    if (members->zip_walk.links > 0)
        outcome_set(&members->outcome, STATUS_UNSUPPORTED,
                    "zip read as a stream: symbolic links (%" PRIu64
                    ") were counted as members that hold their "
                    "targets' names",
                    members->zip_walk.links);
    members->place = BETWEEN_VOLUMES;
    return step == ZIP_WALK_DONE ? MEMBERS_AGAIN : end(members);
}

static enum members_step walk_directory(struct members *members)
{
    enum fill fill = feed_fill(members->feed, ZIP_WALK_BYTES);
    for (int i = 0; i < DIRECTORY_RECORDS_A_STEP && !fill_is_pending(fill); i++) {
        enum zip_walk_step step = zip_walk(&members->zip_walk, members->feed);
        if (step != ZIP_WALK_MORE)
            return end_directory(members, step);
        fill = feed_fill_from_held(members->feed, ZIP_WALK_BYTES);
    }
    return step_after(fill);
}

/* Some programs leave stray bytes in the second block of a tar's end marker, and tar does not mind. */
static enum members_step finish_marker(struct members *members)
{
    struct feed *feed = members->feed;
    enum fill fill = feed_fill(feed, TAR_BLOCK_BYTES + 1);
    if (fill_is_pending(fill))
        return step_after(fill);
    if (feed->view.size == TAR_BLOCK_BYTES && feed->view.data[0] == 0)
        feed_consume(feed, TAR_BLOCK_BYTES);
    members->place = BETWEEN_VOLUMES;
    return MEMBERS_AGAIN;
}

static enum members_step find_volume(struct members *members)
{
    struct feed *feed = members->feed;
    enum fill fill = feed_fill(feed, DETECT_HEAD_BYTES);
    if (fill_is_pending(fill))
        return step_after(fill);
    if (feed->view.size == 0) {
        feed_explain_end(feed, &members->outcome);
        return end(members);
    }
    if (feed->view.data[0] == 0) {
        feed_consume_zeros(feed);
        return MEMBERS_AGAIN;
    }
    enum format_kind kind = detect_format(feed->view, HINT_NONE)->kind;
    if (kind != KIND_TAR && kind != KIND_ZIP) {
        if (fill == FILL_LAST)
            feed_explain_end(feed, &members->outcome);
        outcome_set(&members->outcome, STATUS_TRAILING_DATA,
                    "other data follows the %s archive, at byte %" PRIu64, name_of(members), feed->offset);
        return end(members);
    }
    members->kind = kind == KIND_TAR ? VOLUME_TAR : VOLUME_ZIP_STREAM;
    members->place = AT_VOLUME;
    return MEMBERS_AGAIN;
}

enum members_step members_next(struct members *members, struct bytes *name)
{
    switch (members->place) {
    case AT_ZIP_FILE:
        return seek_zip_tail(members);
    case AT_ZIP_TAIL:
        return read_zip_tail(members);
    case AT_VOLUME:
        return open_volume(members);
    case AT_ENTRY:
        return next_entry(members, name);
    case IN_ENTRY:
        return leave_entry(members);
    case IN_DIRECTORY:
        return walk_directory(members);
    case IN_MARKER:
        return finish_marker(members);
    case BETWEEN_VOLUMES:
        return find_volume(members);
    default:
        return MEMBERS_END;
    }
}

struct members *members_new(struct feed *feed, enum format_kind kind, struct account *account,
                            struct stop *stop)
{
    struct members *members = malloc(sizeof *members);
    if (members) {
        *members = (struct members){
            .content.pull = on_pull,
            .feed = feed,
            .stop = stop,
            .place = kind == KIND_TAR     ? AT_VOLUME
                     : feed->source->seek ? AT_ZIP_FILE
                                          : BETWEEN_VOLUMES,
            .kind = kind == KIND_TAR ? VOLUME_TAR : VOLUME_ZIP_STREAM,
            .directory_lease.account = account,
            .window_lease.account = account,
        };
    }
    return members;
}

void members_free(struct members *members)
{
    if (members)
        close_volume(members);
    free(members);
}

struct source *members_content(struct members *members)
{
    return &members->content;
}

const struct outcome *members_outcome(const struct members *members)
{
    return &members->outcome;
}
