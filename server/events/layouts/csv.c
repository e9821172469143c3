/* The CSV layout: rows of cells below a header. A row is an event, with all the lines that its quotes hold.
 */
#include "server/events/layouts/csv_detect.h"
#include "server/events/layouts/csv_syntax.h"
#include "server/events/layouts/escapes.h"
#include "server/events/layouts/layouts.h"

ALWAYS_INLINE bool ends_in_quotes(struct scanner *scanner, struct bytes line)
{
    const struct profile *profile = scanner->profile;
    return marks_cover(&scanner->quotes, line, scanner->readable_end) &&
           csv_ends_in_quotes(marks_view(&scanner->quotes), line, scanner->in_quotes, profile->separator,
                              profile->has_padding);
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
        (line.size == header.size && line.data[0] == header.data[0] && profile->column_count > 1 &&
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

/* Scans the row from the cell at `at`, which is that of `column`. */
static __attribute__((noinline)) bool scan_any_cells(struct scanner *scanner, const uint8_t *at,
                                                     const uint8_t *end, size_t column,
                                                     const struct pick *pick)
{
    const struct profile *profile = scanner->profile;
    struct marks_view marks = marks_view(&scanner->separators);
    bool fits = true;
    for (;; column++) {
        struct csv_cell cell = csv_cell_at(marks, at, end, profile->has_padding);
        if (pick->column == column || scanner->on_field)
            pick = scanner_put_cell(scanner, pick, column, value_of(scanner, &cell));
        if (cell.is_open || cell.has_tail || (column >= profile->column_count && cell.text.size > 0))
            fits = false;
        if (cell.stop == end)
            return fits && has_unnamed_rest(profile, column + 1);
        at = cell.stop + 1;
    }
}

/* Takes plain cells for as long as there are some. */
static bool scan(struct scanner *scanner, struct bytes text)
{
    const struct profile *profile = scanner->profile;
    if (!marks_cover(&scanner->separators, text, scanner->readable_end))
        return false;
    struct marks_view marks = marks_view(&scanner->separators);
    const struct pick *pick = profile->header.picks;
    const uint8_t *at = text.data, *end = end_of(text);
    size_t column = 0, plain_columns = profile->has_padding || scanner->on_field ? 0 : profile->column_count;
    for (; column < plain_columns; column++) {
        const uint8_t *stop = marks_next(marks, at);
        bool is_last = column + 1 == plain_columns;
        if (is_last ? stop < end : stop >= end || *stop == '"')
            break;
        for (; pick->column == column; pick++)
            scanner_store(scanner, pick->target, bytes_between(at, is_last ? end : stop));
        if (is_last)
            return true;
        at = stop + 1;
    }
    return scan_any_cells(scanner, at, end, column, pick);
}

bool layout_is_total_row(const struct layout_profile *public, struct bytes row)
{
    static const char *const labels[] = {"total",     "totals", "grand total",   "subtotal",
                                         "sub-total", "totale", "totaal",        "total general",
                                         "summe",     "gesamt", "gesamtergebnis"};
    uint8_t separator = profile_of(public)->separator;
    while (row.size > 0 && (row.data[0] == separator || row.data[0] == '"' || row.data[0] == ' '))
        row = bytes_after(row, 1);
    uint8_t first = row.size > 0 ? ascii_lower(row.data[0]) : 0;
    if (first != 't' && first != 'g' && first != 's')
        return false;
    struct bytes cell = take_until(&row, separator);
    while (cell.size > 0 && byte_is_one_of(cell.data[cell.size - 1], "\": "))
        cell.size--;
    for (size_t i = 0; i < LENGTH_OF(labels); i++)
        if (equal_in_any_case(cell, bytes_of(labels[i])))
            return true;
    return false;
}

const struct layout csv_layout = {.name = "csv",
                                  .misfit = "a CSV row with a cell for each column",
                                  .detect = csv_detect,
                                  .classify = classify,
                                  .scan = scan};
