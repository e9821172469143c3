/* A worker's own way to read files. */
#ifndef HAYRAKE_INPUT_READER_H
#define HAYRAKE_INPUT_READER_H

/* In the order of IO_MODE_CHOICES. */
enum io_mode {
    IO_AUTO,
    IO_URING,
    IO_PREAD,
    IO_MMAP
};
#define IO_MODE_CHOICES "auto|uring|pread|mmap"

#endif
