"""The two flags of each thread or task. Recording builds the graph; training mode steers Dropout and BatchNorm."""

from .._eager import ModeScope as ModeScope
from .._eager import set_mode as _set_mode
from .._native import lib
from . import _task_modes  # noqa: F401

_RECORDING: int = lib.MXAG_RECORDING
_TRAINING: int = lib.MXAG_TRAINING
_BOTH = _RECORDING | _TRAINING


def record(train_mode: bool = True) -> ModeScope:
    """A scope in which operators are recorded for backward."""
    return ModeScope(_BOTH, _BOTH if train_mode else _RECORDING)


def pause(train_mode: bool = False) -> ModeScope:
    """A scope in which nothing is recorded."""
    return ModeScope(_BOTH, _TRAINING if train_mode else 0)


def train_mode() -> ModeScope:
    """A scope in training mode. Recording stays as it is."""
    return ModeScope(_TRAINING, _TRAINING)


def predict_mode() -> ModeScope:
    """A scope outside training mode. Recording stays as it is."""
    return ModeScope(_TRAINING, 0)


def is_recording() -> bool:
    """Whether this thread is recording."""
    return bool(_set_mode(0, 0) & _RECORDING)


def is_training() -> bool:
    """Whether this thread is in training mode."""
    return bool(_set_mode(0, 0) & _TRAINING)


def set_recording(is_recording: bool) -> bool:
    """Switches recording, and returns its previous state."""
    return bool(_set_mode(_RECORDING, _RECORDING if is_recording else 0) & _RECORDING)


def set_training(train_mode: bool) -> bool:
    """Switches training mode alone, and returns its previous state."""
    return bool(_set_mode(_TRAINING, _TRAINING if train_mode else 0) & _TRAINING)


# ---- The original API, in which training and recording are one state ----


def set_is_training(is_train: bool) -> bool:
    """Switches training mode and recording together, and returns whether the thread was recording."""
    return bool(_set_mode(_BOTH, _BOTH if is_train else 0) & _RECORDING)


class TrainingStateScope(ModeScope):
    """A scope with training mode and recording both on or both off."""

    __slots__ = ()

    def __init__(self, enter_state: bool) -> None:
        super().__init__(_BOTH, _BOTH if enter_state else 0)


def train_section() -> TrainingStateScope:
    """A scope that records, in training mode."""
    return TrainingStateScope(True)


def test_section() -> TrainingStateScope:
    """A scope that neither records nor trains."""
    return TrainingStateScope(False)


# pytest would collect it from any test module that imports it.
test_section.__test__ = False  # type: ignore[attr-defined]
