/* Runs a recheck in turns. Runs on one worker at a time. */
#include "server/engine/final_check.h"

#include <errno.h>

#define UNCHECKED "files changed during the count, and there were too many to check them all for a rotation"

static enum task_state run(struct task *task, struct worker *worker)
{
    struct final_check *check = (struct final_check *)task;
    while (recheck_next(check->recheck, &check->path, &check->outcome) == RECHECK_AGAIN) {
        if (worker_should_yield(worker))
            return TASK_AGAIN;
    }
    return TASK_DONE;
}

bool final_check_prepare(struct final_check *check, const struct walk_settings *walking)
{
    const struct sightings *sightings = walking->sightings;
    if (check->has_run || !recheck_is_needed(sightings))
        return false;
    *check = (struct final_check){
        .task.run = run, .recheck = recheck_new(walking), .has_run = true, .path = sightings->first->path};
    if (!check->recheck)
        outcome_set_errno(&check->outcome, ENOMEM);
    return check->recheck != NULL;
}

void final_check_conclude(struct final_check *check, const struct walk_settings *walking,
                          struct warnings *warnings)
{
    const struct sightings *sightings = walking->sightings;
    if (!check->has_run || check->outcome.status != STATUS_OK || !sightings->saw_change ||
        recheck_was_thorough(check->recheck))
        return;
    check->path = sightings->first->path;
    if (walking->query->is_lenient)
        warnings_add_general(warnings, UNCHECKED);
    else
        outcome_set(&check->outcome, STATUS_CHANGED, UNCHECKED "; count fewer at a time, or give --lenient");
}

void final_check_fini(struct final_check *check)
{
    recheck_free(check->recheck);
}
