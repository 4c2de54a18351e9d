/* Giving a new file the access rights of the one that it will replace. */
#pragma once

#include <sys/stat.h>

#include "base/scope.h"

/* Carries over the owner, group, permissions and extended attributes, as far as the process may: only root gives files
 * away, and some file systems have no permissions. Returns false if the old file's access list would be lost. */
bool inherit_access(Scope *s, int descriptor, const char *old_path, const struct stat *old);
