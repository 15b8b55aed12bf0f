"""The path through curated tools, which apply the rules themselves."""

from gbench_lab.agents.listing import Listing, Row, read_page
from gbench_lab.agents.question import Behaviour, Question, ScoredAccount
from gbench_lab.agents.steps import GiveUpError, Request, Steps, together
from gbench_lab.agents.tools import Tools

BY_STATUS, BY_TREND = "get_accounts_by_health_status", "get_usage_trend"
SUMMARY, ELIGIBILITY = "get_portfolio_health_summary", "check_review_eligibility"
QUEUE = "queue_account_review"
POOR = ["CRITICAL", "AT_RISK"]


def find_curated(
    tools: Tools, question: Question, behaviour: Behaviour
) -> Steps[list[ScoredAccount]]:
    tool = BY_TREND if question.declining else BY_STATUS
    yield from tools.look_for(tool, *([SUMMARY, ELIGIBILITY] if behaviour.inspects else []))
    if behaviour.inspects and tools.get(SUMMARY):
        yield [tools.request(SUMMARY)]

    statuses = POOR[:1] if question.queues else POOR
    priorities = [question.priority] if question.priority else tools.choices(tool, "priority")
    listings = {
        status: [_listing(tools, question, status, priority) for priority in priorities]
        for status in statuses
    }
    yield from together(*(each.advance() for some in listings.values() for each in some))
    rows: list[Row] = []
    for some in listings.values():
        if question.most is None or len(rows) < question.most:
            yield from together(*(each.finish() for each in some))
            rows += [row for each in some for row in each.rows]
    rows.sort(key=lambda row: (float(row["health_score"]), row["account_name"]))
    rows = rows[: question.most]

    judged = [row for row in rows if row["health_status"] == question.reasons_for]
    unsure = [row for row in judged if behaviour.wide or "review_eligible" not in row]
    if unsure:
        yield from tools.look_for(ELIGIBILITY)
        results = yield [tools.request(ELIGIBILITY, account_id=r["account_id"]) for r in unsure]
        for row, result in zip(unsure, results, strict=True):
            row.update(read_page(result).only_row())
    return [_scored_account(row, question) for row in rows]


def queue_curated(tools: Tools, accounts: list[ScoredAccount]) -> Steps[list[str]]:
    yield from tools.look_for(QUEUE)
    return (yield [tools.request(QUEUE, account_name=f.name, reason=f.reason) for f in accounts])


def _listing(tools: Tools, question: Question, status: str, priority: str) -> Listing:
    tool, filters = BY_STATUS, {"status": status}
    if question.declining:
        tool, filters = BY_TREND, {"trend": "DECLINING", "health_status": status}

    def ask(offset: int, _limit: int | None) -> Request:
        if offset and not tools.takes(tool, "offset"):
            raise GiveUpError(f"the result of {tool} is cut, and the tool has no offset")
        return tools.request(tool, priority=priority, **filters, offset=offset or None)

    return Listing(ask, most=question.most)


def _scored_account(row: Row, question: Question) -> ScoredAccount:
    score, status = float(row["health_score"]), row["health_status"]
    found = ScoredAccount(row["account_name"], row["sla_level"], score, status)
    if question.declining:
        found.sessions = row["sessions_current"], row["sessions_prior"]
    elif not question.queues:
        found.urgent = row["urgent_open_tickets"]
    if status == question.reasons_for:
        found.eligible = row["review_eligible"] == "ELIGIBLE"
        found.reason = row["eligibility_reason"]
    return found
