/* What other layouts use of the access layout. */
#ifndef HAYRAKE_LAYOUTS_TEXT_ACCESS_H
#define HAYRAKE_LAYOUTS_TEXT_ACCESS_H

#include "proto/base/bytes.h"

/* Whether the line has a sender, a time, a request and a status, as an access log's does. */
bool access_is_entry(struct bytes line);

#endif
