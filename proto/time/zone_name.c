/* From a zone's name, which may be a client's, to its table. */
#include "proto/base/text.h"
#include "proto/time/time_text.h"
#include "proto/time/zone_table.h"

#include <ctype.h>
#include <dirent.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <unistd.h>

const char *zone_directory(void)
{
    const char *given = secure_getenv("TZDIR");
    return given && given[0] ? given : "/usr/share/zoneinfo";
}

static bool is_utc(const char *name)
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
    if (access(path, F_OK) != 0) {
        respell(zone->name);
        path_of(path, zone->name, strlen(zone->name));
    }
    bool is_added = zone_read_file(path, &file) && zone_add_file(zone, buffer_bytes(&file));
    buffer_fini(&file);
    return is_added;
}

static bool fill(struct zone *zone)
{
    int32_t offset_s = 0;
    if (is_utc(zone->name) || parse_offset(zone->name, &offset_s))
        return set_offset(zone, offset_s);
    if (strchr(zone->name, ','))
        return zone_add_rule(zone, bytes_of(zone->name));
    return is_file_name(zone->name) && add_named_file(zone);
}

struct zone *zone_new(struct bytes name, struct error *error)
{
    struct zone *zone = calloc(1, sizeof *zone);
    if (!zone) {
        error_write(error, "out of memory");
        return NULL;
    }
    if (name.size > 0 && name.size <= ZONE_MAX_NAME && !memchr(name.data, 0, name.size)) {
        memcpy(zone->name, name.data, name.size);
        if (fill(zone))
            return zone;
    }
    zone_free(zone);
    error_write(error, "unknown time zone '%s': %s", excerpt_of(name).text,
                access(zone_directory(), F_OK) == 0
                    ? "give --tz a name such as Europe/Berlin, or an offset such as +05:30"
                    : "install the tzdata package, or give --tz an offset such as +05:30");
    return NULL;
}
