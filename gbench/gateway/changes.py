"""Lists what a gateway dropped or changed, by comparing it with the servers behind it."""

from collections.abc import Mapping, Sequence

from mcp import types

from gbench.formats import some

NAMES_SHOWN = 4


def compare(
    instructions: str,
    tools: Sequence[types.Tool],
    own_instructions: Mapping[str, str],
    own_tools: Mapping[str, types.Tool],
) -> list[str]:
    """`own_instructions` is by server; `own_tools` by the name that a plain prefix would give."""
    findings = []
    if lost := [alias for alias, text in own_instructions.items() if text not in instructions]:
        findings.append(f"drops the instructions of {', '.join(lost)}")
    shown = {plain_name(tool.name): tool for tool in tools}
    kept = {name: shown.pop(plain_name(name)) for name in own_tools if plain_name(name) in shown}
    of_all = f"of {len(own_tools)} tools"
    if dropped := [name for name in own_tools if name not in kept]:
        findings.append(f"does not list {len(dropped)} {of_all}: {some(dropped, NAMES_SHOWN)}")
    if shown:
        findings.append(
            f"adds tools of its own: {some([tool.name for tool in shown.values()], NAMES_SHOWN)}"
        )
    if renamed := [name for name, tool in kept.items() if tool.name != name]:
        example = f"{renamed[0]} becomes {kept[renamed[0]].name}"
        findings.append(f"renames {len(renamed)} {of_all}: {example}")
    if changed := [
        name for name, tool in kept.items() if _definition(tool) != _definition(own_tools[name])
    ]:
        findings.append(
            f"rewrites the definition of {len(changed)} {of_all}: {some(changed, NAMES_SHOWN)}"
        )
    if bare := [n for n, tool in kept.items() if own_tools[n].annotations and not tool.annotations]:
        findings.append(f"drops the annotations of {len(bare)} {of_all}: {some(bare, NAMES_SHOWN)}")
    return findings


def plain_name(name: str) -> str:
    return "".join(filter(str.isalnum, name.lower()))


def _definition(tool: types.Tool) -> object:
    schema = tool.input_schema
    return tool.description, schema.get("properties") or {}, schema.get("required") or []
