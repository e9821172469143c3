/* What every fuzz target shares. */
#ifndef HAYRAKE_TESTS_FUZZ_REQUIRE_H
#define HAYRAKE_TESTS_FUZZ_REQUIRE_H

#undef NDEBUG
#include <assert.h>
#include <stdlib.h>

#include "proto/base/error.h"
#include "proto/base/text.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* A property. Unlike an assertion it may do the work that it checks. */
#define REQUIRE(condition) ((condition) ? (void)0 : __assert_fail(#condition, __FILE__, __LINE__, __func__))

/* The first bytes of an input choose its settings. */
static inline uint8_t take_setting(struct bytes *input)
{
    if (input->size == 0)
        return 0;
    uint8_t setting = input->data[0];
    *input = bytes_after(*input, 1);
    return setting;
}

/* A copy with nothing readable on either side, as ASan sees it. */
static inline struct bytes isolate(struct bytes bytes)
{
    uint8_t *copy = malloc(bytes.size ? bytes.size : 1);
    REQUIRE(copy);
    if (bytes.size)
        memcpy(copy, bytes.data, bytes.size);
    return (struct bytes){copy, bytes.size};
}

/* An error says something, and escaping it changes nothing. */
static inline void require_safe_message(const struct error *error)
{
    struct buffer escaped = {0};
    text_add_escaped(&escaped, bytes_of(error->text));
    REQUIRE(escaped.size > 0 && bytes_equal(buffer_bytes(&escaped), bytes_of(error->text)));
    buffer_fini(&escaped);
}

#endif
