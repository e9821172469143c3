/* Measures and keys as the labels of a Prometheus series. Different keys always give different labels, since
 * one repeated series makes Prometheus refuse them all. */
#ifndef HAYRAKE_VIEWS_PROMETHEUS_LABELS_H
#define HAYRAKE_VIEWS_PROMETHEUS_LABELS_H

#include "server/result/sinks/schema.h"

/* Adds a valid name for each of the schema's keys, which is none of the others, nor `measure` or `query`.
 * False when out of memory. */
bool prometheus_name_keys(const struct schema *schema, struct string_list *names);

/* Adds NAME="TEXT". Text that is empty, or that has to be escaped to be safe, also gets NAME_hex="0x..." with
 * its bytes. */
void prometheus_add_label(struct buffer *out, const char *name, struct bytes text);
/* Adds a comma and a label for each key that is not null. */
void prometheus_add_keys(struct buffer *out, const struct string_list *names, const struct bytes *keys);

#endif
