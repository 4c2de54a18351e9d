"""The calls that NDArray's gradient methods share with `mx.autograd` and the optimizers."""

from __future__ import annotations

from collections.abc import Sequence
from threading import get_ident
from typing import Any, TypeAlias

from .._callbacks import check_callbacks, raised_in_callback
from .._handles import Array, handles_of
from .._native import NULL, ffi, lib
from ..error import MXNetValueError, check

Arrays: TypeAlias = Array | Sequence[Array]
HeadGradients: TypeAlias = Array | Sequence[Array | None] | None

GRAD_REQUESTS = {"null": lib.MXAG_GRAD_NULL, "write": lib.MXAG_GRAD_WRITE, "add": lib.MXAG_GRAD_ADD}


def _require_one_each(name: str, given: Sequence[object], expected: Sequence[object], per: str) -> None:
    if len(given) != len(expected):
        raise MXNetValueError(f"{name}: expected one for each of the {len(expected)} {per}, got {len(given)}")


def request_code(request: str) -> int:
    """The library's code for a `grad_req`."""
    if request not in GRAD_REQUESTS:
        raise MXNetValueError(f"grad_req: expected one of {', '.join(GRAD_REQUESTS)}, got {request!r}")
    return int(GRAD_REQUESTS[request])


def mark_variables(variables: Arrays, gradients: Arrays, grad_reqs: str | Sequence[str] = "write") -> None:
    """Makes arrays variables, with no history, whose gradients backward puts in the given buffers.

    A request is "write", "add" or "null". Give one for all the variables, or one each.
    """
    handles, buffers = handles_of(variables, "variables"), handles_of(gradients, "gradients")
    requests = [grad_reqs] * len(handles) if isinstance(grad_reqs, str) else grad_reqs
    _require_one_each("gradients", buffers, handles, "variables")
    _require_one_each("grad_reqs", requests, handles, "variables")
    check(lib.MXAutogradMarkVariables(len(handles), handles, [request_code(name) for name in requests], buffers))


def is_in_graph(array: Array) -> bool:
    """Whether a gradient could flow back from the array."""
    answer = ffi.new("bool *")
    check(lib.MXAGIsInGraph(array._handle, answer))
    return bool(answer[0])


def gradient_status(array: Array) -> tuple[int, int]:
    """The library's codes for a variable's request, and for whether its buffer holds anything for a step."""
    codes = ffi.new("int[2]")
    check(lib.MXAGGetGradStatus(array._handle, codes, codes + 1))
    return codes[0], codes[1]


def flags(retain_graph: bool | None, create_graph: bool, train_mode: bool) -> int:
    """The flags of MXAGAutogradBackward."""
    return (
        (lib.MXAG_RETAIN_GRAPH if retain_graph else 0)
        | (lib.MXAG_CREATE_GRAPH if create_graph else 0)
        | (lib.MXAG_TRAINING if train_mode else 0)
    )


def differentiate(heads: Arrays, head_grads: HeadGradients, variables: Arrays, options: int) -> list[Any]:
    """Runs backward, and returns the gradients of `variables`; with none, it fills the gradient buffers."""
    head_handles, wanted = handles_of(heads, "heads"), handles_of(variables, "variables")
    seeds = NULL
    if head_grads is not None:
        seeds = handles_of(head_grads, "head_grads", optional=True)
        _require_one_each("head_grads", seeds, head_handles, "heads")
    results = ffi.new("NDArrayHandle **")
    raised_in_callback.pop(get_ident(), None)  # left by a backward that a ctypes client ran
    status = lib.MXAGAutogradBackward(len(head_handles), head_handles, seeds, len(wanted), wanted, options, results)
    made = ffi.unpack(results[0], len(wanted)) if wanted and not status else []
    listed = [variables] if isinstance(variables, Array) else variables
    gradients = [variable._wrap(handle) for variable, handle in zip(listed, made, strict=False)]
    check_callbacks(status)
    return gradients
