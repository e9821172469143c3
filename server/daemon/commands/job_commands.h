/* JOB START, STATUS, RESULT, CANCEL, FORGET and LIST. For the loop's thread alone. */
#ifndef HAYRAKE_COMMANDS_JOB_COMMANDS_H
#define HAYRAKE_COMMANDS_JOB_COMMANDS_H

#include "server/daemon/commands/call.h"

command_handler job_commands_run;

#endif
