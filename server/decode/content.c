/* What a query makes of some content. Runs on any thread. */
#include "server/decode/content.h"

#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>

#include "server/decode/zip_stub.h"

static bool counts_only_bytes(const struct query *query)
{
    for (size_t i = 0; i < query->keys.count; i++) {
        if (query->measures[i].kind != MEASURE_BYTES && query->measures[i].kind != MEASURE_BYTE)
            return false;
    }
    return !query_reads_events(query);
}

struct content_options content_options_of(const struct query *query)
{
    return (struct content_options){query->members.count > 0 ? &query->members : NULL, query->encoding,
                                    counts_only_bytes(query)};
}

void content_warn(const struct content_doubts *doubts, struct warnings *warnings)
{
    static const struct warning_kind faults[] = {
        [TEXT_HAS_NULS] = {"the start holds NUL bytes, so it is not text as it stands", NULL,
                           "give --encoding for text such as UTF-16, or --raw to count it as it is"},
        [TEXT_HAS_CR_LINES] = {"its lines end in CR alone, so they count as one", NULL,
                               "--byte 13 counts them; see also --encoding and --raw"},
        [TEXT_IS_MIXED] = {"it mixes UTF-16 and UTF-8, as PowerShell's >> can, so part of it is miscounted",
                           NULL, "see --encoding and --raw"},
    };
    if (doubts->fault != TEXT_SOUND)
        warnings_raise(warnings, &faults[doubts->fault], 1, (struct position){0});
    if (doubts->false_claim)
        warnings_raise_text(warnings, "the name says %s, but the content is text, and was counted as text",
                            doubts->false_claim->name);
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

void content_check_head(const struct content_options *options, struct bytes head,
                        struct content_doubts *doubts)
{
    if (!options->counts_only_bytes)
        doubts->fault = text_check_head(head);
}

void content_check_tail(const struct content_options *options, struct bytes tail,
                        struct content_doubts *doubts)
{
    if (!options->counts_only_bytes && doubts->fault == TEXT_SOUND)
        doubts->fault = text_check_tail(tail);
}

bool content_is_plain(const struct content_options *options, const struct file *file, struct bytes head,
                      struct bytes name, struct content_doubts *doubts)
{
    const struct format *claim = content_claim(options, name), *format = detect_format(head, claim);
    struct outcome outcome;
    outcome.status = STATUS_OK;
    *doubts = (struct content_doubts){0};
    if (options->encoding || (format->kind != KIND_PLAIN && !content_is_taken_as_plain(options, format)) ||
        (zip_stub_is_possible(head, claim) && zip_stub_is_likely(file, head, claim)))
        return false;
    if (claim && format->kind == KIND_PLAIN)
        content_judge_claim(head, claim, doubts, &outcome);
    content_check_head(options, head, doubts);
    if (!file || head.size == file->end - file->start)
        content_check_tail(options, head, doubts);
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
