/* Finds the conditions of a sample that only echo another one. If one host fails, its address and its rack
 * stand out too, but they follow from the host, and tell nothing more. */
#ifndef HAYRAKE_RESULT_EXPLAIN_ECHOES_H
#define HAYRAKE_RESULT_EXPLAIN_ECHOES_H

#include "server/result/explain/sample_table.h"

/* Sets `is_echo`, by condition, for the echoes of `cause`, and adds to `count` for each that was not set.
 * False when out of memory. */
bool echoes_mark(const struct sample_table *table, uint32_t cause, bool *is_echo, size_t *count);

#endif
