#include <copyfile.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/compiler.h"
#include "base/os/posix/variant.h"

enum { PERMISSION_BITS = 0777 };

bool inherit_access(Scope *s UNUSED, int descriptor, const char *old_path, const struct stat *old) {
  bool same_group =
      fchown(descriptor, old->st_uid, old->st_gid) == 0 || fchown(descriptor, (uid_t)-1, old->st_gid) == 0;
  int source = open(old_path, O_RDONLY | O_CLOEXEC);
  if (source < 0) return false;
  bool copied = fcopyfile(source, descriptor, NULL, COPYFILE_ACL | COPYFILE_XATTR) == 0;
  close(source);
  mode_t mode = old->st_mode & PERMISSION_BITS;
  if (copied) fchmod(descriptor, same_group ? mode : mode & ~(mode_t)S_IRWXG);
  return copied;
}
