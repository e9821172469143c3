/* What is known of a file or member apart from its bytes. */
#ifndef HAYRAKE_EXECUTE_CONTENT_H
#define HAYRAKE_EXECUTE_CONTENT_H

#include "proto/base/bytes.h"

/* It borrows its names. */
struct content {
    struct bytes path;
    struct bytes member; /* data is NULL unless it is an archive member */
    int64_t modified_s;  /* 0 if it has no mtime, as a pipe has none */
    bool is_growing;     /* more may follow its sample, however short that is */
};

#endif
