/* What a query makes of some content, given its first bytes and its name: the format to read it in, and the
 * reasons to doubt its count. Small files, spans, streams and members all ask here. Safe on any thread. */
#ifndef HAYRAKE_DECODE_CONTENT_H
#define HAYRAKE_DECODE_CONTENT_H

#include "proto/query/query.h"
#include "server/decode/detect/detect.h"
#include "server/decode/detect/text_check.h"
#include "server/input/object.h"
#include "server/result/warnings.h"

/* The part of a query that decoding depends on. Zeroed, it is that of a count of lines. */
struct content_options {
    const struct string_list *members; /* --member, or NULL for all */
    const char *encoding;              /* or NULL */
    bool is_raw;                       /* the stored bytes are the text, whatever they look like */
    bool counts_only_bytes;
    bool reads_events;
    const struct query *reader; /* the query, if it has patterns or reads events; else NULL */
};

/* Borrows from `query`. */
struct content_options content_options_of(const struct query *query);

/* What is unusual about a row's content. Zeroed, it is nothing. */
struct content_doubts {
    enum text_fault fault;
    const struct format *false_claim; /* the format in the name of content that is text; or NULL */
    bool has_cr_lines;                /* the query takes each CR for a newline, so that is no fault */
    bool lacks_members;               /* --member has left nothing of an archive */
};

/* What to say of the fault. `one` is NULL if there is nothing to say. */
struct warning_kind content_fault_warning(const struct query *query, enum text_fault fault);
/* That for TEXT_IS_LEGACY, which only a query that reads text can meet. */
extern const struct warning_kind content_legacy_warning;
void content_warn(const struct query *query, const struct content_doubts *doubts, struct warnings *warnings);

/* The format that `name` claims, or NULL. */
const struct format *content_claim(const struct content_options *options, struct bytes name);
/* Equal for two names exactly if every query treats them alike. */
uint8_t content_name_class(struct bytes name);

/* Whether content in this format, which is not decoded, is counted as it is stored. */
bool content_is_taken_as_plain(const struct content_options *options, const struct format *format);

/* For content that has turned out plain, though its name has a claim. If it is text that is only a doubt.
 * Otherwise `outcome` is set, and nothing should be counted. */
void content_judge_claim(struct bytes head, const struct format *claim, struct content_doubts *doubts,
                         struct outcome *outcome);

/* Whether plain content starts with a hole of NULs that the query leaves out. Its text starts after that. */
bool content_has_hole(const struct content_options *options, struct bytes head);

/* How much of a text content_check_head() needs, as far as its `head` shows. If that is more than `head` has,
 * ask again with that much. */
size_t content_head_bytes(const struct content_options *options, struct bytes head);

/* Judge the text that is counted, in this order. */
void content_check_head(const struct content_options *options, struct bytes head,
                        struct content_doubts *doubts);
void content_check_tail(const struct content_options *options, struct bytes tail,
                        struct content_doubts *doubts);
/* The same, for what text_check_tail() said of it in an earlier run. */
void content_note_tail_fault(const struct content_options *options, enum text_fault fault,
                             struct content_doubts *doubts);

/* Whether an object is surely plain, so that it can be counted in spans. `head` is the first
 * DETECT_HEAD_BYTES of `object` or more, or all of it. If true, `doubts` holds those about its name. If
 * false, it goes through unpack_new(), and may still be plain. */
bool content_is_plain(const struct content_options *options, const struct object *object, struct bytes head,
                      struct bytes name, struct content_doubts *doubts);

/* Whether --member chooses the member of this name. */
bool content_wants_member(const struct content_options *options, struct bytes name);

#endif
