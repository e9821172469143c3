/* What a page says of its query: the title, the scope and the command. Runs on the thread that holds the
 * report. */
#include "server/views/html_page.h"

#include <inttypes.h>

#include "proto/base/ascii.h"
#include "server/views/plain_words.h"
#include "server/views/terminal_cells.h"

#define MAX_NAMED 8   /* paths or patterns in the scope */
#define MAX_WORDS 100 /* of each kind in the command */

void html_add_title(struct page *page, const struct summary *summary)
{
    const struct heading *heading = page->report.heading;
    if (heading->query->title)
        buffer_add_text(&page->text, heading->query->title);
    else
        plain_add_title(&page->text, &heading->schema, summary->table);
    buffer_add_text(&page->text, report_is_shard(&page->report) ? " (one shard)" : "");
    html_move_text(page->report.out, &page->text);
}

/* Takes the page's text, if it has any. */
static void add_fact(struct page *page, const char *name)
{
    if (page->text.size == 0)
        return;
    buffer_printf(page->report.out, "<dt>%s", name);
    html_move_between(page->report.out, "<dd>", &page->text, "\n");
}

/* The charts tell where an open window ends. */
static void add_period(struct page *page)
{
    const struct schema *schema = page->report.schema;
    const struct timeline *timeline = &page->trends.timeline;
    int64_t ends_ns[] = {schema->since_ns, schema->until_ns};
    if (!page->report.heading->reads_events)
        return;
    if (page->trends.count > 0 && ends_ns[0] == TIME_NONE)
        ends_ns[0] = timeline->columns[0].from_ns;
    if (page->trends.count > 0 && ends_ns[1] == TIME_NONE)
        ends_ns[1] = timeline->columns[timeline->column_count - 1].until_ns;
    for (size_t i = 0; i < LENGTH_OF(ends_ns); i++) {
        if (ends_ns[i] == TIME_NONE)
            continue;
        buffer_add_text(&page->text, i == 0 ? "from " : page->text.size > 0 ? " until " : "until ");
        plain_add_time(&page->text, ends_ns[i], schema->zone);
    }
    if (page->text.size == 0)
        buffer_add_text(&page->text, "all that the files cover");
    if (schema->query->times.are_needed)
        buffer_printf(&page->text, " (%s)", zone_name(schema->zone));
    add_fact(page, "Period");
}

static void add_names(struct buffer *text, const struct string_list *names)
{
    for (size_t i = 0; i < names->count && i < MAX_NAMED; i++)
        buffer_printf(text, "%s%s", i > 0 ? ", " : "", excerpt_of(names->items[i]).text);
    if (names->count > MAX_NAMED)
        buffer_printf(text, " and %zu more", names->count - MAX_NAMED);
}

/* A merged result no longer knows its paths. */
static void add_files(struct page *page, const struct summary *summary)
{
    const struct string_list *paths = &page->report.heading->query->paths;
    struct buffer *text = &page->text;
    if (paths->count == 1 && bytes_equal(paths->items[0], bytes_of("-")))
        buffer_add_text(text, "standard input");
    else
        add_names(text, paths);
    buffer_add_text(text, paths->count > 0 ? " (" : "");
    cells_add_count(text, summary->statuses[STATUS_OK], true);
    buffer_add_text(text, summary->statuses[STATUS_OK] == 1 ? " file counted" : " files counted");
    for (enum status status = STATUS_OK + 1; status < STATUS_COUNT; status++) {
        if (summary->statuses[status] > 0)
            buffer_printf(text, ", %" PRIu64 " %s", summary->statuses[status], status_name(status));
    }
    buffer_add_text(text, paths->count > 0 ? ")" : "");
    add_fact(page, "Files");
}

/* Each has a line, so that an "or" in one cannot be misread. */
static void add_condition(struct page *page, const char *name, size_t *count)
{
    if ((*count)++ == 0)
        add_fact(page, name);
    else
        html_move_between(page->report.out, "<dd>and ", &page->text, "\n");
}

static void add_conditions_of_role(struct page *page, enum expression_role role, const char *name,
                                   size_t count)
{
    FOR_EACH_EXPRESSION (expression, page->report.heading->query) {
        if (expression->role == role) {
            buffer_add(&page->text, expression->source);
            add_condition(page, name, &count);
        }
    }
}

static void add_conditions(struct page *page)
{
    const struct query *query = page->report.heading->query;
    size_t count = 0;
    while (count < query->events.where.count) {
        buffer_add(&page->text, query->events.where.items[count]);
        add_condition(page, "Conditions", &count);
    }
    if (query->patterns_are_keys) {
        buffer_add_text(&page->text, query->match.invert_match ? "not matching " : "matching ");
        add_names(&page->text, &query->patterns);
        add_condition(page, "Conditions", &count);
    }
    add_conditions_of_role(page, ROLE_FILTER, "Conditions", count);
    add_conditions_of_role(page, ROLE_HAVING, "Groups with", 0);
}

void html_add_scope(struct page *page, const struct summary *summary)
{
    buffer_add_text(page->report.out, "<dl class=\"scope\">");
    add_period(page);
    add_files(page, summary);
    add_conditions(page);
    buffer_add_text(page->report.out, "</dl>\n");
}

/* Quoted for a shell, since a reader will copy it. */
static void add_word(struct buffer *command, struct bytes word)
{
    bool is_plain = word.size > 0;
    for (size_t i = 0; i < word.size; i++)
        is_plain &= ascii_is_alnum(word.data[i]) || byte_is_one_of(word.data[i], "-_=+:,./@%");
    buffer_add_text(command, is_plain ? " " : " '");
    for (size_t i = 0; i < word.size; i++) {
        if (word.data[i] == '\'')
            buffer_add_text(command, "'\\'");
        buffer_add_byte(command, word.data[i]);
    }
    buffer_add_text(command, is_plain ? "" : "'");
}

static void add_words(struct buffer *command, const struct string_list *words)
{
    for (size_t i = 0; i < words->count && i < MAX_WORDS; i++)
        add_word(command, words->items[i]);
    if (words->count > MAX_WORDS)
        buffer_add_text(command, " ...");
}

void html_add_command(struct page *page)
{
    const struct heading *heading = page->report.heading;
    struct buffer word = {0};
    buffer_add_text(&page->text, "hayrake");
    for (size_t i = 0; i < heading->schema.measure_count && i < MAX_WORDS; i++) {
        buffer_truncate(&word, 0);
        measure_add_option(&word, &heading->schema.measures[i]);
        /* The options have each formula. */
        if (heading->schema.measures[i].kind != MEASURE_FORMULA)
            add_word(&page->text, buffer_bytes(&word));
    }
    if (heading->schema.measure_count > MAX_WORDS)
        buffer_add_text(&page->text, " ...");
    add_words(&page->text, &heading->options);
    if (report_is_shard(&page->report))
        buffer_printf(&page->text, " --shard=%" PRIu64 "/%" PRIu64, heading->shard.index,
                      heading->shard.count);
    add_words(&page->text, &heading->query->paths);
    page->text.failed |= word.failed;
    buffer_fini(&word);
    html_move_between(page->report.out, "<footer>The query behind this report:<pre>", &page->text,
                      "</pre></footer>\n");
}
