/* Runs on any thread. */
#include "server/views/quantity.h"

#include <math.h>

#include "server/layouts/scan/event.h"
#include "server/layouts/syntax/words.h"
#include "server/views/plain_words.h"
#include "server/views/terminal_cells.h"

#define LARGEST_SPELLED 1e15 /* a double has every whole number below it */

/* A multiple serves from `from` of it on, so that 90 s and 36 h stay as they are. */
struct multiple_row {
    const char *name;
    double size, from;
};

static const struct multiple_row sizes[] = {{"B", 1, 0},
                                            {"KiB", 0x1p10, 1},
                                            {"MiB", 0x1p20, 1},
                                            {"GiB", 0x1p30, 1},
                                            {"TiB", 0x1p40, 1},
                                            {"PiB", 0x1p50, 1},
                                            {0}};
static const struct multiple_row durations_ns[] = {
    {"ns", 1, 0},     {"µs", 1e3, 1},   {"ms", 1e6, 1},   {"s", 1e9, 1},
    {"min", 60e9, 2}, {"h", 3600e9, 2}, {"d", 864e11, 2}, {0}};

/* Whether its last word follows a number, as in "over_500ms". A percentile, as in "p99_ms", is no amount. */
static bool ends_with_amount(struct bytes name)
{
    while (name.size > 0 && ascii_is_letter(end_of(name)[-1]))
        name.size--;
    while (name.size > 0 && !ascii_is_alnum(end_of(name)[-1]))
        name.size--;
    return name.size > 0 && ascii_is_digit(end_of(name)[-1]) && !name_has_word(name, "p");
}

struct quantity_unit unit_of_name(struct bytes name)
{
    /* None of "bytes_per_s", "kiloBytes" and "slower_than_500ms" is in the unit that it ends with. */
    if (name_has_word(name, "per rate ratio share percent pct k m g t kilo mega giga tera") ||
        bytes_contain_one_of(name, "/") || ends_with_amount(name))
        return (struct quantity_unit){0};
    uint64_t duration_ns = layout_unit_of_name(name);
    if (name_has_word(name, "bytes"))
        return (struct quantity_unit){.is_bytes = !duration_ns};
    return (struct quantity_unit){.duration_ns = duration_ns};
}

struct quantity_unit unit_of_measure(const struct schema *schema, size_t measure)
{
    const struct measure *of = &schema->measures[measure];
    return schema_is_count(schema, measure) ? (struct quantity_unit){.is_bytes = of->kind == MEASURE_BYTES}
                                            : unit_of_name(of->field);
}

struct multiple unit_multiple_for(struct quantity_unit unit, double number)
{
    if (!unit.is_bytes && !unit.duration_ns)
        return (struct multiple){NULL, 1};
    const struct multiple_row *row = unit.is_bytes ? sizes : durations_ns;
    double base = unit.is_bytes ? 1 : (double)unit.duration_ns;
    double size = (number == 0 ? 1 : fabs(number)) * base;
    while (row[1].name && size >= row[1].size * row[1].from)
        row++;
    return (struct multiple){row->name, row->size / base};
}

void quantity_add(struct buffer *out, double number, struct quantity_unit unit)
{
    struct multiple multiple = unit_multiple_for(unit, number);
    double size = fabs(number / multiple.size);
    buffer_add_text(out, number < 0 ? "-" : "");
    if (size >= 100 && size < LARGEST_SPELLED)
        cells_add_count(out, (uint64_t)round(size), true);
    else
        buffer_printf(out, "%.3g", size);
    if (multiple.name)
        buffer_printf(out, " %s", multiple.name);
}

void quantity_add_value(struct buffer *out, struct value value, struct quantity_unit unit,
                        const struct schema *schema)
{
    if (value.type == VALUE_TIME)
        plain_add_time(out, value.time_ns, schema->zone);
    else if (value.type == VALUE_DECIMAL || value.type == VALUE_REAL ||
             (value.type == VALUE_COUNT && unit.is_bytes))
        quantity_add(out, value_to_double(value), unit);
    else
        cells_add_value(out, value, schema, true);
}
