/* A job's last task, if anything changed under it: looks for a rotation that ran through the count. */
#ifndef HAYRAKE_ENGINE_FINAL_CHECK_H
#define HAYRAKE_ENGINE_FINAL_CHECK_H

#include "server/input/recheck.h"
#include "server/schedule/pool.h"

/* Zeroed before first use. */
struct final_check {
    struct task task;
    struct recheck *recheck;
    bool has_run;
    /* The row to add, unless the outcome is `ok`. */
    const char *path;
    struct outcome outcome;
};

/* When the job's other tasks are done. True if its task must now run; false if it has, or need not. */
bool final_check_prepare(struct final_check *check, const struct walk_settings *walking);
/* After that. A check that found nothing but could not look at every file that it needed is a doubt: it gives
 * a `changed` outcome, or with --lenient a warning. */
void final_check_conclude(struct final_check *check, const struct walk_settings *walking,
                          struct warnings *warnings);
void final_check_fini(struct final_check *check);

#endif
