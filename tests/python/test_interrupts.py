"""Ctrl-C reaches the program as KeyboardInterrupt, wherever it falls, and leaves the thread as it found it.

Python raises it between two of its own instructions. A profile function does the same here, in each place in turn.
"""

import itertools
import sys

import pytest

import mxautograd as mx
from mxautograd import autograd, nd
from mxautograd._native import lib

pytestmark = pytest.mark.filterwarnings("error::pytest.PytestUnraisableExceptionWarning")


class Sine(autograd.Function):
    def forward(self, x):
        self.save_for_backward(x)
        return x.sin()

    def backward(self, g):
        return g * self.saved_tensors[0].cos()


def differentiate(function):
    x = nd.ones(2)
    x.attach_grad()
    with autograd.record():
        y = function(x)
    y.backward()
    return x.grad.asnumpy().tolist()


def interrupted_at(position, work):
    """Interrupts as that Python function starts or that C function returns. False if the work ends before."""
    events = itertools.count()

    def profile(frame, event, _argument):
        is_ours = frame.f_globals["__name__"].startswith("mxautograd") and not frame.f_code.co_name.startswith("<gen")
        if is_ours and event in ("call", "c_return") and next(events) == position:
            raise KeyboardInterrupt

    sys.setprofile(profile)
    try:
        work()
    except KeyboardInterrupt:
        return True
    finally:
        sys.setprofile(None)
    assert next(events) <= position, "the interrupt was lost"
    return False


@pytest.mark.parametrize(
    "function",
    [lambda x: Sine()(x), autograd.checkpoint(nd.sin), lambda x: mx.jit(nd.sin)(x)],
    ids=["function", "checkpoint", "jit"],
)
def test_an_interrupt_anywhere(function):
    expected = differentiate(function)
    for position in itertools.count():
        if not interrupted_at(position, lambda: differentiate(function)):
            break
        assert not (autograd.is_recording() or autograd.is_training() or lib.MXAGIsCapturing())
        assert differentiate(function) == expected
    assert position > 20
