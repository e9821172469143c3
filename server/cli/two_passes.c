/* Runs on the main thread. */
#include "server/cli/two_passes.h"

#include <errno.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "server/system/clock.h"
#include "server/system/write.h"

#define PIECE_BYTES (64 * KIB)
#define RESERVED_STEP_BYTES MIB
#define ADVICE "; save it to a file, and name that"

static bool check_not_pipe(const char *path, const char *option, struct error *error)
{
    struct stat status;
    return stat(path, &status) != 0 || !S_ISFIFO(status.st_mode) ||
           error_set(error, "%s cannot read %s again, since it is a pipe; name a file", option,
                     excerpt_of(bytes_of(path)).text);
}

bool paths_check_no_pipes(const struct command *command, const char *option, struct error *error)
{
    const struct string_list *paths = &command->query.paths;
    for (size_t i = 0; i < paths->count; i++) {
        if (!check_not_pipe(string_list_text(paths, i), option, error))
            return false;
    }
    return !command->path_list || command->has_read_list || check_not_pipe(command->path_list, option, error);
}

static bool wait_for_input(uint64_t deadline_ns, struct error *error)
{
    for (struct pollfd input = {.fd = STDIN_FILENO, .events = POLLIN};
         !deadline_ns || clock_now_ns() < deadline_ns;) {
        if (poll(&input, 1, 100) != 0)
            return true;
    }
    return error_set(error,
                     "--explain needs all of standard input, and the time allowed by --timeout ran out");
}

/* It may take half of --max-memory, which leaves the rest for the count. */
static bool copy_input(const struct command *command, int copy, struct reservation *memory,
                       struct error *error)
{
    uint8_t piece[PIECE_BYTES];
    for (uint64_t size = 0; wait_for_input(command->printing.deadline_ns, error);) {
        ssize_t got = read(STDIN_FILENO, piece, sizeof piece);
        if (got == 0)
            return true;
        if (got < 0 && (errno == EINTR || errno == EAGAIN))
            continue;
        if (got < 0)
            return error_set(error, "cannot read standard input: %s", error_text_of(errno));
        size += (uint64_t)got;
        if (size > command->engine.memory_bytes / 2 ||
            (size > memory->bytes && !reservation_add(memory, RESERVED_STEP_BYTES)))
            return error_set(error, "--explain reads its input twice, and standard input is larger than half "
                                    "of --max-memory" ADVICE);
        int failure = write_all(copy, (struct bytes){piece, (size_t)got});
        if (failure)
            return error_set(error, "--explain cannot keep standard input: %s" ADVICE,
                             error_text_of(failure));
    }
    return false;
}

bool input_keep(const struct command *command, struct reservation *memory, off_t *start, struct error *error)
{
    struct stat status;
    if (fstat(STDIN_FILENO, &status) == 0 && S_ISREG(status.st_mode) &&
        (*start = lseek(STDIN_FILENO, 0, SEEK_CUR)) >= 0)
        return true;
    *start = 0;
    int copy = memfd_create("input", MFD_CLOEXEC);
    if (copy < 0)
        return error_set(error, "--explain cannot keep standard input: %s" ADVICE, error_text_of(errno));
    bool good = copy_input(command, copy, memory, error) &&
                (dup2(copy, STDIN_FILENO) >= 0 ||
                 error_set(error, "--explain cannot keep standard input: %s", error_text_of(errno)));
    (void)close(copy);
    return good;
}
