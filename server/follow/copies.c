/* Matches copies with their sources. Runs on a follower's thread. */
#include "server/follow/copies.h"

#include "server/input/rotated_name.h"

/* Files that were made within this time may be two logs of one program. */
#define TOGETHER_NS SECONDS_NS(1)

enum copy_verdict {
    OTHER_LOG,
    PRESUMED_COPY, /* it cannot be told from another log with the same lines */
    COPY
};

struct source_search {
    struct follower *follower;
    struct log *log;
    struct log_text *text;
    bool wants_orphan;

    struct log *source;
    enum copy_verdict verdict;
    uint64_t shared_bytes;
    bool repeats_text; /* it starts with the text of a log, even if it is no copy of that */
};

/* Whether the file of `log` is there to be read, and if so whether it `holds` all of `text`. */
static bool compare_with_file(struct follower *follower, struct log *log, struct log_text *text, bool *holds)
{
    struct log_text other;
    bool is_compared = listing_open_text(follower, log, text->reading, &other);
    if (is_compared) {
        struct bookmark end = bookmark_at(text, text->size);
        *holds = bookmark_fits(&end, &other);
        is_compared = log_text_is_sound(&other);
    }
    log_text_close(&other);
    return is_compared;
}

enum agreement {
    DIFFERS,
    MAY_AGREE,    /* only the first line is known to be equal, and that may be a header */
    STARTS_ALIKE, /* only the sample at the start is known to be equal, and that may be a banner */
    AGREES
};

/* Whether the text and what was counted of `source` are equal as far as both go. A copy is the shorter if the
 * source grew after it was made. */
static enum agreement compare(struct follower *follower, struct log *source, struct log_text *text)
{
    const struct bookmark *bookmark = &source->bookmark;
    if (bookmark->offset <= text->size)
        return bookmark_fits(bookmark, text) ? AGREES : DIFFERS;
    bool has_head = text->size >= BOOKMARK_SAMPLE_BYTES, holds;
    if (has_head ? !bookmark_fits_head(bookmark, text) : !bookmark_fits_opening(bookmark, text))
        return DIFFERS;
    if (compare_with_file(follower, source, text, &holds))
        return holds ? AGREES : DIFFERS;
    if ((source->gone_ns && source->was_truncated) || (text->is_packed && !source->is_packed))
        return AGREES;
    return has_head ? STARTS_ALIKE : MAY_AGREE;
}

static bool has_same_name(const struct log *log, const struct log *other)
{
    return strcmp(base_name_of(log->path), base_name_of(other->path)) == 0;
}

static bool is_compressed_form(const struct log *log, const struct log *source)
{
    return log->is_packed && !source->is_packed && !source->was_copied &&
           rotated_name_is_compressed_from(log->path, source->path);
}

static bool came_later(const struct log *log, const struct log *source)
{
    return source->filled_ns < log->listed_ns || (source->born_ns && source->listed_ns == log->listed_ns &&
                                                  log->born_ns - source->born_ns > TOGETHER_NS);
}

/* Whether both names are derived from that of one log, as app.log.1 and app.log20260301 are. The first count
 * takes those for two parts of the log. */
static bool have_common_source(const struct follower *follower, const struct log *log,
                               const struct log *other)
{
    struct source_names names;
    for (source_names_init(&names, log->path); follower->has_started && source_names_next(&names);) {
        struct index_search now = logs_beside(&follower->logs, log->path, names.name.text);
        if (log_index_next(&now) && rotated_name_is_derived(other->path, names.name.text))
            return true;
    }
    return false;
}

/* Whether the name says that it comes from the other. */
static bool is_named_after(const struct follower *follower, const struct log *log, const struct log *source)
{
    return rotated_name_is_derived(log->path, source->path) || have_common_source(follower, log, source);
}

/* The text has moved, unless a new log happens to have the same. */
static enum copy_verdict judge_orphan(const struct follower *follower, const struct log *log,
                                      const struct log *source)
{
    /* A device may have another number after a restart. */
    if (source->has_id && source->id.inode == log->id.inode && source->born_ns == log->born_ns)
        return COPY;
    if (strcmp(log->path, source->path) == 0)
        return OTHER_LOG;
    bool is_same_series = rotated_name_is_same_series(log->path, source->path);
    if (is_named_after(follower, log, source) ||
        (is_same_series && (source->was_truncated || (log->is_packed && !source->is_packed))))
        return COPY;
    return source->bookmark.is_distinctive ? PRESUMED_COPY : OTHER_LOG;
}

/* The text is in another file too. */
static enum copy_verdict judge_duplicate(const struct follower *follower, const struct log *log,
                                         const struct log *source)
{
    bool is_distinctive = source->bookmark.is_distinctive, is_later = came_later(log, source);
    if (rotated_name_is_derived(log->path, source->path)) {
        if (is_distinctive && is_later && !source->gone_ns)
            return COPY;
        return is_distinctive || is_later || follower->has_started ? PRESUMED_COPY : OTHER_LOG;
    }
    if (!is_distinctive || rotated_name_is_derived(source->path, log->path))
        return OTHER_LOG;
    if (have_common_source(follower, log, source))
        return PRESUMED_COPY;
    bool is_sibling = rotated_name_is_same_series(log->path, source->path) && !has_same_name(log, source);
    return is_later && !is_sibling ? PRESUMED_COPY : OTHER_LOG;
}

static enum copy_verdict judge(const struct follower *follower, const struct log *log,
                               const struct log *source)
{
    if (log->follows_rotation)
        return OTHER_LOG;
    if (is_compressed_form(log, source))
        return COPY;
    /* A copy is made while its source is there. */
    if (source->gone_ns && log->born_ns > source->gone_ns + TOGETHER_NS && !log->is_packed &&
        !is_named_after(follower, log, source))
        return OTHER_LOG;
    return log_is_orphan(source) ? judge_orphan(follower, log, source)
                                 : judge_duplicate(follower, log, source);
}

/* A file that goes beyond a log which is still there is a log of its own, unless it is named after that. */
static bool outgrows(const struct source_search *search, struct log *source)
{
    bool holds;
    return !source->gone_ns && search->text->size > source->bookmark.offset &&
           !is_named_after(search->follower, search->log, source) &&
           !(compare_with_file(search->follower, source, search->text, &holds) && holds);
}

static bool is_more_than_header(const struct log_text *text, uint64_t size)
{
    struct bytes head = bytes_first(buffer_bytes(&text->head), size);
    return size > head.size || (size >= BOOKMARK_DISTINCTIVE_BYTES && memchr(head.data, '\n', head.size - 1));
}

static bool beats_source(const struct source_search *search, enum copy_verdict verdict, uint64_t shared_bytes)
{
    return verdict != OTHER_LOG && (shared_bytes > search->shared_bytes ||
                                    (shared_bytes == search->shared_bytes && verdict > search->verdict));
}

/* The source is the log that shares most text, and of those the first that is surest. */
static void consider(struct source_search *search, struct log *source)
{
    struct log_text *text = search->text;
    uint64_t offset = source->bookmark.offset, shared_bytes = offset < text->size ? offset : text->size;
    if (offset == 0 || (search->wants_orphan && (!log_is_orphan(source) || offset > text->size)))
        return;
    enum copy_verdict verdict = judge(search->follower, search->log, source);
    bool may_repeat = !search->source && !search->repeats_text && source->bookmark.is_distinctive &&
                      is_more_than_header(text, shared_bytes);
    if (!may_repeat && !beats_source(search, verdict, shared_bytes))
        return;
    enum agreement agreement = compare(search->follower, source, text);
    if (agreement == STARTS_ALIKE && verdict != OTHER_LOG)
        verdict = is_named_after(search->follower, search->log, source) ? PRESUMED_COPY : OTHER_LOG;
    search->repeats_text |=
        agreement == MAY_AGREE ? verdict != OTHER_LOG : agreement != DIFFERS && may_repeat;
    if (agreement <= MAY_AGREE || !beats_source(search, verdict, shared_bytes) || outgrows(search, source))
        return;
    struct log *furthest = copies_furthest(&search->follower->logs, source, text);
    if (furthest != source && offset < text->size && compare(search->follower, furthest, text) == DIFFERS)
        return;
    search->source = source;
    search->verdict = verdict;
    search->shared_bytes = shared_bytes;
}

static void consider_all(struct source_search *search, struct index_search candidates)
{
    for (struct log *source; log_text_is_sound(search->text) && (source = log_index_next(&candidates));) {
        if (search->verdict == COPY && search->shared_bytes == search->text->size)
            return;
        consider(search, source);
    }
}

static void search_by_text(struct source_search *search, bool are_orphans)
{
    const struct logs *logs = &search->follower->logs;
    struct openings openings = bookmark_openings(search->text);
    consider_all(search, logs_in_series(logs, search->log->path, openings.line, are_orphans));
    if (openings.start != openings.line)
        consider_all(search, logs_in_series(logs, search->log->path, openings.start, are_orphans));
    for (size_t size = bytes_first(buffer_bytes(&search->text->head), BOOKMARK_SAMPLE_BYTES).size; size > 0;
         size--) {
        if (logs->head_sizes[size] > 0)
            consider_all(search, logs_with_head(logs, bookmark_head_hash(search->text, size), are_orphans));
    }
}

/* The likeliest come first, since among many logs with the same start a search sees only some. */
static void search_sources(struct source_search *search)
{
    const char *path = search->log->path;
    struct source_names names;
    for (source_names_init(&names, path); source_names_next(&names);)
        consider_all(search, logs_beside(&search->follower->logs, path, names.name.text));
    search_by_text(search, true);
    if (!search->wants_orphan)
        search_by_text(search, false);
}

void copies_join(struct logs *logs, struct log *copy, struct log *source)
{
    if (!source->text_id)
        source->text_id = ++logs->last_text_id;
    copy->text_id = source->text_id;
    copy->filled_ns = source->filled_ns;
    copy->was_truncated = source->was_truncated;
    /* A live log that keeps its text is copied again at the next rotation. */
    source->was_copied |= source->gone_ns || is_compressed_form(copy, source);
    source->is_in_doubt = false;
    logs_reindex(logs, source);
}

bool copies_find_source(struct follower *follower, struct log *log, struct log_text *text)
{
    struct source_search search = {follower, log, text, .wants_orphan = false};
    search_sources(&search);
    if (!log_text_is_sound(text))
        return false;
    if (!search.source) {
        if (search.repeats_text)
            follower_add_repeat(follower, log->path,
                                "it starts with another log's text, but is taken for no copy");
        return false;
    }
    if (search.verdict == PRESUMED_COPY) {
        bool stands_in = search.source->gone_ns && text->size >= search.source->bookmark.offset;
        log->is_presumed_copy = !stands_in && !is_named_after(follower, log, search.source);
        follower_add_loss(follower, LOSS_COPY, log->path,
                          "it is taken for a copy, since it has the text of another log");
    }
    copies_join(&follower->logs, log, search.source);
    return true;
}

bool copies_find_orphan(struct follower *follower, struct log *log, struct log_text *text)
{
    struct source_search search = {follower, log, text, .wants_orphan = true};
    search_sources(&search);
    if (search.verdict != COPY || !log_text_is_sound(text))
        return false;
    copies_join(&follower->logs, log, search.source);
    return true;
}

struct log *copies_furthest(const struct logs *logs, struct log *log, const struct log_text *text)
{
    struct index_search copies = logs_copies_of(logs, log);
    for (struct log *other; (other = log_index_next(&copies));) {
        /* A bookmark of version 1 may lie in another form of the text. */
        if (bookmark_is_ahead(&other->bookmark, &log->bookmark) &&
            (!other->bookmark.is_verbatim || bookmark_fits_opening(&other->bookmark, text)))
            log = other;
    }
    return log;
}

/* Two files that were taken for copies have gone different ways. */
static void separate(struct follower *follower, struct log *log, const struct log *other)
{
    if (!log->gone_ns && !other->gone_ns)
        follower_add_loss(follower, LOSS_COPY, log->path,
                          "it was taken for a copy, and now has lines of its own");
    log->text_id = 0;
    logs_reindex(&follower->logs, log);
}

void copies_catch_up(struct follower *follower, struct log *log, struct log_text *text)
{
    struct log *other = copies_furthest(&follower->logs, log, text);
    if (other == log || (text->size == log->bookmark.offset && !log->bookmark.waiting_streams))
        return;
    struct bookmark furthest = other->bookmark;
    bool is_alike = true;
    if (text->size < furthest.offset) {
        (void)compare_with_file(follower, other, text, &is_alike);
        furthest = bookmark_at(text, text->size);
    } else {
        is_alike = bookmark_fits(&furthest, text);
    }
    if (log_text_is_sound(text) && is_alike)
        logs_set_bookmark(&follower->logs, log, furthest);
    else if (log_text_is_sound(text))
        separate(follower, log, other);
}

bool copies_has_open_one(const struct logs *logs, const struct log *log, const struct log_text *text)
{
    struct index_search copies = logs_copies_of(logs, log);
    for (const struct log *other; (other = log_index_next(&copies));) {
        if (other != log && other->held && bookmark_fits_opening(&other->bookmark, text))
            return true;
    }
    return false;
}
