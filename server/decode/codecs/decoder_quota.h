/* How decoders share their part of the memory quota, and when a file may wait for it. Their quota is safe on
 * any thread; the rest belongs to the thread that decodes their file. */
#ifndef HAYRAKE_DECODE_CODECS_DECODER_QUOTA_H
#define HAYRAKE_DECODE_CODECS_DECODER_QUOTA_H

#include "proto/base/quota.h"

struct decoder_quota {
    struct quota quota; /* --decoder-budget */

    /* Private. The lock is held for every change, so that a file decides on figures that agree. */
    pthread_mutex_t lock;
    uint64_t idle_bytes; /* what is held by files that wait for more */
};

/* `parent` may be NULL. */
void decoder_quota_init(struct decoder_quota *decoders, struct quota *parent, uint64_t limit_bytes);
void decoder_quota_fini(struct decoder_quota *decoders);

/* What the decoders of one file hold. Zeroed, apart from the first two fields, before first use. */
struct file_memory {
    struct decoder_quota *decoders;
    uint64_t decoder_bytes;  /* --max-decoder-memory, for each decoder */
    unsigned blocking_calls; /* libarchive calls under way, which cannot be left to wait */

    /* Private. */
    struct reservation held;
    uint64_t idle_bytes;
};

/* What one decoder holds. */
struct decoder_memory {
    struct file_memory *file_memory;
    uint64_t bytes;
};

enum grant {
    GRANT_GIVEN,
    GRANT_WAIT,   /* what it held was released; ask again when quota_releases() is woken */
    GRANT_REFUSED /* `outcome` is `limit` */
};

/* Grows it to `bytes` for the decoder of the format `name`. */
enum grant decoder_memory_require(struct decoder_memory *memory, uint64_t bytes, const char *name,
                                  struct outcome *outcome);

/* Grows it to `bytes` for work that only saves time, if that leaves most of the decoders' quota free. */
bool decoder_memory_try_spare(struct decoder_memory *memory, uint64_t bytes);

void decoder_memory_release(struct decoder_memory *memory);

#endif
