/* A save writes everything to a staging file first, so that a failure leaves the target as it was. The staging file is
 * then renamed over the target. Where the target's users would not see a new file of that name, or the system refuses
 * the rename, it is copied into the target instead. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/os/files.h"
#include "base/os/posix/variant.h"
#include "base/os/shared_memory.h"
#include "base/text.h"

enum { MAX_LINKS = 40, MAX_NAME_ATTEMPTS = 1000, PRIVATE_MODE = 0600, DEFAULT_MODE = 0666, COPY_BYTES = 1 << 16 };

typedef struct {
  const char *path;
  bool exists, keeps_identity; /* the second: it must be written in place */
  struct stat status;
} Target;

/* `name` in the folder that holds `path`. */
static const char *beside(Scope *s, const char *path, const char *name) {
  const char *slash = strrchr(path, '/');
  return scope_print(s, "%.*s%s", slash ? (int)(slash + 1 - path) : 0, path, name);
}

/* A link under /proc, where /dev/fd/3 leads, stands for an open file, which may have no name at all. */
static bool stands_for_open_file(const char *link) {
  struct stat status, proc;
  return lstat(link, &status) == 0 && stat("/proc/self", &proc) == 0 && status.st_dev == proc.st_dev;
}

/* Unlike realpath(), this also follows a link to a file that does not exist yet. */
static void follow_links(Scope *s, Target *target) {
  char *next = SCRATCH(s, char, PATH_MAX);
  for (int links = 0; REQUIRE(s, links < MAX_LINKS, "expected a file, got a loop of symbolic links"); links++) {
    ssize_t length = readlink(target->path, next, PATH_MAX - 1);
    if (length < 0) return;
    if (target->exists && stands_for_open_file(target->path)) {
      target->keeps_identity = true;
      return;
    }
    next[length] = '\0';
    target->path = beside(s, next[0] == '/' ? "" : target->path, next);
  }
}

/* Whether this process has the file open for writing, as it has a temporary file that it will read back. A program that
 * has the file open only to read goes on reading the old content. */
static bool is_open_for_writing(Scope *s, const struct stat *file) {
  DIR *descriptors = opendir("/dev/fd");
  if (!descriptors) {
    if (errno == ENOMEM) fail_with_errno(s, "list the open files");
    return false;
  }
  bool found = false;
  for (const struct dirent *entry; !found && (entry = readdir(descriptors));) {
    int descriptor = entry->d_name[0] == '.' ? -1 : (int)strtol(entry->d_name, NULL, 10);
    int flags = fcntl(descriptor, F_GETFL);
    struct stat status;
    found = flags >= 0 && (flags & O_ACCMODE) != O_RDONLY && fstat(descriptor, &status) == 0 &&
            status.st_dev == file->st_dev && status.st_ino == file->st_ino;
  }
  closedir(descriptors);
  return found;
}

/* Some file systems cannot flush, and say EINVAL. */
static bool flush_to_disk(int descriptor) { return sync_file(descriptor) == 0 || errno == EINVAL; }

/* Takes over the descriptor, and closes it. */
static void fill(Scope *s, int descriptor, bool durable, FileWriter writer, const void *content) {
  FILE *file = fdopen(descriptor, "wb");
  if (!file) {
    fail_with_errno(s, "write the file");
    close(descriptor);
    return;
  }
  os_write_and_flush(s, file, writer, content);
  if (!s->failed && durable && !flush_to_disk(descriptor)) fail_with_errno(s, "write the file");
  if (fclose(file) != 0) fail_with_errno(s, "write the file");
}

/* Returns a descriptor, or -1 with errno set. */
static int create_beside(Scope *s, const Target *target, const char **name) {
  static atomic_uint serial;
  for (int attempt = 0; attempt < MAX_NAME_ATTEMPTS; attempt++) {
    *name =
        beside(s, target->path, scope_print(s, ".mxautograd-%d-%u.tmp", (int)getpid(), atomic_fetch_add(&serial, 1)));
    if (s->failed) break;
    int descriptor = open(*name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, target->exists ? PRIVATE_MODE : DEFAULT_MODE);
    if (descriptor >= 0 || errno != EEXIST) return descriptor;
  }
  return -1;
}

static bool copy_bytes(int from, int to, off_t begin, off_t end, char *buffer) {
  for (ssize_t count; begin < end; begin += count) {
    count = pread(from, buffer, (size_t)MIN(end - begin, COPY_BYTES), begin);
    if (count <= 0 || (count = pwrite(to, buffer, (size_t)count, begin)) <= 0) return false;
  }
  return true;
}

/* The part past the target's old end goes first. If the disk has no room for it, it is cut off again before any old
 * byte has changed. */
static void copy_into(Scope *s, int staged, const char *path) {
  char *buffer = SCRATCH(s, char, COPY_BYTES);
  if (!buffer) return;
  int descriptor = open(path, O_WRONLY | O_CLOEXEC);
  struct stat old, new;
  if (descriptor < 0 || fstat(descriptor, &old) != 0 || fstat(staged, &new) != 0) {
    fail_with_errno(s, "open the file");
  } else if (!copy_bytes(staged, descriptor, old.st_size, new.st_size, buffer)) {
    fail_with_errno(s, "write the file");
    (void)!ftruncate(descriptor, old.st_size);
  } else if (!copy_bytes(staged, descriptor, 0, MIN(old.st_size, new.st_size), buffer) ||
             ftruncate(descriptor, new.st_size) != 0 || !flush_to_disk(descriptor)) {
    fail_with_errno(s, "write the file");
  }
  if (descriptor >= 0) close(descriptor);
}

/* For a target whose folder takes no new file: a read-only one, or /proc/self/fd. */
static void save_through_memory(Scope *s, const char *path, FileWriter writer, const void *content) {
  int staged = os_create_shared(0), writing = staged < 0 ? -1 : os_duplicate_shared(staged);
  if (writing < 0)
    fail_with_errno(s, "create a file in memory");
  else
    fill(s, writing, false, writer, content);
  copy_into(s, staged, path);
  if (staged >= 0) close(staged);
}

/* Makes the rename durable. The save has succeeded either way. */
static void flush_folder(const char *folder) {
  int descriptor = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (descriptor < 0) return;
  fsync(descriptor);
  close(descriptor);
}

static void save_regular_file(Scope *s, const Target *target, FileWriter writer, const void *content) {
  const char *name, *folder = beside(s, target->path, ".");
  int writing = create_beside(s, target, &name);
  if (writing < 0) {
    if (!s->failed && target->exists && (target->keeps_identity || errno == EACCES || errno == EROFS))
      save_through_memory(s, target->path, writer, content);
    else
      fail_with_errno(s, "create a file in that folder");
    return;
  }
  /* Opened now, because the access that the staging file inherits may forbid reading. */
  int staged = open(name, O_RDONLY | O_CLOEXEC);
  if (staged < 0 && target->exists) fail_with_errno(s, "create a file in that folder");
  bool renames =
      !target->exists || (!target->keeps_identity && inherit_access(s, writing, target->path, &target->status));
  fill(s, writing, true, writer, content);
  if (!s->failed && renames && rename(name, target->path) == 0) {
    flush_folder(folder);
  } else {
    /* EBUSY: the target is a mount point. EPERM: it is another user's, in a folder like /tmp. */
    if (renames && !(target->exists && (errno == EBUSY || errno == EPERM))) fail_with_errno(s, "replace the file");
    copy_into(s, staged, target->path);
    unlink(name);
  }
  if (staged >= 0) close(staged);
}

void os_save_file(Scope *s, const char *path, FileWriter writer, const void *content) {
  Target target = {.path = path};
  target.exists = stat(path, &target.status) == 0;
  if (target.exists && !S_ISREG(target.status.st_mode)) {
    int descriptor = open(path, O_WRONLY | O_CLOEXEC);
    if (descriptor >= 0)
      fill(s, descriptor, false, writer, content);
    else
      fail_with_errno(s, "open the file");
  } else if (target.exists && faccessat(AT_FDCWD, path, W_OK, AT_EACCESS) != 0) {
    fail_with_errno(s, "replace the file");
  } else {
    /* An empty file has nothing to protect, and is most likely a temporary one that some process holds open. */
    target.keeps_identity = target.exists && (target.status.st_size == 0 || is_open_for_writing(s, &target.status));
    follow_links(s, &target);
    save_regular_file(s, &target, writer, content);
  }
}
