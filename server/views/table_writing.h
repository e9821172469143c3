/* Writes the rows of a table. Idle workers write slices of a large one ahead, and the report's own thread
 * puts those together in order. Private to the forms of a report. */
#ifndef HAYRAKE_VIEWS_TABLE_WRITING_H
#define HAYRAKE_VIEWS_TABLE_WRITING_H

#include "server/views/report_form.h"

/* Writes rows to `part->out` while report_drain(part) holds, the first of which has that place in the table.
 * `part` is the report, or a copy of its `struct report`. It runs on several threads at once, and changes
 * nothing of the report itself, which is `whole`. */
typedef void rows_writer(const struct report *whole, struct report *part, struct table_cursor *cursor,
                         size_t place);

/* `fills` is as for table_cursor_init(). */
void report_add_table(struct report *report, const struct table *table, bool fills, rows_writer *write);

#endif
