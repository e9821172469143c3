/* Writing to a descriptor that may take a part at a time. */
#ifndef HAYRAKE_SYSTEM_WRITE_H
#define HAYRAKE_SYSTEM_WRITE_H

#include "proto/base/bytes.h"

/* Writes all of `bytes`, waiting if the descriptor does not block. Returns 0 or an errno value. */
int write_all(int fd, struct bytes bytes);

#endif
