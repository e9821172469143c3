/* Drives the links to many daemons. A COUNT is sent only after the greeting, which tells whether another
 * address has reached the same daemon. Runs on the main thread. */
#include "server/cli/fleet_survey.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "server/client/count_request.h"
#include "server/system/clock.h"
#include "server/system/interrupt.h"

#define TICK_MS 100
/* For a daemon to answer, once it should have stopped counting. */
#define GRACE_NS (2 * NS_PER_SECOND)
/* While the replies that have come in part take more than this, only the largest is read on. */
#define MAX_PARTIAL_BYTES (16 * MIB)
/* A reply that has not grown for this long no longer holds the others back. */
#define STALL_NS (250 * NS_PER_MS)
#define SPARE_DESCRIPTORS 32

/* The conversation with one daemon. */
struct survey_call {
    struct link_credentials credentials;
    struct address given;
    struct client_link link;
    bool is_asked, is_acknowledged;
    const struct query *sent;
    /* Its clock runs only while the client listens to it, so that it is not blamed for the others. */
    uint64_t clock_ns;
    uint64_t deadline_ns; /* or 0 */
    uint64_t grew_ns;     /* when its reply last did */
};

struct driver {
    struct survey *survey;
    /* A daemon of the first release knows neither state nor warnings, and its counts add up as they are. */
    struct query mergeable, plain;
    size_t started, open_count, max_open;
    struct pollfd *watched; /* one for each open call, as are `watchers` */
    struct respondent **watchers;
    bool was_interrupted;
    uint64_t next_progress_ns;
};

static void hang_up(struct driver *driver, struct respondent *respondent)
{
    if (!respondent->call)
        return;
    client_link_close(&respondent->call->link);
    free(respondent->call);
    respondent->call = NULL;
    driver->open_count--;
}

static void fail(struct driver *driver, struct respondent *respondent, const char *cause)
{
    const char *interruption = interrupt_reason();
    outcome_set(&respondent->outcome, interruption ? STATUS_CANCELLED : STATUS_UNREADABLE, "%s",
                interruption ? interruption : cause);
    hang_up(driver, respondent);
}

/* The name that a Unix socket was bound to is no use, since daemons in two containers have the same one. */
static void add_socket_identity(struct buffer *identity, int socket, const struct address *address)
{
    struct stat file;
    struct sockaddr_storage peer = {0};
    socklen_t size = sizeof peer;
    if (address->is_unix && stat(address->local.sun_path, &file) == 0)
        buffer_printf(identity, "%ju:%ju", (uintmax_t)file.st_dev, (uintmax_t)file.st_ino);
    else if (!address->is_unix && getpeername(socket, (struct sockaddr *)&peer, &size) == 0)
        text_add_hex(identity, bytes_first((struct bytes){(const uint8_t *)&peer, sizeof peer}, size));
}

/* A daemon that does not say which it is can only be told by its socket. */
static void learn_identity(struct respondent *respondent)
{
    const struct client_link *link = &respondent->call->link;
    struct buffer identity = {0};
    buffer_add_text(&identity, link->instance);
    respondent->is_old = !link->instance[0];
    if (respondent->is_old)
        add_socket_identity(&identity, link->transport.socket, &respondent->call->given);
    memcpy(respondent->identity, buffer_text(&identity), identity.size + 1);
    buffer_fini(&identity);
}

/* Of two addresses of one daemon the earlier is asked, unless the later has been answered already. */
static bool is_repeated(struct driver *driver, struct respondent *respondent)
{
    for (size_t i = 0; i < driver->started && respondent->identity[0]; i++) {
        struct respondent *other = &driver->survey->respondents[i];
        if (other == respondent || other->is_repeated || strcmp(other->identity, respondent->identity) != 0)
            continue;
        struct respondent *dropped = other > respondent && other->call ? other : respondent;
        dropped->is_repeated = true;
        hang_up(driver, dropped);
        break;
    }
    return respondent->is_repeated;
}

static void on_greeted(struct driver *driver, struct respondent *respondent)
{
    const struct query *query = driver->survey->query;
    struct survey_call *call = respondent->call;
    learn_identity(respondent);
    if (is_repeated(driver, respondent))
        return;
    call->is_asked = true;
    call->sent = respondent->is_old ? &driver->plain : &driver->mergeable;
    if (query->timeout_ms)
        call->deadline_ns = call->clock_ns + query->timeout_ms * NS_PER_MS + GRACE_NS;
    if (query->paths.count == 0)
        hang_up(driver, respondent);
    else if (respondent->is_old && query_reads_events(query))
        fail(driver, respondent, "the daemon is too old for this query");
    else if (!count_request_add(&call->link.output, call->sent,
                                printer_shows_progress(driver->survey->printer)))
        fail(driver, respondent, ERROR_NO_MEMORY);
}

static void on_refusal(struct driver *driver, struct respondent *respondent, struct bytes text)
{
    struct error cause, detail;
    (void)client_link_explain(&respondent->call->link, text, &cause);
    bool is_of_query = bytes_start_with(text, bytes_of("ERR "));
    bool is_old = respondent->is_old;
    error_write(&detail, "%s%s",
                !is_of_query ? ""
                : is_old     ? "the daemon may be too old for this query: "
                             : "the daemon refused the query: ",
                cause.text);
    respondent->refused_query = is_of_query && !is_old;
    if (respondent->refused_query)
        driver->survey->refusal = cause;
    fail(driver, respondent, detail.text);
}

static void on_result(struct driver *driver, struct respondent *respondent, struct bytes reply)
{
    struct survey *survey = driver->survey;
    struct error error;
    struct document *document = count_request_read(reply, respondent->call->sent, &error);
    if (!document) {
        fail(driver, respondent, error.text);
        return;
    }
    hang_up(driver, respondent);
    if (document_add_to_fleet(document, bytes_of(respondent->server->name),
                              (size_t)(respondent - survey->respondents), survey->summary,
                              &respondent->outcome))
        respondent->rows = document_take_rows(document);
    document_free(document);
}

static void on_reply(struct driver *driver, struct respondent *respondent, struct bytes reply)
{
    struct bytes text;
    if (count_request_take_push(reply, &respondent->files, &respondent->bytes))
        return;
    if (count_request_is_refused(reply, &text))
        on_refusal(driver, respondent, text);
    else if (respondent->call->is_acknowledged)
        on_result(driver, respondent, reply);
    else
        respondent->call->is_acknowledged = true;
}

static bool is_late(const struct survey_call *call)
{
    return call->deadline_ns && call->clock_ns >= call->deadline_ns;
}

/* It reads once at most, so that a daemon that never stops sending holds up no other. */
static void advance(struct driver *driver, struct respondent *respondent)
{
    enum link_event event = LINK_CONNECTED;
    uint64_t start_ns = clock_now_ns();
    size_t partial_bytes = client_link_partial_bytes(&respondent->call->link);
    while (respondent->call && event != LINK_WAITING &&
           (event != LINK_REPLY || client_link_has_reply(&respondent->call->link))) {
        struct bytes reply;
        struct error error;
        event = client_link_advance(&respondent->call->link, &reply, &error);
        if (event == LINK_FAILED)
            fail(driver, respondent, error.text);
        else if (event == LINK_GREETED)
            on_greeted(driver, respondent);
        else if (event == LINK_REPLY)
            on_reply(driver, respondent, reply);
    }
    struct survey_call *call = respondent->call;
    if (!call)
        return;
    call->clock_ns += clock_now_ns() - start_ns;
    if (client_link_partial_bytes(&call->link) > partial_bytes)
        call->grew_ns = call->clock_ns;
    if (is_late(call))
        fail(driver, respondent, "the daemon did not answer in the time allowed by --timeout");
}

static void start_next(struct driver *driver)
{
    struct respondent *respondent = &driver->survey->respondents[driver->started++];
    struct error error = {ERROR_NO_MEMORY};
    struct survey_call *call = respondent->call = interrupt_reason() ? NULL : malloc(sizeof *call);
    if (call) {
        *call = (struct survey_call){*driver->survey->credentials, .link = CLIENT_LINK_CLOSED};
        driver->open_count++;
    }
    if (call && server_open_link(respondent->server, &call->credentials, &call->given, &call->link, &error)) {
        advance(driver, respondent);
    } else {
        fail(driver, respondent, error.text);
    }
}

static bool can_start(const struct driver *driver)
{
    return driver->started < driver->survey->count && driver->open_count < driver->max_open;
}

/* A daemon whose client stops sending cancels its count, and answers with what it has. */
static void pass_on_interrupt(struct driver *driver)
{
    driver->was_interrupted = true;
    for (size_t i = 0; i < driver->started; i++) {
        struct respondent *respondent = &driver->survey->respondents[i];
        if (respondent->call && !respondent->call->is_asked) {
            fail(driver, respondent, "");
        } else if (respondent->call) {
            (void)shutdown(respondent->call->link.transport.socket, SHUT_WR);
            respondent->call->deadline_ns = respondent->call->clock_ns + GRACE_NS;
        }
    }
}

static bool is_stalled(const struct survey_call *call)
{
    return call->clock_ns - call->grew_ns >= STALL_NS;
}

/* The only one that may read on, or NULL if all may. */
static const struct respondent *find_sole_reader(const struct driver *driver)
{
    const struct respondent *largest = NULL;
    size_t total = 0, most = 0;
    for (size_t i = 0; i < driver->started; i++) {
        const struct respondent *respondent = &driver->survey->respondents[i];
        const struct survey_call *call = respondent->call;
        size_t size = call && !is_stalled(call) ? client_link_partial_bytes(&call->link) : 0;
        total += size;
        largest = size > most ? respondent : largest;
        most = size > most ? size : most;
    }
    return total > MAX_PARTIAL_BYTES ? largest : NULL;
}

static size_t list_watched(struct driver *driver, int *timeout_ms)
{
    const struct respondent *sole_reader = find_sole_reader(driver);
    size_t count = 0;
    for (size_t i = 0; i < driver->started; i++) {
        struct respondent *respondent = &driver->survey->respondents[i];
        struct survey_call *call = respondent->call;
        if (!call || (sole_reader && respondent != sole_reader && call->is_acknowledged))
            continue;
        int own_ms = client_link_timeout_ms(&call->link);
        *timeout_ms = own_ms < *timeout_ms ? own_ms : *timeout_ms;
        driver->watched[count] = client_link_watch(&call->link);
        driver->watchers[count++] = respondent;
    }
    return count;
}

static bool take_turn(struct driver *driver, struct error *error)
{
    int timeout_ms = can_start(driver) ? 0 : TICK_MS;
    size_t count = list_watched(driver, &timeout_ms);
    uint64_t start_ns = clock_now_ns();
    if (count && poll(driver->watched, count, timeout_ms) < 0 && errno != EINTR)
        return error_set(error, "cannot wait for the daemons: %s", strerror(errno));
    uint64_t waited_ns = clock_now_ns() - start_ns;
    for (size_t i = 0; i < count; i++) {
        struct survey_call *call = driver->watchers[i]->call;
        if (call)
            call->clock_ns += waited_ns;
        if (call && (driver->watched[i].revents || driver->watched[i].fd < 0 || is_late(call) ||
                     client_link_timeout_ms(&call->link) == 0))
            advance(driver, driver->watchers[i]);
    }
    return true;
}

static void show_progress(struct driver *driver)
{
    uint64_t now_ns = clock_now_ns(), files = 0, bytes = 0;
    if (now_ns < driver->next_progress_ns)
        return;
    driver->next_progress_ns = now_ns + TICK_MS * NS_PER_MS;
    for (size_t i = 0; i < driver->started; i++) {
        files += driver->survey->respondents[i].files;
        bytes += driver->survey->respondents[i].bytes;
    }
    (void)printer_progress(driver->survey->printer, files, bytes);
}

/* With fewer descriptors than daemons, the rest are asked as the first ones finish. */
static size_t claim_descriptors(size_t wanted)
{
    struct rlimit limit = {0};
    (void)getrlimit(RLIMIT_NOFILE, &limit);
    struct rlimit raised = {wanted + SPARE_DESCRIPTORS < limit.rlim_max ? wanted + SPARE_DESCRIPTORS
                                                                        : limit.rlim_max,
                            limit.rlim_max};
    if (raised.rlim_cur > limit.rlim_cur && setrlimit(RLIMIT_NOFILE, &raised) == 0)
        limit = raised;
    return limit.rlim_cur > SPARE_DESCRIPTORS ? limit.rlim_cur - SPARE_DESCRIPTORS : 1;
}

bool survey_run(struct survey *survey, struct error *error)
{
    struct driver driver = {survey, *survey->query, *survey->query,
                            .max_open = claim_descriptors(survey->count)};
    driver.mergeable.is_mergeable = true;
    driver.plain.is_mergeable = false;
    driver.watched = calloc(survey->count, sizeof *driver.watched);
    driver.watchers = (struct respondent **)calloc(survey->count, sizeof *driver.watchers);
    bool good = (driver.watched && driver.watchers) || error_no_memory(error);
    interrupt_catch(NULL);
    while (good && (driver.started < survey->count || driver.open_count > 0)) {
        if (interrupt_reason() && !driver.was_interrupted)
            pass_on_interrupt(&driver);
        /* Looking up a name waits, so the calls that are open get a turn now and then. */
        for (uint64_t until_ns = clock_now_ns() + TICK_MS * NS_PER_MS;
             can_start(&driver) && clock_now_ns() < until_ns;)
            start_next(&driver);
        good = take_turn(&driver, error);
        show_progress(&driver);
    }
    for (size_t i = 0; i < driver.started; i++)
        hang_up(&driver, &survey->respondents[i]);
    free(driver.watched);
    free((void *)driver.watchers);
    return good;
}
