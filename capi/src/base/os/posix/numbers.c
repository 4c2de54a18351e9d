/* macOS declares lgamma_r() only under this name. */
#define _REENTRANT 1 /* NOLINT(bugprone-reserved-identifier) */
#include "base/os/numbers.h"

#include <locale.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#ifdef __APPLE__
#include <xlocale.h>
#endif

static locale_t plain_locale;

__attribute__((constructor)) static void open_plain_locale(void) {
  plain_locale = newlocale(LC_ALL_MASK, "C", (locale_t)0);
}

double os_parse_number(const char *text, const char **end) {
  locale_t host = uselocale(plain_locale);
  char *stop;
  double value = strtod(text, &stop);
  uselocale(host);
  *end = stop;
  return value;
}

void os_print_number(char *text, size_t capacity, int digits, double value) {
  locale_t host = uselocale(plain_locale);
  snprintf(text, capacity, "%.*g", digits, value);
  uselocale(host);
}

double os_log_gamma(double x) {
  int sign;
  return lgamma_r(x, &sign);
}
