/* hayrake --watch: asks again and again. On a terminal each result takes the place of the last, and otherwise
 * it follows it. */
#ifndef HAYRAKE_CLI_WATCH_H
#define HAYRAKE_CLI_WATCH_H

#include "server/cli/printer.h"

struct watch_settings {
    uint64_t interval_ms;
    struct query *query; /* its window moves on before each round */
    const struct printer_settings *printing;
    enum exit_status (*count)(void *context, const struct printer_settings *printing);
    void *context;
};

/* Returns after an interrupt, with the status of the last round that was shown; or if the first round cannot
 * run, or a result cannot be written. */
enum exit_status watch_run(const struct watch_settings *settings);

#endif
