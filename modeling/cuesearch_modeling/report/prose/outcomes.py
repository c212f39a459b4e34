"""What an effect can be on, in a reader's words: a model's parameters, and measures of what people did."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from enum import Enum

from cuesearch_modeling.effects.trial_measures import OPENED_FIRST_PREFIX, OPENINGS_PREFIX
from cuesearch_modeling.report.formatting import capitalized, format_decimal
from cuesearch_modeling.results.parameter_words import parameter_meaning, tool_label
from cuesearch_shared.protocol.schema import Reveal


class Unit(Enum):
    """How an outcome's values are written: a share as a percentage, and seconds with an s."""

    SHARE = "share"
    NUMBER = "number"
    SECONDS = "seconds"


@dataclass(frozen=True)
class Outcome:
    """A parameter or a measure, as the report names and shows it.

    Attributes:
        name: its name in tables.
        title: the heading of its plot.
        subject: the words for it in a sentence.
        axis_range: values that the axis of its plot always includes.
        decimals: those of a number.
    """

    name: str
    title: str
    subject: str
    unit: Unit = Unit.NUMBER
    axis_range: tuple[float, ...] = (0.0,)
    decimals: int = 2

    def format_value(self, value: float) -> str:
        if self.unit is Unit.SHARE:
            return f"{format_decimal(100 * value, 0)}%"
        return (
            f"{format_decimal(value)} s"
            if self.unit is Unit.SECONDS
            else format_decimal(value, self.decimals)
        )


def share_outcome(name: str, title: str, subject: str) -> Outcome:
    return Outcome(name, title, subject, Unit.SHARE, axis_range=(0.0, 1.0))


_PARAMETER_TITLES = {"phi_a": "One reason", "phi_w": "By validity"}
_OPENINGS = Outcome("n_openings", "Openings", "the number of openings")
_CUES_OPENED = Outcome("n_searched", "Cues opened", "the number of cues opened")
_DEPTH = share_outcome("depth", "Board opened", "the share of the board that was opened")
_OTHER_MEASURES = (
    Outcome("payne_index", "Payne index", "the Payne index", axis_range=(-1.0, 1.0)),
    Outcome("response_seconds", "Seconds to choose", "the time to choose", Unit.SECONDS),
    share_outcome("accuracy", "Right choices", "the share of right choices"),
    share_outcome("timed_out", "Timeouts", "the share of trials that timed out"),
    Outcome("earnings", "Points per trial", "the number of points per trial"),
)
# Those of Payne, Bettman and Johnson (1988), whose boards had cells.
_OPENING_TIME = Outcome("seconds_per_opening", "Seconds an opening", "the time of an opening", Unit.SECONDS)
_PAYNE_MEASURES = (
    share_outcome(
        "best_cue_time_share", "Time on the best cue", "the share of time on the most important cue"
    ),
    Outcome("cue_time_variance", "Variance over cues", "the variance of time over the cues", decimals=3),
    Outcome(
        "option_time_variance", "Variance over options", "the variance of time over the options", decimals=3
    ),
    Outcome("relative_accuracy", "Relative accuracy", "the relative accuracy", axis_range=(0.0, 1.0)),
)


def parameter_outcome(model: str, parameter: str) -> Outcome:
    """Return the outcome for one of a model's parameters."""
    title = _PARAMETER_TITLES.get(parameter) or capitalized(tool_label(model, parameter) or "")
    meaning = parameter_meaning(model, parameter)
    return share_outcome(parameter, title, meaning) if title else Outcome(parameter, parameter, meaning)


def named_measure_outcome(name: str) -> Outcome:
    """Return the outcome for any measure. One that has no words of its own goes by its name."""
    if name.startswith(OPENED_FIRST_PREFIX):
        cue = name.removeprefix(OPENED_FIRST_PREFIX)
        return share_outcome(name, f"Opened first: {cue}", f"the share of trials that began with “{cue}”")
    known = {
        outcome.name: outcome
        for outcome in (_OPENINGS, _CUES_OPENED, _DEPTH, _OPENING_TIME, *_OTHER_MEASURES, *_PAYNE_MEASURES)
    }
    return known.get(name, Outcome(name, name, f"the measure {name}"))


def measure_outcomes(
    available: Sequence[str], cue_keys: Collection[str], reveals: Collection[Reveal]
) -> list[Outcome]:
    """Return those of the available measures that the report puts into words.

    They are fixed beforehand, and never picked by their results. They include `openings_COLUMN`, where a
    column names a cue on each trial. They do not include `openings_CUE` for any of the `cue_keys`.
    `reveals` are those of the boards. Where some open rows and some cells, openings cannot be compared.
    """
    has_cells, has_rows = Reveal.CELL in reveals, Reveal.ROW in reveals
    outcomes = [(_DEPTH if has_rows else _OPENINGS) if has_cells else _CUES_OPENED]
    if _OPENINGS in outcomes and "timed_out" in available:
        outcomes.append(_DEPTH)  # a timeout leaves it less open, since reopening a cell adds nothing to it
    for name in available:
        column = name.removeprefix(OPENINGS_PREFIX)
        if name.startswith(OPENINGS_PREFIX) and column not in cue_keys:
            subject = f"the number of openings of the cue that “{column}” names"
            outcomes.append(Outcome(name, f"Openings: {column}", subject))
    outcomes += _OTHER_MEASURES
    if has_cells:
        outcomes += _PAYNE_MEASURES if has_rows else (_OPENING_TIME, *_PAYNE_MEASURES)
    return [outcome for outcome in outcomes if outcome.name in available]
