"""A process that is killed during a save, or that exits with live handles, does no harm."""

import os
import resource
import signal
import subprocess
import sys

import pytest
from resources import limited, start_child

import mxautograd as mx


@pytest.mark.parametrize("save", [lambda path: mx.nd.save(path, mx.nd.ones(10_000)), mx.sym.var("x" * 10_000).save])
def test_a_kill_during_a_save_leaves_the_old_file(tmp_path, save):
    def die_while_writing():
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
        with limited(resource.RLIMIT_CORE, 0), limited(resource.RLIMIT_FSIZE, 1000):
            save(tmp_path / "a")

    (tmp_path / "a").write_bytes(b"old")
    assert os.waitstatus_to_exitcode(os.waitpid(start_child(die_while_writing), 0)[1]) == -signal.SIGXFSZ
    assert (tmp_path / "a").read_bytes() == b"old"


LEAVE_EVERYTHING_ALIVE = """
import mxautograd as mx

class Twice(mx.autograd.Function):
    def forward(self, x):
        return 2 * x

    backward = forward

x, early = mx.nd.ones(1 << 20), mx.nd.ones(1)
x.attach_grad()
symbol = mx.sym.exp(mx.sym.var("x"))
executor, cycle = symbol.simple_bind(mx.cpu(), x=(2,)), []
with mx.autograd.record():
    cycle += [cycle, Twice()(mx.nd.CachedOp(symbol)(x))]
assert mx._native.lib.MXNotifyShutdown() == 0
del early
"""


def test_exiting_with_live_handles_is_quiet():
    ended = subprocess.run([sys.executable, "-c", LEAVE_EVERYTHING_ALIVE], capture_output=True)
    assert (ended.returncode, ended.stdout, ended.stderr) == (0, b"", b"")
