"""The aspects of a trial that can change a measure although everybody decides in the same way."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass

from cuesearch_modeling.data.participant import Task, Trial


@dataclass(frozen=True)
class TrialAspect:
    """Something in which trials may differ, and which changes some measures by itself.

    Attributes:
        words: what completes "the levels differ in".
        is_amount: whether its values are numbers to average. Otherwise each value is a kind of trial.
    """

    words: str
    value_for: Callable[[Task, Trial], Hashable]
    is_amount: bool = False


BOARD_SIZE = (
    TrialAspect("the number of options", lambda task, _: task.n_options),
    TrialAspect("the number of cues", lambda task, _: len(task.cues)),
)
STOPPING_RULES = (
    TrialAspect("the limit on openings", lambda task, trial: task.board_of(trial).max_openings),
    TrialAspect("when one must or may stop opening", lambda task, trial: task.board_of(trial).stopping),
)
KIND_OF_BOX = TrialAspect("what there is to click", lambda task, trial: task.board_of(trial).box)
OPENING_COUNT = TrialAspect("the number of openings", lambda _, trial: trial.n_openings, is_amount=True)
TIMEOUTS = TrialAspect("the share of timeouts", lambda _, trial: trial.choice is None, is_amount=True)
