/* What other layouts use of the syslog layout. */
#ifndef HAYRAKE_LAYOUTS_TEXT_SYSLOG_H
#define HAYRAKE_LAYOUTS_TEXT_SYSLOG_H

#include "proto/base/bytes.h"

/* Whether the line has syslog's heading. `time` is the part of it that is its first time. */
bool syslog_is_entry(struct bytes line, struct bytes time);

#endif
