"""What a prompt asks for, what is found for it, and the table that answers it."""

import re
from dataclasses import dataclass

from gbench_lab.agents.rules import Rules
from gbench_lab.agents.steps import GiveUpError


@dataclass(frozen=True)
class Behaviour:
    """How one reference agent differs from the others."""

    inspects: bool = False  # reads every schema before its first query
    wide: bool = False  # asks for every column of the accounts that it reads
    forgets_priority: bool = False


@dataclass(frozen=True)
class Question:
    priority: str | None
    most: int | None = None
    declining: bool = False
    reasons_for: str | None = None  # the status whose accounts' eligibility is wanted
    queues: bool = False  # those of them that are eligible are to be written, not listed

    def below(self, rules: Rules) -> float:
        """The score from which an account is of no interest."""
        return rules.statuses[rules.worst_status] if self.queues else rules.poor_below


@dataclass
class ScoredAccount:
    """A row of the answer."""

    name: str
    sla: str
    score: float
    status: str
    urgent: str = ""
    eligible: bool | None = None  # None where the question does not ask
    reason: str = ""
    sessions: tuple[str, str] = ("", "")  # recent and prior

    def set_eligibility(self, rules: Rules, trigger: int) -> None:
        self.eligible, self.reason = trigger < len(rules.reasons) - 1, rules.reasons[trigger]


def read_question(prompt: str, behaviour: Behaviour) -> Question:
    text = " ".join(prompt.split())
    if named := re.search(r"(\w+)[- ]priority accounts", text):
        priority = None if behaviour.forgets_priority else named[1].capitalize()
        if re.match(r"Queue a review .* health status is CRITICAL .* eligible", text):
            return Question(priority, reasons_for="CRITICAL", queues=True)
        if re.search(r"in poor health.* worst first", text):
            cap = re.search(r"at most ([1-9]\d*)", text)
            most = int(cap[1]) if cap else None
            if "declining" in text:
                return Question(priority, most, declining=True)
            return Question(priority, most, reasons_for="CRITICAL")
    raise GiveUpError("my script covers only the three account-health tasks, and this is not one")


def write_table(question: Question, accounts: list[ScoredAccount]) -> str:
    last = ["Urgent tickets", "Eligible", "Reason"]
    if question.declining:
        last = ["Recent sessions", "Prior sessions", "Trend"]
    rows = [["Account", "SLA", "Score", "Status", *last], ["-"] * 7]
    for found in accounts:
        flag = {True: "Yes", False: "No", None: ""}[found.eligible]
        last = [found.urgent, flag, found.reason]
        if question.declining:
            last = [*found.sessions, "DECLINING"]
        rows.append(
            [_plain(found.name), _plain(found.sla), f"{found.score:g}", found.status, *last]
        )
    return "\n".join(f"|{'|'.join(row)}|" for row in rows)


def _plain(text: str) -> str:
    """Text that Markdown will leave as it is."""
    return re.sub(r"[\\|*_`\[<~]|&(?=#?\w+;)", r"\\\g<0>", " ".join(text.split()))
