/* Functions on numbers whose ISO C forms depend on state that the host owns: its locale, or the global `signgam`. */
#pragma once

#include <stddef.h>

/* Like strtod(), and like snprintf() with "%.*g", but '.' is always the decimal point. */
double os_parse_number(const char *text, const char **end);
void os_print_number(char *text, size_t capacity, int digits, double value);

/* Like lgamma(), but safe on several threads at once. */
double os_log_gamma(double x);
