/* The parts of a query in plain words, for a reader who did not write it. Users' text is escaped. */
#ifndef HAYRAKE_VIEWS_PLAIN_WORDS_H
#define HAYRAKE_VIEWS_PLAIN_WORDS_H

#include "server/result/table.h"

/* Adds "99th percentile of took_ms". With `is_first` it has a capital, unless it is the user's own name. */
void plain_add_measure(struct buffer *out, const struct schema *schema, size_t measure, bool is_first);
/* Adds "status", or "level" for `_level`. */
void plain_add_field(struct buffer *out, struct bytes name);
/* Adds " by method and status", or nothing. */
void plain_add_keys(struct buffer *out, const struct schema *schema);
/* Adds "hour" or "15 minutes". */
void plain_add_period(struct buffer *out, struct period period);
/* Adds " per hour", or " in each hour", since an average "per hour" would be read as a rate. */
void plain_add_interval(struct buffer *out, struct period period, bool adds_up);
/* Adds "2026-03-01 14:00", with its seconds if it has any. */
void plain_add_time(struct buffer *out, int64_t time_ns, const struct zone *zone);
/* Adds "Events and total bytes per hour by status". `table` may be NULL. */
void plain_add_title(struct buffer *out, const struct schema *schema, const struct table *table);

/* Whether a field's name, such as "body_bytes_sent" or "statusCode", has one of `words`, which spaces part.
 */
bool name_has_word(struct bytes name, const char *words);

#endif
