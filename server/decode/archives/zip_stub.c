/* Finds a zip that does not start its file. Runs on the worker that opens or decodes the file. */
#include "server/decode/archives/zip_stub.h"

#include "server/decode/archives/zip_directory.h"
#include "server/decode/detect/detect.h"
#include "server/decode/detect/signatures.h"

/* How far a stream is searched. Scripts that start a jar have up to some 30 KiB. */
#define LONGEST_STUB_BYTES (256 * KIB)

bool zip_stub_is_possible(struct bytes head, const struct format *claim)
{
    return claim == &formats[FORMAT_ID_ZIP] || signature_is_script(head) || signature_is_program(head);
}

static uint64_t tail_offset(uint64_t size)
{
    return size > ZIP_TAIL_BYTES ? size - ZIP_TAIL_BYTES : 0;
}

/* A program or other binary data may hold a zip as one resource among many, so only text is a sure stub. */
static bool find_header_after_text(struct bytes head, size_t *offset)
{
    return signature_find_zip_header(head, offset) && !memchr(head.data, 0, *offset);
}

/* A read that fails is left for the search to report. */
static bool may_end_in_zip(const struct object *object)
{
    uint8_t room[ZIP_TAIL_BYTES];
    uint64_t offset = tail_offset(object->size);
    struct outcome outcome = {0};
    struct bytes tail =
        object_read(object, offset, (struct output_buffer){room, object->size - offset}, &outcome);
    return outcome.status != STATUS_OK || zip_find_end(tail, offset, &(struct zip_end){0});
}

bool zip_stub_is_likely(const struct object *object, struct bytes head, const struct format *claim)
{
    size_t offset;
    struct zip_end end;
    if (claim == &formats[FORMAT_ID_ZIP] || find_header_after_text(head, &offset))
        return true;
    if (head.size < object->size)
        return may_end_in_zip(object);
    return zip_find_end(bytes_after(head, tail_offset(head.size)), tail_offset(head.size), &end);
}

static enum fill look_at_head(struct zip_search *search, struct lookahead *input)
{
    search->has_early_header =
        find_header_after_text(bytes_first(input->view, DETECT_HEAD_BYTES), &search->header_offset);
    search->is_program = signature_is_program(input->view);
    search->place = input->source->seek ? SEARCH_AT_TAIL : SEARCH_IN_STREAM;
    if (search->place == SEARCH_AT_TAIL)
        lookahead_seek(input, tail_offset(input->source->size));
    else if (search->is_program)
        search->found = &formats[FORMAT_ID_PLAIN];
    return FILL_AGAIN;
}

static const struct format *judge_tail(const struct zip_search *search, struct bytes tail, uint64_t offset)
{
    struct zip_end end;
    if (!zip_find_end(tail, offset, &end))
        return search->has_early_header ? NULL : &formats[FORMAT_ID_PLAIN];
    if (end.is_split)
        return &formats[FORMAT_ID_SPLIT_ZIP];
    /* The directory at the end knows nothing of another zip before its own. */
    if (search->has_early_header && search->header_offset < end.start_offset)
        return NULL;
    return &formats[end.entries > 0 ? FORMAT_ID_ZIP : FORMAT_ID_PLAIN];
}

static enum fill look_at_tail(struct zip_search *search, struct lookahead *input)
{
    size_t size = (size_t)(input->source->size - input->offset);
    enum fill fill = lookahead_fill(input, size);
    if (fill_is_pending(fill))
        return fill;
    search->found = judge_tail(search, bytes_first(input->view, size), input->offset);
    search->place = SEARCH_IN_STREAM;
    lookahead_seek(input, 0);
    return FILL_AGAIN;
}

static enum fill look_along_stream(struct zip_search *search, struct lookahead *input)
{
    enum fill fill = lookahead_fill(input, LONGEST_STUB_BYTES);
    if (fill_is_pending(fill))
        return fill;
    size_t offset;
    bool is_found = find_header_after_text(bytes_first(input->view, LONGEST_STUB_BYTES), &offset);
    search->found = &formats[is_found ? FORMAT_ID_ZIP : FORMAT_ID_PLAIN];
    if (is_found)
        lookahead_consume(input, offset);
    return fill;
}

enum fill zip_stub_search(struct zip_search *search, struct lookahead *input)
{
    if (search->found)
        return lookahead_fill(input, DETECT_HEAD_BYTES);
    if (search->place == SEARCH_AT_HEAD)
        return look_at_head(search, input);
    return search->place == SEARCH_AT_TAIL ? look_at_tail(search, input) : look_along_stream(search, input);
}
