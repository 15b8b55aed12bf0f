"""Thinking that a server has left in a reply's text, and so is no part of the answer."""

import re

_NAME = r"(?:\w+:)?(?:think(?:ing)?|thoughts?|reasoning|scratchpad)"
_OPENS = (
    rf"<{_NAME}(?: [^<>\n]{{0,80}})?>|\[THINK\]|◁think▷|<\|(?:begin_of_thought|START_THINKING)\|>"
    r"|<\|channel\|?>(?:analysis|thought)|\A(?-i:analysis(?=[A-Z]))"
)
_CLOSES = (
    rf"</{_NAME}>|\[/THINK\]|◁/think▷|<\|(?:end_of_thought|END_THINKING)\|>|<channel\|>"
    r"|(?:<\|end\|><\|start\|>assistant)?<\|channel\|>final<\|message\|>|assistantfinal"
)
_MARK = re.compile(
    rf"(?P<fence>^ {{0,3}}(?:```|~~~)[^`\n]*$)|(?P<opens>{_OPENS})|(?P<closes>{_CLOSES})",
    re.IGNORECASE | re.MULTILINE,
)
_HINT = re.compile(r"<|\[/?THINK|◁|assistantfinal|\Aanalysis", re.IGNORECASE)
_REACH = 400  # how much of its line is read on each side of a tag


def without_thinking(text: str) -> str:
    """A chat template may hold the opening tag, and a cut reply lacks the closing one.

    >>> without_thinking("Three, or four?</think>Four.<think>Or five")
    'Four.'
    >>> without_thinking("It ends with `</think>`.")
    'It ends with `</think>`.'
    """
    marks = list(_MARK.finditer(text)) if _HINT.search(text) else []
    marks = [mark for mark in marks if mark["fence"] or not _is_mentioned(mark)]
    last = {mark.lastgroup: mark for mark in marks}
    kept: list[str] = []
    start, thinking, fenced = 0, False, False
    for mark in marks:
        if mark["fence"]:
            fenced = not (fenced or thinking or mark is last["fence"])
        elif fenced:
            continue
        elif mark["opens"] and not thinking:
            kept.append(text[start : mark.start()])
            thinking = True
        elif mark["closes"]:
            if not thinking:
                # After whole thoughts and an answer, a tag at the very end is only a stray.
                stray = start and mark is marks[-1] and not text[mark.end() :].strip()
                kept = [*kept, text[start : mark.start()]] if stray else []
            start, thinking = mark.end(), False
    return "\n".join(filter(None, kept if thinking else [*kept, text[start:]]))


def _is_mentioned(tag: re.Match[str]) -> bool:
    """Whether a tag is in code, in a table's cell or in the middle of a sentence."""
    before = tag.string[max(tag.start() - _REACH, 0) : tag.start()].rpartition("\n")[2]
    after = tag.string[tag.end() : tag.end() + _REACH].partition("\n")[0]
    if before.count("`") % 2 and "`" in after:
        return True
    if re.match(r"[\s>]*\||.* \| ", before) and ("|" in after or not before.endswith("|")):
        return True
    if not before and re.fullmatch(r" +\| .*[^|\s]\s*", after):
        return True
    return bool(re.search(r"""(?:\w |["'“‘(])$""", before) and re.match(r"""[ "'”’).,;:]""", after))
