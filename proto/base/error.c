/* Why a whole request cannot run. Runs on any thread. */
#include "proto/base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void error_write(struct error *error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(error->text, sizeof error->text, format, arguments);
    va_end(arguments);
}

const char *error_text_of(int number)
{
    return number == ENOMEM ? ERROR_NO_MEMORY : strerror(number);
}
