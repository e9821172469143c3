/* What the generators of logs share: seeded choices, and writing entries until a size is reached. */
#ifndef HAYRAKE_BENCH_LOG_WRITER_H
#define HAYRAKE_BENCH_LOG_WRITER_H

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "proto/base/bytes.h"

#define BLOCK_BYTES (256 * KIB)
#define LONGEST_ENTRY_BYTES (4 * KIB)
#define FIRST_SECOND 1767225600 /* 2026-01-01T00:00:00Z */
#define USUAL_STEP_MS 12
#define PICK(writer, choices) ((choices)[skewed(writer, LENGTH_OF(choices))])

struct writer {
    uint64_t random_state;
    uint64_t now_ms, step_ms; /* the clock moves by less than a step, and by a quarter of one on average */
    time_t stamped_second;
    char stamp[32];
    char *next;
    char block[BLOCK_BYTES + LONGEST_ENTRY_BYTES];
};

/* SplitMix64. */
static inline uint64_t next_random(struct writer *writer)
{
    uint64_t bits = writer->random_state += 0x9e3779b97f4a7c15;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
    return bits ^ (bits >> 31);
}

static inline uint64_t below(struct writer *writer, uint64_t limit)
{
    return (next_random(writer) >> 32) * limit >> 32;
}

/* Below `limit`, and far more often small than large. */
static inline uint64_t skewed(struct writer *writer, uint64_t limit)
{
    return below(writer, 1 + below(writer, limit));
}

static inline void put(struct writer *writer, const char *text)
{
    writer->next = stpcpy(writer->next, text);
}

/* Not printf, which would take most of the time. */
static inline void put_digits(struct writer *writer, uint64_t number, unsigned base, size_t least_digits)
{
    char reversed[20];
    size_t count = 0;
    for (; number > 0 || count < least_digits; number /= base)
        reversed[count++] = "0123456789abcdef"[number % base];
    while (count > 0)
        *writer->next++ = reversed[--count];
}

static inline void put_field(struct writer *writer, const char *label, uint64_t number)
{
    put(writer, label);
    put_digits(writer, number, 10, 1);
}

static inline uint64_t pick_status(struct writer *writer)
{
    static const uint64_t unusual[] = {304, 404, 201, 302, 401, 500, 403, 503, 429, 502};
    return below(writer, 8) == 0 ? PICK(writer, unusual) : 200;
}

/* Moves the clock on a little, and writes it as far as the seconds. A log has one format. */
static inline void put_time(struct writer *writer, bool is_iso)
{
    writer->now_ms += skewed(writer, writer->step_ms);
    time_t second = FIRST_SECOND + (time_t)(writer->now_ms / 1000);
    if (second != writer->stamped_second) {
        struct tm parts;
        strftime(writer->stamp, sizeof writer->stamp, is_iso ? "%Y-%m-%dT%H:%M:%S." : "[%d/%b/%Y:%H:%M:%S",
                 gmtime_r(&second, &parts));
        writer->stamped_second = second;
    }
    put(writer, writer->stamp);
}

static inline void put_text(struct writer *writer, const char *label, const char *text)
{
    put(writer, label);
    put(writer, text);
}

static inline void put_decimal(struct writer *writer, const char *label, uint64_t hundredths)
{
    put_field(writer, label, hundredths / 100);
    put(writer, ".");
    put_digits(writer, hundredths % 100, 10, 2);
}

static inline void put_iso_time(struct writer *writer)
{
    put_time(writer, true);
    put_digits(writer, writer->now_ms % 1000, 10, 3);
    put(writer, "Z");
}

static inline void put_hex(struct writer *writer, const char *label, size_t digits)
{
    put(writer, label);
    put_digits(writer, next_random(writer) >> (64 - 4 * digits), 16, digits);
}

static inline size_t fill_block(struct writer *writer, void (*put_entry)(struct writer *))
{
    writer->next = writer->block;
    while (writer->next < writer->block + BLOCK_BYTES)
        put_entry(writer);
    return (size_t)(writer->next - writer->block);
}

/* Writes as many whole lines to standard output as fit in `bytes`. Returns the exit status. */
static inline int write_log(const char *seed, const char *bytes, uint64_t step_ms,
                            void (*put_entry)(struct writer *))
{
    static struct writer writer;
    writer.random_state = strtoull(seed, NULL, 10);
    writer.step_ms = step_ms;
    uint64_t left = strtoull(bytes, NULL, 10);
    size_t size;
    for (; (size = fill_block(&writer, put_entry)) <= left && !ferror(stdout); left -= size)
        fwrite(writer.block, 1, size, stdout);
    const char *last_newline = memrchr(writer.block, '\n', left < size ? left : size);
    if (last_newline)
        fwrite(writer.block, 1, (size_t)(last_newline + 1 - writer.block), stdout);
    if (fflush(stdout) != 0 || ferror(stdout)) {
        perror("writing the log");
        return 1;
    }
    return 0;
}

#endif
