/* Roots confine what is opened. This narrows them to single files, by name. Runs on the main thread. */
#include "server/daemon/requests/served_paths.h"

#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "proto/base/text.h"
#include "server/input/fetcher.h"

static bool add_once(struct string_list *list, const char *text, struct error *error)
{
    return string_list_has(list, bytes_of(text)) || string_list_add(list, bytes_of(text)) ||
           error_no_memory(error);
}

static bool leads_up(const char *path)
{
    for (const char *dots = path; (dots = strstr(dots, "/..")); dots++) {
        if (dots[3] == '/' || dots[3] == 0)
            return true;
    }
    return false;
}

bool served_paths_add(struct served_paths *served, const char *path, struct error *error)
{
    if (path_is_remote(path))
        return add_once(&served->names, path, error) && add_once(&served->roots, path, error);
    char name[PATH_MAX];
    struct stat status;
    if (!realpath(path, name) || stat(name, &status) != 0)
        return error_set(error, "%s: %s", excerpt_of(bytes_of(path)).text, strerror(errno));
    bool is_directory = S_ISDIR(status.st_mode);
    served->has_files |= !is_directory;
    /* Requests may use the name that was typed, even if it leads through a link. */
    if (is_directory && path[0] == '/' && !leads_up(path)) {
        size_t size = strlen(path);
        while (size > 1 && path[size - 1] == '/')
            size--;
        (void)snprintf(name, sizeof name, "%.*s", (int)size, path);
    }
    return add_once(&served->names, name, error) &&
           add_once(&served->roots, is_directory ? name : dirname(name), error);
}

struct roots *served_paths_open_roots(const struct served_paths *served, struct error *error)
{
    struct roots *roots = roots_new(&served->roots, error);
    for (size_t i = 0; roots && i < roots_count(roots); i++) {
        if (!string_list_has(&served->names, bytes_of(roots_name(roots, i))))
            roots_narrow(roots, i);
    }
    return roots;
}

void served_paths_fini(struct served_paths *served)
{
    string_list_fini(&served->names);
    string_list_fini(&served->roots);
}

static bool is_served(const struct served_paths *served, const char *path)
{
    if (path_is_remote(path))
        return true; /* the roots hold no more of a bucket than is served */
    char whole[PATH_MAX];
    const char *root = path[0] == '/' ? "" : string_list_text(&served->roots, 0);
    if (snprintf(whole, sizeof whole, "%s%s%s", root, strlen(root) > 1 ? "/" : "", path) >= PATH_MAX)
        return false;
    for (size_t i = 0; i < served->names.count; i++) {
        struct bytes name = served->names.items[i];
        if (bytes_start_with(bytes_of(whole), name) &&
            (name.size == 1 || whole[name.size] == 0 || whole[name.size] == '/'))
            return !leads_up(whole);
    }
    return false;
}

bool served_paths_admit(const struct served_paths *served, struct string_list *paths, struct error *error)
{
    for (size_t i = 0; served->has_files && i < paths->count; i++) {
        if (!is_served(served, string_list_text(paths, i)))
            return error_set(error, "'%s' is not among the paths that hayrake --web was given",
                             excerpt_of(paths->items[i]).text);
    }
    bool is_empty = paths->count == 0;
    for (size_t i = 0; is_empty && i < served->names.count; i++) {
        if (!string_list_add(paths, served->names.items[i]))
            return error_no_memory(error);
    }
    return true;
}
