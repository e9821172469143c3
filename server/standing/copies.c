/* Matches copies with their sources. Runs on a follower's thread. */
#include "server/standing/copies.h"

#include "server/input/rotated_name.h"

/* From the weakest to the strongest. */
enum kinship {
    KIN_NONE,
    KIN_MOVED,     /* the source has gone, and the text is telling */
    KIN_COPIED,    /* the name is a rotated form of a live source's, and the text is telling */
    KIN_ROTATED,   /* the name is a rotated form of a source that has gone */
    KIN_COMPRESSED /* the name is the source's own, with a compressor's suffix */
};

static bool is_same_name(struct base_name a, struct base_name b)
{
    return strcmp(a.text, b.text) == 0;
}

bool copies_has_rotated_name(const char *path)
{
    return rotated_name_has_suffix(path) ||
           strcmp(rotated_name_live_by_extension(path).text, base_name_of(path)) != 0;
}

static bool is_same_directory(const char *a, const char *b)
{
    size_t size = (size_t)(base_name_of(a) - a);
    return size == (size_t)(base_name_of(b) - b) && memcmp(a, b, size) == 0;
}

static bool is_rotated_form(const char *path, const char *of)
{
    return copies_has_rotated_name(path) &&
           (is_same_name(rotated_name_live(path), rotated_name_live(of)) ||
            is_same_name(rotated_name_live_by_extension(path), rotated_name_live_by_extension(of)));
}

/* Whether a rotated form of `source` has just appeared, so that a file under its old name is a new log. */
static bool was_rotated(const struct logs *logs, const struct log *source)
{
    for (const struct log *log = TAILQ_FIRST(&logs->all); log; log = TAILQ_NEXT(log, link)) {
        if (!log->gone_ns && log->bookmark.offset == 0 && log->size > 0 &&
            strcmp(log->path, source->path) != 0 && is_rotated_form(log->path, source->path))
            return true;
    }
    return false;
}

static bool is_moved(const struct logs *logs, const struct log *log, const struct log *source)
{
    /* A device may have another number after a restart. */
    if (source->has_inode && source->inode.number == log->inode.number && source->born_ns == log->born_ns)
        return true;
    if (!source->bookmark.is_telling || source->was_copied)
        return false;
    return strcmp(log->path, source->path) != 0 ||
           (!source->was_truncated && (source->descriptor < 0 || source->is_unlinked) &&
            !was_rotated(logs, source));
}

static enum kinship kinship_of(const struct logs *logs, const struct log *log, const struct log *source,
                               bool is_first_count)
{
    if (log->is_packed && !source->is_packed && !source->was_copied &&
        is_same_directory(log->path, source->path) &&
        strcmp(rotated_name_uncompressed(log->path).text, base_name_of(source->path)) == 0)
        return KIN_COMPRESSED;
    if (is_first_count)
        return KIN_NONE;
    bool is_telling = source->bookmark.is_telling;
    if (!source->gone_ns)
        return is_telling && !copies_has_rotated_name(source->path) &&
                       is_rotated_form(log->path, source->path)
                   ? KIN_COPIED
                   : KIN_NONE;
    bool expects_copy = is_telling || source->was_truncated || (log->is_packed && !source->is_packed);
    if (!source->was_copied && expects_copy && is_rotated_form(log->path, source->path))
        return KIN_ROTATED;
    return is_moved(logs, log, source) ? KIN_MOVED : KIN_NONE;
}

/* A copy is shorter than what was counted if the source grew after it was made. */
static bool holds_text_of(const struct log *source, enum kinship kinship, struct log_text *text)
{
    const struct bookmark *bookmark = &source->bookmark;
    if (text->size >= bookmark->offset)
        return bookmark_fits(bookmark, text);
    if (kinship == KIN_MOVED || (kinship == KIN_ROTATED && !source->was_truncated && source->descriptor < 0))
        return false;
    if (text->size >= BOOKMARK_SAMPLE_BYTES)
        return bookmark_fits_head(bookmark, text);
    /* Only the first line is known to be equal, and that may be a header. */
    return kinship != KIN_COPIED && (source->was_truncated || text->is_packed);
}

static bool is_likelier(const struct log *log, const struct log *source, const struct log *other)
{
    bool is_near = is_same_directory(log->path, source->path);
    if (is_near != is_same_directory(log->path, other->path))
        return is_near;
    return source->gone_ns != other->gone_ns ? source->gone_ns > other->gone_ns
                                             : source->bookmark.offset > other->bookmark.offset;
}

struct log *copies_find_source(const struct logs *logs, const struct log *log, struct log_text *text,
                               bool is_first_count)
{
    struct openings openings = bookmark_openings(text);
    bool may_be_copy = log->is_packed || (!is_first_count && copies_has_rotated_name(log->path));
    if (is_first_count && !may_be_copy)
        return NULL;
    struct log *best = NULL;
    enum kinship best_kinship = KIN_NONE;
    for (struct log *source = NULL; (source = logs_next_alike(logs, openings, source));) {
        if (!may_be_copy && !source->gone_ns)
            continue;
        enum kinship kinship = kinship_of(logs, log, source, is_first_count);
        bool is_better =
            kinship > best_kinship || (best && kinship == best_kinship && is_likelier(log, source, best));
        if (is_better && holds_text_of(source, kinship, text)) {
            best = source;
            best_kinship = kinship;
        }
    }
    return best;
}

void copies_join(struct logs *logs, struct log *copy, struct log *source)
{
    if (!source->lineage)
        source->lineage = ++logs->last_lineage;
    copy->lineage = source->lineage;
    copy->was_truncated = source->was_truncated;
    /* A live log that keeps its text is copied again at the next rotation. */
    source->was_copied = source->gone_ns || copies_has_rotated_name(source->path);
    source->is_in_doubt = false;
}

static struct log *next_copy(const struct logs *logs, const struct log *log, const struct log_text *text,
                             struct log *after)
{
    if (!log->lineage)
        return NULL;
    struct openings openings = bookmark_openings(text);
    struct log *other = logs_next_alike(logs, openings, after);
    while (other && (other == log || other->lineage != log->lineage))
        other = logs_next_alike(logs, openings, other);
    return other;
}

void copies_catch_up(struct logs *logs, struct log *log, struct log_text *text)
{
    struct bookmark furthest = log->bookmark;
    for (struct log *other = NULL; (other = next_copy(logs, log, text, other));) {
        if (other->bookmark.offset > furthest.offset)
            furthest = other->bookmark;
    }
    if (furthest.offset == log->bookmark.offset)
        return;
    bool is_shorter = text->size < furthest.offset;
    if (is_shorter) {
        bool needs_start = furthest.needs_start;
        furthest = bookmark_at(text, text->size);
        furthest.needs_start = needs_start;
    }
    bool is_alike = is_shorter || bookmark_fits(&furthest, text);
    if (text->outcome.status != STATUS_OK)
        return;
    if (is_alike)
        logs_set_bookmark(logs, log, furthest);
    else
        log->lineage = 0;
}

bool copies_has_open_one(const struct logs *logs, const struct log *log, const struct log_text *text)
{
    struct log *other = next_copy(logs, log, text, NULL);
    while (other && other->descriptor < 0)
        other = next_copy(logs, log, text, other);
    return other != NULL;
}
