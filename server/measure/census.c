/* Lines, records, bytes, words and byte values. Runs on the thread that holds the tally. */
#include "server/measure/census.h"

void census_plan_init(struct census_plan *plan, const struct query *query, const struct kernels *kernels)
{
    *plan = (struct census_plan){.kernels = *kernels};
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

unsigned census_plan_passes(const struct census_plan *plan)
{
    return (unsigned)plan->words + (unsigned)(plan->value_count > 0);
}

void census_begin(struct census *census, const struct census_plan *plan, uint8_t before)
{
    census->plan = plan;
    census->bytes = census->words = 0;
    census->before = census->last = before;
    memset(census->value_counts, 0, plan->value_count * sizeof census->value_counts[0]);
}

void census_feed(struct census *census, struct bytes data)
{
    if (data.size == 0)
        return;
    const struct census_plan *plan = census->plan;
    const struct kernels *kernels = &plan->kernels;
    if (plan->value_count == BYTE_VALUES)
        kernels->histogram(data.data, data.size, census->value_counts);
    else if (plan->value_count == 1)
        census->value_counts[0] += kernels->count_byte(data.data, data.size, plan->values[0]);
    else if (plan->value_count > 1)
        kernels->count_bytes(data.data, data.size, plan->values, plan->value_count, census->value_counts);
    if (plan->words)
        census->words += kernels->count_words(data.data, data.size, kernel_is_word_byte(census->last));
    census->bytes += data.size;
    census->last = data.data[data.size - 1];
}

static uint64_t count_of_value(const struct census *census, uint8_t value)
{
    return census->value_counts[census->plan->places[value]];
}

uint64_t census_count(const struct census *census, enum measure_kind kind, uint8_t byte)
{
    switch (kind) {
    case MEASURE_LINES:
        return count_of_value(census, '\n');
    case MEASURE_RECORDS:
        /* A record starts after each newline, from the one before the span to all but its last byte. */
        return count_of_value(census, '\n') + (census->before == '\n') - (census->last == '\n');
    case MEASURE_BYTES:
        return census->bytes;
    case MEASURE_WORDS:
        return census->words;
    case MEASURE_BYTE:
        return count_of_value(census, byte);
    case MEASURE_MATCH:
        break;
    }
    return 0;
}
