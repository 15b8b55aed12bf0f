"""ScoredAccount the worst accounts across three systems while reading as few rows as possible.

A score is a sum of bounded parts. So whatever has not been read has a lowest possible score, and
is left unread if even that would not put it in the answer.
"""

import heapq
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import product
from typing import NamedTuple

from gbench_lab.agents.listing import Listing
from gbench_lab.agents.question import Question, ScoredAccount
from gbench_lab.agents.rules import Rules, points_of
from gbench_lab.agents.steps import CALLS_A_TURN, GiveUpError, Steps, together
from gbench_lab.agents.systems import (
    Crm,
    CrmAccount,
    Group,
    SqlItsm,
    ToolItsm,
    Usage,
    Warehouse,
    queries_for,
)

Rank = tuple[float, str]  # score, then name
# Reading in stages pays only where accounts outnumber the answer's rows by about this factor.
_STAGES_FROM = 15


class FirstReads(NamedTuple):
    """What the first turn reads in bulk. Every choice gives the same answer, at its own cost."""

    job_bands: int  # how many bands of monthly jobs, from the worst
    tickets_from: int = 0  # the companies with this many urgent tickets or more; 0 for none
    ticket_pages: int = 1


@dataclass
class Reads:
    """What one turn would read."""

    groups: list[Group] = field(default_factory=list)
    unknown: list[str] = field(default_factory=list)  # companies that the CRM has not shown yet
    usage: list[str] = field(default_factory=list)
    tickets: list[str] = field(default_factory=list)
    contracts: list[str] = field(default_factory=list)

    def __bool__(self) -> bool:
        return any(vars(self).values())


class Pruning:
    def __init__(
        self,
        question: Question,
        rules: Rules,
        systems: tuple[Crm, Warehouse, SqlItsm | ToolItsm],
        first_reads: FirstReads,
    ) -> None:
        self._question, self._rules, self._first_reads = question, rules, first_reads
        self._crm, self._warehouse, self._itsm = systems
        self._groups = {group: self._crm.listing(group) for group in self._crm.groups()}
        self._low_usage = self._warehouse.listing(first_reads.job_bands)
        self._busiest = self._itsm.listing(first_reads.tickets_from, first_reads.ticket_pages)
        self._reads_busiest = first_reads.tickets_from > 0

        self._accounts: dict[str, CrmAccount] = {}
        self._usage: dict[str, Usage | None] = {}  # by id; None for one that is left out
        self._urgent: dict[str, int] = {}
        self._sought: set[str] = set()

        self._job_points = [points_of(rules.jobs, n) for n in range(len(rules.jobs) + 1)]
        if self._job_points != sorted(self._job_points) or rules.each_ticket >= 0:
            raise GiveUpError("my script needs a score that falls with fewer jobs and more tickets")

    def find(self, turn_cost: Callable[[], int]) -> Steps[list[ScoredAccount]]:
        """`turn_cost` gives the tokens that one more turn would send again."""
        while True:
            affordable = turn_cost()
            if len(self._busiest.missing) * self._itsm.row_cost > affordable:
                self._reads_busiest = self._reads_busiest and not self._busiest.started
            bulk = [self._low_usage, *([self._busiest] if self._reads_busiest else [])]
            unread = [listing for listing in bulk if not listing.complete]
            reads = self._choose(affordable)
            if not (reads or unread):
                return self._answer()
            self._fit_one_turn(reads, unread)
            yield from together(*(listing.advance() for listing in unread), *self._perform(reads))
            self._take_listings()

    def _choose(self, affordable: int) -> Reads:
        """The next turn's reads: all that may matter or, if that is dear, the worst scores only.

        Those lower the cutoff, so that most of the rest is never read.
        """
        cutoff = self._cutoff()
        chosen = self._needed(cutoff)
        most = self._question.most
        if most and sum(self._sizes()) > _STAGES_FROM * most and self._cost(chosen) > affordable:
            for score in self._possible_scores(cutoff[0]):
                fewer = self._needed((score, ""))
                if self._cost(chosen) <= affordable / 2 or not fewer:
                    break
                chosen = fewer
        return chosen

    def _fit_one_turn(self, reads: Reads, unread: list[Listing]) -> None:
        """Leave for a later turn the ticket counts that would pass the limit on calls."""
        listings = [*unread, *(self._groups[group] for group in reads.groups)]
        keys = reads.unknown, reads.usage, reads.contracts
        taken = sum(listing.calls for listing in listings) + sum(map(queries_for, keys))
        room = max(CALLS_A_TURN - taken, 1)
        if isinstance(self._itsm, ToolItsm) and len(reads.tickets) > room:
            reads.tickets, reads.contracts = reads.tickets[:room], []

    def _cutoff(self) -> Rank:
        """No account that ranks after this is in the answer."""
        most, limit = self._question.most, (self._question.below(self._rules), "")
        at_best = [
            (self._score(account, self._job_points[usage.band], self._urgent.get(name, 0)), name)
            for name, account in self._accounts.items()
            if (usage := self._usage.get(account.id))
        ]
        if most is None or len(at_best) < most:
            return limit
        return min(limit, heapq.nsmallest(most, at_best)[-1])

    def _needed(self, cutoff: Rank) -> Reads:
        """The reads still needed for every account that may rank at `cutoff` or before it."""
        reads, most_urgent = Reads(), self._most_urgent_unlisted()
        least = self._job_points[0]
        unread = [group for group, listing in self._groups.items() if not listing.complete]
        reads.groups = [g for g in unread if (self._score(g, least, most_urgent), "") < cutoff]
        if skipped := [group for group in unread if group not in reads.groups]:
            worst = min(skipped, key=lambda group: self._score(group, 0, 0))
            reads.unknown = [
                name
                for name, urgent in self._urgent.items()
                if name not in self._accounts
                and name not in self._sought
                and (self._score(worst, least, urgent), name) <= cutoff
            ]

        unlisted = self._job_points[self._first_reads.job_bands :]
        if_unlisted = unlisted[0] if unlisted and self._low_usage.complete else None
        at_worst = [
            (self._score(account, jobs, self._urgent.get(name, most_urgent)), name)
            for name, account in self._accounts.items()
            if (jobs := self._worst_job_points(account, if_unlisted)) is not None
        ]
        for score, name in sorted(rank for rank in at_worst if rank <= cutoff):
            account = self._accounts[name]
            usage = self._usage.get(account.id)
            if usage is None or usage.sessions is None:
                reads.usage.append(account.id)
            if name not in self._urgent:
                reads.tickets.append(name)
            if not account.contract and self._rules.status(score) == self._question.reasons_for:
                reads.contracts.append(name)
        return reads

    def _worst_job_points(self, account: CrmAccount, if_unlisted: float | None) -> float | None:
        """None for an account that is left out, or that the warehouse's next page may rule out."""
        if account.id in self._usage:
            usage = self._usage[account.id]
            return self._job_points[usage.band] if usage else None
        return if_unlisted

    def _most_urgent_unlisted(self) -> float:
        """The most urgent tickets that a company can have, if the ITSM's list has not named it."""
        if self._reads_busiest:  # the search does not end before the list does
            return self._first_reads.tickets_from - 1
        leading = self._busiest.leading
        return self._itsm.unpack(leading[-1])[1] if leading else float("inf")

    def _score(self, of: CrmAccount | Group, job_points: float, urgent: float) -> float:
        rules = self._rules
        crm = rules.sla.get(of.sla or "", 0) + points_of(rules.renewal, of.renewal)
        return rules.start + crm + job_points + rules.ticket_points(urgent)

    def _possible_scores(self, up_to: float) -> list[float]:
        """Highest first."""
        counts = range(int(self._rules.all_tickets / self._rules.each_ticket) + 2)
        scores = {self._score(*parts) for parts in product(self._groups, self._job_points, counts)}
        return sorted((score for score in scores if score <= up_to), reverse=True)

    def _sizes(self) -> list[int]:
        """About how many accounts each group has, of those that have been asked for."""
        return [len(g.rows) + len(g.missing) for g in self._groups.values() if g.started]

    def _cost(self, reads: Reads) -> float:
        seen = self._sizes()
        typical = sum(seen) / len(seen) if seen else 0
        listings = [self._groups[group] for group in reads.groups]
        rows = sum(len(listing.missing) if listing.started else typical for listing in listings)
        return (
            (rows + len(reads.unknown) + len(reads.contracts)) * self._crm.row_cost
            + len(reads.usage) * self._warehouse.key_cost
            + len(reads.tickets) * self._itsm.key_cost
        )

    def _perform(self, reads: Reads) -> list[Steps[None]]:
        def unknown() -> Steps[None]:
            self._sought.update(reads.unknown)
            for account in (yield from self._crm.accounts_named(reads.unknown)):
                self._accounts[account.name] = account

        def usage() -> Steps[None]:
            found = yield from self._warehouse.usage_of(reads.usage)
            self._usage |= dict.fromkeys(reads.usage) | found

        def tickets() -> Steps[None]:
            found = yield from self._itsm.urgent_of(reads.tickets)
            self._urgent |= dict.fromkeys(reads.tickets, 0) | found

        def contracts() -> Steps[None]:
            found = yield from self._crm.contracts_of(reads.contracts)
            if gone := [name for name in reads.contracts if name not in found]:
                raise GiveUpError(f"the CRM listed {gone[0]}, but does not find it by name")
            for name in reads.contracts:
                self._accounts[name].contract = found[name]

        groups = [self._groups[group].advance() for group in reads.groups]
        return [*groups, unknown(), usage(), tickets(), contracts()]

    def _take_listings(self) -> None:
        for group, listing in self._groups.items():
            for account in (self._crm.account(row, group) for row in listing.rows):
                self._accounts.setdefault(account.name, account)
        for row in self._low_usage.rows:
            for key, usage in self._warehouse.unpack(row).items():
                self._usage.setdefault(key, usage)
        self._urgent.update(map(self._itsm.unpack, self._busiest.rows))

    def _answer(self) -> list[ScoredAccount]:
        cutoff, accounts = self._cutoff(), []
        for name, account in self._accounts.items():
            usage, urgent = self._usage.get(account.id), self._urgent.get(name)
            if usage is None or urgent is None:
                continue
            score = self._score(account, self._job_points[usage.band], urgent)
            if (score, name) <= cutoff:
                found = ScoredAccount(
                    name, account.sla, score, self._rules.status(score), str(urgent)
                )
                found.sessions = usage.sessions or found.sessions
                if account.contract and found.status == self._question.reasons_for:
                    found.set_eligibility(
                        self._rules, self._rules.trigger(*account.contract, urgent)
                    )
                accounts.append(found)
        return sorted(accounts, key=lambda found: (found.score, found.name))
