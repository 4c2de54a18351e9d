/* safetensors files: the length of a JSON header, that header, and the elements. docs/files.md has the layout. */
#pragma once

#include "formats/params.h"

/* The arrays come in the header's order, and bfloat16 becomes float32. The result is empty on failure. */
Params read_safetensors(Source *source);

/* Takes a Params, whose arrays must be dense and have distinct names. */
void write_safetensors(Sink *sink, const void *content);
