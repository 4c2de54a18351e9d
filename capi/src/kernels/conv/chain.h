/* Layers that each read the one before, run a few rows at a time, so that what passes between them stays in the cache.
 * Every element is computed as it would be by the layers one after another. */
#pragma once

#include "kernels/conv/layer.h"

enum { MAX_CHAINED_LAYERS = 12 };

/* Whether it may pay to hand the first layer's output to the second a few rows at a time. */
bool is_worth_chaining(const Layer *first, const Layer *second);

/* Runs one or more prepared layers. Only the first needs an input, and only the last an output. */
void run_chain(Scope *s, const Layer *layers, int count);
