"""The array type that follows NumPy's rules."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Iterator
from types import ModuleType
from typing import Any

import numpy as np

from .._classic_habits import allows_classic_habits, indexable, retry_with_axes
from .._eager import call
from .._handles import Array, shape_tuple
from .._lazy_numpy import mx_np
from .._native import lib
from .._signature import signature_of
from ..context import Context
from ..error import MXNetError, MXNetTypeError, MXNetValueError
from ..ndarray._indexing import NUMPY_RULES, get_item
from ..ndarray._interop import warn_if_recorded
from ..ndarray._operator import Operator, Prepared
from ..ndarray.ndarray import NDArray
from . import _views

API_VERSIONS = ("2021.12", "2022.12", "2023.12", "2024.12")


def with_defaults(name: str) -> Prepared:
    """The library's operator for a NumPy function, with every parameter at its default."""
    signature = signature_of(f"_numpy_{name}")
    return Operator(signature).prepare(tuple(parameter.default for parameter in signature.parameters))


def _method(name: str) -> Callable[..., ndarray]:
    """The function of that name as a method. As a classic habit, arguments such as `exclude` go to NDArray's."""
    function: Any = None

    def method(self: ndarray, *args: Any, **kwargs: Any) -> Any:
        nonlocal function
        function = function or getattr(mx_np(), name)
        try:
            return function(self, *args, **kwargs)
        except TypeError as error:
            if not allows_classic_habits():
                raise
            try:
                return getattr(NDArray, name)(self, *args, **kwargs)
            except (AttributeError, TypeError, MXNetError):
                raise error from None
        except ValueError as error:
            return retry_with_axes(error, function, (self, *args), kwargs)

    method.__name__, method.__doc__ = name, f"`mx.np.{name}` of this array."
    return method


def _reduction(name: str) -> Callable[..., ndarray]:
    """`_method`, but a reduction of the whole array, as at the end of every loss, goes straight to the library."""
    with_arguments = _method(name)
    whole = with_defaults(name)

    @functools.wraps(with_arguments)
    def method(self: ndarray, *args: Any, **kwargs: Any) -> Any:
        return with_arguments(self, *args, **kwargs) if args or kwargs else call(whole, 1, self)

    return method


def defers_to(other: Any) -> bool:
    """Whether an operator should leave the work to its other operand, as to a string or a sparse matrix of SciPy's."""
    return not isinstance(other, Array | np.ndarray | np.generic | int | float | list | tuple | range)


def _infix(name: str, *, reflected: bool = False) -> Callable[[ndarray, Any], ndarray]:
    def method(self: ndarray, other: Any) -> Any:
        if defers_to(other):
            return NotImplemented
        function = getattr(mx_np(), name)
        operands = (other, self) if reflected else (self, other)
        try:
            return function(*operands)
        except ValueError as error:
            return retry_with_axes(error, function, operands, {})

    return method


def _augmented(operation: Callable[[Any, Any], Any]) -> Callable[[ndarray, Any], ndarray]:
    def method(self: ndarray, other: Any) -> Any:
        result = operation(self, other)
        return result if self._acts_as_scalar() else self._take_result(result)

    return method


def _is_basic(entry: Any) -> bool:
    return type(entry) in (int, slice) or entry is None or entry is Ellipsis or isinstance(entry, np.integer)


class ndarray(NDArray):
    """An array under NumPy's rules. Make one with `mx.np.array`, `mx.np.zeros` and their kin.

    It is an NDArray too, with `attach_grad`, `backward` and `asnumpy`, and every `mx.nd` function takes it.
    """

    # Each is unset on most arrays, which eager.c makes without running any Python.
    __slots__ = ("_argument_depth", "_is_mutable", "_place")
    # A transform keeps the variable under another name, so its function may write to this one. This counts the captures
    # that were open then: a loop's body inside that function sees the argument as an outside array.
    _argument_depth: int
    _is_mutable: bool  # made as an array, so `+=` writes to it even if it has no axes
    _place: _views.Place | None

    # ---- What it is ----

    @property
    def dtype(self) -> np.dtype[Any]:  # type: ignore[override]
        """The element type."""
        return np.dtype(super().dtype)

    @property
    def itemsize(self) -> int:
        return self.dtype.itemsize

    @property
    def nbytes(self) -> int:
        return self.size * self.itemsize

    @property
    def device(self) -> Context:
        return self.context

    def to_device(self, device: Context, /, *, stream: None = None) -> ndarray:
        """The array itself if it is on that context, or else a copy there."""
        result: ndarray = mx_np().asarray(self, device=device)
        return result

    def __array_namespace__(self, /, *, api_version: str | None = None) -> ModuleType:
        if api_version not in (None, *API_VERSIONS):
            raise MXNetValueError(f"api_version: expected one of {', '.join(API_VERSIONS)}, got {api_version!r}")
        namespace: ModuleType = mx_np()
        return namespace

    def as_nd_ndarray(self) -> NDArray:
        """The same storage and history, under the classic rules of `mx.nd`."""
        return NDArray._made_by(lib.MXShallowCopyNDArray, self._handle)

    def _as_argument(self) -> ndarray:
        """Another object for a transform's variable, which the function may point at other values by writing to it."""
        argument = self._made_by(lib.MXShallowCopyNDArray, self._handle)
        argument._argument_depth = lib.MXAGIsCapturing()
        return argument

    def attach_grad(self, grad_req: str = "write", stype: str | None = None) -> None:
        """Makes the array a variable, as for an NDArray. It stops being a view of another."""
        super().attach_grad(grad_req, stype)
        self._is_mutable, self._place = True, None

    # ---- Reading values ----

    def asnumpy(self) -> np.ndarray[Any, Any]:
        """A copy of the values. As a classic habit, one number takes `[0]`."""
        values = super().asnumpy()
        return indexable(values) if allows_classic_habits() else values

    def __len__(self) -> int:
        return 1 if allows_classic_habits() and not self.shape else super().__len__()

    def __hash__(self) -> int:
        """By value for a label or a position such as `y[0]`, so that `counts[y[0]]` and `set(y)` work as in NumPy."""
        return hash(self.item()) if self._acts_as_scalar() and self.dtype.kind != "f" else super().__hash__()

    def __repr__(self) -> str:
        try:
            text = np.array2string(self.asnumpy(), separator=", ", prefix="array(")
        except MXNetError:  # inside a captured function, or left over from one
            return f"array(<no values to read>, shape={self.shape}, dtype={self.dtype})"
        shape = f"shape={self.shape}, " if "..." in text or (self.size == 0 and self.ndim > 1) else ""
        return f"array({text}, {shape}dtype={self.dtype})"

    def __str__(self) -> str:
        try:
            return str(self.asnumpy())
        except MXNetError:
            return repr(self)

    def __bool__(self) -> bool:
        if self.size != 1:
            raise MXNetValueError(f"the truth of an array of shape {self.shape} is ambiguous; use any() or all()")
        return bool(self.asscalar())

    def __index__(self) -> int:
        if self.shape or self.dtype.kind not in "iu":
            raise MXNetTypeError(f"expected an integer with no axes, got {self.dtype} of shape {self.shape}")
        return int(self.asscalar())

    def __complex__(self) -> complex:
        return complex(float(self))

    def __round__(self, ndigits: int | None = None) -> Any:
        return round(self.item()) if ndigits is None else self.round(ndigits)

    def __contains__(self, value: Any) -> bool:
        return bool(mx_np().any(self == value))

    def tolist(self) -> Any:
        """The values as nested lists of Python's numbers."""
        return self.asnumpy().tolist()

    def __reduce__(self) -> tuple[Any, ...]:
        warn_if_recorded(self, "a pickled array", "pickle x.detach() if no gradient is wanted")
        return mx_np().array, (self.asnumpy(),)

    # ---- Indexing ----

    def __getitem__(self, key: Any) -> ndarray:
        """Indexes as NumPy does."""
        key = self._readable_key(key)
        if not self.shape and len(key) == 1 and isinstance(key[0], slice) and allows_classic_habits():
            return self.reshape(1)[key]
        item = get_item(self, key, NUMPY_RULES)
        if all(map(_is_basic, key)) and self.shape and (item.shape or Ellipsis in key):
            are_rows = len(key) == 1 and (not isinstance(key[0], slice) or key[0].step in (None, 1))
            _views.derive(item, self, key, are_rows)
        return item

    def __setitem__(self, key: Any, value: Any) -> None:
        """Assigns as NumPy does. While recording, the array gets the history of both its old and its new values."""
        if isinstance(value, list | tuple):
            value = mx_np().asarray(value, self.dtype)
        _views.assign(self, self._readable_key(key), value)

    def _readable_key(self, key: Any) -> tuple[Any, ...]:
        """The key as a tuple. As a classic habit, `[0]` of a single number is that number."""
        if type(key) is int:
            return () if key in (0, -1) and not self.shape and allows_classic_habits() else (key,)
        entries = key if isinstance(key, tuple) else (key,)
        return entries if all(map(_is_basic, entries)) else tuple(map(_readable_entry, entries))

    def __iter__(self) -> Iterator[ndarray]:
        return map(self.__getitem__, range(len(self)))

    # ---- Writing a whole array ----

    def _acts_as_scalar(self) -> bool:
        """NumPy gives `x[0]` and `x.sum()` as scalars, for which `+=` binds the name to a new value."""
        return not self.shape and not getattr(self, "_is_mutable", False)

    def _take_result(self, result: ndarray, *, broadcasts: bool = True) -> ndarray:
        """Writes what an operation gave, for `out=` and `+=`."""
        if not np.can_cast(result.dtype, self.dtype, "same_kind"):
            raise MXNetTypeError(f"out: expected a dtype that holds a result of {result.dtype}, got {self.dtype}")
        if result.ndim > self.ndim or not (broadcasts or result.shape == self.shape):
            raise MXNetValueError(f"out: expected the result's shape {result.shape}, got {self.shape}")
        self[...] = result
        return self

    def fill(self, value: Any) -> None:
        """Sets every element."""
        self[...] = value

    def sort(self, *args: Any, **kwargs: Any) -> ndarray:
        """Sorts in place, as NumPy's method does, and returns the array, as NDArray's returns the sorted values."""
        return self._take_result(self._sorted(*args, **kwargs))

    _sorted = _method("sort")

    # ---- Methods whose arguments differ from the function's ----

    def astype(self, dtype: Any, copy: bool = True) -> ndarray:
        """The values in another dtype. One that is no float ends the gradient."""
        result: ndarray = mx_np().astype(self, dtype, copy=copy)
        return result

    def reshape(self, *sizes: Any, **options: Any) -> ndarray:
        """The same elements in another shape. As a classic habit, NDArray's codes apply: 0 keeps a size."""
        shape = options.pop("shape") if not sizes and "shape" in options else sizes[0] if len(sizes) == 1 else sizes
        if allows_classic_habits() and ("reverse" in options or self._has_codes(shape_tuple(shape))):
            return mx_np().asarray(super().reshape(shape, **options))  # type: ignore[no-any-return]
        return self._reshaped(shape, **options)

    def _has_codes(self, shape: tuple[int, ...]) -> bool:
        return any(size < -1 or (size == 0 and self.size > 0) for size in shape)

    _reshaped = _method("reshape")

    def transpose(self, *axes: Any, **options: Any) -> ndarray:
        """The array with its axes in another order; reversed, if none is given."""
        return self._transposed(axes, **options) if len(axes) > 1 else self._transposed(*axes, **options)

    _transposed = _method("transpose")

    def flatten(self, order: str = "C") -> ndarray:  # type: ignore[override]
        """A copy with one axis."""
        return self.ravel(order).copy()

    def clip(self, min: Any = None, max: Any = None, **options: Any) -> ndarray:  # type: ignore[override]
        """`mx.np.clip` of this array."""
        result: ndarray = mx_np().clip(self, options.pop("a_min", min), options.pop("a_max", max), **options)
        return result

    @property
    def T(self) -> ndarray:
        """The array with its axes reversed."""
        return self._transposed()

    @property
    def mT(self) -> ndarray:
        """The array with its last two axes exchanged."""
        return self.swapaxes(-1, -2)

    @property
    def real(self) -> ndarray:
        return self

    @property
    def imag(self) -> ndarray:
        result: ndarray = mx_np().imag(self)
        return result

    # ---- The other methods, and the operators that eager.c leaves ----

    sum, prod, mean, max, min = map(_reduction, ("sum", "prod", "mean", "max", "min"))
    all, any, argmax, argmin = map(_reduction, ("all", "any", "argmax", "argmin"))
    std, var, cumsum, cumprod = map(_method, ("std", "var", "cumsum", "cumprod"))
    argsort, searchsorted, nonzero, take = map(_method, ("argsort", "searchsorted", "nonzero", "take"))
    copy, ravel, repeat, squeeze, swapaxes = map(_method, ("copy", "ravel", "repeat", "squeeze", "swapaxes"))
    conj, conjugate, round = map(_method, ("conj", "conjugate", "round"))
    diagonal, dot, trace = map(_method, ("diagonal", "dot", "trace"))

    __abs__, __invert__, __pos__ = map(_method, ("absolute", "invert", "positive"))

    def __neg__(self) -> ndarray:
        """NumPy refuses to negate a mask. As a classic habit, it counts as 0 and 1."""
        try:
            return self._negative()
        except TypeError:
            if not allows_classic_habits():
                raise
            return self * -1

    _negative = _method("negative")

    __matmul__, __rmatmul__ = _infix("matmul"), _infix("matmul", reflected=True)
    __floordiv__, __rfloordiv__ = _infix("floor_divide"), _infix("floor_divide", reflected=True)
    __divmod__, __rdivmod__ = _infix("divmod"), _infix("divmod", reflected=True)
    __and__, __rand__ = _infix("bitwise_and"), _infix("bitwise_and", reflected=True)
    __or__, __ror__ = _infix("bitwise_or"), _infix("bitwise_or", reflected=True)
    __xor__, __rxor__ = _infix("bitwise_xor"), _infix("bitwise_xor", reflected=True)
    __lshift__, __rlshift__ = _infix("left_shift"), _infix("left_shift", reflected=True)
    __rshift__, __rrshift__ = _infix("right_shift"), _infix("right_shift", reflected=True)

    __iadd__, __isub__, __imul__ = map(_augmented, (operator.add, operator.sub, operator.mul))
    __itruediv__, __ifloordiv__, __imod__ = map(_augmented, (operator.truediv, operator.floordiv, operator.mod))
    __iand__, __ior__, __ixor__ = map(_augmented, (operator.and_, operator.or_, operator.xor))
    __ilshift__, __irshift__ = map(_augmented, (operator.lshift, operator.rshift))
    __ipow__, __imatmul__ = map(_augmented, (operator.pow, operator.matmul))


def _readable_entry(entry: Any) -> Any:
    """`mx.nd` gives positions as floats. Those of an NDArray count, and as a classic habit those of any array."""
    if isinstance(entry, list) and any(isinstance(item, Array) for item in entry):
        return mx_np().asarray(entry)
    holds_floats = isinstance(entry, NDArray) and np.dtype(entry.dtype).kind == "f"
    if holds_floats and (allows_classic_habits() or not isinstance(entry, ndarray)):
        return entry.detach().astype(np.int64)
    return entry
