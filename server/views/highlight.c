/* Runs on the thread that holds the report. */
#include "server/views/highlight.h"

#include "proto/base/ascii.h"
#include "proto/base/utf8.h"
#include "server/layouts/layout.h"

/* The rest of a longer line stays plain. */
#define MAX_MARKED_BYTES (4 * KIB)
#define MAX_LINE_NS (20 * NS_PER_MS)
#define MATCH_START "\033[7m"

enum {
    MARK_LEVEL = 1,
    MARK_MATCH = 2
};

static void add_regex(struct highlighter *highlighter, struct bytes pattern, struct regex_options options)
{
    for (size_t i = 0; i < pattern.size; i++)
        options.utf8 |= pattern.data[i] >= 0x80;
    struct regex *regex = pattern.size > 0 && highlighter->count < HIGHLIGHT_MAX_REGEXES
                              ? regex_new(pattern, options, &(struct error){0})
                              : NULL;
    if (!regex)
        return;
    regex_make_machine_code(regex);
    highlighter->regexes[highlighter->count++] = regex;
}

static void add_sought(struct highlighter *highlighter, struct bytes text, bool is_regex)
{
    add_regex(highlighter, text, (struct regex_options){.literal = !is_regex, .whole_word = !is_regex});
}

/* What stands under a "not" is in none of the chosen events, as a rule. */
static void add_term(struct highlighter *highlighter, const struct term *term)
{
    bool joins = term_calls(term, "and") || term_calls(term, "or");
    bool seeks = term_calls(term, "=") || term_calls(term, "in") || term_calls(term, "~");
    for (const struct term *argument = term->arguments; argument; argument = argument->next) {
        if (joins)
            add_term(highlighter, argument);
        else if (seeks && (argument->kind == TERM_TEXT || argument->kind == TERM_NUMBER))
            add_sought(highlighter, argument->text, term_calls(term, "~"));
    }
}

void highlighter_init(struct highlighter *highlighter, const struct query *query)
{
    const struct match_options *match = &query->match;
    *highlighter = (struct highlighter){0};
    for (size_t i = 0; i < query->patterns.count && !match->invert_match; i++)
        add_regex(highlighter, query->patterns.items[i],
                  (struct regex_options){.literal = match->fixed_strings,
                                         .caseless = match->ignore_case,
                                         .whole_word = match->word_regexp,
                                         .whole_line = match->line_regexp});
    for (size_t i = 0; i < query->events.where.count; i++) {
        const struct condition *condition = &query->events.conditions[i];
        bool is_level = bytes_equal(condition->field, bytes_of(LAYOUT_LEVEL_FIELD));
        if (!is_level && (condition->comparison == COMPARE_MATCH || condition->comparison == COMPARE_EQUAL))
            add_sought(highlighter, condition->value, condition->comparison == COMPARE_MATCH);
    }
    FOR_EACH_EXPRESSION (expression, query) {
        if (expression->role == ROLE_FILTER)
            add_term(highlighter, expression->root);
    }
    if (highlighter->count > 0)
        highlighter->scratch = regex_scratch_new();
}

void highlighter_fini(struct highlighter *highlighter)
{
    for (size_t i = 0; i < highlighter->count; i++)
        regex_free(highlighter->regexes[i]);
    if (highlighter->scratch)
        regex_scratch_free(highlighter->scratch);
}

const char *highlight_of_level(int level)
{
    static const char *const colours[] = {"\033[2m",  "\033[36m", "\033[32m",
                                          "\033[33m", "\033[31m", "\033[1;31m"};
    return level >= 0 && (size_t)level < LENGTH_OF(colours) ? colours[level] : "\033[35m";
}

/* A lone letter is a level only where it starts the line, as in klog. */
struct bytes highlight_find_level(struct bytes line, int level)
{
    line = bytes_first(line, MAX_MARKED_BYTES);
    for (size_t start = 0, end = 0; level >= 0 && start < line.size; start = ++end) {
        while (end < line.size && ascii_is_letter(line.data[end]))
            end++;
        struct bytes word = {line.data + start, end - start};
        if (word.size > (start > 0) && layout_level_rank(word) == level)
            return word;
    }
    return (struct bytes){0};
}

static void mark_matches(struct highlighter *highlighter, struct bytes line, uint8_t *marks)
{
    struct stop stop = {.deadline_ns = clock_now_ns() + MAX_LINE_NS, .deadline_reason = "it is slow to mark"};
    for (size_t i = 0; i < highlighter->count; i++) {
        struct match_range match;
        for (bool is_first = true; regex_find_next(highlighter->regexes[i], highlighter->scratch, &stop, line,
                                                   is_first, &match) == REGEX_FOUND &&
                                   match.start < MAX_MARKED_BYTES;
             is_first = false) {
            for (size_t at = match.start; at < match.end && at < MAX_MARKED_BYTES; at++)
                marks[at] |= MARK_MATCH;
        }
    }
    regex_scratch_pause(highlighter->scratch);
}

void highlight_add_line(struct buffer *out, struct highlighter *highlighter, struct bytes line,
                        struct bytes level_word, int level)
{
    uint8_t marks[MAX_MARKED_BYTES];
    size_t marked = bytes_first(line, MAX_MARKED_BYTES).size;
    memset(marks, 0, marked);
    if (level_word.size > 0)
        memset(marks + (level_word.data - line.data), MARK_LEVEL, level_word.size);
    if (highlighter->scratch && line.size > 0)
        mark_matches(highlighter, line, marks);
    for (size_t start = 0, end = 0; start < line.size; start = end) {
        unsigned mark = start < marked ? marks[start] : 0;
        while (end < line.size &&
               ((end < marked ? marks[end] : 0) == mark || utf8_is_continuation(line.data[end])))
            end++;
        buffer_add_text(out, mark & MARK_LEVEL ? highlight_of_level(level) : "");
        buffer_add_text(out, mark & MARK_MATCH ? MATCH_START : "");
        text_add_escaped(out, (struct bytes){line.data + start, end - start});
        buffer_add_text(out, mark ? HIGHLIGHT_END : "");
    }
}
