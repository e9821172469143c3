/* The life of a scanner, and what all layouts call. One thread at a time. */
#include "server/layouts/scan/scanner.h"

#include <stdlib.h>

#include "proto/base/array.h"
#include "proto/base/invariant.h"
#include "server/layouts/syntax/escapes.h"

/* Of one event. It is a power of two, as the list's capacity is. */
#define MAX_LISTED_FIELDS (1 << 20)

#define KNOWN_NAME(constant, name) [constant] = {(const uint8_t *)(name), sizeof(name) - 1},

const struct bytes known_field_names[KNOWN_END] = {KNOWN_FIELDS(KNOWN_NAME)};

/* Masks for a line of half a megabyte. Larger ones are not kept from one span to the next. */
#define KEPT_MASK_BYTES (64 * KIB)

void scanner_init(struct scanner *scanner, const struct kernels *kernels)
{
    *scanner = (struct scanner){.quotes.kernels = kernels, .separators.kernels = kernels};
}

void scanner_fini(struct scanner *scanner)
{
    free(scanner->listed);
    free(scanner->stops.memory);
    free(scanner->kept.memory);
    marks_release(&scanner->quotes);
    marks_release(&scanner->separators);
    text_arena_fini(&scanner->arena);
    header_fini(&scanner->later_header);
}

static void reset_marks(struct marks *marks, struct separators set)
{
    if (marks->memory.bytes > KEPT_MASK_BYTES)
        marks_release(marks);
    marks->set = set;
    marks->failed = false;
}

/* Every set holds the newline, so that a search in a line that has no marks does not run on through later
 * ones. */
void scanner_begin(struct scanner *scanner, const struct bound_profile *profile)
{
    const struct layout *layout = profile->layout;
    reset_marks(&scanner->quotes,
                layout->is_table ? layout->table_quotes : (struct separators){{'"', '\\', '\\'}, ' '});
    reset_marks(&scanner->separators,
                layout->is_table ? layout->table_separators : (struct separators){{'"', '\\', '='}, ' ' + 1});
    scanner->profile = profile;
    scanner->wanted_known = profile->wanted_known;
    scanner->wants_pairs = profile->wants_pairs;
    scanner->header = layout->header;
    header_fini(&scanner->later_header);
    scanner->stream = STREAM_STDOUT;
    scanner->line_remark = REMARK_NONE;
    scanner->context_text = (struct bytes){0};
    scanner->is_unfinished = scanner->failed = scanner->arena.failed = false;
    memset(scanner->has_parts, 0, sizeof scanner->has_parts);
    scanner->shapes = NULL;
    time_reader_init(&scanner->value_times, &profile->public.times);
    time_reader_init(&scanner->line_times, layout->line_times ? layout->line_times : &profile->any_times);
    time_reader_init(&scanner->any_times, &profile->any_times);
    scanner_next_batch(scanner);
}

void scanner_next_batch(struct scanner *scanner)
{
    text_arena_clear(&scanner->arena);
    marks_forget(&scanner->quotes);
    marks_forget(&scanner->separators);
    stops_forget(&scanner->stops);
    scanner->docker.count = scanner->docker.next = 0;
}

bool scanner_failed(const struct scanner *scanner)
{
    return scanner->failed || scanner->arena.failed || scanner->quotes.failed || scanner->separators.failed;
}

void scanner_retract(struct scanner *scanner)
{
    for (; scanner->seen; scanner->seen &= scanner->seen - 1)
        scanner->values[(size_t)__builtin_ctzll(scanner->seen) * LAYOUT_BATCH_EVENTS] = (struct bytes){0};
    scanner_clear_list(scanner);
    scanner_begin_event(scanner);
}

bool scanner_grow_list(struct scanner *scanner)
{
    scanner->failed |= scanner->listed_end == MAX_LISTED_FIELDS ||
                       !ARRAY_RESERVE(scanner->listed, scanner->listed_capacity, scanner->listed_end + 1);
    return scanner->listed_end < scanner->listed_capacity;
}

void scanner_list_field(struct scanner *scanner, struct bytes name, struct bytes value, bool overrides)
{
    if (overrides)
        scanner_add_listed_first(scanner, (struct listed_field){name, value});
    else
        scanner_add_listed(scanner, (struct listed_field){name, value});
}

void scanner_offer_level(struct scanner *scanner, unsigned rank, struct bytes value)
{
    enum level level = level_of_word(value);
    if (level >= LEVEL_TRACE) {
        scanner->ranks[ROLE_LEVEL] = (uint8_t)rank;
        scanner->level = level;
        scanner->roles[ROLE_LEVEL] = value;
    } else if (level == LEVEL_UNKNOWN && rank < scanner->other_level_rank) {
        /* A number whose key tells its scale is as good as a word. */
        const struct level_scale *scale = rank > 0 ? level_keys[rank - 1].scale : NULL;
        level = scale && !scanner->profile->plan->level_scale ? level_on_scale(scale, value) : LEVEL_UNKNOWN;
        scanner->other_level = level == LEVEL_UNKNOWN ? value : level_name(level);
        scanner->other_level_rank = (uint8_t)rank;
        if (scanner->ranks[ROLE_LEVEL] == NO_RANK)
            scanner->roles[ROLE_LEVEL] = value;
    }
}

enum level scanner_level(struct scanner *scanner)
{
    if (LIKELY(scanner->ranks[ROLE_LEVEL] != NO_RANK))
        return scanner->level;
    if (scanner->other_level_rank == NO_RANK)
        return LEVEL_NONE;
    struct bytes value = without_blanks(scanner->other_level);
    const struct level_scale *given = scanner->profile->plan->level_scale;
    bool is_number = level_read_number(value, &(int32_t){0});
    enum level level = is_number ? LEVEL_UNKNOWN : level_of_word(value);
    if (level == LEVEL_UNKNOWN)
        level = level_on_scale(given && is_number ? given : scanner->scale, value);
    /* "http" is a level of npm and winston. It is not among the spellings, since in prose it is no level. */
    if (level == LEVEL_UNKNOWN && bytes_equal(value, bytes_of("http")))
        level = LEVEL_INFO;
    if (level == LEVEL_UNKNOWN)
        scanner->remarks |= is_number ? 1U << REMARK_LEVEL_NUMBER : 1U << REMARK_LEVEL_WORD;
    return level;
}

void scanner_store_further(struct scanner *scanner, struct key_target target, struct bytes value)
{
    if (target.slot && value.data && !(scanner->filled_slots >> target.slot & 1)) {
        scanner->filled_slots |= UINT64_C(1) << target.slot;
        scanner->slots[target.slot] = value;
    }
    if (target.reach)
        reach_into(scanner, target.reach, value);
}

bool scanner_retry_without_colours(const struct layout *layout, struct scanner *scanner, struct bytes text,
                                   event_scan *scan)
{
    struct bytes plain = without_colours(&scanner->arena, text);
    if (plain.size == text.size || !plain.data)
        return false;
    scanner_retract(scanner);
    const uint8_t *readable_end = scanner->readable_end;
    scanner->readable_end = end_of(plain);
    bool fits = scan(layout, scanner, plain);
    scanner->readable_end = readable_end;
    return fits;
}

void *layout_new(struct bound_profile *profile, const struct layout *model, size_t size)
{
    INVARIANT(profile->owned_count < PROFILE_MAX_LAYOUTS);
    struct layout *layout = malloc(size);
    profile->failed |= !layout;
    return layout ? profile->owned[profile->owned_count++] = memcpy(layout, model, size) : NULL;
}
