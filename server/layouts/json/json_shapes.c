/* Learns and matches shapes. One thread at a time. */
#include "server/layouts/json/json_shapes.h"

#include <stdlib.h>

#include "server/layouts/json/json_path.h"
#include "server/layouts/syntax/escapes.h"
#include "server/layouts/syntax/json_syntax.h"

/* A match reads this far past the end of a line. */
#define SLACK_BYTES 32
/* The shapes rest once they miss more than one line in so many, beyond which the walk alone is faster. */
#define MISS_COST 8
#define MOST_CREDIT ((JSON_MAX_SHAPES + 8) * MISS_COST)
#define RESTING_LINES 8192

static inline bool text_matches(const struct json_step *step, const uint8_t *at)
{
    return LIKELY((load_eight(at) & step->masks[0]) == step->text[0]) &&
           LIKELY((load_eight(at + 8) & step->masks[1]) == step->text[1]);
}

ALWAYS_INLINE void put_value(struct scanner *scanner, const struct json_step *step, struct bytes value,
                             bool lists)
{
    if (lists) {
        struct bytes name = scanner->shapes->names[step - scanner->shapes->steps];
        if (LIKELY(name.data))
            scanner_add_listed(scanner, (struct listed_field){name, .value = value});
    }
    if (!LIKELY(!step->target.is_wanted))
        scanner_store(scanner, step->target, value);
}

/* Gives the closing quote of a string that has met `mark`, which is no quote; or NULL. */
static const uint8_t *escaped_string_end(struct marks_view marks, const uint8_t *mark, const uint8_t *end)
{
    while (mark < end && *mark == '\\') {
        mark = json_skip_escape(mark, end);
        if (!mark)
            return NULL;
        mark = marks_next(marks, mark);
    }
    return mark < end && *mark == '"' ? mark : NULL;
}

/* For a string that is long or has escapes. Gives its closing quote, or NULL. */
static __attribute__((noinline)) const uint8_t *
match_any_string(struct scanner *scanner, const struct json_step *step, const uint8_t *at, const uint8_t *end)
{
    if (at >= end)
        return NULL;
    struct marks_view marks = marks_view(&scanner->quotes);
    const uint8_t *mark = marks_next(marks, at), *quote = escaped_string_end(marks, mark, end);
    if (quote && (step->target.is_wanted || scanner->is_listing)) {
        struct bytes value = bytes_between(at, quote);
        put_value(scanner, step, quote == mark ? value : decode_json_escapes(&scanner->arena, value),
                  scanner->is_listing);
    }
    return quote;
}

/* Plain numbers of a few digits are the commonest scalars, and take no loop. */
static inline const uint8_t *skip_scalar(const uint8_t *at, const uint8_t *end)
{
    size_t digits = leading_digits(at);
    if (digits - 1 >= 7 || ((*at == '0') & (digits > 1)))
        return json_skip_scalar(at, end);
    const uint8_t *after = at + digits;
    if (*after == '.') {
        digits = leading_digits(after + 1);
        if (digits - 1 >= 7)
            return json_skip_scalar(at, end);
        after += 1 + digits;
    }
    return (*after | 0x20) == 'e' ? json_skip_scalar(at, end) : after;
}

/* Gives what follows the value of a step that is no string, or NULL if that is not of the step's kind. */
ALWAYS_INLINE const uint8_t *match_other(struct scanner *scanner, const struct json_step *step,
                                         const uint8_t *at, const uint8_t *end, bool lists)
{
    const uint8_t *after;
    if (step->kind == JSON_STEP_SCALAR)
        after = skip_scalar(at, end);
    else if (step->kind == JSON_STEP_ARRAY)
        after = *at == '[' ? json_skip_value(at, end, step->depth) : NULL;
    else
        return step->kind == JSON_STEP_TEXT ? at : NULL;
    if (!after || after >= end)
        return NULL;
    if (lists || step->target.is_wanted)
        put_value(scanner, step, *at == 'n' ? (struct bytes){0} : bytes_between(at, after), lists);
    return after;
}

/* Places are offsets in the marked stretch, which shortens the chain from one value's end to the next. */
ALWAYS_INLINE bool match(const struct json_shapes *shapes, struct scanner *scanner, struct bytes line,
                         bool lists)
{
    const struct marks_view marks = marks_view(&scanner->quotes);
    const uint8_t *const text = marks.start;
    size_t at = (size_t)(line.data - text), end = at + line.size;
    for (const struct json_step *step = shapes->first; LIKELY(step);) {
        if (!text_matches(step, text + at)) {
            step = step->other;
            continue;
        }
        size_t value = at + step->size;
        const uint8_t *after = NULL;
        if (LIKELY(step->kind == JSON_STEP_STRING)) {
            uint64_t bits = marks_from(marks, value);
            size_t quote = LIKELY(bits != 0) ? value + (unsigned)__builtin_ctzll(bits) : end;
            if (LIKELY(quote < end) && LIKELY(text[quote] == '"')) {
                put_value(scanner, step, (struct bytes){text + value, quote - value}, lists);
                at = quote;
                step = step->next;
                continue;
            }
            after = match_any_string(scanner, step, text + value, text + end);
        } else if (value < end) {
            after = match_other(scanner, step, text + value, text + end, lists);
        } else if (value == end && step->kind == JSON_STEP_END) {
            return true;
        }
        at = LIKELY(after) ? (size_t)(after - text) : at;
        step = LIKELY(after) ? step->next : step->other;
    }
    return false;
}

static __attribute__((noinline)) bool match_listing(const struct json_shapes *shapes, struct scanner *scanner,
                                                    struct bytes line)
{
    return match(shapes, scanner, line, true);
}

bool json_shapes_match(struct json_shapes *shapes, struct scanner *scanner, struct bytes line)
{
    if (scanner->readable_end - end_of(line) < SLACK_BYTES ||
        !marks_cover(&scanner->quotes, line, scanner->readable_end))
        return false;
    if (LIKELY(scanner->is_listing ? match_listing(shapes, scanner, line)
                                   : match(shapes, scanner, line, false))) {
        shapes->credit += shapes->credit < MOST_CREDIT;
        return true;
    }
    scanner_retract(scanner);
    shapes->credit -= MISS_COST;
    shapes->resting_lines = shapes->credit < 0 ? RESTING_LINES : 0;
    return false;
}

static bool has_room(const struct json_shapes *shapes)
{
    return shapes->count < JSON_MAX_STEPS && shapes->name_bytes <= JSON_NAMES_BYTES - JSON_MAX_PATH_BYTES;
}

void json_shapes_clear(struct json_shapes *shapes)
{
    shapes->first = NULL;
    shapes->count = shapes->name_bytes = shapes->parsed_lines = shapes->resting_lines = 0;
    shapes->credit = MOST_CREDIT;
}

bool json_shapes_start(struct scanner *scanner)
{
    if (!scanner->shapes) {
        if (!scanner->kept.memory && !(scanner->kept.memory = malloc(sizeof *scanner->shapes)))
            return false;
        scanner->kept.bytes = sizeof *scanner->shapes;
        json_shapes_clear(scanner->shapes = scanner->kept.memory);
    }
    struct json_shapes *shapes = scanner->shapes;
    shapes->learning = json_shapes_are_full(shapes) ? NULL : &shapes->first;
    shapes->parsed_lines += shapes->learning != NULL;
    return true;
}

static bool has_same_text(const struct json_step *a, const struct json_step *b)
{
    return a->size == b->size && a->text[0] == b->text[0] && a->text[1] == b->text[1];
}

/* A step with a value goes before one with the same text alone, which would match its lines too. */
static struct json_step *find_or_add(struct json_shapes *shapes, struct json_step step, struct bytes name)
{
    struct json_step **link = shapes->learning, **place = NULL;
    for (; *link; link = &(*link)->other) {
        if (has_same_text(*link, &step) && (*link)->kind == step.kind)
            return *link;
        if (has_same_text(*link, &step) && (*link)->kind == JSON_STEP_TEXT)
            place = link;
    }
    if (!has_room(shapes))
        return NULL;
    if (name.data)
        name.data = memcpy(shapes->name_room + shapes->name_bytes, name.data, name.size);
    shapes->name_bytes += name.size;
    shapes->names[shapes->count] = name;
    place = place ? place : link;
    step.other = *place;
    *place = &shapes->steps[shapes->count++];
    **place = step;
    return *place;
}

static void learn_step(struct json_shapes *shapes, struct bytes text, struct json_step step,
                       struct bytes name)
{
    uint8_t padded[JSON_STEP_TEXT_BYTES] = {0}, masks[JSON_STEP_TEXT_BYTES] = {0};
    memcpy(padded, text.data, text.size);
    memset(masks, 0xff, text.size);
    step.size = (uint8_t)text.size;
    for (size_t i = 0; i < 2; i++) {
        step.text[i] = load_eight(padded + 8 * i);
        step.masks[i] = load_eight(masks + 8 * i);
    }
    struct json_step *found = find_or_add(shapes, step, name);
    shapes->learning = found ? &found->next : NULL;
}

void json_shapes_learn(struct json_shapes *shapes, struct bytes text, enum json_step_kind kind,
                       unsigned depth, struct key_target target, struct bytes name)
{
    for (; shapes->learning && text.size > JSON_STEP_TEXT_BYTES;
         text = bytes_after(text, JSON_STEP_TEXT_BYTES))
        learn_step(shapes, bytes_first(text, JSON_STEP_TEXT_BYTES),
                   (struct json_step){.kind = JSON_STEP_TEXT}, (struct bytes){0});
    if (shapes->learning)
        learn_step(shapes, text,
                   (struct json_step){.kind = (uint8_t)kind, .depth = (uint16_t)depth, .target = target},
                   name);
}
