/* How a file is known again. Runs on any worker. */
#include "server/store/file_identity.h"

#include "server/system/clock.h"
#include "server/system/hash.h"

#define SETTLE_SECONDS 2 /* the coarsest timestamps in use, FAT's */
#define SAMPLE_BYTES FILE_DIRECT_ALIGNMENT
#define SPREAD_SAMPLES 6

static bool add_sample(const struct file *file, uint64_t page, uint64_t size, uint64_t *digest)
{
    _Alignas(FILE_DIRECT_ALIGNMENT) uint8_t room[SAMPLE_BYTES];
    uint64_t offset = page * SAMPLE_BYTES;
    size_t need = size - offset < SAMPLE_BYTES ? size - offset : SAMPLE_BYTES;
    struct outcome outcome = {0};
    if (file_read_at(file, (struct output_buffer){room, sizeof room}, offset, 0, need, &outcome) < need)
        return false;
    *digest = hash_of((struct bytes){room, need}, *digest);
    return true;
}

bool file_digest(const struct file *file, uint64_t size, uint64_t *digest)
{
    uint64_t pages = (size + SAMPLE_BYTES - 1) / SAMPLE_BYTES;
    /* The last page may hold a single byte, so the one before it is taken too. */
    uint64_t end_start = pages > 2 ? pages - 2 : 0, stride = end_start / SPREAD_SAMPLES + 1;
    *digest = size;
    for (uint64_t page = 0; page < end_start; page += stride) {
        if (!add_sample(file, page, size, digest))
            return false;
    }
    for (uint64_t page = end_start; page < pages; page++) {
        if (!add_sample(file, page, size, digest))
            return false;
    }
    return true;
}

static bool has_settled(struct timespec changed)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    now.tv_sec -= SETTLE_SECONDS;
    return clock_compare(changed, now) < 0;
}

static bool identify(struct file_identity *identity, const struct file *file)
{
    *identity = (struct file_identity){.device = file->opened.st_dev, .inode = file->opened.st_ino};
    return file->is_sized && file->start == 0;
}

bool file_identity_growing(struct file_identity *identity, const struct file *file)
{
    if (!identify(identity, file))
        return false;
    struct timespec born;
    if (file_birth_time(file->descriptor, false, &born)) {
        identity->born[0] = born.tv_sec;
        identity->born[1] = born.tv_nsec;
    }
    return true;
}

bool file_identity_unchanged(struct file_identity *identity, const struct file *file, bool is_append_only)
{
    const struct stat *status = &file->opened;
    if (!has_settled(status->st_mtim) || !(is_append_only ? file_identity_growing : identify)(identity, file))
        return false;
    identity->size = (uint64_t)status->st_size;
    identity->modified[0] = status->st_mtim.tv_sec;
    identity->modified[1] = status->st_mtim.tv_nsec;
    if (is_append_only)
        return file_digest(file, file->end, &identity->digest);
    identity->changed[0] = status->st_ctim.tv_sec;
    identity->changed[1] = status->st_ctim.tv_nsec;
    return has_settled(status->st_ctim);
}
