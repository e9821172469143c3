/* What a command's handler is given. For the loop's thread alone. */
#ifndef HAYRAKE_COMMANDS_CALL_H
#define HAYRAKE_COMMANDS_CALL_H

#include <strings.h>

#include "server/daemon/commands/session.h"

/* One request, while its command runs. */
struct call {
    struct session *session;
    const struct session_setup *setup;
    const struct bytes *arguments; /* the words after the command */
    size_t argument_count;
    struct buffer *out;
    struct refusal *refusal;
    struct request_log_entry *entry;
    bool must_wait; /* set by a command that has not replied, and is to be run again when there is news */
};

/* Writes the reply, or returns false with the refusal set. */
typedef bool command_handler(struct call *call);

/* Whether `word` is `name`, in any case. */
static inline bool command_word_is(struct bytes word, const char *name)
{
    return word.size == strlen(name) && strncasecmp((const char *)word.data, name, word.size) == 0;
}

#endif
