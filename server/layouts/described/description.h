/* What is known of one program's log, read from the text that docs/describing.md explains. It is only read
 * once it is made, so any number of threads may share it. */
#ifndef HAYRAKE_LAYOUTS_DESCRIBED_DESCRIPTION_H
#define HAYRAKE_LAYOUTS_DESCRIBED_DESCRIPTION_H

#include "server/layouts/described/line_template.h"
#include "server/layouts/json/records.h"
#include "server/layouts/scan/level.h"
#include "server/layouts/syntax/arena.h"

#define DESCRIPTION_MAX_BYTES (256 * KIB)
#define DESCRIPTION_MAX_RULES 256
#define DESCRIPTION_MAX_WORDS 8 /* of `missing`, and separators of `pairs` */
#define DESCRIPTION_MAX_STEPS 64

enum layout_syntax {
    SYNTAX_LINES,
    SYNTAX_JSON,
    SYNTAX_LOGFMT,
    SYNTAX_CSV,
    SYNTAX_W3C
};

/* Every description has these names first, since Hayrake does more with their values. */
enum usual_name {
    NAME_TIME,
    NAME_LEVEL,
    NAME_MESSAGE,
    NAME_TEXT,
    NAME_REQUEST,
    NAME_CLIENT,
    NAME_URL,
    NAME_PATH,
    NAME_METHOD,
    NAME_PROTOCOL,
    NAME_END
};

struct described_name {
    struct bytes text;
    uint64_t unit_ns; /* or 0 */
    uint8_t slot;     /* if some rule reads it; or 0 */
};

enum rule_kind {
    /* These say what a line is. */
    RULE_LINE,
    RULE_BEFORE,
    RULE_CONTINUES,
    RULE_SKIP,
    /* The terms of one `has` line follow each other. */
    RULE_HAS,
    RULE_HAS_ALSO,
    /* These make fields, in their order. */
    RULE_SPLIT,
    RULE_PAIRS,
    RULE_ATTRIBUTES,
    RULE_SET,
    RULE_SECONDS
};

struct layout_rule {
    enum rule_kind kind;
    uint8_t name;                  /* that it tests or reads; or for RULE_SET and RULE_SECONDS, makes */
    struct line_template template; /* it has no parts in a rule that takes none */
    uint64_t name_hash;            /* of RULE_HAS and RULE_HAS_ALSO */
    struct bytes words;            /* of RULE_PAIRS: its sign and then its separators, each after its size */
};

struct description {
    struct bytes name, about, source;
    const char *misfit;
    enum layout_syntax syntax;
    enum escapes {
        ESCAPES_NONE,
        ESCAPES_WEB,
        ESCAPES_JSON,
        ESCAPES_BACKSLASH
    } escapes;
    bool has_exact_spaces, is_in_utc, has_levels, may_lack_levels, keeps_origins;
    bool continues_indented, continues_other;
    const char *time_format; /* or NULL */
    uint8_t separator;       /* or 0 */
    struct bytes columns;    /* with spaces between them; or empty */
    struct record_rules records;
    size_t missing_count;
    struct bytes missing[DESCRIPTION_MAX_WORDS];
    struct level_scale scale;

    size_t name_count, slot_count, rule_count;
    struct described_name *names;
    struct layout_rule *rules;
    size_t
        test_count; /* the rules that say what a line is, or what an event has, are among the first so many */
    uint32_t rule_kinds; /* a bit for each that it has */
    struct small_set declared, in_lines, worked_out;
    bool works_out_pairs; /* so a field of any name may be worked out */

    struct text_arena text;
};

/* Copies what it needs. NULL on failure, with the number of the line in `*line_number`, or 0 if it is the
 * whole that is wrong. */
struct description *description_new(struct bytes name, struct bytes text, size_t *line_number,
                                    struct error *error);
void description_free(struct description *description);

/* NO_NAME if it has none such. */
uint8_t description_find(const struct description *description, struct bytes name);

/* Whether the field's value need not be a part of its event's text. */
bool description_works_out(const struct description *description, struct bytes name);

static inline bool description_has(const struct description *description, enum rule_kind kind)
{
    return description->rule_kinds >> kind & 1;
}

/* A name that starts with an underscore is no field. */
static inline bool is_hidden_name(struct bytes name)
{
    return name.data[0] == '_';
}

/* Hashes a dotted name a part at a time, starting from NAME_HASH_START (FNV-1a). */
#define NAME_HASH_START UINT64_C(0xcbf29ce484222325)
static inline uint64_t name_hash(uint64_t hash, struct bytes part)
{
    for (size_t i = 0; i < part.size; i++)
        hash = (hash ^ part.data[i]) * UINT64_C(0x100000001b3);
    return hash;
}

#endif
