/* For --sorted: reads the times in short pieces of a content, and checks that they are in order. A content is
 * in order if no event is later, by more than the slack, than any that follows it. One thread uses a check at
 * a time. */
#ifndef HAYRAKE_LAYOUTS_ORDER_CHECK_H
#define HAYRAKE_LAYOUTS_ORDER_CHECK_H

#include "server/layouts/layout.h"

#define ORDER_MAX_PROBES 128

/* The events with times in one piece. */
struct order_probe {
    uint64_t first_offset, last_offset; /* where the first and the last of them start */
    int64_t earliest_ns, latest_ns;
};

struct order_check {
    bool is_disproved;

    /* Private. */
    const struct layout_profile *profile;
    struct layout_reader *reader;
    int64_t slack_ns;
    struct order_probe probes[ORDER_MAX_PROBES];
    size_t probe_count;
};

/* `plan` reads times, and it and `profile` outlive the check. NULL when out of memory. */
struct order_check *order_check_new(const struct layout_plan *plan, const struct layout_profile *profile,
                                    int64_t slack_ns);
void order_check_free(struct order_check *check);

/* `piece` stands at `offset` in the content, and may start and end inside a line. False if it shows no time.
 * Pieces may come in any order. */
bool order_check_probe(struct order_check *check, struct bytes piece, uint64_t offset,
                       struct order_probe *probe);

/* Whether order implies that the probe's first event, and all before it, are earlier than `since_ns`. */
bool order_probe_is_before(const struct order_probe *probe, int64_t since_ns, int64_t slack_ns);
/* Whether it implies that the probe's last event, and all after it, are at `until_ns` or later. */
bool order_probe_is_after(const struct order_probe *probe, int64_t until_ns, int64_t slack_ns);

#endif
