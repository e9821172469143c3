/* Lets the paths of a command be read more than once, for --explain, --watch and --tail. For the main thread.
 */
#ifndef HAYRAKE_CLI_TWO_PASSES_H
#define HAYRAKE_CLI_TWO_PASSES_H

#include "server/cli/command.h"

/* Refuses a named pipe, which a later reading would find empty, and would show as a count of 0. */
bool paths_check_no_pipes(const struct command *command, const char *option, struct error *error);

/* Makes standard input a file, by copying it into memory unless it is one. Gives where it starts. */
bool input_keep(const struct command *command, struct reservation *memory, off_t *start, struct error *error);

#endif
