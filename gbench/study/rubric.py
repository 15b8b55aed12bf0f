"""A task's rubric: which column names a row, how cells are read, and what each part weighs."""

from typing import Annotated, Any, Literal, Self

from pydantic import (
    BeforeValidator,
    Field,
    NonNegativeFloat,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from gbench.validation import Strict


def _word(given: Any) -> Any:
    return str(given) if isinstance(given, int | float) else given


def _listed(given: Any) -> Any:
    return [] if given is None else given if isinstance(given, list) else [given]


def _labels(given: Any) -> Any:
    return {_word(label): [] for label in given} if isinstance(given, list) else given


Word = Annotated[str, BeforeValidator(_word), Field(min_length=1)]
Words = Annotated[list[Word], BeforeValidator(_listed)]
Name = Annotated[str, Field(pattern=r"^\w+$")]


class Label(Strict):
    """The ways to say one label. A word that ends in * stands for all that start so."""

    words: Words = []
    hints: Words = []  # weaker words, which count only in a cell that has no others
    denying: Words = []  # words that mean the label when denied, as in "criteria not met"
    unless: Words = []  # words that, in the same clause, take the label back
    min: float | None = None  # a figure in the same clause must lie in this range
    max: float | None = None
    change: float | None = None  # a signed percentage this far from 0, or further, means the label
    opposite: Word | None = None  # what denying this label means

    @model_validator(mode="before")
    @classmethod
    def _words_alone(cls, given: Any) -> Any:
        return given if isinstance(given, dict | Label) else {"words": given}


class Column(Strict):
    """How one column of the golden is found in an answer, and read."""

    headers: Words = []
    not_headers: Words = []  # a header with one of these words is about something else
    type: Literal["text", "number", "date"] | None = None  # by default, what the golden holds
    labels: Annotated[dict[Word, Label], BeforeValidator(_labels)] = {}
    tolerance: NonNegativeFloat | None = None  # by default, rounding to the digits shown
    units: Words = []  # if given, the only words that may follow a number, besides the headers
    within: Words = []  # columns whose cells may hold this value too
    becomes: Word | None = None  # the later number of a pair that may share a cell: `839 → 354`
    optional: bool = False  # checked only where the answer shows it
    skip_blank: bool = False  # where the golden's cell is blank, any answer will do

    @model_validator(mode="after")
    def _labels_agree(self) -> Self:
        if self.labels and self.type:
            raise ValueError("give labels or a type, not both")
        meant: dict[str, str] = {}
        for name, label in self.labels.items():
            for word in name, *label.words:
                if (other := meant.setdefault(word.casefold(), name)) != name:
                    raise ValueError(f"'{word}' stands for both {other} and {name}")
            if label.opposite is not None and label.opposite not in self.labels:
                raise ValueError(f"the opposite of {name}, '{label.opposite}', is not a label")
        return self


class Fact(Strict):
    """A column of the golden that a figure beside a label must agree with: `Due in 12 days`."""

    of: Word  # the label
    unit: Literal["", "days", "money"] = ""


class Check(Strict):
    """The share of matched rows with all these columns right, reported as `<name>_accuracy`."""

    columns: Annotated[Words, Field(min_length=1)]
    weight: NonNegativeFloat = 0.0
    where_shown: bool = False  # leave out the rows that do not show these columns

    @model_validator(mode="after")
    def _omitting_earns_no_points(self) -> Self:
        if self.where_shown and self.weight:
            raise ValueError("a check with where_shown cannot have a weight")
        return self


class Rubric(Strict):
    """Everything has a default, which `gbench.score.grading` fills in from the golden."""

    key: Words = []  # by default the golden's first column
    order_by: Word | None = None
    descending: bool = False
    limit: PositiveInt | None = None
    columns: dict[Word, Column] = {}
    tolerance: NonNegativeFloat | None = None  # of every number whose column states none
    facts: dict[Word, Fact] = {}  # those that `columns` does not name are not asked for
    set_weight: PositiveFloat | None = None  # 50 for a read, 70 for a write
    checks: dict[Name, Check] | None = None  # by default the other columns share the rest of 100
    fields: Words = []  # what field_presence_ok looks for; by default all that is not optional
    filters: dict[Name, dict[Word, Words]] = {}  # `<name>_filter_ok`: column -> values allowed

    @model_validator(mode="after")
    def _parts_agree(self) -> Self:
        if self.order_by is None and (self.limit or self.descending):
            raise ValueError(f"{'limit' if self.limit else 'descending'} needs order_by")
        labels = {label for column in self.columns.values() for label in column.labels}
        if strays := [fact.of for fact in self.facts.values() if fact.of not in labels]:
            raise ValueError(f"facts: '{strays[0]}' is not a label of any column")
        return self

    @property
    def is_plain(self) -> bool:
        """Whether it says nothing but tolerances and types, and so asks for no table."""
        given = self.model_dump(exclude_defaults=True, exclude={"tolerance"})
        rules = given.pop("columns", {}).values()
        return not given and all(rule.keys() <= {"tolerance", "type"} for rule in rules)

    def rule_for(self, name: str) -> Column:
        rule = self.columns.get(name) or Column()
        stated = rule.tolerance is not None
        return rule if stated else rule.model_copy(update={"tolerance": self.tolerance})

    def named_columns(self) -> dict[str, str]:
        """Each golden column that the rubric speaks of, and where it does."""
        places = {
            "key": self.key,
            "order_by": [self.order_by] if self.order_by else [],
            "columns": list(self.columns),
            "fields": self.fields,
            **{f"columns.{name}.within": c.within for name, c in self.columns.items()},
            **{f"columns.{n}.becomes": [c.becomes] for n, c in self.columns.items() if c.becomes},
            **{f"checks.{name}": check.columns for name, check in (self.checks or {}).items()},
            **{f"filters.{name}": list(allowed) for name, allowed in self.filters.items()},
        }
        return {column: place for place, columns in places.items() for column in columns}
