"""What a section of the report is made of. The template numbers, escapes and lays them out."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from cuesearch_modeling.data.participant import Participant
from cuesearch_modeling.figures.drawing import Drawing
from cuesearch_modeling.groups.fit import ProgressCallback
from cuesearch_modeling.results.frames import Progress

MISSING_MARK = "–"
MAX_SWITCH_FIGURES = 4
# Every figure that any report can have. Files of other names in a folder of figures are the researcher's.
FIGURE_NAME = re.compile(
    r"(effect|strategies|switch)-[1-9][0-9]*|classifications|trials|payne-index|group-shares"
    r"|shares-(used|search-only|search-and-stop|clicks)|bayes-factors-(ttb|wadd|ttb-wadd-tally|exemplar)"
)


@dataclass(frozen=True)
class Table:
    """The first `words` columns hold words, and the others numbers. `spans` are headings above headings.

    A table that `is_folded` opens at a click.
    """

    title: str
    headings: Sequence[str]
    rows: Sequence[Sequence[str]]
    words: int
    note: str = ""
    spans: Sequence[tuple[str, int]] = ()
    is_folded: bool = False


@dataclass(frozen=True)
class Figure:
    """`name` is that of its file."""

    name: str
    title: str
    drawing: Drawing
    note: str = ""

    def __post_init__(self) -> None:
        assert FIGURE_NAME.fullmatch(self.name), "a later report could not clear this figure's file away"


@dataclass(frozen=True)
class LeftOut:
    """A table or figure that these data cannot support, or whose fit `is_failure`."""

    what: str
    reason: str
    is_failure: bool = False


@dataclass(frozen=True)
class Heading:
    words: str


@dataclass(frozen=True)
class Finding:
    """A sentence on an effect, in one `group`. Those that `lead` are about strategy."""

    group: str
    words: str
    leads: bool = False


@dataclass(frozen=True)
class Notes:
    lines: Sequence[str]


type ReportPart = str | Table | Figure | LeftOut | Heading | Finding | Notes


def participant_progress(watch: ProgressCallback, what: str) -> Progress:
    """Tells `watch` how far a pass over some participants has come."""

    def over(people: Sequence[Participant]) -> Iterator[Participant]:
        for place, person in enumerate(people):
            watch(what, (place + 0.5) / len(people))
            yield person
        watch(what, 1.0)

    return over


def format_decimal(value: float | None, places: int = 2) -> str:
    return (
        MISSING_MARK
        if value is None or math.isnan(value)
        else f"{value:z.{places}f}".replace("-", "−").replace("inf", "∞")
    )


def format_percentage(share: float | None) -> str:
    return format_decimal(None if share is None else 100 * share, 1)


def format_probability(value: float | None) -> str:
    """No posterior probability is really 0 or 1."""
    if value is not None and value > 0.999:
        return "> 0.999"
    return "< 0.001" if value is not None and value < 0.001 else format_decimal(value, 3)


def format_with_interval(mean: float, low: float, high: float) -> str:
    return (
        format_decimal(mean)
        if math.isnan(low)
        else f"{format_decimal(mean)} [{format_decimal(low)}, {format_decimal(high)}]"
    )


def join_words(words: Sequence[str], conjunction: str = "and") -> str:
    return f" {conjunction} ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def in_quotes(name: str) -> str:
    """Return a name as a sentence has it. Unquoted, a level called none or all would read as that word."""
    return name if name.isdecimal() else f"“{name}”"


def collapse_number_runs(levels: Sequence[str]) -> list[str]:
    """With three or more whole numbers in a row as one, such as "2 to 7"."""
    runs: list[list[str]] = []
    for level in levels:
        if runs and runs[-1][-1].isdecimal() and level == str(int(runs[-1][-1]) + 1):
            runs[-1].append(level)
        else:
            runs.append([level])
    return [each for run in runs for each in ([f"{run[0]} to {run[-1]}"] if run[2:] else run)]


def not_drawn_note(who_by_reason: Mapping[str, Sequence[str]]) -> str:
    """For a figure's note, so that nobody is missing from it without a word."""
    return "".join(f" Not drawn: {join_words(who)}. {reason}" for reason, who in who_by_reason.items() if who)


def format_count(count: int, thing: str) -> str:
    return f"1 {thing}" if count == 1 else f"{count:,} {thing}s"
