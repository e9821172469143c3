/* UTF-16 with a byte-order mark, to UTF-8 without one, through iconv. Runs on any worker. */
#include <iconv.h>
#include <pthread.h>

#include "server/decode/codec.h"

#define MARK_BYTES 2

struct utf16 {
    iconv_t converter;
    bool is_open;
};

static bool open_converter(struct utf16 *utf16, bool is_big_endian)
{
    utf16->converter = iconv_open("UTF-8", is_big_endian ? "UTF-16BE" : "UTF-16LE");
    utf16->is_open = (intptr_t)utf16->converter != -1;
    return utf16->is_open;
}

static void utf16_fini(void *state)
{
    struct utf16 *utf16 = state;
    if (utf16->is_open)
        iconv_close(utf16->converter);
}

/* The C library unloads a module that nothing uses, so one converter of each order stays open for good. */
static bool utf16_load(struct error *error)
{
    static struct utf16 kept[2];
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    bool loaded = (kept[0].is_open || open_converter(&kept[0], false)) &&
                  (kept[1].is_open || open_converter(&kept[1], true));
    pthread_mutex_unlock(&lock);
    return loaded || error_set(error, "cannot load iconv's UTF-16 module");
}

static enum codec_step utf16_run(void *state, struct flow *flow)
{
    struct utf16 *utf16 = state;
    if (flow->in.size == 0)
        return CODEC_END;
    if (!utf16->is_open) {
        if (!open_converter(utf16, flow->in.data[0] == 0xfe))
            return flow_no_memory(flow);
        flow_advance(flow, MARK_BYTES, 0);
        return CODEC_MORE;
    }
    char *in = (char *)flow->in.data, *out = (char *)flow->out.data;
    size_t in_left = flow->in.size, out_left = flow->out.size;
    bool is_invalid =
        iconv(utf16->converter, &in, &in_left, &out, &out_left) == (size_t)-1 && errno == EILSEQ;
    flow_advance(flow, flow->in.size - in_left, flow->out.size - out_left);
    return is_invalid ? flow_fail(flow, STATUS_CORRUPT, "UTF-16 text has an unpaired surrogate") : CODEC_MORE;
}

const struct codec codec_utf16 = {
    .name = "utf-16",
    .load = utf16_load,
    .state_size = sizeof(struct utf16),
    .run = utf16_run,
    .fini = utf16_fini,
};
