#pragma once

#include "formats/stream.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

/* Whether the source starts as a safetensors file does. */
bool is_safetensors(const Source *source);

/* Adds to the scope's error if the name shows that an ONNX file was given as the prefix of a checkpoint. */
void explain_missing_file(Scope *s, const char *path);

/* What a source that a reader has refused seems to be, such as "a Git LFS pointer...", as scratch. */
const char *describe_content(const Source *source);
