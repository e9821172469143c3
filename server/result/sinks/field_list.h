/* The result of --fields is a table of groups, so that it crosses the cache, the daemon and shards as any
 * other. It has a group for each field of each content, whose measure is the number of sampled events that
 * have the field. A content whose events have no field has one group, in which the last two keys are null. */
#ifndef HAYRAKE_RESULT_SINKS_FIELD_LIST_H
#define HAYRAKE_RESULT_SINKS_FIELD_LIST_H

#define FIELD_LIST_MAX 500 /* of one content */

enum field_list_key {
    FIELD_LIST_FILE,
    FIELD_LIST_LAYOUT,
    FIELD_LIST_TIMES,
    FIELD_LIST_FIELD,
    FIELD_LIST_EXAMPLES,
    FIELD_LIST_KEY_COUNT
};
#define FIELD_LIST_KEY_NAMES                                                                                 \
    {                                                                                                        \
        "_file", "layout", "times", "field", "examples"                                                      \
    }

#endif
