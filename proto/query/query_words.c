/* Writes a query back: as words, as the description in its result, and as the keys of its plan and of its
 * remembered results. All four are one walk over the option table. Runs on any thread. */
#include "proto/query/query_words.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "proto/time/time_text.h"

/* Where a query is written. */
enum {
    IN_WORDS = 1,
    IN_DESCRIPTION = 2,
    IN_FINGERPRINT = 4,
    IN_PLAN_KEY = 8
};

static const unsigned places_of[] = {
    [SCOPE_MEASURE] = IN_DESCRIPTION, /* for a formula; elsewhere write_measures() keeps their order */
    [SCOPE_CONTENT] = IN_WORDS | IN_DESCRIPTION | IN_FINGERPRINT | IN_PLAN_KEY,
    [SCOPE_WINDOW] = IN_WORDS | IN_DESCRIPTION | IN_FINGERPRINT,
    [SCOPE_METHOD] = IN_WORDS | IN_FINGERPRINT | IN_PLAN_KEY,
    [SCOPE_SELECTION] = IN_WORDS | IN_DESCRIPTION,
    [SCOPE_PRESENTATION] = IN_WORDS,
    [SCOPE_EXECUTION] = IN_WORDS,
    [SCOPE_LOCAL] = 0,
};

/* Words gather in `text`. Each then moves to `words`, or stays and is followed by its size, which makes the
 * whole unambiguous. Failure is sticky, and shows in `text->failed`. */
struct option_writer {
    struct buffer *text;
    size_t word_start;
    struct string_list *words; /* or NULL */
    unsigned place;
};

static void end_word(struct option_writer *writer)
{
    struct buffer *text = writer->text;
    if (writer->words) {
        text->failed = text->failed || !string_list_add(writer->words, buffer_bytes(text));
        buffer_truncate(text, 0);
        return;
    }
    size_t size = text->size - writer->word_start;
    buffer_add_byte(text, '\n');
    buffer_add_number(text, size);
    buffer_add_byte(text, '\n');
    writer->word_start = text->size;
}

void option_writer_add(struct option_writer *writer, const struct option_spec *spec, struct bytes value)
{
    buffer_add_text(writer->text, "--");
    buffer_add_text(writer->text, spec->name);
    if (spec->value)
        buffer_add_byte(writer->text, '=');
    buffer_add(writer->text, value);
    end_word(writer);
}

void option_writer_add_expression(struct option_writer *writer, const struct option_spec *spec,
                                  const struct query *query, const struct expression *expression)
{
    struct bytes source = expression->source;
    size_t done = 0;
    buffer_printf(writer->text, "--%s=", spec->name);
    FOR_EACH_TERM (term, expression) {
        if (!term->is_time)
            continue;
        buffer_add(writer->text, bytes_after(bytes_first(source, term->offset), done));
        expression_add_text(writer->text, bytes_of(time_text_of(term->time_ns, query->times.zone).text));
        done = term->offset + term->size;
    }
    buffer_add(writer->text, bytes_after(source, done));
    end_word(writer);
}

bool option_writer_is_for_daemon(const struct option_writer *writer)
{
    return writer->place == IN_WORDS;
}

bool option_writer_is_description(const struct option_writer *writer)
{
    return writer->place == IN_DESCRIPTION;
}

void option_writer_add_digest(struct option_writer *writer, struct bytes name, struct wide_hash digest)
{
    buffer_printf(writer->text, QUERY_DIGEST_PREFIX "%016" PRIx64 "%016" PRIx64 ":", digest.high, digest.low);
    buffer_add(writer->text, name);
    end_word(writer);
}

void option_writer_printf(struct option_writer *writer, const struct option_spec *spec, const char *format,
                          ...)
{
    struct excerpt value;
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(value.text, sizeof value.text, format, arguments);
    va_end(arguments);
    option_writer_add(writer, spec, bytes_of(value.text));
}

void write_flag(const struct option_spec *spec, const void *field, struct option_writer *writer)
{
    if (*(const bool *)field)
        option_writer_add(writer, spec, (struct bytes){0});
}

void write_number(const struct option_spec *spec, const void *field, struct option_writer *writer)
{
    uint64_t number = *(const uint64_t *)field;
    if (number)
        option_writer_printf(writer, spec, "%" PRIu64, number);
}

void write_seconds(const struct option_spec *spec, const void *field, struct option_writer *writer)
{
    uint64_t ms = *(const uint64_t *)field;
    if (ms)
        option_writer_printf(writer, spec, "%" PRIu64 ".%03" PRIu64, ms / 1000, ms % 1000);
}

void write_choice(const struct option_spec *spec, const void *field, struct option_writer *writer)
{
    unsigned position;
    memcpy(&position, field, sizeof position);
    if (position == 0)
        return;
    const char *choice = spec->value;
    while (position-- > 0)
        choice += strcspn(choice, "|") + 1;
    option_writer_add(writer, spec, (struct bytes){(const uint8_t *)choice, strcspn(choice, "|")});
}

void write_text(const struct option_spec *spec, const void *field, struct option_writer *writer)
{
    const char *text = *(char *const *)field;
    if (text)
        option_writer_add(writer, spec, bytes_of(text));
}

void write_list(const struct option_spec *spec, const void *field, struct option_writer *writer)
{
    const struct string_list *list = field;
    for (size_t i = 0; i < list->count; i++)
        option_writer_add(writer, spec, list->items[i]);
}

void write_set(const struct option_spec *spec, const void *field, struct option_writer *writer)
{
    const struct string_list *set = field;
    if (set->count == 0)
        return;
    struct bytes *sorted = string_list_sorted(set);
    writer->text->failed |= !sorted;
    for (size_t i = 0; sorted && i < set->count; i++) {
        if (i == 0 || !bytes_equal(sorted[i], sorted[i - 1]))
            option_writer_add(writer, spec, sorted[i]);
    }
    free(sorted);
}

static void write_measures(const struct query *query, struct option_writer *writer)
{
    for (size_t i = 0; i < query->keys.count; i++) {
        const struct measure *measure = &query->measures[i];
        if (measure->kind == MEASURE_FORMULA) {
            option_writer_add_expression(writer, &(struct option_spec){.name = "measure"}, query,
                                         query_find_definition(query, ROLE_MEASURE, measure->field));
        } else {
            measure_add_option(writer->text, measure);
            end_word(writer);
        }
    }
}

static void write_table(const struct option_spec *specs, const void *target, unsigned place,
                        struct option_writer *writer)
{
    for (const struct option_spec *spec = specs; spec->name; spec++) {
        if (places_of[spec->scope] & place && spec->write)
            spec->write(spec, (const char *)target + spec->offset, writer);
    }
}

static void write_query(const struct query *query, unsigned place, struct option_writer *writer)
{
    writer->place = place;
    /* A result lists its measures apart. */
    if (place != IN_DESCRIPTION)
        write_measures(query, writer);
    write_table(query_options, query, place, writer);
    write_table(scan_limit_options, &query->limits, place, writer);
    if (place != IN_WORDS && (query->events.geoip_digest.low || query->events.geoip_digest.high))
        option_writer_add_digest(writer, bytes_of("--geoip"), query->events.geoip_digest);
}

static bool write_words(const struct query *query, unsigned place, struct string_list *words)
{
    struct buffer text = {0};
    write_query(query, place, &(struct option_writer){.text = &text, .words = words});
    bool written = !text.failed;
    buffer_fini(&text);
    return written;
}

bool query_describe(const struct query *query, struct string_list *words)
{
    return write_words(query, IN_DESCRIPTION, words);
}

bool query_to_words(const struct query *query, struct string_list *words)
{
    return write_words(query, IN_WORDS, words);
}

void query_add_fingerprint(const struct query *query, struct buffer *out)
{
    write_query(query, IN_FINGERPRINT, &(struct option_writer){.text = out, .word_start = out->size});
}

void query_add_plan_key(const struct query *query, struct buffer *out)
{
    write_query(query, IN_PLAN_KEY, &(struct option_writer){.text = out, .word_start = out->size});
}
