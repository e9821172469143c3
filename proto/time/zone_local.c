/* Finds a name for the local zone that another process, or another machine, can turn into the same zone. */
#include "proto/base/buffer.h"
#include "proto/time/zone_table.h"

#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static char local_name[ZONE_MAX_NAME + 1];

/* The local zone's file, during the search for its twin. nftw() passes no context. */
static struct {
    struct buffer file;
    struct zone zone;
    bool needs_same_bytes;
} sought;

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

static bool keeps_offsets_of(const struct zone *zone, const struct zone *other)
{
    for (size_t i = 0; i < other->count; i++) {
        int64_t at_s = other->transitions[i].at_s > 0 ? other->transitions[i].at_s : 0;
        if (zone_stretch_at(zone, at_s).offset_s != zone_stretch_at(other, at_s).offset_s)
            return false;
    }
    return true;
}

/* Since 1970, before which releases of tzdata differ. */
static bool names_sought_zone(const char *name)
{
    struct error ignored;
    struct zone *zone = zone_new(bytes_of(name), &ignored);
    bool is_same = zone && keeps_offsets_of(zone, &sought.zone) && keeps_offsets_of(&sought.zone, zone);
    zone_free(zone);
    return is_same;
}

/* A file that is mounted over a zone's gives that name a meaning which it has nowhere else. */
static bool is_mounted(const char *path)
{
    struct statx status;
    return statx(AT_FDCWD, path, 0, 0, &status) == 0 && status.stx_attributes & STATX_ATTR_MOUNT_ROOT;
}

static bool has_sought_bytes(const char *path, const struct stat *status)
{
    struct buffer file = {0};
    bool is_same = (size_t)status->st_size == sought.file.size && zone_read_file(path, &file) &&
                   bytes_equal(buffer_bytes(&file), buffer_bytes(&sought.file));
    buffer_fini(&file);
    return is_same;
}

/* Keeps the first name in byte order, so that the answer does not depend on the directory's. */
static int on_zone_file(const char *path, const struct stat *status, int kind, struct FTW *position)
{
    (void)position;
    const char *name = path + strlen(zone_directory());
    name += strspn(name, "/");
    if (kind == FTW_F && (!local_name[0] || strcmp(name, local_name) < 0) &&
        (!sought.needs_same_bytes || has_sought_bytes(path, status)) && names_sought_zone(name) &&
        !is_mounted(path))
        set_name(bytes_of(name));
    return 0;
}

/* A host's file may come from another release of tzdata, and then has a twin only in its offsets. */
static void name_content(void)
{
    char directory[PATH_MAX];
    snprintf(directory, sizeof directory, "%s/", zone_directory());
    if (names_sought_zone("UTC"))
        set_name(bytes_of("UTC"));
    for (int round = 0; round < 2 && !local_name[0]; round++) {
        sought.needs_same_bytes = round == 0;
        nftw(directory, on_zone_file, 4, FTW_PHYS);
    }
    if (!local_name[0])
        name_closing_rule(buffer_bytes(&sought.file));
}

/* A link into the directory of zones gives the name, unless the content belies it: containers have a link to
 * Etc/UTC, through which the host's zone is mounted or copied. Any other file is known by its content. */
static void name_file(const char *path)
{
    char target[PATH_MAX] = "";
    const char *folder = strstr(readlink(path, target, sizeof target - 1) > 0 ? target : path, "zoneinfo/");
    const char *name = folder ? strchr(folder, '/') + 1 : NULL;
    bool is_sound =
        zone_read_file(path, &sought.file) && zone_add_file(&sought.zone, buffer_bytes(&sought.file));
    if (name && (!is_sound || (names_sought_zone(name) && !is_mounted(path))))
        set_name(bytes_of(name));
    else if (is_sound)
        name_content();
    else
        name_closing_rule(buffer_bytes(&sought.file));
    buffer_fini(&sought.file);
    free(sought.zone.transitions);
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
