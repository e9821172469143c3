#include "server/layouts/order_check.h"

#include <stdlib.h>

#include "server/layouts/syntax/words.h"

#define MAX_EVENT_BYTES MIB /* more than any piece */
#define MAX_TRIES 8

struct order_check *order_check_new(const struct layout_plan *plan, const struct layout_profile *profile,
                                    int64_t slack_ns)
{
    struct order_check *check = malloc(sizeof *check);
    struct layout_reader *reader = check ? layout_reader_new(plan, MAX_EVENT_BYTES) : NULL;
    if (!reader) {
        free(check);
        return NULL;
    }
    *check = (struct order_check){.profile = profile, .reader = reader, .slack_ns = slack_ns};
    return check;
}

void order_check_free(struct order_check *check)
{
    if (check)
        layout_reader_free(check->reader);
    free(check);
}

/* Whether `later_ns` is more than the slack after `earlier_ns`. Either may be an open end of the window. */
static bool is_well_after(int64_t later_ns, int64_t earlier_ns, int64_t slack_ns)
{
    return later_ns > earlier_ns && (uint64_t)later_ns - (uint64_t)earlier_ns > (uint64_t)slack_ns;
}

/* Both ask it of every event in the probe, so that one stray time cuts nothing off. */
bool order_probe_is_before(const struct order_probe *probe, int64_t since_ns, int64_t slack_ns)
{
    return is_well_after(since_ns, probe->latest_ns, slack_ns);
}

bool order_probe_is_after(const struct order_probe *probe, int64_t until_ns, int64_t slack_ns)
{
    return is_well_after(probe->earliest_ns, until_ns, slack_ns);
}

static struct block whole_lines_of(struct bytes piece, uint64_t offset)
{
    const uint8_t *first = find_byte(piece, '\n');
    if (!first)
        return (struct block){0};
    const uint8_t *last = memrchr(piece.data, '\n', piece.size);
    size_t skipped = offset == 0 ? 0 : (size_t)(first + 1 - piece.data);
    piece = bytes_first(piece, (size_t)(last + 1 - piece.data));
    return (struct block){bytes_after(piece, skipped), offset + skipped, 1, BLOCK_INSIDE, .last = true};
}

static void add_batch(struct order_check *check, const struct event_batch *batch, struct order_probe *probe)
{
    for (size_t i = 0; i < batch->count; i++) {
        int64_t time_ns = batch->times_ns[i];
        uint64_t offset = batch->events[i].offset;
        /* A repeated hour is read as the earlier both times, which says nothing of the order. */
        if (batch->fits[i] != EVENT_FITS || batch->time_readings[i] != TIME_READ)
            continue;
        /* An event of a container's quiet stream comes only once that stream goes on. */
        check->is_disproved |=
            offset > probe->last_offset && is_well_after(probe->latest_ns, time_ns, check->slack_ns);
        probe->first_offset = offset < probe->first_offset ? offset : probe->first_offset;
        probe->last_offset = offset > probe->last_offset ? offset : probe->last_offset;
        probe->earliest_ns = time_ns < probe->earliest_ns ? time_ns : probe->earliest_ns;
        probe->latest_ns = time_ns > probe->latest_ns ? time_ns : probe->latest_ns;
    }
}

static bool contradicts(const struct order_probe *ahead, const struct order_probe *behind, int64_t slack_ns)
{
    return ahead->last_offset < behind->first_offset &&
           is_well_after(ahead->latest_ns, behind->earliest_ns, slack_ns);
}

/* Only a stream, whose probes come in order, can fill the list. Its last entry then stands for all the rest.
 */
static void remember(struct order_check *check, const struct order_probe *probe)
{
    for (size_t i = 0; i < check->probe_count; i++) {
        check->is_disproved |= contradicts(&check->probes[i], probe, check->slack_ns) ||
                               contradicts(probe, &check->probes[i], check->slack_ns);
    }
    if (check->probe_count < ORDER_MAX_PROBES)
        check->probes[check->probe_count++] = *probe;
    else if (probe->latest_ns > check->probes[ORDER_MAX_PROBES - 1].latest_ns)
        check->probes[ORDER_MAX_PROBES - 1] = *probe;
}

static bool read_piece(struct order_check *check, struct bytes piece, uint64_t offset,
                       struct order_probe *probe)
{
    struct block block = whole_lines_of(piece, offset);
    *probe = (struct order_probe){UINT64_MAX, 0, INT64_MAX, INT64_MIN};
    if (block.rest.size == 0)
        return false;
    layout_begin(check->reader, check->profile, offset == 0);
    for (struct event_batch *batch; (batch = layout_split(check->reader, &block));) {
        layout_extract(check->reader, NULL, batch->count);
        add_batch(check, batch, probe);
    }
    return probe->first_offset != UINT64_MAX && !layout_failed(check->reader);
}

/* A piece that starts inside a CSV's quotes is misread from end to end, so it is tried from the next lines.
 */
bool order_check_probe(struct order_check *check, struct bytes piece, uint64_t offset,
                       struct order_probe *probe)
{
    for (size_t tries = 1; !read_piece(check, piece, offset, probe); tries++) {
        offset += take_until(&piece, '\n').size + 1;
        if (piece.size == 0 || check->profile->traits.cut == LAYOUT_CUT_ANYWHERE || tries == MAX_TRIES)
            return false;
    }
    remember(check, probe);
    return true;
}
