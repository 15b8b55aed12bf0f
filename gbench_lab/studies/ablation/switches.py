"""The ablation's three switches, as a study's conditions set them. Light to import."""

import json

from gbench.results.manifest import Manifest

# Each switch's two settings: off, as in a pass-through gateway, and on, as in a federated one.
SWITCHES: dict[str, tuple[object, object]] = {
    "joins": (False, True),
    "context": ("up_front", "on_demand"),
    "results": ("json", "csv"),
}
CORNERS = 2 ** len(SWITCHES)


def settings(manifest: Manifest | None) -> dict[str, tuple[int, ...]]:
    """The conditions that give the three switches and nothing else, with 1 for on and 0 for off."""
    found = {}
    for name, record in manifest.conditions.items() if manifest else ():
        spec = record.endpoint.get("lab", "") if len(record.endpoint) == 1 else ""
        given = json.loads(spec) if spec.startswith("{") else {}
        if given.keys() == SWITCHES.keys() and all(given[s] in SWITCHES[s] for s in given):
            found[name] = tuple(SWITCHES[switch].index(given[switch]) for switch in SWITCHES)
    return found


def is_ablation(manifest: Manifest | None) -> bool:
    """Whether each setting of the switches is one condition."""
    found = settings(manifest).values()
    return len(found) == len(set(found)) == CORNERS
