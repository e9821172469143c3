/* make_log SEED BYTES: writes a service's log to standard output, as many whole lines as fit in BYTES.
 * The same arguments give the same bytes on every machine.
 *
 * Most lines are requests; the rest are events, warnings, and errors with a stack trace. Clients, users and
 * paths are skewed towards a few, and request ids are random, so it compresses about as real logs do. */
#include "tests/bench/log_writer.h"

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

static void put_head(struct writer *writer, const char *level)
{
    put_time(writer, true);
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

int main(int argc, char **argv)
{
    if (argc != 3) {
        fputs("usage: make_log SEED BYTES\n", stderr);
        return 2;
    }
    return write_log(argv[1], argv[2], USUAL_STEP_MS, put_entry);
}
