/* Loads descriptions, and lists them. Runs on the thread that starts a program. */
#include "server/layouts/catalog.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "server/layouts/choice.h"

#define USUAL_DIRECTORY "/hayrake/layouts"
#define LISTED_COLUMNS 100

const struct description *catalog_find(const struct layout_catalog *catalog, struct bytes name)
{
    for (size_t i = 0; i < catalog->count; i++)
        if (bytes_equal(catalog->descriptions[i]->name, name))
            return catalog->descriptions[i];
    return NULL;
}

static bool add(struct layout_catalog *catalog, const char *source, struct bytes name, struct bytes text,
                struct error *error)
{
    if (catalog->count == CATALOG_MAX_LAYOUTS)
        return error_set(error, "there can be at most %d known layouts", CATALOG_MAX_LAYOUTS);
    struct error cause;
    size_t line;
    struct description *description = description_new(name, text, &line, &cause);
    if (!description && line > 0)
        return error_set(error, "%s: line %zu: %s", excerpt_of(bytes_of(source)).text, line, cause.text);
    if (!description)
        return error_set(error, "%s: %s", excerpt_of(bytes_of(source)).text, cause.text);
    catalog->descriptions[catalog->count++] = description;
    return true;
}

static bool read_file(const char *path, struct buffer *text, struct error *error)
{
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    ssize_t size = descriptor;
    for (uint8_t *room; descriptor >= 0 && text->size <= DESCRIPTION_MAX_BYTES &&
                        (room = buffer_reserve(text, 4 * KIB)) &&
                        (size = read(descriptor, room, 4 * KIB)) > 0;)
        buffer_commit(text, (size_t)size);
    int failure = size < 0 ? errno : text->failed ? ENOMEM : 0;
    if (descriptor >= 0)
        (void)close(descriptor);
    if (failure)
        return error_set(error, "%s: %s", excerpt_of(bytes_of(path)).text, strerror(failure));
    return text->size <= DESCRIPTION_MAX_BYTES ||
           error_set(error, "%s: a description can have at most %s", excerpt_of(bytes_of(path)).text,
                     excerpt_of_size(DESCRIPTION_MAX_BYTES).text);
}

static bool is_layout_name(struct bytes name)
{
    for (size_t i = 0; i < name.size; i++)
        if (!ascii_is_alnum(name.data[i]) && !byte_is_one_of(name.data[i], "-_."))
            return false;
    return !general_layout_named(name) && !bytes_equal(name, bytes_of("auto"));
}

static bool add_file(struct layout_catalog *catalog, const char *directory, const char *file,
                     struct error *error)
{
    struct bytes name = bytes_first(bytes_of(file), strlen(file) - strlen(DESCRIPTION_ENDING));
    if (catalog_find(catalog, name))
        return true;
    struct buffer path = {0}, text = {0};
    buffer_printf(&path, "%s/%s", directory, file);
    bool good =
        (is_layout_name(name) ||
         error_set(
             error,
             "%s: a layout's name has only letters, digits, -, _ and ., and is not that of a general one",
             excerpt_of(buffer_bytes(&path)).text)) &&
        read_file(buffer_text(&path), &text, error) &&
        add(catalog, buffer_text(&path), name, buffer_bytes(&text), error) &&
        (string_list_add(&catalog->paths, buffer_bytes(&path)) || error_no_memory(error));
    catalog->digest = hash_of(buffer_bytes(&text), hash_of(name, catalog->digest));
    buffer_fini(&path);
    buffer_fini(&text);
    return good;
}

static int is_description(const struct dirent *entry)
{
    size_t size = strlen(entry->d_name), ending = strlen(DESCRIPTION_ENDING);
    return entry->d_name[0] != '.' && size > ending &&
           strcmp(entry->d_name + size - ending, DESCRIPTION_ENDING) == 0;
}

static bool add_directory(struct layout_catalog *catalog, const char *directory, bool is_optional,
                          struct error *error)
{
    struct dirent **entries;
    int count = scandir(directory, &entries, is_description, alphasort);
    if (count < 0)
        return (is_optional && (errno == ENOENT || errno == ENOTDIR || errno == EACCES)) ||
               error_set(error, "--layouts: %s: %s", excerpt_of(bytes_of(directory)).text, strerror(errno));
    bool good = true;
    for (int i = 0; i < count; i++) {
        good = good && add_file(catalog, directory, entries[i]->d_name, error);
        free(entries[i]);
    }
    free(entries);
    return good;
}

static bool add_usual_directories(struct layout_catalog *catalog, struct error *error)
{
    const char *config = getenv("XDG_CONFIG_HOME"), *home = getenv("HOME");
    struct buffer own = {0};
    if (config && config[0] == '/')
        buffer_printf(&own, "%s" USUAL_DIRECTORY, config);
    else if (home && home[0] == '/')
        buffer_printf(&own, "%s/.config" USUAL_DIRECTORY, home);
    bool good = own.failed ? error_no_memory(error)
                           : own.size == 0 || add_directory(catalog, buffer_text(&own), true, error);
    buffer_fini(&own);
    return good && add_directory(catalog, "/etc" USUAL_DIRECTORY, true, error);
}

static bool fill(struct layout_catalog *catalog, const struct string_list *directories, struct error *error)
{
    bool good = directories->count > 0 || add_usual_directories(catalog, error);
    for (size_t i = 0; good && i < directories->count; i++)
        good = add_directory(catalog, string_list_text(directories, i), false, error);
    for (const struct built_in_layout *layout = built_in_layouts; good && layout->name; layout++)
        good = (catalog->paths.count > 0 && catalog_find(catalog, bytes_of(layout->name))) ||
               add(catalog, layout->name, bytes_of(layout->name), bytes_of(layout->text), error);
    return good;
}

struct layout_catalog *catalog_new(const struct string_list *directories, struct error *error)
{
    struct layout_catalog *catalog = calloc(1, sizeof *catalog);
    if (catalog)
        catalog->descriptions = malloc(CATALOG_MAX_LAYOUTS * sizeof *catalog->descriptions);
    if (catalog && catalog->descriptions ? fill(catalog, directories, error) : error_no_memory(error))
        return catalog;
    catalog_free(catalog);
    return NULL;
}

void catalog_free(struct layout_catalog *catalog)
{
    if (!catalog)
        return;
    for (size_t i = 0; i < catalog->count; i++)
        description_free(catalog->descriptions[i]);
    free(catalog->descriptions);
    string_list_fini(&catalog->paths);
    free(catalog);
}

static void list_field(struct buffer *out, size_t *column, struct bytes name)
{
    bool wraps = *column == 0 || *column + name.size > LISTED_COLUMNS;
    buffer_add_text(out, *column == 0 ? "    " : wraps ? ",\n    " : ", ");
    *column = (wraps ? strlen("    ") : *column + strlen(", ")) + name.size;
    text_add_escaped(out, name);
}

static void list_description(struct buffer *out, const struct description *description)
{
    static const char *const others[] = {[SYNTAX_LINES] = "pairs",
                                         [SYNTAX_JSON] = "any key",
                                         [SYNTAX_LOGFMT] = "any key",
                                         [SYNTAX_CSV] = "the header's names",
                                         [SYNTAX_W3C] = "the header's names"};
    size_t column = 0;
    buffer_printf(out, "%s%s", (const char *)description->name.data, description->about.size > 0 ? ": " : "");
    text_add_escaped(out, description->about);
    buffer_add_byte(out, '\n');
    for (struct bytes rest = description->columns, name; (name = take_word(&rest)).size > 0;)
        list_field(out, &column, name);
    for (size_t name = 0; name < description->name_count; name++)
        if (small_set_has(&description->declared, (uint8_t)name) &&
            !is_hidden_name(description->names[name].text))
            list_field(out, &column, description->names[name].text);
    if (description->columns.size == 0)
        list_field(out, &column, bytes_of(others[description->syntax]));
    buffer_add_byte(out, '\n');
}

void catalog_list(const struct layout_catalog *catalog, struct buffer *out)
{
    for (const struct general_layout *general = general_layouts; general->name; general++)
        buffer_printf(out, "%s: a general layout\n    %s\n", general->name, general->fields);
    for (size_t i = 0; i < catalog->count; i++)
        list_description(out, catalog->descriptions[i]);
}
