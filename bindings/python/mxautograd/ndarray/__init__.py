"""Arrays, and a function for each of the library's operators. `mx.nd` is this module."""

from typing import TYPE_CHECKING

from .._namespace import lazy_operators
from . import _internal as _internal
from . import contrib as contrib
from . import linalg as linalg
from . import op as op
from . import random as random
from . import sparse as sparse
from ._wrappers import wrapper
from .cached_op import CachedOp as CachedOp
from .creation import *  # noqa: F403
from .files import *  # noqa: F403
from .functions import *  # noqa: F403
from .ndarray import NDArray as NDArray

if TYPE_CHECKING:
    from .op import *  # noqa: F403
else:
    __getattr__, __dir__ = lazy_operators(globals(), wrapper)
