/* The functions that take a locale differ between the two C runtimes of Windows, and the older one's are inexact. So
 * these use the host's locale, and exchange its decimal point for ours. */
#include "base/os/numbers.h"

#include <ctype.h>
#include <locale.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/os/memory.h"

static char host_point(void) { return *localeconv()->decimal_point; }

static void exchange(char *text, char old, char new) {
  char *found = strchr(text, old);
  if (found) *found = new;
}

/* The copy ends before the host's own point, so that "1,5" is 1 and then a comma in every locale. */
double os_parse_number(const char *text, const char **end) {
  char point = host_point(), *stop;
  if (point == '.') {
    double value = strtod(text, &stop);
    *end = stop;
    return value;
  }
  size_t length = strspn(text, " \t\n\v\f\r");
  while (isalnum((unsigned char)text[length]) || (text[length] && strchr("+-.", text[length]))) length++;
  char usual[64], *copy = length < sizeof usual ? usual : os_alloc_aligned(sizeof(void *), length + 1);
  *end = text;
  if (!copy) return 0;
  memcpy(copy, text, length);
  copy[length] = '\0';
  exchange(copy, '.', point);
  double value = strtod(copy, &stop);
  *end += stop - copy;
  if (copy != usual) os_free_aligned(copy);
  return value;
}

/* The runtime spells some NaNs "-nan(ind)". */
void os_print_number(char *text, size_t capacity, int digits, double value) {
  if (isnan(value))
    snprintf(text, capacity, "%snan", signbit(value) ? "-" : "");
  else
    snprintf(text, capacity, "%.*g", digits, value);
  exchange(text, host_point(), '.');
}

/* The host shares no `signgam` with a DLL. */
double os_log_gamma(double x) { return lgamma(x); }
