/* The named columns of a CSV file or a W3C log, and which of them a query wants. */
#ifndef HAYRAKE_LAYOUTS_SCAN_HEADER_H
#define HAYRAKE_LAYOUTS_SCAN_HEADER_H

#include "server/layouts/scan/keys.h"
#include "server/layouts/scan/wanted.h"

/* A zeroed header has no columns, and must be bound before its picks are read. They are NULL if memory ran
 * out. */
struct header {
    struct bytes line; /* as it is written, to know it when it comes again */
    struct bytes *names;
    size_t count, capacity;
    size_t width; /* of a table's rows, whose columns also have numbers; else 0 */
    struct text_arena text;
    struct reservation memory; /* for the names and the picks */

    /* In the order of the columns, and ended by one of column UINT64_MAX. */
    struct pick {
        uint64_t column;
        struct key_target target;
    } * picks;
};

void header_fini(struct header *header);

/* Both copy their text. */
void header_start(struct header *header, struct bytes line);
void header_add(struct header *header, struct bytes name);
/* Whether memory ran out since header_start(). */
bool header_failed(const struct header *header);

/* The first column of that name, whatever the case and surrounding spaces of either; or `count`. */
size_t header_find(const struct header *header, struct bytes name);

bool header_declares(const struct header *header, const struct layout_field *field);

/* Fills in the picks. If `by_number`, the plan's numbered columns are among them. */
void header_bind(struct header *header, const struct layout_plan *plan, const struct keys *keys,
                 bool by_number);

#endif
