/* Memory that several processes can map. The ABI names a piece of it by an int, which is a file descriptor on POSIX.
 * After a failure, os_error_text() gives the reason. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Both return a new descriptor, which programs that the host starts do not inherit, or -1. New memory holds zeros. */
int os_create_shared(size_t bytes);
int os_duplicate_shared(int descriptor);
void os_close_shared(int descriptor);

/* -1 on failure. */
int64_t os_shared_bytes(int descriptor);

/* Its first bytes, for reading and writing. NULL on failure. */
void *os_map_shared(int descriptor, size_t bytes);
void os_unmap_shared(void *mapped, size_t bytes);
