#include "tensor/digest.h"

#include <string.h>

/* A gradient that NumPy is viewing is digested in every training step, so this must keep up with memory. The lanes are
 * independent, which lets the processor overlap their multiplications. */
enum { LANES = 4, HALF = 32 };

/* One to one in both arguments, so a change to a single word always shows. */
static uint64_t absorb(uint64_t lane, uint64_t word) {
  word += lane + 1;
  word = (word ^ word >> HALF) * 0x9E3779B97F4A7C15U;
  return word ^ word >> HALF;
}

uint64_t digest_bytes(uint64_t digest, const void *data, size_t bytes) {
  uint64_t lanes[LANES] = {0}, word;
  size_t at = 0;
  for (; at + sizeof lanes <= bytes; at += sizeof lanes)
    for (size_t k = 0; k < LANES; k++) {
      memcpy(&word, (const char *)data + at + k * sizeof word, sizeof word);
      lanes[k] = absorb(lanes[k], word);
    }
  for (int k = 0; k < LANES && at > 0; k++) digest = digest_number(digest, lanes[k]);
  for (; at < bytes; at += sizeof word) {
    word = 0;
    memcpy(&word, (const char *)data + at, MIN(sizeof word, bytes - at));
    digest = digest_number(digest, word);
  }
  return digest_number(digest, bytes);
}
