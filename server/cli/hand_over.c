/* For --web: runs hayraked in place of this program. Runs on the main thread. */
#include "server/cli/command.h"

#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* The options that only show something outrank --web. */
static bool note_web(void *asks_for_web, const struct option_group *group, const struct option_spec *spec,
                     struct bytes value, struct error *error)
{
    (void)group, (void)value, (void)error;
    static const char *const outranking[] = {"help", "version", "list-layouts", "check-layouts"};
    *(bool *)asks_for_web |= strcmp(spec->name, "web") == 0;
    for (size_t i = 0; i < LENGTH_OF(outranking); i++) {
        if (strcmp(spec->name, outranking[i]) == 0)
            return false;
    }
    return true;
}

bool command_hand_over_web(int argc, char **argv, struct error *error)
{
    bool asks_for_web = false;
    if (!command_visit_options(argc, argv, note_web, &asks_for_web, error) || !asks_for_web)
        return true;
    char self[PATH_MAX], daemon[PATH_MAX + sizeof "/hayraked"] = "hayraked";
    if (realpath("/proc/self/exe", self))
        (void)snprintf(daemon, sizeof daemon, "%s/hayraked", dirname(self));
    argv[0] = (char *)COMMAND_NAME;
    execvp(daemon, argv);
    return error_set(error, "--web needs hayraked beside hayrake: %s: %s", excerpt_of(bytes_of(daemon)).text,
                     strerror(errno));
}
