/* Picking names by a pattern, in which * stands for any text and every other character for itself. */
#pragma once

#include <stdbool.h>

bool matches_pattern(const char *pattern, const char *text);
