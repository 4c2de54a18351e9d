/* Runs the library's page mapping against a model of a system with 4, 16 or 64 KB pages, which counts mapped bytes. */
#include <stdint.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/compiler.h"

static size_t page_bytes, mapped_bytes;
static char *next_address;

static void *model_mmap(size_t bytes) {
  mapped_bytes += ROUND_UP(bytes, page_bytes);
  return next_address += page_bytes;
}

static void model_munmap(const void *start, size_t bytes) {
  if ((uintptr_t)start % page_bytes == 0) mapped_bytes -= ROUND_UP(bytes, page_bytes);
}

#define sysconf(name) page_bytes
#define mmap(hint, bytes, ...) model_mmap(bytes)
#define munmap model_munmap
#define madvise(...) (void)0
#include "base/os/posix/memory.c"  // NOLINT(bugprone-suspicious-include)

int main(void) {
  static _Alignas(64 << 10) char addresses[8 << 20];
  for (page_bytes = 4 << 10; page_bytes <= 64 << 10; page_bytes *= 4) {
    next_address = addresses;
    for (size_t bytes = 256 << 10; bytes <= 4 << 20; bytes *= 2)
      os_unmap_pages(os_map_pages(bytes + 4096), bytes + 4096);
    if (mapped_bytes) return printf("%zu bytes stay mapped with pages of %zu\n", mapped_bytes, page_bytes), 1;
  }
  return 0;
}
