/* 64-bit digests, which tell whether bytes have changed. Each function folds more into `digest` and returns it. They
 * guard against mistakes, not against someone who is looking for a collision. */
#pragma once

#include "base/index_map.h"

static inline uint64_t digest_number(uint64_t digest, uint64_t number) { return mix_bits(digest + 1) ^ number; }
uint64_t digest_bytes(uint64_t digest, const void *data, size_t bytes);
