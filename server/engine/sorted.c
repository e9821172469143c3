/* Runs on the worker that holds the scan. */
#include "server/engine/sorted.h"

#include <sys/param.h>

#include "server/engine/rounds.h"
#include "server/layouts/order_check.h"

#define PROBE_BYTES (8 * KIB)
/* A probe that shows no time, as inside a stack trace, is tried again with this much. */
#define LONG_PROBE_BYTES (256 * KIB)
/* Bisection alone would not see that a file is two logs, one after the other. */
#define SPREAD_PROBES 16
/* To read this much costs about what another probe does. */
#define FINEST_BYTES (32 * KIB)
#define STREAM_STRIDE_BYTES (512 * KIB)
#define STREAM_PROBE_BYTES (16 * KIB)
#define STREAM_PROBES_AFTER 2

static const struct query_times *times_of(const struct scan *scan)
{
    return &scan->job->request.query->times;
}

/* How much of each file is then read depends on which are done first, so one warning stands for all. */
static bool seeks_ends(const struct query *query)
{
    return query->times.is_sorted && query->events.examples.counts_nothing && query_orders_events(query);
}

void sorted_warn_of_job(struct job *job)
{
    if (seeks_ends(job->request.query))
        warnings_add_general(
            aggregate_warnings(job->summary.aggregate),
            "the files were trusted to be in order of time (--sorted), and read only as far as needed");
}

static void warn_unread(struct scan *scan, const char *warning)
{
    rounds_note_unread(scan);
    if (!seeks_ends(scan->job->request.query))
        warnings_raise_text(aggregate_warnings(scan->aggregate), "%s", warning);
}

static void warn_trusted(struct scan *scan)
{
    warn_unread(scan, "trusted to be in order of time (--sorted), and read only around the window");
}

static void warn_disproved(struct scan *scan)
{
    warnings_raise_text(aggregate_warnings(scan->aggregate),
                        "not in order of time within %s, so read whole in spite of --sorted",
                        scan->job->request.query->events.sorted);
}

bool sorted_is_too_old(const struct scan *scan, int64_t modified_s)
{
    const struct query_times *times = times_of(scan);
    int64_t since_ns = scan->job->has_times_past_mtime ? times->since_ns : rounds_window(scan).since_ns;
    /* An mtime is cut down to whole seconds here, and in a zip to even ones. */
    return times->is_sorted && modified_s > 0 &&
           modified_s < since_ns / SECOND_NS - times->slack_ns / SECOND_NS - 2;
}

void sorted_warn_too_old(struct scan *scan)
{
    warn_unread(scan, "last written before the window, so trusted (--sorted) to hold nothing of it");
}

static struct order_check *new_check(const struct scan *scan, const struct content_profile *profile)
{
    if (profile->layout->times.problem != TIME_PROBLEM_NONE || profile->layout->traits.takes_pieces)
        return NULL;
    return order_check_new(plan_events(scan->job->request.plan)->layout, profile->layout,
                           times_of(scan)->slack_ns);
}

/* One end of the window lies between these offsets. */
struct interval {
    uint64_t low, high;
};

struct bisection {
    struct scan *scan;
    struct reader *reader;
    struct order_check *check;
    struct time_window window;
    struct interval start, end; /* from start.low up to end.high must be read */
    struct outcome outcome;     /* a read that fails here is left for the count to report */
};

static void learn(struct bisection *search, uint64_t offset, const struct order_probe *probe)
{
    const struct query_times *times = times_of(search->scan);
    struct interval *start = &search->start, *end = &search->end;
    if (order_probe_is_before(probe, search->window.since_ns, times->slack_ns))
        start->low = MAX(start->low, probe->first_offset);
    else
        start->high = MIN(start->high, offset);
    if (order_probe_is_after(probe, search->window.until_ns, times->slack_ns))
        end->high = MIN(end->high, probe->last_offset);
    else
        end->low = MAX(end->low, offset);
}

/* Offsets are the text's. */
static bool probe_at(struct bisection *search, uint64_t offset)
{
    static const uint64_t sizes[] = {PROBE_BYTES, LONG_PROBE_BYTES};
    const struct object *object = &search->scan->object;
    uint64_t from = search->scan->text.from + offset;
    for (size_t i = 0; i < LENGTH_OF(sizes) && search->outcome.status == STATUS_OK; i++) {
        uint64_t to = MIN(from + sizes[i], object->size);
        struct bytes piece = reader_peek(search->reader, object, from, to, &search->outcome);
        struct order_probe probe;
        if (order_check_probe(search->check, piece, offset, &probe)) {
            learn(search, offset, &probe);
            return true;
        }
    }
    return false;
}

/* It stops early where a probe shows no time or tells nothing new, which only leaves more to read. */
static void bisect(struct bisection *search, const struct interval *interval)
{
    for (uint64_t size = UINT64_MAX;
         interval->low + FINEST_BYTES < interval->high && interval->high - interval->low < size - size / 4;) {
        size = interval->high - interval->low;
        if (search->check->is_disproved || stop_check(&search->scan->job->stop, NULL) ||
            !probe_at(search, interval->low + size / 2))
            return;
    }
}

static void run_search(struct bisection *search, uint64_t size)
{
    for (uint64_t i = 0; i <= SPREAD_PROBES && !search->check->is_disproved; i++)
        (void)probe_at(search, (size - PROBE_BYTES) / SPREAD_PROBES * i);
    if (search->window.since_ns != INT64_MIN)
        bisect(search, &search->start);
    if (search->window.until_ns != INT64_MAX)
        bisect(search, &search->end);
}

void sorted_narrow(struct scan *scan, struct reader *reader)
{
    const struct content_profile *profile = scan->profile;
    uint64_t base = scan->text.from, size = scan->object.size - base;
    struct time_window window = rounds_window(scan);
    if (!times_of(scan)->is_sorted || size <= SCAN_SMALL_BYTES || scan_needs_one_tally(scan) ||
        (window.since_ns == INT64_MIN && window.until_ns == INT64_MAX))
        return;
    struct bisection search = {scan, reader, new_check(scan, profile), window, {0, size}, {0, size}, {0}};
    if (!search.check)
        return;
    run_search(&search, size);
    uint64_t from = profile->layout->traits.needs_start ? 0 : search.start.low, to = search.end.high;
    if (search.check->is_disproved)
        warn_disproved(scan);
    else if (search.outcome.status == STATUS_OK && from < to && to - from < size &&
             ranges_narrow(&scan->ranges, &(struct byte_range){base + from, base + to}, 1))
        warn_trusted(scan);
    order_check_free(search.check);
}

static void probe_piece(struct sorted_watch *watch, struct scan *scan, const struct content_profile *profile)
{
    const struct query_times *times = times_of(scan);
    struct order_probe probe;
    if (!watch->check && profile)
        watch->check = new_check(scan, profile);
    if (!watch->check || watch->check->is_disproved ||
        !order_check_probe(watch->check, buffer_bytes(&watch->piece), watch->offset - watch->piece.size,
                           &probe))
        return;
    bool is_after = !watch->check->is_disproved &&
                    order_probe_is_after(&probe, rounds_window(scan).until_ns, times->slack_ns);
    watch->probes_after = is_after ? watch->probes_after + 1 : 0;
    if (watch->check->is_disproved)
        warn_disproved(scan);
}

/* Takes the bytes up to the start or the end of a probe, which is the last part of each stride. */
static struct bytes take_step(struct sorted_watch *watch, struct scan *scan,
                              const struct content_profile *profile, struct bytes data)
{
    uint64_t left = STREAM_STRIDE_BYTES - watch->offset % STREAM_STRIDE_BYTES;
    bool is_probed = left <= STREAM_PROBE_BYTES;
    struct bytes step = bytes_first(data, is_probed ? left : left - STREAM_PROBE_BYTES);
    watch->offset += step.size;
    if (is_probed)
        buffer_add(&watch->piece, step);
    if (step.size == left) {
        if (!watch->piece.failed)
            probe_piece(watch, scan, profile);
        buffer_truncate(&watch->piece, 0);
    }
    return bytes_after(data, step.size);
}

struct bytes sorted_watch_pass(struct sorted_watch *watch, struct scan *scan,
                               const struct content_profile *profile, struct bytes data)
{
    if (watch->has_ended)
        return (struct bytes){0};
    const struct example_rules *rules = &scan->job->heading.schema.examples;
    if (!times_of(scan)->is_sorted || rules->context > 0 || scan->job->request.range)
        return data;
    /* The job's other files may meanwhile have shown that this one is too old. */
    if (sorted_is_too_old(scan, object_last_write_s(&scan->object)))
        watch->probes_after = STREAM_PROBES_AFTER;
    else if (times_of(scan)->until_ns == INT64_MAX && rules->order != ORDER_EARLIEST)
        return data;
    struct bytes rest = data;
    while (rest.size > 0 && watch->probes_after < STREAM_PROBES_AFTER)
        rest = take_step(watch, scan, profile, rest);
    const uint8_t *newline = rest.size ? memchr(rest.data, '\n', rest.size) : NULL;
    if (!newline)
        return data;
    watch->has_ended = true;
    warn_trusted(scan);
    return bytes_first(data, (size_t)(newline + 1 - data.data));
}

void sorted_watch_reset(struct sorted_watch *watch)
{
    order_check_free(watch->check);
    buffer_fini(&watch->piece);
    *watch = (struct sorted_watch){0};
}
