"""Do gbench's 95% intervals cover, and its tests keep their level? A seeded simulation.

Prints the figures behind docs/statistics.md, and exits with 1 if a target is missed.
"""

import argparse
import sys
from concurrent.futures import ProcessPoolExecutor
from itertools import product, repeat

import numpy as np

from benchmarks.simulation.checks import changed, planned_power, power, run_checks, worst
from benchmarks.simulation.worlds import WORLDS, World

SIZES = [(1, 1), (1, 3), (3, 3), (10, 3), (27, 3), (1, 10), (1, 30), (1, 200), (10, 20)]
DESIGNS = [(3, 3), (3, 5), (3, 10), (10, 3), (20, 1), (20, 5), (60, 1), (200, 1)]  # tasks, runs
LEAST_COVERAGE = 0.92
MOST_REJECTIONS = 0.06
MOST_FALSE_ALARMS = 0.05


def missed(name: str, share: float) -> bool:
    if name.startswith("interval"):
        return share < LEAST_COVERAGE
    return share > (MOST_FALSE_ALARMS if "the gate" in name else MOST_REJECTIONS)


def print_row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=2_000, help="for each world and size")
    parser.add_argument("--each-world", action="store_true", help="and not only the worst")
    options = parser.parse_args()

    misses = coverage(options.studies, options.each_world)
    powers(options.studies)
    forecasts(options.studies)
    sys.exit(misses > 0)


def coverage(studies: int, each_world: bool) -> int:
    plan = [(world, *size) for world, size in product(WORLDS, SIZES)]
    shares: dict[str, dict[str, list[tuple[float, int]]]] = {}
    with ProcessPoolExecutor() as pool:
        found = pool.map(run_checks, *zip(*plan, strict=True), repeat(studies))
        for (world, models, tasks), checks in zip(plan, found, strict=True):
            for name, share in checks.items():
                row = f"{name} ({world.name})" if each_world else name
                shares.setdefault(row, {}).setdefault(f"{models} × {tasks}", []).append(share)

    sizes, misses = [f"{models} × {tasks}" for models, tasks in SIZES], 0
    print_row("Models × tasks", *sizes)
    for name, by_size in sorted(shares.items()):
        worsts = {size: worst(name, found)[0] for size, found in by_size.items()}
        misses += sum(missed(name, share) for share in worsts.values())
        shown = {n: f"{share:.1%}{' MISSED' * missed(name, share)}" for n, share in worsts.items()}
        print_row(name, *(shown.get(size, "") for size in sizes))
    return misses


def powers(studies: int) -> None:
    print("\nHow often a 25% saving is shown; how often the gate fails, by growth or lost success:")
    print_row("Tasks × runs", "On pairs", "Per correct", "+25%", "+50%", "+100%", "89% to 67%")
    for size in DESIGNS:
        saved = power(changed(0.75, *size, studies))
        worse = [changed(ratio, *size, studies) for ratio in (1.25, 1.5, 2)]
        gates = [power(drawn)["gate"] for drawn in [*worse, changed(1, *size, studies, drop=2)]]
        shares = saved["pairs"], saved["per correct"], *gates
        print_row("{} × {}".format(*size), *(f"{share:.0%}" for share in shares))


def forecasts(studies: int) -> None:
    print("\nThe power that stats.plan forecasts from a pilot of two runs, and the true power:")
    print_row("Spread of task costs", "Tasks × runs", "Mean", "Middle half", "True")
    for spread, (tasks, runs) in product((0.5, 1.2), [(20, 2), (20, 10), (60, 1), (60, 5)]):
        world = World("plan", 2, odds=(3, 3), cost_spread=(0, spread), effect_spread=(0, 0.25))
        forecast, true = planned_power(world, tasks, runs, studies)
        low, high = np.percentile(forecast, [25, 75])
        figures = f"{forecast.mean():.0%}", f"{low:.0%} to {high:.0%}", f"{true:.0%}"
        print_row(spread, f"{tasks} × {runs}", *figures)


if __name__ == "__main__":
    main()
