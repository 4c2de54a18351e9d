"""The Symbol type."""

from __future__ import annotations

import functools
import operator
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from numpy.typing import DTypeLike

from .. import executor
from .._handles import NUMBER_TYPES, Number, Shape
from .._namespace import Wrapper, add_fluent_methods
from .._native import PathLike, decode, encode, encode_path, ffi, lib
from .._symbol_handles import SymbolBase, handles_of
from .._text import printable
from ..context import Context, current_context
from ..error import MXNetIndexError, MXNetTypeError, MXNetValueError, MXNetWarning, check
from ..ndarray.ndarray import NDArray
from . import _inference
from ._fluent import FluentMethods
from ._wrappers import make_wrapper

_NAMES_IN_A_WARNING = 10


def _binary(on_symbols: str | None, on_number: str) -> Callable[[Symbol, Symbol | Number], Symbol]:
    def method(self: Symbol, other: Any) -> Any:
        if on_symbols and isinstance(other, Symbol):
            return wrapper(on_symbols)(self, other)
        return wrapper(on_number)(self, scalar=other) if isinstance(other, NUMBER_TYPES) else NotImplemented

    return method


class Symbol(SymbolBase, FluentMethods):
    """Some outputs of a graph of operators. Start one with `mx.sym.var`, or load one with `mx.sym.load`.

    Arithmetic on two Symbols does not broadcast, which lets shapes be inferred backwards through it; the `broadcast_`
    operators do. `Symbol(handle)` takes over a handle that a ctypes client got from the library.
    """

    __slots__ = ()
    __array_ufunc__ = None

    def __repr__(self) -> str:
        name = self.name
        if name is None:
            name = f"group [{', '.join(str(output.name) for output in self)}]"
        return f"<Symbol {printable(name)}>"

    def __bool__(self) -> bool:
        raise MXNetTypeError("a Symbol has no truth value: it holds no values, and == makes a new Symbol")

    # ---- Names and attributes ----

    def _optional_text(self, function: Any, *arguments: Any) -> str | None:
        text, found = ffi.new("const char **"), ffi.new("int *")
        check(function(self._handle, *arguments, text, found))
        return decode(text[0]) if found[0] else None

    def _text(self, function: Any) -> str:
        text = ffi.new("const char **")
        check(function(self._handle, text))
        return decode(text[0])

    def _pairs(self, function: Any) -> Iterator[tuple[str, str]]:
        texts = self._texts(function, per_item=2)
        return zip(texts[::2], texts[1::2], strict=True)

    @property
    def name(self) -> str | None:
        """The name of the node that gives the outputs. None for a group of several."""
        return self._optional_text(lib.MXSymbolGetName)

    def attr(self, key: str) -> str | None:
        """One of that node's attributes or parameters, if it has it."""
        return self._optional_text(lib.MXSymbolGetAttr, encode(key))

    def list_attr(self) -> dict[str, str]:
        """All of that node's attributes and parameters."""
        return dict(self._pairs(lib.MXSymbolListAttrShallow))

    def attr_dict(self) -> dict[str, dict[str, str]]:
        """The attributes of every node in the graph that has any, by the node's name."""
        nodes: dict[str, dict[str, str]] = {}
        for path, value in self._pairs(lib.MXSymbolListAttr):
            node, _, key = path.rpartition("$")
            nodes.setdefault(node, {})[key] = value
        return nodes

    def _set_attr(self, **attributes: str) -> None:
        for key, value in attributes.items():
            check(lib.MXSymbolSetAttr(self._handle, encode(key), encode(value)))

    def debug_str(self) -> str:
        """A listing of the graph."""
        return self._text(lib.MXSymbolPrint)

    # ---- Parts ----

    def __iter__(self) -> Iterator[Symbol]:
        return (self[position] for position in range(len(self)))

    def __getitem__(self, index: int | str | slice) -> Symbol:
        """An output by position or name, or a group of outputs by a slice."""
        if isinstance(index, slice):
            return group([self[position] for position in range(len(self))[index]])
        position, count = self._position_of(index) if isinstance(index, str) else operator.index(index), len(self)
        if not -count <= position < count:
            raise MXNetIndexError(f"index: expected one from {-count} to {count - 1}, got {position}")
        return made_by(lib.MXSymbolGetOutput, self._handle, position % count)

    def _position_of(self, name: str) -> int:
        names = self.list_outputs()
        if names.count(name) != 1:
            raise MXNetValueError(f"index: expected the name of one output, but {names.count(name)} are named {name!r}")
        return names.index(name)

    def get_internals(self) -> Symbol:
        """A group of every variable and every operator's outputs: `net.get_internals()["fc1_output"]`."""
        return made_by(lib.MXSymbolGetInternals, self._handle)

    def get_children(self) -> Symbol | None:
        """A group of the inputs of the nodes that give the outputs. None for a variable."""
        children = made_by(lib.MXSymbolGetChildren, self._handle)
        return children if len(children) else None

    # ---- Composing and copying ----

    def __call__(self, /, *, name: str | None = None, **replacements: Symbol) -> Symbol:
        """A copy in which Symbols replace the variables that the keywords name."""
        result = self.__copy__()
        result._compose(name, (), replacements)
        return result

    def __copy__(self) -> Symbol:
        return made_by(lib.MXSymbolCopy, self._handle)

    def __deepcopy__(self, memo: dict[int, object]) -> Symbol:
        return self.__copy__()

    # ---- Inference ----

    def _if_complete(self, inferred: _inference.Inferred, complete: bool, what: str) -> _inference.Inferred:
        if complete:
            return inferred
        unknown = [
            name
            for name, found in zip(self.list_arguments(), inferred[0], strict=True)
            if not found or (isinstance(found, tuple) and min(found) <= 0)
        ]
        names = ", ".join(unknown[:_NAMES_IN_A_WARNING]) + ", ..." * (len(unknown) > _NAMES_IN_A_WARNING)
        warnings.warn(f"cannot infer the {what} of {names or 'every node'}", MXNetWarning, stacklevel=3)
        return None, None, None

    def infer_shape(self, /, *args: Shape | None, **kwargs: Shape | None) -> _inference.Inferred:
        """Lists of the shapes of the arguments, the outputs and the auxiliary states, from those of some inputs.

        A size of 0 is unknown. If some shape does not follow, it warns and gives three Nones.
        """
        return self._if_complete(*_inference.shapes(self._handle, args, kwargs), "shape")

    def infer_shape_partial(self, /, *args: Shape | None, **kwargs: Shape | None) -> _inference.Inferred:
        """`infer_shape`, with () for an unknown shape and 0 for an unknown size."""
        return _inference.shapes(self._handle, args, kwargs)[0]

    def infer_type(self, /, *args: DTypeLike | None, **kwargs: DTypeLike | None) -> _inference.Inferred:
        """`infer_shape` for dtypes."""
        return self._if_complete(*_inference.dtypes(self._handle, args, kwargs), "dtype")

    def infer_type_partial(self, /, *args: DTypeLike | None, **kwargs: DTypeLike | None) -> _inference.Inferred:
        """`infer_type`, with None for an unknown dtype."""
        return _inference.dtypes(self._handle, args, kwargs)[0]

    # ---- Running ----

    def bind(
        self,
        ctx: Context,
        args: executor.Arrays,
        args_grad: executor.Arrays | None = None,
        grad_req: executor.Requests = "write",
        aux_states: executor.Arrays | None = None,
        group2ctx: Mapping[str, Context] | None = None,
        shared_exec: executor.Executor | None = None,
    ) -> executor.Executor:
        """An Executor over the given arrays, which come as lists or by name.

        An argument that `args_grad` lacks gets no gradient. `grad_req` is "write", "add" or "null": one for all, a list
        or a dict. `group2ctx` has no effect. Executors that share keep the saved values of one forward pass in all.
        """
        return executor.bind(self, ctx, args, args_grad, grad_req, aux_states, shared_exec)

    def simple_bind(
        self,
        ctx: Context,
        grad_req: executor.Requests = "write",
        type_dict: Mapping[str, DTypeLike] | None = None,
        stype_dict: Mapping[str, str] | None = None,
        group2ctx: Mapping[str, Context] | None = None,
        shared_arg_names: Sequence[str] | None = None,
        shared_exec: executor.Executor | None = None,
        shared_buffer: dict[str, NDArray] | None = None,
        **shapes: Shape,
    ) -> executor.Executor:
        """An Executor over new arrays of zeros, whose shapes and dtypes follow from those given.

        The auxiliary states and the arguments in `shared_arg_names` are those of `shared_exec`. The other arguments
        are cut from the arrays in `shared_buffer`, which gains those that it lacks.
        """
        if any(stype != "default" for stype in (stype_dict or {}).values()):
            raise MXNetValueError(f"stype_dict: expected 'default' for every argument, got {stype_dict}")
        sharing = executor.Sharing(shared_exec, shared_arg_names or (), shared_buffer)
        return executor.simple_bind(self, ctx, grad_req, shapes, type_dict or {}, sharing)

    def eval(self, /, ctx: Context | None = None, **arrays: NDArray) -> list[NDArray]:
        """The outputs for these arguments."""
        return self.bind(ctx or current_context(), arrays).forward()

    # ---- Saving ----

    def _for_saving(self, remove_amp_cast: bool) -> Symbol:
        return made_by(lib.MXSymbolRemoveAmpCast, self._handle) if remove_amp_cast else self

    def tojson(self, remove_amp_cast: bool = True) -> str:
        """The graph as MXNet's JSON, by default without the casts of mixed-precision training."""
        return self._for_saving(remove_amp_cast)._text(lib.MXSymbolSaveToJSON)

    def save(self, fname: PathLike, remove_amp_cast: bool = True) -> None:
        """Writes that JSON to a file. If it fails, an existing file is left as it was."""
        saved = self._for_saving(remove_amp_cast)
        check(lib.MXSymbolSaveToFile(saved._handle, encode_path(fname)))

    def __reduce__(self) -> tuple[Any, ...]:
        return load_json, (self.tojson(remove_amp_cast=False),)

    # ---- Operators ----

    def reshape(self, shape: Shape, reverse: bool = False, **kwargs: Any) -> Symbol:
        """`mx.sym.reshape`."""
        result: Symbol = wrapper("reshape")(self, shape=shape, **({"reverse": True} if reverse else {}), **kwargs)
        return result

    def astype(self, dtype: DTypeLike, **kwargs: Any) -> Symbol:
        """`mx.sym.cast`."""
        result: Symbol = wrapper("cast")(self, dtype=dtype, **kwargs)
        return result

    __add__ = __radd__ = _binary("_Plus", "_PlusScalar")
    __sub__ = _binary("_Minus", "_MinusScalar")
    __rsub__ = _binary(None, "_RMinusScalar")
    __mul__ = __rmul__ = _binary("_Mul", "_MulScalar")
    __truediv__ = _binary("_Div", "_DivScalar")
    __rtruediv__ = _binary(None, "_RDivScalar")
    __mod__ = _binary("_Mod", "_ModScalar")
    __rmod__ = _binary(None, "_RModScalar")
    __pow__ = _binary("_Power", "_PowerScalar")
    __rpow__ = _binary(None, "_rpower_scalar")
    __eq__ = _binary("_equal", "_equal_scalar")  # type: ignore[assignment]
    __ne__ = _binary("_not_equal", "_not_equal_scalar")  # type: ignore[assignment]
    __lt__ = _binary("_lesser", "_lesser_scalar")
    __le__ = _binary("_lesser_equal", "_lesser_equal_scalar")
    __gt__ = _binary("_greater", "_greater_scalar")
    __ge__ = _binary("_greater_equal", "_greater_equal_scalar")
    __hash__ = object.__hash__

    def __neg__(self) -> Symbol:
        return self * -1.0

    def __abs__(self) -> Symbol:
        result: Symbol = wrapper("abs")(self)
        return result


made_by = Symbol._made_by


@functools.cache
def wrapper(name: str) -> Wrapper:
    """The function for the operator with this name or alias."""
    return make_wrapper(Symbol, name)


add_fluent_methods(FluentMethods, wrapper)


def group(symbols: Sequence[Symbol]) -> Symbol:
    """One Symbol with the outputs of all of these."""
    members = {f"symbols[{position}]": member for position, member in enumerate(symbols)}
    return made_by(lib.MXSymbolCreateGroup, len(members), handles_of(members))


def load_json(json_str: str) -> Symbol:
    """The Symbol that `tojson`, or any version of MXNet, wrote."""
    return made_by(lib.MXSymbolCreateFromJSON, encode(json_str))
