/* The CSV layout: rows of cells below a header. A row is an event, with all the lines that its quotes hold.
 */
#include "server/layouts/csv/csv_layout.h"

#include "server/layouts/syntax/csv_syntax.h"
#include "server/layouts/syntax/escapes.h"

static const struct csv_layout *csv_of(const struct layout *layout)
{
    return (const struct csv_layout *)layout;
}

ALWAYS_INLINE bool ends_in_quotes(const struct csv_layout *csv, struct scanner *scanner, struct bytes line)
{
    return marks_cover(&scanner->quotes, line, scanner->readable_end) &&
           csv_ends_in_quotes(marks_view(&scanner->quotes), line, scanner->is_unfinished, csv->separator,
                              csv->has_padding);
}

/* The header comes again where files were joined. If half of a line's cells are its names, but not in its
 * order, the rows below have other columns. */
static __attribute__((noinline)) bool is_header(const struct csv_layout *csv, struct scanner *scanner,
                                                struct bytes line)
{
    size_t cells = 0, names = 0, in_place = 0;
    for (struct bytes rest = line; rest.size > 0 && (cells < 2 || names > 0); cells++) {
        struct bytes cell = without_quotes(without_blanks(take_until(&rest, csv->separator)));
        size_t column = cell.size > 0 ? header_find(&csv->header, cell) : csv->header.count;
        names += column < csv->header.count;
        in_place += column == cells;
    }
    if (bytes_equal(line, csv->header.line) || (in_place == cells && cells == csv->header.count))
        return true;
    if (names < 2 || names * 2 < cells)
        return false;
    scanner->line_remark = REMARK_NEW_HEADER;
    return true;
}

/* What a database's client prints below the header and after the rows: "---+---" and "(2 rows)". */
static bool is_decoration(struct bytes line, uint8_t separator)
{
    if (bytes_take_prefix(&line, "(")) {
        struct bytes rest = bytes_between(skip_digits(line.data, end_of(line)), end_of(line));
        return rest.size < line.size && bytes_take_prefix(&rest, " row") && !find_byte(rest, separator);
    }
    for (size_t i = 0; i < line.size; i++)
        if (line.data[i] != separator && !byte_is_one_of(line.data[i], "-+: "))
            return false;
    return memmem(line.data, line.size, "---", 3) != NULL;
}

static enum line_kind classify(const struct layout *layout, struct scanner *scanner, struct bytes line,
                               uint64_t offset)
{
    const struct csv_layout *csv = csv_of(layout);
    if (scanner->is_unfinished) {
        scanner->is_unfinished = ends_in_quotes(csv, scanner, line);
        return scanner->is_unfinished ? LINE_CONTINUES : LINE_CLOSES;
    }
    unsigned start = csv_start_hash(line, csv->separator), ending = csv_end_hash(line);
    if (offset < csv->data_offset || csv_is_blank_row(line, csv->separator) ||
        ((line.data[0] < '0' || line.data[0] == '|') && is_decoration(line, csv->separator)) ||
        ((csv->name_starts[start / 64] >> start % 64 & 1 || csv->name_ends[ending / 64] >> ending % 64 & 1) &&
         is_header(csv, scanner, line)))
        return LINE_SKIPPED;
    scanner->is_unfinished = ends_in_quotes(csv, scanner, line);
    return scanner->is_unfinished ? LINE_OPENS : LINE_ALONE;
}

static struct bytes value_of(const struct csv_layout *csv, struct scanner *scanner,
                             const struct csv_cell *cell)
{
    if (cell->needs_decoding)
        return decode_doubled_quotes(&scanner->arena, cell->text);
    if (cell->is_quoted)
        return without_carriage_returns(&scanner->arena, cell->text);
    return csv->has_padding ? without_blanks(cell->text) : cell->text;
}

/* A spreadsheet may leave out or add empty cells at the end of a row, where the header has no names. */
static bool has_unnamed_rest(const struct csv_layout *csv, size_t cells)
{
    for (size_t column = cells; column < csv->header.width; column++)
        if (column >= csv->header.count || csv->header.names[column].size > 0)
            return false;
    return true;
}

/* Scans the row from the cell at `at`, which is that of `column`. */
static __attribute__((noinline)) bool scan_any_cells(const struct csv_layout *csv, struct scanner *scanner,
                                                     const uint8_t *at, const uint8_t *end, size_t column,
                                                     const struct pick *pick)
{
    struct marks_view marks = marks_view(&scanner->separators);
    bool fits = true;
    for (;; column++) {
        struct csv_cell cell = csv_cell_at(marks, at, end, csv->has_padding);
        if (pick->column == column || scanner->is_listing)
            pick = scanner_put_cell(scanner, pick, column, value_of(csv, scanner, &cell));
        if (cell.is_open || cell.has_tail || (column >= csv->header.width && cell.text.size > 0))
            fits = false;
        if (cell.stop == end)
            return fits && has_unnamed_rest(csv, column + 1);
        at = cell.stop + 1;
    }
}

/* Takes plain cells for as long as there are some. */
static bool scan(const struct layout *layout, struct scanner *scanner, struct bytes text)
{
    const struct csv_layout *csv = csv_of(layout);
    if (!marks_cover(&scanner->separators, text, scanner->readable_end))
        return false;
    struct marks_view marks = marks_view(&scanner->separators);
    const struct pick *pick = csv->header.picks;
    const uint8_t *at = text.data, *end = end_of(text);
    size_t column = 0, plain_columns = csv->has_padding || scanner->is_listing ? 0 : csv->header.width;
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
    return scan_any_cells(csv, scanner, at, end, column, pick);
}

/* A separator with a space after it is prose's. */
static size_t count_cells(const struct csv_layout *csv, struct bytes line)
{
    size_t count = 1;
    for (size_t i = 0; i < line.size; i++)
        count += line.data[i] == csv->separator &&
                 (csv->has_padding || i + 1 == line.size || line.data[i + 1] != ' ');
    return count;
}

static bool is_well_quoted(const struct csv_layout *csv, struct scanner *scanner, struct bytes row)
{
    if (!marks_cover(&scanner->separators, row, end_of(row)))
        return true;
    size_t cells = 1;
    for (const uint8_t *at = row.data;; cells++) {
        struct csv_cell cell =
            csv_cell_at(marks_view(&scanner->separators), at, end_of(row), csv->has_padding);
        if (cell.is_open || cell.has_tail || cell.stop == end_of(row))
            return !cell.is_open && !cell.has_tail && cells == csv->header.width;
        at = cell.stop + 1;
    }
}

static bool starts_with_digit(struct bytes row)
{
    (void)bytes_take_prefix(&row, "\"");
    return row.size > 0 && ascii_is_digit(row.data[0]);
}

/* A quote has swallowed rows if it is not closed as a cell's is and some line in it is a row, or if every one
 * of the lines is a row without it, and starts as the first does. */
static enum remark inspect(const struct layout *layout, struct scanner *scanner, struct bytes text)
{
    const struct csv_layout *csv = csv_of(layout);
    struct bytes rest = text;
    bool are_all_rows = count_cells(csv, take_line(&rest)) == csv->header.width && csv->header.width > 1,
         has_a_row = false;
    while (rest.size > 0) {
        struct bytes line = take_line(&rest);
        bool is_row = count_cells(csv, line) == csv->header.width;
        are_all_rows &= is_row && starts_with_digit(line) == starts_with_digit(text);
        has_a_row |= is_row;
    }
    return has_a_row && (are_all_rows || !is_well_quoted(csv, scanner, text)) ? REMARK_SWALLOWED_ROWS
                                                                              : REMARK_NONE;
}

static bool is_total_row(const struct layout *layout, struct bytes row)
{
    static const char *const labels[] = {
        "total",  "totals",         "grand total",   "subtotal", "sub-total", "sum",   "totale",
        "totaal", "total general",  "total général", "somme",    "suma",      "summa", "summe",
        "gesamt", "gesamtergebnis", "Итого",         "Всего",    "合計",      "合计",  "总计"};
    uint8_t separator = csv_of(layout)->separator;
    while (row.size > 0 && (row.data[0] == separator || row.data[0] == '"' || row.data[0] == ' '))
        row = bytes_after(row, 1);
    uint8_t first = row.size > 0 ? ascii_lower(row.data[0]) : 0;
    if (first != 't' && first != 'g' && first != 's' && first < 0x80)
        return false;
    struct bytes cell = take_until(&row, separator);
    cell = take_until(&cell, '(');
    while (cell.size > 0 && byte_is_one_of(cell.data[cell.size - 1], "\": "))
        cell.size--;
    for (size_t i = 0; i < LENGTH_OF(labels); i++)
        if (equal_in_any_case(cell, bytes_of(labels[i])))
            return true;
    return false;
}

const struct csv_layout csv_model = {.layout = {.traits = {.name = "csv",
                                                           .misfit = "a CSV row with a cell for each column",
                                                           .cut = LAYOUT_CUT_CHECKED},
                                                .names_own_fields = true,
                                                .is_table = true,
                                                .scan = scan,
                                                .classify = classify,
                                                .inspect = inspect,
                                                .is_total_row = is_total_row}};
