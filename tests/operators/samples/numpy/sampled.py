import numpy as np
from scipy import integrate

from samples.sample import At, Positive, Sample

POINTS = At([-0.5, 0.125, 1, 1.5])

SAMPLES = [
    Sample("_numpy_gradient", [(2, 4), At(0.5)], lambda f, dx: np.gradient(f, dx, axis=1)),
    Sample("_numpy_gradient", [(4, 2), POINTS], lambda f, x: np.gradient(f, x, axis=0), {"axis": 0}),
    Sample("_numpy_gradient", [(2,), At([0, 2])], np.gradient),
    Sample("_numpy_trapezoid", [(4, 2), At(0.5)], lambda y, dx: integrate.trapezoid(y, dx=dx, axis=0), {"axis": 0}),
    Sample("_numpy_trapezoid", [(2, 4), Positive(3)], lambda y, dx: integrate.trapezoid(y, np.r_[0, dx.cumsum()])),
    Sample("_numpy_interp", [At([[-1, 0, 0.5], [0.75, 1.25, 3]]), POINTS, (4,)], np.interp),
]
