/* The protocol's commands. For the loop's thread alone. */
#ifndef HAYRAKE_COMMANDS_COMMANDS_H
#define HAYRAKE_COMMANDS_COMMANDS_H

#include "server/daemon/commands/session.h"

/* One request, while its command runs. */
struct call {
    struct session *session;
    struct service *service;
    const struct bytes *arguments; /* the words after the command */
    size_t argument_count;
    struct buffer *out;
    struct refusal *refusal;
    struct request_log_entry *entry;
    bool must_wait; /* set by a command that has not replied, and is to be run again when there is news */
};

/* Writes the reply, or returns false with the refusal set. */
typedef bool command_handler(struct call *call);

/* Runs the request that the session has just parsed. False if it has to wait, and be run again. */
bool commands_run(struct session *session);

/* Whether `word` is `name`, in any case. */
bool command_word_is(struct bytes word, const char *name);

#endif
