#include "base/os/files.h"

#include <fcntl.h>
#include <io.h>

#include "base/os/windows/system.h"

HANDLE open_handle(const wchar_t *path, DWORD access, DWORD disposition) {
  HANDLE handle = CreateFileW(path, access, FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE, NULL, disposition,
                              FILE_ATTRIBUTE_NORMAL, NULL);
  if (handle != INVALID_HANDLE_VALUE) return handle;
  note_system_error();
  return NULL;
}

FILE *stream_of(HANDLE handle, bool writes) {
  if (!handle) return NULL;
  int descriptor = _open_osfhandle((intptr_t)handle, _O_BINARY | _O_NOINHERIT | (writes ? _O_WRONLY : _O_RDONLY));
  FILE *file = descriptor < 0 ? NULL : _fdopen(descriptor, writes ? "wb" : "rb");
  if (descriptor < 0)
    CloseHandle(handle);
  else if (!file)
    _close(descriptor);
  return file;
}

static FILE *open_stream(const char *path, bool writes) {
  wchar_t *wide = wide_path(path);
  if (!wide) return NULL;
  HANDLE handle = open_handle(wide, writes ? GENERIC_WRITE : GENERIC_READ, writes ? CREATE_ALWAYS : OPEN_EXISTING);
  free_wide(wide);
  return stream_of(handle, writes);
}

FILE *os_open_to_read(const char *path) { return open_stream(path, false); }

FILE *os_open_to_write(const char *path) { return open_stream(path, true); }

static bool is_folder(const char *path) {
  wchar_t *wide = wide_path(path);
  DWORD attributes = wide ? GetFileAttributesW(wide) : INVALID_FILE_ATTRIBUTES;
  free_wide(wide);
  return attributes != INVALID_FILE_ATTRIBUTES && (attributes & FILE_ATTRIBUTE_DIRECTORY);
}

FILE *os_open_regular_file(Scope *s, const char *path, uint64_t *bytes) {
  if (!REQUIRE(s, !is_folder(path), "expected a file, got a folder")) return NULL;
  FILE *file = os_open_to_read(path);
  if (!file) {
    fail_with_errno(s, "open the file");
    return NULL;
  }
  HANDLE handle = (HANDLE)_get_osfhandle(_fileno(file));
  LARGE_INTEGER size;
  if (GetFileType(handle) == FILE_TYPE_DISK && GetFileSizeEx(handle, &size)) {
    *bytes = (uint64_t)size.QuadPart;
    return file;
  }
  fail(s, "expected a file, got a pipe or a device; read it into memory and load that");
  fclose(file);
  return NULL;
}

int64_t os_tell(FILE *file) { return _ftelli64(file); }

bool os_seek(FILE *file, uint64_t position) { return _fseeki64(file, (int64_t)position, SEEK_SET) == 0; }

/* Windows has no fork, so the stream's own position will do. */
int64_t os_read_at(FILE *file, uint64_t position, char *bytes, size_t count) {
  clearerr(file);
  if (!os_seek(file, position)) return -1;
  size_t got = fread(bytes, 1, count, file);
  return ferror(file) ? -1 : (int64_t)got;
}

/* Windows has no signal for a broken pipe. */
void os_write_and_flush(Scope *s, FILE *file, FileWriter writer, const void *content) {
  writer(s, file, content);
  if (fflush(file) != 0) fail_with_errno(s, "write the file");
}
