/* The CSV layout: rows of cells below a header. A row is an event, with all the lines that its quotes hold.
 */
#include "server/events/layouts/csv_detect.h"
#include "server/events/layouts/csv_syntax.h"
#include "server/events/layouts/escapes.h"
#include "server/events/layouts/layouts.h"

static bool ends_in_quotes(struct scanner *scanner, struct bytes line)
{
    if (!marks_cover(&scanner->quotes, line, scanner->readable_end) ||
        marks_next(marks_view(&scanner->quotes), line.data) >= end_of(line) ||
        !marks_cover(&scanner->separators, line, scanner->readable_end))
        return scanner->in_quotes;
    return csv_ends_in_quotes(marks_view(&scanner->separators), line, scanner->in_quotes,
                              scanner->profile->has_padding);
}

/* The header comes again where files were joined. */
static enum line_kind classify(struct scanner *scanner, struct bytes line, uint64_t offset)
{
    const struct profile *profile = scanner->profile;
    if (scanner->in_quotes) {
        scanner->in_quotes = ends_in_quotes(scanner, line);
        return scanner->in_quotes ? LINE_CONTINUES : LINE_CLOSES;
    }
    struct bytes header = profile->header.line;
    if (offset < profile->data_offset || csv_is_blank_row(line, profile->separator) ||
        (header.size > 0 && line.data[0] == header.data[0] && profile->column_count > 1 &&
         bytes_equal(line, header)))
        return LINE_SKIPPED;
    scanner->in_quotes = ends_in_quotes(scanner, line);
    return scanner->in_quotes ? LINE_OPENS : LINE_ALONE;
}

static struct bytes value_of(struct scanner *scanner, const struct csv_cell *cell)
{
    if (cell->needs_decoding)
        return decode_doubled_quotes(&scanner->arena, cell->text);
    if (cell->is_quoted)
        return without_carriage_returns(&scanner->arena, cell->text);
    return scanner->profile->has_padding ? without_blanks(cell->text) : cell->text;
}

/* A spreadsheet may leave out or add empty cells at the end of a row, where the header has no names. */
static bool has_unnamed_rest(const struct profile *profile, size_t cells)
{
    for (size_t column = cells; column < profile->column_count; column++)
        if (column >= profile->header.count || profile->header.names[column].size > 0)
            return false;
    return true;
}

static bool scan(struct scanner *scanner, struct bytes text)
{
    const struct profile *profile = scanner->profile;
    if (!marks_cover(&scanner->separators, text, scanner->readable_end))
        return false;
    struct marks_view marks = marks_view(&scanner->separators);
    const struct pick *pick = profile->header.picks;
    const uint8_t *end = end_of(text);
    bool fits = true;
    size_t column = 0;
    for (const uint8_t *at = text.data;; column++) {
        struct csv_cell cell = csv_cell_at(marks, at, end, profile->has_padding);
        if (pick->column == column || scanner->on_field)
            pick = scanner_put_cell(scanner, pick, column, value_of(scanner, &cell));
        if (cell.is_open || cell.has_tail || (column >= profile->column_count && cell.text.size > 0))
            fits = false;
        if (cell.stop == end)
            break;
        at = cell.stop + 1;
    }
    return fits && has_unnamed_rest(profile, column + 1);
}

const struct layout csv_layout = {.name = "csv",
                                  .misfit = "a CSV row with a cell for each column",
                                  .detect = csv_detect,
                                  .classify = classify,
                                  .scan = scan};
