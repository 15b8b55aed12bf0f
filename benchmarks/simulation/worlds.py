"""Simulated studies whose true values are known. Arrays are (side, study, model, task, run)."""

from dataclasses import dataclass
from itertools import product

import numpy as np
import pandas as pd
from scipy import special, stats

Array = np.ndarray
SKEW = stats.gamma(6)  # log tokens within a cell have a skewness of about 0.8
CAP = 3.0  # standard deviations, as a turn cap ends the longest runs
STANDARD = np.minimum((SKEW.ppf(np.arange(0.5, 4_000) / 4_000) - SKEW.median()) / SKEW.std(), CAP)
CLUMP_GAP = 0.9  # some cells' runs take one of two paths, the longer 2.5 times the shorter
CLUMP_SHARE = 0.35
FAILED_CORRECTNESS = 0.6  # a failure's correctness is uniform below this share


@dataclass(frozen=True)
class World:
    """Effects are on log tokens and on the log odds of success. Spreads are standard deviations.

    Of a pair, the first is the condition's and the second the baseline's, or for a spread, the
    first is between models and the second between tasks.
    """

    name: str
    runs: int = 5
    errors: float = 0.05  # the share of runs that get no score, which makes cells unequal
    noise: tuple[float, float] = (0.27, 0.27)  # a typical cell's; cells differ fourfold and more
    clumped: float = 0.15
    effect: float = 0.0
    odds: tuple[float, float] = (1.2, 1.2)
    failure_cost: tuple[float, float] = (1.5, 1.5)  # as a multiple of a success's
    cost_spread: tuple[float, float] = (0.5, 0.5)
    ability_spread: tuple[float, float] = (1.5, 1.0)
    effect_spread: tuple[float, float] = (0.0, 0.0)
    odds_spread: tuple[float, float] = (0.0, 0.0)

    def is_null(self, scope: str) -> bool:
        """Whether the sides differ only by what the scope takes to be a sample."""
        fixed = {"tasks": [0], "models_in_general": [1]}.get(scope, [0, 1])
        alike = all(a == b for a, b in (self.noise, self.odds, self.failure_cost))
        spreads = np.array([self.effect_spread, self.odds_spread])
        return alike and self.effect == 0 and not spreads[:, fixed].any()


# The method's constants were chosen on these, and are reported on WORLDS, with another seed.
TUNING = [
    World("plain", runs=2),
    World("cancelling", runs=1, cost_spread=(0.5, 1.0), effect_spread=(0, 0.5), odds_spread=(0, 1)),
    World("weak", runs=3, odds=(-0.5, 0.5), failure_cost=(4, 2), cost_spread=(0.8, 1.2)),
    World("steady", runs=2, noise=(0.05, 0.05), clumped=0, odds=(3, 8), ability_spread=(0.3, 2)),
    World("saving", runs=4, effect=-0.3, effect_spread=(0.4, 0.4), odds=(2.5, 2.5)),
]
WORLDS = [
    World("no effect"),
    World("no effect, never fails", runs=3, odds=(30, 30), clumped=0.3, cost_spread=(0.5, 1.5)),
    World("no effect, 30% succeed", runs=2, odds=(-1.1, -1.1), ability_spread=(0.5, 1.2)),
    World("no effect over models", effect_spread=(0.5, 0), odds_spread=(1, 0)),
    World(
        "no effect over tasks",
        runs=3,
        cost_spread=(0.5, 1.3),
        effect_spread=(0, 0.6),
        odds_spread=(0, 1.5),
    ),
    World(
        "as published",
        effect=-2.6,
        odds=(3.0, -0.5),
        cost_spread=(0.8, 0.5),
        ability_spread=(2.5, 1.0),
        effect_spread=(0.55, 0.4),
        odds_spread=(1.0, 0.5),
    ),
    World(
        "dear failures",
        runs=1,
        effect=-0.3,
        odds=(0.8, 2.5),
        failure_cost=(5, 2),
        cost_spread=(0.5, 1.1),
        ability_spread=(0.5, 1.0),
        effect_spread=(0.2, 0.3),
    ),
    World(
        "few successes",
        runs=3,
        errors=0.1,
        noise=(0.25, 0.45),
        effect=-0.5,
        odds=(0.5, -1.0),
        ability_spread=(1.0, 0.8),
        effect_spread=(0.4, 0.3),
        odds_spread=(0.5, 0.5),
    ),
    World("few failures", runs=8, effect=-0.2, odds=(4.5, 3.5), effect_spread=(0.2, 0.2)),
    # Curated tools against raw tables: one side hardly varies, and the other seldom succeeds.
    World("one steady side", noise=(0.03, 0.4), clumped=0, effect=-2.6, odds=(3.0, -1.5)),
]


class Studies:
    """Independent studies. What the `scope` takes as fixed is the same in all, and for any seed."""

    def __init__(
        self,
        world: World,
        models: int,
        tasks: int,
        studies: int = 1,
        scope: str = "these_models",
        seed: int = 0,
        sides: int = 2,
    ) -> None:
        rng = np.random.default_rng([seed, models, tasks, *world.name.encode()])
        fixed = np.random.default_rng([*world.name.encode()])
        shape = (sides, studies, models, tasks, world.runs)

        def by_side(pair: tuple[float, float]) -> Array:
            return np.reshape([pair[0], *[pair[1]] * (sides - 1)], (sides, 1, 1, 1, 1))

        def varied(spread: tuple[float, float], sides: int = 1) -> Array:
            """By model, by task, and by both."""
            of_models, of_tasks = (
                fixed.normal(size=(sides, 1, *size))
                if scope == fixed_in and max(size) > 1
                else rng.normal(size=(sides, studies, *size)) * (scope != fixed_in)
                for fixed_in, size in (
                    ("tasks", (models, 1, 1)),
                    ("models_in_general", (1, tasks, 1)),
                )
            )
            both = 0.6 * min(spread) * rng.normal(size=(sides, studies, models, tasks, 1))
            return spread[0] * of_models + spread[1] * of_tasks + both

        def differing(spread: tuple[float, float]) -> Array:
            return varied(spread, sides) / np.sqrt(2)

        ability = varied(world.ability_spread)
        self.chance = special.expit(by_side(world.odds) + ability + differing(world.odds_spread))
        self.scored = rng.random(shape) >= world.errors
        self.success = self.scored & (rng.random(shape) < self.chance)
        self.correctness = np.where(self.success, 1, FAILED_CORRECTNESS * rng.random(shape))

        effect = by_side((world.effect, 0)) + differing(world.effect_spread)
        self.centre = 12.5 - 0.15 * ability + varied(world.cost_spread) + effect
        by_cell = (studies, models, tasks, 1)
        self.noise = by_side(world.noise) * np.exp(0.55 * rng.normal(size=by_cell).clip(-2, 2))
        self.clump = CLUMP_SHARE * (rng.random(by_cell) < world.clumped)
        logs = self.centre + self.noise * rng.choice(STANDARD, shape)
        self.if_right = np.exp(logs + CLUMP_GAP * (rng.random(shape) < self.clump))
        self.tokens = self.if_right * np.where(self.success, 1, by_side(world.failure_cost))

        self.mean_log = self.centre + self.noise * STANDARD.mean() + CLUMP_GAP * self.clump
        grid = np.linspace(0, self.noise.max(), 100)
        of_noise = np.interp(self.noise, grid, np.exp(np.outer(grid, STANDARD)).mean(axis=1))
        of_failures = self.chance + (1 - self.chance) * by_side(world.failure_cost)
        of_clump = 1 + self.clump * np.expm1(CLUMP_GAP)
        self.mean_spend = np.exp(self.centre) * of_noise * of_clump * of_failures

    def share_below(self, log_tokens: Array) -> Array:
        """The distribution function of each cell's successes."""

        def path(shift: float) -> Array:
            standard = (log_tokens - self.centre - shift) / self.noise
            return np.searchsorted(STANDARD, standard, side="right") / len(STANDARD)

        return (1 - self.clump) * path(0) + self.clump * path(CLUMP_GAP)

    def log_medians(self) -> Array:
        low, step = self.centre, CLUMP_GAP * (self.clump > 0)
        for _ in range(12):
            step = step / 2
            low = np.where(self.share_below(low + step) < 0.5, low + step, low)
        return low

    def table(self, study: int = 0) -> pd.DataFrame:
        """One study as a runs_raw.csv."""
        sides, _, models, tasks, runs = self.success.shape
        keys = product(
            ["new", "baseline", *(f"other-{n}" for n in range(sides - 2))],
            [f"model-{n:03}" for n in range(models)],
            [f"t{n:03}" for n in range(tasks)],
            range(1, runs + 1),
        )
        table = pd.DataFrame(keys, columns=["condition", "model", "task", "run"])
        tokens = self.tokens[:, study].ravel()
        return table.assign(
            effort="default",
            outcome=pd.Series(np.where(self.success[:, study].ravel(), "solved", "wrong_answer")),
            correctness=100 * self.correctness[:, study].ravel(),
            total_tokens=tokens,
            cost_usd=tokens / 1e6,
            tool_calls=calls(tokens),
            turns=calls(tokens) + 1,
            error=pd.Series("connection lost", table.index).mask(self.scored[:, study].ravel()),
        )


def calls(tokens: Array) -> Array:
    """They rise with tokens, but are few and whole, so they tie."""
    return np.ceil(tokens**0.8 / 1_500) + 1
