/* gzip and zlib, which wrap the same deflate data, through ISA-L. Runs on any worker. */
#include <isa-l/crc.h>
#include <stdlib.h>

#include "proto/base/wire.h"
#include "server/decode/codecs/inflater.h"

#define ISAL_FUNCTIONS(X) X(isal_read_gzip_header) X(crc32_gzip_refl) X(isal_adler32)
LIBRARY_DEFINE(isal, "libisal.so.2", ISAL_FUNCTIONS);

#define FIXED_HEADER_BYTES 10
#define FLAG_EXTRA 0x04
#define FLAGS_RESERVED 0xe0
#define TRAILER_BYTES 8
#define LENGTH_BYTES 4 /* the end of the trailer */
#define BGZF_HEADER_BYTES 18
#define BGZF_BLOCK_BYTES (64 * KIB)
#define ZLIB_HEADER_BYTES 2
#define ZLIB_TRAILER_BYTES 4
#define ZLIB_USUAL_FIRST_BYTE 0x78
#define ZLIB_FLAG_DICTIONARY 0x20
/* Other data seldom decodes for this long. */
#define ZLIB_CONVINCING_BYTES 256

struct gzip {
    enum {
        AT_START,
        IN_HEADER,
        IN_BODY,
        AT_TRAILER
    } place;
    bool is_zlib;
    bool is_bgzf_open; /* the latest member is a BGZF block, and not the empty one that ends a file */
    struct isal_gzip_header header;
    uint32_t checksum, length; /* of the member's content so far */
    struct inflater inflater;
};

static bool gzip_load(struct error *error)
{
    return inflater_load(error) && library_load(&isal_library, error);
}

/* A BGZF block is a member whose only extra field, "BC", holds its length less one. */
static bool is_bgzf_block(struct bytes in)
{
    return in.size >= BGZF_HEADER_BYTES && memcmp(in.data, "\x1f\x8b\x08", 3) == 0 &&
           in.data[3] == FLAG_EXTRA && memcmp(in.data + FIXED_HEADER_BYTES, "\6\0BC\2\0", 6) == 0;
}

static enum codec_step read_header(struct gzip *gzip, struct flow *flow)
{
    struct inflate_state *state = &gzip->inflater.isal;
    state->next_in = (uint8_t *)flow->in.data;
    state->avail_in = (uint32_t)flow->in.size;
    int code = isal.isal_read_gzip_header(state, &gzip->header);
    flow_advance(flow, flow->in.size - state->avail_in, 0);
    if (code == ISAL_DECOMP_OK) {
        inflater_start(&gzip->inflater);
        gzip->place = IN_BODY;
    } else if (code != ISAL_END_INPUT) {
        return flow_fail(flow, STATUS_CORRUPT, "gzip header is invalid");
    }
    return CODEC_MORE;
}

static enum codec_step start_member(struct gzip *gzip, struct flow *flow)
{
    if (flow->in.size < FIXED_HEADER_BYTES)
        return CODEC_MORE;
    if (flow_lacks_memory(flow, sizeof *gzip))
        return CODEC_NEEDS_MEMORY;
    if (flow->in.data[3] & FLAGS_RESERVED)
        return flow_fail(flow, STATUS_CORRUPT, "gzip header is invalid");
    inflater_start(&gzip->inflater);
    gzip->header = (struct isal_gzip_header){0};
    gzip->checksum = gzip->length = 0;
    gzip->is_bgzf_open = is_bgzf_block(flow->in);
    gzip->place = IN_HEADER;
    return read_header(gzip, flow);
}

static enum codec_step read_trailer(struct gzip *gzip, struct flow *flow)
{
    if (flow->in.size < TRAILER_BYTES)
        return CODEC_MORE;
    uint64_t trailer = little_endian(flow->in.data, TRAILER_BYTES);
    if (trailer >> 32 != gzip->length || (!flow->is_known_sound && (uint32_t)trailer != gzip->checksum))
        return flow_fail(flow, STATUS_CORRUPT, "gzip checksum or length is wrong");
    flow_advance(flow, TRAILER_BYTES, 0);
    gzip->is_bgzf_open = gzip->is_bgzf_open && gzip->length > 0;
    gzip->place = AT_START;
    return CODEC_END;
}

static enum codec_step read_zlib_trailer(struct gzip *zlib, struct flow *flow)
{
    if (flow->in.size < ZLIB_TRAILER_BYTES)
        return CODEC_MORE;
    if (big_endian(flow->in.data, ZLIB_TRAILER_BYTES) != zlib->checksum)
        return flow_fail(flow, STATUS_CORRUPT, "zlib checksum is wrong");
    flow_advance(flow, ZLIB_TRAILER_BYTES, 0);
    zlib->place = AT_START;
    return CODEC_END;
}

static enum codec_step read_body(struct gzip *gzip, struct flow *flow)
{
    struct bytes written;
    enum inflater_step step = inflater_run(&gzip->inflater, flow, &written);
    if (step == INFLATER_INVALID)
        return flow_fail(flow, STATUS_CORRUPT, "%s data is invalid", gzip->is_zlib ? "zlib" : "gzip");
    if (gzip->is_zlib)
        gzip->checksum = isal.isal_adler32(gzip->checksum, written.data, written.size);
    else if (!flow->is_known_sound)
        gzip->checksum = isal.crc32_gzip_refl(gzip->checksum, written.data, written.size);
    gzip->length += (uint32_t)written.size;
    if (step != INFLATER_END)
        return step == INFLATER_PAUSED ? CODEC_PAUSE : CODEC_MORE;
    gzip->place = AT_TRAILER;
    return (gzip->is_zlib ? read_zlib_trailer : read_trailer)(gzip, flow);
}

static enum codec_step gzip_run(void *state, struct flow *flow)
{
    struct gzip *gzip = state;
    switch (gzip->place) {
    case AT_START:
        return start_member(gzip, flow);
    case IN_HEADER:
        return read_header(gzip, flow);
    case IN_BODY:
        return read_body(gzip, flow);
    default:
        return read_trailer(gzip, flow);
    }
}

/* bgzip writes whole blocks, so one that was killed leaves a file that is sound as gzip. */
static void check_bgzf_end(const void *state, struct outcome *outcome)
{
    if (((const struct gzip *)state)->is_bgzf_open)
        outcome_set(outcome, STATUS_TRUNCATED, "gzip file ends early: its BGZF end marker is missing");
}

static enum cut cut_bgzf_block(const void *state, struct bytes seen, struct unit *unit)
{
    (void)state;
    unit->size = BGZF_HEADER_BYTES;
    if (seen.size < unit->size)
        return CUT_NEEDS_MORE;
    if (!is_bgzf_block(seen))
        return CUT_NONE;
    unit->size = little_endian(seen.data + BGZF_HEADER_BYTES - 2, 2) + 1;
    unit->out_bytes = BGZF_BLOCK_BYTES;
    unit->memory_bytes = sizeof(struct gzip);
    return unit->size >= BGZF_HEADER_BYTES + TRAILER_BYTES ? CUT_FOUND : CUT_NONE;
}

static void pass_bgzf_blocks(void *state, struct bytes blocks)
{
    struct gzip *gzip = state;
    gzip->is_bgzf_open = little_endian(blocks.data + blocks.size - LENGTH_BYTES, LENGTH_BYTES) > 0;
}

static const struct splitter bgzf_splitter = {.cut = cut_bgzf_block, .pass = pass_bgzf_blocks};

static void ask_for_pause(void *state)
{
    ((struct gzip *)state)->inflater.wants_pause = true;
}

/* With the checksum so far, the member's trailer still checks whatever is decoded from here. */
static void save(const void *state, struct buffer *out)
{
    const struct gzip *gzip = state;
    wire_add_number(out, gzip->checksum);
    wire_add_number(out, gzip->length);
    inflater_save(&gzip->inflater, out);
}

static bool restore(void *state, struct bytes saved)
{
    struct gzip *gzip = state;
    struct wire wire = {.rest = saved};
    gzip->checksum = (uint32_t)wire_take_at_most(&wire, UINT32_MAX);
    gzip->length = (uint32_t)wire_take_at_most(&wire, UINT32_MAX);
    gzip->place = IN_BODY;
    return !wire.failed && inflater_restore(&gzip->inflater, wire.rest);
}

static const struct resumer block_resumer = {ask_for_pause, save, restore};

const struct codec codec_gzip = {
    .name = "gzip",
    .load = gzip_load,
    .state_size = sizeof(struct gzip),
    .run = gzip_run,
    .splitter = &bgzf_splitter,
    .resumer = &block_resumer,
    .check_end = check_bgzf_end,
};

/* Deflate with a window of up to 32 KiB, no preset dictionary, and the header's own check, as in RFC 1950. */
bool zlib_has_header(struct bytes head)
{
    return head.size >= ZLIB_HEADER_BYTES && (head.data[0] & 0x8f) == 8 &&
           !(head.data[1] & ZLIB_FLAG_DICTIONARY) && big_endian(head.data, ZLIB_HEADER_BYTES) % 31 == 0;
}

static enum codec_step zlib_run(void *state, struct flow *flow)
{
    struct gzip *zlib = state;
    if (zlib->place != AT_START)
        return zlib->place == IN_BODY ? read_body(zlib, flow) : read_zlib_trailer(zlib, flow);
    if (flow->in.size < ZLIB_HEADER_BYTES)
        return CODEC_MORE;
    if (flow_lacks_memory(flow, sizeof *zlib))
        return CODEC_NEEDS_MEMORY;
    inflater_start(&zlib->inflater);
    zlib->is_zlib = true;
    zlib->checksum = 1;
    zlib->length = 0;
    zlib->place = IN_BODY;
    flow_advance(flow, ZLIB_HEADER_BYTES, 0);
    return CODEC_MORE;
}

bool zlib_seems_to_decode(struct bytes head)
{
    struct error error;
    struct zlib_trial {
        struct gzip zlib;
        uint8_t out[CODEC_OUT_BYTES];
    } *trial = gzip_load(&error) ? malloc(sizeof *trial) : NULL;
    if (!trial)
        return head.data[0] == ZLIB_USUAL_FIRST_BYTE;
    struct outcome outcome = {0};
    struct flow flow = {head, {trial->out, sizeof trial->out}, sizeof trial->zlib, &outcome, false};
    trial->zlib.place = AT_START;
    (void)zlib_run(&trial->zlib, &flow);
    enum codec_step step = read_body(&trial->zlib, &flow);
    free(trial);
    size_t read = head.size - flow.in.size;
    if (step == CODEC_END || read >= ZLIB_CONVINCING_BYTES)
        return true;
    bool has_wrong_checksum = step == CODEC_FAILED && read > ZLIB_HEADER_BYTES;
    return head.data[0] == ZLIB_USUAL_FIRST_BYTE && (step != CODEC_FAILED || has_wrong_checksum);
}

const struct codec codec_zlib = {
    .name = "zlib",
    .load = gzip_load,
    .state_size = sizeof(struct gzip),
    .run = zlib_run,
};
