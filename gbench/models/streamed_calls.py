"""Whole tool calls out of a chat stream's pieces, which servers number and name in many ways."""

import json
from typing import Any
from uuid import uuid4

from gbench.models.messages import is_object

Piece = dict[str, Any]


class StreamedCalls:
    def __init__(self) -> None:
        self.calls: list[Piece] = []  # in litellm's format
        self._given: list[tuple[Any, Any]] = []  # each call's id and index, as the server gave them

    def add(self, piece: Piece) -> None:
        function = piece.get("function") or {}
        name, text = function.get("name") or "", function.get("arguments") or ""
        text = text if isinstance(text, str) else json.dumps(text)
        given = piece.get("id") or None, piece.get("index")
        place = self._place(*given, name)
        if place is not None:
            own = self.calls[place]["function"]
            name = self._add_to(own, self._given[place], given, name, text)
        if place is None or name:
            place, own = len(self.calls), {"name": name, "arguments": text}
            call_id = given[0] or uuid4().hex[:9]
            self.calls.append({"index": place, "id": call_id, "type": "function", "function": own})
            self._given.append(given)
        extras = {key: value for key, value in piece.items() if value}
        self.calls[place] = extras | self.calls[place]

    def _place(self, call_id: str | None, index: int | None, name: str) -> int | None:
        """The latest call that a piece may belong to."""
        latest_first = list(enumerate(self._given))[::-1]
        by_index = [place for place, given in latest_first if index in (None, given[1])]
        by_id = [place for place, given in latest_first if call_id and call_id == given[0]]
        both = [place for place in by_index if place in by_id]
        # Some servers count pieces, not calls. Nothing without a name or an id opens a call.
        last = [place for place, _ in latest_first if not (name or call_id)]
        return next(iter(both or (by_id if not name else []) or by_index or last), None)

    def _add_to(
        self, own: Piece, had: tuple[Any, Any], given: tuple[Any, Any], name: str, text: str
    ) -> str:
        """Add a piece to a call, or else return the name of the new call that it opens."""
        so_far, opens = own["arguments"], text.lstrip().startswith("{")
        other_name = bool(name and own["name"]) and name != own["name"]
        same_id, other_id = given[0] and given[0] == had[0], given[0] not in (None, had[0])
        if other_name and not so_far and had[0] and not given[0]:
            own["name"] += name  # a name in pieces
        elif other_name or (name and other_id and (not (so_far or text) or is_object(so_far))):
            return name
        elif opens and is_object(so_far):
            if not (so_far.strip() == "{}" or (same_id and text == so_far)):
                return str(own["name"])
            own["arguments"] = ""  # a placeholder, or the whole call once more
        own["name"] = own["name"] or name
        own["arguments"] += text
        return ""
