/* Files, as ISO C streams. Paths are UTF-8, streams are binary, and programs that the host starts inherit none.
 * A function without a scope leaves the reason for its failure to os_error_text(). */
#pragma once

#include <stdint.h>
#include <stdio.h>

#include "base/scope.h"

/* Both return NULL on failure, and wait for the other end of a pipe. The second empties or creates the file. */
FILE *os_open_to_read(const char *path);
FILE *os_open_to_write(const char *path);

/* Opens a regular file for reading and tells its size. Fails at once, with NULL, for a folder, a pipe or a device. */
FILE *os_open_regular_file(Scope *s, const char *path, uint64_t *bytes);

/* Like ftell() and fseek(), for files of any size. The position is -1 on failure. */
int64_t os_tell(FILE *file);
bool os_seek(FILE *file, uint64_t position);

/* Reads up to `count` bytes of a regular file, fewer only at its end, and returns how many; -1 on failure. It does not
 * use the stream's position, which a forked child shares with its parent. */
int64_t os_read_at(FILE *file, uint64_t position, char *bytes, size_t count);

/* Writes to a stream, and reports any failure to the scope. */
typedef void (*FileWriter)(Scope *s, FILE *file, const void *content);

/* Runs the writer and flushes the stream. If that is a pipe whose reader has gone, the scope fails and the host gets no
 * signal. */
void os_write_and_flush(Scope *s, FILE *file, FileWriter writer, const void *content);

/* Saves so that a failure, a full disk or a kill leaves the old file whole: writes a temporary file beside it, flushes
 * that to the disk and renames it. The old file's access rights carry over, and a symbolic link stays one. A file that
 * cannot be replaced, or whose users would not see the new one, is overwritten once all the content is known;
 * docs/files.md lists those cases. A device or a pipe is simply written to. */
void os_save_file(Scope *s, const char *path, FileWriter writer, const void *content);
