/* Turns an nginx `log_format` or an Apache `LogFormat` into a description. */
#ifndef HAYRAKE_LAYOUTS_DESCRIBED_LOG_FORMAT_H
#define HAYRAKE_LAYOUTS_DESCRIBED_LOG_FORMAT_H

#include "server/layouts/described/description.h"

#define LOG_FORMAT_MAX_VARIABLES 128

/* `text` is the format alone, or the whole directive as it stands in the configuration. NULL on failure. */
struct description *log_format_describe(struct bytes text, struct error *error);

/* Adds to `out` the format that `text` holds, which may be a whole `log_format` or `LogFormat` directive, its
 * quoted strings, or the bare format. Gives the value of nginx's `escape=`, or nothing. */
struct bytes log_directive_unquote(struct bytes text, struct buffer *out);

#endif
