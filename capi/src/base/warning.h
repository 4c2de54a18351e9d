/* Warnings go to one handler for the process. The default prints to stderr. */
#pragma once

#include "base/scope.h"

typedef void (*WarningHandler)(const char *message, void *context);

/* NULL restores the default. */
void set_warning_handler(WarningHandler handler, void *context);

/* The handler may re-enter the library, so hold no lock. */
void warn(Scope *s, const char *format, ...) PRINTF_LIKE(2);

/* Each thread can keep one warning until it is taken. With none, take_warning() gives NULL. */
void keep_warning(const char *message);
const char *take_warning(void);
/* How many were ever kept, on all threads together. */
const uint32_t *kept_warning_count(void);
