"""The seeded generator of the six tables."""

from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd

from gbench.errors import GbenchError
from gbench_lab.dataset import typed_frame
from gbench_lab.dataset_schema import SCHEMA
from gbench_lab.defaults import REFERENCE_DATE
from gbench_lab.generate import words
from gbench_lab.generate.profiles import PLANTED, draw_profiles

SEED = 7223  # chosen so that the goldens have the published sizes
ACCOUNTS = 1_200
MIN_ACCOUNTS, MAX_ACCOUNTS = 40, 50_000
DAY = 86_400
Tables = dict[str, pd.DataFrame]


def generate(
    seed: int = SEED, accounts: int = ACCOUNTS, reference_date: date = REFERENCE_DATE
) -> Tables:
    """The six tables, as `read_dataset` gives them. The defaults give the bundled data.

    >>> len(generate(seed=1, accounts=40)["crm_accounts"])
    40
    """
    if not MIN_ACCOUNTS <= accounts <= MAX_ACCOUNTS:
        raise GbenchError(f"accounts must be from {MIN_ACCOUNTS} to {MAX_ACCOUNTS:,}")
    if seed < 0:
        raise GbenchError("the seed must be 0 or more")
    if not 1980 <= reference_date.year <= 2100:
        raise GbenchError("the reference date must be in the years 1980 to 2100")
    rng = np.random.default_rng(seed)
    today = np.datetime64(reference_date, "s")
    profiles = draw_profiles(rng, accounts)
    profiles["name"] = _names(rng, accounts)
    profiles["planted"] = profiles.index < len(PLANTED)
    profiles = profiles.iloc[rng.permutation(accounts)].reset_index(drop=True)

    crm = _accounts(rng, profiles, today)
    warehouse = _dim_account(rng, profiles, crm)
    companies = _companies(rng, crm)
    tables = {
        "crm_accounts": crm,
        "crm_contacts": _contacts(rng, crm),
        "warehouse_dim_account": warehouse,
        "warehouse_telemetry_events": _events(rng, profiles, warehouse, today),
        "itsm_companies": companies,
        "itsm_incidents": _incidents(rng, profiles, companies, today),
    }
    return {name: typed_frame(name, frame) for name, frame in tables.items()}


def _as_text(name: str, frame: pd.DataFrame) -> pd.DataFrame:
    """A table with its dates spelt as in the CSV files."""
    spellings = {"DATE": "%Y-%m-%d", "TIMESTAMP": "%Y-%m-%d %H:%M:%S"}
    dated = {column: spellings[kind] for column, kind in SCHEMA[name].items() if kind in spellings}
    return frame.assign(**{column: frame[column].dt.strftime(to) for column, to in dated.items()})


def write_dataset(tables: Tables, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, frame in tables.items():
        _as_text(name, frame).to_csv(folder / f"{name}.csv", index=False, lineterminator="\n")


def _names(rng: np.random.Generator, count: int) -> list[str]:
    shape = len(words.HEADS), len(words.TAILS), len(words.TRADES)
    stem = rng.choice(int(np.prod(shape)), count, replace=False)
    suffix = rng.integers(len(words.SUFFIXES), size=count)
    # Sister companies, whose names differ by the suffix alone. Some are sisters of planted ones.
    older = np.arange(0, count // 2, 8)[: max(2, count // 50)]
    stem[count - 1 - older] = stem[older]
    suffix[count - 1 - older] = (suffix[older] + 1) % len(words.SUFFIXES)
    return [
        f"{words.HEADS[head]}{words.TAILS[tail]} {words.TRADES[trade]} {words.SUFFIXES[end]}"
        for head, tail, trade, end in zip(*np.unravel_index(stem, shape), suffix, strict=True)
    ]


def _pick(rng: np.random.Generator, choices: list[str], count: int) -> pd.Series:
    return pd.Series(np.array(choices, dtype=object)[rng.integers(len(choices), size=count)])


def _ids(prefix: str, count: int) -> list[str]:
    return [f"{prefix}{number:015d}" for number in range(count)]


def _sys_ids(rng: np.random.Generator, count: int) -> list[str]:
    return rng.bytes(16 * count).hex(" ", 16).split()


def _accounts(
    rng: np.random.Generator, profiles: pd.DataFrame, today: np.datetime64
) -> pd.DataFrame:
    count = len(profiles)
    end = today + profiles.days.to_numpy() * DAY
    start = end - np.where(profiles.days > 365, 730, 365) * DAY
    country = _pick(rng, list(words.COUNTRIES), count)
    size = np.searchsorted([100_000, 400_000], profiles.value)
    host = profiles.name.str.lower().str.split().str[:2].str.join("")
    return pd.DataFrame(
        {
            "Id": _ids("001", count),
            "Name": profiles.name,
            "Tier__c": np.array(["SMB", "Mid-Market", "Enterprise"])[size],
            "CustomerPriority__c": profiles.priority,
            "SLA__c": profiles.sla,
            "Industry": _pick(rng, words.INDUSTRIES, count),
            "Region__c": country.map(words.COUNTRIES),
            "ContractStatus__c": np.where(profiles.days < 0, "Expired", "Active"),
            "ContractStartDate__c": start,
            "ContractEndDate__c": end,
            "AnnualContractValue__c": profiles.value,
            "ProductLine__c": _pick(rng, words.PRODUCTS, count),
            "CreatedDate": start - rng.integers(450, 2_200, count) * DAY,
            "BillingCountry": country,
            "NumberOfEmployees": rng.integers(20, 600 * 8**size),
            "Website": "www." + host + ".example",
            "AccountSource": _pick(rng, words.SOURCES, count),
        }
    )


def _contacts(rng: np.random.Generator, crm: pd.DataFrame) -> pd.DataFrame:
    owners = crm.loc[crm.index.repeat(rng.integers(1, 4, len(crm)))].reset_index()
    count = len(owners)
    first, last = _pick(rng, words.FIRST_NAMES, count), _pick(rng, words.LAST_NAMES, count)
    mailbox = (first + "." + last).astype("str").str.lower()
    return pd.DataFrame(
        {
            "Id": _ids("003", count),
            "AccountId": owners.Id,
            "FirstName": first,
            "LastName": last,
            "Title": _pick(rng, words.TITLES, count),
            "Email": mailbox + "@" + owners.Website.str.removeprefix("www."),
        }
    )


def _dim_account(
    rng: np.random.Generator, profiles: pd.DataFrame, crm: pd.DataFrame
) -> pd.DataFrame:
    count = len(crm)
    plan = crm.Tier__c.map({"SMB": "SMB-", "Mid-Market": "MID-", "Enterprise": "ENT-"})
    return pd.DataFrame(
        {
            "ACCOUNT_SK": 5_000_000 + 3 * rng.permutation(count),
            "CRM_ACCOUNT_ID": crm.Id,
            "ACCOUNT_NAME": crm.Name,
            "ACTIVE_SEATS": 2 + profiles.value // rng.integers(1_500, 6_000, count),
            "PLAN_CODE": plan + _pick(rng, ["A", "B"], count).astype("str"),
            "MONTHLY_JOBS_L90": profiles.jobs,
            "REGION_CODE": crm.Region__c,
        }
    )


def _window(
    rng: np.random.Generator, totals: np.ndarray, planted: np.ndarray, start: int, end: int
) -> pd.DataFrame:
    """Events from `start` to `end` days before the reference date that add up to `totals`."""
    events = np.where(totals > 0, 2 + rng.poisson(3.85, len(totals)), 0)
    owner = np.repeat(np.arange(len(totals)), events)
    weights = pd.Series(rng.uniform(0.2, 1, len(owner))).groupby(owner)
    running = (weights.cumsum() / weights.transform("sum") * totals[owner]).round().astype(int)
    second = rng.integers(-start * DAY // 60, -end * DAY // 60, len(owner)) * 60
    # A planted account has an event in the window's first second, and one in its last minute.
    place = weights.cumcount().to_numpy()
    second[planted[owner] & (place == 0)] = -start * DAY
    second[planted[owner] & (place == 1)] = -end * DAY - 60
    sessions = running - running.groupby(owner).shift(fill_value=0)
    return pd.DataFrame({"owner": owner, "second": second, "sessions": sessions})


def _events(
    rng: np.random.Generator, profiles: pd.DataFrame, warehouse: pd.DataFrame, today: np.datetime64
) -> pd.DataFrame:
    planted = profiles.planted.to_numpy()
    windows = [
        _window(rng, rng.integers(250, 1_600, len(profiles)), planted, 260, 180),
        _window(rng, profiles.earlier.to_numpy(), planted, 180, 90),
        _window(rng, profiles.recent.to_numpy(), planted, 90, 0),
    ]
    events = pd.concat(windows).sort_values(["owner", "second"], ignore_index=True)
    count = len(events)
    when = today + events.second.to_numpy()
    versions = [f"v{major}.{minor}" for major in (3, 4, 5) for minor in range(10)]
    return pd.DataFrame(
        {
            "EVENT_SK": np.arange(count),
            "ACCOUNT_SK": warehouse.ACCOUNT_SK.to_numpy()[events.owner],
            "EVENT_TYPE": _pick(rng, words.EVENT_TYPES, count),
            "SESSION_COUNT": events.sessions,
            "FEATURE_FLAG": _pick(rng, ["A", "B", "control"], count),
            "EVENT_TIMESTAMP": when,
            "INGESTED_AT": when + rng.integers(2, 31, count) * 60,
            "APP_VERSION": _pick(rng, versions, count),
            "REGION_CODE": warehouse.REGION_CODE.to_numpy()[events.owner],
        }
    )


def _companies(rng: np.random.Generator, crm: pd.DataFrame) -> pd.DataFrame:
    count = len(crm)
    manager = _pick(rng, words.FIRST_NAMES, count) + " " + _pick(rng, words.LAST_NAMES, count)
    return pd.DataFrame(
        {
            "sys_id": _sys_ids(rng, count),
            "name": crm.Name,
            "country": crm.BillingCountry,
            "account_manager": manager,
        }
    )


def _incidents(
    rng: np.random.Generator, profiles: pd.DataFrame, companies: pd.DataFrame, today: np.datetime64
) -> pd.DataFrame:
    """Each account's urgent open incidents, among open minor ones and closed ones of any kind."""
    accounts = len(profiles)
    kinds = np.column_stack(
        [profiles.urgent, rng.poisson(1.2, accounts), rng.poisson(3.0, accounts)]
    )
    owner, kind = np.divmod(np.repeat(np.arange(kinds.size), kinds.ravel()), 3)
    count, closed = len(owner), kind == 2
    priority = rng.integers(np.array([0, 2, 0])[kind], np.array([2, 4, 4])[kind])
    hours_ago = rng.integers(np.where(closed, 31, 1) * 24, np.where(closed, 420, 80) * 24)
    opened = today - hours_ago * 3_600
    resolved = pd.Series(opened + rng.integers(2, 30 * 24, count) * 3_600)
    problem = _pick(rng, list(words.PROBLEMS), count)
    return pd.DataFrame(
        {
            "sys_id": _sys_ids(rng, count),
            "company_sys_id": companies.sys_id.to_numpy()[owner],
            "company_name": companies.name.to_numpy()[owner],
            "state": np.where(closed, "Closed", "Open"),
            "priority": np.array(["Critical", "High", "Moderate", "Low"])[priority],
            "category": problem.map(words.PROBLEMS),
            "short_description": problem,
            "opened_at": opened,
            "resolved_at": resolved.where(closed),
            "assignment_group": _pick(rng, words.GROUPS, count),
            "reopen_count": rng.choice(3, count, p=[0.7, 0.2, 0.1]),
        }
    )
