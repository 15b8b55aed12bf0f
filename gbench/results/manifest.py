"""study.json: what a results folder was run with. With runs/, it is all that scoring needs."""

from datetime import date
from typing import Any, Literal

from pydantic import BaseModel, Field, field_validator

from gbench.formats import listing
from gbench.records import Golden, Limits, ModelRecord, RunKey
from gbench.study.tasks import Task

MANIFEST = "study.json"
IN_PROGRESS = "the command was interrupted; run it again to go on"  # until it says otherwise


def is_within(key: RunKey, narrowed_to: dict[str, list[str]]) -> bool:
    return all(getattr(key, what) in names for what, names in narrowed_to.items())


class TaskRecord(BaseModel):
    task: Task
    golden: Golden

    @field_validator("task", mode="before")
    @classmethod
    def _unstated_tolerances(cls, task: Any) -> Any:
        """gbench 0.1.0, whose rubrics had no tolerance of their own, wrote 0 for none."""
        if isinstance(task, dict) and "tolerance" not in (rubric := task.get("rubric", {})):
            for rule in rubric.get("columns", {}).values():
                rule["tolerance"] = rule.get("tolerance") or None
        return task


class ConditionRecord(BaseModel):
    endpoint: dict[str, str]  # what defines it, less any secret
    description: str = ""  # the study's own words
    tools: dict[str, list[str]] = {}  # by task
    wording: dict[str, str] = {}  # by task: a digest of the instructions and tool definitions
    digests: dict[str, list[str]] = {}  # the same with their numbers; gbench 0.1.0 had none
    opening_chars: dict[str, int] = {}  # by task: the size of both
    instructions_chars: int = 0
    context_supplied: bool = False  # gbench added the context; the gateway did not deliver it
    findings: list[str] = []  # dropped instructions, renamed or dropped tools


class Manifest(BaseModel):
    format: Literal[1] = 1
    name: str
    baseline: str | None
    reference_date: date
    data_hash: str  # empty if nothing reads a data folder
    budget_usd: float
    limits: Limits
    versions: dict[str, str]
    tasks: dict[str, TaskRecord]
    left_out: list[str] = []  # the tasks whose goldens failed
    models: dict[str, ModelRecord]
    # What defines each outside agent, less any secret, and its version.
    agents: dict[str, dict[str, str]] = Field(default={}, exclude_if=lambda agents: not agents)
    conditions: dict[str, ConditionRecord]
    planned: list[RunKey]  # by the latest command
    notebooks: list[str] | None = None  # the study's, by bare name; gbench 0.1.0 recorded none
    spent_usd: float = 0.0  # over the whole study, broken and cut runs included
    unconfirmed_usd: float = 0.0  # the part of it that is the worst case of unanswered calls
    judge_usd: float = 0.0  # the part of it that the judge spent
    replay_of: str | None = None  # the name of the recording, if these runs are replays
    # Of a replay: what it was narrowed to on purpose, and why other recorded runs were left out.
    narrowed_to: dict[str, list[str]] = Field(default={}, exclude_if=lambda kept: not kept)
    not_replayed: list[str] = Field(default=[], exclude_if=lambda notes: not notes)
    unfinished: str | None = None  # why some planned runs have no score, and how to go on

    def has_other_data(self, other: "Manifest") -> bool:
        return len({self.data_hash, other.data_hash} - {""}) > 1

    def notes_on_limits(self, other: "Manifest") -> list[str]:
        """For a gate, where other limits may be the very change under test."""
        names = [name for name, value in self.limits if value != getattr(other.limits, name)]
        return [f"The limits differ: {listing(names)}."] if names else []

    @property
    def counts_from_date(self) -> bool:
        """Whether the reference date can matter: data or a golden's SQL may depend on it."""
        sql = (own.task.golden.sql or "" for own in self.tasks.values())
        return bool(self.data_hash) or any("$reference_date" in each for each in sql)
