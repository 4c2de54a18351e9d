"""The array type."""

from __future__ import annotations

import ctypes
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from .._callbacks import check_callbacks, raised_in_callback
from .._dtypes import DTYPES, dtype_code
from .._eager import register
from .._handles import NUMBER_TYPES, Array
from .._handles import Number as Number
from .._handles import Shape as Shape
from .._handles import handles_of as handles_of
from .._handles import shape_tuple as shape_tuple
from .._lazy_numpy import mx_np
from .._native import ffi, lib
from ..context import Context
from ..error import MXNetError, MXNetTypeError, MXNetValueError, check
from . import _arithmetic, _backward, _classic_numpy, _indexing, _interop, _numpy_functions
from ._fluent import FluentMethods
from ._wrappers import wrapper


def _in_place(name: str) -> Callable[[NDArray, NDArray | Number], NDArray]:
    array_operator, scalar_operator, *_ = _arithmetic.OPERATORS[name]

    def method(self: NDArray, other: Any) -> Any:
        if isinstance(other, np.ndarray):  # NotImplemented would make Python bind the name to a new array
            operands = _classic_numpy.as_operands((self, other))
            if operands is None:
                raise MXNetTypeError(f"expected values that convert to {np.dtype(self.dtype)}, got {other.dtype}")
            other = operands[1]
        if isinstance(other, NDArray):
            return wrapper(array_operator)(self, other, out=self)
        if isinstance(other, NUMBER_TYPES):
            return wrapper(scalar_operator)(self, scalar=other, out=self)
        return NotImplemented

    return method


def _floor_divide(lhs: object, rhs: object) -> NDArray:
    are_known = all(isinstance(operand, (NDArray, *NUMBER_TYPES)) for operand in (lhs, rhs))
    result: NDArray = _arithmetic.apply("floor_divide", lhs, rhs) if are_known else NotImplemented
    return result


class NDArray(Array, FluentMethods):
    """An array. Make one with `mx.nd.array`, `mx.nd.zeros` and their kin, or a sparse one with `mx.nd.sparse`.

    In arithmetic, shapes broadcast and dtypes must agree. Comparisons give 0 or 1 in the operands' dtype.
    `NDArray(handle)` takes over a handle that a ctypes client got from the library.
    """

    __slots__ = ()

    def __new__(cls, handle: ctypes.c_void_p | int) -> NDArray:
        address = handle.value if isinstance(handle, ctypes.c_void_p) else handle
        if not isinstance(address, int) or not address:
            raise MXNetTypeError(f"handle: expected a C handle, got {handle!r}; mx.nd.array() makes one from values")
        return cls._from_address(address)

    def __repr__(self) -> str:
        title = f"{type(self).__name__} {'x'.join(map(str, self.shape))} @{self.context}"
        try:
            return f"\n{self.asnumpy()}\n<{title}>"
        except MXNetError:  # inside a captured function, or left over from one
            return f"<{title}, no values to read>"

    # ---- Reading values ----

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> np.ndarray[Any, Any]:
        """Shares the elements, unless a copy or another dtype is asked for."""
        _interop.refuse_if_recorded(self, "NumPy")
        converts = self.stype != "default" or (dtype is not None and np.dtype(dtype) != self.dtype)
        if converts and copy is False:
            raise MXNetValueError("copy=False: only a dense NDArray, in its own dtype, can be shared with NumPy")
        return np.asarray(self.asnumpy(), dtype) if copy or converts else _interop.shared_view(self)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **kwargs: Any) -> Any:
        return _numpy_functions.apply_ufunc(ufunc, method, inputs, kwargs)

    def __array_function__(self, function: Any, types: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        return _numpy_functions.apply_function(function, types, args, kwargs)

    def __dlpack__(self, **options: Any) -> Any:
        _interop.refuse_if_recorded(self, "DLPack")
        return _interop.shared_view(self).__dlpack__(**options)

    def __dlpack_device__(self) -> tuple[int, int]:
        return _interop.DLPACK_CPU, 0

    def asscalar(self) -> Any:
        """The only element, as a NumPy scalar."""
        if self.size != 1:
            raise MXNetValueError(f"expected an array with one element, got one of shape {self.shape}")
        return self.asnumpy().flat[0]

    def item(self) -> Any:
        """The only element, as a Python number."""
        return self.asscalar().item()

    def __bool__(self) -> bool:
        return self.size > 0 and bool(self.asscalar())

    def __float__(self) -> float:
        way_out = "compute with arrays and join them with stack, or call item() if no gradient is wanted"
        value = float(self.asscalar())
        _interop.warn_if_recorded(self, "float(x), which math functions and `buffer[i] = x` use too,", way_out)
        return value

    def __int__(self) -> int:
        return int(self.asscalar())

    def __format__(self, spec: str) -> str:
        return format(self.item(), spec) if spec else str(self)

    def wait_to_read(self) -> None:
        """Does nothing more than check the array: values are always ready."""
        check(lib.MXNDArrayWaitToRead(self._handle))

    # ---- Copies and views ----

    def copyto(self, other: NDArray | Context) -> NDArray:
        """Copies the values into an array, converting to its dtype, or into a new array on a context."""
        if isinstance(other, Context):
            other = allocate(self.shape, other, self.dtype, self.stype)
        result: NDArray = wrapper("_copyto")(self, out=other)
        return result

    def copy(self) -> NDArray:
        """The same values in storage of their own. Gradients flow through it."""
        result: NDArray = wrapper("_copy")(self)
        return result

    def __copy__(self) -> NDArray:
        _interop.warn_if_recorded(self, "a copy by the copy module", "x.copy() keeps it, and x.detach() ends it")
        return self.detach().copy()

    def __deepcopy__(self, memo: dict[int, object]) -> NDArray:
        return self.__copy__()

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle holds the shape, dtype and values."""
        _interop.warn_if_recorded(self, "a pickled array", "pickle x.detach() if no gradient is wanted")
        size, record = ffi.new("size_t *"), ffi.new("const char **")
        check(lib.MXNDArraySaveRawBytes(self._handle, size, record))
        return from_record, (ffi.unpack(record[0], size[0]),)

    def astype(self, dtype: DTypeLike, copy: bool = True) -> NDArray:
        """The values in another dtype. Without `copy`, the array itself if it has that dtype."""
        target = DTYPES[dtype_code(dtype)]
        result: NDArray = self if not copy and self.dtype is target else wrapper("Cast")(self, dtype=target)
        return result

    def as_in_context(self, context: Context) -> NDArray:
        """The array itself if it is on that context, or else a copy there."""
        return self if self.context == context else self.copyto(context)

    as_in_ctx = as_in_context

    def as_np_ndarray(self) -> Any:
        """The same storage and history, as an `mx.np` array. A sparse array gives a dense copy."""
        return mx_np().asarray(self)

    def as_nd_ndarray(self) -> NDArray:
        """The array itself."""
        return self

    def reshape(self, *sizes: Shape, shape: Shape | None = None, reverse: bool = False) -> NDArray:
        """A view with another shape. It knows the codes of `mx.nd.reshape`: -1 is what is left, 0 keeps a size..."""
        given: Any = shape if shape is not None else sizes[0] if len(sizes) == 1 else sizes
        dims = list(shape_tuple(given))
        view = made_by(lib.MXNDArrayReshape64, self._handle, len(dims), dims, reverse)
        if view.size != self.size:
            raise MXNetValueError(f"shape: expected one with {self.size} elements, got {view.shape}")
        return view

    @property
    def T(self) -> NDArray:
        """A copy with the axes reversed; the array itself if it has one axis."""
        return self if self.ndim < 2 else self.transpose()

    def __getitem__(self, key: Any) -> NDArray:
        """Indexes as NumPy does. A whole row or a run of rows is a view, and any other selection a copy."""
        item: NDArray = _indexing.get_item(self, key)
        return item

    def __setitem__(self, key: Any, value: NDArray | ArrayLike) -> None:
        _indexing.set_item(self, key, value)

    def __iter__(self) -> Iterator[NDArray]:
        return (self[row] for row in range(len(self)))

    # ---- Sparse storage ----

    def tostype(self, stype: str) -> NDArray:
        """A copy with that storage type. Gradients flow through it."""
        result: NDArray = wrapper("cast_storage")(self, stype=stype)
        return result

    def _require_stype(self, part: str, *stypes: str) -> None:
        if self.stype not in stypes:
            raise AttributeError(f"only a {' or '.join(stypes)} array has {part}; this one's stype is {self.stype!r}")

    @property
    def data(self) -> NDArray:
        """A copy of the values that a sparse array stores."""
        self._require_stype("data", "row_sparse", "csr")
        _interop.warn_if_recorded(self, "x.data", 'x.tostype("default") keeps it, and x.detach().data ends it')
        return made_by(lib.MXNDArrayGetDataNDArray, self._handle)

    @property
    def indices(self) -> NDArray:
        """A copy of the rows that a row_sparse array stores, or of the column of each value of a csr one."""
        self._require_stype("indices", "row_sparse", "csr")
        return made_by(lib.MXNDArrayGetAuxNDArray, self._handle, int(self.stype == "csr"))

    @property
    def indptr(self) -> NDArray:
        """A copy of where each row of a csr array starts in `data`, followed by the length of `data`."""
        self._require_stype("indptr", "csr")
        return made_by(lib.MXNDArrayGetAuxNDArray, self._handle, 0)

    # ---- Gradients ----

    def attach_grad(self, grad_req: str = "write", stype: str | None = None) -> None:
        """Makes the array a variable, with no history and a gradient buffer of zeros.

        `grad_req` says what backward does with the buffer: "write", "add" or "null". The buffer is stored as the array
        is, unless `stype` says otherwise.
        """
        if stype is None:
            buffer = self.detach().zeros_like()
        else:
            buffer = wrapper("zeros_like")(self.detach(), out=allocate(self.shape, self.context, self.dtype, stype))
        _backward.mark_variables(self, buffer, grad_req)

    @property
    def grad(self) -> Any:
        """The gradient buffer of a variable, as an array of its class. None for any other array."""
        handle = ffi.new("NDArrayHandle *")
        check(lib.MXNDArrayGetGrad(self._handle, handle))
        return self._wrap(handle[0]) if handle[0] else None

    def backward(
        self,
        out_grad: NDArray | None = None,
        retain_graph: bool = False,
        train_mode: bool = True,
        create_graph: bool = False,
    ) -> None:
        """Puts this array's gradients in the buffers of the variables behind it. See `mx.autograd.backward`."""
        options = _backward.flags(retain_graph, create_graph, train_mode)
        if out_grad is None and not raised_in_callback:
            check_callbacks(self._backward_from_ones(options))
        else:
            _backward.differentiate(self, out_grad, (), options)

    # ---- The arithmetic that ArrayBase leaves ----

    __iadd__, __isub__, __imul__ = map(_in_place, ("add", "subtract", "multiply"))
    __itruediv__, __ifloordiv__, __imod__ = map(_in_place, ("divide", "floor_divide", "modulo"))
    __hash__ = object.__hash__

    def __floordiv__(self, other: NDArray | Number) -> NDArray:
        return _floor_divide(self, other)

    def __rfloordiv__(self, other: NDArray | Number) -> NDArray:
        return _floor_divide(other, self)

    def __neg__(self) -> NDArray:
        result: NDArray = wrapper("negative")(self)
        return result

    def __pos__(self) -> NDArray:
        return self

    def __abs__(self) -> NDArray:
        return self.abs()

    def __matmul__(self, other: NDArray) -> NDArray:
        """The product of vectors and matrices, or of two stacks of matrices with the same leading axes."""
        if not isinstance(other, NDArray):
            return NotImplemented
        result: NDArray = wrapper("dot" if other.ndim <= 2 else "batch_dot")(self, other)
        return result


register(NDArray, _arithmetic.OPERATORS)

wrap, wrap_all, made_by = NDArray._wrap, NDArray._wrap_all, NDArray._made_by
allocate, from_numpy = NDArray._allocate, NDArray._from_numpy


def from_record(record: bytes) -> NDArray:
    """The array that `NDArray.__reduce__` pickled."""
    return made_by(lib.MXNDArrayLoadFromRawBytes, record, len(record))


from_record.__module__ = f"{__package__}.files"  # the name that stored pickles hold
