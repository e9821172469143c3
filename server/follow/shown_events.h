/* What a follower has in place of counters, for --tail. The events of a part of a file are staged while it is
 * read, and then all shown or all dropped. One thread uses them at a time. */
#ifndef HAYRAKE_FOLLOW_SHOWN_EVENTS_H
#define HAYRAKE_FOLLOW_SHOWN_EVENTS_H

#include "server/follow/logs.h"
#include "server/result/aggregate.h"

struct events_reader {
    void (*on_example)(void *context, const struct example *example);
    bool (*is_behind)(void *context); /* so nothing more should be read for now */
    void *context;
};

struct shown_events {
    /* They borrow all from the tail's query. One keeps the latest events, and the other all. */
    struct query old_query, new_query;
    bool shows_all_old, shows_no_old;
    struct events_reader reader;

    /* Private. */
    struct example_rules old_rules, new_rules;
    struct examples old, staged, taken_back;
};

/* It must not move afterwards. */
void shown_events_init(struct shown_events *shown, const struct query *query, struct events_reader reader);
void shown_events_fini(struct shown_events *shown);

/* Takes the aggregate's examples. With a `sign` of -1 they were shown before, and have since gone on. False
 * when out of memory. */
bool shown_events_stage(struct shown_events *shown, struct aggregate *aggregate, int sign);
/* Old events are kept if they are among the latest, and new ones go to the reader. Those of a log without
 * times are as late as its file. */
void shown_events_keep_staged(struct shown_events *shown, const struct log *log, uint64_t hole_bytes);
void shown_events_drop_staged(struct shown_events *shown);
/* Gives the reader the old events that were kept. False if they were lost for want of memory. */
bool shown_events_show_old(struct shown_events *shown);

#endif
