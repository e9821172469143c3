/* The runs of NULs that truncation and crashes leave in a log. */
#ifndef HAYRAKE_BASE_NUL_RUN_H
#define HAYRAKE_BASE_NUL_RUN_H

#include "proto/base/bytes.h"

/* How many NULs `data` starts with. */
static inline size_t nul_run_size(struct bytes data)
{
    static const uint8_t nuls[256];
    size_t size = 0;
    while (data.size - size >= sizeof nuls && data.data[size] == 0 &&
           memcmp(data.data + size, nuls, sizeof nuls) == 0)
        size += sizeof nuls;
    while (size < data.size && data.data[size] == 0)
        size++;
    return size;
}

#endif
