/* Tells the causes of rows apart, and counts the rows of each. Runs on the thread that holds the list. */
#include "server/views/causes.h"

#include <inttypes.h>
#include <stdlib.h>

#include "proto/base/ascii.h"
#include "server/views/report_form.h"

/* The letters of a detail that tell its cause. Only the first are kept, since a long example may have cut off
 * the detail's end. */
struct gist {
    char letters[64];
    size_t size;
};

struct cause {
    struct gist gist;
    struct buffer name, detail; /* of its first row, escaped */
    uint64_t other_count;
};

/* These differ between one and many, or between a place by line and by byte. */
static const char *const passed_words[] = {"a",     "an", "is",   "are",   "was", "were", "has",
                                           "have",  "do", "does", "it",    "its", "they", "them",
                                           "their", "at", "line", "lines", "byte"};

static bool is_passed_over(struct bytes word)
{
    bool found = false;
    for (size_t i = 0; i < word.size; i++)
        found |= ascii_is_digit(word.data[i]);
    for (size_t i = 0; i < LENGTH_OF(passed_words); i++)
        found |= bytes_equal(word, bytes_of(passed_words[i]));
    return found;
}

/* "value" and "values" are one word, and so are "look" and "looks". */
static void add_word(struct gist *gist, struct bytes word)
{
    if (is_passed_over(word))
        return;
    word.size -= word.data[word.size - 1] == 's';
    word = bytes_first(word, sizeof gist->letters - gist->size);
    memcpy(gist->letters + gist->size, word.data, word.size);
    gist->size += word.size;
}

/* An example may hold its own kind of quote, so a quote ends it only before a space, punctuation or the end.
 */
static const char *end_of_example(const char *opening)
{
    const char *at = opening + 1;
    while (*at && !(*at == *opening && strchr(" ,;:)", at[1])))
        at++;
    return at + (*at != 0);
}

static struct gist gist_of(const char *detail)
{
    struct gist gist = {0};
    for (const char *at = detail; *at;) {
        size_t size = 0;
        while (ascii_is_alnum((uint8_t)at[size]))
            size++;
        if (size > 0)
            add_word(&gist, (struct bytes){(const uint8_t *)at, size});
        bool opens_example =
            (*at == '\'' || *at == '"') && (at == detail || !ascii_is_alnum((uint8_t)at[-1]));
        at = opens_example ? end_of_example(at) : at + (size ? size : 1);
    }
    return gist;
}

static void cause_fini(struct cause *cause)
{
    buffer_fini(&cause->name);
    buffer_fini(&cause->detail);
}

void causes_fini(struct causes *causes)
{
    for (size_t i = 0; i < causes->count; i++)
        cause_fini(&causes->items[i]);
    free(causes->items);
    *causes = (struct causes){0};
}

static bool add_cause(struct causes *causes, const struct gist *gist, const struct row *row)
{
    struct cause *items = reallocarray(causes->items, causes->count + 1, sizeof *items);
    if (!items)
        return false;
    causes->items = items;
    struct cause cause = {.gist = *gist};
    report_add_name(&cause.name, row);
    text_add_escaped(&cause.detail, bytes_of(row->detail));
    if (cause.name.failed || cause.detail.failed) {
        cause_fini(&cause);
        return false;
    }
    items[causes->count++] = cause;
    return true;
}

bool causes_take(struct causes *causes, const struct row *row)
{
    if (row->status != STATUS_UNPARSED || !row->detail[0] || strcmp(row->format, RESULT_NO_FORMAT) == 0)
        return false;
    struct gist gist = gist_of(row->detail);
    for (size_t i = 0; i < causes->count; i++) {
        if (memcmp(causes->items[i].gist.letters, gist.letters, sizeof gist.letters) == 0) {
            causes->items[i].other_count++;
            return true;
        }
    }
    return causes->count < CAUSES_MAX && add_cause(causes, &gist, row);
}

void causes_describe(const struct causes *causes, size_t place, struct buffer *out)
{
    const struct cause *cause = &causes->items[place];
    buffer_add(out, buffer_bytes(&cause->name));
    if (cause->other_count > 0)
        buffer_printf(out, " (and %" PRIu64 " other file%s like it)", cause->other_count,
                      cause->other_count > 1 ? "s" : "");
    buffer_printf(out, ": %s: %s", status_name(STATUS_UNPARSED), buffer_text(&cause->detail));
}
