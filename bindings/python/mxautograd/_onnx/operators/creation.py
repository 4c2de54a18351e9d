"""Operators whose results follow from shapes and constants, and so are computed during the conversion."""

import math

import numpy as np

from ..spelling import dtype_of, integers
from ..table import translates
from ..values import Array, ConversionError, Value, constant, full


@translates("Constant")
def given_constant(
    *,
    value: Array | None = None,
    value_float: float | None = None,
    value_floats: list[float] | None = None,
    value_int: int | None = None,
    value_ints: list[int] | None = None,
) -> Value:
    forms = [(value, None), (value_float, "f4"), (value_floats, "f4"), (value_int, "i8"), (value_ints, "i8")]
    for elements, dtype in forms:
        if elements is not None:
            return constant(elements, dtype)
    raise ConversionError("expected a value, got none")


@translates("ConstantOfShape")
def constant_of_shape(shape: Value, *, value: Array | None = None) -> Value:
    value = np.zeros(1, "float32") if value is None else value
    return full(integers(shape), value.reshape(()), value.dtype)


@translates("Shape")
def shape_of(x: Value, *, start: int = 0, end: int | None = None) -> Value:
    return constant(x.shape[start:end], "int64")


@translates("Size")
def size_of(x: Value) -> Value:
    return constant(x.size, "int64")


@translates("Range")
def numbers_in_range(start: Value, limit: Value, delta: Value) -> Value:
    first, end, step = (x.array().item() for x in (start, limit, delta))
    if step == 0:
        raise ConversionError("delta: expected a number other than 0")
    return constant(first + step * np.arange(math.ceil((end - first) / step)), start.dtype)


@translates("EyeLike")
def eye_like(x: Value, *, dtype: int | None = None, k: int = 0) -> Value:
    rows, columns = x.shape
    return constant(np.eye(rows, columns, k), x.dtype if dtype is None else dtype_of(dtype))
