/* The life of a scanner. One thread at a time. */
#include "server/events/layouts/scanner.h"

#include "server/events/layouts/escapes.h"
#include "server/events/layouts/json_shapes.h"
#include "server/events/layouts/level.h"

/* Masks for a line of half a megabyte. Larger ones are not kept from one span to the next. */
#define KEPT_MASK_BYTES (64 * KIB)

void scanner_init(struct scanner *scanner, const struct kernels *kernels)
{
    *scanner = (struct scanner){
        .quotes.kernels = kernels, .separators.kernels = kernels, .frame_quotes.kernels = kernels};
}

void scanner_fini(struct scanner *scanner)
{
    json_shapes_free(scanner->shapes);
    marks_release(&scanner->quotes);
    marks_release(&scanner->separators);
    marks_release(&scanner->frame_quotes);
    text_arena_fini(&scanner->arena);
    header_fini(&scanner->later_header);
}

static void reset_marks(struct marks *marks, struct separators set)
{
    if (marks->capacity > KEPT_MASK_BYTES)
        marks_release(marks);
    marks->set = set;
    marks->failed = false;
}

/* Every set holds the newline, so that a search in a line that has no marks does not run on through later
 * ones. */
void scanner_begin(struct scanner *scanner, const struct profile *profile)
{
    uint8_t separator = profile->separator;
    if (separator) {
        reset_marks(&scanner->quotes, (struct separators){{'"', '"', '\n'}, 0});
        reset_marks(&scanner->separators, (struct separators){{'"', separator, '\n'}, 0});
    } else {
        reset_marks(&scanner->quotes, (struct separators){{'"', '\\', '\\'}, ' '});
        reset_marks(&scanner->separators, (struct separators){{'"', '\\', '='}, ' ' + 1});
    }
    reset_marks(&scanner->frame_quotes, scanner->quotes.set);
    scanner->profile = profile;
    scanner->wanted_known = profile->wanted_known;
    scanner->wants_pairs = profile->wants_pairs;
    scanner->header = &profile->header;
    header_fini(&scanner->later_header);
    scanner->in_quotes = scanner->failed = scanner->arena.failed = false;
    memset(scanner->has_parts, 0, sizeof scanner->has_parts);
    if (scanner->shapes)
        json_shapes_forget(scanner->shapes);
    time_reader_init(&scanner->value_times, &profile->public.times);
    time_reader_init(&scanner->line_times, &profile->line_times);
    scanner_next_batch(scanner);
}

void scanner_next_batch(struct scanner *scanner)
{
    text_arena_clear(&scanner->arena);
    marks_forget(&scanner->quotes);
    marks_forget(&scanner->separators);
    marks_forget(&scanner->frame_quotes);
}

bool scanner_failed(const struct scanner *scanner)
{
    return scanner->failed || scanner->arena.failed || scanner->quotes.failed || scanner->separators.failed ||
           scanner->frame_quotes.failed;
}

size_t scanner_bytes(const struct scanner *scanner)
{
    const struct header *header = &scanner->later_header;
    return scanner->arena.held_bytes + scanner->quotes.capacity + scanner->separators.capacity +
           scanner->frame_quotes.capacity + header->text.held_bytes +
           header->capacity * sizeof *header->names + (scanner->shapes ? sizeof *scanner->shapes : 0);
}

void scanner_retract(struct scanner *scanner)
{
    for (; scanner->seen; scanner->seen &= scanner->seen - 1)
        scanner->values[(size_t)__builtin_ctzll(scanner->seen) * LAYOUT_BATCH_EVENTS] = (struct bytes){0};
    memset(scanner->ranks, NO_RANK, sizeof scanner->ranks);
    scanner->signs = (struct scale_signs){0};
}

/* A number that is no level on the usual scale may yet be one on Python's, but gives way to any other key. */
void scanner_offer_level(struct scanner *scanner, unsigned rank, struct bytes value)
{
    bool is_pythons = level_key_is_pythons(rank);
    struct bytes name = is_pythons ? level_name_for_python(value) : level_name(value);
    bool needs_scale =
        !is_pythons && !ascii_is_letter(value.data[0]) && level_read_number(value, &(uint64_t){0});
    if (name.data) {
        scanner->ranks[ROLE_LEVEL] = (uint8_t)rank;
        scanner->roles[ROLE_LEVEL] = name;
        scanner->signs.number = needs_scale ? value : (struct bytes){0};
    } else if (needs_scale && scanner->ranks[ROLE_LEVEL] == NO_RANK &&
               (!scanner->signs.number.data || rank < scanner->signs.number_rank)) {
        scanner->signs.number = value;
        scanner->signs.number_rank = rank;
    }
}

bool scanner_scan_copy(struct scanner *scanner, struct bytes copy, event_scan *scan)
{
    if (!copy.data)
        return false;
    const uint8_t *readable_end = scanner->readable_end;
    scanner->readable_end = end_of(copy);
    bool fits = scan(scanner, copy);
    scanner->readable_end = readable_end;
    return fits;
}

bool scanner_retry_without_colours(struct scanner *scanner, struct bytes text, event_scan *scan)
{
    struct bytes plain = without_colours(&scanner->arena, text);
    if (plain.size == text.size)
        return false;
    scanner_retract(scanner);
    return scanner_scan_copy(scanner, plain, scan);
}
