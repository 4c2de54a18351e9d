#include "base/os/memory.h"

#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/compiler.h"

enum { HUGE_PAGE_BYTES = 2 << 20 };

void *os_alloc_aligned(size_t alignment, size_t bytes) {
  void *block;
  return posix_memalign(&block, alignment, bytes) == 0 ? block : NULL;
}

void os_free_aligned(void *block) { free(block); }

/* Only an aligned range can be a huge page, so a big block is mapped with room to spare and trimmed at both ends.
 * munmap() refuses to cut inside a page, which has 4, 16 or 64 KB depending on the machine. */
void *os_map_pages(size_t bytes) {
  size_t page = (size_t)sysconf(_SC_PAGESIZE);
  size_t length = ROUND_UP(bytes, page), padding = bytes > HUGE_PAGE_BYTES ? HUGE_PAGE_BYTES : 0;
  char *mapped = mmap(NULL, length + padding, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapped == MAP_FAILED) return NULL;
  if (!padding) return mapped;
  size_t skipped = -(uintptr_t)mapped % HUGE_PAGE_BYTES;
  if (skipped) munmap(mapped, skipped);
  mapped += skipped;
  munmap(mapped + length, padding - skipped);
#ifdef MADV_HUGEPAGE
  madvise(mapped, length, MADV_HUGEPAGE);
#endif
  return mapped;
}

void os_unmap_pages(void *pages, size_t bytes) { munmap(pages, bytes); }
