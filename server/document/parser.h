/* Takes maps off a source of tokens, by a table of their keys, and words what is wrong with them. Failure is
 * sticky: once it has failed a parser gives no more tokens, so its loops end. Private to the reading of
 * documents. */
#ifndef HAYRAKE_DOCUMENT_PARSER_H
#define HAYRAKE_DOCUMENT_PARSER_H

#include "server/document/tokens.h"
#include "server/result/value.h"

/* Set the first two fields, and zero the rest. */
struct document_parser {
    struct token_source *source;
    struct reservation *memory;
    const struct document_key *key; /* whose value is being read */
    struct wire *replay;            /* if set, tokens come from this recording, and not from the source */
    bool failed, is_out_of_memory;
    struct error cause;    /* unless the source has failed */
    uint64_t state_format; /* of the last state that was read */

    /* After parser_set_schema(). */
    const struct schema *schema;
    const struct bytes **sorted_labels;
    uint64_t *last_seen; /* for each measure, the number of the last map of values that had it */
    uint64_t map_count;
    struct buffer list; /* the last value that was one */
};

/* What a key's value must be. */
struct key_type {
    const char *words; /* "a count" */
    void (*take)(struct document_parser *parser, void *into);
};

/* Into a uint64_t, a bool, a string list, a buffer, and `struct values`. The last two are replaced. */
extern const struct key_type count_type, boolean_type, texts_type, state_type, values_type;

/* A text that is not UTF-8 has its bytes under a second key, and those win in whichever order the two come.
 */
struct document_text {
    struct buffer content;
    bool is_given, is_exact;
};
extern const struct key_type text_type, text_or_null_type, hex_type;
/* Its `data` is NULL if the last map did not give it. This makes `text` ready for the next map. */
struct bytes document_text_use(struct document_text *text);

/* One row of a map's table, which ends with a zeroed one. */
struct document_key {
    const char *name;
    const struct key_type *type;
    void *into;
    bool is_required;
    bool is_seen; /* in the last map */
};

void parser_fini(struct document_parser *parser);
/* Refuses a label that is repeated. */
bool parser_set_schema(struct document_parser *parser, const struct schema *schema);

/* These keep the first cause, and return false. */
__attribute__((format(printf, 2, 3))) bool parser_fail(struct document_parser *parser, const char *format,
                                                       ...);
bool parser_fail_no_memory(struct document_parser *parser);
/* Says that the key in hand "is missing or is not" of its type. */
bool parser_refuse(struct document_parser *parser);
/* Call it before keeping a block of `size`. */
bool parser_charge(struct document_parser *parser, struct reservation *memory, size_t size);
/* If it has failed, puts "WHAT NUMBER: " before the cause. */
void parser_name_place(struct document_parser *parser, const char *what, uint64_t number);

struct document_token parser_next(struct document_parser *parser);
/* Refuses the key in hand unless the next token has that type. */
bool parser_expect(struct document_parser *parser, enum token_type type);
/* Takes a value with all that is nested in it, and adds it to `recording` unless that is NULL. */
void parser_skip(struct document_parser *parser, struct buffer *recording);

/* Enters the next map of a list, or is false at the end. What is not a map is refused for lack of the first
 * key. */
bool parser_next_map(struct document_parser *parser, struct document_key *keys);
/* Inside a map: the next key that is known, or NULL at its end. */
struct document_key *parser_next_key(struct document_parser *parser, struct document_key *keys);
/* Inside a map: takes all its values, and refuses the first key that it needs and lacks. */
bool parser_take_keys(struct document_parser *parser, struct document_key *keys);
/* After a map: refuses `key` if it was not there. */
bool parser_require(struct document_parser *parser, const struct document_key *key);

bool token_to_count(struct document_token token, uint64_t *count);
/* Adds the bytes that a string of hexadecimal digits stands for, or refuses the key in hand. */
void parser_decode_hex(struct document_parser *parser, struct document_token token, struct buffer *bytes);

#endif
