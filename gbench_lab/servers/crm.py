"""The CRM's own server. It is read-only, and every record carries its type and URL."""

from gbench.formats import compact_json
from gbench_lab.backend import Store
from gbench_lab.schema import TABLES
from gbench_lab.servers.tools import Tools, optional
from gbench_lab.sql.crm_objects import BARE_COUNT, RECORD_ID, crm_object
from gbench_lab.sql.messages import Access, Record, Result, ToolError

MAX_RECORDS = 200  # from a search or a list; a query has only the limit of all SQL
_SQL = Access(systems=("crm",))
_SOQL = Access(systems=("crm",), language="soql")
_TYPES = {"VARCHAR": "string", "DATE": "date", "BIGINT": "int", "DOUBLE": "double"}
_RELATIONSHIPS = {"Account": "Contacts", "Contact": "Account"}
_NAMING = {"Account": "Name", "Contact": "FirstName, LastName"}
_SEARCHED = {"Account": "Name, Website", "Contact": "FirstName, LastName, Title, Email"}
_OBJECT = "Account or Contact."
TOOLS = Tools()


def _records(result: Result) -> list[Record]:
    (name,) = result.tables
    records = []
    for fields in result.records:
        attributes = {"type": "AggregateResult"}
        if RECORD_ID in fields:
            url = f"/services/data/v62.0/sobjects/{name}/{fields.pop(RECORD_ID)}"
            attributes = {"type": name, "url": url}
        records.append({"attributes": attributes} | fields)
    return records


def _page(result: Result) -> str:
    if result.columns == [BARE_COUNT] and result.rows:
        return compact_json({"totalSize": result.rows[0][0], "done": True, "records": []})
    size = {"totalSize": len(result.rows), "done": not result.truncated}
    return compact_json(size | {"records": _records(result)})


@TOOLS.add(
    "Run a SOQL query on one CRM object and return its records as JSON: SELECT fields FROM "
    "object, with WHERE, ORDER BY, LIMIT and OFFSET, or COUNT(), SUM, AVG, MIN and MAX with "
    "GROUP BY. Write dates bare: 2026-01-31. There is no *, join, subquery or arithmetic.",
    query="One SOQL query.",
)
async def run_query(store: Store, query: str) -> str:
    return _page(await store.run(query, _SOQL))


@TOOLS.add(
    "Find CRM records with some text in their name, website, title or e-mail address.",
    text="The text to look for, in any letter case.",
    object=optional("Only records of this object."),
)
async def search(store: Store, text: str, object: str | None) -> str:
    found: list[Record] = []
    for name in [crm_object(object).name] if object else _SEARCHED:
        words = " || ' ' || ".join(f"COALESCE({c}, '')" for c in _SEARCHED[name].split(", "))
        sql = (
            f"SELECT Id AS {RECORD_ID}, Id, {_SEARCHED[name]} FROM {name} "
            f"WHERE CONTAINS(LOWER({words}), LOWER(@text)) ORDER BY Id LIMIT {MAX_RECORDS}"
        )
        found += _records(await store.run(sql, _SQL, {"text": text.strip(" *")}))
    return compact_json({"searchRecords": found})


@TOOLS.add(
    "Give a CRM object's fields and relationships, or with no argument list the objects.",
    object=optional(_OBJECT),
)
async def get_object_schema(_: Store, object: str | None) -> str:
    if not object:
        return compact_json({"objects": list(_RELATIONSHIPS)})
    name = crm_object(object).name
    fields = [{"name": c, "type": _TYPES[kind]} for c, kind in TABLES[name].columns.items()]
    return compact_json({"name": name, "fields": fields, "relationships": [_RELATIONSHIPS[name]]})


@TOOLS.add(
    "Give the CRM records related to one: an account's contacts, or a contact's account.",
    object=_OBJECT,
    id="The record's Id.",
    relationship="Contacts or Account.",
)
async def get_related_records(store: Store, object: str, id: str, relationship: str) -> str:
    name = crm_object(object).name
    if relationship.lower().rstrip("s") != _RELATIONSHIPS[name].lower().rstrip("s"):
        raise ToolError(f"The one relationship of {name} is {_RELATIONSHIPS[name]}.")
    exists = await store.run(f"SELECT Id FROM {name} WHERE Id = @id", _SQL, {"id": id})
    if not exists.rows:
        raise ToolError(f"NOT_FOUND: no {name} has the Id {id}.")
    if name == "Account":
        sql = f"SELECT Id AS {RECORD_ID}, * FROM Contact WHERE AccountId = @id ORDER BY Id"
        return _page(await store.run(sql, _SQL, {"id": id}))
    contact = await store.run("SELECT AccountId FROM Contact WHERE Id = @id", _SQL, {"id": id})
    sql = f"SELECT Id AS {RECORD_ID}, * FROM Account WHERE Id = @AccountId"
    return _page(await store.run(sql, _SQL, contact.records[0]))


@TOOLS.add(
    "List the newest records of a CRM object.",
    object=_OBJECT,
    limit=optional("1 to 200.", type="integer", default=20),
)
async def list_recent_records(store: Store, object: str, limit: int) -> str:
    name = crm_object(object).name
    newest = "CreatedDate DESC NULLS LAST, Id" if name == "Account" else "Id DESC"
    sql = f"SELECT Id AS {RECORD_ID}, Id, {_NAMING[name]} FROM {name} ORDER BY {newest} LIMIT @n"
    return _page(await store.run(sql, _SQL, {"n": min(max(limit, 1), MAX_RECORDS)}))


@TOOLS.add("Say which CRM user is signed in.")
async def get_user_info(_: Store) -> str:
    return compact_json({"name": "Integration User", "profile": "Read Only", "timeZone": "UTC"})
