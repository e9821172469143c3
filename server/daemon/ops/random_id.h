/* Ids that cannot be guessed, for jobs and for the daemon itself. Safe on any thread. */
#ifndef HAYRAKE_OPS_RANDOM_ID_H
#define HAYRAKE_OPS_RANDOM_ID_H

#include "proto/base/error.h"

/* 32 hexadecimal digits and a NUL. */
#define RANDOM_ID_BYTES 33

/* It waits only if the machine has just started and has no random bytes yet. */
bool random_id_make(char id[static RANDOM_ID_BYTES], struct error *error);

#endif
