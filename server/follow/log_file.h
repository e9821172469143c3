/* Opens the file of a log that a follower has listed. */
#ifndef HAYRAKE_FOLLOW_LOG_FILE_H
#define HAYRAKE_FOLLOW_LOG_FILE_H

#include "server/follow/follower.h"

/* Gives the log a descriptor, unless it has one. False, with no problem, if its name has just gone or is
 * another file's: the next pass will find it. */
bool log_file_hold(struct follower *follower, struct log *log, struct outcome *outcome);

/* For a look at the text of another log than the one that is being counted. */
struct log_file {
    struct log_text text;

    /* Private. */
    int own_descriptor;
    bool has_text;
};

/* False unless the file is there, is not compressed, and still has the text that was counted in it.
 * log_file_close() must follow either way. */
bool log_file_open(struct log_file *file, const struct follower *follower, const struct log *log,
                   const struct log_reading *reading);
void log_file_close(struct log_file *file);

#endif
