/* make_events FORM SEED BYTES [STEP_MS]: writes requests to a web service to standard output, as many whole
 * lines as fit in BYTES. FORM is access (the combined log), timed (the same with bots, and took_ms at its
 * end), json, regional (the same with a tenth field), csv, alb (AWS's load balancer) or cloudtrail (its
 * records, one to a line). The same arguments give the same bytes on every machine.
 *
 * Clients and paths are skewed towards a few, with a long tail. Some texts need quotes or escapes. */
#include "tests/bench/log_writer.h"

#define CLIENTS 400000
#define PAGES 20000

static const char *const methods[] = {"GET", "GET", "GET", "POST", "POST", "PUT", "DELETE", "HEAD"};
static const char *const routes[] = {
    "/api/v2/items",   "/api/v2/orders",     "/static/img", "/api/v2/users", "/search",
    "/api/v1/session", "/api/v2/cart/lines", "/assets/js",  "/feed",         "/api/v2/invoices",
    "/admin/reports",  "/api/v1/export",     "/login"};
static const char *const referers[] = {"-", "https://shop.example.com/", "https://shop.example.com/cart",
                                       "https://www.example.org/search?q=desk+lamp"};
static const char *const agents[] = {
    ("Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/131.0 "
     "Safari/537.36"),
    "Mozilla/5.0 (iPhone; CPU iPhone OS 18_1 like Mac OS X) AppleWebKit/605.1.15 Mobile/15E148 Safari/604.1",
    "Mozilla/5.0 (X11; Linux x86_64; rv:133.0) Gecko/20100101 Firefox/133.0",
    "okhttp/4.12.0",
    "Go-http-client/2.0",
    "python-requests/2.32.3",
    "curl/8.11.1",
};
static const char *const bots[] = {"Mozilla/5.0 (compatible; Googlebot/2.1; +http://www.google.com/bot.html)",
                                   "kube-probe/1.31", "ELB-HealthChecker/2.0"};
static const char *const levels[] = {"info", "info", "info", "debug", "info", "debug", "warn", "error"};
static const char *const json_messages[] = {"request finished", "served from the cache", "request finished",
                                            "retried upstream \\\"orders\\\"", "slow query on r\\u00e9plica"};
static const char *const regions[] = {"north", "west", "south", "east", "central", "islands", "overseas"};
static const char *const csv_notes[] = {"", "standard delivery", "collected in store", "\"gift, wrapped\"",
                                        "\"marked \"\"fragile\"\"\""};

static const char *const calls[] = {"AssumeRole",   "GetObject",         "Decrypt",     "DescribeInstances",
                                    "PutObject",    "GetCallerIdentity", "ListBuckets", "CreateLogStream",
                                    "RunInstances", "ConsoleLogin"};

/* Returns the client's number. */
static uint64_t put_client(struct writer *writer)
{
    uint64_t client = skewed(writer, 1 + below(writer, CLIENTS)), address = client * 2654435761;
    put_field(writer, "", 1 + (address >> 24 & 127));
    put_field(writer, ".", address >> 16 & 255);
    put_field(writer, ".", address >> 8 & 255);
    put_field(writer, ".", address & 255);
    return client;
}

/* All of an access line but its end. */
static void put_request(struct writer *writer, bool has_bots)
{
    uint64_t client = put_client(writer);
    put(writer, " - - ");
    put_time(writer, false);
    put_text(writer, " +0000] \"", PICK(writer, methods));
    put_text(writer, " ", PICK(writer, routes));
    put_field(writer, "/", skewed(writer, 1 + skewed(writer, PAGES)));
    if (below(writer, 4) == 0)
        put_field(writer, "?page=", skewed(writer, 40));
    put_field(writer, " HTTP/1.1\" ", pick_status(writer));
    put_field(writer, " ", 120 + skewed(writer, 90000));
    put_text(writer, " \"", PICK(writer, referers));
    put_text(writer, "\" \"",
             has_bots && client % 8 == 0 ? PICK(writer, bots) : agents[client % LENGTH_OF(agents)]);
}

static void put_access(struct writer *writer)
{
    put_request(writer, false);
    put(writer, "\"\n");
}

static void put_timed(struct writer *writer)
{
    put_request(writer, true);
    put_field(writer, "\" took_ms=", 1 + skewed(writer, below(writer, 16) == 0 ? 6000 : 90));
    put(writer, "\n");
}

static void put_json_fields(struct writer *writer)
{
    put(writer, "{\"time\":\"");
    put_iso_time(writer);
    put_text(writer, "\",\"level\":\"", PICK(writer, levels));
    put_text(writer, "\",\"msg\":\"", PICK(writer, json_messages));
    put_text(writer, "\",\"http\":{\"method\":\"", PICK(writer, methods));
    put_text(writer, "\",\"route\":\"", PICK(writer, routes));
    put_field(writer, "\",\"status\":", pick_status(writer));
    put(writer, "},\"client\":\"");
    (void)put_client(writer);
    put(writer, "\",\"trace_id\":\"");
    put_digits(writer, next_random(writer), 16, 16);
    put_decimal(writer, "\",\"took_ms\":", 20 + skewed(writer, below(writer, 16) == 0 ? 600000 : 9000));
}

static void put_json(struct writer *writer)
{
    put_json_fields(writer);
    put(writer, "}\n");
}

static void put_regional(struct writer *writer)
{
    put_json_fields(writer);
    put_text(writer, ",\"region\":\"", PICK(writer, regions));
    put(writer, "\"}\n");
}

static void put_csv(struct writer *writer)
{
    if (writer->stamped_second == 0)
        put(writer, "time,order,client,note,region,items,amount\n");
    put_iso_time(writer);
    put(writer, ",");
    put_digits(writer, next_random(writer) >> 24, 16, 10);
    put(writer, ",");
    (void)put_client(writer);
    put_text(writer, ",", PICK(writer, csv_notes));
    put_text(writer, ",", PICK(writer, regions));
    put_field(writer, ",", 1 + skewed(writer, 12));
    put_decimal(writer, ",", 99 + skewed(writer, 50000));
    put(writer, "\n");
}

static void put_alb(struct writer *writer)
{
    uint64_t status = pick_status(writer), target = 10 + below(writer, 12);
    put(writer, below(writer, 3) == 0 ? "h2 " : "https ");
    put_iso_time(writer);
    put(writer, " app/shop/50dc6c495c0c9188 ");
    uint64_t client = put_client(writer);
    put_field(writer, ":", 1024 + below(writer, 60000));
    put_field(writer, " 10.0.1.", target);
    put_decimal(writer, ":8080 0.001 ", skewed(writer, 300));
    put_field(writer, " 0.000 ", status);
    put_field(writer, " ", status);
    put_field(writer, " ", 30 + skewed(writer, 2000));
    put_field(writer, " ", 120 + skewed(writer, 90000));
    put_text(writer, " \"", PICK(writer, methods));
    put_text(writer, " https://shop.example.com:443", PICK(writer, routes));
    put_field(writer, "/", skewed(writer, 1 + skewed(writer, PAGES)));
    put_text(writer, " HTTP/1.1\" \"", agents[client % LENGTH_OF(agents)]);
    put(writer, "\" ECDHE-RSA-AES128-GCM-SHA256 TLSv1.2 "
                "arn:aws:elasticloadbalancing:eu-west-1:123456789012:targetgroup/web/73e2d6bc24d8a067");
    put_hex(writer, " \"Root=1-", 8);
    put_hex(writer, "-", 16);
    put(writer, "\" \"shop.example.com\" \"session-reused\" 0 ");
    put_iso_time(writer);
    put_field(writer, " \"forward\" \"-\" \"-\" \"10.0.1.", target);
    put_field(writer, ":8080\" \"", status);
    put_hex(writer, "\" \"-\" \"-\" TID_", 16);
    put(writer, "\n");
}

static void put_cloudtrail(struct writer *writer)
{
    put_hex(writer,
            "{\"eventVersion\":\"1.09\",\"userIdentity\":{\"type\":\"AssumedRole\",\"principalId\":\"AROA",
            16);
    put_field(writer, "\",\"arn\":\"arn:aws:sts::123456789012:assumed-role/web/i-", skewed(writer, 500));
    put(writer, "\",\"accountId\":\"123456789012\"");
    if (below(writer, 3) > 0)
        put(writer,
            ",\"sessionContext\":{\"sessionIssuer\":{\"type\":\"Role\",\"userName\":\"web\"},\"attributes\":{"
            "\"creationDate\":\"2025-12-31T23:00:00Z\",\"mfaAuthenticated\":\"false\"}}");
    put(writer, "},\"eventTime\":\"");
    put_iso_time(writer);
    put_text(writer, "\",\"eventSource\":\"s3.amazonaws.com\",\"eventName\":\"", PICK(writer, calls));
    put(writer, "\",\"awsRegion\":\"eu-west-1\",\"sourceIPAddress\":\"");
    uint64_t client = put_client(writer);
    put_text(writer, "\",\"userAgent\":\"", agents[client % LENGTH_OF(agents)]);
    put(writer, below(writer, 16) == 0
                    ? "\",\"errorCode\":\"AccessDenied\",\"errorMessage\":\"not allowed to \\\"read\\\"\""
                    : "\"");
    put(writer, ",\"requestParameters\":{\"bucketName\":\"orders\"");
    for (uint64_t count = skewed(writer, 5); count > 0; count--) {
        put_field(writer, ",\"filter", count);
        put_text(writer, "\":\"", PICK(writer, routes));
        put(writer, "\"");
    }
    put_hex(writer, "},\"responseElements\":null,\"requestID\":\"", 16);
    put_hex(writer, "\",\"eventID\":\"", 16);
    put(writer, "\",\"readOnly\":true,\"resources\":[");
    for (uint64_t count = below(writer, 3); count > 0; count--) {
        put_hex(writer, "{\"type\":\"AWS::S3::Object\",\"ARN\":\"arn:aws:s3:::orders/", 12);
        put(writer, count > 1 ? "\"}," : "\"}");
    }
    put(writer, "],\"eventType\":\"AwsApiCall\",\"managementEvent\":false,\"recipientAccountId\":"
                "\"123456789012\",\"eventCategory\":\"Data\"}\n");
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*put_entry)(struct writer *);
    } forms[] = {{"access", put_access},        {"timed", put_timed}, {"json", put_json},
                 {"regional", put_regional},    {"csv", put_csv},     {"alb", put_alb},
                 {"cloudtrail", put_cloudtrail}};
    for (size_t i = 0; (argc == 4 || argc == 5) && i < LENGTH_OF(forms); i++) {
        if (strcmp(argv[1], forms[i].name) == 0)
            return write_log(argv[2], argv[3], argc == 5 ? strtoull(argv[4], NULL, 10) : USUAL_STEP_MS,
                             forms[i].put_entry);
    }
    fputs("usage: make_events access|timed|json|regional|csv|alb|cloudtrail SEED BYTES [STEP_MS]\n", stderr);
    return 2;
}
