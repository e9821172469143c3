/* Takes typed values off a source of tokens, and words what is wrong with them. Failure is sticky: once it
 * has failed a parser gives no more tokens, so its loops end. Private to the reading of documents. */
#ifndef HAYRAKE_RESULT_DOCUMENT_PARSER_H
#define HAYRAKE_RESULT_DOCUMENT_PARSER_H

#include "server/result/document/tokens.h"
#include "server/result/value.h"

/* A key of a map, and what its value must be, in words: "a count". */
struct document_key {
    const char *name, *kind;
};

/* The way through one map. Set the first two fields. */
struct key_walk {
    const struct document_key *keys;
    size_t count;
    uint32_t seen; /* a bit for each */
};
#define KEY_WALK(keys) ((struct key_walk){(keys), LENGTH_OF(keys), 0})

/* Set the first two fields, and zero the rest. */
struct document_parser {
    struct token_source *source;
    struct reservation *memory;
    const struct document_key *key; /* whose value is being read */
    bool failed, is_out_of_memory;
    struct error cause; /* unless the source has failed */

    /* After parser_set_schema(). */
    const struct schema *schema;
    const struct bytes **sorted_labels;
    uint64_t *last_seen; /* for each measure, the number of the last map of values that had it */
    uint64_t map_count;
};

void parser_fini(struct document_parser *parser);
/* Refuses a label that is repeated. */
bool parser_set_schema(struct document_parser *parser, const struct schema *schema);

/* These keep the first cause, and return false. */
__attribute__((format(printf, 2, 3))) bool parser_fail(struct document_parser *parser, const char *format,
                                                       ...);
bool parser_fail_no_memory(struct document_parser *parser);
/* Call it before keeping a block of `size`. */
bool parser_charge(struct document_parser *parser, struct reservation *memory, size_t size);
/* Says that the key in hand "is missing or is not" of its kind. */
bool parser_refuse(struct document_parser *parser);
/* Puts "WHAT NUMBER: " before the cause. */
void parser_name_place(struct document_parser *parser, const char *what, uint64_t number);

struct document_token parser_next(struct document_parser *parser);
/* Takes a value with all that is nested in it, and records it if there is a `tape`. */
void parser_skip(struct document_parser *parser, struct token_tape *tape);

/* Inside a map: the index of the next key that is known, or -1 at its end. */
int parser_next_key(struct document_parser *parser, struct key_walk *walk);
static inline bool key_walk_has(const struct key_walk *walk, int index)
{
    return walk->seen >> index & 1;
}
/* After a map: refuses the first of the keys in the mask that it lacked. */
bool parser_require(struct document_parser *parser, const struct key_walk *walk, uint32_t mask);

/* Inside a list of maps: enters the next, or is false at the end. What is not a map is refused for lack of
 * the walk's first key. */
bool parser_next_map(struct document_parser *parser, const struct key_walk *walk);

/* Each of these takes the value of the key in hand. */
bool parser_open(struct document_parser *parser, enum token_type type);
bool parser_take_count(struct document_parser *parser, uint64_t *count);
bool parser_take_boolean(struct document_parser *parser, bool *value);
/* These two replace the content of `text`. */
bool parser_take_text(struct document_parser *parser, struct buffer *text);
bool parser_take_hex(struct document_parser *parser, struct buffer *text);
bool parser_take_texts(struct document_parser *parser, struct string_list *texts);
bool parser_take_state(struct document_parser *parser, uint64_t *format, struct buffer *state);
/* A map with a value for each measure, which replace `values`. */
bool parser_take_values(struct document_parser *parser, struct values *values);

/* The same for a token that was taken already. */
bool parser_parse_hex(struct document_parser *parser, struct document_token token, struct buffer *text);
bool token_to_count(struct document_token token, uint64_t *count);

#endif
