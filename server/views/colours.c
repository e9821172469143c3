/* Runs on any thread. */
#include "server/views/colours.h"

#include "proto/base/ascii.h"
#include "server/layouts/scan/level.h"
#include "server/views/plain_words.h"

#define SHADES 4

/* In the order of a stack. */
enum tone {
    TONE_QUIET,
    TONE_GOOD,
    TONE_NORMAL,
    TONE_NONE,
    TONE_WARNING,
    TONE_BAD,
    TONE_COUNT
};

static const char *const shades[TONE_COUNT][SHADES] = {
    [TONE_QUIET] = {"#7d8da3", "#55647a"},
    [TONE_GOOD] = {"#3f9d68", "#93d1a6", "#216e45", "#8fae3a"},
    [TONE_NORMAL] = {"#3f7fd0", "#96c0f0", "#2a549c", "#35b3cf"},
    [TONE_WARNING] = {"#e8a317", "#a86a12", "#f2d264", "#ee8434"},
    [TONE_BAD] = {"#d93a3a", "#962040", "#f2958f", "#d6478f"},
};

/* Those that no tone resembles come last, and are taken first where other keys have a tone. */
static const char *const ordinary[TREND_MAX_KEYS] = {"#3f7fd0", "#e2a33c", "#6fae4e", "#8fc3ee",
                                                     "#2aa198", "#9a7b5f", "#9270d0"};

static enum tone tone_of_status(struct bytes key)
{
    static const enum tone tones[] = {TONE_QUIET, TONE_GOOD, TONE_NORMAL, TONE_WARNING, TONE_BAD};
    bool is_status = key.size == 3 && byte_is_one_of(key.data[0], "12345") &&
                     ((ascii_is_digit(key.data[1]) && ascii_is_digit(key.data[2])) ||
                      equal_in_any_case(bytes_after(key, 1), bytes_of("xx")));
    return is_status ? tones[key.data[0] - '1'] : TONE_NONE;
}

static enum tone tone_of_level(struct bytes key)
{
    static const enum tone tones[] = {
        [LEVEL_TRACE] = TONE_QUIET,  [LEVEL_DEBUG] = TONE_QUIET, [LEVEL_INFO] = TONE_NORMAL,
        [LEVEL_WARN] = TONE_WARNING, [LEVEL_ERROR] = TONE_BAD,   [LEVEL_FATAL] = TONE_BAD};
    return is_level_word(key) ? tones[level_of_word(key)] : TONE_NONE;
}

static enum tone tone_of(const struct trends *trends, size_t curve)
{
    struct bytes field = trends->schema->keys[1], key = buffer_bytes(&trends->labels[curve]);
    if (trends->schema->key_count != 2 || curve >= trends->key_count)
        return TONE_NONE;
    if (level_is_key(field) || name_has_word(field, "level"))
        return tone_of_level(key);
    return name_has_word(field, "status response") ? tone_of_status(key) : TONE_NONE;
}

struct colours colours_choose(const struct trends *trends)
{
    struct colours colours = {.of[CURVE_REST] = "var(--rest)", .order[CURVE_REST] = CURVE_REST};
    size_t placed = 0, ordinary_count = 0;
    bool has_tones = false;
    for (size_t i = 0; i < trends->key_count; i++)
        has_tones |= tone_of(trends, i) != TONE_NONE;
    for (enum tone tone = 0; tone < TONE_COUNT; tone++) {
        for (size_t i = 0, shade = 0; i < TREND_MAX_KEYS; i++) {
            if (tone_of(trends, i) != tone)
                continue;
            colours.order[placed++] = i;
            if (i < trends->key_count && shade < SHADES && shades[tone][shade])
                colours.of[i] = shades[tone][shade++];
            else if (i < trends->key_count)
                colours.of[i] = ordinary[has_tones ? TREND_MAX_KEYS - ++ordinary_count : ordinary_count++];
        }
    }
    return colours;
}
