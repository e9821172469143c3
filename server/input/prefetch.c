/* Gives a remote object its memory, and keeps a reader's window full. Runs on workers. */
#include "server/input/prefetch.h"

#include <sys/param.h>

#include "server/input/remote_object.h"

/* Fetching ahead only saves time, so it takes only memory that is spare. But under the tightest bounds none
 * is, and objects would then come one at a time. */
#define SURE_BUDGET_BYTES (3 * MIB)

/* Beside the windows, it holds its start and a sample. */
static uint64_t memory_bytes(const struct remote_object *remote, uint64_t window_bytes, size_t windows)
{
    return MIN(remote->question.version.size, windows * window_bytes + 2 * PREFETCH_SMALL_BYTES);
}

/* It looks first, since a refusal would count as a shortage of memory. */
static bool take_from_budget(struct remote_object *remote, uint64_t bytes)
{
    const struct quota *budget = &remote->fetching->fetcher->budget;
    uint64_t total = budget->used_bytes + bytes - remote->memory.bytes;
    return total <= budget->limit_bytes &&
           (total <= SURE_BUDGET_BYTES ? reservation_resize : reservation_try_spare)(&remote->memory, bytes);
}

/* A job whose reader has paused may hold all of the budget for hours. So each job may have one window beside
 * it. An urgent object goes past that too, and makes do with the least window if memory is short. */
static bool admit(struct remote_object *remote, bool is_urgent)
{
    struct fetching *fetching = remote->fetching;
    uint64_t window_bytes = fetching->fetcher->window_bytes, bytes = memory_bytes(remote, window_bytes, 1);
    remote->memory.quota = &fetching->fetcher->budget;
    if (!take_from_budget(remote, bytes)) {
        remote->memory.quota = NULL;
        bool has_room = (is_urgent || fetching->own_bytes + bytes <= window_bytes) &&
                        reservation_try_spare(&remote->memory, bytes);
        if (!has_room && !is_urgent)
            return false;
        window_bytes = has_room ? window_bytes : FETCHER_LEAST_WINDOW_BYTES;
        (void)reservation_record(&remote->memory, memory_bytes(remote, window_bytes, 1));
        fetching->own_bytes += remote->memory.bytes;
    }
    remote->window_bytes = window_bytes;
    return true;
}

/* With the lock held. An object that is outside the budget moves there to grow. */
static bool grow(struct remote_object *remote, size_t windows)
{
    uint64_t bytes = memory_bytes(remote, remote->window_bytes, windows);
    if (bytes <= remote->memory.bytes)
        return true;
    if (remote->memory.quota)
        return take_from_budget(remote, bytes);
    struct reservation outside = remote->memory;
    remote->memory = (struct reservation){.quota = &remote->fetching->fetcher->budget};
    if (!take_from_budget(remote, bytes)) {
        remote->memory = outside;
        return false;
    }
    remote->fetching->own_bytes -= outside.bytes;
    reservation_release(&outside);
    return true;
}

static bool wait_for_admission(struct remote_object *remote, bool is_urgent, struct waiter *waiter)
{
    struct wait_list *room = &remote->fetching->fetcher->room;
    while (!stop_check(remote->fetching->stop, NULL) && !admit(remote, is_urgent)) {
        if (!wait_list_add(room, waiter))
            return false;
    }
    wait_list_remove(room, waiter);
    return true;
}

bool prefetch_start(const struct object *object, struct fetch_plan plan, struct waiter *waiter)
{
    struct remote_object *remote = object->remote;
    if (remote->window_bytes == 0 && !wait_for_admission(remote, plan.is_urgent, waiter))
        return false;
    bool takes_all = object->size <= remote_part_bytes(remote) && !plan.needs_only_start;
    return prefetch_advance(&remote->start, object,
                            (struct byte_range){0, takes_all ? object->size : PREFETCH_SMALL_BYTES},
                            waiter) > 0;
}

bool prefetch_lacks_memory(const struct object *object)
{
    return object->remote->window_bytes == 0;
}

bool prefetch_admits_readers(const struct object *object, size_t count)
{
    struct remote_object *remote = object->remote;
    if (!object->is_remote)
        return true;
    pthread_mutex_lock(&remote->lock);
    bool has_room = grow(remote, count * remote->depth);
    pthread_mutex_unlock(&remote->lock);
    return has_room;
}

void prefetch_deepen(const struct object *object, size_t readers)
{
    struct remote_object *remote = object->remote;
    pthread_mutex_lock(&remote->lock);
    while (remote->depth < PREFETCH_MAX_DEPTH && grow(remote, readers * (remote->depth + 1)))
        remote->depth++;
    pthread_mutex_unlock(&remote->lock);
}

uint64_t prefetch_seek_bytes(const struct object *object)
{
    const struct remote_object *remote = object->remote;
    if (!object->is_remote || (remote->start.count > 0 && remote->start.parts[0]->range.to == object->size))
        return 0;
    return remote_part_bytes(remote);
}

static bool holds(const struct prefetch *prefetch, const struct part *part)
{
    for (size_t i = 0; i < prefetch->count; i++) {
        if (prefetch->parts[i] == part)
            return true;
    }
    return false;
}

/* The part at `offset` for a window that has `room_bytes` left, or NULL if the window ends here. Past the
 * range it only keeps what it has, for a reader that has stepped back a little. */
static struct part *next_part(const struct prefetch *prefetch, uint64_t offset, uint64_t to,
                              uint64_t room_bytes)
{
    struct remote_object *remote = prefetch->remote;
    struct part *part = remote_find_part(remote, offset);
    if (part) {
        bool is_wanted = offset < to || holds(prefetch, part);
        return is_wanted && byte_range_size(part->range) <= room_bytes ? part : NULL;
    }
    if (offset >= to)
        return NULL;
    struct byte_range gap = remote_gap(remote, offset, MIN(to - offset, remote_part_bytes(remote)));
    return byte_range_size(gap) <= room_bytes ? remote_new_part(remote, gap) : NULL;
}

static void stop_waiting(struct prefetch *prefetch)
{
    if (prefetch->waiter)
        s3_request_forget(prefetch->parts[0]->request, prefetch->waiter);
    prefetch->waiter = NULL;
}

/* With the lock held. */
static void drop_parts_before(struct prefetch *prefetch, uint64_t offset)
{
    size_t kept = 0;
    for (size_t i = 0; i < prefetch->count; i++) {
        if (prefetch->parts[i]->range.to <= offset)
            remote_release_part(prefetch->remote, prefetch->parts[i]);
        else
            prefetch->parts[kept++] = prefetch->parts[i];
    }
    prefetch->count = kept;
}

/* Fills the window for the range, which may be empty. Nothing may be waiting for it. */
static void move_window(struct prefetch *prefetch, struct byte_range range)
{
    struct remote_object *remote = prefetch->remote;
    struct prefetch moved = {.remote = remote};
    pthread_mutex_lock(&remote->lock);
    drop_parts_before(prefetch, range.from);
    uint64_t offset = range.from;
    uint64_t room_bytes = byte_range_size(range) > 0 ? remote->depth * remote->window_bytes : 0;
    for (struct part *part;
         moved.count < PREFETCH_MAX_PARTS && (part = next_part(prefetch, offset, range.to, room_bytes));) {
        part->holders++;
        moved.parts[moved.count++] = part;
        offset = part->range.to;
        room_bytes -= byte_range_size(part->range);
    }
    drop_parts_before(prefetch, UINT64_MAX);
    pthread_mutex_unlock(&remote->lock);
    *prefetch = moved;
}

uint64_t prefetch_advance(struct prefetch *prefetch, const struct object *object, struct byte_range range,
                          struct waiter *waiter)
{
    if (!object->is_remote)
        return UINT64_MAX;
    prefetch->remote = object->remote;
    stop_waiting(prefetch);
    if (range.from >= object->size || stop_check(object->remote->fetching->stop, NULL))
        return UINT64_MAX;
    move_window(prefetch, (struct byte_range){range.from, MIN(range.to, object->size)});
    if (prefetch->count == 0)
        return UINT64_MAX; /* the read will tell why */
    const struct part *first = prefetch->parts[0];
    prefetch->waiter = waiter;
    if (waiter && !s3_request_answer(first->request, waiter))
        return range.from;
    stop_waiting(prefetch);
    return first->range.to;
}

void prefetch_fini(struct prefetch *prefetch)
{
    stop_waiting(prefetch);
    if (prefetch->count > 0)
        move_window(prefetch, (struct byte_range){0});
}
