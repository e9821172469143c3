/* hayrake --merge: joins the JSON results of shards into the result of one run. */
#ifndef HAYRAKE_CLI_MERGE_H
#define HAYRAKE_CLI_MERGE_H

#include "server/cli/printer.h"

/* `files` holds at least one name; "-" is standard input. `total_only` is the merge's own --total. */
enum exit_status merge_run(const struct string_list *files, bool total_only,
                           const struct printer_settings *printing);

#endif
