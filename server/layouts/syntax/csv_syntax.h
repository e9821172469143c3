/* The cells of RFC 4180, read as leniently as spreadsheets read them: a quote opens a cell only at its start,
 * and is plain text anywhere else. The marks hold quotes and the separator, and may hold newlines, which a
 * row has only inside quotes. */
#ifndef HAYRAKE_LAYOUTS_SYNTAX_CSV_SYNTAX_H
#define HAYRAKE_LAYOUTS_SYNTAX_CSV_SYNTAX_H

#include "server/layouts/syntax/marks.h"

struct csv_cell {
    struct bytes text;   /* without the quotes around it */
    const uint8_t *stop; /* the separator after it, or the end */
    bool is_quoted;
    bool needs_decoding; /* it has doubled quotes */
    bool is_open;        /* the text ended before its closing quote */
    bool has_tail;       /* more than spaces follow its closing quote; `text` is then all of it, as written */
};

static inline const uint8_t *csv_next_separator(struct marks_view marks, const uint8_t *at,
                                                const uint8_t *end)
{
    while ((at = marks_next(marks, at)) < end && *at == '"')
        at++;
    return at < end ? at : end;
}

/* `at` is inside the quotes of a cell that starts at `start`. */
static inline struct csv_cell csv_quoted_cell(struct marks_view marks, const uint8_t *start,
                                              const uint8_t *at, const uint8_t *end)
{
    struct csv_cell cell = {.text = bytes_between(at, end), .stop = end, .is_quoted = true};
    for (; (at = marks_next(marks, at)) < end; at++) {
        if (*at != '"')
            continue;
        if (at + 1 < end && at[1] == '"') {
            cell.needs_decoding = true;
            at++;
            continue;
        }
        cell.text = bytes_between(cell.text.data, at);
        cell.stop = csv_next_separator(marks, at + 1, end);
        cell.has_tail = skip_blanks(at + 1, cell.stop) < cell.stop;
        if (cell.has_tail)
            cell = (struct csv_cell){bytes_between(start, cell.stop), cell.stop, .has_tail = true};
        return cell;
    }
    cell.is_open = true;
    return cell;
}

/* `at` is the cell's start. With `has_padding`, spaces may come before its opening quote. */
static inline struct csv_cell csv_cell_at(struct marks_view marks, const uint8_t *at, const uint8_t *end,
                                          bool has_padding)
{
    const uint8_t *mark = marks_next(marks, at);
    mark = mark < end ? mark : end;
    if (mark < end && *mark == '"') {
        if (mark == at || (has_padding && skip_blanks(at, mark) == mark))
            return csv_quoted_cell(marks, at, mark + 1, end);
        mark = csv_next_separator(marks, mark, end);
    }
    return (struct csv_cell){.text = bytes_between(at, mark), .stop = mark};
}

/* Whether a quote that is not inside a quoted cell opens one. */
static inline bool csv_opens_cell(const uint8_t *start, const uint8_t *quote, uint8_t separator,
                                  bool has_padding)
{
    while (has_padding && quote > start && quote[-1] != separator && ascii_is_blank(quote[-1]))
        quote--;
    return quote == start || quote[-1] == separator;
}

/* Whether the line ends inside quotes, given whether it starts there. The marks need hold only quotes. */
static inline bool csv_ends_in_quotes(struct marks_view marks, struct bytes line, bool in_quotes,
                                      uint8_t separator, bool has_padding)
{
    const uint8_t *end = end_of(line);
    for (const uint8_t *at = line.data; (at = marks_next(marks, at)) < end; at++) {
        if (*at != '"')
            continue;
        if (!in_quotes)
            in_quotes = csv_opens_cell(line.data, at, separator, has_padding);
        else if (at + 1 < end && at[1] == '"')
            at++;
        else
            in_quotes = false;
    }
    return in_quotes;
}

/* A spreadsheet saves an empty row as its separators alone, or with empty quotes. */
static inline bool csv_is_blank_row(struct bytes line, uint8_t separator)
{
    for (size_t i = 0; i < line.size; i++) {
        if (line.data[i] == '"' && i + 1 < line.size && line.data[i + 1] == '"' &&
            (i + 2 == line.size || line.data[i + 2] == separator))
            i++;
        else if (line.data[i] != separator && !ascii_is_blank(line.data[i]))
            return false;
    }
    return true;
}

#endif
