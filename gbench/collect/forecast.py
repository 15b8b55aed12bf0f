"""What a study's runs may cost."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from statistics import fmean

from gbench.records import Price, Run, RunKey, Usage

# A run's tokens at the 10th and 90th percentiles of CData's 810 published runs, over 10 calls.
_CALLS = 10
_LIGHT_CALL = Usage(uncached_input=2_200, cached_input=1_900, output=260)
_HEAVY_CALL = Usage(uncached_input=34_000, cached_input=141_000, output=7_700)
# Runs are skewed: what is set aside for one in flight is this many times the mean so far.
MARGIN = 1.5


class Forecast:
    """What runs will cost: from the model's own runs, else other models', else published ones."""

    def __init__(self, prices: Mapping[str, Price]) -> None:
        self._prices = prices
        self._totals: dict[tuple[str, str], dict[tuple[str, str], list[float]]] = defaultdict(dict)
        self._peer_tokens = dict.fromkeys(("uncached_input", "cached_input", "output"), 0)
        self._peer_calls = self._peer_runs = 0
        self._floors: dict[RunKey, float] = {}

    def is_free(self, model: str) -> bool:
        return not self._prices[model].cost(_HEAVY_CALL)

    def knows(self, key: RunKey) -> bool:
        """Whether this model has finished a run under this condition."""
        return self._own(key) is not None

    def has_scored(self, key: RunKey) -> bool:
        """Whether this model has finished a run under any condition."""
        return (key.model, key.effort) in self._totals

    def floor(self, key: RunKey) -> float:
        """What an earlier attempt at this very run spent without finishing."""
        return self._floors.get(key, 0.0)

    def learn(self, run: Run) -> float:
        """Update the forecast with a run that has ended, and return what it cost."""
        if run.scripted:
            return 0.0
        cost = run.cost(self._prices.get(run.model))
        if not run.ending.scored:
            self._floors[run.key] = cost  # it will cost at least this much again
            return cost
        cell = self._totals[run.model, run.effort].setdefault((run.task, run.condition), [0, 0])
        cell[:] = cell[0] + cost, cell[1] + 1
        self._peer_runs += 1
        for turn in run.conversation.turns:
            self._peer_calls += 1
            self._peer_tokens["uncached_input"] += turn.usage.input - turn.usage.cached_input
            self._peer_tokens["cached_input"] += turn.usage.cached_input
            self._peer_tokens["output"] += turn.usage.output
        return cost

    def expected(self, keys: Iterable[RunKey]) -> float:
        """The likely cost. With nothing to go by it is 0, so that the first pilot can start."""
        total = 0.0
        for key in keys:
            own = self._own(key)
            total += max(self._by_peers(key) if own is None else own, self.floor(key))
        return total

    def cautious(self, keys: Iterable[RunKey]) -> float:
        """What to set aside. Until a model's pilot has finished, that is a heavy run's cost."""
        return sum(
            max(MARGIN * self.expected([key]), self._as_published(key, _HEAVY_CALL)) for key in keys
        )

    def low(self, keys: Iterable[RunKey]) -> float:
        return sum(
            self.expected([key]) / MARGIN
            if self.knows(key)
            else self._as_published(key, _LIGHT_CALL)
            for key in keys
        )

    def _own(self, key: RunKey) -> float | None:
        cells = self._totals.get((key.model, key.effort), {})
        if cell := cells.get((key.task, key.condition)):
            return cell[0] / cell[1]
        means = [
            usd / n for (_, condition), (usd, n) in cells.items() if condition == key.condition
        ]
        return fmean(means) if means else None

    def _by_peers(self, key: RunKey) -> float:
        if not self._peer_calls:
            return 0.0
        call = Usage.model_validate(
            {k: n // self._peer_calls for k, n in self._peer_tokens.items()}
        )
        return self._prices[key.model].cost(call) * self._peer_calls / self._peer_runs

    def _as_published(self, key: RunKey, call: Usage) -> float:
        return _CALLS * self._prices[key.model].cost(call) if not self.knows(key) else 0.0
