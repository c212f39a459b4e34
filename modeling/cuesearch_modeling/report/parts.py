"""What a section of the report is made of. The template numbers, escapes and lays them out."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from cuesearch_modeling.figures.drawing import Drawing

NOTHING = "–"
SWITCHES_DRAWN = 4
# Every figure that any report can have. Files of other names in a folder of figures are the researcher's.
FIGURE_NAMES = (
    "classifications",
    "trials",
    "shares-used",
    "payne-index",
    *(f"switch-{place}" for place in range(1, SWITCHES_DRAWN + 1)),
    *(f"shares-{model}" for model in ("search-only", "search-and-stop", "clicks")),
    *(f"bayes-factors-{rival}" for rival in ("ttb", "wadd", "ttb-wadd-tally", "exemplar")),
    "group-shares",
)


@dataclass(frozen=True)
class Table:
    """The first `words` columns hold words, and the others numbers. `spans` are headings above headings."""

    title: str
    headings: Sequence[str]
    rows: Sequence[Sequence[str]]
    words: int
    note: str = ""
    spans: Sequence[tuple[str, int]] = ()


@dataclass(frozen=True)
class Figure:
    """`name` is that of its file."""

    name: str
    title: str
    drawing: Drawing
    note: str = ""

    def __post_init__(self) -> None:
        assert self.name in FIGURE_NAMES, "a later report could not clear this figure's file away"


@dataclass(frozen=True)
class LeftOut:
    """A table or figure that these data cannot support."""

    what: str
    reason: str


type Part = str | Table | Figure | LeftOut


def decimal(value: float | None, places: int = 2) -> str:
    return (
        NOTHING
        if value is None or math.isnan(value)
        else f"{value:z.{places}f}".replace("-", "−").replace("inf", "∞")
    )


def percentage(share: float | None, places: int = 1) -> str:
    return decimal(None if share is None else 100 * share, places)


def probability(value: float | None) -> str:
    """No posterior probability is really 0 or 1."""
    if value is not None and value > 0.999:
        return "> 0.999"
    return "< 0.001" if value is not None and value < 0.001 else decimal(value, 3)


def with_interval(mean: float, low: float, high: float) -> str:
    return NOTHING if math.isnan(mean) else f"{decimal(mean)} [{decimal(low)}, {decimal(high)}]"


def listed(words: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def not_drawn(who_by_reason: Mapping[str, Sequence[str]]) -> str:
    """For a figure's note, so that nobody is missing from it without a word."""
    return "".join(f" Not drawn: {listed(who)}. {reason}" for reason, who in who_by_reason.items() if who)


def counted(count: int, thing: str) -> str:
    return f"{count:,} {thing}{'s' * (count != 1)}"
