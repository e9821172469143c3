/* The start of a content, and voting among its lines. */
#ifndef HAYRAKE_EVENTS_LAYOUTS_SAMPLE_H
#define HAYRAKE_EVENTS_LAYOUTS_SAMPLE_H

#include "server/events/layouts/arena.h"
#include "server/events/time/time_scan.h"

struct sample {
    struct bytes text; /* whole lines, or the start of a first line that is longer than the sample */
    bool is_whole;     /* it is all of the content */
    bool is_mid_line;  /* it is such a start */
    struct bytes path;
    const struct time_rules *rules;
    struct text_arena *scratch; /* lasts until the profile is made */
};

enum vote {
    VOTE_NO,
    VOTE_YES,
    VOTE_ABSTAIN
};

typedef enum vote line_voter(struct bytes line, void *context);

/* Whether at least half of the votes are for, and there is one. Lines are given without colour codes. Blank
 * lines have no vote, and nor have indented ones against, since a stack trace can outweigh any log. */
bool sample_vote(const struct sample *sample, line_voter *voter, void *context);

/* What follows a prefix such as Compose's "web-1  | ", or else the line itself. */
struct bytes after_service_name(struct bytes line);

#endif
