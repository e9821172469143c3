/* bzip2, through libbz2. Runs on any worker. */
#include <bzlib.h>

#include "server/decode/codec.h"

#define BZ2_FUNCTIONS(X) X(BZ2_bzDecompressInit) X(BZ2_bzDecompress) X(BZ2_bzDecompressEnd)
LIBRARY_DEFINE(libbz2, "libbz2.so.1", BZ2_FUNCTIONS);

/* Four bytes for each of the largest block's 900,000, and the tables. */
#define MEMORY_BYTES (3600000 + 100000)

struct bzip2 {
    bz_stream stream;
    bool is_open;
};

static bool bzip2_load(struct error *error)
{
    return library_load(&libbz2_library, error);
}

static void bzip2_fini(void *state)
{
    struct bzip2 *bzip2 = state;
    if (bzip2->is_open)
        libbz2.BZ2_bzDecompressEnd(&bzip2->stream);
    bzip2->is_open = false;
}

static enum codec_step bzip2_run(void *state, struct flow *flow)
{
    struct bzip2 *bzip2 = state;
    bz_stream *stream = &bzip2->stream;
    if (!bzip2->is_open) {
        if (flow_lacks_memory(flow, MEMORY_BYTES))
            return CODEC_NEEDS_MEMORY;
        if (libbz2.BZ2_bzDecompressInit(stream, 0, 0) != BZ_OK)
            return flow_no_memory(flow);
        bzip2->is_open = true;
    }
    stream->next_in = (char *)flow->in.data;
    stream->avail_in = (unsigned)flow->in.size;
    stream->next_out = (char *)flow->out.data;
    stream->avail_out = (unsigned)flow->out.size;
    int code = libbz2.BZ2_bzDecompress(stream);
    flow_advance(flow, flow->in.size - stream->avail_in, flow->out.size - stream->avail_out);
    switch (code) {
    case BZ_OK:
        return CODEC_MORE;
    case BZ_STREAM_END:
        bzip2_fini(bzip2);
        return CODEC_END;
    case BZ_MEM_ERROR:
        return flow_no_memory(flow);
    default:
        return flow_fail(flow, STATUS_CORRUPT, "bzip2 data is invalid, or its checksum is wrong");
    }
}

const struct codec codec_bzip2 = {
    .name = "bzip2",
    .load = bzip2_load,
    .state_size = sizeof(struct bzip2),
    .run = bzip2_run,
    .fini = bzip2_fini,
};
