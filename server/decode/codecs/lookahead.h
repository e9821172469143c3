/* The input of one layer: a source, with as many of its next bytes in one run as the layer asks to see,
 * however the source cuts them. Bytes are copied only around the source's cuts. */
#ifndef HAYRAKE_DECODE_CODECS_LOOKAHEAD_H
#define HAYRAKE_DECODE_CODECS_LOOKAHEAD_H

#include "proto/base/buffer.h"
#include "server/input/source.h"

struct lookahead {
    struct source *source;
    /* The next bytes. They stay in place until the next call other than lookahead_consume(). */
    struct bytes view;
    uint64_t offset; /* of the view, in the source */

    /* Private to lookahead.c. */
    uint8_t *output;      /* for a source that writes */
    struct buffer joined; /* holds the view, at its end, while `is_joined` */
    struct bytes rest;    /* of the source's last piece, after a joined view */
    size_t taken;         /* bytes at the end of `joined` that came from that piece */
    bool source_writes, is_joined, has_ended, is_out_of_memory;
};

enum fill {
    FILL_READY, /* the view is as long as was asked */
    FILL_LAST,  /* it is shorter, and nothing follows it */
    FILL_AGAIN, /* not yet: one call pulls only once, so that it stays short */
    FILL_WAIT   /* the source waits for memory */
};

/* `source_writes` is false for a source that always lends. */
void lookahead_init(struct lookahead *input, struct source *source, bool source_writes);
void lookahead_fini(struct lookahead *input);

enum fill lookahead_fill(struct lookahead *input, size_t size);
/* The same without pulling, so never FILL_WAIT. */
enum fill lookahead_fill_from_held(struct lookahead *input, size_t size);

/* Drops the first `size` bytes of the view. */
void lookahead_consume(struct lookahead *input, size_t size);
/* Drops the zeros at the start of the view. */
void lookahead_consume_zeros(struct lookahead *input);
/* Puts consumed bytes back before the view. Takes over `bytes`, and leaves it empty. */
void lookahead_unread(struct lookahead *input, struct buffer *bytes);
/* Only if the source can seek. */
void lookahead_seek(struct lookahead *input, uint64_t offset);

/* Lends what the lookahead holds, and after that pulls straight from the source. */
enum pull lookahead_pull(struct lookahead *input, struct output_buffer output, struct bytes *out);

/* Gives `outcome` the reason why the input ended, if that was a problem. */
void lookahead_explain_end(const struct lookahead *input, struct outcome *outcome);
/* The same for a reader that needed more: the input's own problem, or else "`what` ends early". */
void lookahead_explain_cut(const struct lookahead *input, const char *what, struct outcome *outcome);

/* What a source returns when its lookahead gave FILL_AGAIN or FILL_WAIT. */
static inline enum pull pull_after(enum fill fill)
{
    return fill == FILL_WAIT ? PULL_WAIT : PULL_DATA;
}

static inline bool fill_is_pending(enum fill fill)
{
    return fill == FILL_AGAIN || fill == FILL_WAIT;
}

#endif
