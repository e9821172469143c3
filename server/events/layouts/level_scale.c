/* Knows the keys that pino, Bunyan and Python's logging write beside a level. Any thread. */
#include "server/events/layouts/level_scale.h"

#define EPOCH_MS_DIGITS 13
/* The most that lies between the level's number and the value of a `time` that is the next key. */
#define WIDEST_GAP "\", \"time\": \""

/* Those attributes of a LogRecord that no other library is known to name so. */
static const char *const python_keys[] = {
    "asctime", "exc_info", "exc_text", "funcName", "msecs", "relativeCreated", "stack_info",
};

void scale_signs_add_keys(struct keys *keys)
{
    for (size_t i = 0; i < LENGTH_OF(python_keys); i++)
        keys_add_sign(keys, bytes_of(python_keys[i]), SIGN_PYTHON);
    keys_add_sign(keys, bytes_of("pid"), SIGN_PID);
    keys_add_sign(keys, bytes_of("hostname"), SIGN_HOSTNAME);
    keys_add_sign(keys, bytes_of("v"), SIGN_VERSION);
    keys_add_sign(keys, bytes_of("time"), SIGN_TIME);
}

bool scale_signs_is_pino_time(const struct scale_signs *signs, struct bytes value)
{
    if (signs->number.data && (uintptr_t)value.data - (uintptr_t)end_of(signs->number) <= strlen(WIDEST_GAP))
        return true;
    return value.size == EPOCH_MS_DIGITS && skip_digits(value.data, end_of(value)) == end_of(value);
}

static bool has(const struct scale_signs *signs, enum scale_sign sign)
{
    return signs->seen >> sign & 1;
}

enum level_scale level_scale_of(const struct scale_signs *signs)
{
    /* Any program may write `msg`, or a process and a host, so it takes more than those. */
    bool is_pino = has(signs, SIGN_PID) && has(signs, SIGN_HOSTNAME) &&
                   (has(signs, SIGN_TIME) || has(signs, SIGN_VERSION));
    if (is_pino == has(signs, SIGN_PYTHON))
        return SCALE_DOUBTFUL;
    return is_pino ? SCALE_PINO : SCALE_PYTHON;
}
