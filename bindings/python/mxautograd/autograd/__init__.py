"""Automatic differentiation of any order: MXNet's original API and its later one, side by side."""

from ..ndarray._backward import mark_variables
from .checking import detect_anomaly, gradcheck
from .checkpointing import checkpoint
from .function import Function
from .gradients import backward, compute_gradient, grad_and_loss
from .modes import (
    TrainingStateScope,
    is_recording,
    is_training,
    pause,
    predict_mode,
    record,
    set_is_training,
    set_recording,
    set_training,
    test_section,
    train_mode,
    train_section,
)
from .recording import get_symbol
from .transforms import grad, hessian, hvp, jacfwd, jacobian, jacrev, jvp, value_and_grad, vjp

__all__ = [
    "Function",
    "TrainingStateScope",
    "backward",
    "checkpoint",
    "compute_gradient",
    "detect_anomaly",
    "get_symbol",
    "grad",
    "grad_and_loss",
    "gradcheck",
    "hessian",
    "hvp",
    "is_recording",
    "is_training",
    "jacfwd",
    "jacobian",
    "jacrev",
    "jvp",
    "mark_variables",
    "pause",
    "predict_mode",
    "record",
    "set_is_training",
    "set_recording",
    "set_training",
    "test_section",
    "train_mode",
    "train_section",
    "value_and_grad",
    "vjp",
]
