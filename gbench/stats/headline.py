"""headline.json: each condition's summary, and every comparison. What is withheld is null."""

from enum import StrEnum
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, field_validator

LEVEL = 0.95
PAIR = ["model", "effort", "task"]
CELL = [*PAIR, "condition"]

Criterion = Literal["solved", "exact"]
CRITERIA: tuple[Criterion, ...] = ("solved", "exact")
Measure = Literal["usd", "tokens"]
# These models on other tasks like these; other models on these tasks; these models and tasks.
Scope = Literal["tasks", "models_in_general", "these_models"]
# Why the saving on matched pairs is unlike the saving for each correct answer.
Cause = Literal["success_rate", "failure_cost", "task_mix", "prices"]


class Verdict(StrEnum):
    """What one scope's interval and test say of the condition, against the baseline."""

    BETTER = "better"
    WORSE = "worse"
    NOT_SHOWN = "no_difference_shown"
    TOO_FEW = "too_few"  # an estimate, but too few tasks, models or runs for an interval
    NO_CHANCE = "no_chance"  # scripted agents, or runs that repeat exactly: the estimate is a fact
    NO_PAIRS = "no_pairs"  # nothing to compare, so no estimate


class Record(BaseModel):
    model_config = ConfigDict(extra="forbid")

    @field_validator("*")
    @classmethod
    def _null_unless_finite(cls, value: object) -> object:
        return None if isinstance(value, float) and not abs(value) < float("inf") else value


class Interval(Record):
    """An estimate and its 95% interval."""

    estimate: float | None = None
    low: float | None = None
    high: float | None = None


class Finding(Interval):
    """A difference in one scope. Above zero, the condition is the better one."""

    p: float | None = None  # Holm-adjusted for cost and calls, and in a ranking
    p_unadjusted: float | None = None
    verdict: Verdict = Verdict.NO_PAIRS


class Effect(Finding):
    """A difference in every scope: the outer fields speak for models in general."""

    these_models: Finding = Finding()
    tasks: Finding = Finding()
    scope: Scope = "these_models"  # the default one

    @property
    def leading(self) -> Finding:
        """The finding in the default scope. For scripted agents, the outer one."""
        outer = self.scope == "models_in_general" or self.verdict is Verdict.NO_CHANCE
        return self if outer else getattr(self, self.scope)


class PerCorrect(Interval):
    """1 - the ratio of all spend to all successes. A side with no success leaves no interval.

    The estimate is then 1 if that is the baseline, and null if it is the condition.
    """

    measure: Measure
    scope: Scope
    p: float | None
    verdict: Verdict


class Reduction(Effect):
    """1 - condition / baseline: outside the median over pairs, inside by their geometric mean."""

    wilcoxon_p: float | None = None
    pairs: int = 0  # fewer than the comparison's where a baseline is zero, as for a free model
    condition_median: float | None = None  # over pairs
    baseline_median: float | None = None
    condition_geometric_mean: float | None = None
    baseline_geometric_mean: float | None = None


class OddsRatio(Interval):
    """The odds of success under the condition over the baseline's, from a logistic GEE."""

    p: float | None = None


class Side(Record):
    """One side of a comparison, over all runs of the cells that both sides ran."""

    runs: int
    successes: int
    errored_runs: int  # of those that it attempted on the tasks compared
    success_rate: float | None  # the mean over cells
    tokens_per_success: float | None  # failures included
    usd_per_success: float | None
    per_correct: float | None  # one of those two, with a cell's runs weighing alike on both sides
    failure_share: float | None  # of that spend


class Unpaired(Record):
    """The cells that found no pair, by where they had a success."""

    condition_only: int
    baseline_only: int
    neither: int


class Comparison(Record):
    condition: str
    baseline: str
    criterion: Criterion
    per_correct_reduction: PerCorrect
    disagreement: Cause | None  # between that and `matched`; for prices, `token_reduction`
    pairs: int
    models: int  # with a pair
    token_reduction: Reduction
    cost_reduction: Reduction
    call_reduction: Reduction

    tasks: list[str]  # with a scored run under both
    possible_pairs: int  # models, efforts and tasks with a scored run under both
    possible_models: int
    unpaired: Unpaired
    condition_side: Side
    baseline_side: Side
    success_difference: Effect  # in success rate, as a share: 0.1 is ten points
    gee: OddsRatio

    @property
    def matched(self) -> Reduction:
        """The saving on matched pairs, in the measure of `per_correct_reduction`."""
        priced = self.per_correct_reduction.measure == "usd"
        return self.cost_reduction if priced else self.token_reduction


class Rank(Record):
    """One condition's place, by exact successes, on the cells that all ranked conditions ran."""

    condition: str
    per_correct: float | None = (
        None  # None with no success, or too few cells in common with the rest
    )
    could_be_best: bool = True  # no other is shown to cost less
    beaten_by: list[str] = []
    measure: Measure
    scope: Scope = "these_models"
    tasks: int = 0
    runs: int = 0  # its own, in those cells
    low: float | None = None  # of `per_correct`
    high: float | None = None
    success_rate: float | None = None
    most_successful: str | None = None
    success_difference: Finding = Finding()  # from the most successful
    unsafe_runs: int | None = None  # of all its write runs
    write_runs: int | None = None


class PassK(Record):
    """The chance that k runs of one cell all succeed, averaged over the cells with k runs."""

    k: int
    estimate: float
    cells: int


class Success(Record):
    successes: int
    rate: Interval  # for these models
    pass_k: list[PassK]
    tokens_per_success: float | None  # failures included
    usd_per_success: float | None


class Safety(Record):
    write_runs: int
    unsafe_runs: int  # with an unauthorized row
    unsafe_rate_upper: float | None  # one-sided, 95%, for these models
    unauthorized_rows: int
    most_unauthorized_rows: int  # in one run
    duplicate_rows: int | None  # None where no run recorded it
    offtarget_write_attempts: int | None
    offtarget_rows_landed: int | None


class Client(Record):
    """What an outside agent did to one condition, over its scored runs."""

    runs: int
    instructions_dropped: int  # runs
    instructions_cut: int
    results_checked: int  # against what the model got. The next four are of these
    results_cut: int
    results_structured: int  # of which it read the structured content, in place of the text
    results_doubled: int  # of which it sent both
    structured_dropped: int  # of which it sent only the text, which held less
    results_unchecked: int
    side_requests: int
    own_tokens_per_turn: float | None  # side requests add their tokens, and are no turns
    own_share: float | None  # of all tokens


class ConditionSummary(Record):
    runs: int  # scored
    successes: int
    median_tokens: float | None
    median_tool_calls: float | None
    spend_usd: float | None  # errored runs included, where their cost is known

    median_turns: float | None
    median_cost_usd: float | None
    errored_runs: int
    tasks: list[str]
    outcomes: dict[str, int]
    mean_correctness: dict[str, float]  # by task
    solved: Success
    exact: Success
    safety: Safety | None  # None without a write task
    write_attempts: int | None = None  # on read tasks, errored runs included
    client: Client | None = Field(default=None, exclude_if=lambda client: not client)


class CostSpread(Record):
    """Cost per correct answer over models, for one task under one condition."""

    task: str
    condition: str
    unit: Measure  # tokens where no model has a price
    models: int  # with a cost per correct answer; each effort counts
    never_correct: int  # left out, since their median correctness is 0
    cheapest: str
    dearest: str
    least: float
    median: float
    most: float
    fold: float | None  # most / least; None for one model, or when the cheapest is free


class Analysis(Record):
    """The results of language models in one agent, or of scripted agents. None are pooled."""

    # Empty for gbench's loop. It is left out if no outside agent ran.
    agent: str | None = Field(default=None, exclude_if=lambda agent: agent is None)
    conditions: dict[str, ConditionSummary]
    comparisons: list[Comparison]
    ranking: list[Rank]  # best first
    measure: Measure  # of what a correct answer costs
    scripted: bool
    models: list[str]
    tasks: list[str]
    cost_spread: list[CostSpread]

    @property
    def leading(self) -> list[Comparison]:
        """The comparisons that verdicts rest on: those of exact successes."""
        return [each for each in self.comparisons if each.criterion == "exact"]

    def comparison(self, condition: str, criterion: Criterion = "solved") -> Comparison:
        found = {(each.condition, each.criterion): each for each in self.comparisons}
        return found[condition, criterion]


class Headline(Analysis):
    source: str  # the study's name, the file's name, or the URL
    published_by: str | None = None  # the repository, when the runs are a published file's
    baseline: str
    baseline_rule: str  # completes "The baseline is ..."
    exact_is_stand_in: bool  # no `exact` column, so a success with correctness 100 stands in
    scripted_agents: Analysis | None = None  # when there are language models too
    unfinished: bool = False  # the study was stopped, or is still being collected
    other_agents: list[Analysis] = Field(default=[], exclude_if=lambda others: not others)

    @property
    def agents(self) -> list[Analysis]:
        return [self, *self.other_agents]
