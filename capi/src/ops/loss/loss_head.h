/* What the loss heads share. A head outputs a prediction, but its gradient is that of a loss, whatever gradient
 * arrives. Rules compute the prediction again from the data, so that higher orders are those of the loss too. */
#pragma once

#include "dispatch/intrinsics.h"

enum { DATA, LABEL };

/* What a gradient is divided by: nothing, the size of the batch, or the number of valid entries. */
enum { UNNORMALIZED, BY_BATCH, BY_VALID };
#define NORMALIZATION_ATTR(Struct)                               \
  CHOICE_ATTR(Struct, normalization, "null,batch,valid", "null", \
              "Divide the gradient by nothing, by the size of the batch, or by the number of valid entries.")
#define GRAD_SCALE_ATTR(Struct) ATTR(Struct, grad_scale, FLOAT, "1", "Multiplies the gradient.")

/* `gradient` over the number of ones in `valid`, or over 1 if there are none. */
Val over_valid_count(Val gradient, Val valid);

/* For OpGradient.ignores_head. */
bool always_ignored(const void *attrs);

/* Labels may come in any shape that has enough entries, so `usual` only fills in for one that is not known. */
void infer_label(const Inference *i, Shape usual);
/* The labels in `shape`. Fails unless there are that many. */
Val labels_as(Val label, const Shape *shape);

/* Part of an Op's initialiser. */
#define LABELLED_HEAD .inputs = "data,label", .saves = {.inputs = AT(DATA) | AT(LABEL)}, .gradient.never_for = AT(LABEL)
