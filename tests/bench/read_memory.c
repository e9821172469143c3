/* read_memory THREADS: prints the bytes a second at which THREADS threads read anonymous huge pages. It reads
 * in several ways and reports the fastest, since the figure serves as a limit. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "kernels/kernels.h"
#include "proto/base/bytes.h"
#include "tests/bench/seconds.h"

#define MEMORY_BYTES GIB /* far more than any cache */
#define MOST_THREADS 1024
#define MOST_STREAMS 8
#define LINE_BYTES 64

struct share {
    pthread_t thread;
    uint8_t *data;
    size_t size;
    size_t streams;
};

static void *fill(void *argument)
{
    const struct share *share = argument;
    memset(share->data, 1, share->size);
    return NULL;
}

/* One load from each cache line fetches all of it. */
static void *touch_lines(void *argument)
{
    const struct share *share = argument;
    size_t stride = share->size / share->streams;
    for (size_t offset = 0; offset < stride; offset += LINE_BYTES)
        for (size_t stream = 0; stream < share->streams; stream++)
            (void)*(volatile uint8_t *)(share->data + stream * stride + offset);
    return NULL;
}

static void *count_with_kernel(void *argument)
{
    const struct share *share = argument;
    struct kernels kernels;
    kernels_select(&kernels, KERNEL_AUTO);
    kernels.count_byte(share->data, share->size, 0);
    return NULL;
}

static double time_threads(void *(*work)(void *), struct bytes memory, size_t threads, size_t streams)
{
    static struct share shares[MOST_THREADS];
    size_t size = memory.size / threads;
    double start = seconds_now();
    for (size_t i = 0; i < threads; i++) {
        shares[i] =
            (struct share){.data = (uint8_t *)memory.data + i * size, .size = size, .streams = streams};
        if (pthread_create(&shares[i].thread, NULL, work, &shares[i]) != 0)
            abort();
    }
    for (size_t i = 0; i < threads; i++)
        pthread_join(shares[i].thread, NULL);
    return seconds_now() - start;
}

int main(int argc, char **argv)
{
    size_t threads = argc == 2 ? strtoull(argv[1], NULL, 10) : 0;
    if (threads == 0 || threads > MOST_THREADS) {
        fputs("usage: read_memory THREADS\n", stderr);
        return 2;
    }
    size_t size = MEMORY_BYTES;
    void *data = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (data == MAP_FAILED) {
        perror("read_memory");
        return 1;
    }
    madvise(data, size, MADV_HUGEPAGE);
    struct bytes memory = {data, size};
    time_threads(fill, memory, threads, 1);

    double fastest = time_threads(count_with_kernel, memory, threads, 1);
    for (size_t streams = 1; streams <= MOST_STREAMS; streams *= 2) {
        double seconds = time_threads(touch_lines, memory, threads, streams);
        fastest = seconds < fastest ? seconds : fastest;
    }
    printf("%.0f\n", (double)size / fastest);
    return 0;
}
