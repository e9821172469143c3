/* Checks what the index leaves open, and reads the values of the keys at which it stops. Places are offsets
 * in the indexed stretch. One thread at a time. */
#include "server/layouts/json/json_walk.h"

#include "server/layouts/json/json_path.h"
#include "server/layouts/syntax/escapes.h"
#include "server/layouts/syntax/json_syntax.h"

struct json_walker {
    struct scanner *scanner;
    const struct stops_memory *index;
    const uint8_t *text;
    size_t end;
    const uint16_t *stop; /* the next */
    unsigned depth;
    size_t path_size;
};

/* What is kept for each open object, and for the names within it. */
struct nesting {
    size_t outer_path_sizes[JSON_MAX_DEPTH];
    struct json_path path;
};

/* Of a container whose key is no stop, and so starts no name that is wanted. */
static const struct key_target unwanted = {.field = NO_FIELD};

ALWAYS_INLINE void put_value(const struct json_walker *walk, struct nesting *nesting, struct bytes name,
                             const struct key_target *target, struct bytes value, bool lists)
{
    if (lists)
        json_path_list(&nesting->path, walk->scanner, name, value);
    if (target->is_wanted)
        scanner_store_at(walk->scanner, target, value);
}

ALWAYS_INLINE bool is_last(const struct json_walker *walk, size_t at)
{
    return LIKELY(at + 1 == walk->end) ||
           json_skip_spaces(walk->text + at + 1, walk->text + walk->end) == walk->text + walk->end;
}

/* The index takes the closing brace of an empty object for a fault, so that is passed over here. If its
 * blanks fill a step, the fault comes earlier, and the brace would seem to close the object around it. */
ALWAYS_INLINE bool open_object(struct json_walker *walk, struct nesting *nesting, size_t at,
                               struct bytes name, const struct key_target *target)
{
    const uint8_t *start = walk->text + at, *end = walk->text + walk->end;
    if (walk->depth == JSON_MAX_DEPTH)
        return false;
    if (target->field != NO_FIELD || target->slot) {
        const uint8_t *after = json_skip_value(start, end, walk->depth);
        if (!after)
            return false;
        json_store_object(walk->scanner, *target, bytes_between(start, after));
    }
    const uint8_t *first = LIKELY(start[1] == '"') ? end : json_skip_spaces(start + 1, end);
    if (first < end && *first == '}')
        return walk->text + *walk->stop++ == first;
    nesting->outer_path_sizes[walk->depth++] = walk->path_size;
    walk->path_size = json_path_enter(&nesting->path, name);
    return true;
}

/* What the index says of an array means nothing, up to its closing bracket. */
ALWAYS_INLINE bool read_array(struct json_walker *walk, struct nesting *nesting, size_t at, struct bytes name,
                              const struct key_target *target, bool lists)
{
    const uint8_t *after = json_skip_value(walk->text + at, walk->text + walk->end, walk->depth);
    if (!after)
        return false;
    for (size_t end = (size_t)(after - walk->text); *walk->stop < end;)
        walk->stop++;
    put_value(walk, nesting, name, target, bytes_between(walk->text + at, after), lists);
    return true;
}

/* `start` follows the opening quote. A string that is not valid has a stop of its own, or has no end. */
static __attribute__((noinline)) struct bytes decode_string(struct scanner *scanner, const uint8_t *start,
                                                            const uint8_t *end)
{
    const uint8_t *quote = json_string_end(start, end, &(bool){false});
    return quote ? decode_json_escapes(&scanner->arena, bytes_between(start, quote)) : (struct bytes){0};
}

/* Where the value starts, if a colon follows the key that is closed at `quote`. If none does, a fault will.
 */
ALWAYS_INLINE size_t value_start(const struct json_walker *walk, size_t quote)
{
    const uint8_t *text = walk->text, *end = text + walk->end;
    if (LIKELY(text[quote + 1] == ':' && text[quote + 2] > ' '))
        return quote + 2;
    const uint8_t *colon = json_skip_spaces(text + quote + 1, end);
    return (size_t)((colon < end ? json_skip_spaces(colon + 1, end) : end) - text);
}

/* A value is given before its stops are checked. If one of those is a fault, all are taken back. */
ALWAYS_INLINE bool read_member(struct json_walker *walk, struct nesting *nesting, size_t at, bool lists)
{
    const uint8_t *text = walk->text;
    size_t quote = stops_run_end(walk->index, at + 1),
           start = quote < walk->end ? value_start(walk, quote) : quote;
    if (start >= walk->end)
        return false;
    struct bytes name =
        json_path_name(&nesting->path, walk->path_size, bytes_between(text + at + 1, text + quote));
    if (!name.data)
        return true;
    struct key_target found;
    const struct key_target *target = keys_find_at(&walk->scanner->profile->keys, name, &found);
    if (!LIKELY((text[start] | 0x20) != '{')) {
        if (*walk->stop++ != start || mask_has(walk->index->faults, start))
            return false;
        return text[start] == '{' ? open_object(walk, nesting, start, name, target)
                                  : read_array(walk, nesting, start, name, target, lists);
    }
    if (!lists && !target->is_wanted)
        return true;
    size_t stop = stops_run_end(walk->index, start + 1);
    if (stop >= walk->end)
        return false;
    struct bytes value = bytes_between(text + start + (text[start] == '"'), text + stop);
    if (!LIKELY(text[stop] != '\\' && text[start] != 'n'))
        value = text[start] == '"' ? decode_string(walk->scanner, value.data, text + walk->end)
                                   : (struct bytes){0};
    put_value(walk, nesting, name, target, value, lists);
    return true;
}

/* For a stop at a word, or within an unusual number. */
ALWAYS_INLINE bool is_scalar(const struct json_walker *walk, size_t at)
{
    while (mask_has(walk->index->runs, at - 1))
        at--;
    return json_skip_scalar(walk->text + at, walk->text + walk->end) ==
           walk->text + stops_run_end(walk->index, at);
}

ALWAYS_INLINE bool walk_object(struct json_walker *walk, bool lists)
{
    struct nesting nesting;
    for (bool is_valid = true; LIKELY(is_valid);) {
        size_t at = *walk->stop++;
        if (!LIKELY(at < walk->end && !mask_has(walk->index->faults, at)))
            return false;
        const uint8_t *byte = walk->text + at;
        if (*byte == '"') {
            is_valid = read_member(walk, &nesting, at, lists);
        } else if (byte[-1] == '\\') {
            is_valid = json_short_escapes[*byte] || json_skip_escape(byte - 1, walk->text + walk->end);
        } else if (*byte == '}') {
            if (--walk->depth == 0)
                return is_last(walk, at);
            walk->path_size = nesting.outer_path_sizes[walk->depth];
        } else {
            is_valid = *byte == '{'   ? open_object(walk, &nesting, at, (struct bytes){0}, &unwanted)
                       : *byte == '[' ? read_array(walk, &nesting, at, (struct bytes){0}, &unwanted, false)
                                      : *byte != ']' && is_scalar(walk, at);
        }
    }
    return false;
}

/* The index is of no use if an earlier line has left a string open, which would hold this one's brace. */
ALWAYS_INLINE bool walk_text(struct scanner *scanner, struct bytes text, bool lists)
{
    struct stops *stops = &scanner->stops;
    key_index_kernel *kernel = scanner->profile->plan->kernels.index_json;
    const struct key_prints *prints = scanner_prints(scanner);
    if (!LIKELY(stops_cover(stops, kernel, prints, text) &&
                !mask_has(stops->memory->runs, (size_t)(text.data - stops->stretch.data))) &&
        !stops_renew(stops, kernel, prints, text, scanner->readable_end))
        return false;
    size_t start = (size_t)(text.data - stops->stretch.data);
    struct json_walker walk = {
        scanner,   stops->memory, stops->stretch.data, start + text.size, stops_from(stops, start) + 1,
        .depth = 1};
    bool is_valid = walk_object(&walk, lists);
    stops->next = walk.stop - !is_valid;
    stops->used_bytes += text.size;
    if (!LIKELY(is_valid))
        scanner_retract(scanner);
    return is_valid;
}

static __attribute__((noinline)) bool walk_listing(struct scanner *scanner, struct bytes text)
{
    return walk_text(scanner, text, true);
}

bool json_walk(struct scanner *scanner, struct bytes text)
{
    return scanner->is_listing ? walk_listing(scanner, text) : walk_text(scanner, text, false);
}
