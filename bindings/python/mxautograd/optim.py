"""The library's optimizers. Perl's and C#'s are the same ones, and read and write the same state files."""

import abc
import dataclasses
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeAlias

from . import ndarray as nd
from ._handles import handles_of
from ._jit import before_each_call
from ._native import NULL, PathLike, decode_all, encode, encode_all, ffi, lib
from .autograd import mark_variables, pause
from .error import MXNetError, MXNetValueError, check
from .ndarray import NDArray
from .ndarray._backward import gradient_status
from .ndarray.ndarray import wrap, wrap_all

__all__ = ["SGD", "Adam", "AdamW", "Group", "Optimizer", "Schedule", "named"]

Parameters: TypeAlias = NDArray | Iterable[NDArray] | Mapping[str, NDArray]

_NO_CLIPPING = -1.0


@dataclasses.dataclass(frozen=True)
class Schedule:
    """A factor for the learning rate that follows from the count of steps. It first rises to 1 over `warmup_steps`.

    "linear" and "cosine" then reach `final_factor` after `total_steps` in all. "step" multiplies it by `gamma` every
    `step_size` steps and at each of `milestones`, and "exponential" at every step. The others are "inverse_sqrt" and
    "constant".
    """

    decay: str
    total_steps: int = 0
    warmup_steps: int = 0
    final_factor: float = 0
    gamma: float = 0.1
    step_size: int = 0
    milestones: Sequence[int] = ()


@dataclasses.dataclass(frozen=True)
class Group:
    """Settings for the parameters whose names match a pattern, in which * stands for any text. Later groups win."""

    pattern: str
    rate_factor: float | None = None
    weight_decay: float | None = None


def named(parameters: Parameters) -> dict[str, NDArray]:
    """Arrays by their names, or else by their positions."""
    listed = [parameters] if isinstance(parameters, NDArray) else parameters
    result = {str(key): array for key, array in (listed.items() if isinstance(listed, Mapping) else enumerate(listed))}
    handles_of(list(result.values()), "parameters")
    return result


def _marking_of(parameter: NDArray) -> tuple[str, str, NDArray | None]:
    """What makes a copy of a parameter the same variable: its request, its buffer's stype, and values that matter."""
    request, status = gradient_status(parameter)
    is_pending = status == lib.MXAG_GRADIENT_NEW or request == lib.MXAG_GRAD_ADD
    word = {lib.MXAG_GRAD_NULL: "null", lib.MXAG_GRAD_ADD: "add"}.get(request, "write")
    return word, parameter.grad.stype, parameter.grad.detach() if is_pending else None


class Optimizer(abc.ABC):
    """Updates a list or a dict of arrays from their gradient buffers. An array that has no buffer gets one.

    `clip_norm` scales the gradients down to that joint Euclidean norm, and `clip_value` then bounds each element.
    The settings and `parameters` may be changed between steps.
    """

    # The arrays that it keeps for each parameter.
    slots: tuple[str, ...] = ()

    # The library's name for the rule, and the attributes that are its settings there.
    _rule = "custom"
    _setting_names: tuple[str, ...] = ("learning_rate", "weight_decay", "clip_norm", "clip_value")

    _library_schedule: Schedule | None = None
    _library_groups: tuple[Group, ...] = ()

    # The attributes as they were last sent, and the arrays, which are kept so that no other takes one of their ids.
    _sent: tuple[Any, list[NDArray]] = (None, [])

    def __init__(
        self,
        parameters: Parameters,
        learning_rate: float,
        weight_decay: float = 0,
        clip_norm: float | None = None,
        clip_value: float | None = None,
        *,
        schedule: Schedule | None = None,
        groups: Iterable[Group] = (),
    ) -> None:
        self._library_schedule, self._library_groups = schedule, tuple(groups)
        self.learning_rate = learning_rate
        self.weight_decay = weight_decay
        self.clip_norm = clip_norm
        self.clip_value = clip_value
        self.parameters = named(parameters)
        self._create()

    def _create(self) -> None:
        slots = encode_all(self.slots) if self._has_own_update() else None
        handle = ffi.new("MXAGOptimizerHandle *")
        check(lib.MXAGOptimizerCreate(encode(self._rule), len(slots or ()), NULL if slots is None else slots, handle))
        self._optimizer_handle = ffi.gc(handle[0], lib.MXAGOptimizerFree)
        self._send_attributes()
        self._send_rates(self._library_schedule, self._library_groups)
        for parameter in self.parameters.values():
            if parameter.grad is None and parameter.stype != "undefined":  # a layer marks those that it has yet to make
                parameter.attach_grad()

    def _send_rates(self, schedule: Schedule | None, groups: tuple[Group, ...]) -> None:
        factors = [math.nan if group.rate_factor is None else group.rate_factor for group in groups]
        decays = [math.nan if group.weight_decay is None else group.weight_decay for group in groups]
        patterns = encode_all(group.pattern for group in groups)
        check(lib.MXAGOptimizerSetGroups(self._optimizer_handle, len(groups), patterns, factors, decays))
        options = vars(schedule) | {"milestones": tuple(map(int, schedule.milestones))} if schedule else {}
        texts = encode_all(map(str, options.values()))
        check(lib.MXAGOptimizerSetSchedule(self._optimizer_handle, len(options), encode_all(options), texts))
        self._library_schedule, self._library_groups = schedule, groups

    def set_schedule(self, schedule: Schedule | None) -> None:
        """Replaces the schedule. It counts from the optimizer's first step, not from this call."""
        self._send_attributes()
        self._send_rates(schedule, self._library_groups)

    def set_groups(self, groups: Iterable[Group]) -> None:
        """Replaces the groups."""
        self._send_attributes()
        self._send_rates(self._library_schedule, tuple(groups))

    @property
    def scheduled_rate(self) -> float:
        """The learning rate of the next step."""
        self._send_attributes()
        rate = ffi.new("double *")
        check(lib.MXAGOptimizerGetRate(self._optimizer_handle, rate))
        return float(rate[0])

    def _has_own_update(self) -> bool:
        """Whether a subclass has replaced the library's rule, or the names of its slots."""
        is_inherited = getattr(self._update, "__func__", None) is _BuiltIn._update
        return not is_inherited or type(self).slots not in (Optimizer.slots, Adam.slots)

    def _send(self, name: str, value: float | None) -> None:
        number: Any = math.inf if value is None and name.startswith("clip_") else value
        check(lib.MXAGOptimizerSet(self._optimizer_handle, encode(name), number))

    def _send_attributes(self) -> None:
        """Assignment is not the only way to change them: `parameters` is a dict, and a setting may be a property."""
        arrays, settings = list(self.parameters.values()), [getattr(self, name) for name in self._setting_names]
        attributes = (settings, list(self.parameters), list(map(id, arrays)))
        if lib.MXAGIsCapturing():
            before_each_call(self._send_attributes)
        elif attributes == self._sent[0]:
            return
        self._sent = (None, [])
        for name, value in zip(self._setting_names, settings, strict=True):
            self._send(name, value)
        handles = handles_of(arrays, "parameters")
        names = encode_all(map(str, self.parameters))
        check(lib.MXAGOptimizerSetParameters(self._optimizer_handle, len(handles), names, handles))
        if not lib.MXAGIsCapturing():
            self._sent = (attributes, arrays)

    def _read(self, name: str) -> float:
        value = ffi.new("double *")
        check(lib.MXAGOptimizerGet(self._optimizer_handle, encode(name), value))
        return float(value[0])

    def __setattr__(self, name: str, value: Any) -> None:
        if name in self._setting_names and "_optimizer_handle" in vars(self):
            if lib.MXAGIsCapturing():  # even to its present value, which the library takes for no change
                raise MXNetError(f"{name}: a captured function cannot change a setting; change it between calls")
            self._send(name, value)
        super().__setattr__(name, value)

    @property
    def steps(self) -> int:
        """How many steps have been taken."""
        return int(self._read("step"))

    @steps.setter
    def steps(self, count: int) -> None:
        self._send("step", count)

    @abc.abstractmethod
    def _update(self, *arrays: NDArray, **settings: Any) -> None:
        """Takes a weight, its gradient and its slots, and the parameters that all update operators share."""

    def step(self, gradients: Parameters | None = None) -> None:
        """Updates the parameters in place, and leaves their gradients as they are. It is never recorded.

        A frozen parameter is left alone, and so is one that has got no gradient since the last step. `gradients`, as
        `value_and_grad` returns them, take the place of the buffers. A dict may leave parameters out.
        """
        self._send_attributes()
        if gradients is not None:
            self._step_from(named(gradients), is_complete=not isinstance(gradients, Mapping))
        elif self._has_own_update():
            self._step_with_own_update()
        else:
            check(lib.MXAGOptimizerStep(self._optimizer_handle, 0, NULL))

    def _step_from(self, gradients: dict[str, NDArray], is_complete: bool) -> None:
        if self._has_own_update():
            raise MXNetError("gradients: not supported for an optimizer with an update of its own; write them to .grad")
        names = list(map(str, self.parameters))
        if unknown := [] if is_complete else sorted(gradients.keys() - set(names)):
            raise MXNetValueError(f"gradients: expected the names of parameters, got {', '.join(unknown)}")
        listed = list(gradients.values()) if is_complete else [gradients.get(name) for name in names]
        handles = handles_of(listed, "gradients", optional=True)
        check(lib.MXAGOptimizerStep(self._optimizer_handle, len(handles), ffi.new("NDArrayHandle[]", handles)))

    def _step_with_own_update(self) -> None:
        rescale, count, handles = ffi.new("double *"), ffi.new("int *"), ffi.new("NDArrayHandle **")
        check(lib.MXAGOptimizerBeginStep(self._optimizer_handle, rescale, count, handles))
        complete = False
        try:
            arrays = [wrap(handle) if handle else None for handle in ffi.unpack(handles[0], count[0])]
            bound = _NO_CLIPPING if self.clip_value is None else self.clip_value
            shared = {"wd": self.weight_decay, "rescale_grad": rescale[0], "clip_gradient": bound}
            width = 1 + len(self.slots)
            with pause():
                for position, weight in enumerate(self.parameters.values()):
                    if given := [x for x in arrays[position * width : (position + 1) * width] if x is not None]:
                        self._update(weight, *given, out=weight, **shared)
            complete = True
        finally:
            check(lib.MXAGOptimizerEndStep(self._optimizer_handle, complete))

    def zero_grad(self) -> None:
        """Clears the gradient buffers. Those with the request "add" need it; for others it discards a gradient."""
        self._send_attributes()
        check(lib.MXAGOptimizerZeroGrad(self._optimizer_handle))

    @property
    def _state(self) -> dict[str, NDArray]:
        """The saved layout, in which the slots are views of the library's own."""
        self._send_attributes()
        count, keys, handles = ffi.new("int *"), ffi.new("const char ***"), ffi.new("NDArrayHandle **")
        check(lib.MXAGOptimizerGetState(self._optimizer_handle, 0, NULL, count, keys, handles))
        return dict(zip(decode_all(keys[0], count[0]), wrap_all(handles[0], count[0]), strict=True))

    def state_dict(self) -> dict[str, NDArray]:
        """Copies of "step", "learning_rate" and, as "SLOT:NAME", the running averages."""
        return {name: array.copy() for name, array in self._state.items()}

    def _load_state(self, state: dict[str, NDArray]) -> None:
        self._send_attributes()
        handles = handles_of(list(state.values()), "state")
        check(lib.MXAGOptimizerSetState(self._optimizer_handle, 0, NULL, len(state), encode_all(state), handles))
        self._sent = (None, [])

    def load_state_dict(self, state: Mapping[str, NDArray]) -> None:
        """With the same settings and weights, training then goes on bit for bit. What does not fit changes nothing."""
        if not isinstance(state, Mapping):
            raise MXNetValueError(f"state: expected named arrays, got a {type(state).__name__}")
        self._load_state(named(state))
        self.learning_rate = self._read("learning_rate")

    def save(self, fname: PathLike) -> None:
        """Saves `state_dict()` as a .params file, atomically."""
        nd.save(fname, self.state_dict())

    def load(self, fname: PathLike) -> None:
        """The inverse of `save`."""
        self.load_state_dict(nd.load(fname))

    def __getstate__(self) -> dict[str, Any]:
        attributes = {name: value for name, value in vars(self).items() if name not in ("_optimizer_handle", "_sent")}
        markings = {name: _marking_of(array) for name, array in self.parameters.items() if array.grad is not None}
        return attributes | {"steps": self.steps, "_state": self._state, "_markings": markings}

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        """Pickles exist that have no "_markings", and whose "_state" holds the slots alone."""
        vars(self).update(attributes)
        steps, state, markings = (vars(self).pop(name, {}) for name in ("steps", "_state", "_markings"))
        for name, (request, stype, gradient) in markings.items():
            if (parameter := self.parameters[name]).grad is not None:
                continue
            if gradient is None:
                parameter.attach_grad(request, stype)
            else:
                mark_variables(parameter, gradient, request)
        self._create()
        self.steps = steps
        own = self._state
        wanted = own.keys() | {f"step:{name}" for name in self.parameters}
        self._load_state(own | {key: array for key, array in state.items() if key in wanted})


class _BuiltIn(Optimizer):
    """An optimizer whose rule is in the library. A step calls `_update` only if a subclass has replaced it."""

    def _update(self, *arrays: NDArray, **settings: Any) -> None:
        self._apply_rule(arrays, **settings)

    def _apply_rule(
        self,
        arrays: tuple[NDArray, ...],
        out: NDArray,
        wd: float = 0,
        rescale_grad: float = 1,
        clip_gradient: float = _NO_CLIPPING,
        lazy_update: bool = True,
    ) -> None:
        terms = (wd, rescale_grad, clip_gradient, lazy_update, *handles_of(out, "out"))
        check(lib.MXAGOptimizerUpdate(self._optimizer_handle, len(arrays), handles_of(arrays, "arrays"), *terms))


class SGD(_BuiltIn):
    """Gradient descent. With momentum, `velocity = momentum * velocity - learning_rate * gradient` is the step."""

    _rule = "sgd"
    _setting_names = (*Optimizer._setting_names, "momentum")

    def __init__(
        self, parameters: Parameters, learning_rate: float = 0.01, momentum: float = 0, **options: Any
    ) -> None:
        self.momentum = momentum
        self.slots = ("velocity",) if momentum else ()
        super().__init__(parameters, learning_rate, **options)


class Adam(_BuiltIn):
    """Adam (Kingma and Ba, 2015). Weight decay is added to the gradient, before `clip_value` applies."""

    slots = ("mean", "variance")
    _rule = "adam"
    _setting_names = (*Optimizer._setting_names, "beta1", "beta2", "epsilon")

    def __init__(
        self,
        parameters: Parameters,
        learning_rate: float = 0.001,
        beta1: float = 0.9,
        beta2: float = 0.999,
        epsilon: float = 1e-8,
        **options: Any,
    ) -> None:
        self.beta1, self.beta2, self.epsilon = beta1, beta2, epsilon
        super().__init__(parameters, learning_rate, **options)

    def _corrected(self, rate: float) -> dict[str, Any]:
        """For a subclass that calls `adam_update` itself: its parameters, with the averages' bias corrected."""
        numbers = ffi.new("double[2]")
        check(lib.MXAGOptimizerCorrectBias(self._optimizer_handle, rate, numbers, numbers + 1))
        return {"lr": numbers[0], "epsilon": numbers[1], "beta1": self.beta1, "beta2": self.beta2}


class AdamW(Adam):
    """Adam whose weight decay shrinks the weights and stays out of the averages (Loshchilov and Hutter, 2019)."""

    _rule = "adamw"

    def __init__(self, parameters: Parameters, *args: float, weight_decay: float = 0.01, **options: Any) -> None:
        super().__init__(parameters, *args, weight_decay=weight_decay, **options)
