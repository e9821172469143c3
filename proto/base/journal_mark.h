/* How a journal's text tells the layouts an entry's priority, which journalctl's lines do not show. */
#ifndef HAYRAKE_BASE_JOURNAL_MARK_H
#define HAYRAKE_BASE_JOURNAL_MARK_H

/* If the query reads events, the first line of each entry starts with this byte and one more: the entry's
 * PRIORITY, from '0' to '7', or '-' if it has none. */
#define JOURNAL_PRIORITY_MARK 0x1f

#endif
