/* A job's first task: walks its paths, and adds a scan for each file. */
#ifndef HAYRAKE_ENGINE_WALKER_H
#define HAYRAKE_ENGINE_WALKER_H

#include "server/schedule/pool.h"

/* `task` is a job's `walker`. */
enum task_state walker_run(struct task *task, struct worker *worker);

#endif
