/* Replacing a file in one step. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/os/files.h"
#include "base/text.h"

enum { MAX_LINKS = 40, MAX_NAME_ATTEMPTS = 1000, PRIVATE_MODE = 0600, DEFAULT_MODE = 0666, PERMISSION_BITS = 0777 };

/* `name` in the folder that holds `path`. */
static const char *beside(Scope *s, const char *path, const char *name) {
  const char *slash = strrchr(path, '/');
  return scope_print(s, "%.*s%s", slash ? (int)(slash + 1 - path) : 0, path, name);
}

/* Unlike realpath(), this also follows a link to a file that does not exist yet. */
static const char *follow_links(Scope *s, const char *path) {
  char *target = SCRATCH(s, char, PATH_MAX);
  for (int links = 0; REQUIRE(s, links < MAX_LINKS, "expected a file, got a loop of symbolic links"); links++) {
    ssize_t length = readlink(path, target, PATH_MAX - 1);
    if (length < 0) break;
    target[length] = '\0';
    path = beside(s, target[0] == '/' ? "" : path, target);
  }
  return path;
}

/* Takes over the descriptor, and closes it. */
static void fill(Scope *s, int descriptor, bool durable, FileWriter writer, const void *content) {
  FILE *file = fdopen(descriptor, "wb");
  if (!file) {
    fail_with_errno(s, "write the file");
    close(descriptor);
    return;
  }
  os_write_and_flush(s, file, writer, content);
  if (!s->failed && durable && fsync(descriptor) != 0 && errno != EINVAL) fail_with_errno(s, "write the file");
  if (fclose(file) != 0) fail_with_errno(s, "write the file");
}

static int create_temporary(Scope *s, const char *path, mode_t mode, const char **temporary) {
  static atomic_uint serial;
  for (int attempt = 0; attempt < MAX_NAME_ATTEMPTS; attempt++) {
    *temporary = beside(s, path, scope_print(s, ".mxautograd-%d-%u.tmp", (int)getpid(), atomic_fetch_add(&serial, 1)));
    if (s->failed) return -1;
    int descriptor = open(*temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    if (descriptor >= 0) return descriptor;
    if (errno != EEXIST) break;
  }
  fail_with_errno(s, "create a file in that folder");
  return -1;
}

/* As far as the process may: only root gives files away, and some file systems have no permissions. */
static void inherit_access(int descriptor, const struct stat *old) {
  bool same_group =
      fchown(descriptor, old->st_uid, old->st_gid) == 0 || fchown(descriptor, (uid_t)-1, old->st_gid) == 0;
  mode_t mode = old->st_mode & PERMISSION_BITS;
  fchmod(descriptor, same_group ? mode : mode & ~(mode_t)S_IRWXG);
}

/* Makes the rename durable. The save has succeeded either way. */
static void flush_folder(const char *folder) {
  int descriptor = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (descriptor < 0) return;
  fsync(descriptor);
  close(descriptor);
}

static void replace(Scope *s, const char *path, const struct stat *old, FileWriter writer, const void *content) {
  const char *temporary, *folder = beside(s, path, ".");
  int descriptor = create_temporary(s, path, old ? PRIVATE_MODE : DEFAULT_MODE, &temporary);
  if (descriptor < 0) return;
  if (old) inherit_access(descriptor, old);
  fill(s, descriptor, true, writer, content);
  if (!s->failed && rename(temporary, path) != 0) fail_with_errno(s, "replace the file");
  if (s->failed)
    unlink(temporary);
  else
    flush_folder(folder);
}

void os_save_file(Scope *s, const char *path, FileWriter writer, const void *content) {
  struct stat old;
  bool exists = stat(path, &old) == 0;
  if (exists && !S_ISREG(old.st_mode)) {
    int descriptor = open(path, O_WRONLY | O_CLOEXEC);
    if (descriptor >= 0)
      fill(s, descriptor, false, writer, content);
    else
      fail_with_errno(s, "open the file");
  } else if (exists && faccessat(AT_FDCWD, path, W_OK, AT_EACCESS) != 0) {
    fail_with_errno(s, "replace the file");
  } else {
    replace(s, follow_links(s, path), exists ? &old : NULL, writer, content);
  }
}
