/* Maps the switches before main(), and so before the daemon confines itself. */
#include "tests/faults/switches.h"

#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "proto/base/bytes.h"

static struct switches all_off;
struct switches *switches = &all_off;

/* As a container's default profile does. */
static void refuse_uring(void)
{
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_io_uring_setup, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog filter = {LENGTH_OF(rules), rules};
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) != 0)
        err(EXIT_FAILURE, "seccomp");
}

__attribute__((constructor)) static void map_switches(void)
{
    const char *path = getenv("HAYRAKE_SWITCHES");
    int descriptor = path ? open(path, O_RDWR | O_CLOEXEC) : -1;
    void *mapping = mmap(NULL, sizeof *switches, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
    if (mapping == MAP_FAILED)
        err(EXIT_FAILURE, "HAYRAKE_SWITCHES");
    close(descriptor);
    switches = mapping;
    if (switch_get(refuse_uring))
        refuse_uring();
}

void switch_pause_while_set(_Atomic uint64_t *gate)
{
    (void)switch_count(pauses);
    while (atomic_load_explicit(gate, memory_order_relaxed))
        usleep(500);
}
