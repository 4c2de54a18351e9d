"""A class for each of the library's layers and losses. `make python-stubs` writes their types."""

from ._library_modules import Layer, Loss, PairedState
from ._table import LayerInfo, layer_table


def _class_of(info: LayerInfo) -> type:
    base = Loss if info.name.endswith("Loss") else PairedState if "c_0" in info.inputs else Layer
    attributes = {"_type": info.name, "_option_names": frozenset(option.name for option in info.options)}
    return type(info.name, (base,), attributes | {"__doc__": info.docstring(), "__module__": __package__})


_CLASSES = {info.name: _class_of(info) for info in layer_table()}
globals().update(_CLASSES)
__all__ = list(_CLASSES)
