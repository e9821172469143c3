/* The limits on one file: their options, defaults and ceilings. Runs on any thread. */
#include "proto/query/query.h"

#include <inttypes.h>

#include "proto/query/query_words.h"

static const struct scan_limits defaults = {
    .line_bytes = 64 * MIB,
    .depth = 8,
    /* The window of `zstd --long=30` is 1 GiB; the rest is room for the decoder's own tables. */
    .decoder_bytes = GIB + 128 * MIB,
    .group_bytes = GIB,
};

/* A limit never changes a complete count, so a shard may be tried again with a higher one. */
#define LIMIT(name, most)                                                                                    \
    offsetof(struct scan_limits, name), 1, (most), .scope = SCOPE_EXECUTION, write_number

const struct option_spec scan_limit_options[] = {
    {"max-line", 0, "SIZE", "the longest line that a regular expression is tried on (default 64M)",
     option_size, LIMIT(line_bytes, 2 * GIB), .is_advanced = true},
    {"max-depth", 0, "N", "the most layers of compression and archives in one file (default 8)",
     option_number, LIMIT(depth, 64)},
    {"max-decoder-memory", 0, "SIZE", "the most memory for one decoder (default 1152M)", option_size,
     LIMIT(decoder_bytes, 1024 * GIB)},
    {"max-group-memory", 0, "SIZE",
     "the most memory for the groups and distinct values of one query (default 1G)", option_size,
     LIMIT(group_bytes, 1024 * GIB)},
    {0},
};

static uint64_t *limit_in(struct scan_limits *limits, const struct option_spec *spec)
{
    return (uint64_t *)((char *)limits + spec->offset);
}

uint64_t scan_limits_get(const struct scan_limits *limits, const struct option_spec *spec)
{
    return *(const uint64_t *)((const char *)limits + spec->offset);
}

void scan_limits_set_defaults(struct scan_limits *limits)
{
    for (const struct option_spec *spec = scan_limit_options; spec->name; spec++) {
        if (scan_limits_get(limits, spec) == 0)
            *limit_in(limits, spec) = scan_limits_get(&defaults, spec);
    }
}

bool scan_limits_apply_ceiling(struct scan_limits *limits, const struct scan_limits *ceiling,
                               struct error *error)
{
    for (const struct option_spec *spec = scan_limit_options; spec->name; spec++) {
        uint64_t *limit = limit_in(limits, spec);
        uint64_t most = scan_limits_get(ceiling, spec);
        if (*limit == 0)
            *limit = most;
        if (*limit > most)
            return error_set(error, "--%s: %" PRIu64 " is above the server's limit of %" PRIu64, spec->name,
                             *limit, most);
    }
    return true;
}
