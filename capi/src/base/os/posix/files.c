#include "base/os/files.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

FILE *os_open_to_read(const char *path) { return fopen(path, "rbe"); }

FILE *os_open_to_write(const char *path) { return fopen(path, "wbe"); }

/* Without O_NONBLOCK, opening a pipe would wait for a writer. */
FILE *os_open_regular_file(Scope *s, const char *path, uint64_t *bytes) {
  int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  struct stat status;
  FILE *file = NULL;
  if (descriptor < 0 || fstat(descriptor, &status) != 0 ||
      (S_ISREG(status.st_mode) && !(file = fdopen(descriptor, "rb"))))
    fail_with_errno(s, "open the file");
  else if (file)
    *bytes = (uint64_t)status.st_size;
  else
    fail(s, "expected a file, got %s",
         S_ISDIR(status.st_mode) ? "a folder" : "a pipe or a device; read it into memory and load that");
  if (descriptor >= 0 && !file) close(descriptor);
  return file;
}

int64_t os_tell(FILE *file) { return ftello(file); }

bool os_seek(FILE *file, uint64_t position) { return fseeko(file, (off_t)position, SEEK_SET) == 0; }

int64_t os_read_at(FILE *file, uint64_t position, char *bytes, size_t count) {
  size_t done = 0;
  while (done < count) {
    ssize_t got = pread(fileno(file), bytes + done, MIN(count - done, INT32_MAX), (off_t)(position + done));
    if (got == 0) break;
    if (got < 0 && errno != EINTR) return -1;
    if (got > 0) done += (size_t)got;
  }
  return (int64_t)done;
}
