/* The multi-literal search for a large list: the bytes at each place are looked up in a Bloom filter of the
 * keys, and then in a hash table. Its speed hardly depends on the list, and it is made in no time. */
#ifndef HAYRAKE_MATCH_LITERAL_TABLE_H
#define HAYRAKE_MATCH_LITERAL_TABLE_H

#include "server/match/literal_list.h"

/* On Zen 3, Vectorscan scans faster for 3,000 hexadecimal ids and slower for 10,000, and takes 25
 * microseconds and 2.5 KB to compile each. */
#define LITERAL_TABLE_MIN_LITERALS 4096
#define LITERAL_TABLE_BYTES_PER_LITERAL 56 /* at most */

struct literal_table;

/* The list's keys have been chosen, and may be shortened. NULL when out of memory. */
struct literal_table *literal_table_new(struct literal_list *list);
void literal_table_free(struct literal_table *table);

/* LITERAL_TABLE_SLACK_BYTES readable bytes follow the text. */
#define LITERAL_TABLE_SLACK_BYTES (64 + LITERAL_KEY_BYTES)
void literal_table_scan(const struct literal_table *table, const struct literal_scan *scan);

#endif
