/* Landlock: the kernel's own check that the daemon reads nothing but its roots. */
#ifndef HAYRAKE_OPS_CONFINE_H
#define HAYRAKE_OPS_CONFINE_H

#include "server/daemon/net/endpoint.h"
#include "server/input/roots.h"

struct confinement {
    unsigned abi; /* the version of Landlock in force, or 0 */
    int refusal;  /* if 0, the errno value with which the kernel declined */
};

/* From here on, the calling thread and those that it starts may only read under the roots, and remove files
 * from the directories of the Unix endpoints. A kernel without Landlock is no error. */
bool confine(const struct roots *roots, const struct endpoints *const *endpoint_lists, size_t list_count,
             struct confinement *confinement, struct error *error);

#endif
