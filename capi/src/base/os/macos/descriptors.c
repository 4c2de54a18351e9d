#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/os/files.h"
#include "base/os/posix/variant.h"

/* A real file, because an object from shm_open() cannot grow, be read or be written on macOS. */
int open_nameless_file(void) {
  static const char name[] = "mxautograd-XXXXXX";
  char path[PATH_MAX + sizeof name];
  if (confstr(_CS_DARWIN_USER_TEMP_DIR, path, PATH_MAX) == 0) return -1;
  memcpy(path + strlen(path), name, sizeof name);
  int descriptor = mkostemp(path, O_CLOEXEC);
  if (descriptor >= 0) unlink(path);
  return descriptor;
}

/* Here fsync() leaves the data in the drive's cache. Network file systems have nothing stronger. */
int sync_file(int descriptor) { return fcntl(descriptor, F_FULLFSYNC) == 0 ? 0 : fsync(descriptor); }

/* The flag belongs to the open file, which the host may share, so it is put back. */
void os_write_and_flush(Scope *s, FILE *file, FileWriter writer, const void *content) {
  bool guarded = fcntl(fileno(file), F_GETNOSIGPIPE) == 0 && fcntl(fileno(file), F_SETNOSIGPIPE, 1) == 0;
  writer(s, file, content);
  if (fflush(file) != 0) fail_with_errno(s, "write the file");
  if (guarded) fcntl(fileno(file), F_SETNOSIGPIPE, 0);
}
