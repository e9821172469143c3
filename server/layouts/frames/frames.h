/* The layouts that are a frame around each line of another, which is their payload. */
#ifndef HAYRAKE_LAYOUTS_FRAMES_FRAMES_H
#define HAYRAKE_LAYOUTS_FRAMES_FRAMES_H

#include "server/layouts/scan/scanner.h"

layout_detector container_detect, journal_detect;

#endif
