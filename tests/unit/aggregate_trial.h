/* What the tests of aggregates share. It comes after cmocka's header. */
#ifndef HAYRAKE_TESTS_AGGREGATE_TRIAL_H
#define HAYRAKE_TESTS_AGGREGATE_TRIAL_H

#include "server/result/aggregate.h"

/* Replaces its content with what its encoding reads back as. */
static inline struct aggregate *pass_through_encoding(struct aggregate *aggregate)
{
    struct buffer encoded = {0};
    aggregate_encode(aggregate, &encoded);
    aggregate_clear(aggregate);
    assert_true(aggregate_decode(aggregate, buffer_bytes(&encoded)));
    buffer_fini(&encoded);
    return aggregate;
}

#endif
