/* What the targets that read results share. */
#ifndef HAYRAKE_TESTS_FUZZ_DOCUMENTS_H
#define HAYRAKE_TESTS_FUZZ_DOCUMENTS_H

#include "server/document/document.h"
#include "server/result/merge.h"
#include "server/views/report.h"
#include "tests/fuzz/require.h"

static inline struct buffer write_document(const struct result *document, struct report_style style)
{
    struct buffer out = {0};
    struct report *report = report_new(&document->heading, &style, &out);
    REQUIRE(report);
    for (size_t i = 0; i < document->rows.count; i++) {
        REQUIRE(status_is_complete(document->rows.items[i]->status) ||
                !summary_is_complete(&document->summary));
        report_row(report, document->rows.items[i]);
    }
    report_end(report, &document->summary);
    report_free(report);
    REQUIRE(!out.failed);
    return out;
}

/* Whatever a document holds, what is shown of it is UTF-8, and cannot drive a terminal. */
static inline void require_safe_views(const struct result *document)
{
    static const struct report_style styles[] = {
        {REPORT_TEXT, .columns = 0},
        {REPORT_TEXT, .is_terminal = true, .is_utf8 = true, .histogram = true, .columns = 60},
        {REPORT_CSV, .columns = 0},
        {REPORT_PROMETHEUS, .columns = 0},
        {REPORT_HTML, .columns = 0},
    };
    if (document->heading.schema.key_count && !document->summary.table)
        return;
    for (size_t i = 0; i < LENGTH_OF(styles); i++) {
        struct buffer out = write_document(document, styles[i]);
        REQUIRE(text_is_utf8(buffer_bytes(&out)) && strlen(buffer_text(&out)) == out.size);
        REQUIRE(!strchr(buffer_text(&out), '\a') &&
                (styles[i].is_terminal || !strchr(buffer_text(&out), '\x1b')));
        buffer_fini(&out);
    }
}

/* Gives a JSON source a few bytes at a time. */
struct pieces {
    struct bytes rest;
    size_t size;
    void *last;
};

static inline bool read_piece(void *context, struct bytes *piece, struct error *error)
{
    struct pieces *pieces = context;
    (void)error;
    free(pieces->last);
    *piece = isolate(bytes_first(pieces->rest, pieces->size));
    pieces->last = (void *)piece->data;
    pieces->rest = bytes_after(pieces->rest, piece->size);
    return true;
}

static inline struct result *read_json(struct bytes text, size_t piece_size, struct error *error)
{
    struct pieces pieces = {text, piece_size, NULL};
    struct result *document = document_read_json(read_piece, &pieces, false, error);
    free(pieces.last);
    return document;
}

/* The reader takes what the writer wrote, and writing that changes nothing. */
static inline void require_json_round_trip(const struct result *document)
{
    struct error error;
    struct buffer written = write_document(document, (struct report_style){.form = REPORT_JSON});
    struct result *again = read_json(buffer_bytes(&written), written.size, &error);
    REQUIRE(again);
    struct buffer rewritten = write_document(again, (struct report_style){.form = REPORT_JSON});
    REQUIRE(bytes_equal(buffer_bytes(&written), buffer_bytes(&rewritten)));
    result_free(again);
    buffer_fini(&written);
    buffer_fini(&rewritten);
}

#endif
