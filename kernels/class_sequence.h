/* Finding a short row of byte sets, such as the one that took=[0-9]{3} describes. The rules of kernels.h
 * apply. */
#ifndef HAYRAKE_KERNELS_CLASS_SEQUENCE_H
#define HAYRAKE_KERNELS_CLASS_SEQUENCE_H

#include "kernels/literal.h"

#define CLASS_SEQUENCE_MAX_BYTES 32
#define CLASS_SEQUENCE_PROBES 4

/* Zero it, add its places, then finish it. */
struct class_sequence {
    size_t size;
    struct probe probes[CLASS_SEQUENCE_PROBES];
    bool folds;           /* some probe does */
    uint32_t places[256]; /* bit i of places[b] tells whether the byte b fits at place i */
};

void class_sequence_add_place(struct class_sequence *sequence, const bool members[256]);
/* It has at least one place. */
void class_sequence_finish(struct class_sequence *sequence);

#endif
