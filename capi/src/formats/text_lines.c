#include "formats/text_lines.h"

#include <inttypes.h>
#include <stdarg.h>
#include <string.h>

#include "formats/foreign.h"

enum { STEP_BYTES = 512, MARK_BYTES = sizeof BYTE_ORDER_MARK - 1 };

bool open_lines(Scope *s, TextLines *lines, const char *path, char comment) {
  *lines = (TextLines){object_retain(open_streamed_file(s, path)), comment, {0, 0}, {0}};
  return !s->failed;
}

void close_lines(TextLines *lines) {
  object_release(lines->file);
  VECTOR_FREE(&lines->line);
}

bool fail_at_line(Scope *s, const TextLines *lines, const char *format, ...) {
  char message[MESSAGE_BYTES];
  va_list arguments;
  va_start(arguments, format);
  (void)vsnprintf(message, sizeof message, format, arguments);
  va_end(arguments);
  s->subject = lines->file->path.items;
  return fail(s, "line %" PRId64 ": %s", lines->place.number, message);
}

/* Reads up to the next line ending, and moves past that. */
static bool read_line(Scope *s, TextLines *lines) {
  StreamedFile *file = lines->file;
  uint64_t *position = &lines->place.position;
  lines->line.count = 0;
  lines->place.number++;
  while (*position < file->size) {
    /* The one byte beyond the step shows whether a CR at its end is the start of a CRLF. */
    size_t seen = (size_t)MIN(file->size - *position, STEP_BYTES + 1), step = MIN(seen, STEP_BYTES), length = 0;
    const char *bytes = file_bytes(s, file, *position, seen);
    if (!bytes) return false;
    while (length < step && ((unsigned char)bytes[length] >= ' ' || bytes[length] == '\t')) length++;
    if (!text_append(s, &lines->line, bytes, length)) return false;
    if (lines->line.count > MAX_LINE_BYTES)
      return fail_at_line(s, lines, "expected a line of at most %d bytes, got a longer one", MAX_LINE_BYTES);
    *position += length;
    if (length == step) continue;
    char ending = bytes[length];
    if (ending != '\n' && ending != '\r')
      return *position < OPENING_BYTES
                 ? refuse_content(s, file, "text in UTF-8")
                 : fail_at_line(s, lines, "expected text, got the control character %#04x", (unsigned)ending);
    *position += ending == '\r' && length + 1 < seen && bytes[length + 1] == '\n' ? 2 : 1;
    break;
  }
  return true;
}

const char *next_line(Scope *s, TextLines *lines) {
  while (!s->failed && lines->place.position < lines->file->size && read_line(s, lines)) {
    char *start = lines->line.items, *end = start + lines->line.count;
    /* Files that were joined end to end have a mark on later lines too. */
    if (starts_with(start, BYTE_ORDER_MARK)) start += MARK_BYTES;
    char *comment = lines->comment ? strchr(start, lines->comment) : NULL;
    if (comment) end = comment;
    while (end > start && (end[-1] == ' ' || end[-1] == '\t')) end--;
    *end = '\0';
    if (end > start) return after_spaces(start);
  }
  return NULL;
}

int64_t skip_lines(Scope *s, TextLines *lines, int64_t count) {
  int64_t skipped = 0;
  while (skipped < count && next_line(s, lines)) skipped++;
  return skipped;
}
