/* Landlock: the kernel's own check that the daemon reads nothing but its roots. For the main thread, before
 * any ring exists, or any other thread but a fetcher's. */
#ifndef HAYRAKE_OPS_CONFINE_H
#define HAYRAKE_OPS_CONFINE_H

#include "server/input/roots.h"

enum confinement_right {
    GRANT_READ,        /* list the directory and read its files, at any depth */
    GRANT_READ_FILES,  /* the same, without listing */
    GRANT_WRITE_FILES, /* make, read, write and remove files, for the directory of --state */
    GRANT_REMOVE_FILES /* for the directory of a Unix socket */
};

/* A zeroed one stands for a process that was told not to confine itself. */
struct confinement {
    unsigned abi; /* the version of Landlock in force, or 0 */
    int refusal;  /* if `abi` is 0, the errno value with which the kernel declined */

    /* Private. */
    int ruleset, failure;
};

/* Call these in this order. A kernel without Landlock is no error, and any other failure is reported by the
 * last. */
void confinement_begin(struct confinement *confinement);
/* `directory` is a descriptor, which stays the caller's. */
void confinement_grant(struct confinement *confinement, int directory, enum confinement_right right);
/* The same by name. A directory that cannot be opened is passed over. */
void confinement_grant_path(struct confinement *confinement, const char *path, enum confinement_right right);
/* From here on, the calling thread and those that it starts may only do what was granted. It fails if that
 * has made one of `roots` unreadable. */
bool confinement_enforce(struct confinement *confinement, const struct roots *roots, struct error *error);

#endif
