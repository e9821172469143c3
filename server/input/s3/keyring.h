/* Keeps credentials fresh. It seeks them on a thread of its own when they are first wanted, and again before
 * they expire. Safe on any thread, and private to this folder. */
#ifndef HAYRAKE_INPUT_S3_KEYRING_H
#define HAYRAKE_INPUT_S3_KEYRING_H

#include "server/input/s3/credentials.h"

struct keyring;

/* `on_change` is called on its thread whenever a search has ended. NULL on failure. */
struct keyring *keyring_new(void (*on_change)(void *context), void *context, struct error *error);
void keyring_free(struct keyring *keyring);

/* Zeroed before first use. */
struct keyring_copy {
    struct credentials credentials;
    uint64_t generation;
};

enum keyring_state {
    KEYRING_READY,
    KEYRING_SEEKING,
    KEYRING_FAILED
};

/* Brings `copy` up to date if it is ready, and sets `error` if it has failed. */
enum keyring_state keyring_take(struct keyring *keyring, struct keyring_copy *copy, struct error *error);
/* The store has refused the credentials of that generation. Whether others may come. */
bool keyring_refuse(struct keyring *keyring, uint64_t generation);

#endif
