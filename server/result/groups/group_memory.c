/* Reserves and allocates a table's memory. Runs on the thread that holds the table. */
#include "server/result/groups/group_memory.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "proto/base/text.h"

/* A table reserves an eighth more than it needs, so that it seldom comes back, but never more than this. */
#define MAX_SPARE_BYTES (256 * KIB)
/* One that holds no more than this reserves nothing, which spares each small file the shared counters. */
#define UNRESERVED_BYTES (4 * KIB)
#define SMALL_PAGE_BYTES (4 * KIB)

static uint64_t spare_for(uint64_t used)
{
    return used / 8 < MAX_SPARE_BYTES ? used / 8 : MAX_SPARE_BYTES;
}

static enum groups_failure cover(struct group_memory *memory, uint64_t needed)
{
    struct reservation *reserved = &memory->reserved;
    if (needed <= UNRESERVED_BYTES || needed <= reserved->bytes ||
        reservation_resize(reserved, needed + spare_for(needed)))
        return GROUPS_OK;
    return reserved->refuser == reserved->quota ? GROUPS_OVER_LIMIT : GROUPS_NO_MEMORY;
}

/* What was freed goes back even while the table grows, since the quota must count it as the allocator's. */
static void give_back(struct group_memory *memory)
{
    uint64_t reserved = memory->reserved.bytes,
             rest = reserved > memory->freed ? reserved - memory->freed : 0;
    if (reserved <= memory->used + 2 * spare_for(memory->used) && memory->freed < MAX_SPARE_BYTES)
        return;
    (void)reservation_resize(&memory->reserved, rest < memory->used ? rest : memory->used);
    memory->freed = 0;
}

/* A large table is read all over, so huge pages spare it most misses of the TLB, and most faults. Its memory
 * also goes back to the system as soon as it is freed. */
static bool is_mapped(size_t size)
{
    return size % GROUP_MEMORY_HUGE_BYTES == 0 && size > 0;
}

static void *allocate(size_t size)
{
    if (!is_mapped(size))
        return calloc(1, size);
    size_t slack = GROUP_MEMORY_HUGE_BYTES;
    char *start = mmap(NULL, size + slack, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED)
        return NULL;
    size_t before = -(uintptr_t)start % GROUP_MEMORY_HUGE_BYTES;
    if (before > 0)
        (void)munmap(start, before);
    (void)munmap(start + before + size, slack - before);
    (void)madvise(start + before, size, MADV_HUGEPAGE);
    return start + before;
}

void *group_memory_allocate(struct group_memory *memory, size_t size)
{
    enum groups_failure failure = cover(memory, memory->used + size);
    void *block = failure == GROUPS_OK ? allocate(size) : NULL;
    if (block) {
        memory->used += size;
        return block;
    }
    group_memory_fail(memory, failure == GROUPS_OK ? GROUPS_NO_MEMORY : failure);
    give_back(memory);
    return NULL;
}

/* A fresh page that is read first faults again when it is written, and that interrupts every other thread to
 * flush its TLB. So each page is written here. */
void *group_memory_allocate_slots(struct group_memory *memory, size_t size)
{
    uint8_t *slots = group_memory_allocate(memory, size);
    volatile uint8_t *bytes = slots;
    for (size_t at = 0; slots && at < size;
         at += SMALL_PAGE_BYTES - (uintptr_t)(slots + at) % SMALL_PAGE_BYTES)
        bytes[at] = 0;
    return slots;
}

void group_memory_free(struct group_memory *memory, void *block, size_t size)
{
    if (!block)
        return;
    if (is_mapped(size))
        (void)munmap(block, size);
    else
        free(block);
    memory->used -= size;
    memory->freed += size;
    give_back(memory);
}

bool group_memory_check(const struct group_memory *memory, const char *holders, struct outcome *outcome)
{
    struct error shortage;
    if (memory->failure == GROUPS_NO_MEMORY)
        error_write(&shortage, "%s need more memory than is left; raise --max-memory", holders);
    if (memory->failure == GROUPS_OVER_LIMIT)
        outcome_set(outcome, STATUS_LIMIT, "%s need more than %s; raise --max-group-memory", holders,
                    excerpt_of_size(memory->reserved.quota->limit_bytes).text);
    else if (memory->failure == GROUPS_NO_MEMORY)
        outcome_set_shortage(outcome, shortage.text);
    else if (memory->failure != GROUPS_OK)
        outcome_set_errno(outcome, ENOMEM);
    return memory->failure == GROUPS_OK;
}
