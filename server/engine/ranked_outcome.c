/* Ranks a row's problems. Runs on any worker. */
#include "server/engine/ranked_outcome.h"

/* A problem is graver the less it says about how much of the content the counts cover. */
static int gravity(const struct outcome *outcome)
{
    switch (outcome_is_shortage(outcome) ? STATUS_UNREADABLE : outcome->status) {
    case STATUS_OK:
        return 0;
    case STATUS_LIMIT: /* counting may have gone on past it, and met any of the others */
        return 1;
    default: /* the content itself is at fault, and may only seem so because of those below */
        return 2;
    case STATUS_CHANGED:
    case STATUS_UNREADABLE:
        return 3;
    case STATUS_CANCELLED:
        return 4;
    }
}

void ranked_outcome_add(struct ranked_outcome *ranked, const struct outcome *outcome, uint64_t offset)
{
    int lead = gravity(outcome) - gravity(&ranked->outcome);
    if (outcome->status != STATUS_OK && (lead > 0 || (lead == 0 && offset < ranked->offset)))
        *ranked = (struct ranked_outcome){*outcome, offset};
}
