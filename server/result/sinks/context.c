/* A window that slides over a span's events. Runs on the thread that holds the batch. */
#include "server/result/sinks/context.h"

#include <sys/param.h>

struct entry {
    uint64_t number; /* among the span's events */
    struct position position;
    int64_t time_ns;
    uint64_t start, end; /* of its text, or of its core, among all the bytes that its queue has had */
};

static size_t queue_count(const struct context_queue *queue)
{
    return queue->entries.size / sizeof(struct entry);
}

static const struct entry *queue_entry(const struct context_queue *queue, size_t index)
{
    return (const struct entry *)(const void *)queue->entries.data + index;
}

static struct bytes queue_bytes(const struct context_queue *queue, const struct entry *entry)
{
    return bytes_first(bytes_after(buffer_text_bytes(&queue->bytes), entry->start - queue->dropped_bytes),
                       entry->end - entry->start);
}

/* Its bytes are those that were added since the last entry. */
static void queue_add(struct context_queue *queue, struct entry entry)
{
    size_t count = queue_count(queue);
    entry.start = count > 0 ? queue_entry(queue, count - 1)->end : queue->dropped_bytes;
    entry.end = queue->dropped_bytes + queue->bytes.size;
    buffer_add(&queue->entries, (struct bytes){(const uint8_t *)&entry, sizeof entry});
}

static void queue_drop(struct context_queue *queue, size_t count)
{
    if (count == 0)
        return;
    uint64_t end = queue_entry(queue, count - 1)->end;
    buffer_consume(&queue->bytes, end - queue->dropped_bytes);
    buffer_consume(&queue->entries, count * sizeof(struct entry));
    queue->dropped_bytes = end;
}

static bool has_failed(const struct context_window *window)
{
    return window->recent.entries.failed || window->recent.bytes.failed || window->waiting.entries.failed ||
           window->waiting.bytes.failed || window->before.failed || window->after.failed ||
           window->body.failed;
}

void context_add(struct context_window *window, const struct example_rules *rules, size_t place,
                 const struct example *example)
{
    example_add_core(&window->waiting.bytes, rules, example);
    queue_add(&window->waiting,
              (struct entry){window->passed + place, example->position, .time_ns = example->time_ns});
}

static struct neighbour neighbour_at(const struct context_window *window, const struct event_batch *events,
                                     uint64_t number)
{
    if (number >= window->passed) {
        const struct event *event = &events->events[number - window->passed];
        return (struct neighbour){position_at(event->offset, event->line), event->text};
    }
    const struct entry *entry =
        queue_entry(&window->recent, queue_count(&window->recent) - (window->passed - number));
    return (struct neighbour){entry->position, queue_bytes(&window->recent, entry)};
}

static void offer(struct context_window *window, const struct event_batch *events, const struct entry *entry,
                  struct examples *examples)
{
    uint64_t context = examples->rules->context,
             end = MIN(window->passed + events->count, entry->number + 1 + context);
    buffer_truncate(&window->before, 0);
    buffer_truncate(&window->after, 0);
    buffer_truncate(&window->body, 0);
    for (uint64_t number = entry->number - MIN(entry->number, context); number < end; number++) {
        if (number != entry->number)
            neighbour_add(number < entry->number ? &window->before : &window->after, entry->position,
                          neighbour_at(window, events, number));
    }
    buffer_add(&window->body, queue_bytes(&window->waiting, entry));
    example_add_neighbours(&window->body, buffer_bytes(&window->before), buffer_bytes(&window->after));
    if (!has_failed(window))
        examples_offer(examples, &(struct kept_example){.position = entry->position,
                                                        .time_ns = entry->time_ns,
                                                        .body = buffer_bytes(&window->body)});
}

/* Logs mostly go forward in time, so the latest are tried first, which rules out most of the others. */
static void offer_waiting(struct context_window *window, const struct event_batch *events, size_t count,
                          struct examples *examples)
{
    for (size_t i = 0; i < count && !has_failed(window); i++) {
        const struct entry *entry =
            queue_entry(&window->waiting, examples->rules->order == ORDER_LATEST ? count - 1 - i : i);
        if (examples_want(examples, entry->time_ns, entry->position.offset))
            offer(window, events, entry, examples);
    }
    queue_drop(&window->waiting, count);
}

/* An example waits for as many events as it needs before it, so twice that many are kept. */
void context_pass(struct context_window *window, const struct event_batch *events, struct examples *examples)
{
    if (has_failed(window))
        return;
    size_t context = examples->rules->context, ready = 0;
    while (ready < queue_count(&window->waiting) &&
           queue_entry(&window->waiting, ready)->number + context < window->passed + events->count)
        ready++;
    offer_waiting(window, events, ready, examples);
    size_t added = MIN(events->count, 2 * context), held = queue_count(&window->recent);
    queue_drop(&window->recent, held - MIN(held, 2 * context - added));
    for (const struct event *event = events->events + events->count - added; added-- > 0; event++) {
        buffer_add(&window->recent.bytes, event->text);
        queue_add(&window->recent, (struct entry){.position = position_at(event->offset, event->line)});
    }
    window->passed += events->count;
}

void context_finish(struct context_window *window, struct examples *examples)
{
    static const struct event_batch no_events;
    if (!has_failed(window))
        offer_waiting(window, &no_events, queue_count(&window->waiting), examples);
    if (has_failed(window))
        examples_fail(examples);
    struct buffer *buffers[] = {&window->recent.entries,
                                &window->recent.bytes,
                                &window->waiting.entries,
                                &window->waiting.bytes,
                                &window->before,
                                &window->after,
                                &window->body};
    for (size_t i = 0; i < LENGTH_OF(buffers); i++)
        buffer_fini(buffers[i]);
    *window = (struct context_window){0};
}
