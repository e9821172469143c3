/* How decoders share their part of the memory quota. Runs on any worker. */
#include "server/decode/codecs/decoder_quota.h"

#include "proto/base/invariant.h"
#include "proto/base/text.h"

/* Optional memory fits in this part of the decoders' quota, so that it does not crowd out what a decoder must
 * have. */
#define SPARE_PART 4
/* While files that wait hold more than this part, no other begins, or they would pile up until none fits. */
#define IDLE_PART 8

void decoder_quota_init(struct decoder_quota *decoders, struct quota *parent, uint64_t limit_bytes)
{
    *decoders = (struct decoder_quota){.lock = PTHREAD_MUTEX_INITIALIZER};
    quota_init(&decoders->quota, parent, "--decoder-budget", limit_bytes);
}

void decoder_quota_fini(struct decoder_quota *decoders)
{
    INVARIANT(decoders->idle_bytes == 0);
    quota_fini(&decoders->quota);
    pthread_mutex_destroy(&decoders->lock);
}

static struct decoder_quota *lock_decoders(struct file_memory *file_memory)
{
    file_memory->held.quota = &file_memory->decoders->quota;
    pthread_mutex_lock(&file_memory->decoders->lock);
    return file_memory->decoders;
}

static void unlock_decoders(struct decoder_quota *decoders)
{
    INVARIANT(decoders->idle_bytes <= decoders->quota.used_bytes);
    pthread_mutex_unlock(&decoders->lock);
}

static void set_idle(struct file_memory *file_memory, uint64_t bytes)
{
    struct decoder_quota *decoders = file_memory->decoders;
    bool has_fallen = bytes < file_memory->idle_bytes;
    decoders->idle_bytes += bytes - file_memory->idle_bytes;
    file_memory->idle_bytes = bytes;
    if (has_fallen)
        wait_list_wake(quota_releases(&decoders->quota));
}

/* A file may wait only for what other decoders hold, since memory outside the decoders' quota may be kept
 * until this very file is done. If it holds memory itself, its need must also fit beside all that waiting
 * files hold. So the last one to wait can always go on, and there is no deadlock. */
static bool start_waiting(struct file_memory *file_memory, uint64_t bytes)
{
    struct decoder_quota *decoders = file_memory->decoders;
    uint64_t held = file_memory->held.bytes;
    uint64_t idle = held > 0 ? decoders->idle_bytes - file_memory->idle_bytes + held : 0;
    uint64_t room = quota_room(&decoders->quota, held + bytes);
    bool may_wait = file_memory->blocking_calls == 0 && bytes <= room && idle <= room - bytes;
    set_idle(file_memory, may_wait ? held : 0);
    return may_wait;
}

static bool must_let_others_finish(const struct file_memory *file_memory, uint64_t bytes)
{
    uint64_t capacity = quota_capacity(&file_memory->decoders->quota);
    return file_memory->held.bytes == 0 && file_memory->blocking_calls == 0 && bytes <= capacity &&
           file_memory->decoders->idle_bytes > capacity / IDLE_PART;
}

static bool resize(struct decoder_memory *memory, uint64_t bytes,
                   bool (*reserve)(struct reservation *, uint64_t))
{
    struct file_memory *file_memory = memory->file_memory;
    INVARIANT(memory->bytes <= file_memory->held.bytes);
    if (bytes == memory->bytes)
        return true;
    if (!reserve(&file_memory->held, file_memory->held.bytes - memory->bytes + bytes))
        return false;
    set_idle(file_memory, 0);
    memory->bytes = bytes;
    return true;
}

static enum grant require(struct decoder_memory *memory, uint64_t bytes, const char *name,
                          struct outcome *outcome)
{
    struct file_memory *file_memory = memory->file_memory;
    if (must_let_others_finish(file_memory, bytes))
        return GRANT_WAIT;
    if (resize(memory, bytes, reservation_resize))
        return GRANT_GIVEN;
    (void)resize(memory, 0, reservation_resize);
    if (start_waiting(file_memory, bytes))
        return GRANT_WAIT;
    (void)reservation_fail(&file_memory->held, name, bytes, outcome);
    return GRANT_REFUSED;
}

enum grant decoder_memory_require(struct decoder_memory *memory, uint64_t bytes, const char *name,
                                  struct outcome *outcome)
{
    struct file_memory *file_memory = memory->file_memory;
    if (bytes > file_memory->decoder_bytes) {
        outcome_set(outcome, STATUS_LIMIT, "%s needs %s of memory, more than --max-decoder-memory (%s)", name,
                    excerpt_of_size(bytes).text, excerpt_of_size(file_memory->decoder_bytes).text);
        return GRANT_REFUSED;
    }
    if (bytes <= memory->bytes)
        return GRANT_GIVEN;
    struct decoder_quota *decoders = lock_decoders(file_memory);
    enum grant grant = require(memory, bytes, name, outcome);
    unlock_decoders(decoders);
    return grant;
}

bool decoder_memory_try_spare(struct decoder_memory *memory, uint64_t bytes)
{
    if (bytes <= memory->bytes)
        return true;
    struct decoder_quota *decoders = lock_decoders(memory->file_memory);
    bool is_given =
        bytes <= memory->file_memory->decoder_bytes &&
        decoders->quota.used_bytes + bytes - memory->bytes <= quota_capacity(&decoders->quota) / SPARE_PART &&
        resize(memory, bytes, reservation_try_spare);
    unlock_decoders(decoders);
    return is_given;
}

void decoder_memory_release(struct decoder_memory *memory)
{
    if (memory->bytes == 0)
        return;
    struct decoder_quota *decoders = lock_decoders(memory->file_memory);
    (void)resize(memory, 0, reservation_resize);
    unlock_decoders(decoders);
}
