/* Lines, records, bytes, words and byte values. Runs on the thread that holds the tally. */
#include "server/expression/byte_counts.h"

void byte_plan_init(struct byte_plan *plan, const struct query *query, const struct kernels *kernels)
{
    *plan = (struct byte_plan){.kernels = *kernels};
    bool wanted[BYTE_VALUES] = {false};
    for (size_t i = 0; i < query->keys.count; i++) {
        const struct measure *measure = &query->measures[i];
        plan->words |= measure->kind == MEASURE_WORDS;
        wanted['\n'] |= measure->kind == MEASURE_LINES || measure->kind == MEASURE_RECORDS;
        wanted[measure->byte] |= measure->kind == MEASURE_BYTE;
    }

    for (size_t value = 0; value < BYTE_VALUES; value++) {
        if (wanted[value]) {
            plan->places[value] = (uint8_t)plan->value_count;
            plan->values[plan->value_count++] = (uint8_t)value;
        }
    }
}

unsigned byte_plan_passes(const struct byte_plan *plan)
{
    return (unsigned)plan->words + (unsigned)(plan->value_count > 0);
}

void byte_counts_begin(struct byte_counts *counts, const struct byte_plan *plan, uint8_t before)
{
    counts->plan = plan;
    counts->bytes = counts->words = 0;
    counts->before = counts->last = before;
    memset(counts->value_counts, 0, plan->value_count * sizeof counts->value_counts[0]);
}

void byte_counts_feed(struct byte_counts *counts, struct bytes data)
{
    if (data.size == 0)
        return;
    const struct byte_plan *plan = counts->plan;
    const struct kernels *kernels = &plan->kernels;
    if (plan->value_count == BYTE_VALUES)
        kernels->histogram(data.data, data.size, counts->value_counts);
    else if (plan->value_count == 1)
        counts->value_counts[0] += kernels->count_byte(data.data, data.size, plan->values[0]);
    else if (plan->value_count > 1)
        kernels->count_bytes(data.data, data.size, plan->values, plan->value_count, counts->value_counts);
    if (plan->words)
        counts->words += kernels->count_words(data.data, data.size, kernel_is_word_byte(counts->last));
    counts->bytes += data.size;
    counts->last = data.data[data.size - 1];
}

static uint64_t count_of_value(const struct byte_counts *counts, uint8_t value)
{
    return counts->value_counts[counts->plan->places[value]];
}

uint64_t byte_counts_get(const struct byte_counts *counts, enum measure_kind kind, uint8_t byte)
{
    switch (kind) {
    case MEASURE_LINES:
        return count_of_value(counts, '\n');
    case MEASURE_RECORDS:
        /* A record starts after each newline, from the one before the span to all but its last byte. */
        return count_of_value(counts, '\n') + (counts->before == '\n') - (counts->last == '\n');
    case MEASURE_BYTES:
        return counts->bytes;
    case MEASURE_WORDS:
        return counts->words;
    case MEASURE_BYTE:
        return count_of_value(counts, byte);
    default:
        break;
    }
    return 0;
}
