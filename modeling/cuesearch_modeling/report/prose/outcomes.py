"""What an effect can be on, in a reader's words: a model's rates, and measures of what people did."""

from dataclasses import dataclass
from enum import Enum

from cuesearch_modeling.report.parts import format_decimal


class Unit(Enum):
    SHARE = "share"
    NUMBER = "number"
    SECONDS = "seconds"


@dataclass(frozen=True)
class Outcome:
    """`title` heads a plot, and `subject` starts a sentence. `span` is the least that a plot shows."""

    name: str
    title: str
    subject: str
    unit: Unit = Unit.NUMBER
    axis_range: tuple[float, ...] = (0.0,)

    def format_value(self, value: float) -> str:
        if self.unit is Unit.SHARE:
            return f"{format_decimal(100 * value, 0)}%"
        return f"{format_decimal(value)} s" if self.unit is Unit.SECONDS else format_decimal(value)


def _share(name: str, title: str, subject: str) -> Outcome:
    return Outcome(name, title, subject, Unit.SHARE, (0.0, 1.0))


_RATES = (
    _share("phi_a", "One reason (model)", "the share of trials decided by one reason"),
    _share("phi_w", "By validity (model)", "the share of trials searched by validity"),
)
_OPENED = (
    Outcome("n_openings", "Openings", "the number of openings"),
    Outcome("n_searched", "Cues opened", "the number of cues opened"),
)
_MEASURES = (
    Outcome("payne_index", "Payne index", "the Payne index", axis_range=(-1.0, 1.0)),
    Outcome("response_seconds", "Seconds to choose", "the time to choose", Unit.SECONDS),
    _share("accuracy", "Right choices", "the share of right choices"),
    _share("timed_out", "Timeouts", "the share of trials that timed out"),
    Outcome("earnings", "Points a trial", "the number of points a trial"),
)


def is_error_rate(parameter: str) -> bool:
    return parameter.startswith("gamma") or parameter.endswith("_slip")


def rate_outcome(model: str, parameter: str) -> Outcome:
    if parameter == "beta" or parameter.startswith("beta_"):
        tool = parameter.removeprefix("beta").removeprefix("_") or model.partition("+")[0]
        tool = "take-the-best" if tool == "ttb" else tool
        return _share(parameter, f"{tool.capitalize()} (model)", f"the share of trials decided by {tool}")
    other = Outcome(parameter, f"{parameter} (model)", f"the parameter {parameter}")
    return next((each for each in _RATES if each.name == parameter), other)


def leading_measures(offered: list[str], cues: set[str], *, cells: bool) -> list[Outcome]:
    """Those that are put into words. They are fixed beforehand, and never picked by their results."""
    columns = [name.removeprefix("openings_") for name in offered if name.startswith("openings_")]
    named = [
        Outcome(f"openings_{column}", f"Openings: {column}", f"the number of openings of the cue in {column}")
        for column in columns
        if column not in cues
    ]
    return [each for each in (_OPENED[0 if cells else 1], *named, *_MEASURES) if each.name in offered]
