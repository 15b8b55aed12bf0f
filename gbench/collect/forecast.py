"""What a study's runs may cost: by its own runs, or else by its tools, prompts and goldens."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache

from gbench import via
from gbench.models import FREE
from gbench.records import Price, Run, RunKey, Usage
from gbench.results.manifest import Manifest

# Runs are skewed: what is set aside for one in flight is this many times the mean so far.
MARGIN = 1.5
CHARS_A_TOKEN = 4
# A heavy run takes a few turns, and one more for each tool up to a point. In each it writes and
# reads this many tokens, or reads a few times the answer's size if that is more.
HEAVY_TURNS, TOOLS_TRIED = 7, 18
HEAVY_OUTPUT, HEAVY_RESULT, ANSWERS_A_RESULT = 500, 1_000, 3
LIGHT_OUTPUT = 25
HEAVY_CLIENT = 10_000  # an outside agent's own prompt and tools, in every turn

Cell = tuple[str, ...]  # a task, model, effort and condition


@dataclass
class _Tally:
    """Some scored runs, added up."""

    runs: int = 0
    calls: int = 0
    usd: float = 0.0
    tokens: Counter[str] = field(default_factory=Counter)

    def mean_at(self, price: Price) -> float:
        calls = max(self.calls, 1)
        call = Usage.model_validate({kind: n // calls for kind, n in self.tokens.items()})
        return price.cost(call) * calls / self.runs


class Forecast:
    """By cell, since a cheap task or condition says nothing of a costly one."""

    def __init__(self, manifest: Manifest) -> None:
        self._manifest = manifest
        self._prices = {n: FREE if m.scripted else m.price for n, m in manifest.models.items()}
        self._tallies: dict[Cell, _Tally] = defaultdict(_Tally)
        self._floors: dict[RunKey, float] = {}
        self._sketch = cache(self._sketched)

    def is_free(self, model: str) -> bool:
        price = self._prices[model]
        return not (price.input or price.output)

    def knows(self, key: RunKey) -> bool:
        """Whether this model has finished a run of this task under this condition."""
        return key[:4] in self._tallies

    def has_scored(self, key: RunKey) -> bool:
        """Whether this model has finished any run."""
        return ("model", key.model, key.effort) in self._tallies

    def floor(self, key: RunKey) -> float:
        """What an earlier attempt at this very run spent without finishing."""
        return self._floors.get(key, 0.0)

    def learn(self, run: Run) -> float:
        """Update the forecast with a run that has ended, and return what it cost."""
        if run.scripted:
            return 0.0
        cost = run.cost(self._prices.get(run.key.model))
        if not run.ending.scored:
            self._floors[run.key] = cost  # it will cost at least this much again
            return cost
        usages = [turn.usage for turn in run.conversation.turns]
        cached = sum(usage.cached_input for usage in usages)
        uncached = sum(usage.input for usage in usages) - cached
        output = sum(usage.output for usage in usages)
        for group in _groups(run.key):
            tally = self._tallies[group]
            tally.runs += 1
            tally.calls += len(usages)
            tally.usd += cost
            tally.tokens.update(uncached_input=uncached, cached_input=cached, output=output)
        return cost

    def expected(self, keys: Iterable[RunKey]) -> float:
        """The likely cost. With nothing to go by it is 0, so that the first pilot can start."""
        return sum(max(self._mean(key, _groups(key)), self.floor(key)) for key in keys)

    def cautious(self, keys: Iterable[RunKey]) -> float:
        """What to set aside. Until a cell has a run, that is a heavy run to the turn cap."""
        return sum(
            max(MARGIN * self.expected([key]), 0 if self.knows(key) else self._sketch(key[:4])[2])
            for key in keys
        )

    def ample(self, keys: Iterable[RunKey]) -> float:
        """A budget that should do. A run that was cut says only that the cost is no lower."""
        return sum(
            max(
                2 * MARGIN * self.expected([key]),
                0 if self.has_scored(key) else self.span([key])[1],
            )
            for key in keys
        )

    def span(self, keys: Iterable[RunKey]) -> tuple[float, float]:
        """From low to high. Another model's runs of a task are a rough guide, others are none."""
        low = high = 0.0
        for key in keys:
            mean = self._mean(key, _groups(key)[:2])
            margin = MARGIN if self.knows(key) else 2 * MARGIN
            least, most = (mean / margin, mean * margin) if mean else self._sketch(key[:4])[:2]
            low, high = low + least, high + max(most, MARGIN * self.floor(key))
        return low, high

    def _mean(self, key: RunKey, groups: list[Cell]) -> float:
        """Of the nearest runs: its own cell's, or others' tokens at its price."""
        tally = next((self._tallies[group] for group in groups if group in self._tallies), None)
        if not tally:
            return 0.0
        return tally.usd / tally.runs if self.knows(key) else tally.mean_at(self._prices[key.model])

    def _sketched(self, cell: Cell) -> tuple[float, float, float]:
        """A light run, a heavy one, and one that goes on to the turn cap. Only the first caches."""
        task, model, _, condition = cell
        asked, offered = self._manifest.tasks[task], self._manifest.conditions[condition]
        price, cap = self._prices[model], self._manifest.limits.turns
        opening = len(asked.task.system + asked.task.prompt) + offered.opening_chars.get(task, 0)
        opening //= CHARS_A_TOKEN
        client = HEAVY_CLIENT if via.split(model)[1] else 0
        # A table is mostly figures and marks, which take about twice the tokens of prose.
        answer = 2 * sum(len(c) + 1 for row in asked.golden.rows for c in row.values())
        answer //= CHARS_A_TOKEN
        step = max(HEAVY_RESULT, ANSWERS_A_RESULT * answer) + HEAVY_OUTPUT

        def heavy(turns: int) -> float:
            outputs = [*[HEAVY_OUTPUT] * (turns - 1), HEAVY_OUTPUT + answer]
            return sum(
                price.cost(Usage(uncached_input=opening + client + turn * step, output=output))
                for turn, output in enumerate(outputs)
            )

        ask = Usage(uncached_input=opening, output=LIGHT_OUTPUT)
        tell = Usage(uncached_input=0, cached_input=opening, output=answer // 2)
        turns = min(HEAVY_TURNS + min(len(offered.tools.get(task, ())), TOOLS_TRIED), cap)
        return price.cost(ask) + price.cost(tell), heavy(turns), heavy(cap)


def _groups(key: RunKey) -> list[Cell]:
    """The runs that are like this one, nearest first. Another agent's are not."""
    model, agent = ("model", key.model, key.effort), via.split(key.model)[1]
    return [key[:4], (key.task, key.condition, via.VIA + agent), model, (agent,)]
