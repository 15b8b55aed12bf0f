"""Simulated studies whose true values are known. Arrays are (side, study, model, task, run)."""

from dataclasses import dataclass
from itertools import product

import numpy as np
import pandas as pd
from scipy import special, stats

Array = np.ndarray
SKEW = stats.gamma(6)  # log tokens within a cell have a skewness of 0.8
CLUMP_GAP = 0.9  # some cells' runs take one of two paths, the longer 2.5 times the shorter
CLUMP_SHARE = 0.35
FAILED_CORRECTNESS = 0.6  # a failure's correctness is uniform below this share


@dataclass(frozen=True)
class World:
    """Effects are on log tokens and on the log odds of success. The condition is side 0."""

    name: str
    tasks: int = 3
    runs: int = 5
    errors: float = 0.05  # the share of runs that get no score, which makes cells unequal
    noise: tuple[float, float] = (0.27, 0.27)  # a typical cell's; cells differ fourfold and more
    clumped: float = 0.15
    effect: float = 0.0
    effect_spread: float = 0.0  # between models, and so shared by a model's tasks
    odds: tuple[float, float] = (1.2, 1.2)
    ability_spread: float = 1.5
    odds_spread: float = 0.0

    @property
    def null_in_general(self) -> bool:
        return self.effect == 0 and self.odds[0] == self.odds[1]

    @property
    def null_for_these(self) -> bool:
        return self.null_in_general and self.effect_spread == self.odds_spread == 0


WORLDS = [
    World("no effect"),
    World("no effect, one task", tasks=1, odds=(2.0, 2.0), ability_spread=1.0, clumped=0.3),
    World("no effect on average", effect_spread=0.5, odds_spread=1.0),
    World(
        "as published",
        effect=-2.6,
        effect_spread=0.55,
        odds=(3.0, -0.5),
        ability_spread=2.5,
        odds_spread=1.0,
    ),
    World(
        "few successes",
        runs=3,
        errors=0.1,
        noise=(0.25, 0.45),
        effect=-0.5,
        effect_spread=0.4,
        odds=(1.0, 0.0),
        ability_spread=1.0,
        odds_spread=0.5,
    ),
    World("few failures", runs=8, effect=-0.2, effect_spread=0.2, odds=(4.5, 3.5), odds_spread=0.5),
    # Curated tools against raw tables: one side hardly varies, and the other seldom succeeds.
    World("one steady side", noise=(0.03, 0.4), clumped=0, effect=-2.6, odds=(3.0, -1.5)),
]


class Studies:
    """`studies` independent studies of `models` models each."""

    def __init__(self, world: World, models: int, studies: int, seed: int = 0) -> None:
        rng = np.random.default_rng([seed, models, *world.name.encode()])
        by_model, by_cell = (studies, models, 1, 1), (studies, models, world.tasks, 1)
        shape = (2, studies, models, world.tasks, world.runs)
        task = (np.arange(world.tasks) - (world.tasks - 1) / 2)[:, None]

        def sides(condition: float, baseline: float) -> Array:
            return np.reshape([condition, baseline], (2, 1, 1, 1, 1))

        def varied(spread: float) -> Array:
            return spread * (rng.normal(size=by_model) + 0.6 * rng.normal(size=by_cell))

        ability = varied(1.0)
        log_odds = sides(*world.odds) + world.ability_spread * ability + 0.5 * task
        self.chance = special.expit(log_odds + sides(0.5, -0.5) * varied(world.odds_spread))
        self.scored = rng.random(shape) >= world.errors
        self.success = self.scored & (rng.random(shape) < self.chance)
        self.correctness = np.where(self.success, 1, FAILED_CORRECTNESS * rng.random(shape))

        effect = world.effect * (1 + 0.15 * task) + varied(world.effect_spread)
        self.centre = 12.5 - 0.2 * ability + varied(0.5) + sides(1, 0) * effect
        self.noise = sides(*world.noise) * np.exp(0.55 * rng.normal(size=by_cell))
        self.clump = CLUMP_SHARE * (rng.random(by_cell) < world.clumped)
        skewed = (SKEW.rvs(shape, random_state=rng) - SKEW.median()) / SKEW.std()
        logs = self.centre + self.noise * skewed + CLUMP_GAP * (rng.random(shape) < self.clump)
        self.measures = measures(logs)
        self.true_medians = measures(self._log_medians())[..., 0]

    def share_below(self, log_tokens: Array) -> Array:
        """Each cell's distribution function."""

        def path(shift: float) -> Array:
            standard = (log_tokens - self.centre - shift) / self.noise
            return SKEW.cdf(standard * SKEW.std() + SKEW.median())

        return (1 - self.clump) * path(0) + self.clump * path(CLUMP_GAP)

    def _log_medians(self) -> Array:
        low, step = self.centre, CLUMP_GAP * (self.clump > 0)
        for _ in range(12):
            step = step / 2
            low = np.where(self.share_below(low + step) < 0.5, low + step, low)
        return low

    def table(self, study: int = 0) -> pd.DataFrame:
        """One study as a runs_raw.csv."""
        *_, models, tasks, runs = self.success.shape
        keys = product(
            ["new", "baseline"],
            [f"model-{n:03}" for n in range(models)],
            [f"t{n}" for n in range(tasks)],
            range(1, runs + 1),
        )
        table = pd.DataFrame(keys, columns=["condition", "model", "task", "run"])
        tokens, cost, calls = (measure[:, study].ravel() for measure in self.measures)
        scored = self.scored[:, study].ravel()
        return table.assign(
            effort="default",
            outcome=pd.Series(np.where(self.success[:, study].ravel(), "solved", "wrong_answer")),
            correctness=100 * self.correctness[:, study].ravel(),
            total_tokens=tokens,
            cost_usd=cost,
            tool_calls=calls,
            turns=calls + 1,
            error=pd.Series("connection lost", table.index).mask(scored),
        )


def measures(log_tokens: Array) -> Array:
    """Tokens, cost and calls, which rise together. Calls are few and whole, so they tie."""
    tokens = np.exp(log_tokens)
    return np.stack([tokens, 1e-5 * tokens**0.9 + 0.01, np.ceil(tokens**0.8 / 1_500) + 1])
