/* Checking the syntax of JSON or logfmt 64 bytes at a time, and listing the few places that a reader must
 * look at: its stops. The cost is the same whichever keys a line has, and in whichever order. The rules of
 * kernels.h apply.
 *
 * An index may cover many lines and any text between them. What it says of one line holds if it has that
 * line's first byte outside a string. */
#ifndef HAYRAKE_KERNELS_KEY_INDEX_H
#define HAYRAKE_KERNELS_KEY_INDEX_H

#include "kernels/kernels.h"

#define KEY_PRINT_BYTES 3
#define KEY_INDEX_STEP_BYTES 64
/* A kernel reads this much after its last step. */
#define KEY_INDEX_AHEAD_BYTES KEY_PRINT_BYTES
/* A kernel may overwrite this many stops after those that it lists. */
#define KEY_INDEX_SPARE_STOPS 16

/* The keys that are stops: those whose first bytes all fit one of eight buckets. A byte fits a bucket at its
 * place if the entry for its low four bits has the bucket's bit, so letter case does not count. */
struct key_prints {
    uint8_t buckets[KEY_PRINT_BYTES][16];
};

/* Bit i % 8 of a mask's byte i / 8 stands for byte i of the text. A mask is written up to a multiple of eight
 * steps, and what lies past the last step means nothing. */
struct key_index {
    uint16_t *stops; /* offsets, in order. There must be room for one at each byte. */
    uint8_t *faults; /* the stops at which the text is not of the usual syntax */
    /* The bytes of keys and values. A string has its opening quote, but neither its backslashes nor its
     * closing quote. */
    uint8_t *runs;
};

/* Each kernel indexes `steps` steps, of fewer than 65,536 bytes in all, and tells how many stops they have.
 *
 * In JSON every container is taken for an object, so what is said of the inside of an array means nothing.
 * The stops are:
 *
 *   - the opening quote of a key that fits the prints;
 *   - each bracket and brace. Whether they pair up is not checked, and the closing one of "{}" is a fault;
 *   - a letter that a backslash escapes, which is not checked either;
 *   - a byte of each value that is neither a string, a container, nor digits with at most one point;
 *   - the faults, among which is any backslash in a key.
 *
 * In logfmt the usual syntax is words of the form key=value or key="value". The stops are the first byte of a
 * key that fits the prints, and the faults. A word that has no value has its fault just after it. */

#endif
