"""One recorded call of a function, from which the function transforms take their derivatives."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np

from .._classic_habits import indexable, with_an_axis, with_classic_habits
from .._handles import follows_numpy
from .._native import lib
from .._numpy_arguments import exported, has_numpy, imported_data, imported_primal
from .._outline import Outline, filled, map_leaves, outline_of
from ..error import MXNetTypeError, MXNetValueError
from ..ndarray._backward import differentiate, flags, is_in_graph
from ..ndarray.ndarray import NDArray
from .gradients import as_variable, chosen_positions
from .modes import is_recording, is_training, record

ArgNums: TypeAlias = int | Sequence[int]


def arrays_in(tree: Any) -> list[NDArray]:
    """The NDArrays in nested lists, tuples and dicts, in order."""
    arrays: list[NDArray] = []
    outline_of(tree, arrays)
    return arrays


def gradients(
    heads: Sequence[NDArray], seeds: Sequence[NDArray], variables: list[NDArray], *, keep: bool = True
) -> list[NDArray]:
    """The gradient by each variable, recorded if the thread is recording. Where no head depends on one, it is 0."""
    live = [position for position, head in enumerate(heads) if is_in_graph(head)]
    if not live or not variables:  # with no variables, the library would fill the gradient buffers
        return [variable.detach().zeros_like() for variable in variables]
    options = flags(keep, is_recording(), is_training()) | lib.MXAG_ZEROS_IF_UNREACHED
    return differentiate([heads[i] for i in live], [seeds[i] for i in live], variables, options)


def gradients_of_number(number: NDArray, variables: list[NDArray], *, keep: bool) -> list[NDArray]:
    return gradients([number], [number.detach().ones_like()], variables, keep=keep)


def one_number(result: Any) -> NDArray:
    """A function's result, which must be one number."""
    if not isinstance(result, NDArray) or result.size != 1:
        found = f"shape {result.shape}" if isinstance(result, NDArray) else type(result).__name__
        raise MXNetValueError(f"expected the function to return one number, got {found}; sum it, or use jacobian")
    return result


def result_and_aux(returned: Any, has_aux: bool) -> tuple[Any, Any]:
    """What a function gave to be differentiated, and what it gave only to be passed on."""
    if has_aux and not (isinstance(returned, tuple | list) and len(returned) == 2):
        raise MXNetTypeError(f"has_aux: expected the function to return a pair, got {type(returned).__name__}")
    return tuple(returned) if has_aux else (returned, None)


def matching(tree: Any, model: Any, name: str) -> list[NDArray]:
    """The leaves of `tree` as NDArrays like those of `model`, which has the same structure."""
    if isinstance(model, dict):
        if not isinstance(tree, dict) or tree.keys() != model.keys():
            raise MXNetValueError(f"{name}: expected a dict with the keys {list(model)}")
        return [array for key in model for array in matching(tree[key], model[key], f"{name}[{key!r}]")]
    if isinstance(model, list | tuple):
        if not isinstance(tree, list | tuple) or len(tree) != len(model):
            raise MXNetValueError(f"{name}: expected a list or a tuple of {len(model)} items")
        return [array for i, item in enumerate(model) for array in matching(tree[i], item, f"{name}[{i}]")]
    if not isinstance(model, NDArray):
        return []
    array = imported_primal(tree)
    if {array.shape, model.shape} == {(), (1,)}:  # one number, under NumPy's rules and under the classic ones
        array = array.as_np_ndarray().reshape(model.shape)
    if array.shape != model.shape:
        raise MXNetValueError(f"{name}: expected shape {model.shape}, got {array.shape}")
    return [array.astype(model.dtype, copy=False)]


def as_argument(variable: Any) -> Any:
    """What the function gets. It may write to an `mx.np` array, and the derivative is still by the first values."""
    return variable._as_argument() if follows_numpy(variable) else variable


class FlatCall:
    """A call of a function, seen as a map from the arrays of its chosen arguments to those of its result."""

    def __init__(
        self,
        function: Callable[..., Any],
        args: Sequence[Any],
        kwargs: Any,
        argnums: ArgNums,
        has_aux: bool = False,
        classic_habits: bool = True,
    ) -> None:
        positions = [position % len(args) for position in chosen_positions(argnums, len(args))]
        if len(set(positions)) < len(positions):
            raise MXNetValueError(f"argnums: expected each position once, got {argnums}")
        self._given_numpy = not arrays_in([args[position] for position in positions])
        self._has_classic_habits = classic_habits and (self._given_numpy or has_numpy(args))
        if self._has_classic_habits:
            function = with_classic_habits(function)
        self._function, self._kwargs, self._has_aux = function, kwargs, has_aux
        self._positions, self._is_one_argument = positions, isinstance(argnums, int)
        self.input_shapes: list[tuple[int, ...]] = []
        self._arguments = [
            None if position in positions else map_leaves(imported_data, argument)
            for position, argument in enumerate(args)
        ]
        chosen = tuple(map_leaves(self._primal, args[position]) for position in positions)
        self.chosen = chosen[0] if self._is_one_argument else chosen
        self.primals: list[NDArray] = []
        self._input_outline = outline_of(self.chosen, self.primals)
        if not self.primals:
            raise MXNetValueError("expected at least one array or number to differentiate by, got none")
        self.result: Any = None
        self.aux: Any = None
        self.outputs: list[NDArray] = []
        self._output_outline: Outline = None

    def _primal(self, leaf: Any) -> NDArray:
        array: NDArray = imported_primal(leaf)
        self.input_shapes.append(np.shape(leaf))
        return array

    def evaluate(self, variables: Sequence[NDArray]) -> list[NDArray]:
        """Calls the function with these in the place of `primals`, keeps its result, and returns that one's arrays."""
        chosen, arguments = self.in_input_structure(list(map(as_argument, variables))), list(self._arguments)
        for position, argument in zip(self._positions, [chosen] if self._is_one_argument else chosen, strict=True):
            arguments[position] = argument
        self.result, self.aux = result_and_aux(self._function(*arguments, **self._kwargs), self._has_aux)
        self._output_outline = outline_of(self.result, self.outputs)
        if not self.outputs:
            raise MXNetTypeError(f"expected the function to return NDArrays, got {type(self.result).__name__}")
        return self.outputs

    def export(self, leaf: Any, shape: tuple[int, ...] | None = None) -> Any:
        """A result for the caller. One who chose NDArrays gets NDArrays, though the data may have been NumPy's."""
        if self._has_classic_habits and follows_numpy(leaf) and not any(map(follows_numpy, self.primals)):
            leaf = with_an_axis(leaf).as_nd_ndarray()
        return exported(leaf, self._given_numpy, shape)

    def export_result(self, leaf: Any, shape: tuple[int, ...] | None = None) -> Any:
        """`export` for what is shaped like the function's result, where version 0.1 gave one number an axis."""
        values = self.export(leaf, shape)
        return indexable(values) if self._has_classic_habits and isinstance(leaf, NDArray) else values

    def exported(self, tree: Any) -> Any:
        return map_leaves(self.export_result, tree)

    def like_inputs(self, arrays: Sequence[NDArray], leading: tuple[int, ...] | None = None) -> Any:
        """One array for each input, exported, in the structure of the chosen arguments."""
        shapes = ((leading or ()) + shape for shape in self.input_shapes)
        export = self.export if leading is None else self.export_result
        return self.in_input_structure(list(map(export, arrays, shapes)))

    def in_input_structure(self, items: Sequence[Any]) -> Any:
        return filled(self._input_outline, iter(items))

    def in_output_structure(self, items: Sequence[Any]) -> Any:
        return filled(self._output_outline, iter(items))


class Linearization(FlatCall):
    """Records the call on variables of its own, so that no enclosing derivative is confused with this one."""

    def __init__(
        self,
        function: Callable[..., Any],
        args: Sequence[Any],
        kwargs: Any,
        argnums: ArgNums,
        has_aux: bool = False,
        classic_habits: bool = True,
    ) -> None:
        super().__init__(function, args, kwargs, argnums, has_aux, classic_habits)
        nested = is_recording()
        self.inputs = [as_variable(primal, nested) for primal in self.primals]
        with record(is_training()):
            self.evaluate(self.inputs)

    def gradient(self, *, keep: bool = True) -> list[NDArray]:
        """The gradient of the result, which must be one number, by each input."""
        return gradients_of_number(one_number(self.result), self.inputs, keep=keep)
