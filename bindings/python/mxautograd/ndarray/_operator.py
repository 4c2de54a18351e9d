"""Calls an operator on arrays. Its parameters are parsed once, and remembered by their values."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from .._classic_habits import allows_classic_habits, with_an_axis
from .._eager import call
from .._handles import Array, follows_numpy
from .._native import CData, address_of, encode_all, ffi, lib
from .._signature import Parameter, Signature, value_text
from ..error import MXNetError, MXNetTypeError, check

# Per operator. A schedule of learning rates would otherwise grow the cache without end.
CACHED_PARAMETER_SETS = 128
_INT64_LIMIT = 2**63
# These put an input's axes beside others, so the rank of the result tells shape () from shape (1,).
_NESTING_OPERATORS = ("stack", "one_hot", "take", "Embedding", "expand_dims")


class Prepared(NamedTuple):
    """An operator with its parameters parsed. eager.c reads the fields by position."""

    address: int
    num_outputs: int
    owner: CData
    refuses_masks: bool = False  # sends a call with mx.np's bools or scalars to Operator, which may convert them


def has_negative_zero(value: Any) -> bool:
    """As a key, -0.0 equals 0.0, but `x / -0.0` is not `x / 0.0`. So a call with one stays out of the cache."""
    if isinstance(value, tuple):
        return any(map(has_negative_zero, value))
    return isinstance(value, float | np.floating) and value == 0 and math.copysign(1, value) < 0


def _canonical(value: Any, keeps_sign: bool = True) -> Any:
    """One spelling for values that are equal as keys (1, 1.0 and True), so that the cache never changes a result."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, tuple | list | range):
        return tuple(_canonical(item, keeps_sign) for item in value)
    is_whole = isinstance(value, float) and value.is_integer() and abs(value) <= _INT64_LIMIT
    if isinstance(value, bool) or (is_whole and not (keeps_sign and has_negative_zero(value))):
        return int(value)
    return value


def _by_classic_rules(inputs: Sequence[Any]) -> list[Any]:
    """The inputs as the classic rules would have made them, for an operator that refused `mx.np` arrays.

    Those rules make no array without axes and never change a dtype, as `x[0]`, `x > 0` and promotion do in `mx.np`.
    The one dtype is that of an NDArray of floats among the inputs, or else that of the narrowest floats.
    """
    floats = [x for x in inputs if x is not None and np.dtype(x.dtype).kind == "f"]
    model = min(floats, key=lambda x: (follows_numpy(x), np.dtype(x.dtype).itemsize), default=None)
    dtype = np.float64 if model is None else model.dtype
    return [x.astype(dtype, copy=False).reshape(x.shape or 1) if follows_numpy(x) else x for x in inputs]


def _call_on_numpy_arrays(prepared: Prepared, inputs: Sequence[Any], given: Sequence[Array]) -> Any:
    """A classic operator would sum `x > 0` in bool, so code with classic habits has it converted without a refusal."""
    if allows_classic_habits() and any(follows_numpy(x) and x.dtype == np.bool_ for x in inputs):
        inputs = _by_classic_rules(inputs)
    try:
        return call(prepared, len(inputs), *inputs, *given)
    except MXNetError as error:
        try:
            return call(prepared, len(inputs), *_by_classic_rules(inputs), *given)
        except MXNetError:
            raise error from None


class Operator:
    """An operator and its cache."""

    __slots__ = ("_float_positions", "_is_classic", "prepared", "signature")

    def __init__(self, signature: Signature) -> None:
        self.signature, self._is_classic = signature, not signature.name.startswith("_numpy_")
        self._float_positions = [i for i, parameter in enumerate(signature.parameters) if parameter.holds_floats]
        self.prepared: dict[tuple[Any, ...], Prepared] = {}

    def _text(self, parameter: Parameter, value: Any) -> str | None:
        if isinstance(value, Array):
            raise MXNetTypeError(f"{self.signature.name}: {parameter.name}: expected {parameter.kind}, got an NDArray")
        if value is parameter.default:
            return None
        return parameter.text(value if parameter.is_dtype else _canonical(value, parameter.holds_floats))

    def _parse(self, values: tuple[Any, ...], others: Mapping[str, Any]) -> Prepared:
        texts = {p.name: self._text(p, value) for p, value in zip(self.signature.parameters, values, strict=True)}
        given = {name: text for name, text in texts.items() if text is not None}
        given.update({name: value_text(value) for name, value in others.items()})
        count, handle = ffi.new("int *"), ffi.new("MXAGPreparedHandle *")
        keys, vals = encode_all(given), encode_all(given.values())
        check(lib.MXAGPrepareOp(self.signature.handle, len(given), keys, vals, count, handle))
        return Prepared(address_of(handle[0]), count[0], ffi.gc(handle[0], lib.MXAGFreePreparedOp), self._is_classic)

    def prepare(self, values: tuple[Any, ...]) -> Prepared:
        """The operator with these values for its parameters."""
        key = tuple(_canonical(value) if isinstance(value, list | tuple | np.ndarray) else value for value in values)
        if any(has_negative_zero(key[position]) for position in self._float_positions):
            return self._parse(values, {})
        try:
            return self.prepared[key]
        except TypeError:
            return self._parse(values, {})
        except KeyError:
            pass
        for oldest in list(self.prepared)[: 1 - CACHED_PARAMETER_SETS]:
            self.prepared.pop(oldest, None)  # another thread may have dropped it
        prepared = self.prepared[key] = self._parse(values, {})
        return prepared

    def _refuse(self, name: str, value: object) -> MXNetTypeError:
        return MXNetTypeError(f"{self.signature.name}: {name}: expected an NDArray, got {type(value).__name__}")

    def __call__(self, inputs: Sequence[Any], values: tuple[Any, ...], out: Any, others: Mapping[str, Any]) -> Any:
        """The general path. `values` follows the signature's parameters, and `others` holds unlisted keywords."""
        for position, array in enumerate(inputs):
            if array is not None and not isinstance(array, Array):
                raise self._refuse(self.signature.inputs[0 if self.signature.variadic else position], array)
        given = () if out is None else out if isinstance(out, list | tuple) and out else (out,)
        for array in given:
            if not isinstance(array, Array):
                raise self._refuse("out", array)
        prepared = self._parse(values, others) if others else self.prepare(values)
        if self._is_classic and any(map(follows_numpy, inputs)):
            if self.signature.name in _NESTING_OPERATORS and allows_classic_habits():
                inputs = list(map(with_an_axis, inputs))
            result = _call_on_numpy_arrays(prepared._replace(refuses_masks=False), inputs, given)
        else:
            result = call(prepared, len(inputs), *inputs, *given)
        return result if out is None else out
