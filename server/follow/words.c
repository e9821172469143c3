/* Splits a line into words. Runs on any thread. */
#include "server/follow/words.h"

#include "proto/base/buffer.h"

#define BLANKS " \t"

struct bytes words_skip_blanks(struct bytes text)
{
    while (text.size > 0 && byte_is_one_of(text.data[0], BLANKS))
        text = bytes_after(text, 1);
    return text;
}

static uint8_t take_byte(struct bytes *text)
{
    uint8_t byte = text->data[0];
    *text = bytes_after(*text, 1);
    return byte;
}

static bool take_quoted(struct bytes *text, uint8_t quote, struct buffer *word, struct error *error)
{
    while (text->size > 0) {
        uint8_t byte = take_byte(text);
        if (byte == quote)
            return true;
        if (quote == '"' && byte == '\\' && text->size > 0 && byte_is_one_of(text->data[0], "\"\\$`"))
            byte = take_byte(text);
        buffer_add_byte(word, byte);
    }
    return error_set(error, "the quote %c is not closed", quote);
}

static bool take_word(struct bytes *text, struct buffer *word, struct error *error)
{
    if (bytes_start_with(*text, bytes_of("\u201C")) || bytes_start_with(*text, bytes_of("\u2018")))
        return error_set(error, "a word starts with a curly quote; use ' or \"");
    while (text->size > 0 && !byte_is_one_of(text->data[0], BLANKS)) {
        uint8_t byte = take_byte(text);
        if (byte == '\\' && text->size == 0)
            return error_set(error, "it ends in a backslash, but a query must stay on one line");
        if (!byte_is_one_of(byte, "'\""))
            buffer_add_byte(word, byte == '\\' ? take_byte(text) : byte);
        else if (!take_quoted(text, byte, word, error))
            return false;
    }
    return true;
}

bool words_split(struct bytes line, struct string_list *words, struct error *error)
{
    struct buffer word = {0};
    bool is_good = true;
    while (is_good && (line = words_skip_blanks(line)).size > 0 && line.data[0] != '#') {
        buffer_truncate(&word, 0);
        is_good = take_word(&line, &word, error) &&
                  ((!word.failed && string_list_add(words, buffer_bytes(&word))) || error_no_memory(error));
    }
    buffer_fini(&word);
    return is_good;
}
