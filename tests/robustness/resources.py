"""Limits on what the library may use, and child processes in which a test may break things."""

import os
import resource
import traceback
import warnings
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def limited(kind, limit):
    previous = resource.getrlimit(kind)
    resource.setrlimit(kind, (limit, previous[1]))
    try:
        yield
    finally:
        resource.setrlimit(kind, previous)


def memory_cap(more_bytes):
    """Counts from the present address space, of which a sanitizer reserves terabytes."""
    pages = int(Path("/proc/self/statm").read_text().split()[0])
    return limited(resource.RLIMIT_AS, pages * resource.getpagesize() + more_bytes)


def start_child(function):
    """Calls `function` in a forked process, where it may change or break anything. Returns the process's id."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)
        child = os.fork()
    if child == 0:
        try:
            function()
        except BaseException:
            os.write(2, traceback.format_exc().encode())
            os._exit(1)
        os._exit(0)
    return child


def run_in_child(function):
    assert os.waitstatus_to_exitcode(os.waitpid(start_child(function), 0)[1]) == 0, "see the child's stderr"
