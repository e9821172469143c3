/* Turns text as a log spells it into the text that was meant. Each result lies in the arena, is no longer
 * than its source, and has NULL `data` if memory ran out. */
#ifndef HAYRAKE_LAYOUTS_SYNTAX_ESCAPES_H
#define HAYRAKE_LAYOUTS_SYNTAX_ESCAPES_H

#include "server/layouts/syntax/arena.h"

/* The inside of a JSON string. Half of a surrogate pair becomes U+FFFD. */
struct bytes decode_json_escapes(struct text_arena *arena, struct bytes text);

/* What web servers and logfmt write: \", \\, \n, \r, \t, \xHH and \uHHHH. Any other backslash stays. */
struct bytes decode_log_escapes(struct text_arena *arena, struct bytes text);

/* A backslash before punctuation goes, and \n, \r and \t are decoded. */
struct bytes decode_backslashes(struct text_arena *arena, struct bytes text);

/* The inside of a quoted CSV field: two quotes are one, and a CR before a newline goes. */
struct bytes decode_doubled_quotes(struct text_arena *arena, struct bytes text);

/* These two give `text` itself if it has nothing to remove: a terminal's control sequences, and each CR
 * before a newline. */
struct bytes without_colours(struct text_arena *arena, struct bytes text);
struct bytes without_carriage_returns(struct text_arena *arena, struct bytes text);

/* What a backslash and each byte stand for in JSON, or 0. */
extern const uint8_t json_short_escapes[256];

#endif
