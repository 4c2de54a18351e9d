"""Times workloads on two builds of the library in turns, and fails if the second is more than 10% slower on any.

Usage: python -m bench.compare_builds WORKLOAD[,WORKLOAD...] FIRST_LIBRARY SECOND_LIBRARY
"""

import sys
from statistics import median

from .remote import Remote

ROUNDS, SECONDS_PER_TURN = 15, 0.1
MAX_RATIO = 1.1


def timer_on(library: str) -> Remote:
    environment = {"MXAUTOGRAD_LIBRARY": library}
    return Remote(sys.executable, "bench.timing:WorkloadTimer", "mxautograd", False, environment=environment)


def ratio_of_times(workload: str, first: Remote, second: Remote) -> float:
    def turn(timer: Remote) -> float:
        return float(median(timer.call("time", workload, "eager", SECONDS_PER_TURN)))

    for timer in (first, second):
        timer.call("prepare", workload, "eager")
    return median(turn(second) / turn(first) for _ in range(ROUNDS))


def main(workloads: str, first_library: str, second_library: str) -> None:
    with timer_on(first_library) as first, timer_on(second_library) as second:
        ratios = {workload: ratio_of_times(workload, first, second) for workload in workloads.split(",")}
    for workload, ratio in ratios.items():
        print(f"{workload}: {second_library} takes {ratio:.3f} times as long as {first_library}")
    sys.exit(max(ratios.values()) > MAX_RATIO)


if __name__ == "__main__":
    main(*sys.argv[1:])
