/* Turns one stored file into its contents. It keeps a stack of layers, each of which reads the output of the
 * one outside it, and works on the innermost. Runs on one worker at a time. */
#include "server/decode/unpack.h"

#include <inttypes.h>
#include <stdlib.h>

#include "proto/result/result.h"
#include "server/decode/archive_layer.h"
#include "server/decode/archive_reader.h"
#include "server/decode/decoder.h"
#include "server/decode/detect.h"

/* Of a member's name within one archive: PATH_MAX. The end of a longer one is left out. */
#define NAME_BYTES 4096
/* Less is counted sooner than another worker wakes. */
#define WORTH_COPYING_BYTES (64 * KIB)

struct layer {
    struct layer *outer;
    struct lookahead input;
    enum name_hint hint;
    const struct format *format; /* NULL until it is detected */
    uint64_t depth;              /* the layers outside it */
    size_t member_size;          /* the start of `unpack.member` that names it; 0 outside any archive */
    struct decoder *decoder;
    struct archive_layer *archive;
    bool has_rows;
    struct outcome last_row; /* of an archive */
};

struct unpack {
    struct unpack_settings settings;
    struct account account;
    struct layer *inner; /* NULL when done */
    struct buffer member;
    char format[1024]; /* holds 64 layers, the most that --max-depth takes */
};

bool unpack_is_plain(struct bytes head, struct bytes name)
{
    return detect_format(head, detect_hint(name))->kind == KIND_PLAIN;
}

uint8_t unpack_name_class(struct bytes name)
{
    return (uint8_t)detect_hint(name);
}

bool unpack_preload(struct error *error)
{
    static const struct codec *const codecs[] = {&codec_gzip,  &codec_zstd, &codec_xz,         &codec_lzma,
                                                 &codec_bzip2, &codec_lz4,  &codec_lz4_legacy, &codec_utf16};
    for (size_t i = 0; i < LENGTH_OF(codecs); i++) {
        if (!codecs[i]->load(error))
            return false;
    }
    return archive_reader_load(error);
}

static struct layer *push_layer(struct unpack *unpack, struct source *source)
{
    struct layer *outer = unpack->inner, *layer = calloc(1, sizeof *layer);
    if (!layer)
        return NULL;
    if (outer) {
        layer->outer = outer;
        layer->depth = outer->depth + 1;
        layer->member_size = outer->member_size;
    }
    lookahead_init(&layer->input, source, outer && outer->decoder);
    return unpack->inner = layer;
}

static void pop_layer(struct unpack *unpack)
{
    struct layer *layer = unpack->inner;
    unpack->inner = layer->outer;
    decoder_free(layer->decoder);
    archive_layer_free(layer->archive);
    lookahead_fini(&layer->input);
    free(layer);
}

/* Leaves the innermost file: a member, or the stored file itself. Its archive notes `last_row`, which
 * is a copy because it may come from a layer that is freed here. */
static void pop_file(struct unpack *unpack, struct outcome last_row)
{
    do
        pop_layer(unpack);
    while (unpack->inner && !unpack->inner->archive);
    if (unpack->inner) {
        unpack->inner->has_rows = true;
        unpack->inner->last_row = last_row;
    }
}

/* The names of the layers, outermost first. */
static const char *describe_layers(struct unpack *unpack, enum status status)
{
    char *end = unpack->format + sizeof unpack->format - 1, *start = end;
    for (const struct layer *layer = unpack->inner; layer; layer = layer->outer) {
        if (!layer->format || layer->format->kind == KIND_PLAIN)
            continue;
        struct bytes name = bytes_of(layer->decoder ? decoder_name(layer->decoder) : layer->format->name);
        if (name.size + 1 > (size_t)(start - unpack->format))
            break;
        if (start < end)
            *--start = '+';
        start -= name.size;
        memcpy(start, name.data, name.size);
    }
    bool is_unseen = unpack->inner->input.offset == 0 && status != STATUS_OK;
    return start < end ? start : is_unseen ? RESULT_NO_FORMAT : RESULT_PLAIN_FORMAT;
}

/* Ends the row of the innermost file with `step->outcome`. */
static enum unpack_event end_row(struct unpack *unpack, struct unpack_step *step)
{
    size_t member_size = unpack->inner->member_size;
    step->member = (struct bytes){member_size > 0 ? unpack->member.data : NULL, member_size};
    step->format = describe_layers(unpack, step->outcome.status);
    pop_file(unpack, step->outcome);
    return UNPACK_ROW;
}

static enum unpack_event end_row_without_memory(struct unpack *unpack, struct unpack_step *step)
{
    outcome_set_errno(&step->outcome, ENOMEM);
    return end_row(unpack, step);
}

static enum unpack_event open_layer(struct unpack *unpack, struct unpack_step *step)
{
    struct layer *layer = unpack->inner;
    const struct format *format = layer->format;
    if (format->kind == KIND_UNSUPPORTED) {
        outcome_set(&step->outcome, STATUS_UNSUPPORTED, "the %s format is not decoded", format->name);
        return end_row(unpack, step);
    }
    if (format->kind != KIND_ENCODED_TEXT && layer->depth >= unpack->settings.limits.depth) {
        outcome_set(&step->outcome, STATUS_LIMIT, "more layers than --max-depth (%" PRIu64 ")",
                    unpack->settings.limits.depth);
        return end_row(unpack, step);
    }
    if (!format->codec) {
        layer->archive =
            archive_layer_new(&layer->input, format->kind, &unpack->account, unpack->settings.stop);
        return layer->archive ? UNPACK_DATA : end_row_without_memory(unpack, step);
    }
    layer->decoder = decoder_new(&layer->input, format->codec, &unpack->account, unpack->settings.helpers);
    struct layer *content = layer->decoder ? push_layer(unpack, decoder_source(layer->decoder)) : NULL;
    if (!content)
        return end_row_without_memory(unpack, step);
    if (format->kind == KIND_ENCODED_TEXT)
        content->format = detect_format((struct bytes){0}, HINT_NONE);
    return UNPACK_DATA;
}

static enum unpack_event detect_layer(struct unpack *unpack, struct unpack_step *step)
{
    struct layer *layer = unpack->inner;
    enum fill fill = lookahead_fill(&layer->input, DETECT_HEAD_BYTES);
    if (fill_is_pending(fill))
        return fill == FILL_WAIT ? UNPACK_WAIT : UNPACK_DATA;
    layer->format = detect_format(layer->input.view, layer->hint);
    return layer->format->kind == KIND_PLAIN ? UNPACK_DATA : open_layer(unpack, step);
}

/* Only what is in the output buffer can be counted on another core while this one decodes. */
static void move_to_output(const struct unpack *unpack, struct output_buffer output, struct bytes *data)
{
    struct helpers *helpers = unpack->settings.helpers;
    if (!unpack->inner->outer || data->data == output.data || data->size < WORTH_COPYING_BYTES ||
        data->size > output.size || !helpers || !helpers->has_idle(helpers))
        return;
    memcpy(output.data, data->data, data->size);
    data->data = output.data;
}

static enum unpack_event pull_content(struct unpack *unpack, struct output_buffer output,
                                      struct unpack_step *step)
{
    struct lookahead *input = &unpack->inner->input;
    enum pull pull = lookahead_pull(input, output, &step->data);
    if (pull == PULL_DATA) {
        move_to_output(unpack, output, &step->data);
        return UNPACK_DATA;
    }
    if (pull == PULL_WAIT)
        return UNPACK_WAIT;
    lookahead_explain_end(input, &step->outcome);
    return end_row(unpack, step);
}

/* A member of an inner archive is named after both. */
static enum unpack_event begin_member(struct unpack *unpack, struct bytes name, struct unpack_step *step)
{
    struct layer *archive = unpack->inner;
    buffer_truncate(&unpack->member, archive->member_size);
    if (archive->member_size > 0)
        buffer_add_byte(&unpack->member, '/');
    buffer_add(&unpack->member, bytes_first(name, NAME_BYTES));
    if (name.size > NAME_BYTES)
        buffer_add_text(&unpack->member, "...");
    struct layer *layer =
        unpack->member.failed ? NULL : push_layer(unpack, archive_layer_content(archive->archive));
    if (!layer)
        return end_row_without_memory(unpack, step);
    layer->member_size = unpack->member.size;
    layer->hint = detect_hint(name);
    return UNPACK_DATA;
}

/* An archive has a row of its own if it has no other, or for a problem. A cut that a member's row has just
 * reported is not repeated, but damage is, since it casts doubt on the earlier members. */
static bool needs_own_row(const struct layer *archive)
{
    const struct outcome *outcome = archive_layer_outcome(archive->archive);
    bool is_told = outcome->status == archive->last_row.status && outcome->status != STATUS_CORRUPT &&
                   strcmp(outcome->detail, archive->last_row.detail) == 0;
    return !archive->has_rows || (outcome->status != STATUS_OK && !is_told);
}

static enum unpack_event advance_archive(struct unpack *unpack, struct unpack_step *step)
{
    struct layer *archive = unpack->inner;
    struct bytes name;
    enum archive_step next = archive_layer_next(archive->archive, &name);
    if (next == ARCHIVE_STEP_FOUND)
        return begin_member(unpack, name, step);
    if (next != ARCHIVE_STEP_END)
        return next == ARCHIVE_STEP_WAIT ? UNPACK_WAIT : UNPACK_DATA;
    /* The next step reports the stop, which a lesser problem found earlier would hide. */
    if (stop_check(unpack->settings.stop, NULL))
        return UNPACK_DATA;
    if (needs_own_row(archive)) {
        step->outcome = *archive_layer_outcome(archive->archive);
        return end_row(unpack, step);
    }
    pop_file(unpack, archive->last_row);
    return UNPACK_DATA;
}

static enum unpack_event give_up(struct unpack *unpack, struct output_buffer output, struct unpack_step *step)
{
    /* The first few lines of a slow pipe are still held for detection, and deserve their count. */
    struct layer *layer = unpack->inner;
    if (!layer->format && layer->input.view.size > 0) {
        layer->format = detect_format(layer->input.view, layer->hint);
        if (layer->format->kind == KIND_PLAIN)
            return pull_content(unpack, output, step);
    }
    bool is_told = layer->archive && layer->last_row.status == STATUS_CANCELLED;
    (void)stop_check(unpack->settings.stop, &step->outcome);
    (void)end_row(unpack, step);
    while (unpack->inner)
        pop_layer(unpack);
    return is_told ? UNPACK_DONE : UNPACK_ROW;
}

enum unpack_event unpack_next(struct unpack *unpack, struct output_buffer output, struct unpack_step *step)
{
    step->data = (struct bytes){0};
    step->outcome.status = STATUS_OK;
    step->outcome.detail[0] = '\0';
    struct layer *layer = unpack->inner;
    if (!layer)
        return UNPACK_DONE;
    if (stop_check(unpack->settings.stop, NULL))
        return give_up(unpack, output, step);
    if (!layer->format)
        return detect_layer(unpack, step);
    return layer->archive ? advance_archive(unpack, step) : pull_content(unpack, output, step);
}

struct unpack *unpack_new(struct source *file, struct bytes name, const struct unpack_settings *settings)
{
    struct unpack *unpack = calloc(1, sizeof *unpack);
    if (!unpack || !push_layer(unpack, file)) {
        free(unpack);
        return NULL;
    }
    unpack->settings = *settings;
    unpack->account =
        (struct account){.budget = settings->budget, .decoder_bytes = settings->limits.decoder_bytes};
    unpack->inner->hint = detect_hint(name);
    return unpack;
}

void unpack_free(struct unpack *unpack)
{
    while (unpack->inner)
        pop_layer(unpack);
    buffer_fini(&unpack->member);
    free(unpack);
}
