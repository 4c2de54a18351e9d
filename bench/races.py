"""Our fastest way to run a workload, against the fastest way of any peer."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from .inference.models import MODELS
from .measure import OURS, SECONDS_PER_TURN, TUNED_MALLOC, require_agreement
from .remote import Remote

FAR_BEHIND = 2  # an entrant that takes this many times as long as the best of its side gets no further turn


class Entrant(NamedTuple):
    library: str
    mode: str
    title: str


@dataclass(frozen=True)
class Race:
    name: str
    group: str  # a heading of the chart
    label: str  # for a reader who has not seen the code
    entrants: Sequence[Entrant]
    timer: str = "bench.timing:WorkloadTimer"  # or another class with its arguments and methods

    def key(self, threads: int) -> str:
        return f"{self.name}/best/{threads}"


COMPILED = Entrant("torch", "compiled", "torch.compile")
EVERYONE = (
    Entrant(OURS, "eager", "eager"),
    Entrant(OURS, "jit", "jit"),
    Entrant("torch", "eager", "PyTorch"),
    COMPILED,
    Entrant("jax", "jit", "JAX"),
)
# torch.compile refuses second derivatives and recurrent layers, and takes minutes over hundreds of unrolled steps.
WITHOUT_COMPILE = tuple(entrant for entrant in EVERYONE if entrant != COMPILED)
RUNTIMES = (
    Entrant(OURS, "cached", "CachedOp"),
    Entrant("onnxruntime", "cached", "ONNX Runtime"),
    Entrant("openvino", "cached", "OpenVINO"),
)
TRAINING, SCIENCE, PREDICTION = "Training a network", "Derivatives for science", "Running a trained model"

RACES = [
    Race("mlp_small", TRAINING, "Small perceptron", EVERYONE),
    Race("mlp", TRAINING, "Large perceptron", EVERYONE),
    Race("lenet", TRAINING, "Digit classifier (LeNet)", EVERYONE),
    Race("mobile_blocks", TRAINING, "MobileNet blocks", EVERYONE),
    Race("unet", TRAINING, "Image segmentation (U-Net)", EVERYONE),
    Race("gpt", TRAINING, "Small language model (GPT)", EVERYONE),
    Race("lstm_layer", TRAINING, "Recurrent layer (LSTM)", WITHOUT_COMPILE),
    Race("gru_layer", TRAINING, "Recurrent layer (GRU)", WITHOUT_COMPILE),
    Race("recommender", TRAINING, "Recommender", EVERYONE),
    Race("pinn", TRAINING, "Physics-informed network", WITHOUT_COMPILE),
    Race("tiny_chain", SCIENCE, "Long formula, tiny arrays", WITHOUT_COMPILE),
    Race("big_chain", SCIENCE, "Short formula, huge arrays", EVERYONE),
    Race("logistic", SCIENCE, "Logistic regression", EVERYONE),
    Race("gaussian_process", SCIENCE, "Gaussian process", EVERYONE),
    Race("ode", SCIENCE, "Population model (ODE)", EVERYONE),
    Race("stencil", SCIENCE, "Heat equation on a grid", EVERYONE),
    Race("n_body", SCIENCE, "Forces among 1,000 bodies", EVERYONE),
    Race("jacobian", SCIENCE, "Jacobian matrix", EVERYONE),
    Race("hessian", SCIENCE, "Hessian matrix", EVERYONE),
    Race("per_sample", SCIENCE, "A gradient for each example", EVERYONE),
    *(
        Race(name, PREDICTION, label, RUNTIMES, "bench.inference.timing:PredictionTimer")
        for name, (label, _) in MODELS.items()
    ),
]


def run_race(race: Race, timers: Mapping[str, Remote], rounds: int) -> list[tuple[float, str]]:
    """The seconds and the title of our fastest entrant, and then of the peers'."""
    answers = [timers[library].call("prepare", race.name, mode) for library, mode, _ in race.entrants]
    for entrant, answer in zip(race.entrants, answers, strict=True):
        require_agreement(race.name, answers[0], entrant.title, answer)
    sides = [
        {entrant: math.inf for entrant in race.entrants if (entrant.library == OURS) == ours} for ours in (True, False)
    ]
    for turn in range(rounds):
        for side in sides:
            for entrant, best in side.items():
                if turn == 0 or best < FAR_BEHIND * min(side.values()):
                    times = timers[entrant.library].call("time", race.name, entrant.mode, SECONDS_PER_TURN)
                    side[entrant] = min(best, *times)
    for timer in timers.values():
        timer.call("release")
    return [min((seconds, entrant.title) for entrant, seconds in side.items()) for side in sides]


def time_races(
    races: Sequence[Race], threads: int, pythons: Mapping[str, str], rounds: int
) -> Iterator[tuple[str, Any]]:
    """Yields the peers' versions and each race's result. The peers are tuned, and we run as installed."""
    with contextlib.ExitStack() as stack:
        started: dict[tuple[str, str], Remote] = {}
        for race in races:
            libraries = dict.fromkeys(entrant.library for entrant in race.entrants)
            for library in libraries:
                if (race.timer, library) in started:
                    continue
                tuned = library != OURS
                environment = TUNED_MALLOC if tuned else {}
                timer = Remote(pythons[library], race.timer, library, tuned, threads=threads, environment=environment)
                started[race.timer, library] = stack.enter_context(timer)
                yield f"version/{library}", timer.call("version")
            timers = {library: started[race.timer, library] for library in libraries}
            yield race.key(threads), run_race(race, timers, rounds)
