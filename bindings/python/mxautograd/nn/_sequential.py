"""Layers in a row."""

from collections.abc import Callable, Iterator
from typing import Any

from ..error import MXNetTypeError, MXNetValueError
from ._module import Module, members_in


class Sequential(Module):
    """Passes its input through modules, or any functions, in turn. They are called "0", "1"... or by their keywords."""

    def __init__(self, *layers: Callable[..., Any], **named_layers: Callable[..., Any]) -> None:
        self._layers: dict[str, Callable[..., Any]] = {}
        for name, layer in [*enumerate(layers), *named_layers.items()]:
            if str(name) in self._layers:
                raise MXNetValueError(f"layer {name}: expected each name once, got it as a position and as a keyword")
            self[str(name)] = layer

    def _members(self) -> dict[str, Any]:
        return dict(pair for item in self._layers.items() for pair in members_in(*item)) | super()._members()

    def forward(self, x: Any) -> Any:
        for layer in self._layers.values():
            x = layer(x)
        return x

    def __len__(self) -> int:
        return len(self._layers)

    def __iter__(self) -> Iterator[Any]:
        return iter(self._layers.values())

    def __getitem__(self, key: int | str | slice) -> Any:
        if isinstance(key, slice):
            return Sequential(**dict(list(self._layers.items())[key]))
        return self._layers[key if isinstance(key, str) else list(self._layers)[key]]

    def __setitem__(self, key: int | str, layer: Callable[..., Any]) -> None:
        if not callable(layer) or isinstance(layer, type):
            raise MXNetTypeError(f"layer {key}: expected a Module or a function, got {layer!r}")
        self._layers = self._layers | {key if isinstance(key, str) else list(self._layers)[key]: layer}
        self._renew_version()
