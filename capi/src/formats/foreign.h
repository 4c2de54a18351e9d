#pragma once

#include "formats/stream.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

/* Whether the source starts as a safetensors file does. */
bool is_safetensors(const Source *source);

/* What a source that a reader has refused seems to be, such as "a Git LFS pointer...", as scratch. */
const char *describe_content(const Source *source);
