"""How the two tools of a tool search are called."""

from gbench.validation import Strict


class SearchTools(Strict):
    """The names of a gateway's two tools and of their arguments. The defaults are FastMCP's."""

    find: str = "search_tools"
    query: str = "query"
    page: str | None = None
    run: str = "call_tool"
    name: str = "name"
    arguments: str = "arguments"


FIND_RUN = SearchTools(find="find", page="page", run="run", name="tool", arguments="args")
FASTMCP = SearchTools()
