/* reference_loop VALUE < FILE: counts one byte value in the plainest fast way: one thread, one mapping, one
 * AVX2 accumulator. Exits with 3 on a CPU without AVX2. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define EXIT_NO_AVX2 3

#if defined(__x86_64__)
#include <immintrin.h>

__attribute__((target("avx2"))) static uint64_t count(const char *data, size_t size, char value)
{
    const __m256i wanted = _mm256_set1_epi8(value), zero = _mm256_setzero_si256();
    __m256i sums = zero;
    size_t at = 0;
    while (size - at >= sizeof wanted) {
        size_t vectors = (size - at) / sizeof wanted;
        __m256i lanes = zero;
        for (vectors = vectors < 255 ? vectors : 255; vectors > 0; vectors--, at += sizeof wanted) {
            __m256i bytes = _mm256_loadu_si256((const __m256i *)(data + at));
            lanes = _mm256_sub_epi8(lanes, _mm256_cmpeq_epi8(bytes, wanted));
        }
        sums = _mm256_add_epi64(sums, _mm256_sad_epu8(lanes, zero));
    }
    uint64_t total = (uint64_t)(sums[0] + sums[1] + sums[2] + sums[3]);
    for (; at < size; at++)
        total += data[at] == value;
    return total;
}

int main(int argc, char **argv)
{
    struct stat file;
    if (!__builtin_cpu_supports("avx2"))
        return EXIT_NO_AVX2;
    if (argc != 2 || fstat(STDIN_FILENO, &file) != 0) {
        fputs("usage: reference_loop VALUE < FILE\n", stderr);
        return 2;
    }
    const char *data = mmap(NULL, (size_t)file.st_size, PROT_READ, MAP_SHARED, STDIN_FILENO, 0);
    if (data == MAP_FAILED) {
        perror("reference_loop");
        return 1;
    }
    printf("%" PRIu64 "\n", count(data, (size_t)file.st_size, (char)strtol(argv[1], NULL, 10)));
    return 0;
}
#else
int main(void)
{
    return EXIT_NO_AVX2;
}
#endif
