/* Whether content looks like the text that lines, words and patterns are counted in. Only its first and last
 * bytes are judged, so that this costs nothing. Safe on any thread. */
#ifndef HAYRAKE_DECODE_TEXT_CHECK_H
#define HAYRAKE_DECODE_TEXT_CHECK_H

#include "proto/base/bytes.h"

#define TEXT_HEAD_BYTES (4 * KIB)
#define TEXT_TAIL_BYTES 64

enum text_fault {
    TEXT_SOUND,
    TEXT_HAS_NULS,
    TEXT_HAS_CR_LINES,
    TEXT_IS_MIXED /* of UTF-8 and UTF-16 */
};

/* Whether the first bytes hold a control character that text has no use for. */
bool text_starts_binary(struct bytes head);
/* Whether they do, or the first TEXT_HEAD_BYTES hold a NUL, or more of them than a log has by accident. */
bool text_is_binary(struct bytes head);

/* `head` is the first TEXT_HEAD_BYTES or more, or all that there is. */
enum text_fault text_check_head(struct bytes head);
/* For content whose head is sound. `tail` is the last TEXT_TAIL_BYTES or more, or all that there is. */
enum text_fault text_check_tail(struct bytes tail);

/* Whether a piece of UTF-16 text holds a line of UTF-8. `is_last` says that nothing follows the piece. */
bool text_holds_utf8_line(struct bytes utf16, bool is_last);

#endif
