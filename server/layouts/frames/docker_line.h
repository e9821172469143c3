/* The quick way through a line that is laid out exactly as Docker writes it. The payload is checked and
 * decoded in one pass, from one backslash to the next. */
#ifndef HAYRAKE_LAYOUTS_FRAMES_DOCKER_LINE_H
#define HAYRAKE_LAYOUTS_FRAMES_DOCKER_LINE_H

#include "server/layouts/scan/scanner.h"

#define DOCKER_START "{\"log\":\""

struct docker_line {
    struct bytes payload; /* decoded, in the scanner's arena, where JSON_SHAPE_SLACK_BYTES zeros follow it */
    struct bytes stream, time;
};

/* False for any other line, which may be sound all the same. */
bool docker_line_read(struct scanner *scanner, struct bytes text, struct docker_line *line);

#endif
