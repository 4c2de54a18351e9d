#include "base/pattern.h"

#include <string.h>

bool matches_pattern(const char *pattern, const char *text) {
  const char *after_star = NULL, *retry = NULL;
  while (*text) {
    if (*pattern == '*') {
      after_star = ++pattern, retry = text;
    } else if (*pattern == *text) {
      pattern++, text++;
    } else if (after_star) {
      pattern = after_star, text = ++retry;
    } else {
      return false;
    }
  }
  return pattern[strspn(pattern, "*")] == '\0';
}
