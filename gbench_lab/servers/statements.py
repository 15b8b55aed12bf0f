"""A tool that runs the SQL it is given."""

from gbench_lab.backend import Store
from gbench_lab.servers.formats import Format
from gbench_lab.servers.tools import LabTool, Parameter
from gbench_lab.sql.messages import Access, Record

_VALUES = Parameter(
    description='Values for any @name placeholders, as {"name": value}.',
    type="object",
    optional=True,
)


def statement_tool(name: str, description: str, access: Access, write: Format) -> LabTool:
    async def run(store: Store, query: str, parameters: Record | None = None) -> str:
        return write(await store.run(query, access, parameters))

    (verb,) = access.verbs
    query = {"query": Parameter(description=f"One {verb} statement.")}
    if verb == "SELECT":
        return LabTool(name, description, run, query)
    return LabTool(name, description, run, query | {"parameters": _VALUES}, writes=True)
