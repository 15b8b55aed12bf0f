"""The ITSM's own server: seven read-only tools, each made for one question."""

from datetime import date
from typing import Any

from gbench.formats import compact_json
from gbench_lab.backend import Store
from gbench_lab.servers.itsm_views import PRIORITIES, VIEWS
from gbench_lab.servers.tools import Tools, optional
from gbench_lab.sql.messages import Access, Record, ToolError

MAX_PAGE = 200
_ACCESS = Access(systems=("itsm",), views=VIEWS)
_LABELS = {"state": ["Open", "Closed"], "priority": PRIORITIES}
_COLUMNS = {"group": "assignment_group"}
_COMPANY = "The company's exact name."
_PRIORITY = optional("Critical, High, Moderate or Low; or a list, as Critical,High.")
_GROUP = optional("An assignment group, or a comma-separated list.")
_PAGING = {
    "limit": optional(f"Rows in a page, 1 to {MAX_PAGE}.", type="integer", default=50),
    "offset": optional("Rows to skip.", type="integer", default=0),
}
TOOLS = Tools()


async def _rows(store: Store, sql: str, values: Record | None = None) -> list[Record]:
    return (await store.run(sql, _ACCESS, values)).records


async def _page(store: Store, fields: str, source: str, order: str, values: Record) -> str:
    page = {"limit": min(max(values["limit"], 1), MAX_PAGE), "offset": max(values["offset"], 0)}
    (total,) = await _rows(store, f"SELECT COUNT(*) AS total FROM {source}", values)
    if not total["total"] and values.get("company"):
        await _profile(store, values["company"])  # the name may be misspelt
    sql = f"SELECT {fields} FROM {source} ORDER BY {order} LIMIT @limit OFFSET @offset"
    rows = await _rows(store, sql, values | page) if total["total"] > page["offset"] else []
    return compact_json(total | page | {"result": rows})


async def _chosen(store: Store, name: str, given: str) -> list[str]:
    """The values in a comma-separated list, as the data spells them."""
    if not (known := _LABELS.get(name)):
        sql, kind = "SELECT item FROM tallies WHERE kind = @kind", _COLUMNS.get(name, name)
        known = [row["item"] for row in await _rows(store, sql, {"kind": kind})]
    valid = {value.lower(): value for value in known}
    asked = [value.strip() for value in given.split(",") if value.strip()] or [given]
    if bad := [value for value in asked if value.lower() not in valid]:
        raise ToolError(f"{name} cannot be '{bad[0]}'; use {', '.join(valid.values())}.")
    return list(dict.fromkeys(valid[value.lower()] for value in asked))


async def _filter(store: Store, given: Record) -> tuple[str, Record]:
    """The incidents that match the arguments, as SQL and its values."""
    tests = {
        "company": "company = @company",
        "opened_after": "opened_at >= @opened_after",
        "opened_before": "opened_at < @opened_before",
    }
    conditions, values = [test for name, test in tests.items() if given.get(name)], dict(given)
    for name in ("state", "priority", "category", "group"):
        if given.get(name):
            chosen = await _chosen(store, name, given[name])
            placeholders = {f"{name}_{n}": value for n, value in enumerate(chosen)}
            conditions.append(f"{_COLUMNS.get(name, name)} IN (@{', @'.join(placeholders)})")
            values |= placeholders
    return f"incidents WHERE {' AND '.join(conditions) or 'TRUE'}", values


async def _profile(store: Store, company: str) -> Record:
    found = await _rows(store, "SELECT * FROM profiles WHERE company = @name", {"name": company})
    if not found:
        raise ToolError(f"No company is named '{company}'. lookup_company finds its spelling.")
    return found[0]


@TOOLS.add("Count all support incidents: in total, and by state, priority, category and group.")
async def get_support_portfolio_summary(store: Store) -> str:
    sql = "SELECT SUM(total_incidents) AS incidents, COUNT(*) AS companies FROM profiles"
    (summary,) = await _rows(store, sql)
    for row in await _rows(store, "SELECT * FROM tallies"):
        summary.setdefault(f"by_{row['kind']}", {})[row["item"]] = row["incidents"]
        if row["kind"] == "priority":
            summary.setdefault("open_by_priority", {})[row["item"]] = row["open_incidents"]
    return compact_json({"result": summary})


@TOOLS.add(
    "Find companies by part of their name, each with its total and open incidents.",
    name_contains="Text in the name, in any letter case.",
    **_PAGING,
)
async def lookup_company(store: Store, **given: Any) -> str:
    fields = "sys_id, company AS name, country, account_manager, total_incidents, open_incidents"
    source = "profiles WHERE CONTAINS(LOWER(company), LOWER(@name_contains))"
    return await _page(store, fields, source, "company", given)


@TOOLS.add(
    "Give one incident in full, with its company's country and account manager.",
    sys_id="The incident's id.",
)
async def get_incident(store: Store, sys_id: str) -> str:
    found = await _rows(store, "SELECT * FROM incidents WHERE sys_id = @id", {"id": sys_id})
    if not found:
        raise ToolError(f"No incident has the sys_id {sys_id}. search_incidents lists them.")
    company = await _profile(store, found[0]["company"]) if found[0]["company"] else {}
    about = {f"company_{key}": company.get(key) for key in ("country", "account_manager")}
    return compact_json({"result": found[0] | about})


@TOOLS.add(
    "List the incidents that pass all the filters given, newest first. A row is about 290 "
    "characters.",
    company=optional(_COMPANY),
    state=optional("Open or Closed."),
    priority=_PRIORITY,
    category=optional("A category, or a comma-separated list."),
    group=_GROUP,
    opened_after=optional("On or after.", type="date"),
    opened_before=optional("Before this day.", type="date"),
    **_PAGING,
)
async def search_incidents(store: Store, **given: Any) -> str:
    source, values = await _filter(store, given)
    return await _page(store, "*", source, "opened_at DESC NULLS LAST, sys_id", values)


@TOOLS.add(
    "Sum up one company's incidents: open and total counts for each priority, reopened ones, "
    "days to resolve, and the first and last dates.",
    company=_COMPANY,
)
async def get_company_ticket_profile(store: Store, company: str) -> str:
    profile = await _profile(store, company)
    return compact_json(
        {"result": {key: value for key, value in profile.items() if key != "sys_id"}}
    )


@TOOLS.add(
    "Rank companies by their number of open incidents, counting only the given priorities if "
    "any are given. A row also has the open count for each priority. A company with none is "
    "not listed. A row is about 200 characters: set limit so that a page is not cut.",
    priority=_PRIORITY,
    min_count=optional("The fewest to list.", type="integer", default=1),
    **_PAGING,
)
async def list_companies_by_open_incidents(store: Store, priority: str | None, **given: Any) -> str:
    chosen = await _chosen(store, "priority", priority) if priority else None
    if chosen and not set(chosen) <= set(PRIORITIES):
        raise ToolError(f"priority takes {', '.join(PRIORITIES)} here.")
    matching = " + ".join(f"open_{p.lower()}" for p in chosen) if chosen else "open_incidents"
    fields = (
        f"company, country, account_manager, {matching} AS matching_open_incidents, "
        "open_critical, open_high, open_moderate, open_low, total_incidents"
    )
    source = f"profiles WHERE {matching} >= GREATEST(@min_count, 1)"
    return await _page(store, fields, source, "matching_open_incidents DESC, company", given)


@TOOLS.add(
    "For each assignment group, give incident counts, days to resolve, and how many closed "
    "within a target.",
    target_days=optional("The target.", type="number", default=7),
    company=optional(_COMPANY),
    group=_GROUP,
    priority=_PRIORITY,
)
async def get_resolution_performance(store: Store, **given: str | float | date | None) -> str:
    source, values = await _filter(store, given)
    if given["company"]:
        await _profile(store, values["company"])
    sql = f"""
        SELECT assignment_group, COUNT(*) AS total_incidents,
            COUNT(CASE WHEN state = 'Open' THEN 1 END) AS open_incidents,
            COUNT(CASE WHEN state = 'Closed' THEN 1 END) AS closed_incidents,
            ROUND(AVG(days), 1) AS avg_days_to_resolve, ROUND(MIN(days), 1) AS min_days_to_resolve,
            ROUND(MAX(days), 1) AS max_days_to_resolve,
            COUNT(CASE WHEN days <= @target_days THEN 1 END) AS closed_within_target,
            COUNT(CASE WHEN days > @target_days THEN 1 END) AS closed_outside_target,
            COUNT(CASE WHEN reopen_count > 0 THEN 1 END) AS reopened_incidents
        FROM timed_{source} GROUP BY assignment_group ORDER BY assignment_group"""
    return compact_json(
        {"target_days": given["target_days"], "result": await _rows(store, sql, values)}
    )
