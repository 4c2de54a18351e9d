/* Builders for arithmetic. Operands broadcast; Like() gives a number as an operand. */
#pragma once

#include "dispatch/intrinsics.h"

Val Add(Val a, Val b);
Val Sub(Val a, Val b);
Val Mul(Val a, Val b);
Val Div(Val a, Val b);
Val Neg(Val x);
Val AddScalar(Val x, double scalar);
Val MulScalar(Val x, double scalar);
/* The same, but `x` itself for a factor of 1. */
static inline Val Scaled(Val x, double factor) { return factor == 1 ? x : MulScalar(x, factor); }

/* Adds `x`, which broadcasts to it, into the elements of `total`, outside any tape. A sparse `x` has its shape. */
void add_in_place(Val total, Val x);

/* The rule for an operand in which a binary function has slope 1. */
Val passed_on(Val g, Val a, Val b, Val y);

extern const Op op_div_scalar;

/* In any of their forms: on one shape, broadcasting, or with a scalar. */
bool is_addition(const Op *op);
bool is_division(const Op *op);
bool is_multiplication(const Op *op);
