/* How an entry of the query's option table writes its value back. Private to the query*.c files. */
#ifndef HAYRAKE_QUERY_QUERY_WORDS_H
#define HAYRAKE_QUERY_QUERY_WORDS_H

#include "proto/query/query.h"

/* For an option's own writer: one word, --NAME=VALUE. */
__attribute__((format(printf, 3, 4))) void
option_writer_printf(struct option_writer *writer, const struct option_spec *spec, const char *format, ...);
void option_writer_add(struct option_writer *writer, const struct option_spec *spec, struct bytes value);
/* The same for an expression as it was typed, but with its times absolute. */
void option_writer_add_expression(struct option_writer *writer, const struct option_spec *spec,
                                  const struct query *query, const struct expression *expression);
/* For content that only a daemon is sent: the word that stands for it everywhere else. */
bool option_writer_is_for_daemon(const struct option_writer *writer);
bool option_writer_is_description(const struct option_writer *writer);
void option_writer_add_digest(struct option_writer *writer, struct bytes name, struct wide_hash digest);

/* Writers for the common fields. Each writes nothing for a field that is zero. */
option_write write_flag;    /* bool */
option_write write_number;  /* uint64_t */
option_write write_seconds; /* uint64_t, in milliseconds */
option_write write_choice;  /* an enum */
option_write write_text;    /* char * */
option_write write_list;    /* struct string_list */
option_write write_set;     /* struct string_list, in which neither order nor repeats matter */

#endif
