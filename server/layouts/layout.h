/* Turns a log's lines into events, and events into the values of fields.
 *
 *     plan      for a query: its options, and the fields that it wants. Read-only, and shared.
 *     profile   for a content: its layout, told from a sample of its start. Read-only, and shared.
 *     reader    for one thread at a time: splits a span into batches of events, and extracts their fields.
 *
 *     layout_begin, then for each block: while (layout_split(...)) { ...; layout_extract(...); ... }
 *
 * An event belongs to the span in which it starts. The bytes may be a mapping that turns to zeros meanwhile:
 * the values are then wrong, but nothing is read or written out of bounds. */
#ifndef HAYRAKE_LAYOUTS_LAYOUT_H
#define HAYRAKE_LAYOUTS_LAYOUT_H

#include "kernels/kernels.h"
#include "proto/base/error.h"
#include "server/layouts/cursor.h"
#include "server/layouts/scan/event.h"

/* ---- The plan ---- */

struct layout_catalog;
struct layout_plan;

/* A text is NULL if its option was not given. */
struct layout_options {
    const struct layout_catalog *catalog; /* the known layouts, which outlive the plan; or NULL for none */
    const char *layout;                   /* the name of a layout to force */
    const char *log_format;               /* nginx's or Apache's */
    const char *level_scale, *events_in, *time_field;
    struct table_form table;
    bool reads_times;  /* extracting also reads each event's time */
    bool lists_fields; /* they are listed with their values, so all are worked out */
};

/* `names` are the wanted fields, which keep their order in a batch: the layouts' own, columns ("1", "2"),
 * LAYOUT_LEVEL_FIELD and the hidden ones. Everything is copied. NULL with `error` set if an
 * option cannot be used, there are too many fields, or memory ran out. */
struct layout_plan *layout_plan_new(const struct layout_options *options, const struct bytes *names,
                                    size_t name_count, const struct kernels *kernels, struct error *error);
void layout_plan_free(struct layout_plan *plan);

/* The values of `_level`, in order: 0 for "trace" to 5 for "fatal". Any spelling that a condition may use is
 * understood. Else -1. */
int layout_level_rank(struct bytes level);
/* The same for the level of a condition, which may be a number on the scale that `scale_name` names, unless
 * that is NULL. The rank is negative if it is no level. */
bool layout_read_level(struct bytes text, const char *scale_name, int *rank, struct error *error);

/* ---- The profile ---- */

/* `whole` tells that the sample is all of the content. `path` may be empty; only its ending, such as ".csv",
 * is a hint. `plan` and what `rules` points to outlive the profile. NULL when out of memory. */
struct layout_profile *layout_profile_new(const struct layout_plan *plan, struct bytes sample, bool whole,
                                          struct bytes path, const struct time_rules *rules);
void layout_profile_free(struct layout_profile *profile);

/* Whether the value is a number such as 1.500, whose `mark` may as well separate the thousands. */
bool layout_may_group_digits(struct bytes value, uint8_t mark);

/* If the layout may have totals: whether the row's first cell that is not empty is a label such as "Total".
 */
bool layout_is_total_row(const struct layout_profile *profile, struct bytes row);

struct field_facts layout_field_facts(const struct layout_profile *profile, size_t field);

/* What the `lines` of an event must hold, if the value of `field` holds `text`: either `literal` or one of
 * the bytes of `escapes`. An empty `literal` means that nothing is known. */
struct layout_prefilter {
    struct bytes literal; /* a part of `text` */
    const char *escapes;  /* at most two bytes */
};
struct layout_prefilter layout_prefilter(const struct layout_profile *profile, size_t field,
                                         struct bytes text);

/* For a layout with continuations: whether no event that began before this whole line can go on in it. */
bool layout_starts_event(const struct layout_profile *profile, struct bytes line);

/* ---- The reader ---- */

struct layout_reader;

/* `plan` outlives the reader, which holds no event longer than `max_event_bytes`. NULL when out of memory. */
struct layout_reader *layout_reader_new(const struct layout_plan *plan, uint64_t max_event_bytes);
void layout_reader_free(struct layout_reader *reader);

/* Starts a span of the content that `profile` describes, which must outlive the span. Unless the span is
 * `at_start` of the content, lines that continue an earlier event are passed over. */
void layout_begin(struct layout_reader *reader, const struct layout_profile *profile, bool at_start);

/* After layout_begin(): the span starts at the cursor. Its first blocks are the cursor's lead, which opens
 * again the events that were open there. */
void layout_resume(struct layout_reader *reader, const struct cursor *cursor);
/* The cursor after the blocks so far, which end at `offset`. */
struct cursor layout_cursor(const struct layout_reader *reader, uint64_t offset);

/* The next events of `block`, at least one, or NULL once the block is used up. Blank and header lines give
 * none. The reader copies an event that the next block may continue, and gives it once it is whole. */
struct event_batch *layout_split(struct layout_reader *reader, struct block *block);

/* Fills `values`, `fits` and the times of the latest batch, for the `count` events whose indexes are listed
 * in rising order in `selection`, or for all of them if that is NULL. */
void layout_extract(struct layout_reader *reader, const uint16_t *selection, size_t count);

/* Adds the cause of an event's TIME_UNCLEAR, and the option that helps. */
void layout_explain_time(struct layout_reader *reader, size_t event, struct buffer *out);

/* Whether an event that began in this span is still open, so that BLOCK_OVERRUN or the last block is due. */
bool layout_in_event(const struct layout_reader *reader);

/* For LAYOUT_CUT_CHECKED, after the last BLOCK_INSIDE of a span that another follows: whether the state at
 * the cut is the one that the next span assumes (no open quote, partial line or document, and the first
 * #Fields). */
bool layout_seam_holds(const struct layout_reader *reader);

/* For LAYOUT_CUT_CHECKED: whether the span met a line that may continue an event of an earlier span. It was
 * taken as an event of its own, so only a reading from further back is sure to be right. */
bool layout_was_misled(const struct layout_reader *reader);

/* What splitting has found since layout_begin(), for each enum remark. */
const struct remark_count *layout_remarks(const struct layout_reader *reader);

/* For an event that does not fit: whether it looks like a whole entry, and not like a torn line or a part of
 * a stack trace. */
bool layout_misfit_is_whole(const struct layout_profile *profile, struct bytes text);

/* Whether memory ran out since layout_begin(), so that events or values were lost. */
bool layout_failed(const struct layout_reader *reader);

/* Every field of one event of the latest batch, but no columns or message. That includes `_level`, and if the
 * plan lists fields, the ready-made ones that it has a value for. If the plan reads times, `_time` is there
 * as it is written. It also finds whether the event fits. */
struct listed_fields layout_list_fields(struct layout_reader *reader, size_t event, unsigned extras);
/* The same, and layout_extract() for that event, in one scan. */
struct listed_fields layout_extract_listed(struct layout_reader *reader, size_t event, unsigned extras);
/* After either call: the text from which a ready-made field of the event was read. Else its `data` is NULL.
 */
struct bytes layout_source_of(const struct layout_reader *reader, struct bytes name);
/* The name that gives the date of `_time`, where that is a field of its own. */
#define LAYOUT_DATE_SOURCE "_time.date"

/* The heap memory that the reader holds now. It grows with the longest event, and shrinks at layout_begin. */
size_t layout_reader_bytes(const struct layout_reader *reader);

#endif
