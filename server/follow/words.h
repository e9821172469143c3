/* Splits a line into words as a shell does, with quotes, backslashes and comments, but expands nothing. */
#ifndef HAYRAKE_FOLLOW_WORDS_H
#define HAYRAKE_FOLLOW_WORDS_H

#include "proto/base/error.h"
#include "proto/base/string_list.h"

struct bytes words_skip_blanks(struct bytes text);
bool words_split(struct bytes line, struct string_list *words, struct error *error);

#endif
