"""The routes by which a captured function finds outside objects, as in `self.layers[0].weight`.

The library notices when an array that a capture used is freed. Only Python can see that the array lives on while the
variable, attribute or item that led to it now leads to another.
"""

from __future__ import annotations

import contextlib
import functools
import weakref
from collections.abc import Callable, Iterator
from operator import attrgetter, itemgetter, methodcaller
from types import CellType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any, NamedTuple

from ._handles import Array

# A function may close over a whole data set, and the search must stay cheaper than the capture.
MAX_LINKS = 20_000
MAX_CONTAINER_ITEMS = 4096

Reader = Callable[[Any], Any]
_BROKEN_LINK = Exception  # the objects are the user's, and a proxy among them may raise anything
_LEADS_NOWHERE = (str, bytes, int, float, type(None), type, ModuleType)
_FIELDS = {
    CellType: ("cell_contents",),
    FunctionType: ("__closure__", "__defaults__", "__kwdefaults__"),
    MethodType: ("__self__", "__func__"),
    functools.partial: ("func", "args", "keywords"),
}


class LayerHolder:
    """A module. Its lists and dicts are watched even if they lead to no array, because a layer may have none."""


class _Link(NamedTuple):
    """`read(objects[source])` is `objects[target]`, where objects are numbered as they are found."""

    source: int
    read: Reader
    target: int


def _names_in(code: CodeType) -> set[str]:
    """Lambdas and generator expressions have code of their own, among the constants."""
    return set(code.co_names).union(*(_names_in(inner) for inner in code.co_consts if isinstance(inner, CodeType)))


def _global(name: str, function: FunctionType) -> Any:
    return function.__globals__.get(name)


def _readers(value: Any) -> Iterator[Reader]:
    """For each object that this one holds, a function that reads it."""
    kind = type(value)
    if issubclass(kind, list | tuple) and len(value) <= MAX_CONTAINER_ITEMS:
        yield from map(itemgetter, range(len(value)))
    elif issubclass(kind, dict) and len(value) <= MAX_CONTAINER_ITEMS:
        yield from (methodcaller("get", key) for key in list(value) if isinstance(key, str | int))
    elif kind is FunctionType:
        yield from (functools.partial(_global, name) for name in sorted(_names_in(value.__code__)))
    if kind in _FIELDS:
        yield from map(attrgetter, _FIELDS[kind])
    else:
        with contextlib.suppress(_BROKEN_LINK):
            yield from map(attrgetter, getattr(kind, "__slots__", ()))
            yield from [attrgetter(name) for name in list(vars(value))]


def _search(root: Any, is_end: Callable[[Any], bool]) -> tuple[list[Any], list[_Link]]:
    """Goes breadth first, so the first link to each object ends a shortest route to it."""
    objects, numbers = [root], {id(root): 0}
    links: list[_Link] = []
    for source, value in enumerate(objects):
        if len(links) >= MAX_LINKS:
            break
        for read in () if issubclass(type(value), Array) or is_end(value) else _readers(value):
            with contextlib.suppress(_BROKEN_LINK):
                if not issubclass(type(found := read(value)), _LEADS_NOWHERE):
                    links.append(_Link(source, read, numbers.setdefault(id(found), len(objects))))
                    if links[-1].target == len(objects):
                        objects.append(found)
    return objects, links


def _links_to_layers(objects: list[Any], links: list[_Link], holders: set[int]) -> Iterator[_Link]:
    """The links from these modules, through containers, to each layer in one and to each empty list or dict."""
    containers = set[int]()
    for link in links:
        if link.source in holders or link.source in containers:
            value = objects[link.target]
            if issubclass(type(value), list | tuple | dict):
                containers.add(link.target)
                if not issubclass(type(value), tuple) and len(value) == 0:
                    yield link
            elif link.source in containers and callable(value):
                yield link


class Routes:
    """How a root leads to the objects that `is_end` picks. It keeps none of them alive."""

    def __init__(self, root: Any, is_end: Callable[[Any], bool]) -> None:
        objects, links = _search(root, is_end)
        ends = {number for number, value in enumerate(objects) if is_end(value)}
        parents = {link.target: link.source for link in reversed(links)}
        on_route = {0}

        def follow(number: int) -> None:
            while number not in on_route:
                on_route.add(number)
                number = parents[number]

        for number in [*ends, *(link.source for link in links if link.target in ends)]:
            follow(number)
        holders = {number for number in on_route if issubclass(type(objects[number]), LayerHolder)}
        for source, _, target in _links_to_layers(objects, links, holders):
            follow(source)
            follow(target)
            if callable(objects[target]) and type(objects[target]).__weakrefoffset__:
                ends.add(target)
        place = {number: position for position, number in enumerate(sorted(on_route))}
        self._links = [(place[a], read, place[b]) for a, read, b in links if a in place and b in place]
        self._ends = [(place[number], weakref.ref(objects[number])) for number in ends]
        self._lengths = [(place[n], len(objects[n])) for n in place if issubclass(type(objects[n]), list | dict)]

    def hold(self, root: Any) -> bool:
        """Whether each still leads to the same object, through lists and dicts that have neither grown nor shrunk."""
        objects = [root]
        try:
            for source, read, target in self._links:
                found = read(objects[source])
                if target == len(objects):
                    objects.append(found)
                elif found is not objects[target]:
                    return False
            for place, length in self._lengths:
                if len(objects[place]) != length:
                    return False
        except _BROKEN_LINK:
            return False
        for place, end in self._ends:  # noqa: SIM110 (every jitted call comes here, and a generator costs more)
            if objects[place] is not end():
                return False
        return True
