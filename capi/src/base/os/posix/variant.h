/* What POSIX leaves to each system. base/os/linux/ and base/os/macos/ implement it. */
#pragma once

#include <sys/stat.h>

#include "base/scope.h"

/* Gives a new file the access rights of the one that it will replace: the owner, group, permissions and extended
 * attributes, as far as the process may. Only root gives files away, and some file systems have no permissions.
 * Returns false if the old file's access list would be lost. */
bool inherit_access(Scope *s, int descriptor, const char *old_path, const struct stat *old);

/* The descriptor of a new, empty file that is in no folder, or -1. */
int open_nameless_file(void);

/* Like fsync(), and the data is on the disk itself afterwards. */
int sync_file(int descriptor);
