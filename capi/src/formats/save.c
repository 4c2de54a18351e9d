#include "formats/save.h"

#include "base/os/files.h"

typedef struct {
  WriteContent write_content;
  const void *content;
} Saving;

static void write_through_sink(Scope *s, FILE *file, const void *context) {
  const Saving *saving = context;
  saving->write_content(&(Sink){.scope = s, .file = file}, saving->content);
}

void save_file(Scope *s, const char *path, WriteContent write_content, const void *content) {
  if (!s->failed) path = local_path(s, path);
  if (!s->failed) os_save_file(s, path, write_through_sink, &(Saving){write_content, content});
}
