/* The name of a key within objects: their keys and its own, with dots between them. */
#ifndef HAYRAKE_LAYOUTS_JSON_JSON_PATH_H
#define HAYRAKE_LAYOUTS_JSON_JSON_PATH_H

#include "server/layouts/scan/scanner.h"

/* The longest name that can be a field. */
#define JSON_MAX_PATH_BYTES 1024
/* The size of the path of an object whose keys have no names. */
#define JSON_NO_PATH SIZE_MAX

/* Its first bytes are the keys of the open objects, each with its dot. */
struct json_path {
    uint8_t text[JSON_MAX_PATH_BYTES];
};

/* The key after the first `size` bytes of the path, or NULL `data` if that is too long. */
ALWAYS_INLINE struct bytes json_path_name(struct json_path *path, size_t size, struct bytes key)
{
    if (!key.data || size > JSON_MAX_PATH_BYTES || key.size > JSON_MAX_PATH_BYTES - size)
        return (struct bytes){0};
    if (LIKELY(size == 0))
        return key;
    short_copy(path->text + size, key);
    return (struct bytes){path->text, size + key.size};
}

/* Gives the size of the path within the object of this name. */
static inline size_t json_path_enter(struct json_path *path, struct bytes name)
{
    if (!name.data || name.size >= JSON_MAX_PATH_BYTES)
        return JSON_NO_PATH;
    if (name.data != path->text)
        short_copy(path->text, name);
    path->text[name.size] = '.';
    return name.size + 1;
}

/* A name may lie in the path, which the next key overwrites. */
ALWAYS_INLINE void json_path_list(const struct json_path *path, struct scanner *scanner, struct bytes name,
                                  struct bytes value)
{
    if (name.data == path->text)
        name = text_arena_copy(&scanner->arena, name);
    if (LIKELY(name.data))
        scanner_add_listed(scanner, (struct listed_field){name, value});
}

/* An object is no time, level or message, and its keys are read as any others are. */
static inline void json_store_object(struct scanner *scanner, struct key_target target, struct bytes object)
{
    target.role = ROLE_NONE;
    target.reach = 0;
    scanner_store(scanner, target, object);
}

#endif
