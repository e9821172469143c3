/* How an object is known again. Runs on any worker. */
#include "server/input/identity.h"

#include <sys/param.h>

#include "proto/base/hash.h"
#include "server/system/clock.h"

#define SETTLE_SECONDS 2 /* the coarsest timestamps in use, FAT's */
#define SAMPLE_BYTES (4 * KIB)
#define SPREAD_SAMPLES 6

bool object_digest(const struct object *object, uint64_t size, uint64_t *digest)
{
    uint64_t pages = (size + SAMPLE_BYTES - 1) / SAMPLE_BYTES;
    /* The last page may hold a single byte, so the one before it is taken too. */
    uint64_t end_start = pages > 2 ? pages - 2 : 0, stride = end_start / SPREAD_SAMPLES + 1;
    *digest = size;
    struct outcome outcome = {0};
    for (uint64_t page = 0; page < pages && outcome.status == STATUS_OK;
         page = page < end_start ? MIN(page + stride, end_start) : page + 1) {
        uint8_t sample[SAMPLE_BYTES];
        struct output_buffer room = {sample, MIN(size - page * SAMPLE_BYTES, SAMPLE_BYTES)};
        *digest = hash_of(object_read(object, page * SAMPLE_BYTES, room, &outcome), *digest);
    }
    return outcome.status == STATUS_OK;
}

static bool has_settled(struct timespec changed)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    now.tv_sec -= SETTLE_SECONDS;
    return clock_compare(changed, now) < 0;
}

bool object_identity_growing(struct object_identity *identity, const struct object *object)
{
    *identity = (struct object_identity){object->status.id, .born_ns = object_birth_ns(object)};
    return object->is_whole;
}

bool object_identity_unchanged(struct object_identity *identity, const struct object *object,
                               bool is_append_only)
{
    const struct object_status *status = &object->status;
    *identity = (struct object_identity){status->id, .size = status->size, .modified = status->modified};
    if (object->is_remote)
        return true;
    if (!object->is_whole || !has_settled(status->modified))
        return false;
    if (is_append_only) {
        identity->born_ns = object_birth_ns(object);
        return object_digest(object, object->size, &identity->digest);
    }
    identity->changed = status->changed;
    return has_settled(status->changed);
}
