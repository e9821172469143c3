/* The release. The Makefile and the packages read it from here. */
#ifndef HAYRAKE_BASE_VERSION_H
#define HAYRAKE_BASE_VERSION_H

#define HAYRAKE_VERSION "0.2.0"

#endif
