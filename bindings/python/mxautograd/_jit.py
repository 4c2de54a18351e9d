"""Python's side of a jitted function. The library keeps the captures and decides when one fits a call; this module
tells it about what only Python can see: the arguments that are not arrays, and how the function finds the others."""

from __future__ import annotations

import functools
import inspect
import itertools
import threading
import weakref
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar, cast

from ._callbacks import check_callbacks
from ._eager import call_jit
from ._handles import Array, handles_of
from ._native import CData, address_of, encode_all, ffi, lib
from ._numpy_arguments import exported, has_numpy, imported
from ._outline import Outline, filled, map_leaves, outline_of
from ._routes import Routes
from ._segment import Form, Segment
from .error import MXNetTypeError, check

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")

MAX_VARIANTS = 64  # as many as the library keeps captures
MAX_FORMS = 128  # the library does not say which captures it drops, so a variant with this many starts again

_numbers = itertools.count()
_capturing = threading.local()


def before_each_call(method: Callable[[], None]) -> None:
    """Has the function that is being captured call a method first, for as long as its object lives. An optimizer sends
    the library its attributes that way. Binding a name of the function's to another such object is noticed."""
    if variant := getattr(_capturing, "variant", None):
        variant.preparations[id(cast("Any", method).__self__)] = weakref.WeakMethod(method)


class _Variant:
    """The function for one set of values of the arguments that are not arrays."""

    def __init__(self) -> None:
        self.key = next(_numbers)
        self.forms: dict[int, Form] = {}  # of the results, by the number that each capture carries
        self.routes: Routes | None = None  # to the outside arrays and the optimizers that the captures use
        self.watchers: list[weakref.ref[Any]] = []
        self.preparations: dict[int, weakref.WeakMethod[Callable[[], None]]] = {}  # by the id of the method's object

    def prepared_ids(self) -> set[int]:
        return {key for key, reference in self.preparations.copy().items() if reference()}

    def prepare(self) -> None:
        for reference in list(self.preparations.values()):
            if method := reference():
                method()


class _CapturedSegment(Segment):
    """Files the form of its result before the library can let another thread use the capture."""

    variant: _Variant
    number: int

    def run(self, inputs: CData) -> tuple[int, CData]:
        outer, _capturing.variant = getattr(_capturing, "variant", None), self.variant
        try:
            outputs = super().run(inputs)
        finally:
            _capturing.variant = outer
        if lib.MXAGIsCapturing() and self.result:
            self.variant.forms[self.number] = self.result
        return outputs


class _Jitted:
    def __init__(self, function: Callable[..., Any]) -> None:
        handle = ffi.new("MXAGJitHandle *")
        check(lib.MXAGJitCreate(handle))
        self._handle, self._address = ffi.gc(handle[0], lib.MXAGJitFree), address_of(handle[0])
        self._function = function
        self._variants: dict[Outline, _Variant] = {}
        self._latest: dict[str, int] = {}  # by name, a hash of each argument of the call that was last captured

    def call(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        arrays: list[Array] = []
        objects: list[Any] = []
        outline = (outline_of(args, arrays, objects), outline_of(kwargs, arrays, objects) if kwargs else None)
        try:
            variant = self._variants.get(outline)
        except TypeError as error:
            if has_numpy((args, kwargs)):
                result = self.call(*map_leaves(imported, (args, kwargs)))
                return result if arrays else map_leaves(functools.partial(exported, as_numpy=True), result)
            raise MXNetTypeError(f"expected NDArrays and hashable values as arguments, got an {error}") from None
        root = (self._function, *objects)
        if not variant or (variant.routes and not variant.routes.hold(root)):
            variant = self._new_variant(outline, objects, variant)
        if variant.preparations:
            variant.prepare()
        if found := call_jit(self._address, variant.key, variant.forms, *arrays):
            return filled(found[0].outline, iter(found[1]))
        if len(variant.forms) >= MAX_FORMS:
            variant = self._new_variant(outline, objects, variant)
        return self._call_with_function(variant, root, args, kwargs)

    def _forget(self, outline: Outline) -> None:
        if variant := self._variants.pop(outline, None):
            check(lib.MXAGJitForget(self._handle, variant.key))

    def _new_variant(self, outline: Outline, objects: list[Any], replaced: _Variant | None) -> _Variant:
        """It goes when one of the objects does, so that a jitted method keeps neither `self` nor its arrays alive."""
        if replaced or len(self._variants) >= MAX_VARIANTS:
            self._forget(outline if replaced else next(iter(self._variants.copy()), None))
        forget = weakref.WeakMethod(self._forget)
        variant = self._variants[outline] = _Variant()
        variant.watchers = [weakref.ref(one, lambda _: (method := forget()) and method(outline)) for one in objects]
        return variant

    def _names(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> list[str]:
        """For the library's warning: the argument that holds each array, and then those that have changed otherwise."""
        code = getattr(inspect.unwrap(self._function), "__code__", None)
        known = code.co_varnames[inspect.ismethod(self._function) : code.co_argcount] if code else ()
        named = {known[i] if i < len(known) else str(i): value for i, value in enumerate(args)} | kwargs
        names, hashes = [], {}
        for name, value in named.items():
            arrays: list[Array] = []
            hashes[name] = hash(outline_of(value, arrays, []))  # `==` on a dataclass would compare its arrays
            names += [f"argument {name}"] * len(arrays)
        changed = [name for name in hashes if self._latest.get(name) != hashes[name]]
        self._latest = hashes
        return [*names, f"argument {' and '.join(changed)}" if changed else "a variable that it closes over"]

    def _find_routes(self, variant: _Variant, root: Any) -> Routes:
        prepared, is_used = variant.prepared_ids(), ffi.new("int *")

        def is_end(value: Any) -> bool:
            if not issubclass(type(value), Array):
                return id(value) in prepared
            check(lib.MXAGJitClosesOver(self._handle, variant.key, value._handle, is_used))
            return bool(is_used[0])

        return Routes(root, is_end)

    def _call_with_function(self, variant: _Variant, root: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        arrays: list[Array] = []
        number = next(_numbers)
        segment = _CapturedSegment(self._function, args, kwargs, arrays)
        segment.variant, segment.number = variant, number
        inputs, names = handles_of(arrays, "args"), self._names(args, kwargs)
        form, count, handles = ffi.new("int64_t *", number), ffi.new("int *"), ffi.new("NDArrayHandle **")
        callback = (*segment.callback, encode_all(names), form)
        status = lib.MXAGJitCall(self._handle, variant.key, len(inputs), inputs, *callback, count, handles)
        result = None if status else (segment.result or variant.forms[form[0]]).around(handles[0])
        try:
            check_callbacks(status)
        finally:
            if number in variant.forms:
                variant.routes = self._find_routes(variant, root)
        return result


def jit(function: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
    """Makes a function of arrays run as one compiled graph. It may call `autograd.grad`, and may be differentiated.

    The Python code runs once for each mode and each set of shapes, dtypes and other argument values, which must be
    hashable. Arguments and results may be nested lists, tuples and dicts, and results also dataclasses. Arrays that the
    function closes over stay live inputs, and random draws stay random. Reading a value, writing to an outside array
    and calling an `autograd.Function` are errors. It may be a whole training step, with `backward()` and an optimizer's
    `step()` and `zero_grad()`.
    """
    call = _Jitted(function).call

    @functools.wraps(function)
    def run(*args: Parameters.args, **kwargs: Parameters.kwargs) -> Result:
        if lib.MXAGIsCapturing():
            if has_numpy((args, kwargs)):
                args, kwargs = map_leaves(imported, (args, kwargs))
            return function(*args, **kwargs)
        return cast("Result", call(args, kwargs))

    return run
