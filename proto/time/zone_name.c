/* From a zone's name, which may be a client's or a log's, to its table. */
#include "proto/base/text.h"
#include "proto/time/time_text.h"
#include "proto/time/zone_table.h"

#include <ctype.h>
#include <dirent.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <unistd.h>

/* tzdata has about 600 names, whose tables take under 5 MiB together. */
#define MOST_SHARED_ZONES 1024

const char *zone_directory(void)
{
    const char *given = secure_getenv("TZDIR");
    return given && given[0] ? given : "/usr/share/zoneinfo";
}

bool zone_name_is_utc(const char *name)
{
    static const char *const names[] = {"UTC", "Z", "GMT", "Etc/UTC", "Etc/GMT", "Universal", "Zulu"};
    for (size_t i = 0; i < LENGTH_OF(names); i++) {
        if (strcasecmp(name, names[i]) == 0)
            return true;
    }
    return false;
}

/* "UTC+2" is read as people mean it, east of Greenwich, and not as POSIX does. */
static bool parse_offset(const char *name, int32_t *offset_s)
{
    bool has_prefix = strncasecmp(name, "UTC", 3) == 0 || strncasecmp(name, "GMT", 3) == 0;
    struct bytes text = bytes_of(has_prefix ? name + 3 : name);
    char padded[16];
    bool has_short_hour = text.size == 2 || (text.size == 5 && text.data[2] == ':');
    if (has_short_hour) {
        snprintf(padded, sizeof padded, "%c0%.4s", text.data[0], (const char *)text.data + 1);
        text = bytes_of(padded);
    }
    return offset_take(&text, offset_s) && text.size == 0;
}

static bool set_offset(struct zone *zone, int32_t offset_s)
{
    int minutes = abs(offset_s) / 60;
    if (offset_s == 0)
        strcpy(zone->name, "UTC");
    else
        snprintf(zone->name, sizeof zone->name, "%c%02d:%02d", offset_s < 0 ? '-' : '+', minutes / 60,
                 minutes % 60);
    return zone_add(zone, (struct transition){.offset_s = offset_s});
}

/* With no dot and no leading slash, a name stays under the directory. "localtime" is a link that leaves it.
 */
static bool is_file_name(const char *name)
{
    for (const char *at = name; *at; at++) {
        if (!isalnum((unsigned char)*at) && !strchr("/_+-", *at))
            return false;
    }
    return isalpha((unsigned char)name[0]) && !strstr(name, "//") && !strcasestr(name, "localtime");
}

static void path_of(char path[static PATH_MAX], const char *name, size_t size)
{
    snprintf(path, PATH_MAX, "%s/%.*s", zone_directory(), (int)size, name);
}

/* Gives each part of the name the letter case that it has in its directory. */
static void respell(char *name)
{
    for (char *part = name; *part; part += strspn(part, "/")) {
        char path[PATH_MAX];
        size_t size = strcspn(part, "/");
        path_of(path, name, (size_t)(part - name));
        DIR *directory = opendir(path);
        if (!directory)
            return;
        for (const struct dirent *entry; (entry = readdir(directory));) {
            if (strlen(entry->d_name) == size && strncasecmp(entry->d_name, part, size) == 0)
                memcpy(part, entry->d_name, size);
        }
        closedir(directory);
        part += size;
    }
}

static bool add_named_file(struct zone *zone)
{
    char path[PATH_MAX];
    struct buffer file = {0};
    path_of(path, zone->name, strlen(zone->name));
    bool is_added = zone_read_file(path, &file) && zone_add_file(zone, buffer_bytes(&file));
    buffer_fini(&file);
    return is_added;
}

static bool set_name(struct zone *zone, struct bytes name)
{
    if (name.size == 0 || name.size > ZONE_MAX_NAME || memchr(name.data, 0, name.size))
        return false;
    memcpy(zone->name, name.data, name.size);
    return true;
}

static bool fill(struct zone *zone)
{
    int32_t offset_s = 0;
    if (zone_name_is_utc(zone->name) || parse_offset(zone->name, &offset_s))
        return set_offset(zone, offset_s);
    if (strpbrk(zone->name, ",<"))
        return zone_add_rule(zone, bytes_of(zone->name));
    if (!is_file_name(zone->name))
        return false;
    char path[PATH_MAX];
    path_of(path, zone->name, strlen(zone->name));
    if (access(path, F_OK) != 0)
        respell(zone->name);
    return add_named_file(zone);
}

struct zone *zone_new(struct bytes name, struct error *error)
{
    struct zone *zone = calloc(1, sizeof *zone);
    if (!zone) {
        error_write(error, ERROR_NO_MEMORY);
        return NULL;
    }
    if (set_name(zone, name) && fill(zone))
        return zone;
    zone_free(zone);
    error_write(error, "unknown time zone '%s': %s", excerpt_of(name).text,
                access(zone_directory(), F_OK) == 0
                    ? "give --tz a name such as Europe/Berlin, or an offset such as +05:30"
                    : "install the tzdata package, or give --tz an offset such as +05:30");
    return NULL;
}

/* Zones are only added, so the first `count` can be read without the lock. */
static struct {
    pthread_mutex_t lock;
    struct zone *zones[MOST_SHARED_ZONES];
    _Atomic size_t count;
} shared = {.lock = PTHREAD_MUTEX_INITIALIZER};

static const struct zone *find_shared(struct bytes name)
{
    for (size_t i = 0, count = shared.count; i < count; i++) {
        if (bytes_equal(bytes_of(shared.zones[i]->name), name))
            return shared.zones[i];
    }
    return NULL;
}

/* Takes the zone, and gives the one that is kept: another thread may have read the same meanwhile. */
static const struct zone *share(struct zone *zone)
{
    pthread_mutex_lock(&shared.lock);
    const struct zone *kept = find_shared(bytes_of(zone->name));
    if (!kept && shared.count < MOST_SHARED_ZONES) {
        kept = shared.zones[shared.count] = zone;
        shared.count++;
    }
    pthread_mutex_unlock(&shared.lock);
    if (kept != zone)
        zone_free(zone);
    return kept;
}

const struct zone *zone_shared(struct bytes name)
{
    const struct zone *known = find_shared(name);
    struct zone *zone = known ? NULL : calloc(1, sizeof *zone);
    if (zone && set_name(zone, name) && is_file_name(zone->name) &&
        (zone_name_is_utc(zone->name) ? zone_add(zone, (struct transition){0}) : add_named_file(zone)))
        return share(zone);
    zone_free(zone);
    return known;
}
