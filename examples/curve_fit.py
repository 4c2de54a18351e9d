"""Fits a damped oscillation with SciPy, from exact gradients and Hessians. The Hessian also gives the error bars."""

from typing import Any

import numpy as np
from display import command_line, plot
from scipy.optimize import minimize  # type: ignore[import-untyped]

from mxautograd.autograd import hessian, value_and_grad

TRUTH = {"amplitude": 2.0, "decay": 0.4, "frequency": 3.0}
GUESS = np.array([1.0, 1.0, 2.5])
NOISE = 0.05


def model(p: Any, t: Any) -> Any:
    """Plain NumPy, which is differentiated when a transform gives it `mx.np` arrays."""
    return p[0] * np.exp(-p[1] * t) * np.cos(p[2] * t)


def negative_log_likelihood(p: Any, t: Any, measured: Any) -> Any:
    return np.sum(((model(p, t) - measured) / NOISE) ** 2) / 2


def main() -> None:
    arguments = command_line(__doc__, steps=100)
    t = np.linspace(0, 6, 200)
    measured = model(list(TRUTH.values()), t) + np.random.default_rng(0).normal(scale=NOISE, size=t.shape)

    objective, curvature = value_and_grad(negative_log_likelihood), hessian(negative_log_likelihood)
    options = {"maxiter": arguments.steps}
    fit = minimize(objective, GUESS, (t, measured), "trust-exact", jac=True, hess=curvature, options=options)
    errors = np.sqrt(np.diag(np.linalg.inv(curvature(fit.x, t, measured))))
    for (name, truth), value, error in zip(TRUTH.items(), fit.x, errors, strict=True):
        print(f"{name:10} {value:.4f} +- {error:.4f}  (truly {truth})")
    if arguments.plot:
        with plot(arguments.plot) as axes:
            axes.plot(t, measured, ".", label="measured")
            axes.plot(t, model(fit.x, t), label="fit")


if __name__ == "__main__":
    main()
