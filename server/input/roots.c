/* Opening that cannot leave the roots. Every open is an openat2() beneath a root's descriptor, so the kernel
 * enforces the rule even in a race. Runs on any thread. */
#include "server/input/roots.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "proto/base/text.h"
#include "server/input/s3/s3_url.h"

enum {
    MAX_LINKS = 40,   /* as in the kernel */
    MAX_STEPS = 1024, /* names looked up for one path */
    OUTSIDE = EXDEV,  /* what openat2() calls an escape */
    REPLACED = EREMCHG
};

/* Both names are absolute with no slash at the end, so "/" is "". */
struct root {
    const char *name;
    int descriptor;
    bool is_narrow;
    struct stat opened;
    char real[PATH_MAX];  /* free of links */
    char given[PATH_MAX]; /* as the operator wrote it, which clients will use too */
};

struct roots {
    const struct string_list *names;
    size_t count;
    struct root items[];
};

/* The descriptor, like Landlock's rule, stays with the directory of the start. Once the root's name leads
 * elsewhere, counting that one would give another directory's numbers under this name. */
static bool was_replaced(const struct root *root)
{
    struct stat now;
    if (stat(root->given[0] ? root->given : "/", &now) != 0)
        return errno == ENOENT || errno == ENOTDIR;
    return now.st_dev != root->opened.st_dev || now.st_ino != root->opened.st_ino;
}

/* These two return a descriptor, or a negative errno value. */
static int open_unchecked(const struct root *root, const char *relative, int flags, uint64_t resolve)
{
    struct open_how how = {.flags = (unsigned)flags | O_CLOEXEC, .resolve = RESOLVE_BENEATH | resolve};
    relative += strspn(relative, "/");
    long descriptor = syscall(SYS_openat2, root->descriptor, *relative ? relative : ".", &how, sizeof how);
    return descriptor < 0 ? -errno : (int)descriptor;
}

static int open_beneath(const struct root *root, const char *relative, int flags, uint64_t resolve)
{
    return was_replaced(root) ? -REPLACED : open_unchecked(root, relative, flags, resolve);
}

/* Takes the next name off `*path`; an empty one at the end. */
static struct bytes next_name(const char **path)
{
    *path += strspn(*path, "/");
    struct bytes name = {(const uint8_t *)*path, strcspn(*path, "/")};
    *path += name.size;
    return name;
}

/* Moves `place` by one name, without looking at the file system. */
static bool step(char place[PATH_MAX], struct bytes name)
{
    size_t length = strlen(place);
    if (bytes_equal(name, bytes_of(".."))) {
        char *slash = strrchr(place, '/');
        if (slash)
            *slash = 0;
    } else if (!bytes_equal(name, bytes_of("."))) {
        if (length + name.size + 2 > PATH_MAX)
            return false;
        (void)snprintf(place + length, PATH_MAX - length, "/%.*s", (int)name.size, (const char *)name.data);
    }
    return true;
}

static bool root_init(struct root *root, const char *directory, struct error *error)
{
    root->name = directory;
    root->descriptor =
        realpath(directory, root->real) ? open(root->real, O_PATH | O_DIRECTORY | O_CLOEXEC) : -1;
    if (root->descriptor < 0 || fstat(root->descriptor, &root->opened) != 0)
        return error_set(error, "--root %s: %s", excerpt_of(bytes_of(directory)).text, strerror(errno));
    if (strcmp(root->real, "/") == 0)
        root->real[0] = 0;

    /* After a link, ".." does not undo a name, so such a spelling cannot be tidied. */
    const char *path = directory[0] == '/' && !strstr(directory, "/..") ? directory : root->real;
    for (struct bytes name; (name = next_name(&path)).size;)
        (void)step(root->given, name);
    return true;
}

static bool check_kernel(const struct root *root, struct error *error)
{
    int descriptor = open_beneath(root, ".", O_PATH, 0);
    if (descriptor >= 0)
        close(descriptor);
    if (descriptor == -ENOSYS || descriptor == -EPERM)
        return error_set(error,
                         "openat2, which confines paths to the roots, is refused: %s (it needs Linux 5.6)",
                         strerror(-descriptor));
    return true;
}

static bool add_root(struct roots *roots, const char *name, struct error *error)
{
    struct outcome problem = {0};
    if (s3_is_url(name))
        return s3_url_parse(name, &(struct s3_url){0}, &problem) ||
               error_set(error, "--root %s: %s", excerpt_of(bytes_of(name)).text, problem.detail);
    bool is_open = root_init(&roots->items[roots->count], name, error);
    roots->count += is_open;
    return is_open;
}

struct roots *roots_new(const struct string_list *names, struct error *error)
{
    struct roots *roots = calloc(1, sizeof *roots + names->count * sizeof(struct root));
    if (!roots) {
        (void)error_no_memory(error);
        return NULL;
    }
    roots->names = names;
    bool ok = true;
    for (size_t i = 0; ok && i < names->count; i++)
        ok = add_root(roots, string_list_text(names, i), error);
    if (ok && (roots->count == 0 || check_kernel(&roots->items[0], error)))
        return roots;
    roots_free(roots);
    return NULL;
}

void roots_narrow(struct roots *roots, size_t index)
{
    roots->items[index].is_narrow = true;
}

void roots_free(struct roots *roots)
{
    for (size_t i = 0; roots && i < roots->count; i++)
        close(roots->items[i].descriptor);
    free(roots);
}

size_t roots_count(const struct roots *roots)
{
    return roots->count;
}

const char *roots_name(const struct roots *roots, size_t index)
{
    return roots->items[index].name;
}

int roots_descriptor(const struct roots *roots, size_t index)
{
    return roots->items[index].descriptor;
}

static void set_outside(struct outcome *outcome)
{
    outcome_adopt(outcome, &(struct outcome){.status = STATUS_UNREADABLE,
                                             .detail = "outside the daemon's roots",
                                             .error_number = ROOTS_OUTSIDE});
}

bool roots_are_all_local(const struct roots *roots)
{
    return roots->count == roots->names->count;
}

bool roots_lead_to_url(const struct roots *roots, const char *path)
{
    return s3_is_url(path) ||
           (roots && path[0] && path[0] != '/' && s3_is_url(string_list_text(roots->names, 0)));
}

bool roots_check_local(const struct roots *roots, const char *path, const char *feature, struct error *error)
{
    return !roots_lead_to_url(roots, path) ||
           error_set(error, "%s follows local files, and '%s' is in a bucket; --watch can ask a bucket again",
                     feature, excerpt_of(bytes_of(path)).text);
}

bool roots_check_tail(const struct roots *roots, const struct string_list *paths, struct error *error)
{
    for (size_t i = 0; i < paths->count; i++) {
        if (!roots_check_local(roots, string_list_text(paths, i), "--tail", error))
            return false;
    }
    return true;
}

static bool has_relation(const struct roots *roots, const char *url, enum s3_relation relation)
{
    for (size_t i = 0; i < roots->names->count; i++) {
        const char *root = string_list_text(roots->names, i);
        if (s3_is_url(root) && s3_url_relate(root, url) == relation)
            return true;
    }
    return false;
}

bool roots_check_url(const struct roots *roots, const char *url, struct outcome *outcome)
{
    bool is_inside = !roots || has_relation(roots, url, S3_INSIDE);
    if (!is_inside)
        set_outside(outcome);
    return is_inside;
}

bool roots_resolve_url(const struct roots *roots, const char *path, struct buffer *url,
                       struct outcome *outcome)
{
    struct bytes rest = bytes_of(strcmp(path, ".") == 0 ? "" : path);
    if (!s3_is_url(path)) {
        buffer_add(url, roots->names->items[0]);
        (void)bytes_take_prefix(&rest, "./");
        if (rest.size > 0 && !bytes_end_with(buffer_bytes(url), bytes_of("/")))
            buffer_add_byte(url, '/');
    }
    buffer_add(url, rest);
    if (roots && !url->failed && !has_relation(roots, buffer_text(url), S3_INSIDE) &&
        has_relation(roots, buffer_text(url), S3_IS_DIRECTORY))
        buffer_add_byte(url, '/');
    if (url->failed)
        outcome_set_errno(outcome, ENOMEM);
    return !url->failed && roots_check_url(roots, buffer_text(url), outcome);
}

/* What follows `directory` in `path`, or NULL if `path` is not at or under it. */
static const char *rest_under(const char *directory, const char *path)
{
    size_t length = strlen(directory);
    bool under = strncmp(directory, path, length) == 0 && (path[length] == 0 || path[length] == '/');
    return under ? path + length : NULL;
}

/* The kernel refuses absolute links, and any path that goes from one root to another. These are resolved
 * here, a name at a time. Outside the roots only their own names are compared and the file system is never
 * asked, so no error can tell what exists there. */
struct route {
    const struct roots *roots;
    char place[PATH_MAX]; /* reached so far */
    char ahead[PATH_MAX]; /* holds `rest` once a link was met */
    const char *rest;
    int links;
};

static int open_place(const struct route *route, int flags)
{
    for (size_t i = 0; i < route->roots->count; i++) {
        const struct root *root = &route->roots->items[i];
        const char *relative = rest_under(root->real, route->place);
        if (relative && !root->is_narrow)
            return open_beneath(root, relative, flags, RESOLVE_NO_SYMLINKS);
    }
    return -OUTSIDE;
}

static int pass_outside(struct route *route)
{
    int verdict = -OUTSIDE;
    for (size_t i = 0; i < route->roots->count; i++) {
        const struct root *root = &route->roots->items[i];
        if (strcmp(route->place, root->given) == 0) {
            memcpy(route->place, root->real, sizeof route->place);
            return 0;
        }
        if (rest_under(route->place, root->real) || rest_under(route->place, root->given))
            verdict = 0;
    }
    return verdict;
}

static int pass_link(struct route *route, int descriptor)
{
    char target[PATH_MAX];
    ssize_t length = readlinkat(descriptor, "", target, sizeof target);
    if (length < 0)
        return -errno;
    size_t rest_size = strlen(route->rest) + 1;
    if ((size_t)length + rest_size > sizeof route->ahead)
        return -ENAMETOOLONG;
    if (++route->links > MAX_LINKS)
        return -ELOOP;
    memmove(route->ahead + length, route->rest, rest_size);
    memcpy(route->ahead, target, (size_t)length);
    route->rest = route->ahead;
    if (route->rest[0] == '/')
        route->place[0] = 0;
    else
        (void)step(route->place, bytes_of(".."));
    return 0;
}

/* Looks at the place just reached: 0 to go on, or a negative errno value. */
static int pass(struct route *route)
{
    int descriptor = open_place(route, O_PATH | O_NOFOLLOW);
    if (descriptor < 0)
        return descriptor == -OUTSIDE ? pass_outside(route) : descriptor;
    struct stat status;
    int verdict = 0;
    if (fstat(descriptor, &status) != 0)
        verdict = -errno;
    else if (S_ISLNK(status.st_mode))
        verdict = pass_link(route, descriptor);
    else if (!S_ISDIR(status.st_mode) && route->rest[0])
        verdict = -ENOTDIR;
    close(descriptor);
    return verdict;
}

static int open_by_steps(const struct roots *roots, const char *path, int flags)
{
    struct route route = {.roots = roots, .rest = path};
    if (path[0] != '/')
        memcpy(route.place, roots->items[0].real, sizeof route.place);
    int steps = 0;
    for (struct bytes name; (name = next_name(&route.rest)).size;) {
        int verdict = ++steps <= MAX_STEPS && step(route.place, name) ? pass(&route) : -ENAMETOOLONG;
        if (verdict < 0)
            return verdict;
    }
    return open_place(&route, flags);
}

static int open_confined(const struct roots *roots, const char *path, int flags, bool checks_root)
{
    if (path[0] == 0)
        return -ENOENT;
    if (roots_lead_to_url(roots, path))
        return -OUTSIDE;
    for (size_t i = 0; i < roots->count; i++) {
        const struct root *root = &roots->items[i];
        const char *relative = path[0] == '/' ? rest_under(root->given, path) : path;
        if (!relative)
            continue;
        if (root->is_narrow && strchr(relative + strspn(relative, "/"), '/')) {
            if (path[0] == '/')
                continue;
            break;
        }
        int descriptor = (checks_root ? open_beneath : open_unchecked)(
            root, relative, flags, root->is_narrow ? RESOLVE_NO_SYMLINKS : RESOLVE_NO_MAGICLINKS);
        if (descriptor != -OUTSIDE && descriptor != -EAGAIN && descriptor != -ELOOP)
            return descriptor;
        break;
    }
    return open_by_steps(roots, path, flags);
}

static int open_path(const struct roots *roots, const char *path, int flags, bool checks_root,
                     struct outcome *outcome)
{
    int descriptor = roots ? open_confined(roots, path, flags, checks_root) : open(path, flags | O_CLOEXEC);
    if (descriptor >= 0)
        return descriptor;
    if (roots && descriptor == -OUTSIDE)
        set_outside(outcome);
    else if (roots && descriptor == -REPLACED)
        outcome_set(outcome, STATUS_UNREADABLE,
                    "its root was replaced after the daemon started; restart hayraked");
    else
        roots_explain_failure(roots ? -descriptor : errno, outcome);
    return -1;
}

int roots_open(const struct roots *roots, const char *path, int flags, struct outcome *outcome)
{
    return open_path(roots, path, flags, true, outcome);
}

int roots_reopen(const struct roots *roots, const char *path, int flags, struct outcome *outcome)
{
    return open_path(roots, path, flags, false, outcome);
}

void roots_explain_failure(int number, struct outcome *outcome)
{
    if (number == EWOULDBLOCK)
        outcome_set(outcome, STATUS_UNREADABLE,
                    "another program holds a lease on it, and was told to let go; try again");
    else
        outcome_set_errno(outcome, number);
}
