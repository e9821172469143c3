/* Numbers as people say them: "1.2 GiB", "350 ms", "12,345". A number has a unit only if the name of its
 * field states one. */
#ifndef HAYRAKE_VIEWS_QUANTITY_H
#define HAYRAKE_VIEWS_QUANTITY_H

#include "server/result/value.h"

/* Zeroed, it is none. */
struct quantity_unit {
    bool is_bytes;
    uint64_t duration_ns; /* or 0 */
};

struct quantity_unit unit_of_name(struct bytes name);
struct quantity_unit unit_of_measure(const struct schema *schema, size_t measure);

/* A multiple of a unit, such as MiB. */
struct multiple {
    const char *name; /* NULL if there is no unit */
    double size;      /* in that unit */
};
/* The one that suits `number`. */
struct multiple unit_multiple_for(struct quantity_unit unit, double number);

/* Adds it with three digits, or with all that stand before the point. */
void quantity_add(struct buffer *out, double number, struct quantity_unit unit);
/* The same for any value, of which only a number is rounded. A text is escaped. */
void quantity_add_value(struct buffer *out, struct value value, struct quantity_unit unit,
                        const struct schema *schema);

#endif
