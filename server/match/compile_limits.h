/* What bounds one compile of a query's patterns, and which bound it met. */
#ifndef HAYRAKE_MATCH_COMPILE_LIMITS_H
#define HAYRAKE_MATCH_COMPILE_LIMITS_H

#include <stdbool.h>

#include "server/system/stop.h"

/* Zeroed, only --max-memory bounds it. */
struct compile_limits {
    /* Or NULL. It is looked at between patterns, and during the compile alone. */
    struct stop *stop;

    /* The compile succeeded in form only: every count with it is `cancelled`, so it should not be kept. */
    bool was_stopped;
    /* The compile failed for want of memory that others hold, so it may succeed later. */
    bool lacked_memory;
};

#endif
