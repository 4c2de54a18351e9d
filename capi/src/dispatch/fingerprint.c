#include "dispatch/fingerprint.h"

uint64_t digest_shape(uint64_t digest, const Shape *shape, DType dtype) {
  return digest_bytes(digest_number(digest, dtype), shape->dim, (size_t)MAX(shape->ndim, 0) * sizeof shape->dim[0]);
}

uint64_t digest_array(uint64_t digest, Val x) {
  digest = digest_shape(digest, shape_of(x), dtype_of(x));
  return data_of(x) ? digest_bytes(digest, data_of(x), bytes_of(x)) : digest;
}

uint64_t digest_operator(uint64_t digest, const Op *op, const void *attrs) {
  digest = digest_bytes(digest, op->name, strlen(op->name));
  for (int i = 0; op->attrs && i < op->attrs->count; i++) {
    const Attr *attr = &op->attrs->attrs[i];
    AttrBytes value = attr_bytes(attr, attrs);
    digest = digest_number(digest_number(digest, (uint64_t)value.length), (uint64_t)attr_exact(attr, attrs));
    digest = digest_bytes(digest, value.data, (size_t)MAX(value.length, 0));
  }
  return digest;
}
