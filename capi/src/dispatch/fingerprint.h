/* 64-bit digests, by which a checkpoint tells whether two runs did exactly the same. Each function folds more into
 * `digest` and returns it. They guard against mistakes, not against someone who is looking for a collision. */
#pragma once

#include "base/index_map.h"
#include "dispatch/op.h"

static inline uint64_t digest_number(uint64_t digest, uint64_t number) { return mix_bits(digest + 1) ^ number; }

uint64_t digest_bytes(uint64_t digest, const void *data, size_t bytes);

/* The shape and the dtype, and the elements if it has any. */
uint64_t digest_array(uint64_t digest, Val x);

uint64_t digest_operator(uint64_t digest, const Op *op, const void *attrs);
