/* How the count of one file or archive member ended. Runs on any thread. */
#include "proto/base/status.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

#include "proto/base/error.h"

static const char *const names[STATUS_COUNT] = {
    [STATUS_OK] = "ok",
    [STATUS_SKIPPED] = "skipped",
    [STATUS_TRUNCATED] = "truncated",
    [STATUS_CORRUPT] = "corrupt",
    [STATUS_TRAILING_DATA] = "trailing-data",
    [STATUS_CHANGED] = "changed",
    [STATUS_UNREADABLE] = "unreadable",
    [STATUS_UNSUPPORTED] = "unsupported",
    [STATUS_UNPARSED] = "unparsed",
    [STATUS_LIMIT] = "limit",
    [STATUS_CANCELLED] = "cancelled",
};

const char *status_name(enum status status)
{
    return names[status];
}

bool status_parse(struct bytes name, enum status *status)
{
    for (enum status candidate = STATUS_OK; candidate < STATUS_COUNT; candidate++) {
        if (bytes_equal(name, bytes_of(names[candidate]))) {
            *status = candidate;
            return true;
        }
    }
    return false;
}

void outcome_set(struct outcome *outcome, enum status status, const char *format, ...)
{
    if (outcome->status != STATUS_OK)
        return;
    outcome->status = status;
    outcome->error_number = 0;
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(outcome->detail, sizeof outcome->detail, format, arguments);
    va_end(arguments);
}

void outcome_set_shortage(struct outcome *outcome, const char *detail)
{
    if (outcome->status != STATUS_OK)
        return;
    outcome_set(outcome, STATUS_LIMIT, "%s", detail);
    outcome->error_number = ENOMEM;
}

void outcome_set_errno(struct outcome *outcome, int number)
{
    if (outcome->status != STATUS_OK)
        return;
    char room[sizeof outcome->detail];
    if (number == ENOMEM)
        outcome_set_shortage(outcome, ERROR_NO_MEMORY);
    else
        outcome_set(outcome, STATUS_UNREADABLE, "%s", strerror_r(number, room, sizeof room));
    outcome->error_number = number;
}

void outcome_adopt(struct outcome *outcome, const struct outcome *other)
{
    if (outcome->status == STATUS_OK && other->status != STATUS_OK)
        *outcome = *other;
}
