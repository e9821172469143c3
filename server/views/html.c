/* A result as one page, with no script and nothing to load. What is missing from the counts comes first, so
 * the rows are kept until the end. Runs on the thread that holds the report. */
#include "server/views/html_page.h"

#define MAX_PROBLEMS 100

static const char head[] = "<!DOCTYPE html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\n"
                           "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
                           "style-src 'unsafe-inline'\">\n"
                           "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n";

static void write_row(struct report *report, const struct row *row)
{
    struct page *page = (struct page *)report;
    if (!status_is_complete(row->status) && !causes_take(&page->causes, row) &&
        page->problem_count++ < MAX_PROBLEMS) {
        report_add_problem(&page->text, row);
        html_move_between(&page->problems, "<li>", &page->text, "");
    }
    if (report->schema->key_count == 0)
        html_keep_file(page, row);
}

static void add_incompleteness(struct page *page, const struct summary *summary)
{
    struct buffer *out = page->report.out;
    const char *problem = summary_problem(summary);
    if (summary_is_complete(summary))
        return;
    buffer_add_text(
        out, "<section class=\"incomplete\" role=\"alert\"><h2>This result is not complete</h2>\n<ul>");
    if (problem) {
        buffer_add_text(out, "<li>");
        html_add_text(out, bytes_of(problem));
    }
    for (size_t i = 0; i < page->causes.count; i++) {
        causes_describe(&page->causes, i, &page->text);
        html_move_between(out, "<li>", &page->text, "");
    }
    buffer_add(out, buffer_bytes(&page->problems));
    buffer_add_text(out, "</ul>\n");
    html_add_omission(out, page->causes.count + page->problem_count, page->causes.count + MAX_PROBLEMS,
                      "problems");
    buffer_add_text(out, "</section>\n");
}

static void add_section(struct buffer *out, const char *class, const char *title,
                        const struct string_list *lines)
{
    if (lines->count == 0)
        return;
    buffer_printf(out, "<section class=\"%s\"><h2>%s</h2>\n<ul>", class, title);
    for (size_t i = 0; i < lines->count; i++) {
        buffer_add_text(out, "<li>");
        html_add_text(out, lines->items[i]);
    }
    buffer_add_text(out, "</ul></section>\n");
}

static void add_heading(struct page *page, const struct summary *summary)
{
    struct buffer *out = page->report.out;
    buffer_printf(out, "%s<title>", head);
    html_add_title(page, summary);
    buffer_printf(out, "%s</title>\n<style>%s</style></head>\n<body><main>\n",
                  summary_is_complete(summary) ? "" : " (not complete)", html_style);
    add_incompleteness(page, summary);
    buffer_add_text(out, "<h1>");
    html_add_title(page, summary);
    buffer_add_text(out, "</h1>\n");
    html_add_scope(page, summary);
    add_section(out, "incomplete", "Failed", &summary->failures);
    add_section(out, "warnings", "Warnings", &summary->warnings);
}

static void write_end(struct report *report, const struct summary *summary)
{
    struct page *page = (struct page *)report;
    struct buffer *out = report->out;
    out->failed |= summary->table && !trends_init(&page->trends, summary->table);
    add_heading(page, summary);
    html_add_totals(page, summary);
    html_add_charts(page);
    bool has_said_all = !summary->table || (page->trends.count == 0 && html_add_ranking(page, summary));
    html_add_files(page);
    html_add_findings(page, summary);
    html_add_facets(page, summary);
    html_add_examples(page, &summary->examples);
    if (!has_said_all)
        html_add_groups(page, summary->table);
    buffer_add_text(out, "</main>\n");
    html_add_command(page);
    buffer_add_text(out, "</body></html>\n");
    out->failed |= page->problems.failed || page->files.failed;
}

static void fini(struct report *report)
{
    struct page *page = (struct page *)report;
    buffer_fini(&page->problems);
    buffer_fini(&page->files);
    trends_fini(&page->trends);
    causes_fini(&page->causes);
    buffer_fini(&page->text);
}

const struct report_writer html_writer = {
    .size = sizeof(struct page), .row = write_row, .end = write_end, .fini = fini};
