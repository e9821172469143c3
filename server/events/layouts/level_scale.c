/* Knows the keys that pino, Bunyan and Python's logging write beside a level. Any thread. */
#include "server/events/layouts/level_scale.h"

#include "server/events/layouts/layout.h"
#include "server/events/layouts/level.h"

#define EPOCH_MS_DIGITS 13
/* Between the value of `level` and that of a `time` which is the next key. */
#define MOST_GAP_BYTES 16

/* Those attributes of a LogRecord that no other library is known to name so. */
static const char *const python_keys[] = {
    "asctime", "exc_info", "exc_text", "funcName", "relativeCreated", "stack_info",
};

void scale_signs_add_keys(struct keys *keys)
{
    for (size_t i = 0; i < LENGTH_OF(python_keys); i++)
        keys_add_sign(keys, bytes_of(python_keys[i]), SIGN_PYTHON);
    keys_add_sign(keys, bytes_of("level"), SIGN_LEVEL);
    keys_add_sign(keys, bytes_of("pid"), SIGN_PID);
    keys_add_sign(keys, bytes_of("hostname"), SIGN_HOSTNAME);
    keys_add_sign(keys, bytes_of("v"), SIGN_VERSION);
    keys_add_sign(keys, bytes_of("time"), SIGN_TIME);
}

static bool has(const struct scale_signs *signs, enum scale_sign sign)
{
    return signs->seen >> sign & 1;
}

/* Keys that nobody wants are never shown, so this looks at the text: its only word must be `time`. */
static bool time_follows_level(const struct scale_signs *signs)
{
    struct bytes time = signs->time;
    if (!has(signs, SIGN_LEVEL) || !has(signs, SIGN_TIME) ||
        (uintptr_t)time.data - (uintptr_t)signs->level_end > MOST_GAP_BYTES)
        return false;
    size_t word_bytes = 0;
    for (const uint8_t *at = signs->level_end; at < time.data; at++)
        word_bytes += ascii_is_alnum(*at);
    return word_bytes == strlen("time") &&
           memmem(signs->level_end, (size_t)(time.data - signs->level_end), "time", word_bytes);
}

static bool is_epoch_ms(struct bytes time)
{
    return time.size == EPOCH_MS_DIGITS && skip_digits(time.data, end_of(time)) == end_of(time);
}

/* Python's handlers also write the numbers of syslog and of cloud services, but never 5, which is the usual
 * level of a program's own for tracing. */
static bool is_only_pythons(struct bytes level)
{
    uint64_t number;
    return level_read_number(level, &number) && (number == 5 || (number >= 8 && number < 100));
}

enum level_scale level_scale_of(const struct scale_signs *signs)
{
    /* Any program may write `msg`, or a process and a host, so it takes more than those. */
    bool is_pino = has(signs, SIGN_PID) && has(signs, SIGN_HOSTNAME) &&
                   (has(signs, SIGN_VERSION) || is_epoch_ms(signs->time) || time_follows_level(signs));
    if (!has(signs, SIGN_PYTHON))
        return is_pino || !layout_level_is_on_both_scales(signs->number) ? SCALE_USUAL : SCALE_DOUBTFUL;
    /* pino can be told to leave the process and the host out. */
    bool may_be_pino = is_pino || (is_epoch_ms(signs->time) && time_follows_level(signs));
    return !may_be_pino && is_only_pythons(signs->number) ? SCALE_PYTHON : SCALE_DOUBTFUL;
}
