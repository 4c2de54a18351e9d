#include "base/warning.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/lock.h"
#include "base/text.h"

static WarningHandler current_handler;
static void *current_context;

void set_warning_handler(WarningHandler handler, void *context) {
  Lock *lock = lock_address(LOCK_OBJECT, &current_context);
  current_handler = handler;
  current_context = context;
  unlock(lock);
}

void warn(Scope *s, const char *format, ...) {
  char message[MESSAGE_BYTES];
  int used = snprintf(message, sizeof message, "%s: ", s->call);
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(message + used, sizeof message - (size_t)used, format, arguments);
  va_end(arguments);
  make_printable(message);

  Lock *lock = lock_address(LOCK_OBJECT, &current_context);
  WarningHandler handler = current_handler;
  void *context = current_context;
  unlock(lock);
  if (handler)
    handler(message, context);
  else
    fprintf(stderr, "mxautograd warning: %s\n", message);
}

static _Thread_local char kept[MESSAGE_BYTES];
static _Thread_local bool is_kept;
static _Atomic uint32_t kept_count;

const uint32_t *kept_warning_count(void) { return (const uint32_t *)&kept_count; }

void keep_warning(const char *message) {
  if (!message) return;
  size_t whole = strlen(message), length = MIN(whole, sizeof kept - 1);
  memmove(kept, message, length);
  kept[length] = '\0';
  is_kept = true;
  atomic_fetch_add(&kept_count, 1);
}

const char *take_warning(void) {
  const char *message = is_kept ? kept : NULL;
  is_kept = false;
  return message;
}
