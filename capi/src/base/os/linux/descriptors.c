#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/os/posix/variant.h"

/* MFD_CLOEXEC. Only the kernel's headers, or a C library from 2018 on, name it or wrap the call. */
enum { CLOSE_ON_EXEC = 1 };

int open_nameless_file(void) {
#ifdef SYS_memfd_create
  return (int)syscall(SYS_memfd_create, "mxautograd", CLOSE_ON_EXEC);
#else
  errno = ENOSYS;
  return -1;
#endif
}

int sync_file(int descriptor) { return fsync(descriptor); }
