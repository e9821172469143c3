/* What a query makes of some content. Runs on any thread. */
#include "server/decode/content.h"

#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>

#include "server/decode/archives/zip_stub.h"
#include "server/decode/detect/encoding_signs.h"

/* Letters outside ASCII are rare in many a log, so more of it is searched for them. */
#define LEGACY_HEAD_BYTES (64 * KIB)
/* To look through more patterns for each file would cost more than that search. */
#define FEW_PATTERNS 64

static bool measures_only_bytes(const struct query *query)
{
    for (size_t i = 0; i < query->keys.count; i++) {
        if (query->measures[i].kind != MEASURE_BYTES && query->measures[i].kind != MEASURE_BYTE)
            return false;
    }
    return true;
}

static bool reads_text(const struct query *query)
{
    return query->patterns.count > 0 || query_reads_events(query);
}

struct content_options content_options_of(const struct query *query)
{
    if (query->raw)
        return (struct content_options){.is_raw = true, .counts_only_bytes = true};
    bool reads_events = query_reads_events(query);
    return (struct content_options){.members = query->members.count > 0 ? &query->members : NULL,
                                    .encoding = query->encoding,
                                    .counts_only_bytes = !reads_events && measures_only_bytes(query),
                                    .reads_events = reads_events,
                                    .reader = reads_events || query->patterns.count > 0 ? query : NULL};
}

static const char name_it[] = "give --encoding with its name, or --raw to count it as it is";

const struct warning_kind content_legacy_warning = {
    "the query has text outside ASCII, and the file's is not UTF-8 but an encoding such as CP1252", NULL,
    name_it, WEIGHT_DOUBT};

static struct warning_kind cr_warning(const struct query *query, enum text_fault fault)
{
    if (!reads_text(query))
        return (struct warning_kind){"its lines end in CR alone, so they count as one", NULL,
                                     "--byte 13 counts them; see also --encoding and --raw", WEIGHT_DATA};
    if (fault == TEXT_MAY_HAVE_CR_LINES)
        return (struct warning_kind){
            "its CRs may end lines, or be those of a progress bar", NULL,
            "turn them into newlines with tr, or give --raw to end lines at newlines alone", WEIGHT_DOUBT};
    return (struct warning_kind){"its lines end in CR alone, so patterns see them as one", NULL,
                                 "give --events to end lines there, or --raw to count it as it is",
                                 WEIGHT_DOUBT};
}

struct warning_kind content_fault_warning(const struct query *query, enum text_fault fault)
{
    /* Lines, words and records are what wc says of the bytes, whatever those mean. */
    enum warning_weight weight = reads_text(query) ? WEIGHT_DOUBT : WEIGHT_DATA;
    switch (fault) {
    case TEXT_SOUND:
        break;
    case TEXT_HAS_NULS:
        return (struct warning_kind){"the start holds NUL bytes, so it is not text as it stands", NULL,
                                     "give --encoding for text such as UTF-16, or --raw to count it as it is",
                                     WEIGHT_DATA};
    case TEXT_HAS_CR_LINES:
    case TEXT_MAY_HAVE_CR_LINES:
        return cr_warning(query, fault);
    case TEXT_IS_MIXED:
        return (struct warning_kind){
            "it mixes UTF-16 and UTF-8, as PowerShell's >> can, so part of it is miscounted", NULL,
            "see --encoding and --raw", weight};
    case TEXT_IS_WIDE:
        return (struct warning_kind){"its NUL bytes look like UTF-16 or UTF-32 without a byte-order mark",
                                     NULL, name_it, weight};
    case TEXT_IS_EBCDIC:
        return (struct warning_kind){"it looks like text in EBCDIC, such as IBM037", NULL, name_it, weight};
    case TEXT_IS_IMAGE:
        return (struct warning_kind){"it is an image, and not text", NULL,
                                     "leave it out with --exclude, or give --raw to count it as it is",
                                     WEIGHT_DATA};
    case TEXT_IS_PACKED:
        return (struct warning_kind){
            "its start or its end looks compressed or encrypted, but is in no format that can be decoded",
            NULL, "join the parts of a split file, leave it out with --exclude, or see --encoding and --raw",
            weight};
    case TEXT_IS_LEGACY:
        return content_legacy_warning;
    }
    return (struct warning_kind){0};
}

void content_warn(const struct query *query, const struct content_doubts *doubts, struct warnings *warnings)
{
    if (doubts->fault != TEXT_SOUND) {
        struct warning_kind kind = content_fault_warning(query, doubts->fault);
        warnings_raise(warnings, &kind, 1, (struct position){0});
    }
    if (doubts->false_claim) {
        char text[WARNING_MAX_TEXT_BYTES];
        (void)snprintf(text, sizeof text,
                       "the name says %s, but the content is text, and was counted as text",
                       doubts->false_claim->name);
        warnings_raise(warnings, &(struct warning_kind){.one = text, .weight = WEIGHT_DATA}, 1,
                       (struct position){0});
    }
    if (doubts->lacks_members)
        warnings_raise_text(warnings, "no member's base name matches --member");
}

bool content_is_taken_as_plain(const struct content_options *options, const struct format *format)
{
    return options->counts_only_bytes && format->traits & TRAIT_COUNTS_AS_BYTES;
}

const struct format *content_claim(const struct content_options *options, struct bytes name)
{
    const struct format *claim = detect_claim(name);
    return claim && content_is_taken_as_plain(options, claim) ? NULL : claim;
}

uint8_t content_name_class(struct bytes name)
{
    const struct format *claim = detect_claim(name);
    return claim ? (uint8_t)(claim - formats) : 0;
}

void content_judge_claim(struct bytes head, const struct format *claim, struct content_doubts *doubts,
                         struct outcome *outcome)
{
    if (head.size == 0)
        outcome_set(outcome, STATUS_TRUNCATED, "the name says %s, but it is empty", claim->name);
    else if (text_is_binary(head))
        outcome_set(outcome, STATUS_CORRUPT, "the name says %s, but it does not start as that format does",
                    claim->name);
    else
        doubts->false_claim = claim;
}

bool content_has_hole(const struct content_options *options, struct bytes head)
{
    return options->reads_events && head.size > 0 && head.data[0] == 0;
}

static bool are_ascii(const struct string_list *texts)
{
    for (size_t i = 0; i < texts->count; i++) {
        if (!encoding_is_ascii(texts->items[i]))
            return false;
    }
    return true;
}

static bool seeks_non_ascii(const struct query *query)
{
    FOR_EACH_EXPRESSION (expression, query) {
        if (expression->role != ROLE_SUSPECT && !encoding_is_ascii(expression->source))
            return true;
    }
    return !are_ascii(&query->patterns) || !are_ascii(&query->events.where);
}

static bool may_seek_non_ascii(const struct query *query)
{
    return query && (query->patterns.count > FEW_PATTERNS || seeks_non_ascii(query));
}

/* A long first line costs a count of lines only a needless warning, which is not worth a second read. */
static size_t line_ends_bytes(const struct content_options *options, struct bytes head)
{
    return options->reader ? text_line_ends_bytes(head) : TEXT_HEAD_BYTES;
}

size_t content_head_bytes(const struct content_options *options, struct bytes head)
{
    size_t size = line_ends_bytes(options, head);
    return size < LEGACY_HEAD_BYTES && may_seek_non_ascii(options->reader) ? LEGACY_HEAD_BYTES : size;
}

static bool is_misread_as_utf8(const struct query *query, struct bytes head)
{
    return may_seek_non_ascii(query) &&
           encoding_is_legacy(bytes_first(head, LEGACY_HEAD_BYTES), head.size >= LEGACY_HEAD_BYTES) &&
           seeks_non_ascii(query);
}

void content_check_head(const struct content_options *options, struct bytes head,
                        struct content_doubts *doubts)
{
    if (options->counts_only_bytes)
        return;
    doubts->fault = text_check_bytes(head, options->reads_events);
    if (doubts->fault != TEXT_SOUND)
        return;
    enum text_fault of_ends = text_check_line_ends(head, line_ends_bytes(options, head));
    doubts->has_cr_lines = options->reads_events && of_ends == TEXT_HAS_CR_LINES;
    if (is_misread_as_utf8(options->reader, head))
        doubts->fault = TEXT_IS_LEGACY;
    else if (!doubts->has_cr_lines)
        doubts->fault = of_ends;
}

void content_note_tail_fault(const struct content_options *options, enum text_fault fault,
                             struct content_doubts *doubts)
{
    if (!options->counts_only_bytes &&
        (doubts->fault == TEXT_SOUND || (doubts->fault == TEXT_HAS_NULS && fault == TEXT_IS_PACKED)))
        doubts->fault = fault;
}

void content_check_tail(const struct content_options *options, struct bytes tail,
                        struct content_doubts *doubts)
{
    content_note_tail_fault(options, text_check_tail(tail), doubts);
}

bool content_is_plain(const struct content_options *options, const struct object *object, struct bytes head,
                      struct bytes name, struct content_doubts *doubts)
{
    *doubts = (struct content_doubts){0};
    if (options->is_raw)
        return true;
    const struct format *claim = content_claim(options, name), *format = detect_format(head, claim);
    struct outcome outcome;
    outcome.status = STATUS_OK;
    if (options->encoding || (format->kind != KIND_PLAIN && !content_is_taken_as_plain(options, format)) ||
        (zip_stub_is_possible(head, claim) && zip_stub_is_likely(object, head, claim)))
        return false;
    if (claim && format->kind == KIND_PLAIN)
        content_judge_claim(head, claim, doubts, &outcome);
    return outcome.status == STATUS_OK;
}

bool content_wants_member(const struct content_options *options, struct bytes name)
{
    if (!options->members)
        return true;
    /* Some programs for Windows write backslashes in a zip's names. */
    size_t start = name.size;
    while (start > 0 && !byte_is_one_of(name.data[start - 1], "/\\"))
        start--;
    char base[PATH_MAX];
    struct bytes rest = bytes_first(bytes_after(name, start), sizeof base - 1);
    (void)snprintf(base, sizeof base, "%.*s", (int)rest.size, rest.size > 0 ? (const char *)rest.data : "");
    for (size_t i = 0; i < options->members->count; i++) {
        if (fnmatch(string_list_text(options->members, i), base, 0) == 0)
            return true;
    }
    return false;
}
