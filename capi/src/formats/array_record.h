/* One array as MXNet stores it, in a .params file or on its own. docs/files.md has the layout. */
#pragma once

#include "formats/stream.h"
#include "tensor/tensor.h"

/* Reads a record of any version onto the scope's device. */
Val read_array_record(Source *source);

/* Reads the bare elements of an array whose shape has been checked. */
Val read_elements(Source *source, const Shape *shape, DType dtype);

void write_array_record(Sink *sink, Val x);
