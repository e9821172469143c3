/* The process's supply of file descriptors. For the main thread, at the start. */
#ifndef HAYRAKE_NET_DESCRIPTORS_H
#define HAYRAKE_NET_DESCRIPTORS_H

#include <stdint.h>
#include <uv.h>

/* Opens /dev/null in place of a closed standard stream, or the log would go to whatever got its number. */
void descriptors_fill_standard(void);

/* Raises the limit as far as is allowed, and returns it. */
uint64_t descriptors_raise_limit(void);

/* Makes libuv size its table for `count` descriptors now, since it aborts when it cannot grow it later. */
void descriptors_reserve_watchers(uv_loop_t *loop, uint64_t count);

#endif
