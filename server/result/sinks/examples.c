/* Keeps the best examples in a heap. Runs on the thread that holds the list. */
#include "server/result/sinks/examples.h"

#include <stdlib.h>

#include "proto/base/array.h"
#include "proto/base/digits.h"
#include "server/result/sinks/sink.h"

#define RESERVATION_STEP_BYTES (16 * KIB)

/* With its place in a list that doubles. The allocator has four sizes of block for each power of two. */
static uint64_t weight_of(const struct kept_example *example)
{
    const struct origin *origin = &example->origin;
    uint64_t body = example->body.size + 1, step = UINT64_C(1) << (61 - __builtin_clzll(body | 64));
    return 2 * sizeof *example + body + -body % step + origin->path.size + origin->member.size +
           origin->server.size;
}

static bool set_weight(struct examples *examples, uint64_t weight)
{
    examples->weight = weight;
    return (weight <= examples->memory.bytes &&
            weight + 2 * RESERVATION_STEP_BYTES > examples->memory.bytes) ||
           reservation_resize(&examples->memory, weight + -weight % RESERVATION_STEP_BYTES);
}

static void example_fini(struct kept_example *example)
{
    origin_fini(&example->origin);
    free((void *)example->body.data);
}

void examples_init(struct examples *examples, const struct example_rules *rules)
{
    *examples = (struct examples){.rules = rules, .bound_ns = TIME_NONE};
}

void examples_fini(struct examples *examples)
{
    for (size_t i = 0; i < examples->count; i++)
        example_fini(&examples->items[i]);
    free(examples->items);
    buffer_fini(&examples->stream);
    reservation_release(&examples->memory);
    examples_init(examples, examples->rules);
}

void examples_fail(struct examples *examples)
{
    examples_fini(examples);
    examples->failed = true;
}

/* ---- Their order ---- */

/* An event that has no time is the last to be kept. */
static int64_t place_in_time(const struct example_rules *rules, int64_t time_ns)
{
    return time_ns == TIME_NONE && rules->order == ORDER_EARLIEST ? INT64_MAX : time_ns;
}

/* In the order in which they are shown. */
static int compare(const struct example_rules *rules, const struct kept_example *a,
                   const struct kept_example *b)
{
    int order = 0;
    if (rules->order != ORDER_OF_FILES) {
        if (a->time_ns != b->time_ns)
            return place_in_time(rules, a->time_ns) < place_in_time(rules, b->time_ns) ? -1 : 1;
        order = bytes_compare(a->origin.server, b->origin.server);
        order = order ? order : bytes_compare(a->origin.path, b->origin.path);
    }
    order = order ? order : origin_compare(&a->origin, &b->origin);
    return order ? order : position_compare(a->position, b->position);
}

static bool is_worse(const struct example_rules *rules, const struct kept_example *a,
                     const struct kept_example *b)
{
    int order = compare(rules, a, b);
    return rules->order == ORDER_LATEST ? order < 0 : order > 0;
}

static bool has_room_for(const struct examples *examples, const struct kept_example *example)
{
    return !examples->failed &&
           (examples->count < examples->rules->limit || is_worse(examples->rules, examples->items, example));
}

bool examples_want(const struct examples *examples, int64_t time_ns, uint64_t offset)
{
    const struct example_rules *rules = examples->rules;
    bool is_latest = rules->order == ORDER_LATEST;
    int64_t place = place_in_time(rules, time_ns), bound = examples->bound_ns;
    if (bound != TIME_NONE && (is_latest ? place < bound : place > bound))
        return false;
    if (examples->count < rules->limit)
        return true;
    const struct kept_example *worst = examples->items;
    int64_t worst_place = place_in_time(rules, worst->time_ns);
    return is_latest == (rules->order != ORDER_OF_FILES && place != worst_place
                             ? place > worst_place
                             : offset > worst->position.offset);
}

int64_t examples_tighter_bound(const struct example_rules *rules, int64_t a_ns, int64_t b_ns)
{
    bool is_a = b_ns == TIME_NONE || (a_ns != TIME_NONE && (a_ns > b_ns) == (rules->order == ORDER_LATEST));
    return is_a ? a_ns : b_ns;
}

int64_t examples_bound(const struct examples *examples)
{
    bool is_full = examples->rules->order != ORDER_OF_FILES && examples->count == examples->rules->limit;
    return examples_tighter_bound(examples->rules, examples->bound_ns,
                                  is_full ? examples->items->time_ns : TIME_NONE);
}

static int compare_shown(const void *a, const void *b, void *rules)
{
    return compare(rules, a, b);
}

void examples_sort(struct examples *examples)
{
    if (examples->count > 1)
        qsort_r(examples->items, examples->count, sizeof *examples->items, compare_shown,
                (void *)examples->rules);
}

/* ---- The heap ---- */

static void push(struct examples *examples, const struct kept_example *example)
{
    struct kept_example *items = examples->items;
    size_t at = examples->count++;
    for (; at > 0 && is_worse(examples->rules, example, &items[(at - 1) / 2]); at = (at - 1) / 2)
        items[at] = items[(at - 1) / 2];
    items[at] = *example;
}

static void replace_worst(struct examples *examples, const struct kept_example *example)
{
    struct kept_example *items = examples->items;
    examples->weight -= weight_of(items);
    example_fini(items);
    size_t at = 0;
    for (size_t child = 1; child < examples->count; at = child, child = 2 * at + 1) {
        child += child + 1 < examples->count && is_worse(examples->rules, &items[child + 1], &items[child]);
        if (!is_worse(examples->rules, &items[child], example))
            break;
        items[at] = items[child];
    }
    items[at] = *example;
}

static void insert(struct examples *examples, const struct kept_example *example)
{
    (examples->count < examples->rules->limit ? push : replace_worst)(examples, example);
}

static bool make_room(struct examples *examples, const struct kept_example *example)
{
    return set_weight(examples, examples->weight + weight_of(example)) &&
           ARRAY_RESERVE(examples->items, examples->capacity, examples->count + 1);
}

static bool make_copy(struct examples *examples, const struct kept_example *example,
                      struct kept_example *copy)
{
    *copy = (struct kept_example){.position = example->position, .time_ns = example->time_ns};
    if (make_room(examples, example) && (copy->body = string_copy(example->body)).data &&
        origin_copy(&copy->origin, &example->origin))
        return true;
    example_fini(copy);
    examples_fail(examples);
    return false;
}

void examples_offer(struct examples *examples, const struct kept_example *example)
{
    struct kept_example copy;
    if (examples->rules->is_streamed) {
        example_run_add_position(&examples->stream, example->position);
        buffer_add(&examples->stream, example->body);
    } else if (has_room_for(examples, example) && make_copy(examples, example, &copy)) {
        insert(examples, &copy);
    }
}

static struct kept_example pack(struct examples *examples, const struct example *example, struct buffer *body)
{
    example_add_body(body, examples->rules, example);
    if (body->failed)
        examples_fail(examples);
    return (struct kept_example){example->origin, example->position, example->time_ns, buffer_bytes(body)};
}

void examples_add(struct examples *examples, const struct example *example, int64_t time_ns)
{
    struct buffer body = {0};
    struct kept_example packed = pack(examples, example, &body);
    packed.time_ns = time_ns;
    examples_offer(examples, &packed);
    buffer_fini(&body);
}

void examples_append(struct examples *examples, const struct example *example)
{
    struct buffer body = {0};
    struct kept_example packed = pack(examples, example, &body), copy;
    if (!examples->failed && make_copy(examples, &packed, &copy))
        examples->items[examples->count++] = copy;
    buffer_fini(&body);
}

struct example examples_get(const struct examples *examples, size_t index)
{
    const struct kept_example *kept = &examples->items[index];
    struct example example = {kept->origin, .position = kept->position};
    example_take_body(&(struct wire){.rest = kept->body}, examples->rules, &example);
    return example;
}

void examples_set_neighbours(struct examples *examples, size_t index, struct bytes before, struct bytes after)
{
    struct example example = examples_get(examples, index);
    example.before = before;
    example.after = after;
    struct buffer body = {0};
    struct kept_example packed = pack(examples, &example, &body), copy;
    if (!examples->failed && make_copy(examples, &packed, &copy)) {
        examples->weight -= weight_of(&examples->items[index]);
        example_fini(&examples->items[index]);
        examples->items[index] = copy;
    }
    buffer_fini(&body);
}

/* ---- As a state ---- */

/* Takes over an example of `other`, with its part of the reservation. */
static void move(struct examples *examples, struct examples *other, struct kept_example example,
                 const struct origin *origin)
{
    (void)set_weight(other, other->weight - weight_of(&example));
    struct kept_example named = example;
    if (origin)
        named.origin = *origin;
    bool is_wanted = has_room_for(examples, &named);
    if (is_wanted && make_room(examples, &named) && (!origin || origin_copy(&example.origin, origin))) {
        insert(examples, &example);
        return;
    }
    example_fini(&example);
    if (is_wanted)
        examples_fail(examples);
}

static void *create(const struct schema *schema, struct quota *quota)
{
    (void)quota;
    struct examples *examples = malloc(sizeof *examples);
    if (examples)
        examples_init(examples, &schema->examples);
    return examples;
}

static void clear(void *state)
{
    examples_fini(state);
}

static void destroy(void *state)
{
    examples_fini(state);
    free(state);
}

static bool check(const void *state, struct outcome *outcome)
{
    const struct examples *examples = state;
    bool has_failed = examples->failed || examples->stream.failed;
    if (has_failed)
        outcome_set_shortage(outcome, "the events to show need more memory than is left; raise --max-memory");
    return !has_failed;
}

static bool merge(void *state, void *other_state, const struct origin *origin)
{
    struct examples *examples = state, *other = other_state;
    if (other->failed || other->stream.failed)
        examples_fail(examples);
    /* The best lie at the heap's end, and once they are in, the rest cost one comparison each. */
    while (other->count > 0)
        move(examples, other, other->items[--other->count], origin);
    examples_fini(other);
    return !examples->failed;
}

static int compare_worst_first(const void *a, const void *b, void *rules)
{
    return is_worse(rules, a, b) ? -1 : is_worse(rules, b, a);
}

/* The best come first, so that the bytes do not depend on the order of merging. Sorted, it is still a heap.
 */
static void encode(const void *state, struct buffer *out)
{
    const struct examples *examples = state;
    out->failed |= examples->failed;
    wire_add_number(out, examples->count);
    if (examples->count > 1)
        qsort_r(examples->items, examples->count, sizeof *examples->items, compare_worst_first,
                (void *)examples->rules);
    for (size_t i = examples->count; i-- > 0;) {
        origin_encode(&examples->items[i].origin, out);
        position_encode(examples->items[i].position, out);
        buffer_add(out, examples->items[i].body);
    }
}

static void decode(void *state, struct wire *wire)
{
    struct examples *examples = state;
    size_t limit = examples->rules->is_streamed ? 0 : examples->rules->limit;
    for (uint64_t left = wire_take_at_most(wire, limit); left > 0 && !wire->failed; left--) {
        struct kept_example kept = {.origin = origin_decode(wire)};
        kept.position = position_decode(wire);
        struct bytes rest = wire->rest;
        struct example example;
        example_take_body(wire, examples->rules, &example);
        kept.time_ns = example.time_ns;
        kept.body = bytes_first(rest, rest.size - wire->rest.size);
        if (!wire->failed)
            examples_offer(examples, &kept);
    }
}

static void set_server(void *state, const struct schema *schema, struct bytes server, size_t place)
{
    (void)schema;
    struct examples *examples = state;
    bool good = set_weight(examples, examples->weight + examples->count * server.size);
    for (size_t i = 0; good && i < examples->count; i++) {
        examples->weight -= examples->items[i].origin.server.size;
        good = origin_set_server(&examples->items[i].origin, server, place);
    }
    if (!good)
        examples_fail(examples);
}

static struct position *position(void *state, size_t index)
{
    struct examples *examples = state;
    return index < examples->count ? &examples->items[index].position : NULL;
}

const struct state_type examples_state = {PART_NOTES, create, destroy, clear,      check,
                                          merge,      encode, decode,  set_server, position};
