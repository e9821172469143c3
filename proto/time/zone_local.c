/* Finds a name for the local zone that another process, or another machine, can turn into the same zone. */
#include "proto/base/buffer.h"
#include "proto/time/zone_table.h"

#include <ftw.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static char local_name[ZONE_MAX_NAME + 1];
static struct buffer local_file; /* during the search for its twin */

static void set_name(struct bytes name)
{
    snprintf(local_name, sizeof local_name, "%.*s", (int)name.size, (const char *)name.data);
}

/* A rule with no summer time becomes an offset, since zone_new() reads "UTC+2" the other way than POSIX. */
static void name_rule(struct bytes rule)
{
    struct zone zone = {0};
    set_name(rule);
    if (zone_add_rule(&zone, rule) && zone.count == 1) {
        int32_t offset_s = zone.transitions[0].offset_s;
        snprintf(local_name, sizeof local_name, "%c%02d:%02d", offset_s < 0 ? '-' : '+', abs(offset_s) / 3600,
                 abs(offset_s) / 60 % 60);
    }
    free(zone.transitions);
}

static void name_closing_rule(struct bytes file)
{
    const uint8_t *before = file.size > 2 ? memrchr(file.data, '\n', file.size - 1) : NULL;
    if (before)
        name_rule((struct bytes){before + 1, file.size - (size_t)(before - file.data) - 2});
}

/* Keeps the first name in byte order, so that the answer does not depend on the directory's. */
static int on_zone_file(const char *path, const struct stat *status, int kind, struct FTW *position)
{
    (void)position;
    if (kind != FTW_F || (size_t)status->st_size != local_file.size)
        return 0;
    struct buffer file = {0};
    const char *name = path + strlen(zone_directory());
    name += strspn(name, "/");
    if (zone_read_file(path, &file) && bytes_equal(buffer_bytes(&file), buffer_bytes(&local_file)) &&
        (!local_name[0] || strcmp(name, local_name) < 0))
        set_name(bytes_of(name));
    buffer_fini(&file);
    return 0;
}

/* A link into the directory of zones gives the name. A copy, as containers have, is known by its content.
 * So is a file that was mounted over the link's target, which the name then leads to as well. */
static void name_file(const char *path)
{
    char target[PATH_MAX] = "";
    const char *folder = strstr(readlink(path, target, sizeof target - 1) > 0 ? target : path, "zoneinfo/");
    if (folder) {
        set_name(bytes_of(strchr(folder, '/') + 1));
        return;
    }
    if (zone_read_file(path, &local_file)) {
        char directory[PATH_MAX];
        snprintf(directory, sizeof directory, "%s/", zone_directory());
        nftw(directory, on_zone_file, 4, FTW_PHYS);
        if (!local_name[0])
            name_closing_rule(buffer_bytes(&local_file));
    }
    buffer_fini(&local_file);
}

static void name_setting(const char *setting)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", zone_directory(), setting);
    if (setting[0] == '/')
        name_file(setting);
    else if (strcmp(setting, "localtime") == 0)
        name_file("/etc/localtime");
    else if (access(path, F_OK) == 0)
        set_name(bytes_of(setting));
    else
        name_rule(bytes_of(setting));
}

static void find_name(void)
{
    const char *setting = secure_getenv("TZ");
    name_setting(!setting ? "localtime" : setting[0] == ':' ? setting + 1 : setting);
    if (!local_name[0])
        set_name(bytes_of("UTC"));
}

const char *zone_local_name(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_name);
    return local_name;
}
