"""A model's price: the study's, else its provider's live list's, else litellm's table's."""

from functools import cache
from pathlib import Path

from gbench.errors import GbenchError
from gbench.messages import did_you_mean
from gbench.models import price_table
from gbench.models.litellm_call import litellm
from gbench.models.providers import PROVIDERS, split_id
from gbench.records import Price, Usage
from gbench.study.params import ModelSpec
from gbench.study.yamlfile import read_yaml
from gbench.validation import Strict, validate

CORRECTIONS = Path(__file__).with_name("price_corrections.yaml")


class Correction(Strict):
    models: list[str]
    wrong: dict[str, float] = {}
    price: Price
    why: str
    sources: list[str]

    def applies(self, model_id: str, table: Price | None) -> bool:
        if model_id not in self.models:
            return False
        return not table or (bool(self.wrong) and self.wrong.items() <= dict(table).items())


@cache
def corrections() -> list[Correction]:
    listed = read_yaml(CORRECTIONS)["corrections"]
    return [validate(Correction, correction, CORRECTIONS.name) for correction in listed]


def price_of(spec: ModelSpec, listed: Price | None) -> tuple[Price, str]:
    """The price, and where it is from. `listed` is the price in the provider's live list."""
    if spec.price:
        if listed and _undercounts(spec.price, listed):
            raise GbenchError(
                f"the study's price for {spec.id} is below its provider's live list, so the budget "
                f"would not hold. Remove it, or write\n  price: {_as_yaml(listed)}"
            )
        return spec.price, "the study"
    table, source = in_table(*split_id(spec.id))
    if listed:
        if table and (table.input, table.output) == (listed.input, listed.output):
            listed = table.model_copy(update={name: rate for name, rate in listed if rate})
        return listed, "the provider's live list"
    if not table:
        raise GbenchError(
            f"no price is known for {spec.id}; {_nearest(spec.id)}\nRun gbench prices --refresh, "
            "give gbench compare a --price, or add this line to its entry in the study's models:"
            "\n  price: {input: 1.0, cached_input: 0.1, output: 5.0}   # its own, USD per million"
        )
    return table, source


def in_table(provider: str, name: str) -> tuple[Price | None, str]:
    """With any correction, and the source."""
    table, source = price_table.look_up(provider, name)
    for correction in corrections():
        if correction.applies(f"{provider}/{name}", table):
            return correction.price, f"{source}, corrected: {correction.why}"
    return table, source


def _nearest(model_id: str) -> str:
    known = {
        f"{provider}/{name.removeprefix(provider + '/')}"
        for name, entry in litellm.model_cost.items()
        if entry.get("mode") == "chat" and (provider := entry.get("litellm_provider")) in PROVIDERS
    }
    return did_you_mean("/".join(split_id(model_id)), known - {model_id}, cutoff=0.85)


def _undercounts(ours: Price, listed: Price) -> bool:
    sizes = [1, *(tier.threshold + 1 for tier in listed.long_context)]
    calls = [Usage(uncached_input=size, output=0) for size in sizes]
    calls.append(Usage(uncached_input=0, output=1))
    if listed.cached_input:
        calls.append(Usage(uncached_input=0, cached_input=1, output=0))
    return any(ours.cost(call) < 0.999 * listed.cost(call) for call in calls)


def _as_yaml(price: Price) -> str:
    compact = price.model_dump_json(exclude_defaults=True).replace('"', "")
    return compact.replace(":", ": ").replace(",", ", ")
