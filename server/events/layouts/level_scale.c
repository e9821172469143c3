/* Looks for the keys that pino, Bunyan and Python's logging write beside a level. Any thread. */
#include "server/events/layouts/level_scale.h"

#include "server/events/layouts/keys.h"
#include "server/events/layouts/level.h"

/* Every file pays for the search, so it ends after this many events whose level is in no doubt, or this many
 * of any kind, unless a number has turned up. */
#define CLEAR_LEVELS_SEARCHED 8
#define EVENTS_SEARCHED 32
#define EPOCH_MS_DIGITS 13

/* Those attributes of a LogRecord that no other library is known to name so. */
static const char *const python_keys[] = {
    "asctime", "exc_info", "exc_text", "funcName", "msecs", "relativeCreated", "stack_info",
};

/* What the fields of one event show. */
struct event_signs {
    unsigned rank;          /* of the first of level_keys that holds a level, or 0 */
    bool is_on_both_scales; /* that key's value */
    struct bytes key_level; /* what that value is read as */
    struct bytes level;     /* the event's, which a line's heading may give instead */
    bool follows_level;     /* the field in hand */
    bool has_python_key, has_pid, has_hostname, has_pino_time, has_version;
};

static bool is_named(struct bytes name, const char *key)
{
    return bytes_equal(name, bytes_of(key));
}

static bool is_on_both_scales(struct bytes value)
{
    return value.size == 2 && value.data[0] >= '1' && value.data[0] <= '5' && ascii_is_digit(value.data[1]);
}

static bool is_epoch_ms(struct bytes value)
{
    return value.size == EPOCH_MS_DIGITS && skip_digits(value.data, end_of(value)) == end_of(value);
}

static void note_level_key(struct event_signs *signs, struct bytes name, struct bytes value)
{
    for (unsigned rank = 1; level_keys[rank - 1] && (signs->rank == 0 || rank < signs->rank); rank++) {
        if (!keys_role_matches(bytes_of(level_keys[rank - 1]), name))
            continue;
        struct bytes level = level_name_at_rank(value, rank);
        if (!level.data)
            return;
        signs->rank = rank;
        signs->key_level = level;
        signs->is_on_both_scales = rank > LEVEL_PYTHON_RANK && is_on_both_scales(without_blanks(value));
    }
}

static void on_field(void *context, struct bytes name, struct bytes value)
{
    struct event_signs *signs = context;
    note_level_key(signs, name, value);
    if (is_named(name, "_level"))
        signs->level = level_name(value);
    for (size_t i = 0; i < LENGTH_OF(python_keys); i++)
        signs->has_python_key |= is_named(name, python_keys[i]);
    signs->has_pid |= is_named(name, "pid");
    signs->has_hostname |= is_named(name, "hostname");
    signs->has_version |= is_named(name, "v");
    signs->has_pino_time |= is_named(name, "time") && (signs->follows_level || is_epoch_ms(value));
    signs->follows_level = is_named(name, "level");
}

/* Any program may write `msg`, or a process and a host, so it takes more than those. */
static bool is_pino_or_bunyan(const struct event_signs *signs)
{
    return signs->has_pid && signs->has_hostname && (signs->has_pino_time || signs->has_version);
}

struct level_scale level_scale_of(struct layout_reader *reader, const struct event_batch *batch)
{
    size_t clear_count = 0, number_count = 0, pino_count = 0, python_count = 0;
    unsigned python_rank = 0;
    for (size_t i = 0; i < batch->count; i++) {
        if (number_count == 0 && (clear_count == CLEAR_LEVELS_SEARCHED || i == EVENTS_SEARCHED))
            break;
        struct event_signs signs = {0};
        layout_list_fields(reader, i, on_field, &signs);
        if (!signs.is_on_both_scales || !bytes_equal(signs.level, signs.key_level)) {
            clear_count += signs.level.data != NULL;
            continue;
        }
        number_count++;
        pino_count += is_pino_or_bunyan(&signs) && !signs.has_python_key;
        if (signs.has_python_key && !is_pino_or_bunyan(&signs) &&
            (!python_rank || python_rank == signs.rank)) {
            python_rank = signs.rank;
            python_count++;
        }
    }
    if (python_count > 0 && python_count == number_count)
        return (struct level_scale){.python_key = level_keys[python_rank - 1]};
    return (struct level_scale){.is_doubtful = pino_count < number_count};
}
