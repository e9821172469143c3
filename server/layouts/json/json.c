/* The JSON layout: objects, one to a line or in documents. This parser reads any of them, and defines what
 * the two quicker ways must give: json_shapes.c for the few shapes that it has taught it, and json_walk.c for
 * the rest. */
#include "server/layouts/json/json.h"

#include "server/layouts/json/json_path.h"
#include "server/layouts/json/json_shapes.h"
#include "server/layouts/json/json_walk.h"
#include "server/layouts/syntax/escapes.h"
#include "server/layouts/syntax/json_syntax.h"

/* A service and a time, or a pod and its container. */
#define MOST_PREFIX_WORDS 3
#define PREFIX_TIME_RANK (NO_RANK - 1)

struct json_layout {
    struct layout layout;
    bool has_prefixes;         /* objects follow any text */
    struct record_rules given; /* by --events-in */
};

struct json_parser {
    struct scanner *scanner;
    const uint8_t *end;
    const uint8_t *learnt; /* the text before this is in the shape */
    struct json_path path;
};

static void learn(struct json_parser *parser, struct bytes value, enum json_step_kind kind, unsigned depth,
                  struct key_target target, struct bytes name)
{
    struct json_shapes *shapes = parser->scanner->shapes;
    if (shapes->learning)
        json_shapes_learn(shapes, bytes_between(parser->learnt, value.data), kind, depth, target, name);
    parser->learnt = end_of(value);
}

/* A number at the end of a line that was cut short may be only the start of one. */
static const uint8_t *parse_leaf(struct json_parser *parser, const uint8_t *at, struct bytes name,
                                 struct key_target target, unsigned depth)
{
    bool is_string = *at == '"', has_escapes = false;
    const uint8_t *stop = is_string ? json_string_end(at + 1, parser->end, &has_escapes)
                                    : json_skip_value(at, parser->end, depth);
    if (!stop || (!is_string && (stop == parser->end || !byte_is_one_of(*stop, ",} \t\r\n"))))
        return NULL;
    struct bytes value = bytes_between(at + is_string, stop);
    learn(parser, value,
          is_string    ? JSON_STEP_STRING
          : *at == '[' ? JSON_STEP_ARRAY
                       : JSON_STEP_SCALAR,
          depth, target, name);
    if (target.is_wanted || parser->scanner->is_listing) {
        value = *at == 'n'    ? (struct bytes){0}
                : has_escapes ? decode_json_escapes(&parser->scanner->arena, value)
                              : value;
        if (parser->scanner->is_listing)
            json_path_list(&parser->path, parser->scanner, name, value);
        scanner_store(parser->scanner, target, value);
    }
    return stop + is_string;
}

static const uint8_t *parse_object(struct json_parser *parser, const uint8_t *at, size_t path_size,
                                   unsigned depth);

/* A shape has no step for an object as a whole. */
static const uint8_t *parse_inner_object(struct json_parser *parser, const uint8_t *at, struct bytes name,
                                         struct key_target target, unsigned depth)
{
    if (target.field != NO_FIELD || target.slot)
        parser->scanner->shapes->learning = NULL;
    const uint8_t *after = parse_object(parser, at, json_path_enter(&parser->path, name), depth + 1);
    if (after && parser->scanner->is_listing && parser->scanner->lists_objects)
        json_path_list(&parser->path, parser->scanner, name, bytes_between(at, after));
    if (after && target.is_wanted)
        json_store_object(parser->scanner, target, bytes_between(at, after));
    return after;
}

static const uint8_t *parse_member(struct json_parser *parser, const uint8_t *at, size_t path_size,
                                   unsigned depth)
{
    struct bytes key;
    bool has_escapes = false;
    at = json_take_key(at, parser->end, &key, &has_escapes);
    if (!at)
        return NULL;
    struct bytes name = json_path_name(&parser->path, path_size,
                                       has_escapes ? decode_json_escapes(&parser->scanner->arena, key) : key);
    struct key_target target = name.data ? keys_find(&parser->scanner->profile->keys, name) : NO_TARGET;
    return *at == '{' ? parse_inner_object(parser, at, name, target, depth)
                      : parse_leaf(parser, at, name, target, depth);
}

/* `at` is the opening brace, and `depth` counts this object too. */
static const uint8_t *parse_object(struct json_parser *parser, const uint8_t *at, size_t path_size,
                                   unsigned depth)
{
    const uint8_t *end = parser->end;
    if (depth > JSON_MAX_DEPTH)
        return NULL;
    at = json_skip_spaces(at + 1, end);
    if (at < end && *at == '}')
        return at + 1;
    for (;;) {
        at = parse_member(parser, at, path_size, depth);
        if (!at || (at = json_skip_spaces(at, end)) == end)
            return NULL;
        if (*at != ',')
            return *at == '}' ? at + 1 : NULL;
        at = json_skip_spaces(at + 1, end);
    }
}

static __attribute__((noinline)) bool parse(struct scanner *scanner, struct bytes text)
{
    if (!json_shapes_start(scanner)) {
        scanner->failed = true;
        return false;
    }
    struct json_parser parser;
    parser.learnt = text.data;
    parser.scanner = scanner;
    parser.end = end_of(text);
    const uint8_t *after = parse_object(&parser, text.data, 0, 1);
    if (!after || json_skip_spaces(after, parser.end) != parser.end)
        return false;
    learn(&parser, (struct bytes){parser.end, 0}, JSON_STEP_END, 0, NO_TARGET, (struct bytes){0});
    return true;
}

/* The quicker ways give values before they know that the object is valid, and take them all back if it is
 * not. So they read only for an event that has nothing to lose. */
bool json_scan_object(struct scanner *scanner, struct bytes text)
{
    struct json_shapes *shapes = scanner->shapes;
    if (!LIKELY(shapes && scanner_is_blank(scanner) && !(scanner->is_listing && scanner->lists_objects)))
        return parse(scanner, text);
    return (json_shapes_may_pay(shapes) && json_shapes_match(shapes, scanner, text)) ||
           (json_shapes_are_full(shapes) && json_walk(scanner, text)) || parse(scanner, text);
}

/* What log collectors put before a line: a service's name, a pod's in brackets, and a time. Prose is not. */
static bool is_collector_prefix(struct bytes prefix, struct bytes *time)
{
    struct bytes rest = after_service_name(prefix);
    size_t words = 0;
    for (struct bytes word; (word = take_word(&rest)).size > 0; words++) {
        bool is_name = word.data[0] == '[' || find_byte(word, '-');
        if (words == MOST_PREFIX_WORDS || (words == 0 && !is_name) || ascii_is_upper(word.data[0]) ||
            word.data[word.size - 1] == ':')
            return false;
        if (ascii_is_digit(word.data[0]) && time_size_at(word) == word.size)
            *time = word;
    }
    return true;
}

static __attribute__((noinline)) bool scan_after_prefix(const struct layout *layout, struct scanner *scanner,
                                                        struct bytes text)
{
    const uint8_t *brace = find_byte(text, '{');
    if (!brace)
        return false;
    struct bytes prefix = without_colours(&scanner->arena, bytes_between(text.data, brace)), time = {0};
    bool is_expected =
        is_collector_prefix(prefix, &time) || ((const struct json_layout *)layout)->has_prefixes;
    bool is_object = json_scan_object(scanner, bytes_between(brace, end_of(text)));
    if (scanner->profile->wants_own_time)
        scanner_offer(scanner, ROLE_TIME, PREFIX_TIME_RANK, time);
    return is_object && is_expected;
}

static bool scan(const struct layout *layout, struct scanner *scanner, struct bytes text)
{
    bool fits = text.size > 0 && text.data[0] == '{' ? json_scan_object(scanner, text)
                                                     : scan_after_prefix(layout, scanner, text);
    return fits || scanner_retry_without_colours(layout, scanner, text, scan_after_prefix);
}

/* The record's own keys come first, and so win. */
static bool scan_with_context(const struct layout *layout, struct scanner *scanner, struct bytes text)
{
    bool fits = scan(layout, scanner, text);
    if (scanner->context_text.size > 0 && (scanner->wants_pairs || scanner->profile->wants_context))
        (void)parse(scanner, scanner->context_text);
    return fits;
}

/* Where an object starts that ends the line, or NULL. A line that the sample cuts short need not end. */
static const uint8_t *object_in(struct bytes line, const struct sample *sample)
{
    const uint8_t *brace = find_byte(line, '{');
    if (!brace)
        return NULL;
    struct bytes object = without_blanks(bytes_between(brace, end_of(line)));
    object.size -= object.data[object.size - 1] == ',';
    const uint8_t *first = json_skip_spaces(brace + 1, end_of(object));
    if (first == end_of(object) || (*first != '"' && *first != '}'))
        return NULL;
    return sample->is_mid_line || brace == line.data || object.data[object.size - 1] == '}' ? brace : NULL;
}

/* Takes `mark` off `rest`, with the spaces and newlines before it. */
static bool take_mark(struct bytes *rest, const char *mark)
{
    *rest = bytes_between(json_skip_spaces(rest->data, end_of(*rest)), end_of(*rest));
    return bytes_take_prefix(rest, mark);
}

/* A log may start by printing its settings. `start` is where the sample's first value does. */
static bool goes_on_as_text(const uint8_t *start, const uint8_t *end)
{
    const uint8_t *after = json_skip_value(start, end, 0), *next = after ? json_skip_spaces(after, end) : end;
    if (next == end || end - next < next - start || *next == '{' || *next == ',')
        return false;
    next = *next == '[' ? json_skip_spaces(next + 1, end) : next;
    return next < end && *next != '{' && *next != ']';
}

/* Whether the text starts as an array of objects does, or with an object that is spread over lines or that
 * another follows on its line. Objects with nothing at all between them can be found in a line that is whole.
 */
static bool is_document(const struct sample *sample)
{
    struct bytes text = line_text(sample->uncut), rest;
    const uint8_t *start = json_skip_spaces(text.data, end_of(text));
    bool is_array = take_mark(&text, "[");
    if (is_array && (rest = text, take_mark(&rest, "]")))
        return json_skip_spaces(rest.data, end_of(rest)) == end_of(rest);
    if (!take_mark(&text, "{") || (rest = text, !take_mark(&rest, "\"")))
        return false;
    struct bytes line = first_line(text);
    if (is_array || is_blank_line(line))
        return !goes_on_as_text(start, end_of(text));
    const uint8_t *after = json_skip_value(text.data - 1, end_of(text), 0);
    if (!after)
        return !sample->is_mid_line && line.size < text.size &&
               byte_is_one_of(end_of(without_blanks(line))[-1], "[{") &&
               json_skip_spaces(end_of(line), end_of(text)) > end_of(line) + 1 + (*end_of(line) == '\r');
    const uint8_t *next = json_skip_spaces(after, end_of(text));
    return after > end_of(line) ||
           (next < end_of(line) && *next == '{' && (next > after || sample->is_mid_line));
}

static enum vote vote_for_json(struct bytes line, void *sample)
{
    const uint8_t *brace = object_in(line, sample);
    struct bytes time;
    return brace && is_collector_prefix(bytes_between(line.data, brace), &time) ? VOTE_YES : VOTE_NO;
}

static enum vote vote_for_prefixes(struct bytes line, void *sample)
{
    const uint8_t *brace = object_in(line, sample);
    return !brace ? VOTE_ABSTAIN : brace > line.data ? VOTE_YES : VOTE_NO;
}

static struct json_layout *new_json(struct bound_profile *profile, bool takes_pieces)
{
    struct json_layout *json = layout_new(profile, json_layout, sizeof *json);
    if (json && takes_pieces) {
        json->layout.traits.takes_pieces = true;
        json->layout.traits.cut = LAYOUT_CUT_NEVER;
        json->layout.watched = NULL;
    }
    return json;
}

const struct layout *json_open_document(struct bound_profile *profile, const struct record_rules *rules)
{
    struct json_layout *json = new_json(profile, true);
    if (!json)
        return NULL;
    json->layout.records = rules;
    json->layout.hides_values = rules->shared_count > 0;
    json->layout.scan = rules->shared_count > 0 ? scan_with_context : scan;
    return &json->layout;
}

/* Only a forced layout takes any text for a prefix, such as a syslog heading. */
const struct layout *json_detect(struct bound_profile *profile, const struct sample *sample, bool is_forced)
{
    struct sample context = *sample;
    struct bytes events_in = profile->plan->events_in;
    bool takes_pieces = !sample->is_payload && (events_in.data || is_document(sample));
    if (!takes_pieces && !is_forced)
        return sample_vote(sample, vote_for_json, &context) ? json_layout : NULL;
    struct json_layout *json = new_json(profile, takes_pieces);
    if (!json)
        return NULL;
    json->has_prefixes = !takes_pieces && sample_vote(sample, vote_for_prefixes, &context);
    json->given.path = events_in;
    json->layout.records = &json->given;
    return &json->layout;
}

/* A colour code ends in a letter. */
static const bool final_bytes[256] = {
    ['}'] = true, [' '] = true, ['\t'] = true, ['\r'] = true, ['m'] = true, ['K'] = true};

static const struct record_rules no_path;

static const struct json_layout model = {.layout = {.traits = {.name = "json", .misfit = "JSON"},
                                                    .names_own_fields = true,
                                                    .may_mix = true,
                                                    .final_bytes = final_bytes,
                                                    .records = &no_path,
                                                    .watched = "}{",
                                                    .scan = scan}};
const struct layout *const json_layout = &model.layout;
