/* The stage that gives named groups their values. */
#ifndef HAYRAKE_EXECUTE_CAPTURES_H
#define HAYRAKE_EXECUTE_CAPTURES_H

#include "server/execute/hits.h"

/* Fills the columns of the fields that are named groups. It follows the layout's fields and the hits. */
void captures_find(struct stage *stage, const struct hits *hits);

#endif
