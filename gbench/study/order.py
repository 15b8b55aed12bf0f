"""Whether a question asks for its answer in an order."""

import re

_COUNT = r"(?:[2-9]|\d{2,}|two|three|four|five|six|seven|eight|nine|ten|twenty)"
_END = r"(?:(?:high|low|larg|small|bigg|old|new|young|earli|lat|long|short|great|few)est|"
_END += r"most|least|best|worst|high|low)"
_BUYER = r"(?:(?-i:[A-Z][a-z])|(?:each|any|an?|customers?)\b(?!\ (?:name|id)))"
_ASKS = re.compile(
    rf"""\b(?:
        (?:a|de)scending | alphabetically | chronologically | sorted | ranked\ (?:by|from|in)
        | (?:alphabetic|chronologic|lexicographic|numeric)(?:al)?\ order
        | (?:increasing|decreasing|reversed?|rank|that|this|what|which)\ order(?=\ of|\ d|[.,?]|$)
        | in\ (?:the\ )?order(?!\ (?:to|for|number|no|id)\b|\ [\#\d])
        | (?:sort|order|rank)(?:ing)?\ (?:them|these|those|it|by|the\ (?:result|list|output)s?)
        | (?:^|(?<=[.?!,;]\ )|(?<=and\ )|(?<=please\ ))(?:sort|rank|order(?=\ (?:the|all)\b))
        # Goods are ordered by people too.
        | (?<!was\ )(?<!were\ )(?<!been\ )(?<!ever\ )(?<!not\ )ordered
          \ (?:from\ (?:the\ )?{_END}|by(?!\ {_BUYER}))
        | (?:top|bottom)[\ -]{_COUNT}(?!\ ?%|\ percent)
        | {_END}(?:\ \w+)?[\ -]to[\ -](?:the\ )?{_END} | a[\ -]to[\ -]z
        | (?:\w+est|most|least|best|worst)(?:\ \w+){{0,2}}\ first(?=[.,;)]|$)
    )\b""",
    re.IGNORECASE | re.VERBOSE,
)


def asks_for_order(prompt: str) -> bool:
    """Whether the words plainly ask for an order or a ranking. In doubt, they do not.

    >>> asks_for_order("Name the top five shops."), asks_for_order("Who placed an order in May?")
    (True, False)
    """
    return bool(_ASKS.search(" ".join(prompt.split())))
