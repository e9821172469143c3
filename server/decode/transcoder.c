/* Text in another encoding, through iconv. Runs on the worker that decodes the file. */
#include "server/decode/transcoder.h"

#include <fcntl.h>
#include <inttypes.h>
#include <link.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "proto/base/ascii.h"
#include "proto/base/text.h"
#include "server/decode/codecs/codec.h"
#include "server/decode/detect/text_check.h"

static bool open_converter(iconv_t *converter, const char *encoding)
{
    *converter = iconv_open("UTF-8", encoding);
    return (intptr_t)*converter != -1;
}

/* The C library unloads a module that nothing uses, so one converter stays open for good. */
bool transcoder_load(struct error *error)
{
    static iconv_t kept;
    static bool is_loaded;
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    bool loaded = is_loaded = is_loaded || open_converter(&kept, "UTF-16");
    pthread_mutex_unlock(&lock);
    return loaded || error_set(error, "cannot load iconv's UTF-16 module");
}

static int on_loaded_object(struct dl_phdr_info *object, size_t size, void *context)
{
    (void)size;
    const char *slash = strrchr(object->dlpi_name, '/');
    if (!slash || strcmp(slash, "/UTF-16.so") != 0)
        return 0;
    *(char **)context = strndup(object->dlpi_name, (size_t)(slash - object->dlpi_name));
    return 1;
}

int transcoder_open_module_directory(void)
{
    char *directory = NULL;
    (void)dl_iterate_phdr(on_loaded_object, (void *)&directory);
    int descriptor = directory ? open(directory, O_PATH | O_DIRECTORY | O_CLOEXEC) : -1;
    free(directory);
    return descriptor;
}

static void end_at_invalid_bytes(struct transcoder *transcoder)
{
    struct outcome *outcome = &transcoder->source.outcome;
    if (transcoder->is_utf16)
        outcome_set(outcome, STATUS_CORRUPT, "UTF-16 text has an unpaired surrogate");
    else
        outcome_set(outcome, STATUS_CORRUPT, "byte %" PRIu64 " is not valid in %s; see --encoding",
                    transcoder->input->offset, transcoder->name);
    transcoder->has_ended = true;
}

static void end_inside_character(struct transcoder *transcoder)
{
    char what[sizeof transcoder->name + 8];
    (void)snprintf(what, sizeof what, "%s stream", transcoder->name);
    lookahead_explain_cut(transcoder->input, what, &transcoder->source.outcome);
    transcoder->has_ended = true;
}

/* Converts the next CODEC_IN_BYTES, whatever pieces they came in, and moves `output` past the result. */
static void convert(struct transcoder *transcoder, struct output_buffer *output, bool is_last)
{
    struct bytes piece = bytes_first(transcoder->input->view, CODEC_IN_BYTES);
    if (transcoder->is_utf16 && !transcoder->has_met_utf8)
        transcoder->has_met_utf8 = text_holds_utf8_line(piece, is_last);
    char *in = (char *)piece.data, *out = (char *)output->data;
    size_t in_left = piece.size;
    /* Without input, it writes a character that it held back in case an accent followed. */
    size_t result = iconv(transcoder->converter, piece.size > 0 ? &in : NULL, &in_left, &out, &output->size);
    int failure = result == (size_t)-1 ? errno : 0;
    output->data = (uint8_t *)out;
    lookahead_consume(transcoder->input, piece.size - in_left);
    if (failure == EILSEQ) {
        end_at_invalid_bytes(transcoder);
    } else if (failure == EINVAL && is_last) {
        end_inside_character(transcoder);
    } else if (piece.size == 0) {
        lookahead_explain_end(transcoder->input, &transcoder->source.outcome);
        transcoder->has_ended = true;
    }
}

static void drop_mark(struct output_buffer output, struct bytes *out)
{
    struct bytes rest = *out;
    if (bytes_take_prefix(&rest, UTF8_MARK)) {
        memmove(output.data, rest.data, rest.size);
        out->size = rest.size;
    }
}

static enum pull on_pull(struct source *source, struct output_buffer output, struct bytes *out)
{
    struct transcoder *transcoder = (struct transcoder *)source;
    struct output_buffer rest = output;
    *out = (struct bytes){output.data, 0};
    if (transcoder->has_ended)
        return PULL_END;
    enum fill fill = lookahead_fill(transcoder->input, CODEC_IN_BYTES + 1);
    if (fill_is_pending(fill))
        return pull_after(fill);
    do {
        convert(transcoder, &rest, fill == FILL_LAST);
        fill = lookahead_fill_from_held(transcoder->input, CODEC_IN_BYTES + 1);
    } while (!transcoder->has_ended && !fill_is_pending(fill) && rest.size >= CODEC_OUT_BYTES);
    out->size = output.size - rest.size;
    if (!transcoder->has_begun)
        drop_mark(output, out);
    transcoder->has_begun = true;
    return PULL_DATA;
}

struct transcoder *transcoder_new(struct lookahead *input, const char *encoding, struct outcome *outcome)
{
    struct error error;
    if (!transcoder_load(&error)) {
        outcome_set(outcome, STATUS_UNSUPPORTED, "%s", error.text);
        return NULL;
    }
    struct transcoder *transcoder = calloc(1, sizeof *transcoder);
    if (!transcoder || !open_converter(&transcoder->converter, encoding)) {
        if (errno == EINVAL)
            outcome_set(outcome, STATUS_UNSUPPORTED, "iconv cannot load the encoding %s",
                        excerpt_of(bytes_of(encoding)).text);
        outcome_set_errno(outcome, ENOMEM);
        free(transcoder);
        return NULL;
    }
    transcoder->source.pull = on_pull;
    transcoder->input = input;
    for (size_t i = 0; encoding[i] && i < sizeof transcoder->name - 1; i++)
        transcoder->name[i] =
            (char)(ascii_is_alnum((uint8_t)encoding[i]) ? ascii_lower((uint8_t)encoding[i]) : '-');
    transcoder->is_utf16 = strncmp(transcoder->name, "utf-16", 6) == 0;
    return transcoder;
}

void transcoder_free(struct transcoder *transcoder)
{
    if (transcoder)
        iconv_close(transcoder->converter);
    free(transcoder);
}
