"""The cheapest reads of the CRM, the warehouse and the ITSM, where no statement may join them.

Each system has SQL, or on the pass-through surface the CRM and the ITSM have tools of their own.
The costs are rough tokens, and only steer the choice between reads.
"""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import date
from typing import NamedTuple

from gbench_lab.agents import sql
from gbench_lab.agents.listing import Ask, Listing, Row, read_page
from gbench_lab.agents.rules import Rules, Trend, band_of
from gbench_lab.agents.sql import END, JOBS, VALUE, literal, literals, number
from gbench_lab.agents.steps import Request, Steps, batches, together
from gbench_lab.agents.tools import Tools

_ALIASES = {"Name": "n", "Ext_Account_Id__c": "i", "SLA__c": "s", END: "d", VALUE: "v"}
_KEYS_A_QUERY = 60
_FIRST_PAGE = 120  # of a group of accounts, whose size is not known before it is read
_TAIL = 2  # ids come grouped by all but this many of their last characters


class Group(NamedTuple):
    """The accounts of one SLA and one band of days to renewal."""

    sla: str | None  # None: every SLA that scores nothing, a blank one too
    renewal: int


class Contract(NamedTuple):
    days: int | None
    value: float | None


@dataclass
class CrmAccount:
    name: str
    id: str
    sla: str
    renewal: int
    contract: Contract | None = None


class Usage(NamedTuple):
    band: int
    sessions: tuple[str, str] | None  # None where they are wanted and have not been read


def queries_for(keys: list[str]) -> int:
    return len(batches(keys, _KEYS_A_QUERY))


def _by_keys(keys: list[str], ask: Callable[[list[str]], Ask]) -> Steps[list[Row]]:
    listings = [Listing(ask(batch)) for batch in batches(keys, _KEYS_A_QUERY)]
    yield from together(*(listing.finish() for listing in listings))
    return [row for listing in listings for row in listing.rows]


class Crm:
    def __init__(
        self, tools: Tools, rules: Rules, priority: str | None, wide: bool, fields: list[str]
    ) -> None:
        """`fields` are those of the Account object's schema, if it has been read."""
        self._tools, self._rules, self._wide = tools, rules, wide
        self._all_fields = ",".join(dict.fromkeys([*fields, *_ALIASES]))
        self._scope = [f"CustomerPriority__c={literal(priority)}"] if priority else []
        self._soql = tools.get("queryData") is None
        self._apostrophe = "\\'" if self._soql else "''"
        self.row_cost = (26 if self._soql else 14) * (6 if wide else 1)

    def groups(self) -> list[Group]:
        slas = [None, *(sla for sla, points in self._rules.sla.items() if points)]
        return [Group(sla, band) for sla in slas for band in range(len(self._rules.renewal) + 1)]

    def listing(self, group: Group) -> Listing:
        """A group's accounts. The filter fixes their SLA and band, so those are not selected."""
        fields = ["Name", "Ext_Account_Id__c", *([] if group.sla else ["SLA__c"])]
        tests = [self._sla_test(group.sla), *self._renewal_tests(group.renewal)]
        return Listing(self._ask(fields, tests), page=_FIRST_PAGE)

    def account(self, row: Row, group: Group | None = None) -> CrmAccount:
        whole = self._wide or group is None
        contract = self._contract(row) if whole else None
        return CrmAccount(
            name=self._cell(row, "Name"),
            id=self._cell(row, "Ext_Account_Id__c"),
            sla=(group and group.sla) or self._cell(row, "SLA__c"),
            renewal=group.renewal if group else band_of(self._rules.renewal, self._days(row)),
            contract=contract,
        )

    def accounts_named(self, names: list[str]) -> Steps[list[CrmAccount]]:
        rows = yield from self._named(names, list(_ALIASES))
        return [self.account(row) for row in rows]

    def contracts_of(self, names: list[str]) -> Steps[dict[str, Contract]]:
        rows = yield from self._named(names, ["Name", END, VALUE])
        return {self._cell(row, "Name"): self._contract(row) for row in rows}

    def _named(self, names: list[str], fields: list[str]) -> Steps[list[Row]]:
        return _by_keys(
            names, lambda some: self._ask(fields, [f"Name IN({literals(some, self._apostrophe)})"])
        )

    def _ask(self, fields: list[str], tests: list[str]) -> Ask:
        columns = ",".join(f"{field} {_ALIASES[field]}" for field in fields)
        # A grouped record carries no URL, and only its fields may be given short names.
        grouping = f" GROUP BY {','.join(fields)}" if self._soql else ""
        if self._wide:
            columns, grouping = self._all_fields if self._soql else "*", ""
        tool, table = (
            ("run_query", "Account") if self._soql else ("queryData", self._rules.accounts)
        )
        where = " AND ".join([*self._scope, *tests])
        query = f"SELECT {columns} FROM {table} WHERE {where}{grouping} ORDER BY Name"
        return sql.paged(self._tools, tool, query)

    def _sla_test(self, sla: str | None) -> str:
        if sla:
            return f"SLA__c={literal(sla)}"
        scoring = literals(sla for sla, points in self._rules.sla.items() if points)
        return self._or_blank("SLA__c", f"SLA__c NOT IN({scoring})")

    def _renewal_tests(self, place: int) -> list[str]:
        def test(band: int, inside: bool) -> str:
            within, bound, _ = self._rules.renewal[band]
            day = self._rules.day(bound).isoformat()
            beyond = ">=" if within == "<" else ">"
            return f"{END}{within if inside else beyond}{day if self._soql else literal(day)}"

        if place == len(self._rules.renewal):
            return [self._or_blank(END, test(place - 1, inside=False))]
        return [*([test(place - 1, inside=False)] if place else []), test(place, inside=True)]

    def _or_blank(self, field: str, test: str) -> str:
        return f"({test} OR {field}{'=null' if self._soql else ' IS NULL'})"

    def _cell(self, row: Row, field: str) -> str:
        return row[field.lower() if self._wide else _ALIASES[field]]

    def _days(self, row: Row) -> int | None:
        end = self._cell(row, END)
        return (date.fromisoformat(end[:10]) - self._rules.today).days if end else None

    def _contract(self, row: Row) -> Contract:
        value = self._cell(row, VALUE)
        return Contract(self._days(row), float(value) if value else None)


class Warehouse:
    """Reads the usage of the accounts that the rules cover; with a trend, of declining ones."""

    key_cost = 14

    def __init__(self, tools: Tools, rules: Rules, trend: Trend | None, wide: bool) -> None:
        self._tools, self._rules, self._trend, self._wide = tools, rules, trend, wide
        self._tool = "queryData" if tools.get("queryData") else "execute_sql"
        self._from = f"FROM {rules.usage}{sql.join_declining(trend)}"
        self._tests = [*sql.job_tests(rules), f"{JOBS} IS NOT NULL"]

    def listing(self, bands: int) -> Listing:
        """The ids in the first `bands` bands of jobs. Ids that start alike share a row."""
        source = f"{self._from} WHERE {self._tests[bands - 1]}"
        band = sql.case([(test, str(n)) for n, test in enumerate(self._tests[:bands])])
        query = (
            f"SELECT {band} b,LEFT(CRM_ACCOUNT_ID,LEN(CRM_ACCOUNT_ID)-{_TAIL}) h,"
            f"LISTAGG(RIGHT(CRM_ACCOUNT_ID,{_TAIL}),'|') WITHIN GROUP(ORDER BY CRM_ACCOUNT_ID) t "
            f"{source} GROUP BY 1,2 ORDER BY 1,2"
        )
        if self._wide:
            query = f"SELECT * {source} ORDER BY CRM_ACCOUNT_ID"
        return Listing(sql.paged(self._tools, self._tool, query))

    def unpack(self, row: Row) -> dict[str, Usage]:
        if self._wide:
            return self._usage([row])
        usage = Usage(row.whole("b"), None if self._trend else ("", ""))
        return {row["h"] + tail: usage for tail in row["t"].split("|")}

    def usage_of(self, ids: list[str]) -> Steps[dict[str, Usage]]:
        columns = "*" if self._wide else f"CRM_ACCOUNT_ID i,{JOBS} j{',c,p' if self._trend else ''}"

        def ask(some: list[str]) -> Ask:
            where = f"CRM_ACCOUNT_ID IN({literals(some)}) AND {self._tests[-1]}"
            query = f"SELECT {columns} {self._from} WHERE {where} ORDER BY CRM_ACCOUNT_ID"
            return sql.paged(self._tools, self._tool, query)

        return self._usage((yield from _by_keys(ids, ask)))

    def _usage(self, rows: list[Row]) -> dict[str, Usage]:
        key, jobs = ("crm_account_id", JOBS.lower()) if self._wide else ("i", "j")
        return {
            row[key]: Usage(
                band_of(self._rules.jobs, row.number(jobs)),
                (row["c"], row["p"]) if self._trend else ("", ""),
            )
            for row in rows
        }


class SqlItsm:
    row_cost = key_cost = 10

    def __init__(self, tools: Tools, rules: Rules) -> None:
        self._tools = tools
        self._select = f"SELECT u_company n,COUNT(*) u {sql.urgent_incidents(rules)}"

    def listing(self, at_least: int, pages: int) -> Listing:
        """The companies with `at_least` urgent tickets, most first."""
        query = f"{self._select} GROUP BY 1 HAVING COUNT(*)>={number(at_least)} ORDER BY 2 DESC,1"
        return Listing(sql.paged(self._tools, "queryData", query), page=pages * _FIRST_PAGE)

    def unpack(self, row: Row) -> tuple[str, int]:
        return row["n"], row.whole("u")

    def urgent_of(self, names: list[str]) -> Steps[dict[str, int]]:
        def ask(some: list[str]) -> Ask:
            query = f"{self._select} AND u_company IN({literals(some)}) GROUP BY 1 ORDER BY 1"
            return sql.paged(self._tools, "queryData", query)

        return dict(map(self.unpack, (yield from _by_keys(names, ask))))


class ToolItsm:
    row_cost = key_cost = 55
    LIST, SEARCH = "list_companies_by_open_incidents", "search_incidents"
    PAGE = 40

    def __init__(self, tools: Tools, rules: Rules) -> None:
        self._tools, self._state = tools, rules.open_state
        self._priorities = ",".join(rules.urgent_priorities)

    def listing(self, at_least: int, pages: int) -> Listing:
        def ask(offset: int, limit: int | None) -> Request:
            return self._tools.request(
                self.LIST,
                priority=self._priorities,
                min_count=at_least,
                limit=limit,
                offset=offset or None,
            )

        return Listing(ask, page=self.PAGE, pages=pages)

    def unpack(self, row: Row) -> tuple[str, int]:
        return row["company"], row.whole("matching_open_incidents")

    def urgent_of(self, names: list[str]) -> Steps[dict[str, int]]:
        """Each company's count of urgent tickets."""
        # A page past the end holds the total and no row: half the cost of a company's profile.
        filters = {"state": self._state, "priority": self._priorities, "offset": 999}
        asked = [self._tools.request(self.SEARCH, company=name, **filters) for name in names]
        results = yield [request._replace(expected_error="No company") for request in asked]
        return {
            name: read_page(result).stated_total()
            for name, result in zip(names, results, strict=True)
            if result.startswith("{")
        }
