/* Takes off a name what rotation and copying have added to it. Runs on any thread. */
#include "server/input/rotated_name.h"

#include <stdio.h>

#include "proto/base/ascii.h"
#include "proto/base/digits.h"

/* So many digits are a date even with no separator before them, while the 2 of apache2 is part of a name. */
#define DATE_DIGITS 4
#define SEPARATORS ".-_"

const char *base_name_of(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

/* A byte outside ASCII is taken for part of a letter. */
static bool is_in_word(uint8_t byte)
{
    return byte >= 0x80 || ascii_is_letter(byte);
}

static struct bytes without_compression(struct bytes name)
{
    static const char *const suffixes[] = {".gz", ".zst", ".xz", ".bz2", ".lz4", ".lz", ".lzma", ".zip"};
    const uint8_t *dot = memrchr(name.data, '.', name.size);
    struct bytes stem = bytes_first(name, dot ? (size_t)(dot - name.data) : name.size);
    for (size_t i = 0; i < LENGTH_OF(suffixes); i++) {
        if (bytes_equal(bytes_after(name, stem.size), bytes_of(suffixes[i])))
            return stem;
    }
    return name;
}

static size_t count_digits(struct bytes text)
{
    struct bytes rest = text;
    (void)digits_take(&rest, 10, &(uint64_t){0});
    return text.size - rest.size;
}

/* The end of the number or date that starts at `at`, or `at`. A name never starts with one. */
static size_t end_of_number(struct bytes name, size_t at)
{
    if (at == 0 || at >= name.size)
        return at;
    size_t end = at, digits = count_digits(bytes_after(name, at));
    if (digits >= DATE_DIGITS && is_in_word(name.data[at - 1]))
        end += digits;
    while (end < name.size && byte_is_one_of(name.data[end], end > at ? SEPARATORS ":T" : SEPARATORS) &&
           (digits = count_digits(bytes_after(name, end + 1))) > 0)
        end += 1 + digits;
    return end;
}

static struct base_name join(struct bytes first, struct bytes second)
{
    struct base_name name;
    (void)snprintf(name.text, sizeof name.text, "%.*s%.*s", (int)first.size, (const char *)first.data,
                   (int)second.size, (const char *)second.data);
    return name;
}

bool rotated_name_is_compressed(const char *path)
{
    return without_compression(bytes_of(path)).size < strlen(path);
}

bool rotated_name_has_suffix(const char *path)
{
    struct bytes name = bytes_of(base_name_of(path));
    for (size_t at = 1; at < name.size; at++) {
        if (end_of_number(name, at) == name.size)
            return true;
    }
    return rotated_name_is_compressed(path);
}

bool rotated_name_is_hidden(const char *path)
{
    return byte_is_one_of((uint8_t)base_name_of(path)[0], ".#");
}

struct base_name rotated_name_uncompressed(const char *path)
{
    return join(without_compression(bytes_of(base_name_of(path))), bytes_of(""));
}

struct base_name rotated_name_series(const char *path)
{
    struct bytes name = bytes_first(without_compression(bytes_of(base_name_of(path))), NAME_MAX);
    struct base_name series;
    size_t size = 0;
    for (size_t at = 0; (at = end_of_number(name, at)) < name.size; at++)
        series.text[size++] = (char)name.data[at];
    series.text[size] = 0;
    return series;
}

bool rotated_name_may_be_copy(const char *path)
{
    const char *name = base_name_of(path);
    return rotated_name_is_hidden(path) || strchr(name, '.') != strrchr(name, '.') || strchr(name, '~') ||
           strcmp(rotated_name_series(path).text, name) != 0;
}

bool rotated_name_is_same_series(const char *a, const char *b)
{
    return strcmp(rotated_name_series(a).text, rotated_name_series(b).text) == 0;
}

void source_names_init(struct source_names *names, const char *path)
{
    struct bytes name = bytes_after(bytes_of(base_name_of(path)), rotated_name_is_hidden(path));
    *names =
        (struct source_names){.whole = name, .size = name.size, .cut_from = name.size, .cut_to = name.size};
}

/* Whether the first `size` bytes end with a word or a number. */
static bool ends_word(struct bytes name, size_t size)
{
    uint8_t last = name.data[size - 1], next = size < name.size ? name.data[size] : 0;
    return is_in_word(last) ? !is_in_word(next) : ascii_is_digit(last) && !ascii_is_digit(next);
}

static bool drop_word(struct source_names *names, size_t least_size)
{
    while (names->size > least_size) {
        if (ends_word(names->whole, --names->size))
            return true;
    }
    return false;
}

/* Goes back to the next place where a number starts that has an extension after it. */
static bool cut_number(struct source_names *names)
{
    struct bytes plain = without_compression(names->whole);
    while (names->cut_from > 0) {
        size_t end = end_of_number(plain, --names->cut_from);
        if (end > names->cut_from && end < plain.size && plain.data[end] == '.') {
            names->cut_to = end;
            names->size = names->whole.size + 1;
            return true;
        }
    }
    return false;
}

/* Drops a word at a time from the end, first with the name as it is and then with a number cut out of it. */
bool source_names_next(struct source_names *names)
{
    while (!drop_word(names, names->cut_to < names->whole.size ? names->cut_to + 1 : 1)) {
        if (!cut_number(names))
            return false;
    }
    struct bytes name = bytes_first(names->whole, names->size);
    names->name = join(bytes_first(name, names->cut_from),
                       bytes_after(name, names->cut_to < name.size ? names->cut_to : name.size));
    return true;
}

bool rotated_name_is_compressed_from(const char *path, const char *source)
{
    struct bytes plain = without_compression(bytes_of(path)), name = bytes_of(source);
    return rotated_name_is_compressed(path) && bytes_start_with(name, plain) &&
           (name.size == plain.size ||
            (!is_in_word(name.data[plain.size]) && !strchr(source + plain.size, '/') &&
             !rotated_name_has_suffix(source)));
}

bool rotated_name_is_derived(const char *path, const char *source)
{
    struct source_names names;
    for (source_names_init(&names, path); source_names_next(&names);) {
        if (strcmp(names.name.text, base_name_of(source)) == 0)
            return true;
    }
    return rotated_name_is_compressed_from(path, source);
}
