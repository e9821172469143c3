/* Runs a program that prints credentials. Runs on the keyring's thread. */
#include "server/input/s3/credential_sources.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

/* It may wait for a person to sign in. */
#define TIMEOUT_NS (300 * NS_PER_SECOND)
#define TICK_MS 20

/* What it says on standard error may hold secrets, so only a terminal gets that. Returns an errno value. */
static int spawn(pid_t *child, const char *command, const char *argument, int output)
{
    const char *const words[] = {"sh", "-c", command, "sh", argument, NULL};
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t none, all;
    sigemptyset(&none);
    sigfillset(&all);
    (void)posix_spawn_file_actions_init(&actions);
    (void)posix_spawnattr_init(&attributes);
    bool is_short = posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO) ||
                    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0) ||
                    (!isatty(STDERR_FILENO) &&
                     posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0)) ||
                    posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1) ||
                    posix_spawnattr_setsigmask(&attributes, &none) ||
                    posix_spawnattr_setsigdefault(&attributes, &all) ||
                    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
    int failure = is_short
                      ? ENOMEM
                      : posix_spawn(child, "/bin/sh", &actions, &attributes, (char *const *)words, environ);
    (void)posix_spawn_file_actions_destroy(&actions);
    (void)posix_spawnattr_destroy(&attributes);
    return failure;
}

/* Takes what has come, after waiting a moment. At the end, `input` becomes one that poll() ignores. */
static bool read_some(struct pollfd *input, int wait_ms, struct buffer *output)
{
    uint8_t piece[4 * KIB];
    if (poll(input, 1, wait_ms) <= 0)
        return false;
    ssize_t size = read(input->fd, piece, sizeof piece);
    if (size > 0)
        buffer_add(output, (struct bytes){piece, (size_t)size});
    else
        input->fd = -1;
    return size > 0 && !output->failed;
}

/* It waits for the program and not for the end of its output, which a helper of the program may hold open.
 * False if the program had to be killed. */
static bool collect(pid_t child, int pipe, struct stop *stop, struct buffer *output, int *status)
{
    struct pollfd input = {.fd = pipe, .events = POLLIN};
    for (uint64_t until_ns = clock_now_ns() + TIMEOUT_NS; waitpid(child, status, WNOHANG) == 0;) {
        if (output->failed || stop_check(stop, NULL) || clock_now_ns() > until_ns) {
            (void)kill(child, SIGKILL);
            (void)waitpid(child, status, 0);
            return false;
        }
        (void)read_some(&input, input.fd < 0 ? 1 : TICK_MS, output);
    }
    while (read_some(&input, 0, output))
        continue;
    return !output->failed;
}

bool credentials_from_process(const struct credential_search *search, const char *command,
                              const char *argument, const char *source)
{
    int ends[2], status = 0;
    if (pipe2(ends, O_CLOEXEC) != 0)
        return error_set(search->error, "cannot run %s: %s", source, error_text_of(errno));
    pid_t child;
    int failure = spawn(&child, command, argument, ends[1]);
    close(ends[1]);
    struct buffer output = {.limit = CREDENTIALS_MAX_ANSWER_BYTES};
    bool good = false;
    if (failure)
        error_write(search->error, "cannot run %s: %s", source, error_text_of(failure));
    else if (!collect(child, ends[0], search->stop, &output, &status))
        error_write(search->error, "%s printed too much, or did not end within five minutes", source);
    else if (status != 0)
        error_write(search->error, "%s failed with status %d; run it by hand to see why", source,
                    WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status));
    else
        good = credentials_read_json(search->found, buffer_bytes(&output), source, search->error);
    close(ends[0]);
    buffer_fini(&output);
    return good;
}
