/* Whether content looks like the text that lines, words and patterns are counted in. Only its first and last
 * bytes are judged, so that this costs nothing. Safe on any thread. */
#ifndef HAYRAKE_DECODE_DETECT_TEXT_CHECK_H
#define HAYRAKE_DECODE_DETECT_TEXT_CHECK_H

#include "proto/base/bytes.h"

#define TEXT_HEAD_BYTES (4 * KIB)
#define TEXT_TAIL_BYTES 64

enum text_fault {
    TEXT_SOUND,
    TEXT_HAS_NULS,
    TEXT_HAS_CR_LINES,
    TEXT_IS_MIXED,          /* of UTF-8 and UTF-16 */
    TEXT_MAY_HAVE_CR_LINES, /* or else a progress bar in its first line */
    TEXT_IS_WIDE,
    TEXT_IS_EBCDIC,
    TEXT_IS_LEGACY,
    TEXT_IS_IMAGE,
    TEXT_IS_PACKED /* compressed or encrypted, at its start or its end */
};

/* Whether the first bytes hold a control character that text has no use for. */
bool text_starts_binary(struct bytes head);
/* Whether they do, or the first TEXT_HEAD_BYTES hold a NUL, or more of them than a log has by accident. */
bool text_is_binary(struct bytes head);

/* Of the first TEXT_HEAD_BYTES or more, or all that there is: the signs of binary data or of an encoding that
 * does not agree with ASCII. `skips_nul_runs` passes over NULs at the start of a line. */
enum text_fault text_check_bytes(struct bytes head, bool skips_nul_runs);

/* How much of a text tells its line ends, as far as its `head` shows. A first line is seldom long, so this is
 * TEXT_HEAD_BYTES as a rule. If it is more than `head` has, ask again with that much. */
size_t text_line_ends_bytes(struct bytes head);
/* Judges the first `size` bytes. `head` has fewer only if that is all. */
enum text_fault text_check_line_ends(struct bytes head, size_t size);

/* For content whose head is sound. `tail` is the last TEXT_TAIL_BYTES or more, or all that there is. */
enum text_fault text_check_tail(struct bytes tail);

/* Whether a piece of UTF-16 text holds a line of UTF-8. `is_last` says that nothing follows the piece. */
bool text_holds_utf8_line(struct bytes utf16, bool is_last);

/* ---- Text whose lines end in CR alone is told from text that holds CRs, as a progress bar does. ---- */

/* What a text has shown up to its first newline. Zeroed, it is at the start. Quoted cells do not count, since
 * a spreadsheet that ends its rows in CR puts newlines there. */
struct line_ends {
    bool has_lone_cr;
    bool has_newline;
    uint64_t size; /* up to and with that newline */

    /* Private. */
    uint8_t previous;
    bool is_in_quotes, may_not_open_quotes;
};

/* Takes the text's next bytes. */
void line_ends_scan(struct line_ends *ends, struct bytes text);

/* Copies `text` with a newline for each CR. `out` may be where `text` is. */
void line_ends_translate(struct bytes text, uint8_t *out);

#endif
