/* Keys a scan's entries. Runs on the worker that holds the scan. */
#include "server/engine/remembered.h"

#include "server/engine/scan.h"
#include "server/execute/profile.h"
#include "server/input/rotated_name.h"
#include "server/layouts/catalog.h"
#include "server/system/clock.h"

/* A time that states no year moves to the next once the mtime is a year less two days after it. */
#define SAME_YEAR_S (361 * DAY_S)

/* It is hashed as bytes, so it has no padding. */
struct entry_name {
    struct object_identity file;
    uint64_t generation;
    struct wide_hash rules;
    uint64_t name_class, name_digest;
};

static void add_text(struct buffer *out, const char *text)
{
    wire_add_number(out, text != NULL);
    wire_add_bytes(out, bytes_of(text ? text : ""));
}

/* All that decides which events a content has, and what their times are. */
static void add_time_rules(const struct query *query, struct buffer *out)
{
    const struct event_options *events = &query->events;
    const char *const texts[] = {events->layout,    events->log_format, events->events_in,
                                 events->separator, events->time_field, events->time_format,
                                 events->tz,        query->encoding};
    for (size_t i = 0; i < LENGTH_OF(texts); i++)
        add_text(out, texts[i]);
    const uint64_t numbers[] = {events->has_no_header, events->has_no_quotes, events->year, query->raw,
                                query->limits.line_bytes};
    for (size_t i = 0; i < LENGTH_OF(numbers); i++)
        wire_add_number(out, numbers[i]);
    if (query->times.zone)
        zone_encode_rules(query->times.zone, out);
}

void remembered_begin_job(struct job *job)
{
    struct store *store = job->engine->store;
    const struct query *query = job->request.query;
    const struct layout_catalog *catalog = job->engine->settings.catalog;
    struct remembering *remembering = &job->remembering;
    if (!store || query->no_cache || remembering->is_on)
        return;
    remembering->store_problems = store_read_stats(store).problems;
    struct buffer text = {0};
    add_time_rules(query, &text);
    wire_add_number(&text, query_reads_events(query) && catalog ? catalog->digest : 0);
    remembering->time_rules = store_key(store, STORE_QUERY, buffer_bytes(&text));
    buffer_add(&text, (struct bytes){(const uint8_t *)&query->limits, sizeof query->limits});
    query_add_fingerprint(query, &text);
    remembering->query = store_key(store, STORE_QUERY, buffer_bytes(&text));
    remembering->is_on = !text.failed;
    buffer_fini(&text);
}

void remembered_end_job(struct job *job)
{
    if (!job->remembering.is_on)
        return;
    const struct remembering *remembering = &job->remembering;
    job->summary.files_digest =
        (struct wide_hash){.high = remembering->files_high, .low = remembering->files_low};
    /* A change during the job, or a walk that found no file, may give a warning that the digest would not
     * account for. A result that tells what was fetched for it is true only once. */
    job->summary.has_files_digest = job->request.files != FILES_COUNTED && !remembering->has_unsettled_file &&
                                    !job->snapshot.saw_change && job->summary.statuses[STATUS_OK] > 0 &&
                                    job->summary.fetched.requests == 0;
    struct error problem;
    store_flush(job->engine->store);
    if (store_has_problem(job->engine->store, job->remembering.store_problems, &problem)) {
        warnings_add_general(aggregate_warnings(job->summary.aggregate),
                             "%s; that costs time, but changes no count", problem.text);
        job->summary.has_files_digest = false;
    }
}

/* In a file with no mtime, a time that states no year takes it from the clock. */
static bool follows_clock(const struct scan *scan)
{
    const struct query *query = scan->job->request.query;
    return scan->object.status.modified.tv_sec == 0 && query->times.are_needed && !query->events.year;
}

/* It is stored as bytes, so it has no padding. */
struct last_seen {
    uint64_t generation, size, name_digest;
    int64_t changed_ns, modified_ns;
};

/* A change that has not made the file longer was no append, wherever the samples lie. Only the ctime shows it
 * if the mtime was put back, but a rename moves that too. */
static bool may_have_only_grown(const struct last_seen *now, const struct last_seen *before)
{
    return now->size > before->size ||
           (now->size == before->size && now->modified_ns == before->modified_ns &&
            (now->changed_ns == before->changed_ns || now->name_digest != before->name_digest));
}

static bool get_last_seen(struct store *store, struct wide_hash key, struct last_seen *seen)
{
    struct buffer value = {0};
    bool is_known = store_get(store, key, &value) && value.size == sizeof *seen;
    if (is_known)
        memcpy(seen, value.data, sizeof *seen);
    buffer_fini(&value);
    return is_known;
}

/* A new generation is named for the state in which it begins, so none comes back if this entry is lost. The
 * status is taken after the entry, which another scan may have made since this one opened the file. */
static bool find_generation(struct scan *scan)
{
    struct store *store = scan->job->engine->store;
    struct object_identity identity;
    if (!object_identity_growing(&identity, &scan->object))
        return false;
    struct wide_hash key =
        store_key(store, STORE_LAST_SEEN, (struct bytes){(const uint8_t *)&identity, sizeof identity});
    struct last_seen before = {0};
    bool is_known = get_last_seen(store, key, &before);
    struct object_status status;
    if (!object_current_status(&scan->object, &status, &(struct outcome){0}))
        return false;
    struct last_seen now = {.size = status.size,
                            .name_digest = hash_of(bytes_of(base_name_of(scan->place.path)), 0),
                            .changed_ns = timestamp_ns(status.changed),
                            .modified_ns = timestamp_ns(status.modified)};
    struct bytes entry = {(const uint8_t *)&now, sizeof now};
    now.generation = is_known && may_have_only_grown(&now, &before) ? before.generation : hash_of(entry, 0);
    if (memcmp(&now, &before, sizeof now) != 0)
        store_put(store, key, entry);
    scan->remembered.generation = now.generation;
    return true;
}

void remembered_begin_scan(struct scan *scan)
{
    const struct job *job = scan->job;
    scan->remembered.only_grows = job->request.query->is_append_only && !scan->object.is_remote;
    scan->remembered.is_on = job->remembering.is_on && !follows_clock(scan) &&
                             (!scan->remembered.only_grows || find_generation(scan));
    scan->remembered.is_settled =
        scan->remembered.is_on && !scan->is_sharded &&
        object_identity_unchanged(&scan->remembered.unchanged, &scan->object, scan->remembered.only_grows);
}

void remembered_digest_file(struct scan *scan)
{
    struct remembering *remembering = &scan->job->remembering;
    if (scan->job->request.files == FILES_COUNTED || !remembering->is_on)
        return;
    bool is_skipped = scan->outcome.status == STATUS_SKIPPED;
    if (!is_skipped && !scan->remembered.is_settled) {
        remembering->has_unsettled_file = true;
        return;
    }
    struct store *store = scan->job->engine->store;
    struct {
        struct entry_name entry;
        struct wide_hash path;
    } name = {{scan->remembered.unchanged, scan->remembered.generation, remembering->time_rules,
               .name_digest = is_skipped ? hash_of(bytes_of(scan->outcome.detail), 0) : 0},
              store_key(store, STORE_QUERY, bytes_of(scan->place.path))};
    struct wide_hash digest =
        store_key(store, STORE_WHOLE_RESULT, (struct bytes){(const uint8_t *)&name, sizeof name});
    remembering->files_high += digest.high;
    remembering->files_low += digest.low;
}

static struct wide_hash key_of(const struct scan *scan, enum store_kind kind,
                               const struct object_identity *file)
{
    const struct job *job = scan->job;
    const struct event_plan *events = plan_events(job->request.plan);
    struct bytes path = bytes_of(scan->place.path);
    struct entry_name name = {
        .file = *file, .generation = scan->remembered.generation, .name_class = content_name_class(path)};
    if (kind == STORE_TIME_INDEX) {
        name.rules = job->remembering.time_rules;
        name.name_digest = hash_of(profile_name_hint(path), 0);
    } else if (kind != STORE_RESUME_POINTS) {
        name.rules = job->remembering.query;
        name.name_digest = events ? profile_name_digest(events, path, name.rules.low) : 0;
    }
    return store_key(job->engine->store, kind, (struct bytes){(const uint8_t *)&name, sizeof name});
}

bool remembered_get(struct scan *scan, enum store_kind kind, struct buffer *value)
{
    return scan->remembered.is_settled &&
           store_get(scan->job->engine->store, key_of(scan, kind, &scan->remembered.unchanged), value);
}

void remembered_put(struct scan *scan, enum store_kind kind, struct bytes value)
{
    struct outcome unused = {0};
    if (scan->remembered.is_settled && object_verify(&scan->object, &unused))
        store_put(scan->job->engine->store, key_of(scan, kind, &scan->remembered.unchanged), value);
}

static bool starts_with(const struct object *object, struct file_prefix prefix)
{
    uint64_t digest;
    return prefix.size <= object->size && object_digest(object, prefix.size, &digest) &&
           digest == prefix.digest;
}

/* How the file was when an entry about its start was made. */
struct earlier_file {
    int64_t modified_s;
    int64_t least_guessed_s; /* of the times in the entry whose years came from that mtime; or INT64_MAX */
};

static bool years_hold(const struct object *object, const struct earlier_file *earlier)
{
    int64_t modified_s = object->status.modified.tv_sec;
    return earlier->least_guessed_s == INT64_MAX || modified_s == earlier->modified_s ||
           (modified_s > earlier->modified_s && modified_s < earlier->least_guessed_s + SAME_YEAR_S);
}

bool remembered_get_prefix(struct scan *scan, enum store_kind kind, uint64_t *size, struct buffer *value)
{
    struct object_identity identity;
    if (!object_identity_growing(&identity, &scan->object) ||
        !store_get(scan->job->engine->store, key_of(scan, kind, &identity), value))
        return false;
    struct wire wire = {.rest = buffer_bytes(value)};
    struct file_prefix prefix = {.size = wire_take_number(&wire)};
    prefix.digest = wire_take_number(&wire);
    struct earlier_file earlier = {.modified_s = wire_take_signed(&wire)};
    earlier.least_guessed_s = wire_take_signed(&wire);
    if (wire.failed || !years_hold(&scan->object, &earlier) || !starts_with(&scan->object, prefix)) {
        buffer_fini(value);
        return false;
    }
    if (scan->profile && earlier.least_guessed_s < scan->profile->least_guessed_s)
        scan->profile->least_guessed_s = earlier.least_guessed_s;
    buffer_consume(value, value->size - wire.rest.size);
    *size = prefix.size;
    return true;
}

void remembered_put_prefix(struct scan *scan, enum store_kind kind, struct file_prefix prefix,
                           struct bytes value)
{
    struct object_identity identity;
    if (!object_identity_growing(&identity, &scan->object) || !starts_with(&scan->object, prefix))
        return;
    struct buffer entry = {0};
    wire_add_number(&entry, prefix.size);
    wire_add_number(&entry, prefix.digest);
    bool reads_times = scan->profile && scan->job->request.query->times.are_needed;
    wire_add_signed(&entry, scan->object.status.modified.tv_sec);
    wire_add_signed(&entry, reads_times ? scan->profile->least_guessed_s : INT64_MAX);
    buffer_add(&entry, value);
    if (!entry.failed)
        store_put(scan->job->engine->store, key_of(scan, kind, &identity), buffer_bytes(&entry));
    buffer_fini(&entry);
}
