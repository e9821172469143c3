/* The limit on memory is in machine.h. */
#include "server/system/machine.h"
