/* Keeps what conditions did to the events. Runs on the thread that holds the set. */
#include "server/result/condition_checks.h"

void condition_checks_note(struct condition_checks *checks, size_t place, enum condition_effect effect)
{
    if (effect <= checks->effects[place])
        return;
    checks->effects[place] = (uint8_t)effect;
    if (place >= checks->count)
        checks->count = place + 1;
}

void condition_checks_clear(struct condition_checks *checks)
{
    if (checks->count > 0)
        *checks = (struct condition_checks){0};
}

void condition_checks_merge(struct condition_checks *into, const struct condition_checks *from)
{
    for (size_t place = 0; place < from->count; place++)
        condition_checks_note(into, place, from->effects[place]);
}

void condition_checks_encode(const struct condition_checks *checks, struct buffer *out)
{
    wire_add_number(out, checks->count);
    for (size_t place = 0; place < checks->count; place++)
        wire_add_number(out, checks->effects[place]);
}

void condition_checks_decode(struct condition_checks *checks, struct wire *wire)
{
    uint64_t count = wire_take_at_most(wire, QUERY_MAX_CONDITIONS);
    for (size_t place = 0; place < count && !wire->failed; place++)
        condition_checks_note(checks, place,
                              (enum condition_effect)wire_take_at_most(wire, CONDITION_LEFT_OUT));
}
