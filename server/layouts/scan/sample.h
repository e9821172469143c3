/* The start of a content, and voting among its lines. */
#ifndef HAYRAKE_LAYOUTS_SCAN_SAMPLE_H
#define HAYRAKE_LAYOUTS_SCAN_SAMPLE_H

#include "kernels/kernels.h"
#include "server/layouts/syntax/arena.h"
#include "server/layouts/time/time_scan.h"

/* What sample_line_times() has found. Zeroed at first. */
struct sample_times {
    bool is_done, are_found;
    struct time_profile profile;
};

struct bound_profile;
struct sample;
typedef const struct layout *payload_detector(struct bound_profile *profile, const struct sample *sample);

struct sample {
    struct bytes text;  /* whole lines, or the start of a first line that is longer than the sample */
    struct bytes uncut; /* with the start of the line after them */
    bool is_whole;      /* it is all of the content */
    bool is_mid_line;   /* it is such a start */
    bool is_payload;    /* it is what the frames of a container's log hold */
    bool has_colours;
    size_t line_count;
    struct bytes path;
    const struct time_rules *rules;
    struct sample_times *times;
    struct text_arena *scratch;       /* lasts until the profile is made */
    payload_detector *detect_payload; /* for a frame, whose payload may have any layout */
};

/* Sets `text`, and what follows from it. */
void sample_set_text(struct sample *sample, struct bytes text, const struct kernels *kernels);

/* The sample of the `payloads` that a frame has taken out of its own. `times` is zeroed, and outlives it. */
struct sample sample_of_payloads(const struct sample *frames, struct bytes payloads,
                                 struct sample_times *times, const struct kernels *kernels);

enum vote {
    VOTE_NO,
    VOTE_YES,
    VOTE_ABSTAIN
};

typedef enum vote line_voter(struct bytes line, void *context);

/* Whether at least half of the votes are for, and there is one. Lines are given without colour codes. Blank
 * lines have no vote, and nor have indented ones against, since a stack trace can outweigh any log. */
bool sample_vote(const struct sample *sample, line_voter *voter, void *context);

/* Where the sample's lines have their times. They are looked for once. */
const struct sample_times *sample_line_times(const struct sample *sample);

#define SAMPLE_PROBES 3

/* Lines that stand for the sample, without colour codes: the first that is neither blank nor indented, and
 * the first such from the middle on and from near the end. Tells how many there are. */
size_t sample_probes(const struct sample *sample, struct bytes probes[SAMPLE_PROBES]);

/* What follows a prefix such as Compose's "web-1  | ", or else the line itself. */
struct bytes after_service_name(struct bytes line);

#endif
