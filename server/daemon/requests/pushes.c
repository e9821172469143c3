/* Renders pushes on the writer's thread, and hands them to the loop's. */
#include "server/daemon/requests/pushes.h"

/* A client must read a push whole before it can show any of it. */
#define PUSH_BYTES (128 * KIB)
#define HOLDING_BYTES (512 * KIB)

static void on_news(void *context)
{
    struct pushes *pushes = context;
    pushes->is_news_posted = false;
    pushes->on_waiting(pushes->context);
}

void pushes_init(struct pushes *pushes, const struct query *query, enum report_form form,
                 const struct backend *backend)
{
    pushes->mailbox = backend->mailbox;
    pushes->news = (struct message){.on_delivery = on_news, .context = pushes};
    pushes->resp_version = form == REPORT_RESP2 ? 2 : form == REPORT_RESP3 ? 3 : 0;
    pushes->schema = (struct schema){.examples = example_rules_of(query), .zone = query->times.zone};
    pushes->waiting = (struct buffer){.memory.quota = backend->quota};
    pthread_mutex_init(&pushes->lock, NULL);
}

void pushes_fini(struct pushes *pushes)
{
    buffer_fini(&pushes->waiting);
    pthread_mutex_destroy(&pushes->lock);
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

/* Sends `example`, and then the rest of the run, which takes its place. */
static bool send_examples(struct pushes *pushes, struct example *example, struct example_run rest)
{
    const struct push_writer *writer = pushes->writer;
    struct buffer push = {0};
    struct emitter emitter = {&push, pushes->resp_version, .is_one_line = true};
    bool is_sent = true;
    for (bool has_next = true; is_sent && has_next; is_sent = send_push(pushes, &push)) {
        if (writer->begin_events)
            writer->begin_events(&emitter);
        do
            writer->add_event(&emitter, &pushes->schema, example);
        while ((has_next = example_run_take(&rest, &pushes->schema.examples, example)) &&
               push.size < PUSH_BYTES);
        if (writer->end_events)
            writer->end_events(&emitter);
    }
    buffer_fini(&emitter.scratch);
    buffer_fini(&push);
    return is_sent;
}

bool pushes_add_examples(struct pushes *pushes, struct example_run run)
{
    struct example first;
    return !example_run_take(&run, &pushes->schema.examples, &first) || send_examples(pushes, &first, run);
}

bool pushes_add_example(struct pushes *pushes, const struct example *example)
{
    struct example only = *example;
    return send_examples(pushes, &only, (struct example_run){0});
}

bool pushes_add_word(struct pushes *pushes, const char *kind, const char *text)
{
    struct buffer push = {0};
    pushes->writer->add_word(&(struct emitter){&push, pushes->resp_version, .is_one_line = true}, kind, text);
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
