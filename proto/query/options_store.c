/* Turns an option's value into its field. Runs on any thread; the value may come from a hostile client. */
#include "proto/query/options.h"

#include <inttypes.h>
#include <stdlib.h>

#include "proto/base/digits.h"

enum {
    MS_PER_SECOND = 1000
};

/* Below UINT64_MAX, which stands for every number that overflows. */
static uint64_t max_of(const struct option_spec *spec)
{
    return spec->max && spec->max < UINT64_MAX ? spec->max : UINT64_MAX - 1;
}

static bool is_in_range(const struct option_spec *spec, uint64_t number)
{
    return number >= spec->min && number <= max_of(spec);
}

static bool refuse_nul(struct bytes value, struct error *error)
{
    if (value.size && memchr(value.data, 0, value.size))
        return error_set(error, "'%s' holds a NUL", excerpt_of(value).text);
    return true;
}

bool option_flag(const struct option_spec *spec, void *field, struct bytes value, struct error *error)
{
    (void)spec, (void)value, (void)error;
    *(bool *)field = true;
    return true;
}

bool option_number(const struct option_spec *spec, void *field, struct bytes value, struct error *error)
{
    struct bytes rest = value;
    unsigned base = bytes_take_prefix(&rest, "0x") || bytes_take_prefix(&rest, "0X") ? 16 : 10;
    uint64_t number = 0;
    if (!digits_take(&rest, base, &number) || rest.size || !is_in_range(spec, number))
        return error_set(error, "'%s' is not a number from %" PRIu64 " to %" PRIu64, excerpt_of(value).text,
                         spec->min, max_of(spec));
    *(uint64_t *)field = number;
    return true;
}

/* The bytes in one `unit`, or 0 if there is no such unit. */
static uint64_t size_of_unit(struct bytes unit)
{
    if (unit.size == 0 || bytes_equal(unit, bytes_of("B")))
        return 1;
    static const char letters[] = "kmgt";
    const char *letter = strchr(letters, unit.data[0] | 0x20);
    struct bytes ending = bytes_after(unit, 1);
    if (!letter || (ending.size && !bytes_equal(ending, bytes_of("iB"))))
        return 0;
    return KIB << (10 * (letter - letters));
}

bool option_size(const struct option_spec *spec, void *field, struct bytes value, struct error *error)
{
    struct bytes unit = value;
    uint64_t size = 0;
    if (!digits_take(&unit, 10, &size) || !size_of_unit(unit))
        return error_set(error, "'%s' is not a size such as 4096, 64K, 64MiB or 2G", excerpt_of(value).text);
    size = multiply_add(size, size_of_unit(unit), 0);
    if (!is_in_range(spec, size))
        return error_set(error, "%s is not between %s and %s", excerpt_of(value).text,
                         excerpt_of_size(spec->min).text, excerpt_of_size(max_of(spec)).text);
    *(uint64_t *)field = size;
    return true;
}

/* Takes the digits after a decimal point. It rounds up, so that a short time never becomes none. */
static uint64_t take_fraction_ms(struct bytes *text)
{
    uint64_t ms = 0;
    bool more = false;
    for (uint64_t weight = MS_PER_SECOND / 10; text->size && digit_value(text->data[0]) < 10; weight /= 10) {
        ms += weight * digit_value(text->data[0]);
        more |= weight == 0 && text->data[0] != '0';
        *text = bytes_after(*text, 1);
    }
    return ms + more;
}

bool option_seconds(const struct option_spec *spec, void *field, struct bytes value, struct error *error)
{
    struct bytes rest = value;
    uint64_t seconds = 0;
    bool has_digits = digits_take(&rest, 10, &seconds);
    uint64_t fraction_ms = 0;
    if (bytes_take_prefix(&rest, ".")) {
        has_digits |= rest.size > 0;
        fraction_ms = take_fraction_ms(&rest);
    }
    if (!has_digits || rest.size)
        return error_set(error, "'%s' is not a number of seconds such as 30 or 0.5", excerpt_of(value).text);
    uint64_t ms = multiply_add(seconds, MS_PER_SECOND, fraction_ms);
    if (!is_in_range(spec, ms))
        return error_set(error, "%s is not between %.15g and %.15g seconds", excerpt_of(value).text,
                         (double)spec->min / MS_PER_SECOND, (double)max_of(spec) / MS_PER_SECOND);
    *(uint64_t *)field = ms;
    return true;
}

bool option_choice(const struct option_spec *spec, void *field, struct bytes value, struct error *error)
{
    const char *choice = spec->value;
    for (unsigned position = 0; *choice; position++) {
        size_t size = strcspn(choice, "|");
        if (bytes_equal(value, (struct bytes){(const uint8_t *)choice, size})) {
            memcpy(field, &position, sizeof position);
            return true;
        }
        choice += size + (choice[size] == '|');
    }
    return error_set(error, "'%s' is not one of %s", excerpt_of(value).text, spec->value);
}

bool option_list(const struct option_spec *spec, void *field, struct bytes value, struct error *error)
{
    struct string_list *list = field;
    if (list->count >= max_of(spec))
        return error_set(error, "given more than the limit of %" PRIu64 " times", max_of(spec));
    return refuse_nul(value, error) && (string_list_add(list, value) || error_no_memory(error));
}

bool option_text(const struct option_spec *spec, void *field, struct bytes value, struct error *error)
{
    (void)spec;
    if (!refuse_nul(value, error))
        return false;
    char *copy = strndup(value.size ? (const char *)value.data : "", value.size);
    if (!copy)
        return error_no_memory(error);
    char **text = field;
    free(*text);
    *text = copy;
    return true;
}
