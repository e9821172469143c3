/* Opens a log by its path, and checks that it is the same file. Runs on its follower's thread. */
#include "server/follow/log_file.h"

#include <errno.h>
#include <unistd.h>

static int open_same_file(const struct follower *follower, const struct log *log, struct outcome *outcome)
{
    int descriptor = roots_open(follower->settings.roots, log->path, FILE_OPEN_FLAGS, outcome);
    if (descriptor < 0) {
        if (outcome->error_number == ENOENT)
            *outcome = (struct outcome){0};
        return -1;
    }
    struct stat status;
    if (fstat(descriptor, &status) == 0 && status.st_ino == log->inode.number &&
        status.st_dev == log->inode.device)
        return descriptor;
    close(descriptor);
    return -1;
}

bool log_file_hold(struct follower *follower, struct log *log, struct outcome *outcome)
{
    if (log->descriptor < 0)
        logs_set_descriptor(&follower->logs, log, open_same_file(follower, log, outcome));
    return log->descriptor >= 0;
}

bool log_file_open(struct log_file *file, const struct follower *follower, const struct log *log,
                   const struct log_reading *reading)
{
    bool is_closed = log->descriptor < 0 && !log->gone_ns && !log->is_packed;
    file->own_descriptor = is_closed ? open_same_file(follower, log, &(struct outcome){0}) : -1;
    int descriptor = is_closed ? file->own_descriptor : log->descriptor;
    file->has_text = descriptor >= 0 && !log->is_packed;
    return file->has_text && log_text_open(&file->text, descriptor, log->path, reading) &&
           bookmark_fits(&log->bookmark, &file->text);
}

void log_file_close(struct log_file *file)
{
    if (file->has_text)
        log_text_close(&file->text);
    if (file->own_descriptor >= 0)
        close(file->own_descriptor);
}
