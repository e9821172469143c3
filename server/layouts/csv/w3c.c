/* The W3C extended log format, of IIS and CloudFront. A "#Fields" line names the columns of the lines after
 * it, and other lines that start with "#" are headers too. */
#include "server/layouts/csv/csv_layout.h"
#include "server/layouts/syntax/escapes.h"

#define FIELDS_DIRECTIVE "#Fields"
/* A sample is W3C's if it names its fields within this many lines, all of them headers. */
#define MOST_DIRECTIVES 16

struct w3c_layout {
    struct layout layout;
    struct header header; /* the first */
};

/* A colon or a tab follows its name. */
static bool is_fields_directive(struct bytes line)
{
    size_t size = strlen(FIELDS_DIRECTIVE);
    return line.size > size && equal_in_any_case(bytes_first(line, size), bytes_of(FIELDS_DIRECTIVE)) &&
           byte_is_one_of(line.data[size], ":\t");
}

static void read_header(struct header *header, struct bytes line)
{
    header_start(header, line);
    struct bytes rest = bytes_after(line, strlen(FIELDS_DIRECTIVE) + 1);
    for (struct bytes name; (name = take_word(&rest)).size > 0;)
        header_add(header, name);
}

static enum line_kind classify(const struct layout *layout, struct scanner *scanner, struct bytes line,
                               uint64_t offset)
{
    (void)offset;
    const struct bound_profile *profile = scanner->profile;
    if (is_blank_line(line))
        return LINE_SKIPPED;
    if (line.data[0] != '#')
        return LINE_ALONE;
    if (!is_fields_directive(line) || bytes_equal(line, scanner->header->line))
        return LINE_SKIPPED;
    if (scanner->has_events_in_batch)
        return LINE_AFTER_BATCH;
    scanner->header = layout->header;
    scanner->changes_header = true;
    if (!bytes_equal(line, layout->header->line)) {
        read_header(&scanner->later_header, line);
        header_bind(&scanner->later_header, profile->plan, &profile->keys, false);
        scanner->failed |= header_failed(&scanner->later_header);
        scanner->header = header_failed(&scanner->later_header) ? layout->header : &scanner->later_header;
    }
    return LINE_SKIPPED;
}

/* `at` is the opening quote. Gives the closing one, or `end`. */
static const uint8_t *closing_quote(const uint8_t *at, const uint8_t *end, bool *has_doubled)
{
    while ((at = find_byte(bytes_between(at + 1, end), '"'))) {
        if (at + 1 == end || at[1] != '"')
            return at;
        *has_doubled = true;
        at++;
    }
    return end;
}

/* Where tabs separate the values, as CloudFront's do, a value may hold a space. */
static inline const uint8_t *separator_after(struct marks_view marks, const uint8_t *at, const uint8_t *end,
                                             uint8_t separator)
{
    while ((at = marks_next(marks, at)) < end && *at != separator)
        at++;
    return at < end ? at : end;
}

static bool scan(const struct layout *layout, struct scanner *scanner, struct bytes text)
{
    (void)layout;
    if (!marks_cover(&scanner->separators, text, scanner->readable_end))
        return false;
    struct marks_view marks = marks_view(&scanner->separators);
    const struct pick *pick = scanner->header->picks;
    uint8_t separator = find_byte(text, '\t') ? '\t' : ' ';
    const uint8_t *at = text.data, *end = end_of(text);
    size_t column = 0;
    for (; (at = separator == ' ' ? skip_blanks(at, end) : at) < end; column++) {
        bool has_doubled = false;
        const uint8_t *stop = *at == '"' ? closing_quote(at, end, &has_doubled) : at;
        bool is_quoted = stop > at && stop < end && (stop + 1 == end || stop[1] == separator);
        stop = is_quoted ? stop : at;
        struct bytes cell = bytes_between(at + is_quoted, stop);
        stop = separator_after(marks, stop, end, separator);
        if (pick->column == column || scanner->is_listing) {
            cell = !is_quoted    ? bytes_between(at, stop)
                   : has_doubled ? decode_doubled_quotes(&scanner->arena, cell)
                                 : cell;
            pick = scanner_put_cell(scanner, pick, column, is_dash(cell) ? (struct bytes){0} : cell);
        }
        at = stop + (stop < end);
    }
    return column == scanner->header->count;
}

static const struct w3c_layout w3c_model = {.layout = {.traits = {.name = "w3c",
                                                                  .misfit = "what its #Fields line describes",
                                                                  .cut = LAYOUT_CUT_CHECKED,
                                                                  .needs_start = true,
                                                                  .has_no_levels = true},
                                                       .names_own_fields = true,
                                                       .is_in_utc = true,
                                                       .scan = scan,
                                                       .classify = classify}};

static bool starts_with_fields(struct bytes rest)
{
    for (size_t directives = 0; rest.size > 0 && directives < MOST_DIRECTIVES;) {
        struct bytes line = take_line(&rest);
        if (is_fields_directive(line) || (!is_blank_line(line) && line.data[0] != '#'))
            return is_fields_directive(line);
        directives += !is_blank_line(line);
    }
    return false;
}

const struct layout *w3c_detect(struct bound_profile *profile, const struct sample *sample, bool is_forced)
{
    struct w3c_layout *w3c = is_forced || starts_with_fields(sample->text)
                                 ? layout_new(profile, &w3c_model.layout, sizeof *w3c)
                                 : NULL;
    if (!w3c)
        return NULL;
    w3c->layout.header = &w3c->header;
    for (struct bytes rest = sample->text; rest.size > 0;) {
        struct bytes line = take_line(&rest);
        w3c->layout.is_in_utc &= !bytes_start_with(line, bytes_of("#Time Format: Local"));
        if (!is_fields_directive(line))
            continue;
        if (w3c->header.line.size == 0)
            read_header(&w3c->header, line);
        if (!bytes_equal(line, w3c->header.line))
            w3c->layout.traits.cut = LAYOUT_CUT_NEVER;
    }
    return &w3c->layout;
}
