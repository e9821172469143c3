/* How the count of one file or archive member ended. */
#ifndef HAYRAKE_BASE_STATUS_H
#define HAYRAKE_BASE_STATUS_H

#include <errno.h>

#include "proto/base/bytes.h"

enum status {
    STATUS_OK,
    STATUS_SKIPPED,
    STATUS_TRUNCATED,
    STATUS_CORRUPT,
    STATUS_TRAILING_DATA,
    STATUS_CHANGED,
    STATUS_UNREADABLE,
    STATUS_UNSUPPORTED,
    STATUS_UNPARSED,
    STATUS_LIMIT,
    STATUS_CANCELLED,
    STATUS_COUNT
};

const char *status_name(enum status status);
bool status_parse(struct bytes name, enum status *status);

static inline bool status_is_complete(enum status status)
{
    return status == STATUS_OK || status == STATUS_SKIPPED;
}

/* A status and its cause. A zeroed outcome is `ok`. */
struct outcome {
    enum status status;
    char detail[320];
    int error_number; /* the errno value behind it, or 0 */
};

/* Whether memory ran out, so that the count stopped, and may succeed another time. Past other limits it goes
 * on. */
static inline bool outcome_is_shortage(const struct outcome *outcome)
{
    return outcome->status == STATUS_LIMIT && outcome->error_number == ENOMEM;
}

/* These keep the first problem, which is the cause of any later one: they change only an `ok`. */
__attribute__((format(printf, 3, 4))) void outcome_set(struct outcome *outcome, enum status status,
                                                       const char *format, ...);
/* A `limit` for want of memory. `detail` names the option. */
void outcome_set_shortage(struct outcome *outcome, const char *detail);
/* `unreadable`, with the system's words for the (positive) errno value. ENOMEM is a shortage. */
void outcome_set_errno(struct outcome *outcome, int number);
void outcome_adopt(struct outcome *outcome, const struct outcome *other);

#endif
