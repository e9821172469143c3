/* Takes the suffixes of log rotation off a name. Runs on any thread. */
#include "server/input/rotated_name.h"

#include <stdio.h>

const char *base_name_of(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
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

/* The number or date starts with a separator, so that the 2 of apache2 stays. */
static struct bytes without_number(struct bytes name)
{
    size_t size = name.size;
    for (size_t at = name.size; at > 1 && byte_is_one_of(name.data[at - 1], "0123456789.-_:T"); at--) {
        if (byte_is_one_of(name.data[at - 1], ".-_") && at < name.size &&
            byte_is_one_of(name.data[at], "0123456789"))
            size = at - 1;
    }
    return bytes_first(name, size);
}

static struct base_name join(struct bytes stem, struct bytes extension)
{
    struct base_name name;
    (void)snprintf(name.text, sizeof name.text, "%.*s%.*s", (int)stem.size, (const char *)stem.data,
                   (int)extension.size, (const char *)extension.data);
    return name;
}

bool rotated_name_has_suffix(const char *path)
{
    struct bytes name = bytes_of(base_name_of(path));
    return without_number(without_compression(name)).size < name.size;
}

struct base_name rotated_name_uncompressed(const char *path)
{
    return join(without_compression(bytes_of(base_name_of(path))), bytes_of(""));
}

struct base_name rotated_name_live(const char *path)
{
    return join(without_number(without_compression(bytes_of(base_name_of(path)))), bytes_of(""));
}

struct base_name rotated_name_live_by_extension(const char *path)
{
    struct bytes name = without_compression(bytes_of(base_name_of(path)));
    const uint8_t *dot = memrchr(name.data, '.', name.size);
    size_t stem_size = dot ? (size_t)(dot - name.data) : name.size;
    return join(without_number(bytes_first(name, stem_size)), bytes_after(name, stem_size));
}
