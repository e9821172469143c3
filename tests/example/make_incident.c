/* make_incident ROTATED ACCESS APP: writes four hours of an imaginary shop's logs, the same on every machine.
 *
 * A release leaks database connections, so that checkouts fail more and more often until it is rolled back.
 * The access log is rotated in the middle of that. */
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define START 1772366400 /* 2026-03-01T12:00:00Z */
#define PICK(list) (list)[below(sizeof(list) / sizeof *(list))]

/* In seconds after the start. */
enum {
    RELEASE = 125 * 60,
    ROTATION = 140 * 60,
    ROLLBACK = 160 * 60,
    END = 240 * 60
};

struct request {
    const char *method, *path;
    bool needs_database;
};

static const struct request requests[] = {
    {"GET", "/", false},         {"GET", "/", false},         {"GET", "/products", false},
    {"GET", "/products", false}, {"GET", "/products", false}, {"GET", "/search", false},
    {"POST", "/login", false},   {"GET", "/cart", true},      {"POST", "/checkout", true},
    {"POST", "/checkout", true},
};
static const char *const networks[] = {"192.0.2", "198.51.100", "203.0.113"};
static const char *const agents[] = {"Mozilla/5.0", "Mozilla/5.0", "ShopApp/7.2"};

static unsigned below(size_t bound)
{
    static uint64_t state = 1;
    state = state * 6364136223846793005U + 1442695040888963407U;
    return (unsigned)((state >> 33) % bound);
}

static struct tm civil_time(int second)
{
    time_t time = START + second;
    struct tm civil;
    return *gmtime_r(&time, &civil);
}

/* Starts an event of the application's log. */
static FILE *event(FILE *app, int second, const char *level)
{
    struct tm civil = civil_time(second);
    char time[32];
    (void)strftime(time, sizeof time, "%F %T", &civil);
    (void)fprintf(app, "%s %-5s ", time, level);
    return app;
}

static bool finds_pool_empty(int second)
{
    return second >= RELEASE && second < ROLLBACK && (int)below(1500) < second - RELEASE;
}

/* Returns the status, and adds the time that the request waited. */
static unsigned serve(FILE *app, int second, const struct request *request, unsigned *took_ms)
{
    if (request->needs_database && finds_pool_empty(second)) {
        *took_ms += 5000;
        (void)fprintf(event(app, second, "ERROR"),
                      "no database connection after %ums\n"
                      "    at shop.db.Pool.acquire(Pool.java:88)\n"
                      "    at shop.cart.Coupons.load(Coupons.java:41)\n",
                      *took_ms);
        return 503;
    }
    if (below(500) == 0) {
        (void)fprintf(event(app, second, "ERROR"), "template cache miss for page %u\n", below(900));
        return 500;
    }
    if (below(200) == 0)
        (void)fprintf(event(app, second, "WARN"), "slow query took=%ums\n", 300 + below(900));
    if (request->needs_database && below(4) == 0)
        (void)fprintf(event(app, second, "INFO"), "cart saved items=%u\n", 1 + below(6));
    return below(40) ? 200 : 404;
}

/* Each random number is drawn in a statement of its own, since C does not fix the order of arguments. */
static void write_request(FILE *access, FILE *app, int second)
{
    const struct request *request = &PICK(requests);
    const char *network = PICK(networks);
    const char *agent = PICK(agents);
    unsigned host = 1 + below(1 + below(250));
    unsigned took_ms = 8 + below(1 + below(240));
    unsigned status = serve(app, second, request, &took_ms);
    unsigned bytes = status == 200 ? 900 + below(30000) : 162;
    struct tm civil = civil_time(second);
    char time[32];
    (void)strftime(time, sizeof time, "%d/%b/%Y:%T +0000", &civil);
    (void)fprintf(access, "%s.%u - - [%s]", network, host, time);
    (void)fprintf(access, " \"%s %s HTTP/1.1\" %u %u \"-\" \"%s\" took_ms=%u\n", request->method,
                  request->path, status, bytes, agent, took_ms);
}

static FILE *create(const char *path)
{
    FILE *log = fopen(path, "w");
    if (!log) {
        perror(path);
        exit(1);
    }
    return log;
}

static void finish(FILE *log)
{
    if (ferror(log) || fclose(log) != 0) {
        perror("make_incident");
        exit(1);
    }
}

int main(int argc, char **argv)
{
    if (argc != 4) {
        (void)fputs("usage: make_incident ROTATED ACCESS APP\n", stderr);
        return 2;
    }
    FILE *rotated = create(argv[1]), *access = create(argv[2]), *app = create(argv[3]);
    for (int second = 0; second < END; second++) {
        if (second == RELEASE)
            (void)fputs("deploy finished version=2.4.0\n", event(app, second, "INFO"));
        if (second == ROLLBACK)
            (void)fputs("deploy rolled back version=2.3.9\n", event(app, second, "INFO"));
        for (unsigned count = below(5); count; count--)
            write_request(second < ROTATION ? rotated : access, app, second);
    }
    finish(rotated);
    finish(access);
    finish(app);
    return 0;
}
