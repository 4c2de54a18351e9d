"""The container for users' own models. The library names, freezes, prints, saves and loads what is in one; this module
only tells it which attributes hold arrays and modules."""

from __future__ import annotations

import copy
import functools
from collections.abc import Callable, Iterator, Mapping
from types import FunctionType
from typing import TYPE_CHECKING, Any

import numpy as np

from .._callbacks import check_callbacks
from .._handles import handles_of
from .._jit import before_each_call, jit
from .._native import CData, PathLike, decode, decode_all, encode, encode_all, encode_path, ffi, lib
from .._numpy_arguments import has_numpy, imported
from .._outline import map_leaves
from .._routes import LayerHolder
from .._segment import Transformed
from ..autograd._linearize import arrays_in
from ..error import MXNetTypeError, MXNetValueError, check
from ..ndarray import NDArray

if TYPE_CHECKING:
    from typing_extensions import Self


_CANNOT_COPY_WRAPPED = (
    "a {} inside a function such as checkpoint(module) cannot be copied; apply that function in forward instead"
)


def parameter(array: NDArray) -> NDArray:
    """Marks an array as a variable and returns it. As an attribute of a Module it is then trained, not just saved."""
    array.attach_grad()
    return array


def exists(array: NDArray) -> bool:
    """False until the first call, for an array of a layer that was not told its input's size."""
    return array.stype != "undefined"


def made_by(function: Any, *arguments: Any) -> tuple[CData, list[NDArray]]:
    """The module that a C function makes, and its own arrays."""
    module, count, arrays = ffi.new("MXAGModuleHandle *"), ffi.new("int *"), ffi.new("NDArrayHandle **")
    check(function(*arguments, module, count, arrays))
    return ffi.gc(module[0], lib.MXAGModuleFree), NDArray._wrap_all(arrays[0], count[0])


def listed_arrays(module: CData) -> list[tuple[str, int, CData]]:
    """The name, the kind and the handle of each array in the library's tree."""
    count, names = ffi.new("int *"), ffi.new("const char ***")
    kinds, handles = ffi.new("const int **"), ffi.new("const NDArrayHandle **")
    check(lib.MXAGModuleListArrays(module, count, names, kinds, handles))
    return [(name, kinds[0][i], handles[0][i]) for i, name in enumerate(decode_all(names[0], count[0]))]


def _wrapped_module(value: Any) -> Module | None:
    """The module inside a function such as `checkpoint(module)`, `jit(module)` or `functools.partial(module, ...)`."""
    inner = value
    while isinstance(inner, FunctionType | functools.partial):
        inner = inner.func if isinstance(inner, functools.partial) else getattr(inner, "__wrapped__", None)
    return inner if inner is not value and isinstance(inner, Module) else None


def members_in(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(value, Module | NDArray):
        yield name, value
    elif (inner := _wrapped_module(value)) is not None:
        yield name, inner
    elif isinstance(value, list | tuple | dict):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from members_in(f"{name}.{key}", item)


def by_first_names(arrays: dict[str, NDArray]) -> dict[str, NDArray]:
    first: dict[int, str] = {}
    return {name: array for name, array in arrays.items() if first.setdefault(id(array), name) == name}


def _replaced(value: Any, arrays: dict[int, Any], copies: dict[int, Module]) -> Any:
    """A copy of the modules and containers in `value`, with other arrays in the place of those that have these ids."""
    if isinstance(value, Module):
        if id(value) not in copies:
            twin = copies[id(value)] = object.__new__(type(value))
            vars(twin).update(_replaced(vars(value), arrays, copies), _compiled=None)
        return copies[id(value)]
    if (inner := _wrapped_module(value)) is not None and any(id(x) in arrays for x in inner.state_dict().values()):
        raise MXNetTypeError(_CANNOT_COPY_WRAPPED.format(type(inner).__name__))
    if not isinstance(value, list | tuple | dict):
        return arrays.get(id(value), value)
    items = dict(value.items() if isinstance(value, dict) else enumerate(value))
    changed = {key: new for key, item in items.items() if (new := _replaced(item, arrays, copies)) is not item}
    if isinstance(value, tuple):
        return getattr(value, "_make", type(value))((items | changed).values()) if changed else value
    container = copy.copy(value) if changed or type(value) in (list, dict) else value
    for key, item in changed.items():
        container[key] = item
    return container


def _holds_layers(value: Any) -> bool:
    items = value.values() if isinstance(value, dict) else value if isinstance(value, list | tuple) else (value,)
    return any(map(callable, items))


class _Version:
    """A module gets a new one when it gains or loses a layer, so that jit, which watches it, captures again.

    Watching the arrays would not do: a layer such as ReLU has none.
    """

    def be_watched(self) -> None:
        """Does nothing. jit watches the owner of each method that `before_each_call` is given."""


class Module(LayerHolder):
    """A model, or a part of one. A subclass keeps layers and arrays as attributes, and defines `forward`.

    Attributes may also be lists, tuples and dicts of those. One whose name starts with an underscore is left out.
    """

    _compiled: Callable[..., Any] | None = None
    _mode: bool | None = None

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} has no forward method")

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if has_numpy((args, kwargs)):
            args, kwargs = map_leaves(imported, (args, kwargs))
        before_each_call(self._version.be_watched)
        return self._compiled(self, *args, **kwargs) if self._compiled else self.forward(*args, **kwargs)

    @functools.cached_property
    def _version(self) -> _Version:
        return _Version()

    def _renew_version(self) -> None:
        vars(self)["_version"] = _Version()
        before_each_call(self._version.be_watched)  # `forward` itself may assign, while it is being captured

    def __setattr__(self, name: str, value: Any) -> None:
        old = vars(self).get(name)
        is_first_array = old is None and isinstance(value, NDArray)  # jit itself notices when one replaces another
        if value is not old and (is_first_array or _holds_layers(old) or _holds_layers(value)):
            self._renew_version()
        super().__setattr__(name, value)

    def __delattr__(self, name: str) -> None:
        super().__delattr__(name)
        self._renew_version()

    def compile(self) -> Self:
        """Has calls run as one compiled graph from now on, as `mx.jit` does."""
        forward = type(self).forward

        @functools.wraps(forward)
        def watched(module: Self, /, *args: Any, **kwargs: Any) -> Any:
            before_each_call(module._version.be_watched)
            return forward(module, *args, **kwargs)

        self._compiled = jit(watched)
        return self

    # ---- The library's view of it ----

    @functools.cached_property
    def _module(self) -> CData:
        return made_by(lib.MXAGModuleCreate, b"Module", 1, encode_all(["title"]), encode_all([type(self).__name__]))[0]

    def _members(self) -> dict[str, Any]:
        public = ((name, value) for name, value in vars(self).items() if not name.startswith("_"))
        return {path: member for name, value in public for path, member in members_in(name, value)}

    def _send_members(self, found: dict[CData, NDArray] | None = None, outer: tuple[int, ...] = ()) -> CData:
        """Attributes change without notice, so each use of the whole tree starts here. Returns the module's handle."""
        if id(self) in outer:
            raise MXNetValueError(f"a {type(self).__name__} contains itself; start that attribute's name with _")
        members = self._members()
        arrays = {name: member for name, member in members.items() if not isinstance(member, Module)}
        children = {
            name: member._send_members(found, (*outer, id(self)))
            for name, member in members.items()
            if name not in arrays
        }
        handles = handles_of(list(arrays.values()), "arrays")
        if found is not None:
            found.update(zip(handles, arrays.values(), strict=True))
        own = (len(arrays), encode_all(arrays), handles)
        check(lib.MXAGModuleSetMembers(self._module, *own, len(children), encode_all(children), [*children.values()]))
        return self._module

    def _arrays_of_kind(self, *kinds: int) -> dict[str, NDArray]:
        found: dict[CData, NDArray] = {}
        listed = listed_arrays(self._send_members(found))
        return {name: found[handle] for name, kind, handle in listed if kind in kinds}

    # ---- Arrays ----

    def parameters(self) -> dict[str, NDArray]:
        """The parameters by name, frozen ones too, as an optimizer takes them. A shared one has its first name."""
        return by_first_names(self._arrays_of_kind(lib.MXAG_PARAMETER, lib.MXAG_FROZEN_PARAMETER))

    def state_dict(self) -> dict[str, NDArray]:
        """All the arrays by name, states such as running means too. They are the module's own, not copies."""
        return self._arrays_of_kind(lib.MXAG_PARAMETER, lib.MXAG_FROZEN_PARAMETER, lib.MXAG_STATE)

    def with_arrays(self, arrays: Mapping[str, NDArray]) -> Self:
        """A twin that computes with these arrays in the place of those that have their names, for the transforms."""
        own = self.state_dict()
        if unknown := [name for name in arrays if name not in own]:
            raise MXNetValueError(f"arrays: expected names from state_dict(), got {', '.join(unknown)}")
        twin: Self = _replaced(self, {id(own[name]): array for name, array in arrays.items()}, {})
        return twin

    def freeze(self, pattern: str = "*") -> Self:
        """Stops the gradients of the parameters whose names match the pattern, in which * stands for any text."""
        check(lib.MXAGModuleFreeze(self._send_members(), encode(pattern), 1))
        return self

    def unfreeze(self, pattern: str = "*") -> Self:
        """The inverse of `freeze`."""
        check(lib.MXAGModuleFreeze(self._send_members(), encode(pattern), 0))
        return self

    # ---- Training or predicting ----

    def train(self, mode: bool | None = True) -> Self:
        """Fixes the mode of this module and of those in it. None has them follow `autograd.is_training()` again."""
        check(
            lib.MXAGModuleSetMode(self._send_members(), lib.MXAG_MODULE_FOLLOWS_THREAD if mode is None else bool(mode))
        )
        for module in self.modules():
            module._mode = mode
        return self

    def eval(self) -> Self:
        """`train(False)`."""
        return self.train(False)

    @property
    def training(self) -> bool:
        """Whether a call would train now."""
        flag = ffi.new("int *")
        check(lib.MXAGModuleIsTraining(self._module, flag))
        return bool(flag[0])

    def modules(self) -> Iterator[Module]:
        """This module, and all those in it."""
        yield self
        for member in self._members().values():
            if isinstance(member, Module):
                yield from member.modules()

    def summary(self) -> str:
        """A line for each module and array, and the count of parameters. `print(module)` shows it."""
        text = ffi.new("const char **")
        check(lib.MXAGModuleSummary(self._send_members(), text))
        return decode(text[0])

    def __repr__(self) -> str:
        return self.summary()

    # ---- Files ----

    def save(self, fname: PathLike) -> None:
        """Saves `state_dict()` atomically: as safetensors if the name ends in .safetensors, and else as .params."""
        check(lib.MXAGModuleSave(self._send_members(), encode_path(fname)))

    def load(self, fname: PathLike, strict: bool = True) -> str:
        """Copies a file's arrays into the module's. If any is misshapen, missing or extra, it changes nothing, and the
        error lists them. Without `strict`, the missing and extra ones are only described in the result."""
        skipped = ffi.new("const char **")
        check(lib.MXAGModuleLoad(self._send_members(), encode_path(fname), bool(strict), skipped))
        return decode(skipped[0])

    def load_state_dict(self, state: Mapping[str, Any], strict: bool = True) -> str:
        """`load` from named arrays: ours, or any that NumPy can read, such as those of PyTorch's state_dict()."""
        arrays = [x if isinstance(x, NDArray) else NDArray._from_numpy(np.asarray(x), None) for x in state.values()]
        given, skipped = (len(arrays), encode_all(state), handles_of(arrays, "state")), ffi.new("const char **")
        check(lib.MXAGModuleLoadArrays(self._send_members(), *given, bool(strict), skipped))
        return decode(skipped[0])

    def export(self, prefix: PathLike, *examples: Any, epoch: int = 0, **named_examples: Any) -> None:
        """Saves the forward pass, as it predicts, in PREFIX-symbol.json and PREFIX-0000.params.

        The examples are the call's arrays. One that is given by position is called "data", or "data0", "data1"...
        """
        names = ["data"] if len(examples) == 1 else [f"data{i}" for i in range(len(examples))]
        given = list(map(imported, [*examples, *named_examples.values()]))
        handles = handles_of(given, "examples")

        def forward(arrays: list[NDArray]) -> list[NDArray]:
            named = dict(zip(named_examples, arrays[len(examples) :], strict=True))
            return arrays_in(self.forward(*arrays[: len(examples)], **named))

        segment = Transformed(forward, given)
        inputs = (len(handles), encode_all([*names, *named_examples]), handles)
        check_callbacks(
            lib.MXAGModuleExport(self._send_members(), encode_path(prefix), epoch, *inputs, *segment.callback)
        )

    # ---- Copies and pickles. A copy of an array is no variable, so these mark the parameters again ----

    def __getstate__(self) -> dict[str, Any]:
        arrays = self.state_dict().values()
        unmade = [id(x) for x in arrays if not exists(x)]
        if len(set(unmade)) < len(unmade):
            raise MXNetValueError("a copy would untie weights that do not exist yet; call the module once first")
        _replaced(self, {id(x): x for x in arrays}, {})  # refuses a module that a copy would share
        own = {id(member) for member in self._members().values()}
        kinds = {"write": lib.MXAG_PARAMETER, "null": lib.MXAG_FROZEN_PARAMETER}
        marks = [(x, word) for word, kind in kinds.items() for x in self._arrays_of_kind(kind).values() if id(x) in own]
        attributes = {name: value for name, value in vars(self).items() if name not in ("_module", "_version")}
        return attributes | {"_compiled": self._compiled is not None, "_marks": marks}

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        vars(self).update(attributes, _compiled=None)
        for array, request in vars(self).pop("_marks"):
            array.attach_grad(request)
        if self._mode is not None:  # the modules in it are not listed yet, and so keep their own modes
            check(lib.MXAGModuleSetMode(self._module, self._mode))
        if attributes["_compiled"]:
            self.compile()
