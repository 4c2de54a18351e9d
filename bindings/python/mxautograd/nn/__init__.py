"""Layers, losses and models. Names, layouts, defaults and initialisers are PyTorch's; docs/layers.md has the rest."""

from . import layers
from ._gradients import value_and_grad
from ._library_modules import Checkpoint, Layer, load_checkpoint
from ._module import Module, parameter
from ._sequential import Sequential
from .layers import *  # noqa: F403 (the library's table has the names)

__all__ = ["Checkpoint", "Layer", "Module", "Sequential", "load_checkpoint", "parameter", "value_and_grad"]
__all__ += layers.__all__
