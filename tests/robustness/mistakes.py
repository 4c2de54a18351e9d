"""Ways to spoil a row of the sample table. A mistake is a label, and a function that changes a Case in place."""

import ast
import re
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from mxautograd._signature import signature_of, value_text
from sample_calls import parameter_texts
from samples.sample import EVERY_DTYPE

MAX_DIMS = 12
HUGE = 2**40
INTEGERS = (0, 1, 2, -1, -MAX_DIMS - 1, MAX_DIMS, 2**31, 2**32 + 1, HUGE, 2**53, -(2**53))
SIZES = (-1, 0, 1, 2**24, 2**31, HUGE, 2**48, 2**62, 2**63 - 1)
REALS = ("0", "-1", "1e-300", "1e300", "-1e300", "inf", "nan")
ELEMENTS = (0, -1, 100, 2.0**31, -(2.0**63), 1e30, np.inf, -np.inf, np.nan)


@dataclass
class Case:
    operator: str
    inputs: list
    params: dict
    storage_types: dict = field(default_factory=dict)  # by position, of the inputs that are not dense


def case_of(sample):
    dtype = "float32" if "float32" in sample.dtypes else sample.dtypes[0]
    return Case(sample.operator, sample.draw(dtype), parameter_texts(sample))


def resized(x, shape):
    """`x` in that shape, or as it is if that is too large. An empty shape, such as (0, 2^40), never is."""
    fits = len(shape) <= MAX_DIMS and (np.prod(shape, dtype=float) < 2**16 or 0 in shape)
    try:
        return (np.resize(x, shape) if x.size and 0 not in shape else np.zeros(shape, x.dtype)) if fits else x
    except ValueError:
        return x


def with_size(x, axis, size):
    if axis >= x.ndim:
        return x
    return resized(x, (*x.shape[:axis], x.shape[axis] + 1 if size is None else size, *x.shape[axis + 1 :]))


def filled(x, value):
    if np.issubdtype(x.dtype, np.integer):
        value = int(np.nan_to_num(value, posinf=2.0**63, neginf=-(2.0**63)))
        value = min(max(value, np.iinfo(x.dtype).min), np.iinfo(x.dtype).max)
    return np.full(x.shape, value, x.dtype)


def array_changes(rank):
    yield "no axes", lambda x: resized(x, ())
    yield "an axis fewer", lambda x: resized(x, x.shape[1:])
    yield "an axis more", lambda x: resized(x, (*x.shape, 2))
    yield "the most axes", lambda x: resized(x, (*x.shape, *[1] * (MAX_DIMS - x.ndim)))
    for axis in range(rank):
        for size in (0, 1, None):
            yield f"size {size} on axis {axis}", partial(with_size, axis=axis, size=size)
        yield f"empty, with a huge axis {axis}", lambda x, k=axis: with_size(with_size(x, int(k == 0), 0), k, HUGE)
    for dtype in EVERY_DTYPE:
        yield dtype, lambda x, dtype=dtype: x.astype(dtype)
    for value in ELEMENTS:
        yield f"filled with {value}", partial(filled, value=value)
    for dtype in ("int32", "int64"):
        yield f"the lowest {dtype}", lambda x, dtype=dtype: filled(x.astype(dtype), -np.inf)
        yield f"{dtype} zeros", lambda x, dtype=dtype: np.zeros(x.shape, dtype)


def change_inputs(case, change, position):
    with np.errstate(all="ignore"):
        case.inputs = [change(x) if position in (None, i) else x for i, x in enumerate(case.inputs)]


def store_inputs(case, stype, position):
    case.storage_types.update(dict.fromkeys(range(len(case.inputs)) if position is None else [position], stype))


def input_mistakes(case):
    yield "no inputs", lambda case: case.inputs.clear()
    yield "an input fewer", lambda case: case.inputs and case.inputs.pop()
    yield "an input more", lambda case: case.inputs.append(case.inputs[-1] if case.inputs else np.ones(2, "float32"))
    positions = [*range(len(case.inputs)), *[None] * (len(case.inputs) > 1)]
    for position in positions:
        name = "every input" if position is None else f"input {position}"
        for stype in ("csr", "row_sparse"):
            yield f"{name}: {stype}", partial(store_inputs, stype=stype, position=position)
        for label, change in array_changes(case.inputs[position or 0].ndim):
            yield f"{name}: {label}", partial(change_inputs, change=change, position=position)


def spoiled_tuples(given, entries):
    given = (given,) if isinstance(given, int | float) else tuple(given or ()) or (1, 1)
    yield from (None, (), given[:-1], (*given, 1), (1,) * MAX_DIMS, (2,) * MAX_DIMS, (0, HUGE), (HUGE, 0))
    for entry in entries:
        yield (entry,) * len(given)
        yield from ((*given[:k], entry, *given[k + 1 :]) for k in range(len(given)) if len(given) > 1)


def spoiled_values(parameter, text):
    kind = parameter.kind.removesuffix(" or None")
    yield from ["None"] * (kind != parameter.kind)
    if kind.startswith("{"):
        yield from re.findall("'([^']*)'", kind)
    elif kind.startswith(("Shape", "tuple")):
        given = ast.literal_eval(text) if text else parameter.default if isinstance(parameter.default, tuple) else ()
        yield from map(value_text, spoiled_tuples(given, REALS if "double" in kind else INTEGERS))
    else:
        yield from map(str, {"int": INTEGERS, "double": REALS, "boolean": (False, True)}.get(kind, ()))


def parameter_mistakes(case):
    for parameter in signature_of(case.operator).parameters:
        for text in spoiled_values(parameter, case.params.get(parameter.name)):
            yield f"{parameter.name}={text}", lambda case, given={parameter.name: text}: case.params.update(given)


def mistakes_for(case):
    return [*input_mistakes(case), *parameter_mistakes(case)]


def spoiled(case, mistakes):
    case = Case(case.operator, list(case.inputs), dict(case.params))
    for _, make in mistakes:
        make(case)
    return case
