"""Operators as methods: `x.sum(axis=0)` is `mx.sym.sum(x, axis=0)`."""


class FluentMethods:
    """symbol.py adds the methods. The class is apart so that a generated stub can declare them."""

    __slots__ = ()
