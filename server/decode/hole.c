/* Finds the end of a hole. Runs on any thread. */
#include "server/decode/hole.h"

#include <errno.h>
#include <stdalign.h>
#include <unistd.h>

#include "server/match/nul_run.h"

#define READ_BYTES (64 * KIB)
/* From the cache, this takes about one turn of a worker. */
#define STEP_BYTES (8 * MIB)

uint64_t hole_skip_sparse(const struct file *file, uint64_t from)
{
    /* Other processes may share the offset of standard input. */
    off_t before = lseek(file->descriptor, 0, SEEK_CUR);
    off_t data = lseek(file->descriptor, (off_t)from, SEEK_DATA);
    if (data < 0)
        return errno == ENXIO ? file->end : from;
    (void)lseek(file->descriptor, before, SEEK_SET);
    return (uint64_t)data < file->end ? (uint64_t)data : file->end;
}

uint64_t hole_skip(const struct file *file, uint64_t from, struct outcome *outcome)
{
    alignas(FILE_DIRECT_ALIGNMENT) uint8_t block[READ_BYTES];
    uint64_t at = hole_skip_sparse(file, from);
    for (uint64_t step_end = at + STEP_BYTES; at < file->end && at < step_end;) {
        uint64_t start = at - at % FILE_DIRECT_ALIGNMENT;
        size_t need = file->end - start < sizeof block ? file->end - start : sizeof block;
        if (file_read_at(file, (struct output_buffer){block, sizeof block}, start, 0, need, outcome) < need)
            break;
        at += nul_run_size(bytes_after((struct bytes){block, need}, at - start));
        if (at < start + need)
            break;
    }
    return at;
}
