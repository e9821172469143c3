/* A file as a source. Runs on the worker that pulls it. */
#include "server/input/file_source.h"

#include <stdlib.h>

/* Small enough to stay in the CPU's cache beside the decoder's window and its output. */
#define CACHED_BUFFER_BYTES (128 * KIB)

static enum pull pull_sized(struct source *source, struct output_buffer room, struct bytes *out)
{
    (void)room;
    struct file_source *input = (struct file_source *)source;
    const struct file *file = input->file;
    if (source->outcome.status != STATUS_OK || input->position >= source->size ||
        stop_check(input->stop, &source->outcome))
        return PULL_END;
    *out = reader_read(input->reader, file, input->buffer, file->start + input->position, file->end,
                       &source->outcome);
    input->position += out->size;
    /* Checked before the last piece is given out, since its taker may never ask for the end. */
    if (input->position == source->size)
        (void)file_verify(file, &source->outcome);
    return out->size > 0 ? PULL_DATA : PULL_END;
}

static void seek(struct source *source, uint64_t offset)
{
    ((struct file_source *)source)->position = offset;
}

static enum pull pull_stream(struct source *source, struct output_buffer room, struct bytes *out)
{
    (void)room;
    struct file_source *input = (struct file_source *)source;
    *out = (struct bytes){input->buffer.data, 0};
    /* The end is remembered, since a terminal would go on after it. */
    if (input->position == UINT64_MAX || stop_check(input->stop, &source->outcome) ||
        !file_read_stream(input->file->descriptor, input->buffer, true, &out->size, &source->outcome)) {
        input->position = UINT64_MAX;
        return PULL_END;
    }
    return PULL_DATA;
}

bool file_source_init(struct file_source *input, const struct file *file, struct stop *stop)
{
    *input = (struct file_source){.file = file, .stop = stop, .source.pull = pull_stream};
    if (file->is_sized)
        input->source = (struct source){.pull = pull_sized, .seek = seek, .size = file->end - file->start};
    input->buffer.size = file->is_direct ? READER_BUFFER_BYTES : CACHED_BUFFER_BYTES;
    input->buffer.data = aligned_alloc(FILE_DIRECT_ALIGNMENT, input->buffer.size);
    return input->buffer.data != NULL;
}

void file_source_fini(struct file_source *input)
{
    free(input->buffer.data);
}
