/* The passes that improve a plan, in the order they run. None changes a result by more than rounding, each takes time
 * in proportion to the plan, and each can be left out. */
#pragma once

#include "compile/plan.h"

/* Drops copies and products with 1, and computes elementwise operators before broadcasting instead of after. */
void simplify(Scope *s, Plan *plan);
/* Computes large arrays with a last axis of 2 to 4 elements as that many planes, where nothing needs them whole. */
void split_short_axis(Scope *s, Plan *plan);
/* Computes now what small results follow from constants alone. */
void fold_constants(Scope *s, Plan *plan);
/* Computes only once what the graph asks for twice. */
void merge_repeats(Scope *s, Plan *plan);
/* Drops what no port or effect depends on. */
void prune(Scope *s, Plan *plan);
/* Has a loop keep its steps for its gradient, which would otherwise run it again. */
void keep_steps(Scope *s, Plan *plan);
/* In a plan for prediction, keeps images with their channels last from each convolution on, for as long as it can. */
void put_channels_last(Scope *s, Plan *plan);
/* In a plan for prediction, has dense layers and LSTMs read a packed copy of their weight, which later calls use again.
 */
void pack_dense_layers(Scope *s, Plan *plan);
/* Has the layers that those two make normalise, add to and activate their sums before they store them. */
void finish_layers(Scope *s, Plan *plan);
/* Has the layers whose results are concatenated along the channels write them straight into the whole. */
void join_in_place(Scope *s, Plan *plan);
/* Has layers with large results run together, a few rows at a time, so that those results stay in the cache. */
void chain_layers(Scope *s, Plan *plan);
/* In training, has a BatchNorm and its gradient do the work of the relu or clip that follows it. */
void clamp_norms(Scope *s, Plan *plan);
/* Has backward compute large elementwise results again, where that costs less than storing them. */
void recompute(Scope *s, Plan *plan);
/* Has a kernel add to a sum, instead of giving a term that is then added. */
void accumulate(Scope *s, Plan *plan);
/* Adds the gradients of several slices of one large array in a single pass. */
void join_embeds(Scope *s, Plan *plan);
/* Joins elementwise operators, and sums over all their elements, their rows or their columns, into programs. */
void fuse(Scope *s, Plan *plan);
/* Has programs read slices in place. */
void read_through_slices(Scope *s, Plan *plan);
/* Has a matrix product run the program that follows it on each part of its result, while that is in cache. */
void attach_epilogues(Scope *s, Plan *plan);
/* Has a program embed its large results, as padding and the gradients of slices do, a few rows at a time. */
void feed_embeds(Scope *s, Plan *plan);

/* Gives every value a place, which makes the plan ready to run. With `reuse`, values whose lifetimes do not overlap
 * share memory, and results are computed in their ports. */
void place(Scope *s, Plan *plan, bool reuse);
