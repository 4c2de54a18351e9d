"""Differentiating what was recorded, and functions."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from .._native import lib
from ..error import MXNetTypeError, MXNetValueError
from ..ndarray._backward import Arrays, HeadGradients, differentiate, flags
from ..ndarray.ndarray import NDArray
from .modes import is_recording, record

ArgNum: TypeAlias = int | Sequence[int] | None


def backward(
    heads: Arrays,
    head_grads: HeadGradients = None,
    retain_graph: bool = False,
    train_mode: bool = True,
    create_graph: bool = False,
) -> None:
    """Puts the gradients of the heads in the buffers of the variables behind them.

    `head_grads` weighs each head; None, for all or for one, means ones. The graph is freed on the way unless
    `retain_graph` is set. `create_graph` keeps it and records this pass too, so that each `x.grad` can be
    differentiated. `train_mode` reaches custom functions; operators use the mode of their forward pass.
    """
    differentiate(heads, head_grads, (), flags(retain_graph, create_graph, train_mode))


def compute_gradient(outputs: Arrays) -> None:
    """`backward` with its defaults, under its original name."""
    backward(outputs)


def gradients_of_arrays(
    heads: Arrays,
    variables: Arrays,
    head_grads: HeadGradients = None,
    retain_graph: bool | None = None,
    create_graph: bool = False,
    train_mode: bool = True,
) -> list[NDArray]:
    """`grad` of recorded arrays."""
    if isinstance(variables, list | tuple) and not variables:
        raise MXNetValueError("variables: expected at least one array, got none")
    return differentiate(heads, head_grads, variables, flags(retain_graph, create_graph, train_mode))


def chosen_positions(argnum: ArgNum, count: int) -> Sequence[int]:
    positions = range(count) if argnum is None else [argnum] if isinstance(argnum, int) else argnum
    if not positions or not all(-count <= position < count for position in positions):
        raise MXNetValueError(f"argnum: expected some of the {count} positional arguments, got {argnum}")
    return positions


def as_variable(argument: NDArray, nested: bool) -> NDArray:
    """A stand-in, so that the caller's array stays as it is and other uses of it are not differentiated."""
    variable = argument.zeros_like().detach() if nested else argument.detach()
    variable.attach_grad()
    # Within an outer recording, the difference is in a graph and also keeps whatever history the argument has. Adding
    # the zeros would turn -0.0 into 0.0.
    return argument - variable if nested else variable


def grad_and_loss(func: Callable[..., Any], argnum: ArgNum = None) -> Callable[..., tuple[list[NDArray], Any]]:
    """A function that takes `func`'s arguments, and returns a list of gradients and `func`'s result.

    `argnum` picks the positional arguments to differentiate; the default is all of them. Called while recording, it
    is recorded too, so such functions nest.
    """

    @functools.wraps(func)
    def wrapped(*args: Any, **kwargs: Any) -> tuple[list[NDArray], Any]:
        positions, arguments, nested = chosen_positions(argnum, len(args)), list(args), is_recording()
        for position in positions:
            if not isinstance(args[position], NDArray):
                raise MXNetTypeError(f"argument {position}: expected an NDArray, got {type(args[position]).__name__}")
            arguments[position] = as_variable(args[position], nested)
        with record():
            result = func(*arguments, **kwargs)
        options = flags(None, nested, True) | lib.MXAG_ZEROS_IF_UNREACHED
        return differentiate(result, None, [arguments[position] for position in positions], options), result

    return wrapped
