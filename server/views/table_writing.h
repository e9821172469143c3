/* Writes the rows of a table. Idle workers write slices of a large one ahead, and the report's own thread
 * puts those together in order. Private to the forms of a report. */
#ifndef HAYRAKE_VIEWS_TABLE_WRITING_H
#define HAYRAKE_VIEWS_TABLE_WRITING_H

#include "server/views/report_form.h"

/* Writes the cursor's rows to `part->out` while report_drain(part) holds. `place` is that of the cursor's
 * next row in the whole table. `part` is `whole`, or a copy of only its `struct report`. It runs on several
 * threads at once, and so must not change `whole`. */
typedef void rows_writer(const struct report *whole, struct report *part, struct table_cursor *cursor,
                         size_t place);

/* `fills` is as for table_cursor_init(). */
void report_add_table(struct report *report, const struct table *table, bool fills, rows_writer *write);

#endif
