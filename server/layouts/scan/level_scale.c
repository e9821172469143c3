/* The scales that have names. Any thread. */

#include "proto/base/digits.h"
#include "server/layouts/scan/level.h"
#include "server/layouts/syntax/words.h"

#define STEP(from, to, its_level)                                                                            \
    {                                                                                                        \
        .low = (from), .high = (to), .level = LEVEL_##its_level                                              \
    }
#define SCALE(its_name, ...)                                                                                 \
    {                                                                                                        \
        .name = (its_name), .steps = (const struct level_step[]){__VA_ARGS__},                               \
        .count = sizeof((const struct level_step[]){__VA_ARGS__}) / sizeof(struct level_step)                \
    }

/* A program's own levels lie between its library's, and belong to the one below. */
const struct level_scale level_scales[] = {
    [SCALE_SYSLOG] = SCALE("syslog", STEP(5, 6, INFO), STEP(7, 7, DEBUG), STEP(4, 4, WARN), STEP(3, 3, ERROR),
                           STEP(0, 2, FATAL)),
    [SCALE_PYTHON] = SCALE("python", STEP(20, 29, INFO), STEP(10, 19, DEBUG), STEP(30, 39, WARN),
                           STEP(40, 49, ERROR), STEP(50, 99, FATAL), STEP(1, 9, TRACE), STEP(0, 0, NONE)),
    [SCALE_OTEL] = SCALE("otel", STEP(9, 12, INFO), STEP(5, 8, DEBUG), STEP(13, 16, WARN),
                         STEP(17, 20, ERROR), STEP(21, 24, FATAL), STEP(1, 4, TRACE), STEP(0, 0, NONE)),
    SCALE("pino", STEP(30, 39, INFO), STEP(20, 29, DEBUG), STEP(40, 49, WARN), STEP(50, 59, ERROR),
          STEP(60, 69, FATAL), STEP(10, 19, TRACE)),
    SCALE("monolog", STEP(200, 299, INFO), STEP(100, 199, DEBUG), STEP(300, 399, WARN), STEP(400, 499, ERROR),
          STEP(500, 600, FATAL)),
    SCALE("windows", STEP(4, 4, INFO), STEP(0, 0, INFO), STEP(3, 3, WARN), STEP(2, 2, ERROR),
          STEP(1, 1, FATAL), STEP(5, 5, TRACE)),
    SCALE("winston", STEP(2, 3, INFO), STEP(5, 5, DEBUG), STEP(1, 1, WARN), STEP(0, 0, ERROR),
          STEP(4, 6, TRACE)),
    SCALE("slog", STEP(0, 3, INFO), STEP(-4, -1, DEBUG), STEP(4, 7, WARN), STEP(8, 99, ERROR),
          STEP(-99, -5, TRACE)),
    SCALE("zap", STEP(0, 0, INFO), STEP(-127, -1, DEBUG), STEP(1, 1, WARN), STEP(2, 2, ERROR),
          STEP(3, 5, FATAL)),
    SCALE("logr", STEP(0, 0, INFO), STEP(1, 127, DEBUG)),
    SCALE("dotnet", STEP(2, 2, INFO), STEP(1, 1, DEBUG), STEP(3, 3, WARN), STEP(4, 4, ERROR),
          STEP(5, 5, FATAL), STEP(0, 0, TRACE)),
    SCALE("google", STEP(200, 300, INFO), STEP(100, 100, DEBUG), STEP(400, 400, WARN), STEP(500, 500, ERROR),
          STEP(600, 800, FATAL), STEP(0, 0, NONE)),
};

const struct level_scale *level_scale_named(struct bytes name, struct error *error)
{
    for (size_t i = 0; i < LENGTH_OF(level_scales); i++)
        if (equal_in_any_case(name, bytes_of(level_scales[i].name)))
            return &level_scales[i];
    struct buffer names = {0};
    for (size_t i = 0; i < LENGTH_OF(level_scales); i++)
        buffer_printf(&names, "%s%s", i > 0 ? ", " : "", level_scales[i].name);
    error_write(error, "there is no level scale '%s'; the scales are %s", excerpt_of(name).text,
                buffer_text(&names));
    buffer_fini(&names);
    return NULL;
}

bool level_read_number(struct bytes value, int32_t *number)
{
    uint64_t size;
    bool is_negative = bytes_take_prefix(&value, "-");
    if (!digits_take(&value, 10, &size) || size > INT32_MAX)
        return false;
    *number = is_negative ? -(int32_t)size : (int32_t)size;
    return value.size == 0 || bytes_equal(value, bytes_of(".0"));
}

enum level level_on_scale(const struct level_scale *scale, struct bytes value)
{
    int32_t number = 0;
    bool is_number = level_read_number(value, &number);
    for (; scale; scale = scale->next) {
        for (size_t i = 0; i < scale->count; i++) {
            const struct level_step *step = &scale->steps[i];
            if (step->word.size > 0 ? equal_in_any_case(step->word, value)
                                    : is_number && number >= step->low && number <= step->high)
                return step->level;
        }
    }
    return LEVEL_UNKNOWN;
}
