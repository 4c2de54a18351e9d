/* Between the library's UTF-8 and the system's UTF-16. */
#include <errno.h>
#include <wchar.h>

#include "base/os/memory.h"
#include "base/os/windows/system.h"

wchar_t *new_wide(size_t characters) {
  wchar_t *text = os_alloc_aligned(sizeof(void *), characters * sizeof *text);
  if (!text) errno = ENOMEM;
  return text;
}

void free_wide(wchar_t *text) { os_free_aligned(text); }

wchar_t *widen(const char *text) {
  int length = MultiByteToWideChar(CP_UTF8, MB_ERR_INVALID_CHARS, text, -1, NULL, 0);
  if (!length) {
    note_system_error();
    return NULL;
  }
  wchar_t *wide = new_wide((size_t)length);
  if (wide) MultiByteToWideChar(CP_UTF8, 0, text, -1, wide, length);
  return wide;
}

/* "C:\a" becomes "\\?\C:\a", and "\\server\a" becomes "\\?\UNC\server\a". Such a path has no length limit, but the
 * system no longer resolves ".." or "/" in it, so it is made absolute first. */
wchar_t *wide_path(const char *path) {
  static const wchar_t of_drive[] = L"\\\\?\\", of_share[] = L"\\\\?\\UNC";
  enum { PREFIX_ROOM = sizeof of_share / sizeof *of_share };
  wchar_t *given = widen(path);
  if (!given) return NULL;
  DWORD capacity = GetFullPathNameW(given, 0, NULL, NULL);
  wchar_t *result = new_wide(PREFIX_ROOM + capacity), *full = result ? result + PREFIX_ROOM : NULL;
  DWORD length = full ? GetFullPathNameW(given, capacity, full, NULL) : 0;
  free_wide(given);
  if (length == 0 || length >= capacity) {
    if (result) errno = ENOENT;
    free_wide(result);
    return NULL;
  }
  bool is_share = full[0] == L'\\', is_device = is_share && (full[2] == L'.' || full[2] == L'?') && full[3] == L'\\';
  const wchar_t *prefix = is_device ? L"" : is_share ? of_share : of_drive, *rest = full + (is_share && !is_device);
  wmemmove(result + wcslen(prefix), rest, wcslen(rest) + 1);
  wmemcpy(result, prefix, wcslen(prefix));
  return result;
}
