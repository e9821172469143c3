/* Finds a name for the local zone that another process, or another machine, can turn into the same zone. */
#include "proto/base/buffer.h"
#include "proto/base/text.h"
#include "proto/time/time_text.h"
#include "proto/time/zone_table.h"

#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define SYSTEM_ZONE "/etc/localtime"

static char local_name[ZONE_MAX_NAME + 1];

/* The local zone's file, during the search for its twin. nftw() passes no context. */
static struct {
    struct buffer file;
    struct zone zone;
    bool needs_same_bytes;
} sought;

/* A name that was cut short could be that of another zone. */
static void set_name(struct bytes name)
{
    if (name.size <= ZONE_MAX_NAME)
        snprintf(local_name, sizeof local_name, "%.*s", (int)name.size, (const char *)name.data);
}

static void name_offset(int32_t offset_s)
{
    int size_s = abs(offset_s), hours = size_s / 3600, minutes = size_s / 60 % 60;
    if (offset_is_writable(offset_s))
        snprintf(local_name, sizeof local_name, "%c%02d:%02d", offset_s < 0 ? '-' : '+', hours, minutes);
    else
        snprintf(local_name, sizeof local_name, "<LMT>%c%d:%02d:%02d", offset_s < 0 ? '+' : '-', hours,
                 minutes, size_s % 60);
}

/* A rule with no summer time becomes an offset, since zone_new() reads "UTC+2" the other way than POSIX. */
static bool name_rule(struct bytes rule)
{
    struct zone zone = {0};
    bool is_rule = zone_add_rule(&zone, rule);
    if (is_rule && zone.count == 1)
        name_offset(zone.transitions[0].offset_s);
    else if (is_rule)
        set_name(rule);
    free(zone.transitions);
    return is_rule;
}

/* POSIX leaves the dates of "CET-1CEST" to the system. glibc takes those of the USA. Where tzdata has a file
 * posixrules, as Debian 12's has, glibc changes up to a day earlier or later, and on other dates before 2007.
 */
static bool name_rule_without_dates(const char *rule)
{
    char whole[PATH_MAX];
    snprintf(whole, sizeof whole, "%s%sM3.2.0,M11.1.0", rule, rule[strlen(rule) - 1] == ',' ? "" : ",");
    return name_rule(bytes_of(whole));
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

static bool is_zone_name(struct bytes name)
{
    struct error ignored;
    struct zone *zone = zone_new(name, &ignored);
    bool is_known = zone != NULL;
    zone_free(zone);
    return is_known;
}

/* The zones under right/ count leap seconds, and have the offsets of their namesakes. */
static void name_listed_zone(const char *text)
{
    struct bytes name = bytes_of(text);
    (void)bytes_take_prefix(&name, "right/");
    if (is_zone_name(name))
        set_name(name);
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
        name_listed_zone(name);
    else if (is_sound)
        name_content();
    else
        name_closing_rule(buffer_bytes(&sought.file));
    buffer_fini(&sought.file);
    free(sought.zone.transitions);
}

/* A file comes before a rule, as in glibc. UTC needs no file. */
static void name_setting(const char *setting)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", zone_directory(), setting);
    if (setting[0] == '/') {
        name_file(setting);
    } else if (!setting[0] || zone_name_is_utc(setting)) {
        set_name(bytes_of("UTC"));
    } else if (access(path, F_OK) == 0) {
        name_listed_zone(setting);
        if (!local_name[0])
            name_file(path);
    } else if (!name_rule(bytes_of(setting))) {
        (void)name_rule_without_dates(setting);
    }
}

/* A system that sets no zone is in UTC. */
static void name_system_zone(void)
{
    name_file(SYSTEM_ZONE);
    if (!local_name[0] && lstat(SYSTEM_ZONE, &(struct stat){0}) != 0)
        set_name(bytes_of("UTC"));
}

static void find_name(void)
{
    const char *setting = secure_getenv("TZ");
    setting = setting ? setting + (setting[0] == ':') : SYSTEM_ZONE;
    if (strcmp(setting, SYSTEM_ZONE) == 0 || strcmp(setting, "localtime") == 0)
        name_system_zone();
    else
        name_setting(setting);
}

const char *zone_local_name(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_name);
    return local_name[0] ? local_name : NULL;
}

struct zone *zone_new_local(struct error *error)
{
    const char *name = zone_local_name(), *setting = secure_getenv("TZ");
    if (name)
        return zone_new(bytes_of(name), error);
    const char *advice =
        access(zone_directory(), F_OK) == 0
            ? "set $TZ to a name such as Europe/Berlin, a zone's file or a POSIX rule, or give --tz"
            : "install the tzdata package, or give --tz an offset such as +05:30";
    if (setting)
        error_write(error, "$TZ is '%s', an unknown time zone: %s", excerpt_of(bytes_of(setting)).text,
                    advice);
    else
        error_write(error, SYSTEM_ZONE " is an unknown time zone: %s", advice);
    return NULL;
}
