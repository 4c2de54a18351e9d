"""Modules whose forward pass is in the library: layers, losses and loaded checkpoints."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from .._handles import follows_numpy, handles_of
from .._native import NULL, CData, PathLike, decode_all, encode, encode_all, encode_path, ffi, lib
from .._signature import value_text
from ..error import MXNetTypeError, check
from ..ndarray import NDArray
from ._module import Module, exists, listed_arrays, made_by


class _LibraryModule(Module):
    """Its arrays are attributes, as in `layer.weight`. Assigning another array, to tie two weights, takes effect."""

    _arrays: dict[str, NDArray]

    def _adopt(self, module: CData, arrays: list[NDArray]) -> None:
        names = [name for name, _, _ in listed_arrays(module)]
        vars(self).update(_module=module, _arrays=dict(zip(names, arrays, strict=True)))

    def _members(self) -> dict[str, Any]:
        return self._arrays | super()._members()

    def __getattr__(self, name: str) -> Any:
        if name not in vars(self).get("_arrays", ()):
            raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")
        return self._arrays[name]

    def __setattr__(self, name: str, value: Any) -> None:
        if name not in vars(self).get("_arrays", ()):
            super().__setattr__(name, value)
            return
        handles_of([value], name)
        self._arrays[name] = value

    @property
    def input_names(self) -> list[str]:
        """In the order in which a call takes them."""
        count, names = ffi.new("int *"), ffi.new("const char ***")
        check(lib.MXAGModuleListInputs(self._module, count, names))
        return decode_all(names[0], count[0])

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        inputs = [*args, *kwargs.values()]
        keys = [NULL] * len(args) + encode_all(kwargs)
        own = [array._handle for array in self._arrays.values()]
        count, handles = ffi.new("int *"), ffi.new("NDArrayHandle **")
        given = handles_of(inputs, "inputs", optional=True)
        status = lib.MXAGModuleCall(self._module, len(given), keys, given, len(own), own, count, handles)
        kind = type(inputs[0]) if inputs and follows_numpy(inputs[0]) else NDArray
        outputs = [] if status else kind._wrap_all(handles[0], count[0])
        check(status)
        return outputs[0] if len(outputs) == 1 else tuple(outputs)


def _option_text(name: str | None, value: Any) -> str:
    return str(np.dtype(value)) if name == "dtype" else value_text(value)


class Layer(_LibraryModule):
    """A row of the library's table of layers and losses. `mx.nn` has a subclass for each."""

    _type: str
    _option_names: frozenset[str]

    def __init__(self, *args: Any, **options: Any) -> None:
        self._options = (args, options)
        self._adopt(*self._create())

    def __setattr__(self, name: str, value: Any) -> None:
        """A subclass may note an option before it calls `__init__`. Afterwards, assigning one would have no effect."""
        if name in self._option_names and name not in vars(self).get("_arrays", (name,)):
            raise AttributeError(f"{name}: the options of a {self._type} are fixed when it is made; make a new one")
        super().__setattr__(name, value)

    def _create(self) -> tuple[CData, list[NDArray]]:
        args, options = self._options
        texts = [_option_text(None, value) for value in args] + [_option_text(*item) for item in options.items()]
        keys = [NULL] * len(args) + encode_all(options)
        return made_by(lib.MXAGModuleCreate, encode(self._type), len(texts), keys, encode_all(texts))

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        marks = [mark for mark in state["_marks"] if exists(mark[0])]
        made = {name: x for name, x in self._arrays.items() if exists(x)}
        frozen = [
            name for name in self._arrays_of_kind(lib.MXAG_FROZEN_PARAMETER) if name in self._arrays.keys() - made
        ]
        return state | {"_marks": marks, "_arrays": made, "_starts_frozen": frozen}

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        vars(self)["_options"] = attributes["_options"]
        self._adopt(*self._create())
        super().__setstate__(attributes | {"_arrays": self._arrays | attributes["_arrays"]})
        for name in vars(self).pop("_starts_frozen"):
            self.freeze(name)


class Loss(Layer):
    """The library gives a reduced loss the classic shape (1,), where NumPy's rules call for ()."""

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        loss = super().forward(*args, **kwargs)
        positional, named = self._options
        return loss.reshape(()) if follows_numpy(loss) and "none" not in (*positional, *named.values()) else loss


class PairedState(Layer):
    """An LSTM takes and gives its state and its cell as a pair, as PyTorch's does."""

    def forward(self, x: Any, state: tuple[Any, Any] | None = None, **kwargs: Any) -> Any:
        if not isinstance(state, tuple | list | None):
            raise MXNetTypeError(f"state: expected a pair (h_0, c_0), got {type(state).__name__}")
        output, *last = super().forward(x, *(state or ()), **kwargs)
        return output, tuple(last)


class Checkpoint(_LibraryModule):
    """What `load_checkpoint` returns."""

    def __init__(self, prefix: PathLike, epoch: int, inputs: Sequence[str], outputs: Sequence[str]) -> None:
        taken, given = ([names] if isinstance(names, str) else list(names) for names in (inputs, outputs))
        names = (len(taken), encode_all(taken), len(given), encode_all(given))
        self._adopt(*made_by(lib.MXAGModuleLoadCheckpoint, encode_path(prefix), epoch, *names))

    def __getstate__(self) -> dict[str, Any]:
        raise MXNetTypeError(
            "a loaded checkpoint cannot be copied or pickled; load it again, and then its state_dict()"
        )


def load_checkpoint(
    prefix: PathLike, epoch: int = 0, *, inputs: Sequence[str] = (), outputs: Sequence[str] = ()
) -> Checkpoint:
    """PREFIX-symbol.json and PREFIX-0007.params (for epoch 7) as a compiled Module, to predict with or to train on.

    A loss head such as SoftmaxOutput becomes the plain function that it predicts with, and takes no label. `inputs`
    names the inputs in the order of a call; by default they are the variables that the file lacks. `outputs` picks
    nodes in place of the graph's own outputs, such as the scores before a softmax.
    """
    return Checkpoint(prefix, epoch, inputs, outputs)
