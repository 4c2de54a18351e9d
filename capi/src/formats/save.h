/* Saving a file so that a failure, a full disk or a kill leaves the old one whole. */
#pragma once

#include "formats/stream.h"

typedef void (*WriteContent)(Sink *sink, const void *content);

/* Saves as os_save_file() does, and makes `path` the scope's subject. */
void save_file(Scope *s, const char *path, WriteContent write_content, const void *content);
