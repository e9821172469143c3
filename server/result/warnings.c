/* Collects, merges and words warnings. They are kept by weight and then by wording, so that doubts stay
 * within the limit, and the same ones whatever the order of merging. Runs on the thread that holds the set.
 */
#include "server/result/warnings.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "proto/base/digits.h"
#include "proto/base/text.h"

enum {
    WORDING_TEXTS = 3,
    MAX_WORDING_BYTES = WORDING_TEXTS * WARNING_MAX_TEXT_BYTES
};

static void warning_fini(struct warning *warning)
{
    free(warning->wording);
    origin_fini(&warning->origin);
}

void warnings_fini(struct warnings *warnings)
{
    for (size_t i = 0; i < warnings->count; i++)
        warning_fini(&warnings->items[i]);
    free(warnings->items);
    *warnings = (struct warnings){0};
}

static struct bytes wording_of(const struct warning *warning)
{
    return (struct bytes){(const uint8_t *)warning->wording, warning->wording_size};
}

static int compare_wordings(const struct warning *a, const struct warning *b)
{
    if (a->weight != b->weight)
        return a->weight > b->weight ? -1 : 1;
    return a->is_general != b->is_general ? b->is_general - a->is_general
                                          : bytes_compare(wording_of(a), wording_of(b));
}

static bool join(struct warning *known, const struct warning *other)
{
    known->count = multiply_add(known->count, 1, other->count);
    known->suspect_count = multiply_add(known->suspect_count, 1, other->suspect_count);
    known->row_count = multiply_add(known->row_count, 1, other->row_count);
    int order = origin_compare(&other->origin, &known->origin);
    if (order < 0 || (order == 0 && position_compare(other->first, known->first) < 0))
        known->first = other->first;
    return order >= 0 || origin_copy(&known->origin, &other->origin);
}

static bool insert(struct warnings *warnings, size_t index, const struct warning *warning)
{
    struct warning *items = reallocarray(warnings->items, warnings->count + 1, sizeof *items);
    if (!items)
        return false;
    warnings->items = items;
    struct warning copy = *warning;
    copy.origin = (struct origin){0};
    copy.wording = malloc(warning->wording_size);
    if (!copy.wording || !origin_copy(&copy.origin, &warning->origin)) {
        warning_fini(&copy);
        return false;
    }
    memcpy(copy.wording, warning->wording, warning->wording_size);
    memmove(items + index + 1, items + index, (warnings->count++ - index) * sizeof *items);
    items[index] = copy;
    if (warnings->count > WARNINGS_MAX) {
        warning_fini(&items[--warnings->count]);
        warnings->has_more = true;
    }
    return true;
}

/* A doubt that counts nothing and has a place quotes the text there. */
static bool is_example(const struct warning *warning)
{
    return warning->weight == WEIGHT_DOUBT && (warning->first.offset || warning->first.line) &&
           warning->wording[strlen(warning->wording) + 1] == 0;
}

/* `warning` is only borrowed. Each span finds an example of its own, and only the earliest is kept. */
static void add(struct warnings *warnings, const struct warning *warning)
{
    for (size_t i = warnings->count; is_example(warning) && i-- > 0;) {
        if (!is_example(&warnings->items[i]))
            continue;
        if (position_compare(warnings->items[i].first, warning->first) <= 0)
            return;
        warnings_remove(warnings, i);
    }
    size_t index = 0;
    int order = -1;
    while (index < warnings->count && (order = compare_wordings(&warnings->items[index], warning)) < 0)
        index++;
    warnings->failed |=
        order == 0 ? !join(&warnings->items[index], warning) : !insert(warnings, index, warning);
}

static struct bytes word(const struct warning_kind *kind, char wording[MAX_WORDING_BYTES])
{
    char *end = wording;
    const char *texts[WORDING_TEXTS] = {kind->one, kind->many, kind->advice};
    for (size_t i = 0; i < WORDING_TEXTS; i++) {
        if (texts[i])
            end = mempcpy(end, texts[i], strnlen(texts[i], WARNING_MAX_TEXT_BYTES - 1));
        *end++ = 0;
    }
    return (struct bytes){(const uint8_t *)wording, (size_t)(end - wording)};
}

static void add_worded(struct warnings *warnings, const struct warning_kind *kind, struct warning warning)
{
    char wording[MAX_WORDING_BYTES];
    warning.wording = wording;
    warning.wording_size = word(kind, wording).size;
    warning.weight = kind->weight;
    add(warnings, &warning);
}

void warnings_raise_suspects(struct warnings *warnings, const struct warning_kind *kind, uint64_t count,
                             uint64_t suspect_count, struct position first)
{
    if (count > 0)
        add_worded(warnings, kind,
                   (struct warning){.count = count, .suspect_count = suspect_count, .first = first});
}

void warnings_raise(struct warnings *warnings, const struct warning_kind *kind, uint64_t count,
                    struct position first)
{
    warnings_raise_suspects(warnings, kind, count, count, first);
}

size_t warnings_find(const struct warnings *warnings, const struct warning_kind *kind)
{
    char room[MAX_WORDING_BYTES];
    struct bytes wording = word(kind, room);
    size_t place = 0;
    while (place < warnings->count && !bytes_equal(wording_of(&warnings->items[place]), wording))
        place++;
    return place;
}

void warnings_remove(struct warnings *warnings, size_t place)
{
    struct warning *items = warnings->items;
    warning_fini(&items[place]);
    memmove(items + place, items + place + 1, (--warnings->count - place) * sizeof *items);
    if (warnings->count == 0) {
        free(items);
        warnings->items = NULL;
    }
}

/* They are added anew, since the parts of a row may have given one wording two weights. */
void warnings_drop_weights(struct warnings *warnings)
{
    if (warnings->count == 0 || warnings->items[0].weight == WEIGHT_DATA)
        return;
    struct warnings plain = {.has_more = warnings->has_more, .failed = warnings->failed};
    for (size_t i = 0; i < warnings->count; i++) {
        if (warnings->items[i].weight == WEIGHT_DOUBT_IF_MIXED && !warning_is_mixed(&warnings->items[i]))
            continue;
        warnings->items[i].weight = WEIGHT_DATA;
        add(&plain, &warnings->items[i]);
    }
    warnings_fini(warnings);
    *warnings = plain;
}

__attribute__((format(printf, 3, 0))) static void add_formatted(struct warnings *warnings, bool is_general,
                                                                const char *format, va_list arguments)
{
    char text[WARNING_MAX_TEXT_BYTES];
    (void)vsnprintf(text, sizeof text, format, arguments);
    add_worded(warnings,
               &(struct warning_kind){.one = text, .weight = is_general ? WEIGHT_DATA : WEIGHT_NOTE},
               (struct warning){.count = 1, .is_general = is_general});
}

void warnings_raise_text(struct warnings *warnings, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    add_formatted(warnings, false, format, arguments);
    va_end(arguments);
}

void warnings_add_general(struct warnings *warnings, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    add_formatted(warnings, true, format, arguments);
    va_end(arguments);
}

void warnings_add_row(struct warnings *total, const struct warnings *row, const struct origin *origin)
{
    total->has_more |= row->has_more;
    total->failed |= row->failed;
    for (size_t i = 0; i < row->count; i++) {
        struct warning warning = row->items[i];
        if (origin && !warning.is_general) {
            warning.origin = *origin;
            warning.row_count = 1;
        }
        add(total, &warning);
    }
}

static bool has_suspects(enum warning_weight weight)
{
    return weight == WEIGHT_DOUBT_IF_MIXED || weight == WEIGHT_DOUBT_IF_COMMON ||
           weight == WEIGHT_DOUBT_IF_OFTEN_CHOSEN;
}

void warnings_encode(const struct warnings *warnings, struct buffer *out)
{
    out->failed |= warnings->failed;
    wire_add_number(out, warnings->has_more);
    wire_add_number(out, warnings->count);
    for (size_t i = 0; i < warnings->count; i++) {
        const struct warning *warning = &warnings->items[i];
        wire_add_bytes(out, wording_of(warning));
        wire_add_number(out, warning->count);
        wire_add_number(out, warning->row_count);
        wire_add_number(out, (uint64_t)warning->weight << 1 | warning->is_general);
        if (has_suspects(warning->weight))
            wire_add_number(out, warning->suspect_count);
        origin_encode(&warning->origin, out);
        position_encode(warning->first, out);
    }
}

static bool is_wording(struct bytes wording)
{
    size_t texts = 0;
    for (size_t i = 0; i < wording.size; i++)
        texts += wording.data[i] == 0;
    return texts == WORDING_TEXTS && wording.data[wording.size - 1] == 0;
}

void warnings_decode(struct warnings *warnings, struct wire *wire)
{
    warnings->has_more |= wire_take_at_most(wire, 1);
    for (uint64_t left = wire_take_at_most(wire, WARNINGS_MAX); left > 0 && !wire->failed; left--) {
        struct bytes wording = wire_take_bytes(wire, MAX_WORDING_BYTES);
        struct warning warning = {.wording = (char *)wording.data, .wording_size = wording.size};
        warning.count = wire_take_number(wire);
        warning.row_count = wire_take_number(wire);
        uint64_t flags = wire_take_at_most(wire, WEIGHT_DOUBT << 1);
        warning.is_general = flags & 1;
        warning.weight = (enum warning_weight)(flags >> 1);
        if (has_suspects(warning.weight))
            warning.suspect_count = wire_take_number(wire);
        warning.origin = origin_decode(wire);
        warning.first = position_decode(wire);
        wire->failed |= !is_wording(wording);
        if (!wire->failed)
            add(warnings, &warning);
    }
}

static void describe_rows(struct buffer *line, const struct warning *warning)
{
    origin_add_name(line, &warning->origin);
    if (warning->row_count > 1)
        buffer_printf(line, " and %" PRIu64 " other %s%s", warning->row_count - 1,
                      warning->is_general ? "daemon" : "file", warning->row_count > 2 ? "s" : "");
    buffer_add_text(line, ": ");
}

static void describe_position(struct buffer *line, const struct warning *warning)
{
    if (warning->first.line)
        buffer_printf(line, "; the first is line %" PRIu64, warning->first.line);
    else
        buffer_printf(line, "; the first is at byte %" PRIu64, warning->first.offset);
    if (warning->row_count > 1) {
        buffer_add_text(line, " of ");
        origin_add_name(line, &warning->origin);
    }
}

void warning_add_cause(struct buffer *line, const struct warning *warning)
{
    const char *one = warning->wording, *many = one + strlen(one) + 1, *advice = many + strlen(many) + 1;
    if (many[0])
        buffer_printf(line, "%" PRIu64 " ", warning->count);
    text_add_escaped(line, bytes_of(many[0] && warning->count != 1 ? many : one));
    if (warning->first.is_known)
        describe_position(line, warning);
    if (advice[0]) {
        buffer_add_text(line, "; ");
        text_add_escaped(line, bytes_of(advice));
    }
}

static int compare_for_showing(const void *left, const void *right)
{
    const struct warning *a = *(const struct warning *const *)left,
                         *b = *(const struct warning *const *)right;
    int order = a->is_general || b->is_general ? 0 : origin_compare(&a->origin, &b->origin);
    return order ? order : compare_wordings(a, b);
}

bool warnings_describe(const struct warnings *warnings, struct string_list *lines)
{
    const struct warning *sorted[WARNINGS_MAX];
    for (size_t i = 0; i < warnings->count; i++)
        sorted[i] = &warnings->items[i];
    qsort((void *)sorted, warnings->count, sizeof sorted[0], compare_for_showing);
    struct buffer line = {0};
    bool good = true;
    for (size_t i = 0; good && i < warnings->count; i++) {
        buffer_truncate(&line, 0);
        if (sorted[i]->origin.path.data)
            describe_rows(&line, sorted[i]);
        warning_add_cause(&line, sorted[i]);
        good = !line.failed && string_list_add(lines, buffer_bytes(&line));
    }
    buffer_fini(&line);
    if (good && (warnings->has_more || warnings->failed))
        good = string_list_add(lines, bytes_of("there were more warnings, which are not shown"));
    return good;
}
