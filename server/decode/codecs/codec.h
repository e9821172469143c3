/* What a compression format implements. A codec turns memory into memory, and knows nothing of sources,
 * threads or the budget.
 *
 * Every call gets the same amounts of input and of output space, whatever pieces the file arrives in. What
 * the libraries write before they notice damage depends on those amounts, and a count must not. */
#ifndef HAYRAKE_DECODE_CODECS_CODEC_H
#define HAYRAKE_DECODE_CODECS_CODEC_H

#include <errno.h>

#include "proto/base/buffer.h"
#include "server/input/source.h"
#include "server/system/library.h"

#define CODEC_IN_BYTES (32 * KIB)
/* The largest zstd block. */
#define CODEC_OUT_BYTES (128 * KIB)

/* One call's input and output. The codec moves both past what it used. */
struct flow {
    struct bytes in;          /* CODEC_IN_BYTES, or all that is left */
    struct output_buffer out; /* CODEC_OUT_BYTES */
    uint64_t memory_bytes;    /* what the codec may hold; after CODEC_NEEDS_MEMORY, what it asks for */
    struct outcome *outcome;
    bool is_known_sound; /* the same bytes have passed their checksums before, so those may be left out */
};

enum codec_step {
    CODEC_MORE,         /* if nothing was read or written, the input has ended too soon */
    CODEC_NEEDS_MEMORY, /* it has freed what it held, since the file may have to wait */
    CODEC_SEAM,         /* inside a stream, where a unit may start */
    CODEC_PAUSE,        /* inside a stream, where the state can be saved */
    CODEC_END,          /* of a stream; the next call starts another */
    CODEC_FAILED        /* `outcome` says why; what was written still counts */
};

/* A run of input that decodes without what came before it. Zeroed before the first look. */
struct unit {
    size_t size;           /* CUT_FOUND: its length. CUT_NEEDS_MORE: how much the next look wants to see */
    uint64_t out_bytes;    /* it decodes to no more, as far as it has been seen */
    uint64_t memory_bytes; /* for the codec */
    size_t scanned;        /* the splitter's own */
};

enum cut {
    CUT_FOUND, /* perhaps before all of it was seen, or after more */
    CUT_NEEDS_MORE,
    CUT_NONE
};

/* How a format is cut into units for several cores. A unit that turns out wrong is decoded again in order. */
struct splitter {
    /* Units are parts of a stream, and start at a CODEC_SEAM. Otherwise they are whole streams. */
    bool cuts_at_seams;
    /* Whether the file's first unit, which `head` starts, is likely to be one of many. */
    bool (*is_promising)(struct bytes head);
    /* `seen` starts at the unit, and grows from one look to the next. */
    enum cut (*cut)(const void *state, struct bytes seen, struct unit *unit);
    /* Or NULL. Decodes the unit at the start of `flow` in one call, where that is faster and as strict. Here
     * `flow` has all of a batch's remaining input and output space. If false, nothing has changed. */
    bool (*decode_at_once)(void *helper, struct flow *flow);
    /* Or NULL. Readies `helper` for the units that follow in `state`. */
    void (*prepare)(void *helper, const void *state);
    /* Or NULL. Tells `state` of units that a helper has decoded. */
    void (*pass)(void *state, struct bytes units);
    /* Or NULL. The same, where `state` needs what the helper has learnt, and before the content is given out.
     * If false, the units do not fit those before them, and nothing has changed. */
    bool (*follow)(void *state, const void *helper);
};

/* How a codec stops inside a stream, and goes on from there in another run, perhaps of another release. */
struct resumer {
    /* Asks for a CODEC_PAUSE soon. It may be asked again and again. */
    void (*ask_for_pause)(void *state);
    /* After CODEC_PAUSE: adds all that the rest of the stream needs, in a portable form. */
    void (*save)(const void *state, struct buffer *out);
    /* Readies a zeroed state. False if `saved` is not what save() writes. */
    bool (*restore)(void *state, struct bytes saved);
};

struct codec {
    const char *name;
    bool (*load)(struct error *error);
    size_t state_size; /* the state starts zeroed */
    enum codec_step (*run)(void *state, struct flow *flow);
    void (*fini)(void *state);       /* or NULL */
    const struct splitter *splitter; /* or NULL */
    const struct resumer *resumer;   /* or NULL */
    /* Or NULL. Fails `outcome` if the streams so far, though whole, promise another. */
    void (*check_end)(const void *state, struct outcome *outcome);
};

static inline void flow_advance(struct flow *flow, size_t read, size_t written)
{
    flow->in = bytes_after(flow->in, read);
    flow->out.data += written;
    flow->out.size -= written;
}

/* If true, the codec frees what it holds and returns CODEC_NEEDS_MEMORY. */
static inline bool flow_lacks_memory(struct flow *flow, uint64_t bytes)
{
    if (bytes <= flow->memory_bytes)
        return false;
    flow->memory_bytes = bytes;
    return true;
}

#define flow_fail(flow, ...) (outcome_set((flow)->outcome, __VA_ARGS__), CODEC_FAILED)
#define flow_no_memory(flow) (outcome_set_errno((flow)->outcome, ENOMEM), CODEC_FAILED)

/* An unsigned number of up to 8 bytes. */
static inline uint64_t little_endian(const uint8_t *data, size_t size)
{
    uint64_t value = 0;
    while (size-- > 0)
        value = value << 8 | data[size];
    return value;
}

static inline uint64_t big_endian(const uint8_t *data, size_t size)
{
    uint64_t value = 0;
    for (size_t i = 0; i < size; i++)
        value = value << 8 | data[i];
    return value;
}

/* zstd and lz4 share a frame that holds no content: a magic number, and the length of what follows. */
#define SKIPPABLE_HEADER_BYTES 8

static inline bool frame_is_skippable(struct bytes head)
{
    return head.size >= 4 && (little_endian(head.data, 4) & ~UINT64_C(15)) == 0x184d2a50;
}

/* zlib has no magic number. The second is for a `head` that has passed the first. */
bool zlib_has_header(struct bytes head);
bool zlib_seems_to_decode(struct bytes head);

/* `window` holds the latest `*size` bytes of a stream, and `data` comes next. */
static inline void window_slide(struct output_buffer window, size_t *size, struct bytes data)
{
    if (data.size == 0)
        return;
    if (data.size > window.size)
        data = bytes_after(data, data.size - window.size);
    size_t kept = window.size - data.size < *size ? window.size - data.size : *size;
    memmove(window.data, window.data + *size - kept, kept);
    memcpy(window.data + kept, data.data, data.size);
    *size = kept + data.size;
}

#endif
