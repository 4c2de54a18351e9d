from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

import numpy as np
from typing_extensions import Self

from ._native import CData

_Operand: TypeAlias = ArrayBase | float | np.integer[Any] | np.floating[Any] | np.bool_

class ArrayBase:
    """Owns a handle, and has the arithmetic and comparison operators."""

    @classmethod
    def _from_address(cls, address: int, /) -> Self: ...
    @classmethod
    def _result(cls, address: int, /) -> Self:
        """The same, but of the registered class, even for a user's subclass. 0 raises the library's last error."""
    @property
    def _handle(self) -> CData: ...
    @property
    def shape(self) -> tuple[int, ...]: ...
    @property
    def _dtype_code(self) -> int: ...
    def _backward_from_ones(self, flags: int, /) -> int:
        """The status of MXAGAutogradBackward, with this array as its only argument."""
    def _exchange(self, other: ArrayBase, /) -> None:
        """Swaps the handles of two arrays, so that every name for this one means the other's values and history."""
    def __add__(self, other: _Operand, /) -> Self: ...
    def __radd__(self, other: _Operand, /) -> Self: ...
    def __sub__(self, other: _Operand, /) -> Self: ...
    def __rsub__(self, other: _Operand, /) -> Self: ...
    def __mul__(self, other: _Operand, /) -> Self: ...
    def __rmul__(self, other: _Operand, /) -> Self: ...
    def __truediv__(self, other: _Operand, /) -> Self: ...
    def __rtruediv__(self, other: _Operand, /) -> Self: ...
    def __mod__(self, other: _Operand, /) -> Self: ...
    def __rmod__(self, other: _Operand, /) -> Self: ...
    def __pow__(self, other: _Operand, /) -> Self: ...
    def __rpow__(self, other: _Operand, /) -> Self: ...
    def __eq__(self, other: _Operand, /) -> Self: ...  # type: ignore[override]
    def __ne__(self, other: _Operand, /) -> Self: ...  # type: ignore[override]
    def __lt__(self, other: _Operand, /) -> Self: ...
    def __le__(self, other: _Operand, /) -> Self: ...
    def __gt__(self, other: _Operand, /) -> Self: ...
    def __ge__(self, other: _Operand, /) -> Self: ...

def call(prepared: tuple[int, int, CData, bool], num_inputs: int, /, *inputs_then_outputs: ArrayBase | None) -> Any:
    """Runs a prepared operator. None is skipped, and anything else that is not an array is a TypeError.

    Returns the first given output; if there is none, the new array or a list of them. They have the
    registered class of the first input, or with no input the class that was registered first.
    """

def call_cached(op: tuple[int, int, CData, bool], num_inputs: int, /, *inputs_then_outputs: ArrayBase) -> Any:
    """`call` for a CachedOp."""

def call_jit(jit: int, key: int, forms: Mapping[int, Any], /, *inputs: ArrayBase) -> tuple[Any, list[Any]] | None:
    """Runs the capture that fits, if there is one. Returns its form, and the results in that form's `classes`."""

def connect(
    number_types: tuple[type, ...],
    to_pointer: Callable[[int], CData],
    last_error: Callable[[], BaseException],
    deferred_errors: dict[int, BaseException],
    raise_deferred: Callable[[], None],
    /,
) -> None:
    """Says what numbers are, how a handle becomes cffi's, and what a call raises. Call it first."""

def register(
    array_class: type[ArrayBase],
    operators: Mapping[str, tuple[Any, ...]],
    general: Callable[[str, Any, Any], Any] = ...,
    /,
) -> None:
    """Makes a class one that results can have, with operators of its own behind `+`, `<` and their kin.

    The keys are "add", "lesser" and so on. A value starts with the names of three operators: for two arrays, for an
    array and a number, and for a number and an array.

    `general(key, lhs, rhs)`, if given, gets two arrays that the library refused, and any operand that is not an array,
    a Python float or a Python int of 64 bits.
    """

def releaser(lent: dict[int, Any], /) -> int:
    """The address of an MXAGReleaseCallback that deletes its context's address from the dict."""

class ModeScope:
    """Sets some flags inside a `with` block, and restores them however it ends. One object may be nested in itself."""

    def __init__(self, mask: int, flags: int, /) -> None: ...
    def __enter__(self) -> None: ...
    def __exit__(self, *exception: object) -> None: ...

def set_mode(mask: int, flags: int, /) -> int:
    """MXAGAutogradSetMode, for the task that is running."""

def connect_tasks(switchboard: Any, present_layer: Callable[[], object], /) -> None:
    """See autograd/_task_modes.py."""
