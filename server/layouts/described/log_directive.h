/* The quoting of nginx's and Apache's configuration files, around a log's format. */
#ifndef HAYRAKE_LAYOUTS_DESCRIBED_LOG_DIRECTIVE_H
#define HAYRAKE_LAYOUTS_DESCRIBED_LOG_DIRECTIVE_H

#include "proto/base/buffer.h"

/* Adds to `out` the format that `text` holds, which may be a whole `log_format` or `LogFormat` directive, its
 * quoted strings, or the bare format. Gives the value of nginx's `escape=`, or nothing. */
struct bytes log_directive_unquote(struct bytes text, struct buffer *out);

#endif
