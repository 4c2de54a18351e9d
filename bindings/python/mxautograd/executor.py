"""A Symbol bound to its arrays. Make one with `Symbol.bind` or `Symbol.simple_bind`."""

from __future__ import annotations

import copy
import ctypes
import functools
import itertools
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

from numpy.typing import ArrayLike, DTypeLike

from ._dtypes import dtype_code
from ._native import NULL, CData, address_of, decode, decode_all, encode_all, ffi, lib
from ._symbol_handles import SymbolBase
from .context import Context
from .error import MXNetTypeError, MXNetValueError, check
from .ndarray.ndarray import NDArray, Shape, handles_of, shape_tuple, wrap, wrap_all

Arrays: TypeAlias = Sequence[NDArray | None] | Mapping[str, NDArray]
Requests: TypeAlias = str | Sequence[str] | Mapping[str, str]

_NO_CONTEXT_GROUPS = (0, NULL, NULL, NULL)


def _by_name(names: list[str], arrays: Sequence[Any]) -> dict[str, Any]:
    named = dict(zip(names, arrays, strict=True))
    if len(named) < len(names):
        repeated = next(name for name in named if names.count(name) > 1)
        raise MXNetValueError(f"expected each name once, but the symbol has {repeated!r} more often")
    return named


class Executor:
    """Runs a Symbol on `arg_arrays` and `aux_arrays`, into `outputs` and `grad_arrays`. It is never recorded."""

    def __init__(self, handle: CData, symbol: SymbolBase, ctx: Context, arrays: Sequence[list[Any]]) -> None:
        self._handle: CData = ffi.gc(handle, lib.MXExecutorFree)
        self._symbol, self._ctx = copy.copy(symbol), ctx
        self.arg_arrays: list[NDArray] = arrays[0]
        self.grad_arrays: list[Any] = arrays[1]
        self.aux_arrays: list[NDArray] = arrays[2]
        count, handles = ffi.new("uint32_t *"), ffi.new("NDArrayHandle **")
        check(lib.MXExecutorOutputs(handle, count, handles))
        self.outputs = wrap_all(handles[0], count[0])

    @property
    def handle(self) -> ctypes.c_void_p:
        """The C handle, for ctypes. It belongs to this object."""
        return ctypes.c_void_p(address_of(self._handle))

    @functools.cached_property
    def arg_dict(self) -> dict[str, NDArray]:
        return _by_name(self._symbol.list_arguments(), self.arg_arrays)

    @functools.cached_property
    def grad_dict(self) -> dict[str, Any]:
        """By argument; None for one that gets no gradient."""
        return _by_name(self._symbol.list_arguments(), self.grad_arrays)

    @functools.cached_property
    def aux_dict(self) -> dict[str, NDArray]:
        return _by_name(self._symbol.list_auxiliary_states(), self.aux_arrays)

    @functools.cached_property
    def output_dict(self) -> dict[str, NDArray]:
        return _by_name(self._symbol.list_outputs(), self.outputs)

    def forward(self, /, is_train: bool = False, **arguments: NDArray | ArrayLike) -> list[NDArray]:
        """Copies the keywords' values into those arguments, runs the graph and returns `outputs`."""
        for name, value in arguments.items():
            if name not in self.arg_dict:
                raise MXNetTypeError(f"expected the name of an argument, got {name!r}")
            expected, shape = self.arg_dict[name].shape, getattr(value, "shape", None)
            if shape != expected:
                raise MXNetValueError(f"{name}: expected an array of shape {expected}, got {shape or type(value)}")
        for name, value in arguments.items():
            self.arg_dict[name][...] = value
        check(lib.MXExecutorForward(self._handle, is_train))
        return self.outputs

    def backward(self, out_grads: NDArray | Arrays | None = None, is_train: bool = True) -> None:
        """Puts the gradients of the last forward pass in `grad_arrays`. Only a loss head needs no `out_grads`."""
        if isinstance(out_grads, Mapping):
            out_grads = [out_grads.get(name) for name in self._symbol.list_outputs()]
        heads = [] if out_grads is None else handles_of(out_grads, "out_grads", optional=True)
        check(lib.MXExecutorBackwardEx(self._handle, len(heads), heads, is_train))

    def copy_params_from(
        self,
        arg_params: Mapping[str, NDArray],
        aux_params: Mapping[str, NDArray] | None = None,
        allow_extra_params: bool = False,
    ) -> None:
        """Copies values into the bound arrays, converting them to those arrays' dtypes."""
        for kind, given, bound in ("arg", arg_params, self.arg_dict), ("aux", aux_params or {}, self.aux_dict):
            for name, array in given.items():
                if name in bound:
                    array.copyto(bound[name])
                elif not allow_extra_params:
                    raise MXNetValueError(f"{kind}_params: expected names that the symbol has, got {name!r}")

    def reshape(self, /, partial_shaping: bool = False, allow_up_sizing: bool = False, **shapes: Shape) -> Executor:
        """An executor for other shapes that uses this one's memory.

        `partial_shaping` lets arguments that are not named change shape, and `allow_up_sizing` gives new arrays to
        those that outgrow theirs.
        """
        made = _Made()
        options = (partial_shaping, allow_up_sizing, *_device(self._ctx), *_NO_CONTEXT_GROUPS)
        check(lib.MXExecutorReshapeEx(*options, *_shape_table(shapes), *made.lists, self._handle, made.handle))
        return made.executor(self._symbol, self._ctx)

    def debug_str(self) -> str:
        """The plan, one kernel or fused program to a line, and the memory that it needs."""
        text = ffi.new("const char **")
        check(lib.MXExecutorPrint(self._handle, text))
        return decode(text[0])


class _Made:
    """Room for an executor and the arrays that the library makes for it."""

    def __init__(self) -> None:
        self._counts, self._arrays = ffi.new("uint32_t[2]"), ffi.new("NDArrayHandle *[3]")
        self.lists = (self._counts, self._arrays, self._arrays + 1, self._counts + 1, self._arrays + 2)
        self.handle = ffi.new("ExecutorHandle *")

    def executor(self, symbol: SymbolBase, ctx: Context) -> Executor:
        counts = (self._counts[0], self._counts[0], self._counts[1])
        handles: list[CData] = [ffi.unpack(self._arrays[k], count) if count else [] for k, count in enumerate(counts)]
        return Executor(self.handle[0], symbol, ctx, [[wrap(h) if h else None for h in some] for some in handles])


def _device(ctx: object) -> tuple[int, int]:
    if not isinstance(ctx, Context):
        raise MXNetTypeError(f"ctx: expected a Context, got {type(ctx).__name__}")
    return ctx.device_typeid, ctx.device_id


def _shape_table(shapes: Mapping[str, Shape]) -> tuple[Any, ...]:
    sizes = [shape_tuple(shape) for shape in shapes.values()]
    return len(sizes), encode_all(shapes), [*itertools.chain(*sizes)], [0, *itertools.accumulate(map(len, sizes))]


def _shared_handle(shared: object) -> CData:
    if not isinstance(shared, Executor | None):
        raise MXNetTypeError(f"shared_exec: expected an Executor, got {type(shared).__name__}")
    return NULL if shared is None else shared._handle


def _names_and_values(what: str, given: Any) -> tuple[CData, list[Any]]:
    """A dict or a list as the library takes it. A list has no names."""
    if isinstance(given, Mapping):
        return encode_all(given), [*given.values()]
    if not isinstance(given, list | tuple):
        raise MXNetTypeError(f"{what}: expected a list or a dict, got {type(given).__name__}")
    return NULL, list(given)


def _array_table(what: str, given: Any, used: list[str]) -> tuple[Any, ...]:
    if isinstance(given, Mapping):  # under other names, it may hold what is no array
        given = {name: given[name] for name in used if name in given}
    names, arrays = _names_and_values(what, given)
    return len(arrays), names, handles_of(arrays, what, optional=True)


def _listed(given: Any, names: list[str]) -> list[Any]:
    return [given.get(name) for name in names] if isinstance(given, Mapping) else [*given] or [None] * len(names)


def _request_table(grad_req: Requests) -> tuple[Any, ...]:
    if isinstance(grad_req, str):
        return 0, NULL, encode_all([grad_req])
    names, words = _names_and_values("grad_req", grad_req)
    return len(words), names, encode_all(words) or NULL


def bind(
    symbol: SymbolBase,
    ctx: Context,
    args: Arrays,
    args_grad: Arrays | None,
    grad_req: Requests,
    aux_states: Arrays | None,
    shared: Executor | None,
) -> Executor:
    """`Symbol.bind`."""
    names, state_names = symbol.list_arguments(), symbol.list_auxiliary_states()
    args_grad, aux_states = {} if args_grad is None else args_grad, aux_states or {}
    handle = ffi.new("ExecutorHandle *")
    check(
        lib.MXAGExecutorBind(
            symbol._handle,
            *_device(ctx),
            *_array_table("args", args, names),
            *_array_table("args_grad", args_grad, names),
            *_request_table(grad_req),
            *_array_table("aux_states", aux_states, state_names),
            *(_shared_handle(shared), 0, handle),
        )
    )
    arrays = _listed(args, names), _listed(args_grad, names), _listed(aux_states, state_names)
    return Executor(handle[0], symbol, ctx, arrays)


class Sharing(NamedTuple):
    """Where `simple_bind` takes arrays from, instead of making them."""

    executor: Executor | None
    names: Sequence[str]
    buffers: dict[str, NDArray] | None


def simple_bind(
    symbol: SymbolBase,
    ctx: Context,
    grad_req: Requests,
    shapes: Mapping[str, Shape],
    dtypes: Mapping[str, DTypeLike],
    sharing: Sharing,
) -> Executor:
    """`Symbol.simple_bind`."""
    buffers, made = sharing.buffers, _Made()
    num_buffers = ffi.new("int *", -1 if buffers is None else len(buffers))
    new_names, new_buffers = ffi.new("const char ***"), ffi.new("NDArrayHandle **")
    check(
        lib.MXExecutorSimpleBindEx64(
            symbol._handle,
            *_device(ctx),
            *_NO_CONTEXT_GROUPS,
            *_request_table(grad_req),
            *_shape_table(shapes),
            *(len(dtypes), encode_all(dtypes), [dtype_code(dtype) for dtype in dtypes.values()]),
            *(0, NULL, NULL),
            *(len(sharing.names), encode_all(sharing.names)),
            *(num_buffers, encode_all(buffers or ()), handles_of([*(buffers or {}).values()], "shared_buffer")),
            *(new_names, new_buffers),
            *made.lists,
            _shared_handle(sharing.executor),
            made.handle,
        )
    )
    if buffers is not None:
        count = num_buffers[0]
        buffers.update(zip(decode_all(new_names[0], count), wrap_all(new_buffers[0], count), strict=True))
    return made.executor(symbol, ctx)
