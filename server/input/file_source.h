/* A file as a source, read from start to end into memory of its own, so that it can move between workers. */
#ifndef HAYRAKE_INPUT_FILE_SOURCE_H
#define HAYRAKE_INPUT_FILE_SOURCE_H

#include "server/input/reader.h"
#include "server/system/stop.h"

struct file_source {
    struct source source;
    struct reader *reader; /* of the worker that pulls; set it before each turn */

    const struct file *file;
    struct stop *stop;
    struct output_buffer buffer;
    uint64_t position; /* from the file's start */
};

/* Borrows `file` and `stop`. False when out of memory; file_source_fini() is safe either way. */
bool file_source_init(struct file_source *input, const struct file *file, struct stop *stop);
void file_source_fini(struct file_source *input);

#endif
