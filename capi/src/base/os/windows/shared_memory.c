/* A descriptor is the handle of a mapping that the paging file backs. Handles fit in 32 bits, even on 64-bit Windows.
 */
#include "base/os/shared_memory.h"

#include "base/compiler.h"
#include "base/os/windows/system.h"

static HANDLE handle_of(int descriptor) { return (HANDLE)(intptr_t)descriptor; }

static int descriptor_of(HANDLE handle) {
  if (handle) return (int)(intptr_t)handle;
  note_system_error();
  return -1;
}

int os_create_shared(size_t bytes) {
  ULARGE_INTEGER size = {.QuadPart = bytes};
  return descriptor_of(
      CreateFileMappingW(INVALID_HANDLE_VALUE, NULL, PAGE_READWRITE, size.HighPart, size.LowPart, NULL));
}

int os_duplicate_shared(int descriptor) {
  HANDLE process = GetCurrentProcess(), copy;
  bool copied = DuplicateHandle(process, handle_of(descriptor), process, &copy, 0, FALSE, DUPLICATE_SAME_ACCESS);
  return descriptor_of(copied ? copy : NULL);
}

void os_close_shared(int descriptor) { CloseHandle(handle_of(descriptor)); }

/* Only a view of the whole mapping tells its size, in whole pages. */
int64_t os_shared_bytes(int descriptor) {
  void *whole = os_map_shared(descriptor, 0);
  if (!whole) return -1;
  MEMORY_BASIC_INFORMATION region = {0};
  VirtualQuery(whole, &region, sizeof region);
  UnmapViewOfFile(whole);
  return (int64_t)region.RegionSize;
}

void *os_map_shared(int descriptor, size_t bytes) {
  void *mapped = MapViewOfFile(handle_of(descriptor), FILE_MAP_WRITE, 0, 0, bytes);
  if (!mapped) note_system_error();
  return mapped;
}

void os_unmap_shared(void *mapped, size_t bytes UNUSED) { UnmapViewOfFile(mapped); }
