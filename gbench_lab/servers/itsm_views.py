"""The views behind the ITSM's tools. A worker computes each once."""

from gbench_lab.sql.messages import Views

PRIORITIES = ["Critical", "High", "Moderate", "Low"]

_INCIDENTS = """
    SELECT sys_id, u_short_description AS short_description, u_state AS state,
        u_priority AS priority, u_category AS category, u_assignment_group AS assignment_group,
        u_company AS company, u_opened_at AS opened_at, u_resolved_at AS resolved_at,
        u_reopen_count AS reopen_count
    FROM u_bm_incident"""

_TIMED_INCIDENTS = """
    SELECT company, state, priority, assignment_group, opened_at, reopen_count,
        CASE WHEN state = 'Closed' THEN DATEDIFF(second, opened_at, resolved_at) / 86400 END AS days
    FROM incidents"""


def _count(condition: str, name: str) -> str:
    return f"COUNT(CASE WHEN {condition} THEN 1 END) AS {name}"


_COUNTS = [
    _count("state = 'Open'", "open_incidents"),
    _count("state = 'Closed'", "closed_incidents"),
    *(_count(f"state = 'Open' AND priority = '{p}'", f"open_{p.lower()}") for p in PRIORITIES),
    *(_count(f"priority = '{p}'", f"total_{p.lower()}") for p in PRIORITIES),
    _count("reopen_count > 0", "reopened_incidents"),
]

# Incidents belong to a company by name, as the rules say, even one that has no record of its own.
_PROFILES = f"""
    SELECT COALESCE(name, i.company) AS company, sys_id, country, account_manager,
        COUNT(i.company) AS total_incidents, {", ".join(_COUNTS)},
        ROUND(AVG(days), 1) AS avg_days_to_resolve, ROUND(MAX(days), 1) AS max_days_to_resolve,
        CAST(MIN(opened_at) AS DATE) AS first_incident,
        CAST(MAX(opened_at) AS DATE) AS last_incident
    FROM (
        SELECT u_name AS name, MIN(sys_id) AS sys_id, MIN(u_country) AS country,
            MIN(u_account_manager) AS account_manager
        FROM u_bm_company GROUP BY u_name
    ) AS c FULL JOIN timed_incidents AS i ON i.company = name
    WHERE COALESCE(name, i.company) IS NOT NULL
    GROUP BY 1, 2, 3, 4 ORDER BY 1"""

_TALLIES = " UNION ALL ".join(
    f"(SELECT '{kind}' AS kind, {kind} AS item, COUNT(*) AS incidents, {_COUNTS[0]} "
    f"FROM incidents WHERE {kind} IS NOT NULL GROUP BY 2 ORDER BY 2)"
    for kind in ("state", "priority", "category", "assignment_group")
)

VIEWS: Views = (
    ("incidents", _INCIDENTS),
    ("timed_incidents", _TIMED_INCIDENTS),
    ("profiles", _PROFILES),
    ("tallies", _TALLIES),
)
