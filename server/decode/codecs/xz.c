/* xz, its forerunner lzma, and lzip, through liblzma. An xz stream is read a part at a time, in place of
 * lzma_stream_decoder(), so that its blocks can go to other cores. Runs on any worker. */
#include <lzma.h>

#include "server/decode/codecs/codec.h"

#define LZMA_FUNCTIONS(X)                                                                                    \
    X(lzma_code)                                                                                             \
    X(lzma_end)                                                                                              \
    X(lzma_lzip_decoder)                                                                                     \
    X(lzma_alone_decoder)                                                                                    \
    X(lzma_stream_header_decode)                                                                             \
    X(lzma_stream_footer_decode)                                                                             \
    X(lzma_stream_flags_compare)                                                                             \
    X(lzma_check_is_supported)                                                                               \
    X(lzma_block_header_decode)                                                                              \
    X(lzma_block_decoder)                                                                                    \
    X(lzma_block_unpadded_size)                                                                              \
    X(lzma_block_total_size)                                                                                 \
    X(lzma_raw_decoder_memusage)                                                                             \
    X(lzma_filters_free)                                                                                     \
    X(lzma_index_hash_init)                                                                                  \
    X(lzma_index_hash_append) X(lzma_index_hash_decode) X(lzma_index_hash_size) X(lzma_index_hash_end)
LIBRARY_DEFINE(liblzma, "liblzma.so.5", LZMA_FUNCTIONS);

#define INDEX_INDICATOR 0
#define LZMA_HEADER_BYTES 13
#define LZIP_HEADER_BYTES 6
#define LZIP_SMALLEST_DICTIONARY_BITS 12
#define LZIP_LARGEST_DICTIONARY_BITS 29
/* Beside the dictionary, in the lzma and lzip formats. */
#define LZMA_TABLE_BYTES (64 * KIB)

struct xz {
    enum {
        AT_START,
        AT_BLOCK,
        IN_BLOCK,
        IN_INDEX,
        AT_FOOTER
    } place;
    lzma_stream stream;
    lzma_stream_flags flags;
    lzma_block block;       /* the library writes to it until the block ends */
    lzma_index_hash *index; /* of the blocks so far; NULL in a helper */
};

/* A block's header, whose filters hold memory until lzma_filters_free(). */
struct block_header {
    lzma_block block;
    lzma_filter filters[LZMA_FILTERS_MAX + 1];
};

static bool xz_load(struct error *error)
{
    return library_load(&liblzma_library, error);
}

static void xz_fini(void *state)
{
    struct xz *xz = state;
    liblzma.lzma_end(&xz->stream);
    liblzma.lzma_index_hash_end(xz->index, NULL);
}

static enum codec_step explain(lzma_ret code, const char *name, struct flow *flow)
{
    if (code == LZMA_MEM_ERROR)
        return flow_no_memory(flow);
    if (code == LZMA_OPTIONS_ERROR)
        return flow_fail(flow, STATUS_UNSUPPORTED, "%s stream has options that liblzma does not decode",
                         name);
    return flow_fail(flow, STATUS_CORRUPT, "%s data is invalid, or its checksum is wrong", name);
}

static lzma_ret decode(struct xz *xz, struct flow *flow)
{
    xz->stream.next_in = flow->in.data;
    xz->stream.avail_in = flow->in.size;
    xz->stream.next_out = flow->out.data;
    xz->stream.avail_out = flow->out.size;
    lzma_ret code = liblzma.lzma_code(&xz->stream, LZMA_RUN);
    flow_advance(flow, flow->in.size - xz->stream.avail_in, flow->out.size - xz->stream.avail_out);
    return code;
}

static enum codec_step start_stream(struct xz *xz, struct flow *flow)
{
    if (flow->in.size < LZMA_STREAM_HEADER_SIZE)
        return CODEC_MORE;
    lzma_ret code = liblzma.lzma_stream_header_decode(&xz->flags, flow->in.data);
    if (code != LZMA_OK)
        return explain(code, "xz", flow);
    if (!liblzma.lzma_check_is_supported(xz->flags.check))
        return flow_fail(flow, STATUS_UNSUPPORTED, "xz stream has an unknown kind of checksum");
    if (!(xz->index = liblzma.lzma_index_hash_init(xz->index, NULL)))
        return flow_no_memory(flow);
    flow_advance(flow, LZMA_STREAM_HEADER_SIZE, 0);
    xz->place = AT_BLOCK;
    return CODEC_SEAM;
}

static uint32_t block_header_size(struct bytes in)
{
    return lzma_block_header_size_decode(in.data[0]);
}

/* `in` holds the whole header. */
static lzma_ret parse_block_header(const struct xz *xz, struct bytes in, struct block_header *header)
{
    header->block = (lzma_block){.version = 1,
                                 .header_size = block_header_size(in),
                                 .check = xz->flags.check,
                                 .filters = header->filters};
    return liblzma.lzma_block_header_decode(&header->block, NULL, in.data);
}

static enum codec_step open_block(struct xz *xz, const struct block_header *header, struct flow *flow)
{
    uint64_t memory_bytes = liblzma.lzma_raw_decoder_memusage(header->filters);
    if (memory_bytes == UINT64_MAX)
        return explain(LZMA_OPTIONS_ERROR, "xz", flow);
    if (flow_lacks_memory(flow, memory_bytes)) {
        liblzma.lzma_end(&xz->stream);
        return CODEC_NEEDS_MEMORY;
    }
    xz->block = header->block;
    lzma_ret code = liblzma.lzma_block_decoder(&xz->stream, &xz->block);
    xz->block.filters = NULL;
    if (code != LZMA_OK)
        return explain(code, "xz", flow);
    flow_advance(flow, xz->block.header_size, 0);
    xz->place = IN_BLOCK;
    return CODEC_MORE;
}

static enum codec_step read_index(struct xz *xz, struct flow *flow)
{
    if (!xz->index)
        return explain(LZMA_DATA_ERROR, "xz", flow);
    size_t read = 0;
    lzma_ret code = liblzma.lzma_index_hash_decode(xz->index, flow->in.data, &read, flow->in.size);
    flow_advance(flow, read, 0);
    xz->place = code == LZMA_STREAM_END ? AT_FOOTER : IN_INDEX;
    return code == LZMA_OK || code == LZMA_STREAM_END ? CODEC_MORE : explain(code, "xz", flow);
}

static enum codec_step start_block(struct xz *xz, struct flow *flow)
{
    if (flow->in.data[0] == INDEX_INDICATOR)
        return read_index(xz, flow);
    if (flow->in.size < block_header_size(flow->in))
        return CODEC_MORE;
    struct block_header header;
    lzma_ret code = parse_block_header(xz, flow->in, &header);
    if (code != LZMA_OK)
        return explain(code, "xz", flow);
    enum codec_step step = open_block(xz, &header, flow);
    liblzma.lzma_filters_free(header.filters, NULL);
    return step;
}

/* A block that cannot be noted shows later, as an index that does not match. */
static void note_block(struct xz *xz, const lzma_block *block)
{
    lzma_ret code = liblzma.lzma_index_hash_append(xz->index, liblzma.lzma_block_unpadded_size(block),
                                                   block->uncompressed_size);
    (void)code;
}

static enum codec_step decode_block(struct xz *xz, struct flow *flow)
{
    lzma_ret code = decode(xz, flow);
    if (code != LZMA_STREAM_END)
        return code == LZMA_OK ? CODEC_MORE : explain(code, "xz", flow);
    if (xz->index)
        note_block(xz, &xz->block);
    xz->place = AT_BLOCK;
    return CODEC_SEAM;
}

static enum codec_step read_footer(struct xz *xz, struct flow *flow)
{
    if (flow->in.size < LZMA_STREAM_HEADER_SIZE)
        return CODEC_MORE;
    lzma_stream_flags footer;
    if (liblzma.lzma_stream_footer_decode(&footer, flow->in.data) != LZMA_OK ||
        liblzma.lzma_stream_flags_compare(&xz->flags, &footer) != LZMA_OK ||
        footer.backward_size != liblzma.lzma_index_hash_size(xz->index))
        return flow_fail(flow, STATUS_CORRUPT, "xz footer is invalid");
    flow_advance(flow, LZMA_STREAM_HEADER_SIZE, 0);
    xz->place = AT_START;
    return CODEC_END;
}

static enum codec_step xz_run(void *state, struct flow *flow)
{
    struct xz *xz = state;
    if (xz->place == IN_BLOCK)
        return decode_block(xz, flow);
    if (flow->in.size == 0)
        return CODEC_MORE;
    switch (xz->place) {
    case AT_START:
        return start_stream(xz, flow);
    case AT_BLOCK:
        return start_block(xz, flow);
    case IN_INDEX:
        return read_index(xz, flow);
    default:
        return read_footer(xz, flow);
    }
}

/* Only a threaded encoder writes a block's lengths in its header. */
static enum cut cut_block(const void *state, struct bytes seen, struct unit *unit)
{
    if (seen.size > 0 && seen.data[0] == INDEX_INDICATOR)
        return CUT_NONE;
    unit->size = seen.size == 0 ? 1 : block_header_size(seen);
    if (seen.size < unit->size)
        return CUT_NEEDS_MORE;
    struct block_header header;
    if (parse_block_header(state, seen, &header) != LZMA_OK)
        return CUT_NONE;
    unit->memory_bytes = liblzma.lzma_raw_decoder_memusage(header.filters);
    liblzma.lzma_filters_free(header.filters, NULL);
    if (header.block.compressed_size == LZMA_VLI_UNKNOWN ||
        header.block.uncompressed_size == LZMA_VLI_UNKNOWN)
        return CUT_NONE;
    unit->size = liblzma.lzma_block_total_size(&header.block);
    unit->out_bytes = header.block.uncompressed_size;
    return CUT_FOUND;
}

static void prepare_helper(void *helper, const void *state)
{
    struct xz *xz = helper;
    xz->flags = ((const struct xz *)state)->flags;
    xz->place = AT_BLOCK;
}

static void pass_blocks(void *state, struct bytes blocks)
{
    struct block_header header;
    while (blocks.size > 0 && parse_block_header(state, blocks, &header) == LZMA_OK) {
        liblzma.lzma_filters_free(header.filters, NULL);
        note_block(state, &header.block);
        blocks = bytes_after(blocks, liblzma.lzma_block_total_size(&header.block));
    }
}

static const struct splitter block_splitter = {
    .cuts_at_seams = true, .cut = cut_block, .prepare = prepare_helper, .pass = pass_blocks};

const struct codec codec_xz = {
    .name = "xz",
    .load = xz_load,
    .state_size = sizeof(struct xz),
    .run = xz_run,
    .fini = xz_fini,
    .splitter = &block_splitter,
};

/* The rest of an lzma or lzip stream, which the library reads by itself. */
static enum codec_step decode_stream(struct xz *xz, const char *name, struct flow *flow)
{
    lzma_ret code = decode(xz, flow);
    xz->place = code == LZMA_STREAM_END ? AT_START : IN_BLOCK;
    if (code != LZMA_STREAM_END)
        return code == LZMA_OK ? CODEC_MORE : explain(code, name, flow);
    return CODEC_END;
}

static enum codec_step lzma_run(void *state, struct flow *flow)
{
    struct xz *xz = state;
    if (xz->place == AT_START) {
        if (flow->in.size < LZMA_HEADER_BYTES)
            return CODEC_MORE;
        uint64_t dictionary_bytes = little_endian(flow->in.data + 1, 4);
        if (flow_lacks_memory(flow, dictionary_bytes + LZMA_TABLE_BYTES)) {
            liblzma.lzma_end(&xz->stream);
            return CODEC_NEEDS_MEMORY;
        }
        if (liblzma.lzma_alone_decoder(&xz->stream, UINT64_MAX) != LZMA_OK)
            return flow_no_memory(flow);
    }
    return decode_stream(xz, "lzma", flow);
}

const struct codec codec_lzma = {
    .name = "lzma",
    .load = xz_load,
    .state_size = sizeof(struct xz),
    .run = lzma_run,
    .fini = xz_fini,
};

static enum codec_step lzip_run(void *state, struct flow *flow)
{
    struct xz *xz = state;
    if (xz->place == AT_START) {
        if (flow->in.size < LZIP_HEADER_BYTES)
            return CODEC_MORE;
        unsigned bits = flow->in.data[LZIP_HEADER_BYTES - 1] & 31;
        if (bits < LZIP_SMALLEST_DICTIONARY_BITS || bits > LZIP_LARGEST_DICTIONARY_BITS)
            return explain(LZMA_OPTIONS_ERROR, "lzip", flow);
        if (flow_lacks_memory(flow, (UINT64_C(1) << bits) + LZMA_TABLE_BYTES)) {
            liblzma.lzma_end(&xz->stream);
            return CODEC_NEEDS_MEMORY;
        }
        if (liblzma.lzma_lzip_decoder(&xz->stream, UINT64_MAX, 0) != LZMA_OK)
            return flow_no_memory(flow);
    }
    return decode_stream(xz, "lzip", flow);
}

const struct codec codec_lzip = {
    .name = "lzip",
    .load = xz_load,
    .state_size = sizeof(struct xz),
    .run = lzip_run,
    .fini = xz_fini,
};
