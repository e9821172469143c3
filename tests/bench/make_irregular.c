/* make_irregular FORM SEED BYTES: writes a log that is as irregular as real ones to standard output, as many
 * whole lines as fit in BYTES. The same arguments give the same bytes on every machine. FORM is one of:
 *
 *   sites      JSON from 300 call sites, each with its own keys
 *   shuffled   the same, with the keys of each line in random order, as a hash map gives them
 *   docker     the same as sites, inside Docker's json-file
 *   logfmt     those call sites as logfmt, with `region` near the end of the line
 *   sshd       the syslog of a host whose passwords are being guessed
 *   zookeeper  a text log in ZooKeeper's form, with stack traces
 *   web        nginx's combined log of a public site, with crawlers and broken requests */
#include "tests/bench/log_writer.h"

#define SITES 300
#define MOST_SITE_KEYS 10
#define MOST_PAIRS (MOST_SITE_KEYS + 8)
#define OPEN_CONNECTIONS 6
#define VISITORS 24
#define LONGEST_TIME_BYTES 64
/* With these, 256 MiB of the web log have about 138,000 clients and 39,000 paths. */
#define CLIENTS 295000
#define PAGES 79500

#define ANY(writer, choices) ((choices)[below(writer, LENGTH_OF(choices))])

static const char *const words[] = {"order",   "cart",    "invoice", "session", "token",    "report",
                                    "image",   "batch",   "stock",   "payment", "shipment", "profile",
                                    "coupon",  "webhook", "lease",   "index",   "snapshot", "subscription",
                                    "address", "review",  "tax",     "quota",   "export",   "notification"};
static const char *const foreign[] = {"Zürich",    "São Paulo", "東京都港区", "Kraków",   "Москва",
                                      "Reykjavík", "서울",      "القاهرة",    "thanks 🙏", "Besançon"};
static const char *const accounts[] = {"root",   "admin",  "test",    "ubuntu",  "user",     "oracle",
                                       "git",    "guest",  "pi",      "ftpuser", "postgres", "deploy",
                                       "nagios", "hadoop", "support", "www",     "jenkins",  "minecraft"};

static bool one_in(struct writer *writer, uint64_t times)
{
    return below(writer, times) == 0;
}

/* Below `limit`, with a few values that are very common and a long tail. */
static uint64_t long_tailed(struct writer *writer, uint64_t limit)
{
    return skewed(writer, 1 + skewed(writer, limit));
}

static void put_address(struct writer *writer, uint64_t host)
{
    uint64_t address = (host + 1) * 2654435761;
    put_field(writer, "", 1 + (address >> 24 & 255) % 222);
    put_field(writer, ".", address >> 16 & 255);
    put_field(writer, ".", address >> 8 & 255);
    put_field(writer, ".", address & 255);
}

static void put_uuid(struct writer *writer)
{
    put_hex(writer, "", 8);
    put_hex(writer, "-", 4);
    put_hex(writer, "-4", 3);
    put_hex(writer, "-a", 3);
    put_hex(writer, "-", 12);
}

/* Whom a line is about. Several lines in a row have the same. */
struct party {
    uint64_t host, port, account;
};

static void put_account(struct writer *writer, uint64_t account)
{
    put(writer, accounts[account % LENGTH_OF(accounts)]);
    if (account >= LENGTH_OF(accounts))
        put_field(writer, "", account / LENGTH_OF(accounts));
}

static void put_blank(struct writer *writer, char blank, const struct party *party)
{
    switch (blank) {
    case 'A':
        put_address(writer, party->host);
        break;
    case 'P':
        put_field(writer, "", party->port);
        break;
    case 'U':
        put_account(writer, party->account);
        break;
    case 'a':
        put_field(writer, "10.4.2.", 10 + skewed(writer, 60));
        break;
    case 'b':
        put(writer, one_in(writer, 3) ? "false" : "true");
        break;
    case 'd':
        put_field(writer, "", skewed(writer, 10));
        break;
    case 'f':
        put_decimal(writer, "", 1 + skewed(writer, one_in(writer, 16) ? 600000 : 9000));
        break;
    case 'i':
        put_field(writer, "", below(writer, 90000000));
        break;
    case 'n':
        put_field(writer, "", long_tailed(writer, 20000));
        break;
    case 'p':
        put_field(writer, "", 32768 + below(writer, 28000));
        break;
    case 's':
        put_field(writer, "", pick_status(writer));
        break;
    case 't':
        put(writer, PICK(writer, foreign));
        break;
    case 'u':
        put_uuid(writer);
        break;
    case 'w':
        put(writer, PICK(writer, words));
        break;
    case 'x':
        put_hex(writer, "", 15);
        break;
    default:
        *writer->next++ = blank;
    }
}

/* Writes `text` with a value for each blank, which is % and a letter. Only the capitals need `party`. */
static void put_about(struct writer *writer, const char *text, const struct party *party)
{
    for (; *text; text++) {
        if (*text == '%')
            put_blank(writer, *++text, party);
        else
            *writer->next++ = *text;
    }
}

static void put_filled(struct writer *writer, const char *text)
{
    static const struct party nobody;
    put_about(writer, text, &nobody);
}

/* A key is a word and this ending. Its value is given as JSON and as logfmt. */
static const struct kind {
    const char *ending, *json, *logfmt;
} kinds[] = {
    {"_id", "%i", "%i"},
    {"_count", "%n", "%n"},
    {"_uuid", "\"%u\"", "%u"},
    {"", "\"%w-%n\"", "%w-%n"},
    {"_type", "\"%w\"", "%w"},
    {"_ok", "%b", "%b"},
    {"_url", "\"https://api.example.com/v2/%w/%i?expand=%w&limit=%n\"",
     "\"https://api.example.com/v2/%w/%i?expand=%w&limit=%n\""},
    {"_request", "{\"method\":\"GET\",\"path\":\"/%w/%n\",\"status\":%s}", "\"GET /%w/%n\""},
    {"_score", "-%f", "-%f"},
    {"_peer", "\"%a:%p\"", "%a:%p"},
    {"_tags", "[\"%w\",\"%w\"]", "%w,%w"},
    {"_parent", "null", "\"\""},
    {"_place", "\"%t\"", "\"%t\""},
    {"_ids", "[%i,%i,%i,%i]", "\"[%i %i %i %i]\""},
    {"_error", "\"read \\\"%w\\\": dial tcp %a:%p: i/o timeout\"",
     "\"read \\\"%w\\\": dial tcp %a:%p: i/o timeout\""},
    {"_owner", "{\"id\":%i,\"plan\":{\"name\":\"%w\",\"level\":%d},\"roles\":[]}", "user:%i"},
    {"_query", "\"SELECT id, state FROM \\\"%w\\\"\\n\\tWHERE owner = $1 AND size < %n\"",
     "\"SELECT id, state FROM \\\"%w\\\"\\n\\tWHERE owner = $1 AND size < %n\""},
    {"_lines", "[{\"sku\":\"%x\",\"price\":%f},{\"sku\":\"%x\",\"price\":%f,\"gift\":%b}]", "%d"},
    {"_file", "\"C:\\\\data\\\\%w\\\\r\\u00e9sum\\u00e9-%n.pdf\"", "/srv/data/%w/résumé-%n.pdf"},
    {"_body", "\"{\\\"code\\\":%s,\\\"reason\\\":\\\"%w is locked\\\"}\"",
     "\"{\\\"code\\\":%s,\\\"reason\\\":\\\"%w is locked\\\"}\""},
};

static const char *const site_messages[] = {
    " saved",
    " request finished",
    " %i was not in the cache, so it is loaded from the database",
    " queued",
    " changed state from %w to %w",
    " lookup took longer than expected",
    " \\\"%w-%n\\\" is held by another worker; will retry in %d s",
    " sent to %t",
    " rejected: field %w must not be empty",
    " sync done (added=%n, removed=%d)",
};
static const char stack[] =
    "\"shop/%w.(*Service).Handle\\n\\t/src/shop/%w/service.go:%n\\nshop/web.(*Router).ServeHTTP\\n\\t/src/"
    "shop/"
    "web/router.go:%n\\nnet/http.serverHandler.ServeHTTP\\n\\t/usr/local/go/src/net/http/server.go:%n\"";

struct key {
    const char *word;
    const struct kind *kind;
    bool is_optional;
};

/* One statement of a program that writes to the log. */
struct site {
    const char *level, *package, *subject, *message;
    uint64_t line;
    bool is_traced, is_timed, has_shard;
    size_t key_count;
    struct key keys[MOST_SITE_KEYS];
};

static void site_init(struct site *site, struct writer *writer)
{
    static const char *const levels[] = {"info", "debug", "info", "info", "warn", "debug", "error", "warn"};
    site->level = PICK(writer, levels);
    site->package = ANY(writer, words);
    site->subject = ANY(writer, words);
    site->message = ANY(writer, site_messages);
    site->line = 20 + skewed(writer, 1500);
    site->is_traced = one_in(writer, 2);
    site->has_shard = one_in(writer, 40);
    site->is_timed = one_in(writer, 3) || site->has_shard;
    site->key_count = 1 + skewed(writer, MOST_SITE_KEYS) + one_in(writer, 2);
    if (site->key_count > MOST_SITE_KEYS)
        site->key_count = MOST_SITE_KEYS;
    /* A stride that shares no factor with the number of words keeps a site's keys different. */
    uint64_t word = below(writer, LENGTH_OF(words));
    for (size_t i = 0; i < site->key_count; i++, word += 7) {
        site->keys[i].word = words[word % LENGTH_OF(words)];
        site->keys[i].kind = &kinds[one_in(writer, 2) ? skewed(writer, 8) : below(writer, LENGTH_OF(kinds))];
        site->keys[i].is_optional = one_in(writer, 8);
    }
}

static const struct site *pick_site(struct writer *writer)
{
    static struct site sites[SITES];
    if (!sites[0].level) {
        for (size_t i = 0; i < SITES; i++)
            site_init(&sites[i], writer);
    }
    return &sites[one_in(writer, 2) ? long_tailed(writer, SITES) : skewed(writer, SITES)];
}

/* The members of an object as they were written, each with a comma after it. */
struct members {
    size_t count;
    char *starts[MOST_PAIRS + 1];
};

static void put_member(struct writer *writer, struct members *members, const char *text)
{
    members->starts[members->count++] = writer->next;
    put_filled(writer, text);
}

static void put_message(struct writer *writer, const struct site *site)
{
    put(writer, site->subject);
    put_filled(writer, site->message);
}

static void put_members(struct writer *writer, struct members *members)
{
    const struct site *site = pick_site(writer);
    put_member(writer, members, "\"time\":\"");
    put_iso_time(writer);
    put(writer, "\",");
    put_member(writer, members, "\"level\":\"");
    put_text(writer, site->level, "\",");
    put_member(writer, members, "\"caller\":\"");
    put_text(writer, site->package, "/");
    put(writer, site->subject);
    put_field(writer, ".go:", site->line);
    put(writer, "\",");
    put_member(writer, members, "\"msg\":\"");
    put_message(writer, site);
    put(writer, "\",");
    if (site->is_traced)
        put_member(writer, members, "\"trace_id\":\"%x%x\",");
    for (const struct key *key = site->keys; key < site->keys + site->key_count; key++) {
        if (key->is_optional && one_in(writer, 2))
            continue;
        put_member(writer, members, "\"");
        put_text(writer, key->word, key->kind->ending);
        put(writer, "\":");
        put_filled(writer, key->kind->json);
        put(writer, ",");
    }
    if (site->has_shard)
        put_member(writer, members, "\"shard\":1%d%d,");
    if (site->is_timed)
        put_member(writer, members, "\"took_ms\":%f,");
    if (strcmp(site->level, "error") == 0 && one_in(writer, 3)) {
        put_member(writer, members, "\"stack\":");
        put_filled(writer, stack);
        put(writer, ",");
    }
    members->starts[members->count] = writer->next;
}

static void end_object(struct writer *writer)
{
    writer->next--;
    put(writer, "}\n");
}

static void put_sites(struct writer *writer)
{
    struct members members = {0};
    put(writer, "{");
    put_members(writer, &members);
    end_object(writer);
}

/* Moves what was written from `start` on into `copy`, as a string, so that it can be written another way. */
static void take_back(struct writer *writer, char *start, char copy[static LONGEST_ENTRY_BYTES])
{
    size_t length = (size_t)(writer->next - start);
    memcpy(copy, start, length);
    copy[length] = '\0';
    writer->next = start;
}

static void put_shuffled(struct writer *writer)
{
    struct members members = {0};
    char copy[LONGEST_ENTRY_BYTES];
    size_t order[MOST_PAIRS] = {0};
    put(writer, "{");
    char *start = writer->next;
    put_members(writer, &members);
    take_back(writer, start, copy);
    for (size_t i = 0; i < members.count; i++) {
        size_t other = below(writer, i + 1);
        order[i] = order[other];
        order[other] = i;
    }
    for (size_t i = 0; i < members.count; i++) {
        char *const *member = &members.starts[order[i]];
        writer->next = mempcpy(writer->next, copy + (member[0] - start), (size_t)(member[1] - member[0]));
    }
    end_object(writer);
}

/* Docker escapes as Go does, which includes the characters that are special in HTML. */
static void put_escaped(struct writer *writer, const char *text)
{
    for (; *text; text++) {
        if (*text == '\n') {
            put(writer, "\\n");
        } else if (strchr("<>&", *text)) {
            put(writer, "\\u");
            put_digits(writer, (unsigned char)*text, 16, 4);
        } else {
            put(writer, *text == '"' || *text == '\\' ? "\\" : "");
            *writer->next++ = *text;
        }
    }
}

static void put_docker(struct writer *writer)
{
    char payload[LONGEST_ENTRY_BYTES];
    put(writer, "{\"log\":\"");
    char *start = writer->next;
    put_sites(writer);
    take_back(writer, start, payload);
    put_escaped(writer, payload);
    put_text(writer, "\",\"stream\":\"", strstr(payload, "\"level\":\"error\"") ? "stderr" : "stdout");
    put_text(writer, "\",\"time\":\"", writer->stamp);
    put_digits(writer, writer->now_ms % 1000 * 1000000 + 1 + below(writer, 999999), 10, 9);
    while (writer->next[-1] == '0')
        writer->next--;
    put(writer, "Z\"}\n");
}

static void put_logfmt(struct writer *writer)
{
    static const char *const regions[] = {"eu-west", "us-east", "us-west", "ap-south", "eu-north", "sa-east"};
    const struct site *site = pick_site(writer);
    put(writer, "ts=");
    put_iso_time(writer);
    put_text(writer, " level=", site->level);
    put_text(writer, " caller=", site->subject);
    put_field(writer, ".go:", site->line);
    put(writer, " msg=\"");
    put_message(writer, site);
    put_filled(writer, site->is_traced ? "\" trace_id=%x%x" : "\"");
    for (const struct key *key = site->keys; key < site->keys + site->key_count; key++) {
        if (key->is_optional && one_in(writer, 2))
            continue;
        put_text(writer, " ", key->word);
        put_text(writer, key->kind->ending, "=");
        put_filled(writer, key->kind->logfmt);
    }
    if (!one_in(writer, 20))
        put_text(writer, " region=", PICK(writer, regions));
    put_filled(writer, site->is_timed ? " took=%fms\n" : "\n");
}

/* Moves the clock on a little. The result lasts until the next call. */
static const struct tm *next_time(struct writer *writer)
{
    static struct tm parts;
    writer->now_ms += skewed(writer, writer->step_ms);
    time_t second = FIRST_SECOND + (time_t)(writer->now_ms / 1000);
    return gmtime_r(&second, &parts);
}

#define FAILURE "pam_unix(sshd:auth): authentication failure; logname= uid=0 euid=0 tty=ssh ruser= rhost=%A "

/* The lines of one connection, with a newline after each. */
static const char *const sshd_stories[] = {
    (FAILURE " user=root\nFailed password for root from %A port %P ssh2\n"
             "Received disconnect from %A port %P:11: Bye Bye [preauth]\n"
             "Disconnected from authenticating user root %A port %P [preauth]\n"),
    ("Invalid user %U from %A port %P\npam_unix(sshd:auth): check pass; user unknown\n" FAILURE "\n"
     "Failed password for invalid user %U from %A port %P ssh2\n"
     "Connection closed by invalid user %U %A port %P [preauth]\n"),
    "Connection closed by %A port %P [preauth]\n",
    (FAILURE " user=%U\nFailed password for %U from %A port %P ssh2\n"
             "Failed password for %U from %A port %P ssh2\nFailed password for %U from %A port %P ssh2\n"
             "error: maximum authentication attempts exceeded for %U from %A port %P ssh2 [preauth]\n"
             "Disconnecting authenticating user %U %A port %P: Too many authentication failures [preauth]\n"
             "PAM 2 more authentication failures; logname= uid=0 euid=0 tty=ssh ruser= rhost=%A  user=%U\n"),
    ("error: kex_exchange_identification: read: Connection reset by peer\nConnection reset by %A port %P\n"),
    ("Accepted publickey for deploy from %a port %P ssh2: ED25519 SHA256:%x%x%x\n"
     "pam_unix(sshd:session): session opened for user deploy(uid=1001) by (uid=0)\n"
     "pam_unix(sshd:session): session closed for user deploy\n"),
    ("Unable to negotiate with %A port %P: no matching key exchange method found. Their offer: "
     "diffie-hellman-group14-sha1,diffie-hellman-group-exchange-sha1,diffie-hellman-group1-sha1 [preauth]\n"),
    ("reverse mapping checking getaddrinfo for host-%n.pool.example.net [%A] failed.\n"
     "banner exchange: Connection from %A port %P: invalid format\n"),
};

struct connection {
    const char *story; /* what is still to be written of it */
    uint64_t pid;
    struct party party;
};

static void connection_init(struct connection *connection, struct writer *writer)
{
    static uint64_t pids_taken;
    pids_taken += 2 + skewed(writer, 6);
    connection->story = PICK(writer, sshd_stories);
    connection->pid = 300 + pids_taken % 32468;
    connection->party.host = long_tailed(writer, 9000);
    connection->party.port = 1024 + below(writer, 64000);
    connection->party.account = long_tailed(writer, one_in(writer, 3) ? 4000 : LENGTH_OF(accounts));
}

static void put_sshd(struct writer *writer)
{
    static const char *const others[] = {
        "CRON[%p]: pam_unix(cron:session): session closed for user root\n",
        "systemd-logind[612]: New session %n of user deploy.\n",
        "sudo:   deploy : TTY=pts/%d ; PWD=/srv/%w ; USER=root ; COMMAND=/usr/bin/systemctl restart %w\n"};
    static struct connection connections[OPEN_CONNECTIONS];
    writer->next += strftime(writer->next, LONGEST_TIME_BYTES, "%b %e %H:%M:%S gate-2 ", next_time(writer));
    if (one_in(writer, 100)) {
        put_filled(writer, PICK(writer, others));
        return;
    }
    struct connection *connection = &PICK(writer, connections);
    if (!connection->story || !*connection->story)
        connection_init(connection, writer);
    char line[LONGEST_ENTRY_BYTES];
    size_t length = strcspn(connection->story, "\n") + 1;
    memcpy(line, connection->story, length);
    line[length] = '\0';
    connection->story += length;
    put_field(writer, "sshd[", connection->pid);
    put(writer, "]: ");
    put_about(writer, line, &connection->party);
}

#define LISTENER "[NIOServerCxn.Factory:0.0.0.0/0.0.0.0:2181:"
#define PEER "[QuorumPeer[myid=%d]/0:0:0:0:0:0:0:0:2181:"

static const char *const zookeeper_messages[] = {
    "INFO  " LISTENER "NIOServerCnxnFactory@215] - Accepted socket connection from /%a:%p",
    "INFO  " LISTENER "ZooKeeperServer@948] - Client attempting to establish new session at /%a:%p",
    ("INFO  [CommitProcessor:%d:ZooKeeperServer@693] - Established session 0x%x with negotiated timeout "
     "30000 "
     "for client /%a:%p"),
    "WARN  [SendWorker:%d:QuorumCnxManager$SendWorker@941] - Send worker leaving thread",
    ("INFO  " LISTENER "NIOServerCnxn@1044] - Closed socket connection for client /%a:%p which had sessionid "
     "0x%x"),
    "WARN  [RecvWorker:%i:QuorumCnxManager$RecvWorker@1025] - Connection broken for id %i, my id = %d, error "
    "= ",
    ("INFO  [ProcessThread(sid:%d cport:-1)::PrepRequestProcessor@653] - Got user-level KeeperException when "
     "processing sessionid:0x%x type:create cxid:0x%n zxid:0x%x txntype:-1 reqpath:n/a Error Path:/%w/%w-%n "
     "Error:KeeperErrorCode = NodeExists"),
    "INFO  [SessionTracker:ZooKeeperServer@358] - Expiring session 0x%x, timeout of 30000ms exceeded",
    "DEBUG [FollowerRequestProcessor:%d:CommitProcessor@174] - Processing request:: sessionid:0x%x type:ping",
    ("INFO  [WorkerReceiver[myid=%d]:FastLeaderElection@600] - Notification: %d (n.leader), 0x%x (n.zxid), "
     "0x%d (n.round), LOOKING (n.state), %d (n.sid), FOLLOWING (my state)"),
    ("WARN  [SyncThread:%d:FileTxnLog@338] - fsync-ing the write ahead log in SyncThread:%d took %nms which "
     "will adversely effect operation latency"),
    "INFO  " PEER "FileTxnSnapLog@296] - Snapshotting: 0x%x to /var/lib/zookeeper/version-2/snapshot.%x",
    "ERROR [LearnerHandler-/%a:%p:LearnerHandler@648] - Unexpected exception causing shutdown",
};

static void put_trace(struct writer *writer)
{
    static const char *const exceptions[] = {
        "java.net.ConnectException: Connection refused\n", "java.io.EOFException\n",
        "EndOfStreamException: Unable to read additional data from client sessionid 0x%x\n"};
    static const char *const frames[] = {
        "\tat org.apache.zookeeper.server.quorum.QuorumCnxManager.connectOne(QuorumCnxManager.java:%n)\n",
        "\tat java.io.DataInputStream.readInt(DataInputStream.java:%n)\n",
        "\tat org.apache.zookeeper.server.NIOServerCnxn.doIO(NIOServerCnxn.java:%n)\n",
        "\tat java.net.PlainSocketImpl.socketConnect(Native Method)\n"};
    put_filled(writer, PICK(writer, exceptions));
    for (uint64_t count = 1 + skewed(writer, 14); count > 0; count--)
        put_filled(writer, ANY(writer, frames));
    put(writer, "\tat java.lang.Thread.run(Thread.java:750)\n");
}

static void put_zookeeper(struct writer *writer)
{
    const char *message = PICK(writer, zookeeper_messages);
    writer->next += strftime(writer->next, LONGEST_TIME_BYTES, "%Y-%m-%d %H:%M:%S,", next_time(writer));
    put_digits(writer, writer->now_ms % 1000, 10, 3);
    put(writer, " - ");
    put_filled(writer, message);
    put(writer, "\n");
    if (message[0] == 'E' || (message[0] == 'W' && one_in(writer, 12)))
        put_trace(writer);
}

static const char *const agents[] = {
    ("Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/13%d.0.%n.%d "
     "Safari/537.36"),
    ("Mozilla/5.0 (iPhone; CPU iPhone OS 18_%d like Mac OS X) AppleWebKit/605.1.15 (KHTML, like Gecko) "
     "Version/18.%d Mobile/15E148 Safari/604.1"),
    "Mozilla/5.0 (X11; Linux x86_64; rv:13%d.0) Gecko/20100101 Firefox/13%d.0",
    "Mozilla/5.0 (compatible; bingbot/2.0; +http://www.bing.com/bingbot.htm)",
    ("Mozilla/5.0 (Linux; Android 1%d; SM-A%n) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/12%d.0.0.0 "
     "Mobile "
     "Safari/537.36"),
    "curl/8.%d.1",
    "-",
    "FeedReader/%d.%d (%n subscribers; \\x22%w\\x22)",
};

/* A client makes a few requests, among those of others. */
struct visitor {
    uint64_t client, requests_left;
    char agent[LONGEST_ENTRY_BYTES];
};

static void visitor_init(struct visitor *visitor, struct writer *writer)
{
    visitor->client = skewed(writer, one_in(writer, 4) ? 1 + skewed(writer, 2000) : CLIENTS);
    visitor->requests_left = 1 + long_tailed(writer, 40);
    char *start = writer->next;
    put_filled(writer, PICK(writer, agents));
    take_back(writer, start, visitor->agent);
}

static void put_client(struct writer *writer, uint64_t client)
{
    if (client % 16 != 5) {
        put_address(writer, client);
        return;
    }
    put(writer, "2001:db8:");
    put_digits(writer, 1 + client % 65521, 16, 1);
    put(writer, "::");
    put_digits(writer, 1 + client / 65521, 16, 1);
}

static void put_path(struct writer *writer, uint64_t page)
{
    static const char *const places[][2] = {{"/products/", ""},
                                            {"/static/img/thumbnails/", ".jpg"},
                                            {"/blog/2025/how-we-chose-our-", ".html"},
                                            {"/api/v2/", "/history"},
                                            {"/assets/", ".min.js"},
                                            {"/wiki/Caf%C3%A9_", ""},
                                            {"/t/", "/"}};
    static const char *const commonest[] = {"/", "/favicon.ico", "/style.css", "/robots.txt", "/feed"};
    if (page < LENGTH_OF(commonest)) {
        put(writer, commonest[page]);
        return;
    }
    const char *const *place = places[page % LENGTH_OF(places)];
    put_text(writer, place[0], words[page % LENGTH_OF(words)]);
    put_field(writer, "-", page);
    put(writer, place[1]);
}

/* The request, its status and the size of the answer. */
static void put_exchange(struct writer *writer)
{
    static const char *const broken[] = {"\"\" 400 0", "\"\\x16\\x03\\x01\\x02\\x00\\x01\" 400 157"};
    static const char *const methods[] = {"POST", "HEAD", "PUT", "OPTIONS"};
    static const char *const protocols[] = {" HTTP/1.1\" ", " HTTP/2.0\" ", " HTTP/1.0\" "};
    static const char *const queries[] = {"?page=%d", "?v=%x", "?q=%w+%w&sort=price",
                                          "?utm_source=newsletter&utm_campaign=%w%%20week&click=%u"};
    if (one_in(writer, 1000)) {
        put(writer, ANY(writer, broken));
        return;
    }
    uint64_t page = long_tailed(writer, one_in(writer, 3) ? 100 : PAGES), status = pick_status(writer);
    put_text(writer, "\"", one_in(writer, 10) ? PICK(writer, methods) : "GET");
    put(writer, " ");
    put_path(writer, page);
    if (one_in(writer, 5))
        put_filled(writer, PICK(writer, queries));
    put_field(writer, PICK(writer, protocols), status);
    put_field(writer, " ", status == 304 ? 0 : 150 + skewed(writer, 200 + page * 7919 % 400000));
}

static void put_web(struct writer *writer)
{
    static const char *const referers[] = {
        "-", "https://www.example.com/", "https://www.example.com/products/%w-%n",
        "https://search.example.org/url?sa=t&q=%w+%w&source=web&cd=%d&sig=%x%x&token=%u"};
    static struct visitor visitors[VISITORS];
    struct visitor *visitor = &PICK(writer, visitors);
    if (visitor->requests_left == 0)
        visitor_init(visitor, writer);
    visitor->requests_left--;
    put_client(writer, visitor->client);
    put_text(writer, " - ", visitor->client % 50 == 7 ? ANY(writer, accounts) : "-");
    writer->next +=
        strftime(writer->next, LONGEST_TIME_BYTES, " [%d/%b/%Y:%H:%M:%S +0000] ", next_time(writer));
    put_exchange(writer);
    put(writer, " \"");
    put_filled(writer, PICK(writer, referers));
    put_text(writer, "\" \"", visitor->agent);
    put(writer, "\"\n");
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*put_entry)(struct writer *);
    } forms[] = {{"sites", put_sites},   {"shuffled", put_shuffled}, {"docker", put_docker},
                 {"logfmt", put_logfmt}, {"sshd", put_sshd},         {"zookeeper", put_zookeeper},
                 {"web", put_web}};
    /* The clock then covers some hours. */
    const uint64_t step_ms = 100;
    for (size_t i = 0; argc == 4 && i < LENGTH_OF(forms); i++) {
        if (strcmp(argv[1], forms[i].name) == 0)
            return write_log(argv[2], argv[3], step_ms, forms[i].put_entry);
    }
    fputs("usage: make_irregular sites|shuffled|docker|logfmt|sshd|zookeeper|web SEED BYTES\n", stderr);
    return 2;
}
