"""A seeded shop behind the stub's MCP server, a script that works in it, and ways to change it."""

import csv
import io
import json
import random
import time
import uuid
from datetime import UTC, date, datetime

import yaml

from tests.stub.server import Stub, calls, text, turn_of
from tests.stub.studies import model

NAMES = ["Ash Mill", "Birch & Co", "Cedar Works", "Dunmore Ltd", "Elm Yard", "Fir Supply"]
PROMPTS = {
    "sum": "What did the paid orders come to?",
    "count": "How many orders are there?",
    "top": "Whose is the largest order?",
    "day": "When was order 103 placed?",
}
NO_ARGUMENTS = {"type": "object"}


def as_csv(rows, delimiter=","):
    out = io.StringIO()
    writer = csv.DictWriter(out, list(rows[0]), delimiter=delimiter, lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    return out.getvalue()


def as_markdown(rows):
    lines = [list(rows[0]), ["---"] * len(rows[0]), *(row.values() for row in rows)]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)


def each(**changes):
    """Rows with these fields changed, or for None, dropped."""

    def change(row):
        new = row | {name: how and how(row) for name, how in changes.items()}
        return {name: value for name, value in new.items() if value is not None}

    return lambda rows: list(map(change, rows))


def largest(rows):
    return max(rows, key=lambda row: row["amount"])


FORMATS = {
    "json": json.dumps,
    "indented": lambda rows: json.dumps({"count": len(rows), "orders": rows}, indent=2),
    "columns": lambda rows: json.dumps(
        {"columns": [*rows[0]], "rows": [[*r.values()] for r in rows]}
    ),
    "lines": lambda rows: "\n".join(map(json.dumps, rows)),
    "csv": as_csv,
    "tsv": lambda rows: as_csv(rows, "\t"),
    "markdown": as_markdown,
    "yaml": lambda rows: yaml.safe_dump(rows, sort_keys=False),
    "python": repr,
}
HARMLESS = {
    "as it is": list,
    "reversed": lambda rows: rows[::-1],
    "renamed": lambda rows: [{f"f_{n[:3]}": v for n, v in row.items()} for row in rows],
    "unused dropped": each(weight=None, note=None),
    "unused changed": each(weight=lambda row: row["weight"] + 1000),
    "money spelt": each(amount=lambda row: f"${row['amount']:,.2f}"),
    "dates spelt": each(placed=lambda row: f"{date.fromisoformat(row['placed']):%B %d, %Y}"),
}
HARMFUL = {  # each with the tasks that it spoils
    "no amounts": (each(amount=None), {"sum", "top"}),
    "no status": (each(status=None), {"sum"}),
    "no names": (each(customer=None), {"top"}),
    "no dates": (each(placed=None), {"day"}),
    "other amounts": (each(amount=lambda row: round(9000 - row["amount"], 2)), {"sum", "top"}),
    "other dates": (each(placed=lambda row: "2020" + row["placed"][4:]), {"day"}),
}


def orders(seed):
    rng = random.Random(seed)
    return [
        {
            "id": 100 + place,
            "customer": rng.choice(NAMES),
            "amount": rng.randrange(500, 800_000) / 100,
            "status": ["paid", "open", "paid"][place % 3],
            "placed": str(date.fromordinal(739_000 + 7 * place + rng.randrange(7))),
            "weight": rng.randrange(1, 60),
            "note": rng.choice(["gift", "fragile", "leave at door"]),
        }
        for place in range(rng.randrange(8, 30))
    ]


def answers(rows):
    paid = sum(row["amount"] for row in rows if row["status"] == "paid")
    found = f"{paid:.2f}", str(len(rows)), largest(rows)["customer"], rows[3]["placed"]
    return dict(zip(PROMPTS, found, strict=True))


def stamp(rng):
    """What differs on every call, also in length."""
    letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
    return {
        "request_id": "req_" + "".join(rng.choices(letters, k=rng.randrange(6, 30))),
        "trace": str(uuid.UUID(int=rng.getrandbits(128))),
        "generated_at": datetime.now(UTC).isoformat(timespec=rng.choice(["seconds", "auto"])),
        "took_ms": round(rng.expovariate(0.01), rng.randrange(6)),
        "epoch": time.time(),
    }


class Shop(Stub):
    """`open_orders` gives a new cursor each time, and `read_orders` takes only such a one."""

    def __init__(self, seed=0):
        super().__init__(self._reply, self._call, instructions="A shop's orders.")
        self.rows, self.rng, self.cursors, self.seen = orders(seed), random.Random(seed), set(), []
        self.write, self.change, self.fault = json.dumps, list, None
        self.marks = {"open_orders": True}
        self.script = [("open_orders", {}), ("read_orders", None)]
        self.tools = {"open_orders": "Start reading.", "read_orders": "Read the orders."}

    def list_tools(self, cursor):
        tools = [
            {"name": name, "description": about, "inputSchema": NO_ARGUMENTS}
            | ({"annotations": {"readOnlyHint": self.marks[name]}} if name in self.marks else {})
            for name, about in self.tools.items()
        ]
        return {"tools": tools}

    def _call(self, name, arguments):
        self.seen.append(name)
        if name != "read_orders":
            self.cursors.add(cursor := f"c{self.rng.getrandbits(self.rng.randrange(40, 90)):x}")
            return text(json.dumps({"cursor": cursor, **stamp(self.rng)}))
        if self.fault or arguments.get("cursor") not in self.cursors:
            return text(self.fault or "no such cursor", isError=True)
        self.cursors.remove(arguments["cursor"])
        return text(self.write(self.change(self.rows)))

    def _reply(self, request):
        if (turn := turn_of(request)) < len(self.script):
            name, arguments = self.script[turn]
            if arguments is None:
                arguments = {"cursor": json.loads(request["messages"][-1]["content"])["cursor"]}
            return calls((name, arguments))
        task = next(name for name, prompt in PROMPTS.items() if prompt in json.dumps(request))
        return {"content": f"Answer: {answers(self.rows)[task]}"}

    def study(self, folder, condition=None, **changes):
        for name, answer in answers(self.rows).items():
            task = {"prompt": PROMPTS[name], "answer": answer}
            (folder / f"{name}.yaml").write_text(yaml.safe_dump(task))
        price = {"input": 1.0, "cached_input": 0.1, "output": 5.0}
        content = {
            "tasks": [f"{name}.yaml" for name in PROMPTS],
            "runs": 1,
            "models": [model(self.url, price=price)],
            "conditions": {"shop": {"url": f"{self.url}/mcp"} | (condition or {})},
        }
        (folder / "study.yaml").write_text(yaml.safe_dump(content | changes))
        return folder / "study.yaml"
