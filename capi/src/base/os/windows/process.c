#include "base/os/process.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/compiler.h"
#include "base/os/memory.h"
#include "base/os/windows/system.h"

enum { NANOSECONDS_PER_SECOND = 1000000000 };

int os_process_id(void) { return (int)GetCurrentProcessId(); }

/* A value that os_environment() has returned. They are kept, once each, because callers hold on to them. */
typedef struct KeptValue {
  struct KeptValue *next;
  char text[];
} KeptValue;

static const char *keep_as_utf8(const wchar_t *wide) {
  static SRWLOCK lock = SRWLOCK_INIT;
  static KeptValue *kept;
  int bytes = WideCharToMultiByte(CP_UTF8, 0, wide, -1, NULL, 0, NULL, NULL);
  KeptValue *value = os_alloc_aligned(sizeof(void *), sizeof *value + (size_t)bytes), *same;
  if (!value) return NULL;
  WideCharToMultiByte(CP_UTF8, 0, wide, -1, value->text, bytes, NULL, NULL);
  AcquireSRWLockExclusive(&lock);
  for (same = kept; same && strcmp(same->text, value->text) != 0;) same = same->next;
  if (!same) {
    value->next = kept;
    kept = value;
  }
  ReleaseSRWLockExclusive(&lock);
  if (same) os_free_aligned(value);
  return (same ? same : value)->text;
}

/* The system's environment, not the C runtime's copy of it, which misses what a .NET program sets. */
const char *os_environment(const char *name) {
  wchar_t *wide_name = widen(name);
  DWORD capacity = wide_name ? GetEnvironmentVariableW(wide_name, NULL, 0) : 0;
  wchar_t *wide = capacity ? new_wide(capacity) : NULL;
  if (wide) *wide = L'\0';
  const char *value = wide && GetEnvironmentVariableW(wide_name, wide, capacity) < capacity ? keep_as_utf8(wide) : NULL;
  free_wide(wide_name);
  free_wide(wide);
  return value;
}

/* The runtime's copy is set too, for the host's getenv(). It cannot hold an empty value, and the system's can. */
bool os_set_environment(const char *name, const char *value) {
  wchar_t *wide_name = widen(name), *wide = widen(value ? value : "");
  bool done =
      wide_name && wide && _wputenv_s(wide_name, wide) == 0 && (!value || SetEnvironmentVariableW(wide_name, wide));
  if (done && !value) SetEnvironmentVariableW(wide_name, NULL);
  free_wide(wide_name);
  free_wide(wide);
  return done;
}

void os_at_fork(void (*before)(void) UNUSED, void (*in_parent)(void) UNUSED, void (*in_child)(void) UNUSED) {}

int64_t os_clock(void) {
  LARGE_INTEGER ticks, per_second;
  QueryPerformanceCounter(&ticks);
  QueryPerformanceFrequency(&per_second);
  return ticks.QuadPart / per_second.QuadPart * NANOSECONDS_PER_SECOND +
         ticks.QuadPart % per_second.QuadPart * NANOSECONDS_PER_SECOND / per_second.QuadPart;
}

static int errno_of(DWORD error) {
  switch (error) {
    case ERROR_FILE_NOT_FOUND:
    case ERROR_PATH_NOT_FOUND:
    case ERROR_INVALID_DRIVE:
    case ERROR_BAD_NETPATH:
    case ERROR_BAD_NET_NAME: return ENOENT;
    case ERROR_ACCESS_DENIED: return EACCES;
    case ERROR_SHARING_VIOLATION:
    case ERROR_LOCK_VIOLATION:
    case ERROR_USER_MAPPED_FILE: return EBUSY;
    case ERROR_WRITE_PROTECT: return EROFS;
    case ERROR_DISK_FULL:
    case ERROR_HANDLE_DISK_FULL: return ENOSPC;
    case ERROR_NOT_ENOUGH_MEMORY:
    case ERROR_OUTOFMEMORY:
    case ERROR_COMMITMENT_LIMIT: return ENOMEM;
    case ERROR_FILENAME_EXCED_RANGE: return ENAMETOOLONG;
    case ERROR_NO_UNICODE_TRANSLATION: return EILSEQ;
    case ERROR_INVALID_HANDLE: return EBADF;
    case ERROR_INVALID_NAME:
    case ERROR_INVALID_PARAMETER: return EINVAL;
    default: return EIO;
  }
}

bool note_system_error(void) {
  errno = errno_of(GetLastError());
  return false;
}

/* The runtime's words for these two, "Resource device" and "Illegal byte sequence", would not help. */
const char *os_error_text(void) {
  return errno == EBUSY ? "A program has the file open" : errno == EILSEQ ? "The name is not UTF-8" : strerror(errno);
}
