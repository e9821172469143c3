/* Tells a file that has been overwritten to destroy its text, as shred does. Safe on any thread. */
#ifndef HAYRAKE_INPUT_WIPED_H
#define HAYRAKE_INPUT_WIPED_H

#include <stdbool.h>

/* Whether it starts with random bytes or a fill pattern. A compressed file passes for random bytes, so rule
 * that out first. NULs count only if the file does not end in text, since they are then the hole that
 * copytruncate leaves. */
bool file_is_wiped(int descriptor);

#endif
