/* zlib streams, as RFC 1950 lays them out. Runs on any worker. */
#include <stdlib.h>

#include "server/decode/codecs/inflater.h"
#include "server/decode/text_check.h"

#define ISAL_FUNCTIONS(X) X(isal_adler32)
LIBRARY_DEFINE(isal, "libisal.so.2", ISAL_FUNCTIONS);

#define HEADER_BYTES 2
#define TRAILER_BYTES 4
#define USUAL_FIRST_BYTE 0x78
#define FLAG_DICTIONARY 0x20
/* Other data seldom decodes for this long. */
#define CONVINCING_BYTES 256

struct zlib {
    enum {
        AT_HEADER,
        IN_BODY,
        AT_TRAILER
    } place;
    uint32_t checksum;
    struct inflater inflater;
};

static bool zlib_load(struct error *error)
{
    return inflater_load(error) && library_load(&isal_library, error);
}

/* Deflate with a window of up to 32 KiB, no preset dictionary, and the header's own check. */
static bool is_header(struct bytes in)
{
    return in.size >= HEADER_BYTES && (in.data[0] & 0x8f) == 8 && !(in.data[1] & FLAG_DICTIONARY) &&
           big_endian(in.data, HEADER_BYTES) % 31 == 0;
}

static enum codec_step read_header(struct zlib *zlib, struct flow *flow)
{
    if (flow->in.size < HEADER_BYTES)
        return CODEC_MORE;
    if (flow_lacks_memory(flow, sizeof *zlib))
        return CODEC_NEEDS_MEMORY;
    inflater_start(&zlib->inflater);
    zlib->checksum = 1;
    zlib->place = IN_BODY;
    flow_advance(flow, HEADER_BYTES, 0);
    return CODEC_MORE;
}

static enum codec_step read_trailer(struct zlib *zlib, struct flow *flow)
{
    if (flow->in.size < TRAILER_BYTES)
        return CODEC_MORE;
    if (big_endian(flow->in.data, TRAILER_BYTES) != zlib->checksum)
        return flow_fail(flow, STATUS_CORRUPT, "zlib checksum is wrong");
    flow_advance(flow, TRAILER_BYTES, 0);
    zlib->place = AT_HEADER;
    return CODEC_END;
}

static enum codec_step read_body(struct zlib *zlib, struct flow *flow)
{
    struct bytes written;
    enum inflater_step step = inflater_run(&zlib->inflater, flow, &written);
    if (step == INFLATER_INVALID)
        return flow_fail(flow, STATUS_CORRUPT, "zlib data is invalid");
    zlib->checksum = isal.isal_adler32(zlib->checksum, written.data, written.size);
    if (step != INFLATER_END)
        return CODEC_MORE;
    zlib->place = AT_TRAILER;
    return read_trailer(zlib, flow);
}

static enum codec_step zlib_run(void *state, struct flow *flow)
{
    struct zlib *zlib = state;
    if (zlib->place == IN_BODY)
        return read_body(zlib, flow);
    return zlib->place == AT_HEADER ? read_header(zlib, flow) : read_trailer(zlib, flow);
}

/* The header has only two bytes, which can be text such as "x^", so the start is decoded as a trial. */
static bool starts_stream(struct bytes head)
{
    if (!is_header(head) || !text_is_binary(head))
        return false;
    struct error error;
    struct zlib_trial {
        struct zlib zlib;
        uint8_t out[CODEC_OUT_BYTES];
    } *trial = zlib_load(&error) ? malloc(sizeof *trial) : NULL;
    if (!trial)
        return head.data[0] == USUAL_FIRST_BYTE;
    struct outcome outcome = {0};
    struct flow flow = {head, {trial->out, sizeof trial->out}, sizeof trial->zlib, &outcome, false};
    (void)read_header(&trial->zlib, &flow);
    enum codec_step step = read_body(&trial->zlib, &flow);
    free(trial);
    size_t read = head.size - flow.in.size;
    if (step == CODEC_END || read >= CONVINCING_BYTES)
        return true;
    bool has_wrong_checksum = step == CODEC_FAILED && read > HEADER_BYTES;
    return head.data[0] == USUAL_FIRST_BYTE && (step != CODEC_FAILED || has_wrong_checksum);
}

const struct codec codec_zlib = {
    .name = "zlib",
    .load = zlib_load,
    .starts_stream = starts_stream,
    .state_size = sizeof(struct zlib),
    .run = zlib_run,
};
