"""Symbols: named graphs of operators, to compose, inspect, save and run. `mx.sym` is this module."""

from typing import TYPE_CHECKING

from .._namespace import lazy_operators
from . import _internal as _internal
from . import contrib as contrib
from . import linalg as linalg
from . import op as op
from . import random as random
from .functions import *  # noqa: F403
from .symbol import Symbol as Symbol
from .symbol import wrapper

if TYPE_CHECKING:
    from .op import *  # noqa: F403
else:
    __getattr__, __dir__ = lazy_operators(globals(), wrapper)
