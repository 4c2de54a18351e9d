"""Derivatives as functions.

An argument is an array, a number, or nested lists, tuples and dicts of them. The function gets `mx.np` arrays for
NumPy's, and runs in the caller's training mode. If the chosen arguments hold no array of ours, the results are NumPy's.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any, overload

from .._callbacks import check_callbacks
from .._classic_habits import allows_classic_habits
from .._handles import follows_numpy, handles_of
from .._native import CData, ffi, lib
from .._segment import Transformed, wrapped_like
from ..error import MXNetTypeError
from ..ndarray._backward import Arrays, HeadGradients
from ..ndarray.ndarray import NDArray
from ._linearize import ArgNums, FlatCall, Linearization, gradients, matching, one_number
from .gradients import ArgNum, chosen_positions, grad_and_loss, gradients_of_arrays
from .modes import is_training, record

AnyFunction = Callable[..., Any]


def value_and_grad(fun: AnyFunction, argnums: ArgNums = 0, has_aux: bool = False) -> AnyFunction:
    """A function that returns `fun`'s one number and its gradient, which is shaped like the chosen argument.

    A sequence of `argnums` gives a tuple of gradients. With `has_aux`, `fun` returns a pair, whose second item is only
    passed on: `(value, aux), gradient`.
    """

    @functools.wraps(fun)
    def wrapped(*args: Any, **kwargs: Any) -> tuple[Any, Any]:
        call = Linearization(fun, args, kwargs, argnums, has_aux)
        gradient, value = call.like_inputs(call.gradient(keep=False)), call.export(call.result, ())
        return (value, call.exported(call.aux)) if has_aux else value, gradient

    return wrapped


def _is_classic(argument: Any) -> bool:
    return isinstance(argument, NDArray) and (not follows_numpy(argument) or allows_classic_habits())


def _gradient_function(
    func: AnyFunction, argnum: ArgNum = None, *, argnums: ArgNums | None = None, has_aux: bool = False
) -> AnyFunction:
    with_loss = grad_and_loss(func, argnum)
    chosen = argnums if argnums is not None else 0 if argnum is None else argnum

    @functools.wraps(func)
    def wrapped(*args: Any, **kwargs: Any) -> Any:
        if argnums is None and not has_aux and all(_is_classic(args[i]) for i in chosen_positions(argnum, len(args))):
            return with_loss(*args, **kwargs)[0]
        call = Linearization(func, args, kwargs, chosen, has_aux, classic_habits=False)
        gradient = call.like_inputs(call.gradient(keep=False))
        return (gradient, call.exported(call.aux)) if has_aux else gradient

    return wrapped


@overload
def grad(
    heads: Arrays,
    variables: Arrays,
    head_grads: HeadGradients = None,
    retain_graph: bool | None = None,
    create_graph: bool = False,
    train_mode: bool = True,
) -> list[NDArray]: ...
@overload
def grad(
    func: AnyFunction, argnum: ArgNum = None, *, argnums: ArgNums | None = None, has_aux: bool = False
) -> AnyFunction: ...
def grad(*args: Any, **kwargs: Any) -> Any:
    """The gradients of recorded arrays, or the gradient of a function.

    `grad(heads, variables, head_grads=None, retain_graph=None, create_graph=False, train_mode=True)` returns a list,
    even for one variable, and leaves every `.grad` alone. A variable is any recorded array that the heads reach. The
    other arguments are those of `backward`.

    `grad(func, argnums=0, has_aux=False)` is `value_and_grad` without the value. But without those keywords, and
    called with `mx.nd` arrays alone, `grad(func, argnum=None)` is MXNet's: `grad_and_loss` without the loss, a list.
    """
    of_function = callable(args[0]) if args else "func" in kwargs
    return _gradient_function(*args, **kwargs) if of_function else gradients_of_arrays(*args, **kwargs)


def vjp(fun: AnyFunction, *primals: Any, has_aux: bool = False) -> tuple[Any, ...]:
    """`fun(*primals)`, and a function from a cotangent like that result to a tuple with one for each primal.

    With `has_aux`, `fun` returns a pair, and its second item comes third.
    """
    call = Linearization(fun, primals, {}, range(len(primals)), has_aux)

    def pull_back(cotangent: Any) -> Any:
        return call.like_inputs(gradients(call.outputs, matching(cotangent, call.result, "cotangent"), call.inputs))

    pair = call.exported(call.result), pull_back
    return (*pair, call.exported(call.aux)) if has_aux else pair


def jvp(fun: AnyFunction, primals: Sequence[Any], tangents: Sequence[Any], has_aux: bool = False) -> tuple[Any, ...]:
    """`fun(*primals)` and its derivative along `tangents`. With `has_aux`, `fun`'s second result comes third."""
    if not isinstance(primals, list | tuple):
        raise MXNetTypeError(f"primals: expected a tuple of arguments, got {type(primals).__name__}")
    call = FlatCall(fun, primals, {}, range(len(primals)), has_aux)
    directions = matching(tangents, call.chosen, "tangents")
    function, count = Transformed(call.evaluate, call.primals), ffi.new("int *")
    lists = ffi.new("NDArrayHandle *[2]")
    check_callbacks(
        lib.MXAGJvp(*function.inputs, handles_of(directions, "tangents"), *function.callback, count, lists, lists + 1)
    )
    outputs, slopes = (wrapped_like(call.outputs, handles) for handles in lists)
    pair = call.in_output_structure(outputs), call.in_output_structure(slopes)
    return tuple(call.exported((*pair, call.aux) if has_aux else pair))


def _rows_of_blocks(call: FlatCall, blocks: CData, shapes: list[tuple[int, ...]]) -> list[Any]:
    """For each leading shape, the next block of each input, in the structure of the chosen arguments."""
    rows = [wrapped_like(call.primals, blocks + row * len(call.primals)) for row in range(len(shapes))]
    return list(map(call.like_inputs, rows, shapes))


def _jacobian_in(mode: int, fun: AnyFunction, argnums: ArgNums, has_aux: bool) -> AnyFunction:
    @functools.wraps(fun)
    def wrapped(*args: Any, **kwargs: Any) -> Any:
        call = FlatCall(fun, args, kwargs, argnums, has_aux)
        function, blocks = Transformed(call.evaluate, call.primals), ffi.new("NDArrayHandle **")
        check_callbacks(lib.MXAGJacobian(*function.inputs, *function.callback, mode, ffi.new("int *"), blocks))
        result = call.in_output_structure(_rows_of_blocks(call, blocks[0], [output.shape for output in call.outputs]))
        return (result, call.exported(call.aux)) if has_aux else result

    return wrapped


def jacobian(fun: AnyFunction, argnums: ArgNums = 0, has_aux: bool = False) -> AnyFunction:
    """A function that returns the derivative of each element of `fun`'s result, in shape `result.shape + x.shape`.

    Containers nest with the result's outermost. With `has_aux` it returns `jacobian, aux`. It works as `jacfwd` if
    the arguments have fewer elements than the result, and otherwise as `jacrev`.
    """
    return _jacobian_in(lib.MXAG_CHEAPER_MODE, fun, argnums, has_aux)


def jacfwd(fun: AnyFunction, argnums: ArgNums = 0, has_aux: bool = False) -> AnyFunction:
    """`jacobian` in forward mode, whose cost grows with the number of elements in the arguments."""
    return _jacobian_in(lib.MXAG_FORWARD_MODE, fun, argnums, has_aux)


def jacrev(fun: AnyFunction, argnums: ArgNums = 0, has_aux: bool = False) -> AnyFunction:
    """`jacobian` in reverse mode, whose cost grows with the number of elements in the result."""
    return _jacobian_in(lib.MXAG_REVERSE_MODE, fun, argnums, has_aux)


def hessian(fun: AnyFunction, argnums: ArgNums = 0) -> AnyFunction:
    """A function that returns the second derivatives of `fun`'s one number, in shape `x.shape + x.shape`."""

    @functools.wraps(fun)
    def wrapped(*args: Any, **kwargs: Any) -> Any:
        call = FlatCall(fun, args, kwargs, argnums)

        def evaluate(variables: list[Any]) -> list[Any]:
            call.evaluate(variables)
            return [one_number(call.result)]

        function, blocks = Transformed(evaluate, call.primals), ffi.new("NDArrayHandle **")
        check_callbacks(lib.MXAGHessian(*function.inputs, *function.callback, blocks))
        return call.in_input_structure(_rows_of_blocks(call, blocks[0], call.input_shapes))

    return wrapped


def hvp(fun: AnyFunction, argnums: ArgNums = 0) -> AnyFunction:
    """A function of `fun`'s arguments and then a vector, that returns the Hessian times it, at a gradient's cost."""

    @functools.wraps(fun)
    def wrapped(*args_and_vector: Any, **kwargs: Any) -> Any:
        call = Linearization(fun, args_and_vector[:-1], kwargs, argnums)
        directions = matching(args_and_vector[-1], call.chosen, "vector")
        with record(is_training()):
            slopes = call.gradient()
        return call.like_inputs(gradients(slopes, directions, call.inputs))

    return wrapped
