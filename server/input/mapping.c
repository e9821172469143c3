/* A mapping that survives its file shrinking. Runs on the worker that holds it. */
#include "server/input/mapping.h"

#include <errno.h>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include "server/system/clock.h"

static _Thread_local struct mapping *volatile current;
static _Thread_local volatile sig_atomic_t is_guarding, has_guard_faulted;
static struct sigaction earlier_action;
static size_t page_bytes;

static bool holds(const struct mapping *mapping, const void *address)
{
    return mapping && (uintptr_t)address - (uintptr_t)mapping->data < mapping->size;
}

static bool fill_with_zeros(void *start, size_t size)
{
    return mmap(start, size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != MAP_FAILED;
}

static void on_bus_error(int number, siginfo_t *details, void *context)
{
    (void)context;
    int saved_errno = errno;
    struct mapping *mapping = current;
    uint8_t *page = (uint8_t *)details->si_addr - (uintptr_t)details->si_addr % page_bytes;
    if (holds(mapping, details->si_addr) && fill_with_zeros(mapping->data, mapping->size))
        mapping->has_faulted = true;
    else if (is_guarding && details->si_code == BUS_ADRERR && fill_with_zeros(page, page_bytes))
        has_guard_faulted = true;
    else /* the instruction faults again, and ends the process */
        (void)sigaction(number, &earlier_action, NULL);
    errno = saved_errno;
}

static void install_handler(void)
{
    page_bytes = (size_t)sysconf(_SC_PAGESIZE);
    struct sigaction action = {.sa_sigaction = on_bus_error, .sa_flags = SA_SIGINFO};
    (void)sigaction(SIGBUS, &action, &earlier_action);
}

static void catch_bus_errors(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    (void)pthread_once(&once, install_handler);
}

void mapping_guard_library(void)
{
    catch_bus_errors();
    has_guard_faulted = false;
    is_guarding = true;
}

bool mapping_end_guard(void)
{
    is_guarding = false;
    return !has_guard_faulted;
}

bool mapping_open(struct mapping *mapping, const struct object *object, uint64_t from, uint64_t to)
{
    catch_bus_errors();
    from -= from % HUGE_PAGE_BYTES; /* so that the kernel can map a huge page of the cache in one step */
    void *data = mmap(NULL, to - from, PROT_READ, MAP_SHARED, object->local.descriptor, (off_t)from);
    if (data == MAP_FAILED)
        return false;
    *mapping = (struct mapping){.data = data, .offset = from, .size = to - from};
    current = mapping;
    return true;
}

bool mapping_close(struct mapping *mapping, const struct object *object, struct outcome *outcome)
{
    current = NULL;
    uint64_t start_ns = clock_thread_ns();
    (void)munmap(mapping->data, mapping->size);
    mapping->unmap_ns = clock_thread_ns() - start_ns;
    mapping->data = NULL;

    struct object_status now;
    if (!object_current_status(object, &now, outcome))
        return false;
    /* Past a new end, the rest of its page reads as zeros with no fault. */
    bool is_cut = now.size < mapping->offset + mapping->size;
    if (!is_cut && !mapping->has_faulted)
        return true;
    /* A fault in a file that nobody has touched is the device's. Otherwise it may have grown back since. */
    if (is_cut || !object_is_untouched(object, &now))
        object_set_shrunk(outcome);
    else
        outcome_set_errno(outcome, EIO);
    return false;
}
