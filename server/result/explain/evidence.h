/* Weighs how much more common something is among the selected events than among the rest. */
#ifndef HAYRAKE_RESULT_EXPLAIN_EVIDENCE_H
#define HAYRAKE_RESULT_EXPLAIN_EVIDENCE_H

#include <math.h>

#include "server/result/sinks/contrast.h"

/* With enough events every difference is significant, so a finding must also have this much of an effect: its
 * share of the selected events less its share of the rest, the ratio of those shares, and that of its odds on
 * the two sides. */
#define LEAST_EXCESS_SHARE 0.02
#define LEAST_SHARE_RATIO 1.1
#define LEAST_ODDS_RATIO 1.5

/* Numbers of events. They are estimates where they come from a sample. */
struct sides {
    double selected, rest;
};

static inline struct sides sides_of(const uint64_t *events)
{
    return (struct sides){(double)events[SIDE_SELECTED], (double)events[SIDE_REST]};
}

static inline struct sides sides_less(struct sides all, struct sides part)
{
    return (struct sides){fmax(all.selected - part.selected, 0), fmax(all.rest - part.rest, 0)};
}

static inline double sides_total(struct sides sides)
{
    return sides.selected + sides.rest;
}

static inline double sides_entropy(struct sides sides)
{
    double total = sides_total(sides);
    return sides.selected > 0 && sides.rest > 0
               ? -sides.selected * log(sides.selected / total) - sides.rest * log(sides.rest / total)
               : 0;
}

/* The G statistic of a part against the others of `all`. It is negative if the part is less common among the
 * selected events. By chance alone it exceeds g less often than once in exp(g / 2). */
static inline double evidence_of(struct sides part, struct sides all)
{
    double g = 2 * (sides_entropy(all) - sides_entropy(part) - sides_entropy(sides_less(all, part)));
    return part.selected * all.rest >= part.rest * all.selected ? g : -g;
}

static inline bool has_least_odds(struct sides part, struct sides all)
{
    struct sides others = sides_less(all, part);
    return part.selected * others.rest > LEAST_ODDS_RATIO * part.rest * others.selected;
}

static inline bool has_least_excess(struct sides part, struct sides all)
{
    double selected = part.selected / all.selected, rest = part.rest / all.rest;
    return selected - rest >= LEAST_EXCESS_SHARE && selected >= LEAST_SHARE_RATIO * rest;
}

/* Whether nearly all of its events are selected. Such a finding may only say the condition in other words. */
static inline bool is_pure(struct sides part)
{
    return part.rest * 100 <= part.selected;
}

/* What the best of so many choices must reach, for chance to do so in under one log of a hundred. */
static inline double evidence_needed(double choices)
{
    return 2 * log(100 * choices);
}

/* What ranks a finding. Real traffic is uneven, so some part of a cause nearly always has more evidence than
 * the whole. It therefore counts what `share` of the selected events it has, and each further field must add
 * a tenth. */
static inline double merit_of(double evidence, double share, size_t field_count)
{
    double further = field_count > 1 ? (double)field_count - 1 : 0;
    return (evidence * pow(0.9, further) - evidence_needed(10) * further) * sqrt(share);
}

#endif
