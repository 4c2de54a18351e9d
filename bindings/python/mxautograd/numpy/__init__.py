"""Arrays that follow NumPy 2's rules, and NumPy's functions with gradients of every order. `mx.np` is this module.

It is a namespace of the array API standard. Its arrays and `mx.nd`'s convert without a copy, and share one tape.
"""

import numpy as _numpy

from . import linalg as linalg
from . import random as random
from . import special as special
from ._array import API_VERSIONS as _API_VERSIONS
from ._array import ndarray as ndarray
from ._creation import *  # noqa: F403
from ._data_types import *  # noqa: F403
from ._differences import *  # noqa: F403
from ._elementwise import *  # noqa: F403
from ._joining import *  # noqa: F403
from ._products import *  # noqa: F403
from ._reductions import *  # noqa: F403
from ._selecting import *  # noqa: F403
from ._shapes import *  # noqa: F403
from ._sorting import *  # noqa: F403

__array_api_version__ = _API_VERSIONS[-1]

e, euler_gamma, inf, nan, newaxis, pi = _numpy.e, _numpy.euler_gamma, _numpy.inf, _numpy.nan, None, _numpy.pi

# The dtypes are NumPy's own.
float16, float32, float64 = _numpy.float16, _numpy.float32, _numpy.float64
int8, int32, int64, uint8 = _numpy.int8, _numpy.int32, _numpy.int64, _numpy.uint8
bool = bool_ = _numpy.bool_
dtype, floating, integer, issubdtype = _numpy.dtype, _numpy.floating, _numpy.integer, _numpy.issubdtype

# The library's operators never warn of an overflow or a NaN, so these reach only NumPy's own arrays.
errstate, seterr = _numpy.errstate, _numpy.seterr
