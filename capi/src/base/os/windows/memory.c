#include "base/os/memory.h"

#include <malloc.h>

#include "base/compiler.h"
#include "base/os/windows/system.h"

void *os_alloc_aligned(size_t alignment, size_t bytes) { return _aligned_malloc(bytes, alignment); }

void os_free_aligned(void *block) { _aligned_free(block); }

/* Huge pages would need a privilege that few accounts have. */
void *os_map_pages(size_t bytes) { return VirtualAlloc(NULL, bytes, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE); }

void os_unmap_pages(void *pages, size_t bytes UNUSED) { VirtualFree(pages, 0, MEM_RELEASE); }
