"""Parses the business rules from a server's text. The agents know no number beforehand."""

import re
from dataclasses import dataclass
from datetime import date, timedelta
from typing import NamedTuple

from gbench_lab.agents.steps import GiveUpError

_N = r"([+-]?\d+(?:\.\d+)?)"
_DAY = r"(\d{4}-\d\d-\d\d)"


class Band(NamedTuple):
    """The points for a value up to `bound`. Of a list of bands, the first that fits counts."""

    test: str  # "<" or "<="
    bound: float
    points: float


@dataclass(frozen=True)
class Rules:
    today: date
    start: float
    sla: dict[str, float]
    jobs: list[Band]
    renewal: list[Band]
    each_ticket: float
    all_tickets: float
    open_state: str
    urgent_priorities: list[str]
    statuses: dict[str, float]  # worst first, each with the score that it stays below
    poor_below: float
    renewal_days: tuple[float, float]
    large_value: float
    many_tickets: float
    reasons: list[str]  # of the three triggers, and of none
    accounts: str  # this and the next two are tables' paths
    usage: str
    incidents: str

    @property
    def worst_status(self) -> str:
        return next(iter(self.statuses))

    def day(self, days: float) -> date:
        return self.today + timedelta(days)

    def ticket_points(self, urgent: float) -> float:
        return max(self.each_ticket * urgent, self.all_tickets)

    def status(self, score: float) -> str:
        return next(status for status, below in self.statuses.items() if score < below)

    def trigger(self, days: int | None, value: float | None, urgent: int) -> int:
        """The place in `reasons` of the first trigger that holds."""
        first, last = self.renewal_days
        return [
            days is not None and first <= days <= last,
            value is not None and value >= self.large_value,
            urgent >= self.many_tickets,
            True,
        ].index(True)


class Trend(NamedTuple):
    events: str  # the table's path
    recent_from: str
    prior_from: str
    declining_below: str


def band_of(bands: list[Band], value: float | None) -> int:
    """The place of the first band that holds `value`, or the place after the last."""
    for place, (test, bound, _) in enumerate(bands):
        if value is not None and (value < bound if test == "<" else value <= bound):
            return place
    return len(bands)


def points_of(bands: list[Band], place: int) -> float:
    return bands[place].points if place < len(bands) else 0


def read_rules(shown: str) -> Rules:
    def find(pattern: str) -> tuple[str, ...]:
        return _find(pattern, shown, "the rules of the health score")

    def numbers(pattern: str) -> list[float]:
        return [float(number) for number in find(pattern)]

    incidents, state, priorities = find(
        r"rows of (.+) with u_company = .* u_state = '(\w+)' and u_priority in \((.+?)\)"
    )
    statuses = {
        status: float(below)
        for status, below in re.findall(rf"(\w+) below {_N}", find(r"Status: (.+?) otherwise")[0])
    }
    each_ticket, all_tickets = numbers(rf"open tickets: {_N} each, to at most {_N}")
    renewal, first, last = find(rf'1\. "(.+)": days to renewal from {_N} to {_N}')
    large, value = find(rf'2\. "(.+)": annual contract value of {_N} or more')
    many, tickets = find(rf'3\. "(.+)": {_N} or more urgent')
    return Rules(
        today=date.fromisoformat(find(rf"reference date is {_DAY}")[0]),
        start=numbers(rf"score starts at {_N}")[0],
        sla={sla: float(n) for sla, n in re.findall(rf"(\w+) {_N}", find(r"- SLA: (.+)")[0])},
        jobs=_bands(find(r"- Monthly jobs: (.+); more: 0")[0]),
        renewal=_bands(find(r"- Days to renewal: (.+); more: 0")[0]),
        each_ticket=each_ticket,
        all_tickets=all_tickets,
        open_state=state,
        urgent_priorities=re.findall(r"\w+", priorities),
        statuses=statuses,
        poor_below=max(statuses[status] for status in find(r"Poor health is (\w+) or (\w+)")),
        renewal_days=(float(first), float(last)),
        large_value=float(value),
        many_tickets=float(tickets),
        reasons=[renewal, large, many, *find(r'NOT ELIGIBLE, and the reason is "(.+)"')],
        accounts=find(r"AnnualContractValue__c are in (.+)\.")[0],
        usage=find(r"MONTHLY_JOBS_L90 in (.+), where CRM_ACCOUNT_ID = ")[0],
        incidents=incidents,
    )


def read_trend(shown: str) -> Trend:
    pattern = (
        r"Sum SESSION_COUNT in (.+) for each ACCOUNT_SK.*\s+"
        rf"- Current window: EVENT_TIMESTAMP >= '{_DAY}'.*\s+"
        rf"- Prior window: EVENT_TIMESTAMP >= '{_DAY}'.*\s+"
        rf"The trend is DECLINING if current is below {_N} times prior"
    )
    return Trend(*_find(pattern, shown, "the rule of the usage trend"))


def read_queue(shown: str) -> str:
    """The path of the table that takes the reviews."""
    pattern = r"(?m)^(.+) lists the accounts that wait for"
    return _find(pattern, shown, "where reviews are queued")[0]


def _find(pattern: str, shown: str, what: str) -> tuple[str, ...]:
    if match := re.search(pattern, shown):
        return match.groups()
    raise GiveUpError(f"this surface has not shown me {what}")


def _bands(text: str) -> list[Band]:
    """From `below 41: -25; 41 to 150: -10`, or `30 or fewer: -25; 31 to 90: -10`."""
    bands = []
    for clause in text.split(";"):
        *_, bound, points = map(float, re.findall(_N, clause))
        bands.append(Band("<" if "below" in clause else "<=", bound, points))
    return bands
