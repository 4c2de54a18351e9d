#include "base/os/shared_memory.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/os/posix/variant.h"

int os_create_shared(size_t bytes) {
  int descriptor = open_nameless_file();
  if (descriptor < 0 || ftruncate(descriptor, (off_t)bytes) == 0) return descriptor;
  close(descriptor);
  return -1;
}

int os_duplicate_shared(int descriptor) { return fcntl(descriptor, F_DUPFD_CLOEXEC, 0); }

void os_close_shared(int descriptor) { close(descriptor); }

int64_t os_shared_bytes(int descriptor) {
  struct stat status;
  return fstat(descriptor, &status) == 0 ? status.st_size : -1;
}

void *os_map_shared(int descriptor, size_t bytes) {
  void *mapped = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
  return mapped == MAP_FAILED ? NULL : mapped;
}

void os_unmap_shared(void *mapped, size_t bytes) { munmap(mapped, bytes); }
