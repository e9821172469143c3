/* Renders pushes on the writer's thread, and hands them to the loop's. */
#include "server/daemon/requests/pushes.h"

#include "proto/resp/resp_write.h"
#include "server/document/parts_writer.h"

/* A client must read a push whole before it can show any of it. */
#define PUSH_BYTES (128 * KIB)
#define HOLDING_BYTES (512 * KIB)

static void on_news(void *context)
{
    struct pushes *pushes = context;
    pushes->is_news_posted = false;
    pushes->on_waiting(pushes->context);
}

void pushes_init(struct pushes *pushes, const struct query *query, int version, const struct backend *backend)
{
    pushes->mailbox = backend->mailbox;
    pushes->news = (struct message){.on_delivery = on_news, .context = pushes};
    pushes->version = version;
    pushes->schema = (struct schema){.examples = example_rules_of(query), .zone = query->times.zone};
    pushes->waiting = (struct buffer){.memory.quota = backend->quota};
    pthread_mutex_init(&pushes->lock, NULL);
}

void pushes_fini(struct pushes *pushes)
{
    buffer_fini(&pushes->waiting);
    pthread_mutex_destroy(&pushes->lock);
}

/* RESP 2 has no pushes, and gets arrays, as a subscriber of Redis does. */
static void begin_push(const struct pushes *pushes, struct buffer *push, const char *kind,
                       size_t argument_count)
{
    (pushes->version == 2 ? resp_add_array : resp_add_push)(push, 1 + argument_count);
    resp_add_text(push, kind);
}

/* Leaves `push` empty. */
static bool send_push(struct pushes *pushes, struct buffer *push)
{
    pthread_mutex_lock(&pushes->lock);
    struct buffer *waiting = &pushes->waiting;
    bool is_first = waiting->size == 0;
    waiting->failed |= push->failed;
    buffer_add(waiting, buffer_bytes(push));
    bool is_sent = !waiting->failed;
    if (is_sent && is_first && !atomic_exchange(&pushes->is_news_posted, true))
        mailbox_post(pushes->mailbox, &pushes->news);
    if (waiting->size >= HOLDING_BYTES)
        pushes->hold(pushes->context, true);
    pthread_mutex_unlock(&pushes->lock);
    buffer_truncate(push, 0);
    return is_sent;
}

bool pushes_add_examples(struct pushes *pushes, struct example_run run)
{
    struct buffer push = {0};
    struct emitter emitter = {&push, .resp_version = pushes->version};
    bool is_sent = true;
    while (is_sent && run.records.size > 0) {
        begin_push(pushes, &push, "events", 1);
        emit_list(&emitter, NULL);
        for (struct example example;
             push.size < PUSH_BYTES && example_run_take(&run, &pushes->schema.examples, &example);)
            emit_example(&emitter, &pushes->schema, &example);
        emit_end(&emitter);
        is_sent = send_push(pushes, &push);
    }
    buffer_fini(&emitter.scratch);
    buffer_fini(&push);
    return is_sent;
}

bool pushes_add_word(struct pushes *pushes, const char *kind, const char *text)
{
    struct buffer push = {0};
    begin_push(pushes, &push, kind, text != NULL);
    if (text)
        resp_add_text(&push, text);
    bool is_sent = send_push(pushes, &push);
    buffer_fini(&push);
    return is_sent;
}

bool pushes_are_waiting(struct pushes *pushes)
{
    pthread_mutex_lock(&pushes->lock);
    bool are_waiting = pushes->waiting.size > 0;
    pthread_mutex_unlock(&pushes->lock);
    return are_waiting;
}

void pushes_take(struct pushes *pushes, struct buffer *taken)
{
    pthread_mutex_lock(&pushes->lock);
    *taken = pushes->waiting;
    pushes->waiting = (struct buffer){.failed = taken->failed, .memory.quota = taken->memory.quota};
    pushes->hold(pushes->context, false);
    pthread_mutex_unlock(&pushes->lock);
}
