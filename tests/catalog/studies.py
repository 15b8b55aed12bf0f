"""The catalog study's steps, as its notebook takes them."""

from gbench.cells import definitions
from gbench_lab.studies.catalog import look_up_all
from gbench_lab.studies.catalog.params import CatalogParams
from gbench_lab.studies.catalog.requests import Request
from gbench_lab.studies.catalog.tools import catalog

notebook = definitions("catalog", bundled=True)
BUNDLED = {tool.name: tool for tool in catalog()}


def request(text, *names):
    return Request(text, [[BUNDLED[name]] for name in names])


async def lookups_of(requests, tools=None):
    study = CatalogParams(sizes=[], tools="mine.json" if tools else None)
    return notebook.with_workflow(await look_up_all(study, tools or catalog(), requests))


def modes_of(lookups):
    return notebook.measure(lookups).set_index("mode")
