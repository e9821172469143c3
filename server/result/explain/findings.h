/* The result of --explain: the suspects that stand out by their exact counts, best first, without those that
 * only repeat another. One thread uses an explanation at a time. */
#ifndef HAYRAKE_RESULT_EXPLAIN_FINDINGS_H
#define HAYRAKE_RESULT_EXPLAIN_FINDINGS_H

#include "proto/query/query.h"
#include "server/result/sinks/contrast.h"

#define EXPLAIN_DEFAULT_FINDINGS 10

struct finding {
    struct expression filter;
    uint64_t events[SIDES];
};

/* A zeroed one has no findings. */
struct explanation {
    uint64_t events[SIDES];
    struct finding *findings;
    size_t count, capacity;
};

/* From a second pass. */
bool explanation_make(struct explanation *explanation, const struct query *query,
                      const struct contrast *contrast, struct error *error);
bool explanation_add(struct explanation *explanation, struct bytes filter, const uint64_t *events,
                     struct error *error);
void explanation_fini(struct explanation *explanation);

/* "new" or "gone" for a kind of message that only one side has; else NULL. */
const char *finding_mark(const struct finding *finding);

/* What a finding says of one field. */
struct finding_part {
    struct bytes field;
    struct bytes value;       /* its `data` is NULL for a range, and for a field that is missing */
    struct bytes least, most; /* of a range; one may be open, and has NULL `data` */
    bool is_quantity;         /* it is compared as a number */
};

#define FINDING_MAX_PARTS 8
/* Returns their number, which is 0 if the filter is no plain list of such parts. They point into it. */
size_t finding_parts(const struct finding *finding, struct finding_part parts[FINDING_MAX_PARTS]);
/* Adds ">=10", "<=20" or "10..20". */
void finding_add_range(struct buffer *out, const struct finding_part *part);

#endif
