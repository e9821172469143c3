/* The CSV layout, as reading its rows and finding its form share it. */
#ifndef HAYRAKE_LAYOUTS_CSV_CSV_LAYOUT_H
#define HAYRAKE_LAYOUTS_CSV_CSV_LAYOUT_H

#include "server/layouts/scan/scanner.h"

struct csv_layout {
    struct layout layout;
    uint8_t separator;
    bool has_padding; /* spaces around a separator belong to no cell */
    size_t first_row_cells;
    uint64_t data_offset; /* where the lines after the header start */
    struct header header;
    uint64_t name_starts[4], name_ends[4]; /* a bit for each name's hash */
};

layout_detector csv_detect, w3c_detect;

/* With its calls, but no form yet. */
extern const struct csv_layout csv_model;

/* The layout of a sample that is known to be a table. What `form` leaves open is told from the sample.
 * `columns` are the names of a table with no header, with spaces between them; or empty. NULL when out of
 * memory. */
const struct layout *csv_open(struct bound_profile *profile, const struct sample *sample,
                              struct table_form form, struct bytes columns);

/* Names the cells that the first row of a table has beyond its header. */
void csv_name_further_columns(const struct layout *layout, struct bytes columns);

/* What `mark` is in a value that is digits, that mark and digits, with an optional sign. */
enum csv_mark_use {
    CSV_MARK_ABSENT,
    CSV_MARK_DECIMAL,
    CSV_MARK_UNCLEAR /* it may as well separate the thousands, as in 1.500 */
};
enum csv_mark_use csv_mark_in(struct bytes value, uint8_t mark);

/* Of a cell's first two bytes, in any case. `text` may go on after the cell. */
static inline uint8_t csv_start_hash(struct bytes text, uint8_t separator)
{
    text = bytes_after(text, text.size > 0 && text.data[0] == '"');
    unsigned second =
        text.size > 1 && text.data[1] != separator && text.data[1] != '"' ? text.data[1] | 0x20U : 0;
    return (uint8_t)((text.size > 0 ? text.data[0] | 0x20U : 0) * 31 + second);
}

/* Of a cell's last byte and the one before it, if that is a letter too. Those that end in no letter share 0.
 */
static inline uint8_t csv_end_hash(struct bytes text)
{
    text.size -= text.size > 0 && end_of(text)[-1] == '"';
    if (text.size == 0 || !ascii_is_letter(end_of(text)[-1]))
        return 0;
    unsigned before = text.size > 1 && ascii_is_letter(end_of(text)[-2]) ? end_of(text)[-2] | 0x20U : 0;
    return (uint8_t)(1 + (before * 31 + (end_of(text)[-1] | 0x20U)) % UINT8_MAX);
}

#endif
