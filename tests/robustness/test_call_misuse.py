"""Every function in the header, with each argument spoiled in turn: it is refused, and nothing has changed."""

import re

import pytest
from header import functions
from resources import run_in_child
from valid_calls import KINDS, MAY_BE_NULL, Call, World, operator, valid_arguments

from array_checks import status
from mxautograd._native import NULL, decode, ffi, lib

CANNOT_FAIL = ("MXAGAutogradSetMode", "MXAGKeepWarning", "MXAGSetAnomalyMode")
FUNCTIONS = {name: f for name, f in functions().items() if f.parameters and name not in CANNOT_FAIL}
COUNT = r"[vo]?num(_\w+)?|\w*ndim|(param_|nd_file_)?size|\w*len"
OPERATOR_KINDS = ("OpHandle", "AtomicSymbolCreator")


def bad_handles(world, good):
    for kind in KINDS:
        yield f"a freed {kind}", world.freed[kind]
        if kind != good:
            yield f"a {kind}", world.handles[kind]
    yield "a handle cut to 32 bits", ffi.cast("uint32_t", ffi.cast("uintptr_t", world.x))
    yield "an address", ffi.cast("uintptr_t", ffi.new("char[64]"))
    if good not in OPERATOR_KINDS:
        yield "an operator", operator("square")


def bad_values(world, function, name, kind, value):
    where = f"{function.name}.{name}"
    if ffi.typeof(kind).kind == "primitive":
        yield from [("-1", -1)] * bool(re.fullmatch(COUNT, name))
        return
    if value != NULL and not any(re.fullmatch(pattern, where) for pattern in MAY_BE_NULL):
        yield "NULL", NULL
    if kind in KINDS or kind in OPERATOR_KINDS:
        yield from bad_handles(world, next((k for k, handle in world.handles.items() if handle == value), kind))
    if isinstance(value, list) and ffi.typeof(kind).item.kind == "pointer":
        entry_kind = kind.removesuffix("*").strip()
        for label, entry in bad_values(world, function, f"{name}[0]", entry_kind, value[0]):
            yield f"[{label}]", [entry, *value[1:]]


def misuse(function):
    world, faults = World(), []
    arguments = valid_arguments(world, function)
    for name, kind in function.parameters.items():
        for label, value in bad_values(world, function, name, kind, arguments[name]):
            before = world.state(), status().live_handles
            lib.MXGetVersion(NULL)
            stale_message = decode(lib.MXGetLastError())
            assert not Call(function, arguments | {name: value}).succeeded, f"{name} = {label} was accepted"
            if function.name != "MXGetVersion" and decode(lib.MXGetLastError()) == stale_message:
                faults.append(f"{name} = {label} left no message")
            if (world.state(), status().live_handles) != before:
                faults.append(f"{name} = {label} changed something")
    assert faults == []
    assert Call(function, arguments).succeeded, f"valid_calls.py has no valid call: {decode(lib.MXGetLastError())}"


@pytest.mark.parametrize("function", FUNCTIONS.values(), ids=FUNCTIONS.keys())
def test_a_bad_argument_is_refused_and_changes_nothing(function, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run_in_child(lambda: misuse(function))
