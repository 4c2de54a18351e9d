/* What the files of this folder share. The library reports failures through errno here too. */
#pragma once

#define WIN32_LEAN_AND_MEAN
#define NOMINMAX
#define NOGDI
#include <stdbool.h>
#include <stdio.h>
#include <windows.h>

/* Sets errno from GetLastError(), and returns false. */
bool note_system_error(void);

/* The functions that return a wide string give NULL on failure, and the caller frees it with free_wide(). */
wchar_t *new_wide(size_t characters);
void free_wide(wchar_t *text);
/* From UTF-8. */
wchar_t *widen(const char *text);
/* The same for a path, in a form that may be longer than MAX_PATH. */
wchar_t *wide_path(const char *path);

/* Like CreateFileW(), but gives NULL on failure. As on POSIX, others may read, write or delete the open file. */
HANDLE open_handle(const wchar_t *path, DWORD access, DWORD disposition);

/* A binary stream that takes over the handle. Gives NULL if the handle is NULL; on failure it closes the handle. */
FILE *stream_of(HANDLE handle, bool writes);
