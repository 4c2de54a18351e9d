#include "base/os/posix/variant.h"

#include <string.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/text.h"

enum { PERMISSION_BITS = 0777, MAX_ATTRIBUTE_BYTES = 64 << 10 /* Linux's limit for a value, and for all names */ };

/* An access list is an attribute under "system.". It speaks of the file's group, so it fits only a file of the same
 * group. Most attributes under "security.", such as a checksum, describe the old content and stay behind. */
static bool inherit_attributes(Scope *s, int descriptor, const char *old_path, bool same_group) {
  /* The new file may have got a list from its folder, which the old file does not have. */
  fremovexattr(descriptor, "system.posix_acl_access");
  if (listxattr(old_path, NULL, 0) <= 0) return true;
  char *names = SCRATCH(s, char, MAX_ATTRIBUTE_BYTES), *value = SCRATCH(s, char, MAX_ATTRIBUTE_BYTES);
  ssize_t listed = value ? listxattr(old_path, names, MAX_ATTRIBUTE_BYTES) : 0;
  for (ssize_t at = 0; at < listed; at += (ssize_t)strlen(names + at) + 1) {
    const char *name = names + at;
    bool is_access_list = starts_with(name, "system.");
    if (is_access_list && !same_group) return false;
    if (!is_access_list && !starts_with(name, "user.") && strcmp(name, "security.selinux") != 0) continue;
    ssize_t bytes = getxattr(old_path, name, value, MAX_ATTRIBUTE_BYTES);
    if ((bytes < 0 || fsetxattr(descriptor, name, value, (size_t)bytes, 0) != 0) && is_access_list) return false;
  }
  return true;
}

bool inherit_access(Scope *s, int descriptor, const char *old_path, const struct stat *old) {
  bool same_group =
      fchown(descriptor, old->st_uid, old->st_gid) == 0 || fchown(descriptor, (uid_t)-1, old->st_gid) == 0;
  if (!inherit_attributes(s, descriptor, old_path, same_group)) return false;
  mode_t mode = old->st_mode & PERMISSION_BITS;
  fchmod(descriptor, same_group ? mode : mode & ~(mode_t)S_IRWXG);
  return true;
}
