"""Derivatives as statistics and simulation use them."""

from __future__ import annotations

import numpy as np

from .parts import Array, Arrays, Ops, Random, Workload, dense_params, mean_square, normal


def gaussian_process(rng: Random) -> Workload:
    """The marginal likelihood of 500 points with 4 features, by its hyperparameters, in float64"""
    points, features = 500, 4

    def loss(f: Ops, p: Arrays, data: Arrays) -> Array:
        (log_lengths, log_signal, log_noise), (inputs, targets, identity) = p, data
        scaled = inputs / f.exp(log_lengths)
        halves = f.reshape((scaled * scaled).sum(1), (points, 1)) / 2
        covariance = f.exp(log_signal + (scaled @ scaled.T - halves - halves.T)) + identity * f.exp(log_noise)
        root = f.cholesky(covariance)
        residuals = f.solve_lower(root, targets)
        return f.sum(f.log(f.diagonal(root))) + f.sum(residuals * residuals) / 2

    data = [rng.randn(points, features), rng.randn(points, 1), np.eye(points)]
    return Workload([np.zeros(features), np.zeros(1), np.array([-2.0])], data, loss, "gradient")


def ode(rng: Random) -> Workload:
    """1,000 Runge-Kutta steps of 16 competing species, by the model's coefficients, in float64"""
    species, steps, h = 16, 1000, 0.005

    def runge_kutta(x: Array, rates: Array, competition: Array) -> Array:
        slopes = [x * (rates - competition @ x)]
        for reach in (h / 2, h / 2, h):
            trial = x + reach * slopes[-1]
            slopes.append(trial * (rates - competition @ trial))
        return x + (slopes[0] + slopes[3] + 2 * (slopes[1] + slopes[2])) * (h / 6)

    def loss(f: Ops, p: Arrays, data: Arrays) -> Array:
        return mean_square(f.repeat(runge_kutta, steps, data[0], *p))

    params = [0.5 + rng.rand(species), np.eye(species) + 0.1 * rng.rand(species, species)]
    return Workload(params, [rng.uniform(0.1, 1, species)], loss, "gradient", loops=True)


def hessian(rng: Random) -> Workload:
    """The Hessian of a fit of 100 unknowns to 200 cases, with Rosenbrock's penalty, in float64"""
    unknowns, cases = 100, 200

    def loss(f: Ops, p: Arrays, data: Arrays) -> Array:
        (x,), (design, observed) = p, data
        return mean_square(f.tanh(design @ x) - observed) + mean_square(x[:-1] * x[:-1] - x[1:]) / 100

    return Workload([rng.randn(unknowns)], [0.1 * rng.randn(cases, unknowns), rng.rand(cases)], loss, "hessian")


def jacobian(rng: Random) -> Workload:
    """The Jacobian of a residual layer of width 200"""
    width = 200

    def layer(f: Ops, p: Arrays, data: Arrays) -> Array:
        (x,), (first, bias, second, _) = p, data
        return second @ f.tanh(first @ x + bias) + x

    return Workload([normal(rng, width)], dense_params(rng, width, width, width), layer, "jacobian")


def per_sample(rng: Random) -> Workload:
    """A gradient for each of 128 examples, of a 32-64-64-10 perceptron"""
    batch, sizes = 128, (32, 64, 64, 10)

    def loss(f: Ops, p: Arrays, example: Arrays) -> Array:
        x = f.reshape(example[0], (1, sizes[0]))
        for layer, outputs in enumerate(sizes[1:]):
            x = f.dense(f.tanh(x) if layer else x, p[2 * layer], p[2 * layer + 1], outputs)
        return mean_square(x - example[1])

    data = [normal(rng, batch, sizes[0]), normal(rng, batch, sizes[-1])]
    return Workload(dense_params(rng, *sizes), data, loss, "per_sample")


def stencil(rng: Random) -> Workload:
    """50 steps of the heat equation on 256x256 cells, by the first state and the conductivities"""
    side, steps = 256, 50

    def loss(f: Ops, p: Arrays, data: Arrays) -> Array:
        def diffuse(heat: Array, conductivity: Array) -> Array:
            centre = heat[1:-1, 1:-1]
            laplacian = heat[1:-1, 2:] + heat[1:-1, :-2] + heat[2:, 1:-1] + heat[:-2, 1:-1] - 4 * centre
            return f.frame(centre + conductivity * laplacian)

        return mean_square(f.repeat(diffuse, steps, p[0], p[1]) - data[0])

    conductivities = (0.1 + 0.1 * rng.rand(side - 2, side - 2)).astype(np.float32)
    return Workload([normal(rng, side, side), conductivities], [normal(rng, side, side)], loss, "gradient", loops=True)


def n_body(rng: Random) -> Workload:
    """The forces among 1,000 bodies, as the gradient of their energy"""
    bodies, softening = 1000, 0.01

    def energy(f: Ops, p: Arrays, data: Arrays) -> Array:
        (positions,), (masses,) = p, data
        offsets = f.reshape(positions, (1, bodies, 3)) - f.reshape(positions, (bodies, 1, 3))
        distances = f.sqrt(softening + (offsets * offsets).sum(2))
        return (masses * f.reshape(masses, (bodies, 1)) / distances).mean()

    return Workload([normal(rng, bodies, 3)], [(0.5 + rng.rand(bodies)).astype(np.float32)], energy, "gradient")


def logistic(rng: Random) -> Workload:
    """Logistic regression on 5,000 cases with 50 features, as SciPy's optimizers call it, in float64"""
    cases, features = 5000, 50

    def loss(f: Ops, p: Arrays, data: Arrays) -> Array:
        (weights,), (inputs, signs) = p, data
        return f.softplus(-signs * (inputs @ weights)).mean() + mean_square(weights) / 100

    data = [rng.randn(cases, features), rng.choice([-1.0, 1.0], cases)]
    return Workload([0.1 * rng.randn(features)], data, loss, "objective")


ALL = (gaussian_process, ode, hessian, jacobian, per_sample, stencil, n_body, logistic)
