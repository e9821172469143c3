/* A scan of a remote object sleeps here until its start has come, so that many are on their way at once. Runs
 * on one worker at a time. */
#include <errno.h>
#include <stdlib.h>

#include "server/engine/event_stream.h"

struct arrival_task {
    struct task task;
    struct scan *scan;
};

/* Objects that are ahead hold their memory while they wait for the first in the order of rows. That one's
 * turn is looked at only once it has had to wait, since each look has the job woken at the next row. */
static bool has_arrived(struct arrival_task *arrival)
{
    struct scan *scan = arrival->scan;
    struct fetch_plan plan = {.needs_only_start =
                                  scan->is_sharded || scan->job->request.query->events.lists_fields};
    if (scan->object.size == 0 || prefetch_start(&scan->object, plan, task_waiter(&arrival->task)))
        return true;
    plan.is_urgent =
        prefetch_lacks_memory(&scan->object) && reorder_has_turn(&scan->job->reorder, scan->slot);
    return plan.is_urgent && prefetch_start(&scan->object, plan, task_waiter(&arrival->task));
}

static enum task_state run(struct task *task, struct worker *worker)
{
    struct arrival_task *arrival = (struct arrival_task *)task;
    struct scan *scan = arrival->scan;
    if (!has_arrived(arrival) || event_stream_must_pause(scan, NULL))
        return TASK_BLOCKED;
    free(arrival);
    struct bytes head =
        reader_peek(worker_reader(worker), &scan->object, 0, scan_head_size(scan), &scan->outcome);
    if (!scan_count(scan, worker, head))
        scan_finish(scan);
    return TASK_DONE;
}

void arrival_start(struct scan *scan, struct worker *worker)
{
    struct arrival_task *arrival = malloc(sizeof *arrival);
    if (arrival) {
        *arrival = (struct arrival_task){.task.run = run, .scan = scan};
        worker_add_first(worker, &arrival->task);
        return;
    }
    outcome_set_errno(&scan->outcome, ENOMEM);
    scan_end_row(scan, (struct bytes){0}, RESULT_NO_FORMAT);
    scan_finish(scan);
}
