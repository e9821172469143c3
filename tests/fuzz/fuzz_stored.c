/* The reader of stored results: the same verdict however a file is split into reads, no document that Jansson
 * finds broken is accepted, and one that is accepted can be shown safely and is read back unchanged. */
#include <jansson.h>

#include "tests/fuzz/documents.h"

/* Jansson has limits of its own, on numbers and on NULs in keys. */
static void require_json(struct bytes text)
{
    json_error_t cause;
    json_t *value = json_loadb((const char *)text.data, text.size, JSON_ALLOW_NUL, &cause);
    REQUIRE(value || json_error_code(&cause) == json_error_numeric_overflow ||
            json_error_code(&cause) == json_error_null_byte_in_key);
    json_decref(value);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct bytes input = {data, size};
    size_t piece_size = take_setting(&input) % 64 + 1U;
    struct error error, split_error;
    struct result *document = read_json(input, size + 1, &error);
    struct result *split = read_json(input, piece_size, &split_error);
    REQUIRE(!document == !split);
    result_free(split);
    if (!document) {
        require_safe_message(&error);
        REQUIRE(strcmp(error.text, split_error.text) == 0);
        return 0;
    }
    require_json(input);
    if (!document->summary.is_shard && merge_alone(document, &error)) {
        require_safe_views(document);
        require_json_round_trip(document);
    }
    result_free(document);
    return 0;
}
