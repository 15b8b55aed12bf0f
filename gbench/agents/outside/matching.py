"""What a client did to a condition's tools, results and instructions on their way to the model."""

import re
from functools import lru_cache
from os.path import commonprefix

from mcp import types

from gbench.formats import compact_json
from gbench.gateway.changes import plain_name
from gbench.gateway.content import as_text
from gbench.gateway.structured import held_in, not_in, unescaped, words_in
from gbench.records import Call, Tool

EDGE_CHARS = 80  # of a text's start or end, by which it is known when the rest is cut
LEAD_WORDS = 6  # the same, in a prompt
_CUT_NOTICE = re.compile("truncated", re.IGNORECASE)
_words = lru_cache(4)(lambda text: words_in(unescaped(text)))  # a script's calls share an output
_NEXT_WORD = re.compile(r"\s*")


def by_ending(name: str, tools: dict[str, Tool]) -> list[Tool]:
    """The tools that a name may be, behind a client's prefix, longest first."""
    return [tool for start in range(len(name)) if (tool := tools.get(name[start:]))]


def names(shown: list[Tool], offered: dict[str, Tool]) -> dict[str, str]:
    """The condition's name for each of its tools that is among those shown to the model.

    Clients add prefixes, replace characters and shorten, and have tools with names like any other.
    """
    plain = {plain_name(name): tool for name, tool in offered.items()}
    pairs: list[tuple[Tool, Tool]] = []
    for tool in shown:
        likely = by_ending(tool.name, offered) + by_ending(plain_name(tool.name), plain)
        pairs += [(tool, each) for each in likely if _takes_the_same(tool, each)]
    found: dict[str, str] = {}
    pairs.sort(key=lambda p: (_says_the_same(*p), len(p[1].name), len(p[0].name)), reverse=True)
    _pair_off(pairs, found)
    taken = set(found.values())
    left = [tool for name, tool in offered.items() if name not in taken]
    pairs = [
        (tool, each)
        for tool in shown
        if tool.name not in found
        for each in left
        if _says_the_same(tool, each) and _takes_the_same(tool, each) and _overlap(tool, each) > 3
    ]
    _pair_off(sorted(pairs, key=lambda pair: -_overlap(*pair)), found)
    return found


def _pair_off(pairs: list[tuple[Tool, Tool]], found: dict[str, str]) -> None:
    taken = set(found.values())
    for tool, each in pairs:
        if tool.name not in found and each.name not in taken:
            found[tool.name] = each.name
            taken.add(each.name)


def _takes_the_same(shown: Tool, own: Tool) -> bool:
    """A client may add a parameter of its own."""
    given, needed = (set(tool.parameters.get("properties") or ()) for tool in (shown, own))
    return needed <= given


def _says_the_same(shown: Tool, own: Tool) -> bool:
    return own.description.strip()[:EDGE_CHARS] in shown.description


def _overlap(shown: Tool, own: Tool) -> int:
    """Of two names, one of which may have lost its middle or its end. A description counts too."""
    name, whole = plain_name(shown.name), plain_name(own.name)
    start = max(size for size in range(len(whole) + 1) if whole[:size] in name)
    return start + len(commonprefix([name[::-1], whole[::-1]])) + len(own.description)  # noqa: RUF071


def note_reading(call: Call, result: types.CallToolResult, seen: str) -> None:
    """Put in `call` what the model got of `result`, which form that is, and whether it is whole."""
    text, data = "\n".join(filter(None, map(as_text, result.content))), result.structured_content
    # Only text is looked for: an image goes to the model as an image, or not at all.
    blocks = [
        as_text(b)
        for b in result.content
        if b.type == "text" or hasattr(getattr(b, "resource", None), "text")
    ]
    readings = [seen]
    while not (whole := all(b in readings[-1] for b in blocks)) and len(readings) < 3:
        readings.append(unescaped(readings[-1]))  # a client may send it as JSON, even twice over
    call.result, call.full_chars, call.is_error = seen, len(text), bool(result.is_error)
    compact = compact_json(data)
    if whole and data is None:
        return
    got, said = _words(readings[-1]), words_in(unescaped("\n".join(blocks)))
    call.cut_by_client = not whole and not said <= got
    if data is None:
        return
    held, edges = held_in(data), (text[:EDGE_CHARS], text[-EDGE_CHARS:])
    more = held - said  # which the text lacks
    if whole and blocks and len(readings[-1]) < len(text) + len(compact) / 4:
        call.read = "text"
    elif blocks and any(edge in reading for edge in edges for reading in readings):
        call.read = (
            "both" if held <= got - said else "structured" if more and held <= got else "text"
        )
    else:
        found = words_in(unescaped(compact)) & got
        call.read = "structured" if found and found.total() >= (said & got).total() else "text"
    if call.read == "structured":
        call.full_chars, call.cut_by_client = len(compact), not held <= _words(seen) | got
    elif call.read == "both":
        call.full_chars += len(compact)
    elif not more <= got and not_in(text, data, len(result.content)) is not None:
        call.read = "dropped"


def note_printing(call: Call, result: types.CallToolResult, script: Call) -> bool:
    """The same for a call that a script made, and whether its output shows what the client did.

    The model's script may print any part of a result. So one that is not all there counts as cut
    only if an end of it is, with a notice that neither the script nor the server wrote.
    """
    note_reading(call, result, script.result)
    if not call.cut_by_client and call.read != "dropped":
        return True
    forms = "\n".join(map(as_text, result.content)), compact_json(result.structured_content)
    seen, given = unescaped(script.result), " ".join([script.arguments, *forms])
    edges = (form[at] for form in forms for at in (slice(EDGE_CHARS), slice(-EDGE_CHARS, None)))
    call.read = None if call.read == "dropped" else call.read
    call.cut_by_client &= bool(
        _CUT_NOTICE.search(seen)
        and not _CUT_NOTICE.search(given)
        and any(len(edge) == EDGE_CHARS and unescaped(edge) in seen for edge in edges)
    )
    return call.cut_by_client


def take_out(part: str, text: str) -> tuple[str, int]:
    """`text` without `part`, and how much of the start of `part` it had. Clients indent, and cut.

    >>> take_out("Use ids.\\nNever guess a name or a date.", "<a> Use ids. Never guess a name or…")
    ('<a> …', 30)
    """
    words = list(re.finditer(r"\S+", part))
    first_line = part.strip().partition("\n")[0].split()  # all that some clients keep
    leads = part.split()[:LEAD_WORDS], first_line[: LEAD_WORDS * (len(first_line) > 2)]
    finds = (re.search(r"\s+".join(map(re.escape, lead)), text) for lead in leads if lead)
    if not (found := next(filter(None, finds), None)):
        return text, 0
    end, had = found.start(), 0
    for word in words:
        start = _NEXT_WORD.match(text, end).end()  # type: ignore[union-attr]
        if not text.startswith(word[0], start):
            break
        end, had = start + len(word[0]), word.end()
    return text[: found.start()] + text[end:], len(part) if had == words[-1].end() else had
