"""The rules as SQL, and the path through a surface where one statement may join every system."""

from collections.abc import Iterable

from gbench_lab.agents.listing import Ask, Listing, Row
from gbench_lab.agents.question import Question, ScoredAccount
from gbench_lab.agents.rules import Rules, Trend
from gbench_lab.agents.steps import Request, Steps
from gbench_lab.agents.tools import Tools

JOBS, END, VALUE = "MONTHLY_JOBS_L90", "ContractEndDate__c", "AnnualContractValue__c"


def literal(text: str, apostrophe: str = "''") -> str:
    return "'" + text.replace("\\", "\\\\").replace("'", apostrophe) + "'"


def literals(texts: Iterable[str], apostrophe: str = "''") -> str:
    return ",".join(literal(text, apostrophe) for text in texts)


def number(value: float) -> str:
    return f"{value:.15g}"


def paged(tools: Tools, tool: str, query: str) -> Ask:
    def ask(offset: int, limit: int | None) -> Request:
        paging = (f" LIMIT {limit}" if limit else "") + (f" OFFSET {offset}" if offset else "")
        return tools.request(tool, query=query + paging)

    return ask


def case(branches: Iterable[tuple[str, str]], otherwise: str | None = None) -> str:
    whens = " ".join(f"WHEN {test} THEN {value}" for test, value in branches)
    return f"CASE {whens}{f' ELSE {otherwise}' if otherwise else ''} END"


def job_tests(rules: Rules) -> list[str]:
    return [f"{JOBS}{band.test}{number(band.bound)}" for band in rules.jobs]


def urgent_incidents(rules: Rules) -> str:
    return (
        f"FROM {rules.incidents} WHERE u_state={literal(rules.open_state)} "
        f"AND u_priority IN({literals(rules.urgent_priorities)})"
    )


def join_declining(trend: Trend | None) -> str:
    """Keeps the accounts whose usage declines, and adds their sessions: current c, prior p."""
    if trend is None:
        return ""
    tests = [f"EVENT_TIMESTAMP{test}{literal(trend.recent_from)}" for test in (">=", "<")]
    recent, prior = (f"SUM({case([(test, 'SESSION_COUNT')], '0')})" for test in tests)
    return (
        f" JOIN(SELECT ACCOUNT_SK k,{recent} c,{prior} p FROM {trend.events} "
        f"WHERE EVENT_TIMESTAMP>={literal(trend.prior_from)} GROUP BY 1)e "
        f"ON k=ACCOUNT_SK AND c<{trend.declining_below}*p"
    )


def find_joined(
    tools: Tools, question: Question, rules: Rules, trend: Trend | None, wide: bool
) -> Steps[list[ScoredAccount]]:
    """One statement scores, filters, sorts and caps."""
    places = [str(place) for place in range(len(rules.reasons))]
    columns = ["a.*"] if wide else ["Name", "SLA__c"]
    columns += ["c", "p"] if trend else [f"{_reason(rules, places)} t", "u"]
    scored = _scored(question, rules, trend, ",".join(columns))
    query = f"SELECT * FROM({scored})x WHERE s<{number(question.below(rules))} ORDER BY s,Name"
    rows = yield from Listing(paged(tools, "queryData", query), most=question.most).finish()
    return [_scored_account(row, question, rules) for row in rows]


def queue_joined(question: Question, rules: Rules, queue: str) -> str:
    """One statement scores, filters and writes, so that no account passes through the agent."""
    reason = _reason(rules, [literal(reason) for reason in rules.reasons[:-1]])
    scored = _scored(question, rules, None, f"Name,{reason} t")
    return (
        f"INSERT INTO {queue}(ACCOUNT_NAME,REASON) SELECT Name,t FROM({scored})x "
        f"WHERE s<{number(question.below(rules))} AND t IS NOT NULL"
    )


def _scored(question: Question, rules: Rules, trend: Trend | None, columns: str) -> str:
    sla = [(f"SLA__c={literal(name)}", points) for name, points in rules.sla.items()]
    jobs = zip(job_tests(rules), [band.points for band in rules.jobs], strict=True)
    renewal = [(f"{END}{b.test}'{rules.day(b.bound)}'", b.points) for b in rules.renewal]
    parts = [
        case([(test, number(points)) for test, points in part if points], "0")
        for part in (sla, jobs, renewal)
    ]
    tickets = f"GREATEST({number(rules.each_ticket)}*COALESCE(u,0),{number(rules.all_tickets)})"
    priority = f" AND CustomerPriority__c={literal(question.priority)}" if question.priority else ""
    return (
        f"SELECT {columns},{'+'.join([number(rules.start), *parts, tickets])} s "
        f"FROM {rules.accounts} a JOIN {rules.usage} ON CRM_ACCOUNT_ID=Ext_Account_Id__c"
        f"{join_declining(trend)} "
        f"LEFT JOIN(SELECT u_company,COUNT(*) u {urgent_incidents(rules)} GROUP BY 1)i "
        f"ON u_company=Name WHERE {JOBS} IS NOT NULL{priority}"
    )


def _reason(rules: Rules, values: list[str]) -> str:
    """One of `values` for each trigger, and the last, if there is one more, for none."""
    first, last = map(rules.day, rules.renewal_days)
    tests = [
        f"{END} BETWEEN '{first}' AND '{last}'",
        f"{VALUE}>={number(rules.large_value)}",
        f"u>={number(rules.many_tickets)}",
    ]
    return case(zip(tests, values, strict=False), *values[len(tests) :])


def _scored_account(row: Row, question: Question, rules: Rules) -> ScoredAccount:
    score = float(row["s"])
    found = ScoredAccount(row["name"], row["sla__c"], score, rules.status(score))
    if question.declining:
        found.sessions = row["c"], row["p"]
    else:
        found.urgent = str(row.whole("u"))
    if found.status == question.reasons_for:
        found.set_eligibility(rules, row.whole("t"))
    return found
