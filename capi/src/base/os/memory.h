/* Memory straight from the system, for base/memory.c alone. */
#pragma once

#include <stddef.h>

/* Both return NULL when there is no memory. Pages start at a multiple of 4,096 at least, and are huge ones where the
 * system has those and the size repays them. */
void *os_alloc_aligned(size_t alignment, size_t bytes);
void *os_map_pages(size_t bytes);

void os_free_aligned(void *block);
void os_unmap_pages(void *pages, size_t bytes);
