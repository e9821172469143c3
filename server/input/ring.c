/* One worker's io_uring. Runs on that worker. */
#include "server/input/ring.h"

#include <errno.h>
#include <liburing.h>
#include <stdlib.h>

enum {
    NO_SLOT = RING_SLOTS
};

struct slot {
    const uint8_t *fixed; /* its registered buffer, or NULL */
    bool in_flight;
    int result;
};

struct ring {
    struct io_uring queues;
    bool has_buffer_table;
    struct slot slots[RING_SLOTS];
    struct io_uring_sqe *prepared[RING_SLOTS]; /* since the last submission */
    unsigned prepared_count;
};

struct ring *ring_new(void)
{
    struct ring *ring = calloc(1, sizeof *ring);
    if (!ring)
        return NULL;
    int failure = io_uring_queue_init(2 * RING_SLOTS, &ring->queues, 0);
    /* This feature came in Linux 5.6, with the plain read operation. */
    if (!failure && !(ring->queues.features & IORING_FEAT_RW_CUR_POS)) {
        io_uring_queue_exit(&ring->queues);
        failure = -ENOSYS;
    }
    if (!failure)
        return ring;
    free(ring);
    errno = -failure;
    return NULL;
}

void ring_free(struct ring *ring)
{
    if (ring)
        io_uring_queue_exit(&ring->queues);
    free(ring);
}

void ring_fix_buffer(struct ring *ring, unsigned slot, struct output_buffer buffer)
{
    if (!ring->has_buffer_table)
        ring->has_buffer_table = io_uring_register_buffers_sparse(&ring->queues, RING_SLOTS) == 0;
    struct iovec vector = {buffer.data, buffer.size};
    if (ring->has_buffer_table &&
        io_uring_register_buffers_update_tag(&ring->queues, slot, &vector, NULL, 1) == 1)
        ring->slots[slot].fixed = buffer.data;
}

/* NULL if the queue is full, and the slot then reports -EAGAIN. */
static struct io_uring_sqe *new_request(struct ring *ring, unsigned slot)
{
    struct io_uring_sqe *request = io_uring_get_sqe(&ring->queues);
    ring->slots[slot].in_flight = request != NULL;
    ring->slots[slot].result = -EAGAIN;
    if (request) {
        io_uring_sqe_set_data64(request, slot);
        ring->prepared[ring->prepared_count++] = request;
    }
    return request;
}

void ring_prepare(struct ring *ring, unsigned slot, int descriptor, struct output_buffer room,
                  uint64_t offset)
{
    struct io_uring_sqe *request = new_request(ring, slot);
    if (request && room.data == ring->slots[slot].fixed)
        io_uring_prep_read_fixed(request, descriptor, room.data, (unsigned)room.size, offset, (int)slot);
    else if (request)
        io_uring_prep_read(request, descriptor, room.data, (unsigned)room.size, offset);
}

void ring_prepare_open(struct ring *ring, unsigned slot, int directory, const char *name, int flags)
{
    struct io_uring_sqe *request = new_request(ring, slot);
    if (request)
        io_uring_prep_openat(request, directory, name, flags, 0);
}

void ring_prepare_close(struct ring *ring, unsigned slot, int descriptor)
{
    struct io_uring_sqe *request = new_request(ring, slot);
    if (request)
        io_uring_prep_close(request, descriptor);
}

void ring_submit(struct ring *ring)
{
    if (io_uring_sq_ready(&ring->queues) > 0)
        (void)io_uring_submit(&ring->queues);
    /* What the kernel did not take stays queued, and must do nothing when a later submission takes it along.
     */
    for (unsigned left = io_uring_sq_ready(&ring->queues); left > 0 && ring->prepared_count > 0; left--) {
        struct io_uring_sqe *request = ring->prepared[--ring->prepared_count];
        ring->slots[request->user_data].in_flight = false;
        io_uring_prep_nop(request);
        io_uring_sqe_set_data64(request, NO_SLOT);
    }
    ring->prepared_count = 0;
}

bool ring_is_done(struct ring *ring, unsigned slot)
{
    struct io_uring_cqe *completion;
    while (ring->slots[slot].in_flight && io_uring_peek_cqe(&ring->queues, &completion) == 0) {
        uint64_t finished = io_uring_cqe_get_data64(completion);
        if (finished != NO_SLOT) {
            ring->slots[finished].in_flight = false;
            ring->slots[finished].result = completion->res;
        }
        io_uring_cqe_seen(&ring->queues, completion);
    }
    return !ring->slots[slot].in_flight;
}

int ring_finish(struct ring *ring, unsigned slot)
{
    /* Nothing but its completion frees a buffer, so a wait that fails is tried again. */
    struct io_uring_cqe *completion;
    while (!ring_is_done(ring, slot))
        (void)io_uring_wait_cqe(&ring->queues, &completion);
    return ring->slots[slot].result;
}
