/* Writes a result out. The content of an --output file gathers in a file with no name, so that a killed run
 * leaves nothing behind and a walk never meets it. Runs on the thread that holds the printer. */
#include "server/cli/output.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "proto/base/text.h"

/* The file that --output names, with its links resolved. */
struct target {
    char path[PATH_MAX];
    char directory[PATH_MAX];
    bool exists;
    struct stat status; /* if it exists */
};

struct output_file {
    struct target target;
    int spool;
};

static bool refuse(const char *path, const char *cause, struct error *error)
{
    return error_set(error, "--output: %s: %s", excerpt_of(bytes_of(path)).text, cause);
}

static bool find_target(const char *path, struct target *target, struct error *error)
{
    target->exists = stat(path, &target->status) == 0;
    if (!target->exists && (errno != ENOENT || !path[0]))
        return refuse(path, strerror(errno), error);
    if (!target->exists && path[strlen(path) - 1] == '/')
        return refuse(path, "it names a directory, not a file", error);
    if (!target->exists && lstat(path, &target->status) == 0)
        return refuse(path, "a link to a file that does not exist; name that file", error);
    if (target->exists && !S_ISREG(target->status.st_mode))
        return refuse(path, "not a regular file, so it cannot be replaced", error);
    if (!target->exists)
        (void)snprintf(target->path, sizeof target->path, "%s", path);
    else if (!realpath(path, target->path))
        return refuse(path, strerror(errno), error);
    char copy[PATH_MAX];
    memcpy(copy, target->path, sizeof copy);
    return realpath(dirname(copy), target->directory) || refuse(path, strerror(errno), error);
}

static bool is_target(const struct target *target, const struct stat *status)
{
    return target->exists && status->st_dev == target->status.st_dev &&
           status->st_ino == target->status.st_ino;
}

static bool holds_target(const struct target *target, const char *directory)
{
    char resolved[PATH_MAX];
    if (!realpath(directory, resolved))
        return false;
    size_t size = strlen(resolved);
    return strncmp(target->directory, resolved, size) == 0 &&
           (size == 1 || target->directory[size] == '/' || target->directory[size] == 0);
}

static bool stat_input(const char *path, struct stat *status)
{
    return (strcmp(path, "-") == 0 ? fstat(STDIN_FILENO, status) : stat(path, status)) == 0;
}

static bool check_apart(const struct target *target, const char *input, struct error *error)
{
    struct stat status;
    if (!stat_input(input, &status))
        return true;
    if (is_target(target, &status))
        return error_set(error, "--output would overwrite the input %s", excerpt_of(bytes_of(input)).text);
    if (S_ISDIR(status.st_mode) && holds_target(target, input))
        return error_set(error, "--output lies inside %s, which is being counted; write it somewhere else",
                         excerpt_of(bytes_of(input)).text);
    return true;
}

bool output_check_apart(const char *path, const struct string_list *inputs, struct error *error)
{
    struct target target;
    bool apart = find_target(path, &target, error);
    for (size_t i = 0; apart && i < inputs->count; i++)
        apart = check_apart(&target, string_list_text(inputs, i), error);
    return apart;
}

bool output_check_no_feedback(struct bytes input, struct error *error)
{
    char path[PATH_MAX];
    struct stat output, status;
    (void)snprintf(path, sizeof path, "%.*s", (int)input.size, (const char *)input.data);
    if (!stat_input(path, &status) || fstat(STDOUT_FILENO, &output) != 0 || output.st_dev != status.st_dev ||
        output.st_ino != status.st_ino)
        return true;
    return error_set(error,
                     "%s is also the output, so its events would be listed again; write them somewhere else",
                     excerpt_of(input).text);
}

bool output_file_check_apart(const struct output_file *file, struct bytes input, struct error *error)
{
    char path[PATH_MAX];
    if (!file->target.exists || input.size == 0 || input.size >= sizeof path)
        return true;
    memcpy(path, input.data, input.size);
    path[input.size] = 0;
    return check_apart(&file->target, path, error);
}

/* Beside the target, since a rename cannot cross filesystems. Returns a descriptor, or -1 with errno set. */
static int create_temporary(const struct target *target, char name[PATH_MAX])
{
    if (snprintf(name, PATH_MAX, "%s/.hayrake-XXXXXX", target->directory) < PATH_MAX)
        return mkostemp(name, O_CLOEXEC);
    errno = ENAMETOOLONG;
    return -1;
}

/* O_TMPFILE would spare the unlink and the copy, but NFS, where shards write, does not have it. */
static bool open_spool(struct output_file *file, const char *path, struct error *error)
{
    char name[PATH_MAX];
    file->spool = create_temporary(&file->target, name);
    return (file->spool >= 0 && unlink(name) == 0) || refuse(path, strerror(errno), error);
}

struct output_file *output_file_new(const char *path, struct error *error)
{
    struct output_file *file = calloc(1, sizeof *file);
    if (!file) {
        (void)error_no_memory(error);
        return NULL;
    }
    file->spool = -1;
    if (find_target(path, &file->target, error) && open_spool(file, path, error))
        return file;
    output_file_free(file);
    return NULL;
}

int output_file_fd(const struct output_file *file)
{
    return file->spool;
}

/* What the shell's > would leave. */
static mode_t mode_for(const struct target *target)
{
    if (target->exists)
        return target->status.st_mode & ACCESSPERMS;
    mode_t mask = umask(0);
    umask(mask);
    return DEFFILEMODE & ~mask;
}

static bool fill(int fd, const struct output_file *file)
{
    /* Some filesystems have no modes to set. */
    (void)fchmod(fd, mode_for(&file->target));
    off_t offset = 0;
    ssize_t size = 0;
    do
        size = sendfile(fd, file->spool, &offset, GIB);
    while (size > 0 || (size < 0 && errno == EINTR));
    return size == 0 && fsync(fd) == 0;
}

/* Makes the rename last where the filesystem can. The file is whole, old or new, either way. */
static void sync_directory(const char *directory)
{
    int fd = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0)
        return;
    (void)fsync(fd);
    close(fd);
}

int output_file_commit(struct output_file *file)
{
    char name[PATH_MAX];
    int fd = create_temporary(&file->target, name);
    if (fd < 0)
        return errno;
    int failure = fill(fd, file) ? 0 : errno;
    if (close(fd) != 0 && !failure)
        failure = errno;
    if (!failure && rename(name, file->target.path) != 0)
        failure = errno;
    if (failure)
        unlink(name);
    else
        sync_directory(file->target.directory);
    return failure;
}

void output_file_free(struct output_file *file)
{
    if (file && file->spool >= 0)
        close(file->spool);
    free(file);
}
