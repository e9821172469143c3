/* Selects the first of a ranking's groups, and sorts them in place. Runs on the thread that holds the
 * ranking.
 *
 * A group's place in the order is a series of words: its time and its size, and then the pieces of its key.
 * Groups are sorted by one word, and those that tie by the next, so a group's key is read about once, and not
 * for each comparison. */
#include "server/result/ranking.h"

#include <math.h>
#include <sys/param.h>

/* Up to FEW_ITEMS are sorted by insertion, and more by digits of DIGIT_BITS. */
#define FEW_ITEMS 24
#define DIGIT_BITS 8
/* A word holds up to this many bytes of a part. Its last byte is their number, plus one if the part goes on.
 */
#define PIECE_BYTES 7
/* Groups that still tie after so many words are compared whole, which bounds the stack. */
#define MAX_WORDS 48
/* A group's key is prefetched this many groups before it is read. */
#define GROUP_LEAD 16

/* Whether groups of this size tie in what they are ordered by. */
static bool is_exact(const struct schema *schema, double size)
{
    return fabs(size) < RANKING_EXACT_DECIMAL || isinf(size) || ranking_order_of(schema) ||
           (schema_is_count(schema, 0) && size < RANKING_EXACT_COUNT);
}

static int compare_sizes(const struct ranking *ranking, const struct ranked_group *a,
                         const struct ranked_group *b)
{
    const struct schema *schema = ranking->schema;
    if (a->size != b->size)
        return a->size > b->size ? -1 : 1;
    if (is_exact(schema, a->size))
        return 0;
    return value_compare(value_of_group(schema, b->group, 0), value_of_group(schema, a->group, 0));
}

static bool puts_time_first(const struct ranking *ranking)
{
    return !ranking->ignores_time && !ranking->schema->is_sorted;
}

static int compare(const struct ranking *ranking, const struct ranked_group *a, const struct ranked_group *b)
{
    int by_time = (a->time_ns > b->time_ns) - (a->time_ns < b->time_ns);
    int order = by_time && puts_time_first(ranking) ? by_time : compare_sizes(ranking, a, b);
    if (order || by_time)
        return order ? order : by_time;
    return key_compare(ranking_key_after_time(ranking, a->group), ranking_key_after_time(ranking, b->group));
}

static inline __attribute__((always_inline)) void swap(struct ranked_group *a, struct ranked_group *b)
{
    struct ranked_group kept[2];
    memcpy(&kept[0], a, sizeof *a);
    memcpy(&kept[1], b, sizeof *b);
    memcpy(a, &kept[1], sizeof *a);
    memcpy(b, &kept[0], sizeof *b);
}

/* ---- A heap, whose root is the last in order ---- */

static void sift_down(const struct ranking *ranking, struct ranked_group *heap, size_t count, size_t parent)
{
    for (size_t child; (child = 2 * parent + 1) < count; parent = child) {
        if (child + 1 < count && compare(ranking, &heap[child], &heap[child + 1]) < 0)
            child++;
        if (compare(ranking, &heap[parent], &heap[child]) >= 0)
            break;
        swap(&heap[parent], &heap[child]);
    }
}

static void make_heap(const struct ranking *ranking, struct ranked_group *heap, size_t count)
{
    for (size_t parent = count / 2; parent-- > 0;)
        sift_down(ranking, heap, count, parent);
}

static void sort_by_heap(const struct ranking *ranking, struct ranked_group *heap, size_t count)
{
    for (make_heap(ranking, heap, count); count-- > 1; sift_down(ranking, heap, count, 0))
        swap(heap, &heap[count]);
}

void ranking_offer(const struct ranking *ranking, size_t count, size_t index)
{
    struct ranked_group *heap = ranking->items;
    if (index + 1 == count) {
        make_heap(ranking, heap, count);
    } else if (index >= count && compare(ranking, &heap[index], heap) < 0) {
        swap(&heap[index], heap);
        sift_down(ranking, heap, count, 0);
    }
}

void ranking_select(const struct ranking *ranking, size_t count)
{
    for (size_t i = 0; i < ranking->count; i++)
        ranking_offer(ranking, count, i);
}

/* ---- Sorting by words ---- */

/* Which word of the series. The first two are the time and the size. */
struct word_place {
    uint32_t index;
    uint32_t part, offset; /* in the key after the time */
};

enum {
    FIRST_KEY_WORD = 2
};

static uint64_t word_of_size(double size)
{
    uint64_t bits;
    size += 0; /* which makes 0 of -0 */
    memcpy(&bits, &size, sizeof bits);
    return bits >> 63 ? bits : ~bits & INT64_MAX;
}

static uint64_t word_of_key(struct bytes key, struct word_place place)
{
    struct bytes part = {0};
    for (size_t i = 0; i <= place.part; i++)
        (void)key_take_part(&key, &part);
    if (!part.data)
        return UINT64_MAX;
    part = bytes_after(part, place.offset);
    uint64_t word = 0;
    if (part.size > PIECE_BYTES) {
        memcpy(&word, part.data, sizeof word);
        return (be64toh(word) & ~(uint64_t)UINT8_MAX) | (PIECE_BYTES + 1);
    }
    for (size_t i = 0; i < part.size; i++)
        word |= (uint64_t)part.data[i] << 8 * (PIECE_BYTES - i);
    return word | part.size;
}

static bool is_size_word(const struct ranking *ranking, struct word_place place)
{
    return place.index == puts_time_first(ranking);
}

static void load_words(const struct ranking *ranking, struct ranked_group *items, size_t count,
                       struct word_place place)
{
    if (place.index < FIRST_KEY_WORD) {
        bool is_size = is_size_word(ranking, place);
        for (size_t i = 0; i < count; i++)
            items[i].word =
                is_size ? word_of_size(items[i].size) : (uint64_t)items[i].time_ns ^ UINT64_C(1) << 63;
        return;
    }
    for (size_t i = 0; i < count && i < GROUP_LEAD; i++)
        group_prefetch(ranking->groups, items[i].group);
    for (size_t i = 0; i < count; i++) {
        if (i + GROUP_LEAD < count)
            group_prefetch(ranking->groups, items[i + GROUP_LEAD].group);
        items[i].word = word_of_key(ranking_key_after_time(ranking, items[i].group), place);
    }
}

static void sort_by_insertion(struct ranked_group *items, size_t count)
{
    for (size_t i = 1; i < count; i++) {
        struct ranked_group item = items[i];
        size_t at = i;
        for (; at > 0 && items[at - 1].word > item.word; at--)
            items[at] = items[at - 1];
        items[at] = item;
    }
}

/* The top bits of how far a word lies above the least. */
struct digit {
    uint64_t least;
    unsigned shift;
    uint32_t value_count;
};

static uint32_t digit_of(struct digit digit, const struct ranked_group *item)
{
    return (uint32_t)((item->word - digit.least) >> digit.shift);
}

static struct digit choose_digit(const struct ranked_group *items, size_t count)
{
    uint64_t least = UINT64_MAX, greatest = 0;
    for (size_t i = 0; i < count; i++) {
        least = MIN(least, items[i].word);
        greatest = MAX(greatest, items[i].word);
    }
    int bits = 64 - __builtin_clzll((greatest - least) | 1),
        wanted = MIN(64 - __builtin_clzll(count), DIGIT_BITS);
    unsigned shift = (unsigned)MAX(bits - wanted, 0);
    return (struct digit){least, shift, (uint32_t)((greatest - least) >> shift) + 1};
}

/* A radix sort from the top. Each swap puts one item in its place, and leaves the other for a later sweep, so
 * that no swap waits for the one before it. */
static void sort_by_word(struct ranked_group *items, size_t count)
{
    if (count <= FEW_ITEMS) {
        sort_by_insertion(items, count);
        return;
    }
    const struct digit digit = choose_digit(items, count);
    if (digit.value_count == 1)
        return;
    uint32_t next[1 << DIGIT_BITS], ends[1 << DIGIT_BITS];
    memset(ends, 0, digit.value_count * sizeof *ends);
    for (size_t i = 0; i < count; i++)
        ends[digit_of(digit, &items[i])]++;
    for (uint32_t value = 0, end = 0; value < digit.value_count; value++) {
        next[value] = end;
        ends[value] = end += ends[value];
    }
    for (size_t placed = 0; placed < count;) {
        for (uint32_t value = 0; value < digit.value_count; value++) {
            for (uint32_t at = next[value], end = ends[value]; at < end; at++, placed++)
                swap(&items[at], &items[next[digit_of(digit, &items[at])]++]);
        }
    }
    for (uint32_t value = 0, start = 0; digit.shift > 0 && value < digit.value_count; start = ends[value++]) {
        if (ends[value] - start > 1)
            sort_by_word(items + start, ends[value] - start);
    }
}

/* For items of one size. */
static bool have_one_value(const struct ranking *ranking, const struct ranked_group *items, size_t count)
{
    size_t same = is_exact(ranking->schema, items->size) ? count : 1;
    while (same < count && compare_sizes(ranking, items, &items[same]) == 0)
        same++;
    return same == count;
}

static struct word_place place_after(struct word_place place, uint64_t word)
{
    if (place.index < FIRST_KEY_WORD)
        return (struct word_place){.index = place.index + 1};
    return (uint8_t)word == PIECE_BYTES + 1
               ? (struct word_place){place.index + 1, place.part, place.offset + PIECE_BYTES}
               : (struct word_place){place.index + 1, place.part + 1, 0};
}

/* The items tie in every word before `place`. */
static void sort_from(const struct ranking *ranking, struct ranked_group *items, size_t count,
                      struct word_place place)
{
    load_words(ranking, items, count, place);
    sort_by_word(items, count);
    for (size_t ties; count > 1; items += ties, count -= ties) {
        for (ties = 1; ties < count && items[ties].word == items->word;)
            ties++;
        if (ties == 1)
            continue;
        if (place.index == MAX_WORDS ||
            (is_size_word(ranking, place) && !have_one_value(ranking, items, ties)))
            sort_by_heap(ranking, items, ties);
        else
            sort_from(ranking, items, ties, place_after(place, items->word));
    }
}

void ranking_sort(const struct ranking *ranking, size_t count)
{
    sort_from(ranking, ranking->items, count, (struct word_place){0});
}
