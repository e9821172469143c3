/* What the parts of a page share. Private to the html*.c files. */
#ifndef HAYRAKE_VIEWS_HTML_PAGE_H
#define HAYRAKE_VIEWS_HTML_PAGE_H

#include "server/views/causes.h"
#include "server/views/html_text.h"
#include "server/views/report_form.h"
#include "server/views/trends.h"

struct page {
    struct report report;
    struct buffer problems, files; /* as HTML */
    uint64_t problem_count;        /* of those that `causes` did not take */
    struct causes causes;
    struct trends trends;
    struct buffer text; /* on its way to html_move_text(), and empty between calls */
};

extern const char html_style[];

/* Each adds its part to the report, or nothing if the result has no such part. */
void html_add_title(struct page *page, const struct summary *summary);
/* The period, the files and the conditions. */
void html_add_scope(struct page *page, const struct summary *summary);
void html_add_totals(struct page *page, const struct summary *summary);
void html_add_charts(struct page *page);
/* The first groups, rounded and with bars, where there is no chart. Returns whether that says all, exactly.
 */
bool html_add_ranking(struct page *page, const struct summary *summary);
void html_add_findings(struct page *page, const struct summary *summary);
void html_add_facets(struct page *page, const struct summary *summary);
void html_add_examples(struct page *page, const struct examples *examples);
/* Every group, or every file that html_keep_file() was given, with exact figures. */
void html_add_groups(struct page *page, const struct table *groups);
void html_add_files(struct page *page);
void html_add_command(struct page *page);

void html_keep_file(struct page *page, const struct row *row);

#endif
