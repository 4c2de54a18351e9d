"""The `_contrib_` operators."""

from .._namespace import lazy_operators
from .symbol import wrapper

__getattr__, __dir__ = lazy_operators(globals(), wrapper, "_contrib_")
