/* Drives the links to daemons. A count belongs to its connection, so it ends when this process does. Runs on
 * the thread that asks. */
#include "server/client/fleet.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/resource.h>

#include "proto/resp/resp_request.h"
#include "server/client/link.h"
#include "server/client/pushed_events.h"
#include "server/document/document.h"
#include "server/result/merge.h"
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
/* Once one daemon has sent the old events of its tail, those of the others are awaited for this long. */
#define GATHERING_NS (5 * NS_PER_SECOND)

/* The conversation with one daemon. */
struct fleet_call {
    struct client_link link;
    bool is_asked, is_acknowledged;
    bool is_live; /* its tail has sent the old events */
    /* Its clock runs only while the client listens to it, so that it is not blamed for the others. */
    uint64_t clock_ns;
    uint64_t deadline_ns; /* or 0 */
    uint64_t grew_ns;     /* when its reply last grew */
};

struct fleet_member {
    const struct server *server;
    struct fleet_call *call;            /* while it is being asked */
    char instance[LINK_INSTANCE_BYTES]; /* empty before its greeting, or if another address stands for it */
    uint64_t files, bytes;              /* its progress */
};

struct fleet {
    struct fleet_request request;
    struct query sent;
    struct fleet_member *members;
    struct result *result;
    struct merge merge;
    /* The request fails if every daemon declines it, with the words of the last. */
    size_t declined_count;
    struct error refusal;

    size_t started, open_count, max_open;
    struct pollfd *watched; /* one for each open call, as are `watchers` */
    struct fleet_member **watchers;
    struct pushed_events events;
    uint64_t gathering_end_ns; /* or 0 */
    uint64_t turns_end_ns;     /* or 0; daemons that are asked one after another share the --timeout */
    bool was_interrupted;
    uint64_t next_progress_ns;
};

static const char *stop_reason(const struct fleet *fleet)
{
    return fleet->request.stop_reason ? *fleet->request.stop_reason : interrupt_reason();
}

static void catch_stop(const struct fleet *fleet)
{
    if (!fleet->request.stop_reason)
        interrupt_catch(NULL);
}

static void hang_up(struct fleet *fleet, struct fleet_member *member)
{
    if (!member->call)
        return;
    client_link_close(&member->call->link);
    free(member->call);
    member->call = NULL;
    fleet->open_count--;
}

static void decline(struct fleet *fleet, const char *cause)
{
    fleet->declined_count++;
    error_write(&fleet->refusal, "%s", cause);
}

/* A tail goes on without a daemon, so its reader must be told at once. */
static void warn(const struct fleet *fleet, const struct fleet_member *member, struct bytes text)
{
    struct buffer line = {0};
    if (fleet->request.names_servers) {
        text_add_escaped(&line, bytes_of(member->server->name));
        buffer_add_text(&line, ": ");
    }
    text_add_escaped(&line, text);
    fleet->request.on_warning(fleet->request.context, buffer_text(&line));
    buffer_fini(&line);
}

static bool tail_goes_on(const struct fleet *fleet)
{
    return fleet->sent.events.examples.tails && fleet->request.names_servers && !stop_reason(fleet);
}

static void fail(struct fleet *fleet, struct fleet_member *member, const char *cause)
{
    const char *interruption = stop_reason(fleet);
    struct outcome outcome = {0};
    outcome_set(&outcome, interruption ? STATUS_CANCELLED : STATUS_UNREADABLE, "%s",
                interruption ? interruption : cause);
    if (tail_goes_on(fleet))
        warn(fleet, member, bytes_of(cause));
    if (fleet->request.names_servers)
        merge_fail_daemon(&fleet->merge, (size_t)(member - fleet->members), member->server->name, &outcome);
    else
        decline(fleet, cause);
    hang_up(fleet, member);
}

/* One slow daemon must not hold up the result of the others. A lone one is worth waiting for, as
 * long as a second signal can end the wait. */
static void expect_answer(const struct fleet *fleet, struct fleet_call *call, uint64_t after_ms)
{
    if (fleet->request.names_servers || (fleet->was_interrupted && fleet->request.stop_reason))
        call->deadline_ns = call->clock_ns + after_ms * NS_PER_MS + GRACE_NS;
}

static void ask(struct fleet *fleet, struct fleet_member *member)
{
    catch_stop(fleet);
    member->call->is_asked = true;
    uint64_t now_ns = clock_now_ns();
    if (fleet->turns_end_ns)
        fleet->sent.timeout_ms = (MAX(fleet->turns_end_ns, now_ns) - now_ns) / NS_PER_MS + 1;
    if (fleet->sent.timeout_ms)
        expect_answer(fleet, member->call, fleet->sent.timeout_ms);
    bool is_named = query_names_field(&fleet->sent, SCHEMA_SERVER_FIELD);
    fleet->sent.events.server_name = is_named ? (char *)member->server->name : NULL;
    if (!client_link_ask(&member->call->link, &fleet->sent, fleet->request.shows_progress))
        fail(fleet, member, ERROR_NO_MEMORY);
}

/* Of two addresses of one daemon the earlier is asked, unless the later has been answered already. */
static void drop_repeat(struct fleet *fleet, struct fleet_member *member)
{
    for (struct fleet_member *other = fleet->members; other < fleet->members + fleet->started; other++) {
        if (other == member || strcmp(other->instance, member->instance) != 0)
            continue;
        struct fleet_member *dropped = other > member && other->call ? other : member;
        dropped->instance[0] = 0;
        fleet->declined_count++;
        hang_up(fleet, dropped);
        return;
    }
}

/* A lone daemon gets its COUNT in one write with the greeting, so a short count is one round trip. */
static void on_connected(struct fleet *fleet, struct fleet_member *member)
{
    if (!fleet->request.names_servers && fleet->sent.paths.count > 0)
        ask(fleet, member);
}

/* The others are asked only now, since the greeting tells whether two addresses have reached one daemon. */
static void on_greeted(struct fleet *fleet, struct fleet_member *member)
{
    memcpy(member->instance, member->call->link.instance, sizeof member->instance);
    drop_repeat(fleet, member);
    if (fleet->sent.paths.count == 0)
        hang_up(fleet, member);
    else if (member->call && !member->call->is_asked)
        ask(fleet, member);
}

static void on_refusal(struct fleet *fleet, struct fleet_member *member, struct bytes text)
{
    struct error cause, detail;
    (void)client_link_explain(&member->call->link, text, &cause);
    bool is_wrong = bytes_start_with(text, bytes_of("ERR ")),
         declines = is_wrong && fleet->request.names_servers;
    if (fleet->request.blame)
        *fleet->request.blame = is_wrong                                    ? BLAME_QUERY
                                : bytes_start_with(text, bytes_of("BUSY ")) ? BLAME_LOAD
                                                                            : BLAME_DAEMON;
    if (declines)
        decline(fleet, cause.text);
    error_write(&detail, "%s%s", declines ? "the daemon refused the query: " : "", cause.text);
    fail(fleet, member, detail.text);
}

static void on_result(struct fleet *fleet, struct fleet_member *member, struct bytes reply)
{
    struct error error;
    struct result *answer = document_read_reply(reply, &fleet->sent, &error);
    if (!answer) {
        fail(fleet, member, error.text);
        return;
    }
    hang_up(fleet, member);
    if (tail_goes_on(fleet) && answer->summary.statuses[STATUS_CANCELLED] > 0)
        warn(fleet, member, bytes_of("its tail has ended"));
    if (fleet->request.names_servers) {
        merge_add_daemon(&fleet->merge, (size_t)(member - fleet->members), member->server->name, answer);
        result_free(answer);
    } else {
        answer->heading.query = answer->heading.schema.query = fleet->request.query;
        fleet->result = answer;
    }
}

static void on_stream_push(struct fleet *fleet, struct fleet_member *member, struct bytes kind,
                           struct bytes items)
{
    struct resp_item text;
    struct error error;
    if (bytes_equal(kind, bytes_of("live"))) {
        member->call->is_live = true;
        if (!fleet->gathering_end_ns)
            fleet->gathering_end_ns = clock_now_ns() + GATHERING_NS;
    } else if (bytes_equal(kind, bytes_of("warning")) && resp_reply_take_typed(&items, RESP_STRING, &text)) {
        warn(fleet, member, text.text);
    } else if (bytes_equal(kind, bytes_of("events")) &&
               !pushed_events_take(&fleet->events, items,
                                   fleet->request.names_servers ? member->server->name : NULL,
                                   (size_t)(member - fleet->members), !member->call->is_live, &error)) {
        fail(fleet, member, error.text);
    }
}

static void on_push(struct fleet *fleet, struct fleet_member *member, struct bytes items)
{
    struct resp_item kind, files, bytes;
    if (!resp_reply_take_typed(&items, RESP_STRING, &kind))
        return;
    if (!bytes_equal(kind.text, bytes_of("progress"))) {
        if (example_rules_of(&fleet->sent).is_streamed)
            on_stream_push(fleet, member, kind.text, items);
    } else if (resp_reply_take_typed(&items, RESP_INTEGER, &files) &&
               resp_reply_take_typed(&items, RESP_INTEGER, &bytes)) {
        member->files = files.number;
        member->bytes = bytes.number;
    }
}

static void on_reply(struct fleet *fleet, struct fleet_member *member, struct bytes reply)
{
    struct bytes rest = reply;
    struct resp_item first;
    (void)resp_reply_take(&rest, &first);
    if (first.type == RESP_PUSH)
        on_push(fleet, member, rest);
    else if (first.type == RESP_ERROR)
        on_refusal(fleet, member, first.text);
    else if (member->call->is_acknowledged)
        on_result(fleet, member, reply);
    else
        member->call->is_acknowledged = true;
}

static bool is_late(const struct fleet_call *call)
{
    return call->deadline_ns && call->clock_ns >= call->deadline_ns;
}

/* It reads once at most, so that a daemon that never stops sending holds up no other. */
static void advance(struct fleet *fleet, struct fleet_member *member)
{
    enum link_event event = LINK_CONNECTED;
    uint64_t start_ns = clock_now_ns();
    size_t partial_bytes = client_link_partial_bytes(&member->call->link);
    while (member->call && event != LINK_WAITING &&
           (event != LINK_REPLY || client_link_has_reply(&member->call->link))) {
        struct bytes reply;
        struct error error;
        event = client_link_advance(&member->call->link, &reply, &error);
        if (event == LINK_FAILED)
            fail(fleet, member, error.text);
        else if (event == LINK_CONNECTED)
            on_connected(fleet, member);
        else if (event == LINK_GREETED)
            on_greeted(fleet, member);
        else if (event == LINK_REPLY)
            on_reply(fleet, member, reply);
    }
    struct fleet_call *call = member->call;
    if (!call)
        return;
    call->clock_ns += clock_now_ns() - start_ns;
    if (client_link_partial_bytes(&call->link) > partial_bytes)
        call->grew_ns = call->clock_ns;
    if (is_late(call))
        fail(fleet, member,
             fleet->was_interrupted ? "the daemon did not answer once the query was cancelled"
                                    : "the daemon did not answer in the time allowed by --timeout");
}

static void start_next(struct fleet *fleet)
{
    struct fleet_member *member = &fleet->members[fleet->started];
    member->server = &fleet->request.servers[fleet->started++];
    const char *interruption = stop_reason(fleet);
    if (interruption || !(member->call = calloc(1, sizeof *member->call))) {
        fail(fleet, member, interruption ? interruption : ERROR_NO_MEMORY);
        return;
    }
    fleet->open_count++;
    struct error error;
    if (client_link_open(&member->call->link, member->server, fleet->request.credentials, &error))
        advance(fleet, member);
    else
        fail(fleet, member, error.text);
}

static bool can_start(const struct fleet *fleet)
{
    return fleet->started < fleet->request.server_count && fleet->open_count < fleet->max_open;
}

/* A daemon whose client stops sending cancels its count, and answers with what it has. */
static void pass_on_interrupt(struct fleet *fleet)
{
    fleet->was_interrupted = true;
    for (struct fleet_member *member = fleet->members; member < fleet->members + fleet->started; member++) {
        if (member->call && !member->call->is_asked) {
            fail(fleet, member, stop_reason(fleet));
        } else if (member->call) {
            (void)shutdown(member->call->link.transport.socket, SHUT_WR);
            expect_answer(fleet, member->call, 0);
        }
    }
}

static bool is_stalled(const struct fleet_call *call)
{
    return call->clock_ns - call->grew_ns >= STALL_NS;
}

/* The only daemon whose reply is read on, or NULL if all are. */
static const struct fleet_member *find_sole_reader(const struct fleet *fleet)
{
    const struct fleet_member *largest = NULL;
    size_t total = 0, most = 0;
    for (size_t i = 0; i < fleet->started; i++) {
        const struct fleet_member *member = &fleet->members[i];
        const struct fleet_call *call = member->call;
        size_t size = call && !is_stalled(call) ? client_link_partial_bytes(&call->link) : 0;
        total += size;
        largest = size > most ? member : largest;
        most = size > most ? size : most;
    }
    return total > MAX_PARTIAL_BYTES ? largest : NULL;
}

static size_t list_watched(struct fleet *fleet, int *timeout_ms)
{
    const struct fleet_member *sole_reader = find_sole_reader(fleet);
    size_t count = 0;
    for (size_t i = 0; i < fleet->started; i++) {
        struct fleet_member *member = &fleet->members[i];
        struct fleet_call *call = member->call;
        if (!call || (call->is_live && fleet->events.is_gathering) ||
            (sole_reader && member != sole_reader && call->is_acknowledged))
            continue;
        int own_ms = client_link_timeout_ms(&call->link);
        *timeout_ms = own_ms < *timeout_ms ? own_ms : *timeout_ms;
        fleet->watched[count] = client_link_watch(&call->link);
        fleet->watchers[count++] = member;
    }
    return count;
}

static bool take_turn(struct fleet *fleet, struct error *error)
{
    int timeout_ms = can_start(fleet) ? 0 : TICK_MS;
    size_t count = list_watched(fleet, &timeout_ms);
    uint64_t start_ns = clock_now_ns();
    if ((count || fleet->open_count) && poll(fleet->watched, count, timeout_ms) < 0 && errno != EINTR)
        return error_set(error, "cannot wait for the daemons: %s", strerror(errno));
    uint64_t waited_ns = clock_now_ns() - start_ns;
    for (size_t i = 0; i < count; i++) {
        struct fleet_call *call = fleet->watchers[i]->call;
        if (call)
            call->clock_ns += waited_ns;
        if (call && (fleet->watched[i].revents || fleet->watched[i].fd < 0 || is_late(call) ||
                     client_link_timeout_ms(&call->link) == 0))
            advance(fleet, fleet->watchers[i]);
    }
    return true;
}

static void show_progress(struct fleet *fleet)
{
    uint64_t now_ns = clock_now_ns(), files = 0, bytes = 0;
    if (!fleet->request.on_progress ||
        (now_ns < fleet->next_progress_ns && !fleet->sent.events.examples.tails))
        return;
    fleet->next_progress_ns = now_ns + TICK_MS * NS_PER_MS;
    for (size_t i = 0; i < fleet->started; i++) {
        files += fleet->members[i].files;
        bytes += fleet->members[i].bytes;
    }
    fleet->events.is_unwanted |= !fleet->request.on_progress(fleet->request.context, files, bytes);
}

static bool has_gathered(const struct fleet *fleet)
{
    bool are_all_live = fleet->started == fleet->request.server_count;
    for (size_t i = 0; i < fleet->started; i++)
        are_all_live &= !fleet->members[i].call || fleet->members[i].call->is_live;
    return are_all_live || fleet->was_interrupted ||
           (fleet->gathering_end_ns && clock_now_ns() >= fleet->gathering_end_ns);
}

/* Nobody is left to read the result, and the printer knows why. */
static void abandon(struct fleet *fleet)
{
    for (size_t i = 0; i < fleet->started; i++)
        hang_up(fleet, &fleet->members[i]);
    fleet->request.server_count = fleet->started;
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

static bool drive(struct fleet *fleet, struct error *error)
{
    bool good = true;
    while (good && (fleet->started < fleet->request.server_count || fleet->open_count > 0)) {
        if (stop_reason(fleet) && !fleet->was_interrupted)
            pass_on_interrupt(fleet);
        /* Looking up a name waits, so the calls that are open get a turn now and then. */
        for (uint64_t until_ns = clock_now_ns() + TICK_MS * NS_PER_MS;
             can_start(fleet) && clock_now_ns() < until_ns;)
            start_next(fleet);
        good = take_turn(fleet, error) && (!fleet->events.is_gathering || !has_gathered(fleet) ||
                                           pushed_events_end_gathering(&fleet->events, error));
        if (fleet->request.on_live && fleet->gathering_end_ns && !fleet->events.is_gathering &&
            has_gathered(fleet)) {
            fleet->request.on_live(fleet->request.context);
            fleet->request.on_live = NULL;
        }
        show_progress(fleet);
        if (fleet->events.is_unwanted)
            abandon(fleet);
    }
    return good && (fleet->declined_count < fleet->started || error_set(error, "%s", fleet->refusal.text));
}

static bool ask_many(struct fleet *fleet, struct error *error)
{
    const struct fleet_request *request = &fleet->request;
    fleet->sent.is_mergeable = true;
    if (!(fleet->result = result_new(request->query, error)))
        return false;
    if (!merge_init(&fleet->merge, fleet->result, request->server_count))
        return error_no_memory(error);
    for (size_t i = 0; i < request->warnings->count; i++)
        warnings_add_general(aggregate_warnings(fleet->result->summary.aggregate), "%s",
                             string_list_text(request->warnings, i));
    catch_stop(fleet);
    if (!drive(fleet, error))
        return false;
    fleet->result->summary.has_streamed = fleet->events.has_any;
    return merge_finish(&fleet->merge, error);
}

/* Only state can give the rest of the groups that a view for people leaves out. It may be far larger than the
 * groups that are shown, so a lone daemon is not asked for it otherwise. The passes of --explain are
 * judged by the client. */
static bool needs_state(const struct query *query)
{
    bool is_for_people = query->format == FORMAT_TEXT || query->format == FORMAT_HTML;
    return query->events.pass != PASS_ANY ||
           (is_for_people && query->events.by.count && (!query->events.top || query->events.every) &&
            !query->shard.count);
}

static bool ask_one(struct fleet *fleet, struct error *error)
{
    const struct query *query = fleet->request.query;
    fleet->sent.is_mergeable |= needs_state(query);
    if (!drive(fleet, error))
        return false;
    if (!fleet->result) {
        if (!(fleet->result = result_new(query, error)))
            return false;
        summary_finish(&fleet->result->summary);
    }
    if ((!query->is_mergeable || query->events.pass == PASS_FIRST) && !merge_alone(fleet->result, error))
        return false;
    summary_put_warnings_first(&fleet->result->summary, fleet->request.warnings);
    return true;
}

struct result *fleet_ask(const struct fleet_request *request, struct error *error)
{
    size_t count = request->server_count;
    /* Streamed examples come in the order of the daemons, so those are asked one after another. */
    bool takes_turns = example_rules_of(request->query).is_streamed && !request->query->events.examples.tails;
    struct fleet fleet = {*request, *request->query, calloc(count, sizeof *fleet.members),
                          .max_open = takes_turns ? 1 : claim_descriptors(count)};
    if (takes_turns && count > 1 && request->query->timeout_ms)
        fleet.turns_end_ns = clock_now_ns() + request->query->timeout_ms * NS_PER_MS;
    pushed_events_init(&fleet.events, request);
    fleet.watched = calloc(count, sizeof *fleet.watched);
    fleet.watchers = (struct fleet_member **)calloc(count, sizeof *fleet.watchers);
    bool good = ((fleet.members && fleet.watched && fleet.watchers) || error_no_memory(error)) &&
                (request->names_servers ? ask_many : ask_one)(&fleet, error);
    /* A daemon knows only that the connection was closed, and not why. */
    for (size_t i = 0; good && stop_reason(&fleet) && i < fleet.result->rows.count; i++) {
        struct row *row = fleet.result->rows.items[i];
        if (row->status == STATUS_CANCELLED && row->detail && strstr(row->detail, RESP_HALF_CLOSE_REASON))
            row->detail = stop_reason(&fleet);
    }
    for (size_t i = 0; fleet.members && i < fleet.started; i++)
        hang_up(&fleet, &fleet.members[i]);
    merge_fini(&fleet.merge);
    pushed_events_fini(&fleet.events);
    free(fleet.members);
    free(fleet.watched);
    free((void *)fleet.watchers);
    if (!good)
        result_free(fleet.result);
    return good ? fleet.result : NULL;
}
