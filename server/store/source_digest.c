/* The Makefile compiles this file again whenever a shared source changes. */
#include "server/store/store.h"

#include "proto/base/version.h"

#ifndef HAYRAKE_SOURCE_DIGEST
#define HAYRAKE_SOURCE_DIGEST ""
#endif

const char source_digest[] = HAYRAKE_VERSION " " HAYRAKE_SOURCE_DIGEST;
