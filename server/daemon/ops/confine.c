/* Applies Landlock. Runs on the main thread, before any other thread or any ring exists. */
#include "server/daemon/ops/confine.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/landlock.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "proto/base/build.h"
#include "proto/base/bytes.h"

#define READ_ACCESS (LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_READ_DIR)
#define WRITE_ACCESS                                                                                         \
    (LANDLOCK_ACCESS_FS_WRITE_FILE | LANDLOCK_ACCESS_FS_MAKE_REG | LANDLOCK_ACCESS_FS_REMOVE_FILE |          \
     TRUNCATE_ACCESS)
#define TRUNCATE_ACCESS (UINT64_C(1) << 14) /* from version 3 */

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

bool confinement_enforce(struct confinement *confinement, struct error *error)
{
    if (confinement->abi == 0)
        return true;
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
