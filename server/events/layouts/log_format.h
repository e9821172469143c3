/* An nginx `log_format` or an Apache `LogFormat`, as a list of variables with text between them. It is only
 * read once it is made, so any number of threads may share it. */
#ifndef HAYRAKE_EVENTS_LAYOUTS_LOG_FORMAT_H
#define HAYRAKE_EVENTS_LAYOUTS_LOG_FORMAT_H

#include "server/events/layouts/profile.h"

enum log_value_kind {
    LOG_VALUE_TEXT,
    LOG_VALUE_NUMBER,  /* digits, a point or "-", or the line does not fit */
    LOG_VALUE_LIST,    /* "a, b" and "a : b" are one value, even where a space ends it */
    LOG_VALUE_TIME,    /* it may hold spaces */
    LOG_VALUE_REQUEST, /* so may this */
    LOG_VALUE_URL,
    LOG_VALUE_ARGUMENTS, /* it is empty or starts with a question mark */
    LOG_VALUE_MILLISECONDS,
    LOG_VALUE_MICROSECONDS /* these two are given in seconds */
};

struct log_variable {
    struct bytes name;      /* nginx's */
    enum known_field alias; /* its name in the access layout, or KNOWN_END */
    enum log_value_kind kind;
    struct bytes after; /* the text that follows it */
    uint8_t stop;       /* if that is empty: the byte with which the next variable starts, or 0 */
};

struct log_format {
    struct bytes before;
    bool escapes_json; /* nginx's escape=json, with which a missing value is empty */
    bool escapes_nothing;
    uint32_t known_fields;
    size_t count;
    struct log_variable variables[LOG_FORMAT_MAX_VARIABLES];
    struct text_arena text;
};

/* `text` is the format alone, or the whole directive as it stands in the configuration. NULL on failure. */
struct log_format *log_format_new(struct bytes text, struct error *error);
void log_format_free(struct log_format *format);

/* Fills in the profile's targets of the variables, once its keys and known fields are bound. */
void log_format_bind(const struct log_format *format, struct profile *profile);

bool log_format_declares(const struct log_format *format, struct bytes field);
/* Whether the field's value is not the text that the log has. */
bool log_format_works_out(const struct log_format *format, struct bytes field);

#endif
