/* make_log SEED BYTES: writes a service's log to standard output, as many whole lines as fit in BYTES.
 * The same arguments give the same bytes on every machine.
 *
 * Most lines are requests; the rest are events, warnings, and errors with a stack trace. Clients, users and
 * paths are skewed towards a few, and request ids are random, so it compresses about as real logs do. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "proto/base/bytes.h"

#define BLOCK_BYTES (256 * KIB)
#define LONGEST_ENTRY_BYTES (4 * KIB)
#define FIRST_SECOND 1767225600 /* 2026-01-01T00:00:00Z */
#define PICK(writer, choices) ((choices)[skewed(writer, LENGTH_OF(choices))])

struct writer {
    uint64_t random_state;
    uint64_t now_ms;
    time_t stamped_second;
    char stamp[32];
    char *next;
    char block[BLOCK_BYTES + LONGEST_ENTRY_BYTES];
};

static const char *const services[] = {"gateway", "orders", "search", "auth", "billing", "media", "mailer"};
static const char *const methods[] = {"GET", "GET", "GET", "POST", "POST", "PUT", "DELETE", "HEAD"};
static const char *const paths[] = {
    "/api/v2/items/",   "/api/v2/orders/",      "/static/img/",    "/api/v2/users/", "/search?q=lamp&page=",
    "/api/v1/session/", "/api/v2/cart/lines/",  "/assets/js/app.", "/feed?since=",   "/api/v2/invoices/",
    "/admin/reports/",  "/api/v1/export?from=", "/login?attempt="};
static const char *const agents[] = {
    "Mozilla/5.0 (Windows NT 10.0; Win64; x64) Chrome/131.0",
    "Mozilla/5.0 (iPhone; CPU iPhone OS 18_1) Safari/604.1",
    "okhttp/4.12.0",
    "Mozilla/5.0 (X11; Linux x86_64; rv:133.0) Firefox/133.0",
    "Go-http-client/2.0",
    "python-requests/2.32.3",
    "curl/8.11.1",
};
static const char *const events[] = {"cache hit for key",         "cache miss for key",
                                     "query finished on replica", "job queued",
                                     "session refreshed",         "message acknowledged",
                                     "payment authorised",        "index segment merged",
                                     "feature flags reloaded",    "lease renewed by node",
                                     "password changed",          "upload stored as r\u00e9sum\u00e9"};
static const char *const warnings[] = {"slow query on primary",   "retrying after timeout",
                                       "rate limit reached",      "connection reset by peer",
                                       "authentication failed",   "Timeout waiting for lock",
                                       "certificate expires soon"};
static const char *const errors[] = {
    "java.net.SocketTimeoutException: Read timed out", "java.net.ConnectException: Connection refused",
    "java.lang.IllegalStateException: order is closed", "java.sql.SQLException: deadlock detected",
    "java.lang.NullPointerException"};
static const char *const frames[] = {"http.Router.dispatch(Router",    "orders.Checkout.submit(Checkout",
                                     "store.Pool.borrow(Pool",         "store.Query.execute(Query",
                                     "http.Filters.authorise(Filters", "queue.Consumer.poll(Consumer"};

/* SplitMix64. */
static uint64_t next_random(struct writer *writer)
{
    uint64_t bits = writer->random_state += 0x9e3779b97f4a7c15;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
    return bits ^ (bits >> 31);
}

static uint64_t below(struct writer *writer, uint64_t limit)
{
    return (next_random(writer) >> 32) * limit >> 32;
}

/* Below `limit`, and far more often small than large. */
static uint64_t skewed(struct writer *writer, uint64_t limit)
{
    return below(writer, 1 + below(writer, limit));
}

static void put(struct writer *writer, const char *text)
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

static void put_field(struct writer *writer, const char *label, uint64_t number)
{
    put(writer, label);
    put_digits(writer, number, 10, 1);
}

static void put_head(struct writer *writer, const char *level)
{
    writer->now_ms += skewed(writer, 12);
    time_t second = FIRST_SECOND + (time_t)(writer->now_ms / 1000);
    if (second != writer->stamped_second) {
        struct tm parts;
        strftime(writer->stamp, sizeof writer->stamp, "%Y-%m-%dT%H:%M:%S.", gmtime_r(&second, &parts));
        writer->stamped_second = second;
    }
    put(writer, writer->stamp);
    put_digits(writer, writer->now_ms % 1000, 10, 3);
    put(writer, "Z ");
    put(writer, level);
    put(writer, PICK(writer, services));
    put_field(writer, "-", below(writer, 4));
    put(writer, " ");
}

static void put_tail(struct writer *writer)
{
    put_field(writer, " user=u", 1000 + skewed(writer, 1 + skewed(writer, 50000)));
    put(writer, " req=");
    put_digits(writer, next_random(writer) >> 32, 16, 8);
    put_field(writer, " took=", 1 + skewed(writer, below(writer, 16) == 0 ? 6000 : 90));
    put(writer, "ms\n");
}

static uint64_t pick_status(struct writer *writer)
{
    static const uint64_t unusual[] = {304, 404, 201, 302, 401, 500, 403, 503, 429, 502};
    return below(writer, 8) == 0 ? PICK(writer, unusual) : 200;
}

static void put_request(struct writer *writer)
{
    uint64_t client = skewed(writer, 1 + skewed(writer, 4000));
    uint64_t address = client * 2654435761;
    put_head(writer, "INFO  ");
    put_field(writer, "10.", client % 16);
    put_field(writer, ".", address >> 16 & 255);
    put_field(writer, ".", address >> 8 & 255);
    put(writer, " \"");
    put(writer, PICK(writer, methods));
    put(writer, " ");
    put(writer, PICK(writer, paths));
    put_digits(writer, skewed(writer, 1 + skewed(writer, 20000)), 10, 1);
    put_field(writer, " HTTP/1.1\" ", pick_status(writer));
    put_field(writer, " ", 120 + skewed(writer, 9000));
    put(writer, " \"");
    put(writer, agents[client % LENGTH_OF(agents)]);
    put(writer, "\"");
    put_tail(writer);
}

static void put_message(struct writer *writer, const char *level, const char *message)
{
    put_head(writer, level);
    put(writer, message);
    put_tail(writer);
}

static void put_error(struct writer *writer)
{
    bool is_rare = below(writer, 1000) == 0;
    put_message(writer, "ERROR ",
                is_rare ? "java.lang.OutOfMemoryError: Java heap space" : PICK(writer, errors));
    for (uint64_t depth = skewed(writer, 12); depth > 0; depth--) {
        uint64_t frame = below(writer, LENGTH_OF(frames));
        put(writer, "\tat com.example.");
        put(writer, frames[frame]);
        put_field(writer, ".java:", 40 + 37 * frame + skewed(writer, 4));
        put(writer, ")\n");
    }
}

static void put_entry(struct writer *writer)
{
    uint64_t percent = below(writer, 100);
    if (percent < 65)
        put_request(writer);
    else if (percent < 95)
        put_message(writer, percent < 80 ? "INFO  " : "DEBUG ", PICK(writer, events));
    else if (percent < 99)
        put_message(writer, "WARN  ", PICK(writer, warnings));
    else
        put_error(writer);
}

static size_t fill_block(struct writer *writer)
{
    writer->next = writer->block;
    while (writer->next < writer->block + BLOCK_BYTES)
        put_entry(writer);
    return (size_t)(writer->next - writer->block);
}

int main(int argc, char **argv)
{
    static struct writer writer;
    if (argc != 3) {
        fputs("usage: make_log SEED BYTES\n", stderr);
        return 2;
    }
    writer.random_state = strtoull(argv[1], NULL, 10);
    uint64_t left = strtoull(argv[2], NULL, 10);
    size_t size;
    for (; (size = fill_block(&writer)) <= left && !ferror(stdout); left -= size)
        fwrite(writer.block, 1, size, stdout);
    const char *last_newline = memrchr(writer.block, '\n', left < size ? left : size);
    if (last_newline)
        fwrite(writer.block, 1, (size_t)(last_newline + 1 - writer.block), stdout);
    if (fflush(stdout) != 0 || ferror(stdout)) {
        perror("make_log");
        return 1;
    }
    return 0;
}
