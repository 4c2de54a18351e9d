/* The lines of a text file that hold something, one at a time. A line ends in LF, CRLF or CR. A byte order mark, blank
 * lines, and the spaces around a line are left out. */
#pragma once

#include "formats/streamed_file.h"

enum { MAX_LINE_BYTES = 1 << 28 };

typedef struct {
  uint64_t position;
  int64_t number; /* of the line before `position`, from 1 */
} LinePlace;

/* A zeroed one has no file. Its holder calls close_lines(). */
typedef struct {
  StreamedFile *file;
  char comment; /* starts a comment that runs to the end of the line; 0 for none */
  LinePlace place;
  Text line;
} TextLines;

bool open_lines(Scope *s, TextLines *lines, const char *path, char comment);
void close_lines(TextLines *lines);

/* The next line, which lasts until the next call. NULL at the end of the file, and on failure. */
const char *next_line(Scope *s, TextLines *lines);
/* Passes over up to `count` lines, and returns how many there were. */
int64_t skip_lines(Scope *s, TextLines *lines, int64_t count);

/* Fails with "<file>: line <number>: <message>", about the latest line. */
bool fail_at_line(Scope *s, const TextLines *lines, const char *format, ...) PRINTF_LIKE(3);

static inline const char *after_spaces(const char *text) {
  while (*text == ' ' || *text == '\t') text++;
  return text;
}
