"""The gradients of a loss by a module's parameters, as values instead of in buffers."""

import functools
from collections.abc import Callable
from typing import Any

from .._native import lib
from .._numpy_arguments import exported
from .._outline import map_leaves
from ..autograd._linearize import gradients_of_number, one_number, result_and_aux
from ..autograd.modes import record, train_mode
from ._module import Module, by_first_names, exists


def value_and_grad(module: Module, loss: Callable[..., Any], has_aux: bool = False) -> Callable[..., Any]:
    """A function that gives `loss(*args)` and its gradients by the module's parameters, for an optimizer's `step`.

    `loss` is recorded in training mode. Gradient buffers stay as they are, and frozen parameters are left out. With
    `has_aux`, `loss` returns a pair, whose second item is only passed on: `(value, aux), gradients`.
    """

    @functools.wraps(loss)
    def wrapped(*args: Any, **kwargs: Any) -> Any:
        with record():
            result = loss(*args, **kwargs)
        value = one_number(result_and_aux(result, has_aux)[0])
        trainable = by_first_names(module._arrays_of_kind(lib.MXAG_PARAMETER))
        variables = {name: array for name, array in trainable.items() if exists(array)}
        with train_mode():
            slopes = gradients_of_number(value, list(variables.values()), keep=False)
        passed_on = map_leaves(functools.partial(exported, as_numpy=False), result)
        return passed_on, dict(zip(variables, slopes, strict=True))

    return wrapped
