/* Random ids. Runs on any thread. */
#include "server/daemon/ops/random_id.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/random.h>

bool random_id_make(char id[static RANDOM_ID_BYTES], struct error *error)
{
    uint64_t random[2];
    if (getrandom(random, sizeof random, 0) != sizeof random)
        return error_set(error, "no random bytes for an id: %s", strerror(errno));
    (void)snprintf(id, RANDOM_ID_BYTES, "%016" PRIx64 "%016" PRIx64, random[0], random[1]);
    return true;
}
