/* The layouts of lines of text, as detection and the other layouts use them. */
#ifndef HAYRAKE_LAYOUTS_TEXT_TEXT_LAYOUTS_H
#define HAYRAKE_LAYOUTS_TEXT_TEXT_LAYOUTS_H

#include "server/layouts/scan/scanner.h"

layout_detector access_detect, lines_detect, logfmt_detect, text_detect;
/* The caller may give it the layout of its messages as a payload. */
struct layout *syslog_open(struct bound_profile *profile, const struct sample *sample, bool is_forced);

/* As they read a line with no sample. */
extern const struct layout *const access_layout,
    *const lines_layout, *const logfmt_layout, *const syslog_layout, *const text_layout;

/* Whether the line has a sender, a time, a request and a status, as an access log's does. */
bool access_is_entry(struct bytes line);
/* Whether the line has syslog's heading. `time` is the part of it that is its first time. */
bool syslog_is_entry(struct bytes line, struct bytes time);
/* Whether the line is logfmt: pairs from its start, and few other words. */
bool logfmt_is_entry(struct bytes line);
/* Takes a pair off the start of `rest`, with the blanks after it. The value keeps its quotes. */
bool logfmt_take_pair(struct bytes *rest, struct bytes *key, struct bytes *value);

/* Gives the ways to take syslog's heading off a line, which are none if it has no such heading. */
#define SYSLOG_MAX_PAYLOADS 2
size_t syslog_payloads(const struct layout *syslog, struct bytes line,
                       struct bytes payloads[SYSLOG_MAX_PAYLOADS]);

#endif
