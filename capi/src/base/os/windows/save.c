/* A save writes everything to a staging file first, so that a failure leaves the target as it was. The staging file is
 * then renamed over the target. Windows refuses that while the target is open, so a target that is open for writing, as
 * a temporary file is, gets a copy of the staging file instead. */
#include <errno.h>
#include <io.h>
#include <stdatomic.h>
#include <wchar.h>

#include "base/os/files.h"
#include "base/os/windows/system.h"
#include "base/text.h"

enum {
  MAX_NAME_ATTEMPTS = 1000,
  NAME_CHARACTERS = 64,
  MAX_PATH_CHARACTERS = 32768,
  COPY_BYTES = 1 << 16,
  RENAME_ATTEMPTS = 20,
  MILLISECONDS_BETWEEN_RENAMES = 50,
};

typedef struct {
  const wchar_t *path;
  SECURITY_ATTRIBUTES access; /* for the staging file; without a descriptor, it gets its folder's */
  bool keeps_identity;        /* it must be written in place */
} Target;

static int64_t size_of(HANDLE file) {
  LARGE_INTEGER size;
  return GetFileSizeEx(file, &size) ? size.QuadPart : -1;
}

/* A file cannot be opened on the condition that nobody writes it while somebody may. */
static bool is_open_for_writing(const wchar_t *path) {
  HANDLE probe = CreateFileW(path, GENERIC_READ, FILE_SHARE_READ | FILE_SHARE_DELETE, NULL, OPEN_EXISTING, 0, NULL);
  if (probe == INVALID_HANDLE_VALUE) return GetLastError() == ERROR_SHARING_VIOLATION;
  CloseHandle(probe);
  return false;
}

/* NULL on a file system without access lists, such as FAT. */
static void *access_list_of(Scope *s, HANDLE file) {
  DWORD bytes = 0;
  GetKernelObjectSecurity(file, DACL_SECURITY_INFORMATION, NULL, 0, &bytes);
  void *list = bytes ? SCRATCH(s, char, bytes) : NULL;
  return list && GetKernelObjectSecurity(file, DACL_SECURITY_INFORMATION, list, bytes, &bytes) ? list : NULL;
}

/* Closes `old`, the target's handle. The final path is the one behind any symbolic links. */
static void describe_old_file(Scope *s, Target *target, HANDLE old) {
  wchar_t *final = SCRATCH(s, wchar_t, MAX_PATH_CHARACTERS);
  DWORD length = final ? GetFinalPathNameByHandleW(old, final, MAX_PATH_CHARACTERS, 0) : 0;
  if (length > 0 && length < MAX_PATH_CHARACTERS) target->path = final;
  target->access.lpSecurityDescriptor = access_list_of(s, old);
  bool is_empty = size_of(old) == 0;
  CloseHandle(old);
  /* An empty file has nothing to protect, and is most likely a temporary one that some process holds open. */
  target->keeps_identity = is_empty || is_open_for_writing(target->path);
}

/* Takes over the handle, and closes it. */
static void fill(Scope *s, HANDLE handle, bool durable, FileWriter writer, const void *content) {
  FILE *file = stream_of(handle, true);
  if (!file) {
    fail_with_errno(s, "write the file");
    return;
  }
  os_write_and_flush(s, file, writer, content);
  if (!s->failed && durable && _commit(_fileno(file)) != 0) fail_with_errno(s, "write the file");
  if (fclose(file) != 0) fail_with_errno(s, "write the file");
}

/* NULL after an error. */
static HANDLE create_beside(Scope *s, Target *target, const wchar_t **name) {
  static atomic_uint serial;
  size_t folder = (size_t)(wcsrchr(target->path, L'\\') + 1 - target->path);
  wchar_t *path = SCRATCH(s, wchar_t, folder + NAME_CHARACTERS);
  if (s->failed) return NULL;
  *name = wmemcpy(path, target->path, folder);
  for (int attempt = 0; attempt < MAX_NAME_ATTEMPTS; attempt++) {
    swprintf(path + folder, NAME_CHARACTERS, L".mxautograd-%lu-%u.tmp", GetCurrentProcessId(),
             atomic_fetch_add(&serial, 1));
    HANDLE handle = CreateFileW(path, GENERIC_WRITE, 0, &target->access, CREATE_NEW, FILE_ATTRIBUTE_NORMAL, NULL);
    if (handle != INVALID_HANDLE_VALUE) return handle;
    if (GetLastError() != ERROR_FILE_EXISTS) break;
  }
  note_system_error();
  fail_with_errno(s, "create a file in that folder");
  return NULL;
}

static bool seek(HANDLE file, int64_t position) {
  return SetFilePointerEx(file, (LARGE_INTEGER){.QuadPart = position}, NULL, FILE_BEGIN);
}

static bool resize(HANDLE file, int64_t bytes) { return seek(file, bytes) && SetEndOfFile(file); }

static bool copy_bytes(HANDLE from, HANDLE to, char *buffer) {
  for (DWORD count, written; ReadFile(from, buffer, COPY_BYTES, &count, NULL);) {
    if (count == 0) return true;
    if (!WriteFile(to, buffer, count, &written, NULL)) break;
  }
  return false;
}

/* Resizing reserves the room, so a full disk shows before any old byte has changed. */
static void copy_into(Scope *s, const wchar_t *staged_path, const wchar_t *path) {
  char *buffer = SCRATCH(s, char, COPY_BYTES);
  if (!buffer) return;
  HANDLE staged = open_handle(staged_path, GENERIC_READ, OPEN_EXISTING);
  HANDLE target = staged ? open_handle(path, GENERIC_WRITE, OPEN_EXISTING) : NULL;
  if (!target) {
    fail_with_errno(s, "open the file");
  } else if (!resize(target, size_of(staged)) || !seek(target, 0) || !copy_bytes(staged, target, buffer) ||
             !FlushFileBuffers(target)) {
    note_system_error();
    fail_with_errno(s, "write the file");
  }
  if (staged) CloseHandle(staged);
  if (target) CloseHandle(target);
}

/* Virus scanners and indexers open new files for a moment, so a refusal is tried again. */
static bool rename_over(Scope *s, const wchar_t *staged_path, const wchar_t *path) {
  for (int attempt = 0; attempt < RENAME_ATTEMPTS; attempt++) {
    if (MoveFileExW(staged_path, path, MOVEFILE_REPLACE_EXISTING | MOVEFILE_WRITE_THROUGH)) return true;
    if (GetLastError() != ERROR_ACCESS_DENIED && GetLastError() != ERROR_SHARING_VIOLATION) {
      note_system_error();
      return fail_with_errno(s, "replace the file");
    }
    Sleep(MILLISECONDS_BETWEEN_RENAMES);
  }
  return fail(s, "could not replace the file: a program has it open, or it may not be deleted");
}

static void save_regular_file(Scope *s, Target *target, FileWriter writer, const void *content) {
  const wchar_t *staged_path;
  HANDLE staged = create_beside(s, target, &staged_path);
  if (!staged) return;
  fill(s, staged, true, writer, content);
  if (!s->failed && !target->keeps_identity && rename_over(s, staged_path, target->path)) return;
  copy_into(s, staged_path, target->path);
  DeleteFileW(staged_path);
}

void os_save_file(Scope *s, const char *path, FileWriter writer, const void *content) {
  wchar_t *wide = wide_path(path);
  if (!wide) {
    fail_with_errno(s, "open the file");
    return;
  }
  Target target = {.path = wide, .access.nLength = sizeof target.access};
  HANDLE old = open_handle(wide, GENERIC_WRITE, OPEN_EXISTING);
  if (old && GetFileType(old) != FILE_TYPE_DISK) {
    fill(s, old, false, writer, content);
  } else if (!old && errno != ENOENT) {
    fail_with_errno(s, "replace the file");
  } else {
    if (old) describe_old_file(s, &target, old);
    save_regular_file(s, &target, writer, content);
  }
  free_wide(wide);
}
