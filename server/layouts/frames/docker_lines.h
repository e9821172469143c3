/* The quick way through lines that are laid out exactly as Docker writes them. */
#ifndef HAYRAKE_LAYOUTS_FRAMES_DOCKER_LINES_H
#define HAYRAKE_LAYOUTS_FRAMES_DOCKER_LINES_H

#include "server/layouts/scan/scanner.h"

#define DOCKER_START "{\"log\":\""
#define BEFORE_STREAM "\",\"stream\":\""
#define BEFORE_TIME "\",\"time\":\""

/* Checks and decodes the line, into the arena. NULL for any other line, which may be sound all the same. */
const struct docker_line *docker_line_of(struct scanner *scanner, struct bytes text);

#endif
