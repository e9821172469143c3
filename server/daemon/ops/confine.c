/* Applies Landlock. Runs on the main thread. */
#include "server/daemon/ops/confine.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/landlock.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "proto/base/build.h"
#include "proto/base/text.h"

#define READ_ACCESS (LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_READ_DIR)
#define WRITE_ACCESS                                                                                         \
    (LANDLOCK_ACCESS_FS_WRITE_FILE | LANDLOCK_ACCESS_FS_MAKE_REG | LANDLOCK_ACCESS_FS_REMOVE_FILE |          \
     TRUNCATE_ACCESS)
#define TRUNCATE_ACCESS (UINT64_C(1) << 14) /* from version 3 */
/* So that a huge root does not slow the start. */
#define MAX_PROBED_ENTRIES 64

/* The kernel's landlock_ruleset_attr as of version 4, which is newer than Debian 12's headers. An older
 * kernel accepts it while the field that it does not know is 0. */
struct ruleset {
    uint64_t file_access, network_access;
};

/* All that this version can forbid. Rights are bits, in the order in which they were added. */
static struct ruleset ruleset_for(long abi)
{
    unsigned file_rights = abi >= 5 ? 16 : abi >= 3 ? 15 : abi == 2 ? 14 : 13;
    unsigned network_rights = abi >= 4 ? 2 : 0; /* to bind and to connect TCP sockets */
    return (struct ruleset){(UINT64_C(1) << file_rights) - 1, (UINT64_C(1) << network_rights) - 1};
}

static bool allow(int ruleset, int directory, uint64_t access)
{
    struct landlock_path_beneath_attr rule = {.allowed_access = access, .parent_fd = directory};
    return syscall(SYS_landlock_add_rule, ruleset, LANDLOCK_RULE_PATH_BENEATH, &rule, 0) == 0;
}

/* Sanitizers read /proc to find leaks, and the program and its libraries to name functions. */
static void allow_sanitizers(int ruleset)
{
    static const char *const paths[] = {"/proc", "/proc/self/exe", "/usr"};
    for (size_t i = 0; i < LENGTH_OF(paths); i++) {
        int file = open(paths[i], O_PATH | O_CLOEXEC);
        if (file < 0)
            continue;
        if (!allow(ruleset, file, READ_ACCESS))
            allow(ruleset, file, LANDLOCK_ACCESS_FS_READ_FILE);
        close(file);
    }
}

void confinement_begin(struct confinement *confinement)
{
    long abi = syscall(SYS_landlock_create_ruleset, NULL, 0, LANDLOCK_CREATE_RULESET_VERSION);
    if (abi < 1) {
        *confinement = (struct confinement){.refusal = errno};
        return;
    }
    struct ruleset forbidden = ruleset_for(abi);
    int ruleset = (int)syscall(SYS_landlock_create_ruleset, &forbidden, sizeof forbidden, 0);
    *confinement =
        (struct confinement){.abi = (unsigned)abi, .ruleset = ruleset, .failure = ruleset < 0 ? errno : 0};
}

void confinement_grant(struct confinement *confinement, int directory, enum confinement_right right)
{
    static const uint64_t access[] = {[GRANT_READ] = READ_ACCESS,
                                      [GRANT_READ_FILES] = LANDLOCK_ACCESS_FS_READ_FILE,
                                      [GRANT_WRITE_FILES] = READ_ACCESS | WRITE_ACCESS,
                                      [GRANT_REMOVE_FILES] = LANDLOCK_ACCESS_FS_REMOVE_FILE};
    if (confinement->abi && !confinement->failure &&
        !allow(confinement->ruleset, directory, access[right] & ruleset_for(confinement->abi).file_access))
        confinement->failure = errno;
}

void confinement_grant_path(struct confinement *confinement, const char *path, enum confinement_right right)
{
    int directory = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (directory < 0)
        return;
    confinement_grant(confinement, directory, right);
    close(directory);
}

static bool restrict_self(struct confinement *confinement, struct error *error)
{
    int ruleset = confinement->ruleset, failure = confinement->failure;
    if (BUILD_HAS_SANITIZER)
        allow_sanitizers(ruleset);
    if (!failure &&
        (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 || syscall(SYS_landlock_restrict_self, ruleset, 0) != 0))
        failure = errno;
    if (ruleset >= 0)
        close(ruleset);
    return !failure ||
           error_set(error, "cannot confine the process with Landlock: %s; --no-landlock runs without it",
                     strerror(failure));
}

/* What could be opened in a root before the process confined itself. Landlock accepts a rule for some roots
 * and denies them all the same, as on file systems whose inodes change from one look-up to the next. */
struct root_probe {
    bool could_list;
    char file[NAME_MAX + 1]; /* or "" */
};

/* 0, or the errno value. */
static int try_open(int root, const char *name)
{
    int file = openat(root, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (file < 0)
        return errno;
    close(file);
    return 0;
}

static void probe_root(struct root_probe *probe, int root)
{
    int directory = openat(root, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    probe->could_list = directory >= 0;
    DIR *listing = directory >= 0 ? fdopendir(directory) : NULL;
    const struct dirent *entry;
    for (int i = 0; listing && i < MAX_PROBED_ENTRIES && !probe->file[0] && (entry = readdir(listing)); i++) {
        if (entry->d_type == DT_REG && try_open(root, entry->d_name) == 0)
            (void)snprintf(probe->file, sizeof probe->file, "%s", entry->d_name);
    }
    if (listing)
        closedir(listing);
    else if (directory >= 0)
        close(directory);
}

static bool is_denied(const struct root_probe *probe, int root)
{
    return (probe->could_list && try_open(root, ".") == EACCES) ||
           (probe->file[0] && try_open(root, probe->file) == EACCES);
}

bool confinement_enforce(struct confinement *confinement, const struct roots *roots, struct error *error)
{
    if (confinement->abi == 0)
        return true;
    struct root_probe *probes = calloc(roots_count(roots) + 1, sizeof *probes);
    if (!probes)
        return error_no_memory(error);
    for (size_t i = 0; i < roots_count(roots); i++)
        probe_root(&probes[i], roots_descriptor(roots, i));
    bool is_confined = restrict_self(confinement, error);
    for (size_t i = 0; is_confined && i < roots_count(roots); i++) {
        if (is_denied(&probes[i], roots_descriptor(roots, i)))
            is_confined =
                error_set(error,
                          "Landlock cannot grant the root %s on its file system. With --no-landlock, the "
                          "daemon's own checks alone keep it inside its roots",
                          excerpt_of(bytes_of(roots_name(roots, i))).text);
    }
    free(probes);
    return is_confined;
}
