"""Generates an operator's Python function.

The function is compiled from text, so that it has the operator's real signature and reaches the library from its own
frame. Whatever that call does not cover (new parameters, a list for `out`, a mistake) goes to Operator.
"""

import functools
import math
from typing import Any

from .._eager import call
from .._namespace import Wrapper
from .._signature import REQUIRED, Parameter, Signature, signature_of
from ..context import current_context
from ..error import MXNetError
from ._operator import Operator, has_negative_zero

TRAILING_ARGUMENTS = ("out=None", "name=None", "**kwargs")

_SOURCE = """
def wrapper({declaration}):
    {defaults}
    if not kwargs:
        try:
            _found = _prepared[{values}]
            if {no_negative_zero}:
                return _call(_found, {count}, {inputs}out)
        except (KeyError, TypeError, MXNetError):
            pass
    return _operator(({inputs}), {values}, out, kwargs)
"""


def _is_no_negative_zero(parameter: Parameter) -> str:
    """The test for a value that the cache has matched. For one number it is inline, since many defaults are 0.0."""
    name = parameter.identifier
    if parameter.kind.startswith("tuple"):
        return f"not _has_negative_zero({name})"
    return f"({name} != 0 or _copysign(1.0, {name}) > 0.0)"


def _source(signature: Signature) -> str:
    names = [parameter.identifier for parameter in signature.parameters]
    count = f"len({signature.inputs[0]})" if signature.variadic else len(signature.inputs)
    defaults = ""
    if "ctx" in names and not signature.inputs:
        defaults = "ctx = ctx or _current_context()"
    elif signature.count_parameter:
        defaults = f"if {signature.count_parameter} is REQUIRED: {signature.count_parameter} = {count}"
    return _SOURCE.format(
        declaration=signature.declaration(TRAILING_ARGUMENTS),
        defaults=defaults,
        values="(" + "".join(f"{name}, " for name in names) + ")",
        no_negative_zero=" and ".join(_is_no_negative_zero(p) for p in signature.parameters if p.holds_floats) or True,
        count=count,
        inputs="".join(f"{'*' * signature.variadic}{name}, " for name in signature.inputs),
    )


@functools.cache
def wrapper(name: str) -> Wrapper:
    """The function for the operator with this name or alias."""
    signature = signature_of(name)
    operator = Operator(signature)
    scope: dict[str, Any] = {
        "__name__": f"{__package__}.{'_internal' if name.startswith('_') else 'op'}",
        "MXNetError": MXNetError,
        "REQUIRED": REQUIRED,
        "_call": call,
        "_copysign": math.copysign,
        "_current_context": current_context,
        "_has_negative_zero": has_negative_zero,
        "_operator": operator,
        "_prepared": operator.prepared,
    }
    exec(compile(_source(signature), f"<operator {name}>", "exec"), scope)
    function: Wrapper = scope["wrapper"]
    function.__name__ = function.__qualname__ = name
    function.__code__ = function.__code__.replace(co_name=name)
    function.__doc__ = signature.docstring("NDArray") + "\nout : NDArray, optional\n    Where to write the result."
    return function
