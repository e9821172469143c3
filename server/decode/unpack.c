/* Turns one stored file into its contents. It keeps a stack of layers, each of which reads the output of the
 * one outside it, and works on the innermost. Runs on one worker at a time. */
#include "server/decode/unpack.h"

#include <inttypes.h>
#include <stdlib.h>

#include "proto/base/text.h"
#include "server/decode/archives/archive_layer.h"
#include "server/decode/archives/archive_reader.h"
#include "server/decode/archives/zip_stub.h"
#include "server/decode/decoder.h"
#include "server/decode/journal.h"
#include "server/decode/transcoder.h"
#include "server/result/result.h"

/* Of a member's name within one archive: PATH_MAX. The end of a longer one is left out. */
#define NAME_BYTES 4096

struct layer {
    struct layer *outer;
    struct lookahead input;
    const struct format *claim;  /* of its name, or NULL */
    const struct format *format; /* NULL until it is detected */
    struct zip_search zip_search;
    bool is_searched;   /* for a zip */
    uint64_t depth;     /* the layers outside it */
    size_t member_size; /* the start of `unpack.member` that names it; 0 outside any archive */
    int64_t mtime;
    bool is_only_bytes; /* it counts as plain for this query, and would not for another */
    bool is_unwanted;   /* it is part of a member that --member leaves out, unless that is an archive */

    /* One of these reads the input, unless it is plain. */
    struct decoder *decoder;
    struct transcoder *transcoder;
    struct journal *journal;
    struct archive_layer *archive;

    /* Of plain content. */
    bool has_started;  /* its row */
    size_t head_bytes; /* how much is known to be needed before that */
    uint64_t hole_bytes;
    struct line_ends line_ends; /* if its CRs are taken for newlines */

    /* Of an archive. */
    bool has_rows;
    struct outcome last_row;
};

struct unpack {
    struct unpack_settings settings;
    struct object_source input;
    struct file_memory file_memory;
    struct layer *inner; /* NULL when done */
    struct buffer member;
    char format[1024]; /* holds 64 layers, the most that --max-depth takes */

    /* Of the row in hand. */
    struct content_doubts doubts;
    uint8_t tail[TEXT_TAIL_BYTES];
    size_t tail_size;
};

static const struct format *const plain = &formats[FORMAT_ID_PLAIN];
static const struct format given_encoding = {"encoding", .kind = KIND_ENCODED_TEXT};

bool unpack_preload(struct error *error)
{
    for (size_t i = 0; i < format_count; i++) {
        if (formats[i].codec && !formats[i].codec->load(error))
            return false;
    }
    /* A system without libsystemd has no journals of its own, and each one that turns up is `unsupported`. */
    struct error unused;
    (void)journal_load(&unused);
    return transcoder_load(error) && archive_reader_load(error);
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
        layer->mtime = outer->mtime;
        layer->is_unwanted = outer->is_unwanted;
    }
    layer->head_bytes = TEXT_HEAD_BYTES;
    lookahead_init(&layer->input, source, outer && (outer->decoder || outer->transcoder));
    return unpack->inner = layer;
}

static void pop_layer(struct unpack *unpack)
{
    struct layer *layer = unpack->inner;
    unpack->inner = layer->outer;
    decoder_free(layer->decoder);
    transcoder_free(layer->transcoder);
    journal_free(layer->journal);
    archive_layer_free(layer->archive);
    lookahead_fini(&layer->input);
    free(layer);
}

/* Leaves the innermost file: a member, or the stored file itself. */
static void pop_file(struct unpack *unpack)
{
    do
        pop_layer(unpack);
    while (unpack->inner && !unpack->inner->archive);
    unpack->doubts = (struct content_doubts){0};
    unpack->tail_size = 0;
}

/* The same after a row, which its archive notes. It is a copy, since it may come from a layer that is freed.
 */
static void pop_file_after(struct unpack *unpack, struct outcome last_row)
{
    pop_file(unpack);
    if (unpack->inner) {
        unpack->inner->has_rows = true;
        unpack->inner->last_row = last_row;
    }
}

static const char *name_of(const struct layer *layer)
{
    if (layer->transcoder)
        return layer->transcoder->name;
    return layer->decoder ? decoder_name(layer->decoder) : layer->format->name;
}

/* The names of the layers, outermost first. */
static const char *describe_layers(struct unpack *unpack, enum status status)
{
    char *end = unpack->format + sizeof unpack->format - 1, *start = end;
    for (const struct layer *layer = unpack->inner; layer; layer = layer->outer) {
        if (!layer->format || layer->format->kind == KIND_PLAIN)
            continue;
        struct bytes name = bytes_of(name_of(layer));
        if (name.size + 1 > (size_t)(start - unpack->format))
            break;
        if (start < end)
            *--start = '+';
        start -= name.size;
        memcpy(start, name.data, name.size);
    }
    bool is_unseen =
        unpack->inner->input.offset == 0 && status != STATUS_OK && !unpack->settings.options.is_raw;
    return start < end ? start : is_unseen ? RESULT_NO_FORMAT : RESULT_PLAIN_FORMAT;
}

static bool is_stored_gzip(const struct layer *layer)
{
    return layer && !layer->outer && layer->format == &formats[FORMAT_ID_GZIP];
}

static void name_row(struct unpack *unpack, struct unpack_step *step)
{
    size_t member_size = unpack->inner->member_size;
    step->member = (struct bytes){member_size > 0 ? unpack->member.data : NULL, member_size};
    step->format = describe_layers(unpack, step->outcome.status);
    step->mtime = unpack->inner->mtime;
    step->hole_bytes = unpack->inner->hole_bytes;
}

/* Ends the row of the innermost file with `step->outcome`. */
static enum unpack_event end_row(struct unpack *unpack, struct unpack_step *step)
{
    const struct layer *outer = unpack->inner->outer;
    name_row(unpack, step);
    step->doubts = unpack->doubts;
    step->is_live = outer && outer->journal && journal_is_live(outer->journal);
    pop_file_after(unpack, step->outcome);
    return UNPACK_ROW;
}

static enum unpack_event end_row_without_memory(struct unpack *unpack, struct unpack_step *step)
{
    outcome_set_errno(&step->outcome, ENOMEM);
    return end_row(unpack, step);
}

/* Opening a layer. Each of these gives the source of what is inside, or NULL with `outcome` set. */

static struct source *open_compressed(struct unpack *unpack, struct outcome *outcome)
{
    struct layer *layer = unpack->inner;
    layer->decoder =
        decoder_new(&layer->input, layer->format->codec, &unpack->file_memory, unpack->settings.helpers,
                    is_stored_gzip(layer) ? unpack->settings.points : NULL);
    if (!layer->decoder) {
        outcome_set_errno(outcome, ENOMEM);
        return NULL;
    }
    if (is_stored_gzip(layer) && unpack->settings.resume_from)
        decoder_resume(layer->decoder, unpack->settings.resume_from, unpack->settings.is_known_sound);
    return decoder_source(layer->decoder);
}

static struct source *open_encoded_text(struct unpack *unpack, struct outcome *outcome)
{
    struct layer *layer = unpack->inner;
    const char *encoding =
        layer->format == &given_encoding ? unpack->settings.options.encoding : layer->format->name;
    layer->transcoder = transcoder_new(&layer->input, encoding, outcome);
    return layer->transcoder ? &layer->transcoder->source : NULL;
}

/* libsystemd maps a journal, and refuses a file that has no name, so one in memory would not do. */
static struct source *open_journal(struct unpack *unpack, struct outcome *outcome)
{
    struct layer *layer = unpack->inner;
    const struct object *object = unpack->settings.object;
    if (layer->outer || !object || !object->is_whole || object->is_remote)
        outcome_set(outcome, STATUS_UNSUPPORTED,
                    "a journal is decoded only as a local file of its own; unpack or save it first");
    else
        layer->journal = journal_new(object, layer->input.view, unpack->settings.limits.decoder_bytes,
                                     unpack->settings.options.reads_events, outcome);
    return layer->journal ? journal_source(layer->journal) : NULL;
}

static bool may_open(const struct unpack *unpack, struct outcome *outcome)
{
    const struct format *format = unpack->inner->format;
    if (format == &formats[FORMAT_ID_SPLIT_ZIP])
        outcome_set(outcome, STATUS_UNSUPPORTED, "it is one part of a split zip; join the parts first");
    else if (format->kind == KIND_UNSUPPORTED)
        outcome_set(outcome, STATUS_UNSUPPORTED, "the %s format is not decoded", format->name);
    else if (format->traits & TRAIT_NEEDS_ENCODING && !unpack->settings.options.encoding)
        outcome_set(outcome, STATUS_UNSUPPORTED, "the %s format is not decoded without --encoding",
                    format->name);
    else if (format->kind != KIND_ENCODED_TEXT && unpack->inner->depth >= unpack->settings.limits.depth)
        outcome_set(outcome, STATUS_LIMIT, "more layers than --max-depth (%" PRIu64 ")",
                    unpack->settings.limits.depth);
    return outcome->status == STATUS_OK;
}

static enum unpack_event open_layer(struct unpack *unpack, struct unpack_step *step)
{
    struct layer *layer = unpack->inner;
    enum format_kind kind = layer->format->kind;
    if (!may_open(unpack, &step->outcome))
        return end_row(unpack, step);
    if (format_is_archive(layer->format)) {
        layer->archive = archive_layer_new(&layer->input, kind, &unpack->file_memory, unpack->settings.stop);
        return layer->archive ? UNPACK_DATA : end_row_without_memory(unpack, step);
    }
    struct source *inside = kind == KIND_COMPRESSED ? open_compressed(unpack, &step->outcome)
                            : kind == KIND_JOURNAL  ? open_journal(unpack, &step->outcome)
                                                    : open_encoded_text(unpack, &step->outcome);
    if (!inside)
        return end_row(unpack, step);
    return push_layer(unpack, inside) ? UNPACK_DATA : end_row_without_memory(unpack, step);
}

/* Telling what a layer is. */

/* Whether the layer is text that the one outside it has made, so that nothing can be inside. */
static bool is_made_text(const struct layer *layer)
{
    return layer->outer && (layer->outer->transcoder || layer->outer->journal);
}

/* A journal's lines are made here, so no option could read them better. */
static enum unpack_event start_row(struct unpack *unpack, struct unpack_step *step)
{
    struct layer *layer = unpack->inner;
    if (!layer->outer || !layer->outer->journal)
        content_check_head(&unpack->settings.options, layer->input.view, &unpack->doubts);
    layer->has_started = true;
    name_row(unpack, step);
    step->starts_row = true;
    return UNPACK_DATA;
}

static void skip_hole(struct unpack *unpack)
{
    struct layer *layer = unpack->inner;
    struct lookahead *input = &layer->input;
    const struct object *object = unpack->settings.object;
    lookahead_consume_zeros(input);
    if (!layer->outer && object && object->is_sized && input->view.size == 0)
        lookahead_seek(input, object_skip_hole(object, input->offset));
    layer->hole_bytes = input->offset;
}

/* One step towards a view of as much of the text's start as must be judged. */
static enum unpack_event approach_text(struct unpack *unpack, struct unpack_step *step)
{
    const struct content_options *options = &unpack->settings.options;
    struct layer *layer = unpack->inner;
    enum fill fill = lookahead_fill(&layer->input, layer->head_bytes);
    if (fill_is_pending(fill))
        return fill == FILL_WAIT ? UNPACK_WAIT : UNPACK_DATA;
    if (content_has_hole(options, layer->input.view)) {
        skip_hole(unpack);
        return UNPACK_DATA;
    }
    layer->head_bytes = content_head_bytes(options, layer->input.view);
    return fill == FILL_LAST || layer->head_bytes <= layer->input.view.size ? start_row(unpack, step)
                                                                            : UNPACK_DATA;
}

static enum unpack_event open_plain(struct unpack *unpack, enum fill fill, struct unpack_step *step)
{
    struct layer *layer = unpack->inner;
    if (layer->claim)
        content_judge_claim(layer->input.view, layer->claim, &unpack->doubts, &step->outcome);
    if (step->outcome.status != STATUS_OK) {
        struct outcome cause = {0};
        if (fill == FILL_LAST)
            lookahead_explain_end(&layer->input, &cause);
        if (cause.status != STATUS_OK)
            step->outcome = cause;
        return end_row(unpack, step);
    }
    if (!unpack->settings.options.encoding || bytes_start_with(layer->input.view, bytes_of(UTF8_MARK)))
        return approach_text(unpack, step);
    layer->format = &given_encoding;
    return open_layer(unpack, step);
}

static bool may_hold_members(const struct format *format)
{
    return format->kind == KIND_COMPRESSED || format_is_archive(format) ||
           format->traits & TRAIT_HIDES_MEMBERS;
}

/* A member that was not asked for has no row, unless a problem hides what is probably an archive. */
static enum unpack_event pass_over_member(struct unpack *unpack, enum fill fill, struct unpack_step *step)
{
    struct layer *layer = unpack->inner;
    struct outcome problem = {0};
    if (fill == FILL_LAST)
        lookahead_explain_end(&layer->input, &problem);
    if (problem.status != STATUS_OK &&
        (problem.status == STATUS_LIMIT ||
         detect_is_archive_name(bytes_first(buffer_bytes(&unpack->member), layer->member_size)))) {
        step->outcome = problem;
        return end_row(unpack, step);
    }
    pop_file(unpack);
    return UNPACK_DATA;
}

/* Sets the layer's format, unless the result is pending. */
static enum fill detect_layer(struct layer *layer)
{
    enum fill fill = layer->is_searched ? zip_stub_search(&layer->zip_search, &layer->input)
                                        : lookahead_fill(&layer->input, DETECT_HEAD_BYTES);
    if (fill_is_pending(fill))
        return fill;
    if (layer->is_searched || is_made_text(layer)) {
        layer->format = layer->is_searched ? layer->zip_search.found : plain;
        return fill;
    }
    const struct format *format = detect_format(layer->input.view, layer->claim);
    layer->is_searched = format == plain && zip_stub_is_possible(layer->input.view, layer->claim);
    layer->format = layer->is_searched ? NULL : format;
    return layer->is_searched ? FILL_AGAIN : fill;
}

/* What lies at a resume point is known, and must not be judged as the start of a file would be. */
static enum unpack_event resume(struct unpack *unpack, struct unpack_step *step)
{
    struct layer *layer = unpack->inner;
    if (!layer->outer) {
        layer->format = &formats[FORMAT_ID_GZIP];
        lookahead_seek(&layer->input, unpack->settings.resume_from->stored_offset);
        return open_layer(unpack, step);
    }
    layer->format = plain;
    return start_row(unpack, step);
}

static enum unpack_event enter_layer(struct unpack *unpack, struct unpack_step *step)
{
    if (unpack->settings.resume_from)
        return resume(unpack, step);
    struct layer *layer = unpack->inner;
    enum fill fill = detect_layer(layer);
    if (fill_is_pending(fill))
        return fill == FILL_WAIT ? UNPACK_WAIT : UNPACK_DATA;
    if (layer->is_unwanted && !may_hold_members(layer->format))
        return pass_over_member(unpack, fill, step);
    layer->is_only_bytes = content_is_taken_as_plain(&unpack->settings.options, layer->format);
    if (is_made_text(layer) || layer->is_only_bytes) {
        layer->format = plain;
        return approach_text(unpack, step);
    }
    return layer->format == plain ? open_plain(unpack, fill, step) : open_layer(unpack, step);
}

/* Giving out content. */

static void check_end_of_text(struct unpack *unpack)
{
    const struct content_options *options = &unpack->settings.options;
    const struct layer *outer = unpack->inner->outer;
    content_check_tail(options, (struct bytes){unpack->tail, unpack->tail_size}, &unpack->doubts);
    if (!options->counts_only_bytes && outer && outer->transcoder && outer->transcoder->has_met_utf8)
        unpack->doubts.fault = TEXT_IS_MIXED;
}

/* A newline shows that the start has misled: it was one long line, or the text has both kinds. */
static enum pull pull_cr_lines(struct unpack *unpack, struct output_buffer output, struct bytes *out)
{
    struct layer *layer = unpack->inner;
    enum fill fill = lookahead_fill(&layer->input, 1);
    if (fill != FILL_READY)
        return fill == FILL_LAST ? PULL_END : pull_after(fill);
    struct bytes text = bytes_first(layer->input.view, output.size);
    line_ends_scan(&layer->line_ends, text);
    if (layer->line_ends.has_newline)
        unpack->doubts.fault = TEXT_MAY_HAVE_CR_LINES;
    line_ends_translate(text, output.data);
    lookahead_consume(&layer->input, text.size);
    *out = (struct bytes){output.data, text.size};
    return PULL_DATA;
}

static enum unpack_event pull_content(struct unpack *unpack, struct output_buffer output,
                                      struct unpack_step *step)
{
    struct lookahead *input = &unpack->inner->input;
    enum pull pull = unpack->doubts.has_cr_lines ? pull_cr_lines(unpack, output, &step->data)
                                                 : lookahead_pull(input, output, &step->data);
    if (pull == PULL_DATA) {
        window_slide((struct output_buffer){unpack->tail, sizeof unpack->tail}, &unpack->tail_size,
                     step->data);
        return UNPACK_DATA;
    }
    if (pull == PULL_WAIT)
        return UNPACK_WAIT;
    lookahead_explain_end(input, &step->outcome);
    check_end_of_text(unpack);
    const struct layer *layer = unpack->inner;
    if (is_stored_gzip(layer->outer) && !layer->is_only_bytes && step->outcome.status == STATUS_OK)
        decoder_finish_points(layer->outer->decoder,
                              text_check_tail((struct bytes){unpack->tail, unpack->tail_size}));
    return end_row(unpack, step);
}

/* A member of an inner archive is named after both. */
static enum unpack_event begin_member(struct unpack *unpack, const struct archive_member *member,
                                      struct unpack_step *step)
{
    struct bytes name = member->name;
    struct layer *archive = unpack->inner;
    buffer_truncate(&unpack->member, archive->member_size);
    if (archive->member_size > 0)
        buffer_add_byte(&unpack->member, '/');
    buffer_add(&unpack->member, bytes_first(name, NAME_BYTES));
    if (name.size > NAME_BYTES)
        buffer_add_text(&unpack->member, "...");
    struct layer *layer = unpack->member.failed ? NULL : push_layer(unpack, member->content);
    if (!layer)
        return end_row_without_memory(unpack, step);
    layer->member_size = unpack->member.size;
    layer->claim = content_claim(&unpack->settings.options, name);
    layer->is_unwanted = !content_wants_member(&unpack->settings.options, name);
    if (member->mtime > 0)
        layer->mtime = member->mtime;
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
    const struct archive_member *member;
    enum archive_step next = archive_layer_next(archive->archive, &member);
    if (next == ARCHIVE_STEP_FOUND)
        return begin_member(unpack, member, step);
    if (next != ARCHIVE_STEP_END)
        return next == ARCHIVE_STEP_WAIT ? UNPACK_WAIT : UNPACK_DATA;
    /* The next step reports the stop, which a lesser problem found earlier would hide. */
    if (stop_check(unpack->settings.stop, NULL))
        return UNPACK_DATA;
    if (!needs_own_row(archive)) {
        pop_file_after(unpack, archive->last_row);
        return UNPACK_DATA;
    }
    step->outcome = *archive_layer_outcome(archive->archive);
    unpack->doubts.lacks_members = unpack->settings.options.members && step->outcome.status == STATUS_OK;
    if (!unpack->doubts.lacks_members || archive->member_size == 0)
        return end_row(unpack, step);
    pop_file(unpack);
    return UNPACK_DATA;
}

/* The first few lines of a slow pipe are still held for detection, and deserve their count. */
static bool holds_plain_start(const struct unpack *unpack)
{
    const struct layer *layer = unpack->inner;
    if (layer->input.view.size == 0 || layer->is_unwanted)
        return false;
    if (layer->format)
        return layer->format == plain;
    return is_made_text(layer) || (layer->input.offset == 0 && !unpack->settings.options.encoding &&
                                   detect_format(layer->input.view, layer->claim) == plain);
}

static enum unpack_event give_up(struct unpack *unpack, struct output_buffer output, struct unpack_step *step)
{
    struct layer *layer = unpack->inner;
    if (holds_plain_start(unpack)) {
        layer->format = plain;
        return layer->has_started ? pull_content(unpack, output, step) : start_row(unpack, step);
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
    step->starts_row = false;
    step->outcome.status = STATUS_OK;
    step->outcome.detail[0] = '\0';
    struct layer *layer = unpack->inner;
    if (!layer)
        return UNPACK_DONE;
    if (stop_check(unpack->settings.stop, NULL))
        return give_up(unpack, output, step);
    if (!layer->format)
        return enter_layer(unpack, step);
    if (layer->archive)
        return advance_archive(unpack, step);
    return layer->has_started ? pull_content(unpack, output, step) : approach_text(unpack, step);
}

struct unpack *unpack_new(struct source *stored, struct bytes name, const struct unpack_settings *settings)
{
    const struct object *object = settings->object;
    struct unpack *unpack = calloc(1, sizeof *unpack);
    if (!unpack || (object && !object_source_init(&unpack->input, object, settings->stop)) ||
        !push_layer(unpack, object ? &unpack->input.source : stored)) {
        unpack_free(unpack);
        return NULL;
    }
    unpack->settings = *settings;
    unpack->file_memory =
        (struct file_memory){.decoders = settings->decoders, .decoder_bytes = settings->limits.decoder_bytes};
    struct layer *layer = unpack->inner;
    layer->claim = content_claim(&settings->options, name);
    layer->mtime = object && object->is_sized ? object->status.modified.tv_sec : 0;
    layer->format = settings->options.is_raw ? plain : NULL;
    layer->has_started = settings->options.is_raw;
    return unpack;
}

void unpack_set_reader(struct unpack *unpack, struct reader *reader)
{
    unpack->input.reader = reader;
}

bool unpack_is_ready(struct unpack *unpack, uint64_t likely_end, struct waiter *waiter)
{
    unpack->input.likely_end = likely_end;
    return !unpack->inner || object_source_is_ready(&unpack->input, waiter);
}

struct content_doubts unpack_doubts(const struct unpack *unpack)
{
    return unpack->doubts;
}

void unpack_free(struct unpack *unpack)
{
    if (!unpack)
        return;
    while (unpack->inner)
        pop_layer(unpack);
    object_source_fini(&unpack->input);
    buffer_fini(&unpack->member);
    free(unpack);
}
