/* A compressed layer as a source. Runs on the worker that decodes the file. */
#include "server/decode/decoder.h"

#include <stdio.h>
#include <stdlib.h>

#include "server/decode/detect/detect.h"
#include "server/decode/parallel_decode.h"
#include "server/system/clock.h"

/* A pull starts no further codec call after this long. */
#define TURN_NS (2 * NS_PER_MS)
/* After the helpers have handed input back, this much more is decoded in order before they are asked again.
 */
#define PARALLEL_PAUSE_BYTES (4 * MIB)

struct decoder {
    struct source source; /* first, so that a pull finds the decoder */
    struct lookahead *input;
    struct helpers *helpers;
    struct decoder_memory memory;
    const struct codec *first; /* names the layer */
    const struct codec *codec;
    void *state; /* of `codec`, or NULL before its first stream */
    enum {
        BETWEEN_STREAMS,
        IN_SKIPPABLE_FRAME,
        IN_STREAM,
        ENDED
    } place;
    uint64_t skippable_bytes;         /* still to pass */
    uint64_t needed_bytes;            /* memory that the codec has asked for */
    uint64_t streams;                 /* begun */
    struct parallel_decode *parallel; /* while the helpers decode */
    uint64_t parallel_offset;         /* the helpers are not asked before this place in the input */
    struct resume_points *points;     /* or NULL */
    bool is_known_sound;
    bool has_other_codec;    /* than the first */
    uint64_t content_offset; /* what has been decoded */
};

static void drop_state(struct decoder *decoder)
{
    if (decoder->state && decoder->codec->fini)
        decoder->codec->fini(decoder->state);
    free(decoder->state);
    decoder->state = NULL;
    decoder->needed_bytes = 0;
    decoder_memory_release(&decoder->memory);
}

static void end(struct decoder *decoder)
{
    decoder->place = ENDED;
    drop_state(decoder);
}

static void end_early(struct decoder *decoder)
{
    char what[32];
    (void)snprintf(what, sizeof what, "%s stream", decoder->codec->name);
    lookahead_explain_cut(decoder->input, what, &decoder->source.outcome);
    end(decoder);
}

static bool use_codec(struct decoder *decoder, const struct codec *codec)
{
    if (decoder->state && codec == decoder->codec)
        return true;
    drop_state(decoder);
    decoder->codec = codec;
    struct error error;
    if (!codec->load(&error))
        outcome_set(&decoder->source.outcome, STATUS_UNSUPPORTED, "%s", error.text);
    else if (!(decoder->state = calloc(1, codec->state_size)))
        outcome_set_errno(&decoder->source.outcome, ENOMEM);
    return decoder->state != NULL;
}

/* Hands the units from here on to the helpers, if that may pay. */
static bool try_parallel(struct decoder *decoder, bool at_seam)
{
    const struct splitter *splitter = decoder->codec->splitter;
    struct lookahead *input = decoder->input;
    struct helpers *helpers = decoder->helpers;
    if (!splitter || splitter->cuts_at_seams != at_seam || !helpers || helpers->size < 2 ||
        input->offset < decoder->parallel_offset || input->view.size < CODEC_IN_BYTES / 2)
        return false;
    if (decoder->streams == 0 && splitter->is_promising && !splitter->is_promising(input->view))
        return false;
    struct unit unit = {0};
    if (splitter->cut(decoder->state, bytes_first(input->view, CODEC_IN_BYTES), &unit) == CUT_NONE ||
        !helpers->has_idle(helpers))
        return false;
    decoder->parallel =
        parallel_decode_new(input, decoder->codec, decoder->state, decoder->memory.file_memory, helpers);
    return decoder->parallel != NULL;
}

static bool is_point_due(const struct decoder *decoder)
{
    return decoder->points && decoder->codec->resumer &&
           resume_points_are_due(decoder->points, decoder->content_offset);
}

static void offer_point(struct decoder *decoder, bool is_in_stream)
{
    struct buffer state = {0};
    if (is_in_stream)
        decoder->codec->resumer->save(decoder->state, &state);
    if (!state.failed)
        resume_points_offer(
            decoder->points,
            (struct resume_point){decoder->input->offset, decoder->content_offset, buffer_bytes(&state)});
    buffer_fini(&state);
}

static void begin_stream(struct decoder *decoder, const struct codec *codec)
{
    if (decoder->streams == 0)
        decoder->first = codec;
    decoder->has_other_codec |= codec != decoder->first;
    if (!use_codec(decoder, codec)) {
        end(decoder);
        return;
    }
    if (is_point_due(decoder))
        offer_point(decoder, false);
    if (!try_parallel(decoder, false))
        decoder->place = IN_STREAM;
    decoder->streams++;
}

static void begin_skippable_frame(struct decoder *decoder)
{
    struct bytes view = decoder->input->view;
    if (view.size < SKIPPABLE_HEADER_BYTES) {
        end_early(decoder);
        return;
    }
    decoder->skippable_bytes = SKIPPABLE_HEADER_BYTES + little_endian(view.data + 4, 4);
    decoder->place = IN_SKIPPABLE_FRAME;
}

static void pass_skippable_frame(struct decoder *decoder)
{
    size_t size = bytes_first(decoder->input->view, decoder->skippable_bytes).size;
    lookahead_consume(decoder->input, size);
    decoder->skippable_bytes -= size;
    if (decoder->skippable_bytes == 0)
        decoder->place = BETWEEN_STREAMS;
    else if (size == 0)
        end_early(decoder);
}

static void find_stream(struct decoder *decoder)
{
    struct lookahead *input = decoder->input;
    const struct codec *codec;
    if (input->view.size == 0) {
        lookahead_explain_end(input, &decoder->source.outcome);
        if (decoder->state && decoder->codec->check_end)
            decoder->codec->check_end(decoder->state, &decoder->source.outcome);
        end(decoder);
    } else if (frame_is_skippable(input->view)) {
        begin_skippable_frame(decoder);
    } else if (input->offset == 0) {
        begin_stream(decoder, decoder->first);
    } else if (input->view.data[0] == 0) {
        lookahead_consume_zeros(input);
    } else if ((codec = detect_next_stream(input->view))) {
        begin_stream(decoder, codec);
    } else {
        outcome_set(&decoder->source.outcome, STATUS_TRAILING_DATA,
                    "other data follows the last %s stream, at byte %llu", decoder->codec->name,
                    (unsigned long long)input->offset);
        end(decoder);
    }
}

/* Returns how much it wrote to `out`. */
static size_t run_codec(struct decoder *decoder, uint8_t *out)
{
    struct bytes in = bytes_first(decoder->input->view, CODEC_IN_BYTES);
    struct flow flow = {
        in, {out, CODEC_OUT_BYTES}, decoder->memory.bytes, &decoder->source.outcome, decoder->is_known_sound};
    if (is_point_due(decoder))
        decoder->codec->resumer->ask_for_pause(decoder->state);
    enum codec_step step = decoder->codec->run(decoder->state, &flow);
    size_t read = in.size - flow.in.size, written = CODEC_OUT_BYTES - flow.out.size;
    lookahead_consume(decoder->input, read);
    decoder->content_offset += written;
    switch (step) {
    case CODEC_MORE:
        if (read > 0 || written > 0)
            break;
        if (in.size == CODEC_IN_BYTES)
            outcome_set(flow.outcome, STATUS_CORRUPT, "%s data is invalid", decoder->codec->name);
        end_early(decoder);
        break;
    case CODEC_NEEDS_MEMORY:
        decoder->needed_bytes = flow.memory_bytes;
        break;
    case CODEC_SEAM:
        (void)lookahead_fill_from_held(decoder->input, CODEC_IN_BYTES);
        (void)try_parallel(decoder, true);
        break;
    case CODEC_PAUSE:
        offer_point(decoder, true);
        break;
    case CODEC_END:
        decoder->place = BETWEEN_STREAMS;
        break;
    case CODEC_FAILED:
        end(decoder);
        break;
    }
    return written;
}

/* False if the file must wait for it. */
static bool obtain_memory(struct decoder *decoder)
{
    if (decoder->needed_bytes <= decoder->memory.bytes)
        return true;
    enum grant grant = decoder_memory_require(&decoder->memory, decoder->needed_bytes, decoder->codec->name,
                                              &decoder->source.outcome);
    if (grant == GRANT_REFUSED)
        end(decoder);
    return grant != GRANT_WAIT;
}

static enum pull pull_in_order(struct decoder *decoder, struct output_buffer output, struct bytes *out)
{
    *out = (struct bytes){output.data, 0};
    uint64_t until_ns = clock_now_ns() + TURN_NS;
    bool has_pulled = false;
    do {
        if (!obtain_memory(decoder))
            return out->size > 0 ? PULL_DATA : PULL_WAIT;
        if (decoder->place == ENDED)
            return out->size > 0 ? PULL_DATA : PULL_END;
        enum fill fill = lookahead_fill_from_held(decoder->input, CODEC_IN_BYTES);
        if (fill == FILL_AGAIN && !has_pulled && out->size == 0) {
            fill = lookahead_fill(decoder->input, CODEC_IN_BYTES);
            has_pulled = true;
        }
        if (fill_is_pending(fill))
            return pull_after(fill);
        if (decoder->place == IN_STREAM)
            out->size += run_codec(decoder, output.data + out->size);
        else if (decoder->place == IN_SKIPPABLE_FRAME)
            pass_skippable_frame(decoder);
        else
            find_stream(decoder);
    } while (!decoder->parallel && output.size - out->size >= CODEC_OUT_BYTES && clock_now_ns() < until_ns);
    return PULL_DATA;
}

static enum pull on_pull(struct source *source, struct output_buffer output, struct bytes *out)
{
    struct decoder *decoder = (struct decoder *)source;
    if (output.size < CODEC_OUT_BYTES)
        abort();
    if (!decoder->parallel)
        return pull_in_order(decoder, output, out);
    if (!parallel_decode_pull(decoder->parallel, output, out)) {
        decoder->parallel_offset = decoder->input->offset + PARALLEL_PAUSE_BYTES;
        parallel_decode_hand_back(decoder->parallel);
        parallel_decode_free(decoder->parallel);
        decoder->parallel = NULL;
    }
    decoder->content_offset += out->size;
    return PULL_DATA;
}

struct decoder *decoder_new(struct lookahead *input, const struct codec *codec,
                            struct file_memory *file_memory, struct helpers *helpers,
                            struct resume_points *points)
{
    struct decoder *decoder = malloc(sizeof *decoder);
    if (decoder) {
        *decoder = (struct decoder){.source.pull = on_pull,
                                    .input = input,
                                    .helpers = helpers,
                                    .memory.file_memory = file_memory,
                                    .points = points,
                                    .first = codec,
                                    .codec = codec};
    }
    return decoder;
}

void decoder_free(struct decoder *decoder)
{
    if (!decoder)
        return;
    parallel_decode_free(decoder->parallel);
    drop_state(decoder);
    free(decoder);
}

void decoder_finish_points(const struct decoder *decoder, enum text_fault tail_fault)
{
    if (decoder->points && !decoder->has_other_codec)
        resume_points_finish(decoder->points, decoder->content_offset, tail_fault);
}

void decoder_resume(struct decoder *decoder, const struct resume_point *point, bool is_known_sound)
{
    const struct codec *codec = decoder->first;
    decoder->is_known_sound = is_known_sound;
    decoder->streams = 1;
    decoder->content_offset = point->content_offset;
    if (point->state.size == 0)
        return;
    if (use_codec(decoder, codec) && codec->resumer->restore(decoder->state, point->state)) {
        decoder->needed_bytes = codec->state_size;
        decoder->place = IN_STREAM;
        return;
    }
    outcome_set(&decoder->source.outcome, STATUS_CORRUPT, "the stored place to resume from is invalid");
    end(decoder);
}

struct source *decoder_source(struct decoder *decoder)
{
    return &decoder->source;
}

const char *decoder_name(const struct decoder *decoder)
{
    return decoder->first->name;
}
