/* The layout of a description whose syntax is `lines`. */
#ifndef HAYRAKE_LAYOUTS_DESCRIBED_TEMPLATED_H
#define HAYRAKE_LAYOUTS_DESCRIBED_TEMPLATED_H

#include "server/layouts/described/description.h"
#include "server/layouts/scan/scanner.h"

/* What stands before each of the log's own lines. */
enum line_prefix {
    PREFIX_NONE,
    PREFIX_SERVICE, /* as Compose writes it */
    PREFIX_FRAME    /* another layout's heading, which that takes off; it also tells the events apart */
};

/* NULL when out of memory. */
const struct layout *templated_new(struct bound_profile *profile, const struct description *description,
                                   enum line_prefix prefix);

/* The first rule about lines that matches, among the `kinds`, which has a bit for each; or NULL. */
const struct layout_rule *templated_find(const struct description *description, uint32_t kinds,
                                         struct time_reader *times, struct bytes line);

#define LINE_RULES (1U << RULE_LINE | 1U << RULE_BEFORE | 1U << RULE_CONTINUES | 1U << RULE_SKIP)

#endif
