/* Opens one file, chooses how to count it, and passes its rows on. Runs on one worker at a time. */
#include "server/engine/scan.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

#include "server/engine/event_stream.h"
#include "server/engine/indexed_times.h"
#include "server/engine/rounds.h"
#include "server/engine/rows.h"
#include "server/engine/sorted.h"
#include "server/execute/profile.h"

/* Smaller files are read about as soon as their index would be. */
#define MIN_INDEXED_BYTES MIB
#define MIN_INDEXED_GZIP_BYTES (64 * KIB)
/* Of a remembered row: in a buffer that doubles, in the reorder buffer, and in the store. */
#define ENCODED_COPIES 5

bool scan_begin_row(struct scan *scan)
{
    if (!(scan->aggregate = job_new_aggregate(scan->job)))
        outcome_set_errno(&scan->outcome, ENOMEM);
    return scan->aggregate != NULL;
}

struct tally *scan_new_tally(const struct scan *scan, struct outcome *outcome)
{
    struct job *job = scan->job;
    struct tally *tally = tally_new_for_job(
        job->request.plan, &(struct tally_job){job->request.query, &job->heading.schema, &job->group_quota,
                                               &job->stop, indexed_times_index(scan)});
    if (tally)
        rounds_bound_tally(scan, tally);
    else
        outcome_set_errno(outcome, ENOMEM);
    return tally;
}

/* Examples that were sent cannot be taken back if a span turns out to have been misread, and neighbours can
 * be fetched only from a plain file, for examples that are still at hand. */
bool scan_needs_one_tally(const struct scan *scan)
{
    const struct example_rules *rules = &scan->job->heading.schema.examples;
    if (!rules->is_streamed && rules->context == 0)
        return false;
    return scan->profile->layout->traits.cut != LAYOUT_CUT_ANYWHERE ||
           (rules->context > 0 && (rules->is_streamed || scan->points.is_usable));
}

void scan_reach_end(const struct scan *scan, struct tally *tally)
{
    if (scan->range->ends_text)
        tally_end(tally);
    else if (scan->profile)
        range_job_suspend(scan->job->request.range, tally);
}

struct unpack_settings scan_unpack_settings(const struct scan *scan, struct helpers *helpers)
{
    struct job *job = scan->job;
    const struct query *query = job->request.query;
    return (struct unpack_settings){query->limits, &job->engine->decoders,    &job->stop,
                                    helpers,       content_options_of(query), .object = &scan->object};
}

struct content_reader *scan_new_content_reader(const struct scan *scan, struct outcome *outcome)
{
    struct unpack_settings settings = scan_unpack_settings(scan, NULL);
    settings.options = (struct content_options){0}; /* the points lie in the content as it is stored */
    struct content_reader *content = content_reader_new(&settings, (struct bytes){0}, &scan->points);
    if (!content)
        outcome_set_errno(outcome, ENOMEM);
    return content;
}

void scan_check_tail(struct scan *scan, struct reader *reader)
{
    const struct object *object = &scan->object;
    struct content_options options = content_options_of(scan->job->request.query);
    if (!scan->has_unseen_tail || options.counts_only_bytes || scan->outcome.status != STATUS_OK)
        return;
    struct outcome of_tail = {0};
    struct bytes tail = reader_peek(reader, object, object->size - TEXT_TAIL_BYTES, object->size, &of_tail);
    content_check_tail(&options, tail, &scan->doubts);
    if (of_tail.status != STATUS_OK)
        (void)object_verify(object, &scan->outcome);
}

/* The cache only saves time, so the copies on the way there must not take what the count needs. */
static bool is_worth_encoding(const struct job *job, const struct groups *groups)
{
    uint64_t size = groups_encoded_bytes(groups);
    return size <= store_value_limit(job->engine->store) &&
           (size <= QUOTA_SMALL_BYTES || quota_can_spare(ENCODED_COPIES * size));
}

/* Groups can be large, so they are encoded only for the cache or for a shard's partial row. A row that is
 * listed is measured first, into `values`, unless that gives more than a packed row can hold. */
static void hand_over_groups(struct scan *scan, struct values *values)
{
    struct job *job = scan->job;
    struct groups *groups = scan->aggregate ? aggregate_groups(scan->aggregate) : NULL;
    struct row row = {.status = scan->outcome.status, .partial = scan->slot->is_partial};
    bool is_listed = heading_lists(&job->heading, &row);
    if (!groups || (is_listed && (row.partial || !status_is_complete(row.status))))
        return;
    scan->is_cacheable = scan->is_cacheable && is_worth_encoding(job, groups);
    if (scan->is_cacheable)
        return;
    if (!is_listed || (aggregate_values(scan->aggregate, values) && values_are_plain(values)))
        job_take_groups(job, scan->aggregate, &scan->outcome);
    else
        values_clear(values);
}

static void judge_row(struct scan *scan)
{
    content_warn(scan->job->request.query, &scan->doubts, aggregate_warnings(scan->aggregate));
    if (scan->text.from > 0)
        aggregate_put_after_hole(scan->aggregate, scan->text);
    if (!aggregate_check(scan->aggregate, &scan->outcome) || outcome_is_shortage(&scan->outcome))
        aggregate_clear(scan->aggregate);
    (scan->slot->is_partial ? doubts_judge_part : doubts_judge_row)(scan->aggregate, scan->job->heading.query,
                                                                    &scan->outcome);
}

void scan_end_row(struct scan *scan, struct bytes member, const char *format)
{
    if (scan->job->request.range) {
        range_job_end(scan);
        return;
    }
    if (scan->aggregate) {
        judge_row(scan);
        rounds_end_row(scan);
    }
    scan->doubts = (struct content_doubts){0};
    struct values values = {0};
    hand_over_groups(scan, &values);
    struct row row = {
        .member = member,
        .format = format,
        .status = scan->outcome.status,
        .detail = scan->outcome.detail,
        .measured = {(const uint8_t *)values.items, values.count * sizeof *values.items},
    };
    rows_pack(&scan->rows, &row, scan->aggregate);
    values_fini(&values);
    if (scan->rows.failed) {
        scan->rows.failed = false;
        row.detail = row.status == STATUS_LIMIT ? row.detail : ERROR_NO_MEMORY;
        row.status = STATUS_LIMIT;
        row.measured = (struct bytes){0};
        rows_pack(&scan->rows, &row, NULL);
    }
    if (scan->rows.failed)
        job_lose_rows(scan->job);
    scan->is_cacheable = scan->is_cacheable && status_is_complete(row.status) && !scan->rows.failed &&
                         scan->rows.size <= store_value_limit(scan->job->engine->store);
    scan->has_incomplete_row |= !status_is_complete(row.status);
    scan->outcome.status = STATUS_OK;
    scan->outcome.detail[0] = 0;
    if (scan->aggregate)
        aggregate_clear(scan->aggregate);
}

static void send_rows(struct scan *scan, bool are_last)
{
    struct bytes unsent = bytes_after(buffer_bytes(&scan->rows), scan->sent_size);
    if (!reorder_add(&scan->job->reorder, scan->slot, unsent, are_last))
        job_lose_rows(scan->job);
}

void scan_send_rows(struct scan *scan)
{
    send_rows(scan, false);
    if (!scan->is_cacheable)
        buffer_truncate(&scan->rows, 0);
    scan->sent_size = scan->rows.size;
}

static void remember_points(struct scan *scan)
{
    struct buffer encoded = {0};
    resume_points_encode(&scan->points, &encoded);
    if (!encoded.failed)
        remembered_put(scan, STORE_RESUME_POINTS, buffer_bytes(&encoded));
    buffer_fini(&encoded);
    if (!scan->has_incomplete_row)
        indexed_times_save(scan, 0, scan->points.content_bytes);
}

void scan_remember(struct scan *scan)
{
    if (scan->is_cacheable)
        remembered_put(scan, STORE_ROWS, buffer_bytes(&scan->rows));
    if (scan->wants_points && scan->points.is_usable)
        remember_points(scan);
    scan->wants_points = false;
    scan->is_cacheable = false;
}

void scan_finish(struct scan *scan)
{
    scan_remember(scan);
    snapshot_note_file(&scan->job->snapshot, scan->place.noted, scan->place.path, &scan->object);
    object_close(&scan->object);
    resume_points_fini(&scan->points);
    directory_release(scan->place.directory);
    send_rows(scan, true);
    ranges_fini(&scan->ranges);
    ranges_fini(&scan->rounds.rest);
    indexed_times_free(scan);
    profile_free(scan->profile);
    buffer_fini(&scan->rows);
    aggregate_free(scan->aggregate);
    if (scan->place.fetching)
        walker_end_remote_scan(scan->job);
    free(scan);
}

static bool open_file(struct scan *scan)
{
    const struct engine_settings *settings = &scan->job->engine->settings;
    (void)place_open_object(&scan->place, settings->roots, settings->refuses_pipes, &scan->object,
                            &scan->outcome);
    directory_release(scan->place.directory);
    scan->place.directory = NULL;
    return scan->outcome.status == STATUS_OK;
}

/* Whether its rows were remembered. It has been opened or listed by now, so access is checked on every
 * request. */
static bool recall(struct scan *scan)
{
    struct engine *engine = scan->job->engine;
    if (!scan->remembered.is_settled || job_streams_examples(scan->job))
        return false;
    scan->is_cacheable = !remembered_get(scan, STORE_ROWS, &scan->rows);
    atomic_fetch_add(scan->is_cacheable ? &engine->cache_misses : &engine->cache_hits, 1);
    return !scan->is_cacheable;
}

static void end_early(struct scan *scan)
{
    if (scan->outcome.status != STATUS_OK || scan->is_spent)
        scan_end_row(scan, (struct bytes){0}, RESULT_NO_FORMAT);
}

/* Whether this shard has any part in a file that every shard has looked at. */
static bool settle_shard(struct scan *scan, bool is_plain)
{
    const struct shard *shard = &scan->job->request.query->shard;
    uint64_t size = scan->object.size;
    /* No shard could tell another that it has misread its part, and only a whole row gets its hole back. */
    bool may_cut = is_plain && scan->text.from == 0 && !scan_needs_one_tally(scan) &&
                   (!scan->profile || scan->profile->layout->traits.cut == LAYOUT_CUT_ANYWHERE);
    bool is_split = may_cut && size > shard->range_bytes;
    scan->job->listing += shard_digest(scan->place.path, STATUS_OK, size, is_split);
    scan->is_sharded = scan->slot->is_partial = is_split;
    return is_split || shard_owns(shard, scan->place.path, 0);
}

/* Whether --sorted leaves the file unread, in which case its row is made. */
static bool pass_over(struct scan *scan)
{
    if (!sorted_is_too_old(scan, object_last_write_s(&scan->object)))
        return false;
    if (scan->is_sharded && !settle_shard(scan, false))
        return true;
    if (scan_begin_row(scan))
        sorted_warn_too_old(scan);
    scan_end_row(scan, (struct bytes){0}, RESULT_NO_FORMAT);
    return true;
}

/* Whether its size is all that is asked and is known, in which case its row is made. */
static bool list_file(struct scan *scan)
{
    if (!scan->job->request.query->lists_files || !scan->object.is_sized)
        return false;
    if (scan_begin_row(scan))
        aggregate_add_count(scan->aggregate, 0, scan->object.size);
    scan_end_row(scan, (struct bytes){0}, RESULT_NO_FORMAT);
    return true;
}

bool scan_open(struct scan *scan)
{
    bool is_open = scan->outcome.status == STATUS_OK && !scan->is_spent &&
                   !stop_check(&scan->job->stop, &scan->outcome) && open_file(scan);
    if (is_open)
        remembered_begin_scan(scan);
    remembered_digest_file(scan);
    if (is_open && scan->job->request.files == FILES_DIGESTED) {
        scan_end_row(scan, (struct bytes){0}, RESULT_NO_FORMAT);
        return false;
    }
    if (!is_open || list_file(scan) || recall(scan) || pass_over(scan)) {
        end_early(scan);
        return false;
    }
    if (scan->object.is_sized)
        object_choose_reading(&scan->object, &scan->job->engine->reading);
    return true;
}

size_t scan_head_size(const struct scan *scan)
{
    return scan->object.size <= SCAN_SMALL_BYTES ? scan->object.size : scan->job->head_bytes;
}

static void count_whole(struct scan *scan, struct bytes content)
{
    struct tally *tally = scan_new_tally(scan, &scan->outcome);
    if (!tally)
        return;
    tally_begin_span(tally, scan->profile, 0, TALLY_AT_START);
    while (content.size > 0)
        job_feed(scan->job, tally, &content);
    tally_end(tally);
    event_stream_end_span(scan, NULL, tally);
    tally_collect(tally, scan->aggregate, &scan->outcome);
    tally_free(tally);
}

struct byte_range scan_whole_range(const struct scan *scan)
{
    if (scan->points.is_usable)
        return (struct byte_range){0, scan->points.content_bytes};
    return (struct byte_range){scan->text.from, scan->object.size};
}

static uint64_t text_size(const struct scan *scan)
{
    return scan->object.size - scan->text.from;
}

/* The blocks of a time index are found by their offsets in the file, so a text after a hole has none. */
static void begin_after_hole(struct scan *scan, struct reader *reader)
{
    if (text_size(scan) >= PROFILE_SAMPLE_BYTES)
        growth_begin(scan, reader);
    if (scan->growth.resumed_at == 0)
        scan->growth.resumed_at = scan->text.from;
    indexed_times_free(scan);
}

static bool count_in_spans(struct scan *scan, struct worker *worker)
{
    ranges_init(&scan->ranges, scan_whole_range(scan));
    if (scan->text.from > 0)
        begin_after_hole(scan, worker_reader(worker));
    else if (!scan->points.is_usable)
        growth_begin(scan, worker_reader(worker));
    if (scan->text.from == 0 && ranges_most_bytes(&scan->ranges) >= MIN_INDEXED_BYTES)
        indexed_times_begin(scan);
    if (scan->profile && !scan->points.is_usable)
        sorted_narrow(scan, worker_reader(worker));
    if (scan->is_sharded)
        ranges_narrow_to_shard(&scan->ranges, &scan->job->request.query->shard, scan->place.path);
    return spans_start(scan, worker);
}

/* The first bytes of a text. */
struct text_head {
    struct bytes bytes;
    uint8_t *memory; /* NULL while the bytes are those that the scan was given */
};

/* Reads on until it has what the checks of the text and its profile need. `gzip` is NULL for a plain file. */
static void complete_head(struct scan *scan, struct content_reader *gzip,
                          const struct content_options *options, struct text_head *head)
{
    struct byte_range text = scan_whole_range(scan);
    while (head->bytes.size < byte_range_size(text) && scan->outcome.status == STATUS_OK) {
        size_t size = content_head_bytes(options, head->bytes);
        size = MIN(MAX(size, scan->job->head_bytes), byte_range_size(text));
        if (size <= head->bytes.size)
            return;
        free(head->memory);
        struct output_buffer room = {head->memory = malloc(size), size};
        head->bytes = (struct bytes){0};
        if (!room.data)
            outcome_set_errno(&scan->outcome, ENOMEM);
        else
            head->bytes = gzip ? content_reader_read_start(gzip, room, &scan->outcome)
                               : object_read(&scan->object, text.from, room, &scan->outcome);
    }
}

/* Judges the start of a text. False if only a stream can count it: one gives way while it reads a long hole,
 * and has memory in which to change line ends. */
static bool suits_spans(const struct content_options *options, struct bytes head,
                        struct content_doubts *doubts)
{
    content_check_head(options, head, doubts);
    return !content_has_hole(options, head) && !doubts->has_cr_lines;
}

/* If so, `head` has become that of its text. */
static bool is_plain_file(struct scan *scan, struct text_head *head)
{
    const struct query *query = scan->job->request.query;
    const struct object *object = &scan->object;
    struct content_options options = content_options_of(query);
    struct content_doubts doubts;
    if (!object->is_sized ||
        !content_is_plain(&options, object, head->bytes, bytes_of(scan->place.path), &doubts))
        return false;
    /* A remote hole must be read, and only a stream fetches ahead in it. */
    if (content_has_hole(&options, head->bytes) && !object->is_remote) {
        scan->text = (struct byte_range){object_skip_nuls(object, 0, &scan->outcome), object->size};
        head->bytes = (struct bytes){0};
    }
    complete_head(scan, NULL, &options, head);
    if (!suits_spans(&options, head->bytes, &doubts))
        return false;
    if (head->bytes.size == text_size(scan))
        content_check_tail(&options, head->bytes, &doubts);
    /* Of the shards that share a file, the one that has its start gives the warnings. */
    if (!scan->is_sharded || shard_owns(&query->shard, scan->place.path, 0)) {
        scan->doubts = doubts;
        scan->has_unseen_tail = head->bytes.size < text_size(scan);
    }
    return true;
}

static bool make_profile(struct scan *scan, struct bytes head)
{
    const struct job_request *request = &scan->job->request;
    if (!plan_events(request->plan))
        return true;
    struct content content = {.path = bytes_of(scan->place.path),
                              .modified_s = scan->object.status.modified.tv_sec,
                              .hole_bytes = scan->text.from};
    scan->profile = profile_new(plan_events(request->plan), request->query, &content, head);
    if (!scan->profile)
        outcome_set_errno(&scan->outcome, ENOMEM);
    return scan->profile != NULL;
}

/* Makes the profile and the doubts of a gzip file that has its points, as its stream would, or else drops the
 * points. */
static void sample_gzip(struct scan *scan)
{
    struct content_options options = content_options_of(scan->job->request.query);
    struct content_reader *gzip = scan_new_content_reader(scan, &scan->outcome);
    struct text_head head = {0};
    complete_head(scan, gzip, &options, &head);
    content_reader_free(gzip);
    if (!suits_spans(&options, head.bytes, &scan->doubts))
        resume_points_fini(&scan->points);
    else if (scan->outcome.status == STATUS_OK)
        (void)make_profile(scan, head.bytes);
    content_note_tail_fault(&options, scan->points.tail_fault, &scan->doubts);
    free(head.memory);
}

/* Fetches a gzip file's resume points, or has its stream collect them. */
static void recall_points(struct scan *scan, struct bytes head)
{
    const struct query *query = scan->job->request.query;
    if (!scan->remembered.is_settled || scan->object.size < MIN_INDEXED_GZIP_BYTES || query->encoding ||
        query->events.lists_fields || query->times.is_sorted ||
        detect_next_stream(head) != formats[FORMAT_ID_GZIP].codec)
        return;
    struct buffer encoded = {0};
    if (remembered_get(scan, STORE_RESUME_POINTS, &encoded))
        (void)resume_points_decode(&scan->points, &encoded);
    buffer_fini(&encoded);
    if (scan->points.content_bytes == 0)
        resume_points_fini(&scan->points);
    scan->wants_points = !scan->points.is_usable;
    if (scan->wants_points)
        indexed_times_begin(scan);
}

static bool count_unpacked(struct scan *scan, struct worker *worker, struct bytes head)
{
    recall_points(scan, head);
    if (scan->points.is_usable)
        sample_gzip(scan);
    if (scan->outcome.status != STATUS_OK)
        return false;
    return scan->points.is_usable ? count_in_spans(scan, worker) : stream_start(scan, worker);
}

static bool count(struct scan *scan, struct worker *worker, struct text_head *head)
{
    struct job *job = scan->job;
    struct bytes stored = head->bytes;
    /* --fields reads only the start of a content, as a stream can. */
    bool is_plain = !job->request.query->events.lists_fields && is_plain_file(scan, head);
    if (scan->outcome.status != STATUS_OK || (is_plain && !make_profile(scan, head->bytes)))
        return false;
    if (scan->is_sharded && !settle_shard(scan, is_plain))
        return false;
    if (!is_plain)
        return count_unpacked(scan, worker, stored);
    if (scan->is_sharded || head->bytes.size < text_size(scan) || head->bytes.size > job->slice_bytes ||
        growth_may_follow(scan))
        return count_in_spans(scan, worker);
    count_whole(scan, head->bytes);
    scan_end_row(scan, (struct bytes){0}, RESULT_PLAIN_FORMAT);
    return false;
}

bool scan_count(struct scan *scan, struct worker *worker, struct bytes head)
{
    object_keep_sample(&scan->object, head, &scan->outcome);
    struct text_head text_head = {.bytes = head};
    bool goes_on =
        scan_begin_row(scan) && scan->outcome.status == STATUS_OK && count(scan, worker, &text_head);
    free(text_head.memory);
    if (!goes_on)
        end_early(scan);
    return goes_on;
}

struct scan *scan_new(struct job *job, const struct walk_entry *entry, uint64_t order, bool is_sharded)
{
    static const struct range_request whole_text = {.to = RANGE_TO_END, .ends_text = true};
    struct scan *scan = malloc(sizeof *scan);
    struct reorder_slot *slot = scan ? reorder_open(&job->reorder, entry->place.path, order) : NULL;
    if (!slot) {
        free(scan);
        return NULL;
    }
    slot->is_partial = is_sharded;
    *scan = (struct scan){
        .job = job,
        .slot = slot,
        .place = entry->place,
        .is_spent = entry->is_spent,
        .is_sharded = is_sharded,
        .range = &whole_text,
        .rounds.bound_ns = TIME_NONE,
        .outcome = entry->outcome,
    };
    scan->place.path = slot->path;
    (void)directory_retain(scan->place.directory);
    return scan;
}
