"""The aspects of a trial that can change a measure although everybody decides in the same way."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass

from cuesearch_modeling.data.cue_importance import first_difference, relative_accuracy
from cuesearch_modeling.data.participant import Task, Trial
from cuesearch_shared.protocol.schema import OPTIONS
from cuesearch_shared.strategies.built_in import TAKE_THE_BEST, WEIGHTED_ADDITIVE


@dataclass(frozen=True)
class TrialAspect:
    """Something in which trials may differ, and which changes some measures by itself.

    Attributes:
        words: what completes "the levels differ in".
        value_for: returns a trial's value. It is None for `GAPS`, whose values only a design knows.
        is_amount: whether its values are numbers to average, or tuples of such. Otherwise each value is a
            kind of trial.
        scales_measures: whether a measure grows at most in proportion to it. It then confounds only an effect
            that is small enough to come from that.
    """

    words: str
    value_for: Callable[[Task, Trial], Hashable] | None
    is_amount: bool = False
    scales_measures: bool = False


def _block_rule(trial: Trial, column: str) -> float:
    value = trial.columns.get(column)
    return (value.number or 0.0) if value else 0.0


def _stakes(_: Task, trial: Trial) -> tuple[float, float]:
    return _block_rule(trial, "block_reward"), _block_rule(trial, "block_penalty")


def _cue_costs(task: Task, trial: Trial) -> tuple[float, ...]:
    own_costs = trial.item.costs or [cue.cost for cue in task.cues.definitions]
    return tuple(_block_rule(trial, "block_cue_cost") + cost for cost in own_costs)


def _cue_delays(task: Task, trial: Trial) -> tuple[float, ...]:
    of_block = _block_rule(trial, "block_delay_seconds")
    return tuple(of_block + cue.delay_seconds for cue in task.cues.definitions)


def _strategy_accuracies(task: Task, trial: Trial) -> tuple[float, ...]:
    """Return how likely a frugal and a thorough strategy are to be right, or 0 without a right answer."""
    strategies = TAKE_THE_BEST, WEIGHTED_ADDITIVE
    if trial.item.correct is None:
        return (0.0,) * len(strategies)
    item, right = task.item_index(trial.item), OPTIONS.index(trial.item.correct)
    return tuple(task.predictions(strategy)[item][right] for strategy in strategies)


def _best_cue_loss(task: Task, trial: Trial) -> float:
    """Return the relative accuracy that take-the-best is expected to lose, or 0 without that measure."""
    loss = 0.0
    for option, chance in enumerate(task.predictions(TAKE_THE_BEST)[task.item_index(trial.item)]):
        if chance and (accuracy := relative_accuracy(task, trial.item, option)) is not None:
            loss += chance * (1 - accuracy)
    return round(loss, 9)


def _cues_needed(task: Task, trial: Trial) -> int:
    """Return how many cues it takes, from the best one down, to find one that differs."""
    return first_difference(task, trial) or len(task.cues)


BOARD_SIZE = (
    TrialAspect("the number of options", lambda task, _: task.n_options),
    TrialAspect("the number of cues", lambda task, _: len(task.cues)),
)
STOPPING_RULES = (
    TrialAspect("the limit on openings", lambda task, trial: task.board_of(trial).max_openings),
    TrialAspect("when one must or may stop opening", lambda task, trial: task.board_of(trial).stopping),
)
KIND_OF_BOX = TrialAspect("what there is to click", lambda task, trial: task.board_of(trial).box)
STAKES = TrialAspect("the points for a choice", _stakes, is_amount=True)
CUE_COSTS = TrialAspect("the cost of a cue", _cue_costs, is_amount=True)
CUE_DELAYS = TrialAspect("the delay of an opening", _cue_delays, is_amount=True)
DIFFICULTY = TrialAspect("the difficulty of the items", _strategy_accuracies, is_amount=True)
BEST_CUE_LOSS = TrialAspect("how well the best cue does by itself", _best_cue_loss, is_amount=True)
CUES_NEEDED = TrialAspect(
    "how many cues it takes to find one that differs", _cues_needed, is_amount=True, scales_measures=True
)
OPENING_COUNT = TrialAspect("the number of openings", lambda _, trial: trial.n_openings, is_amount=True)
TIMEOUTS = TrialAspect("the share of timeouts", lambda _, trial: trial.choice is None, is_amount=True)
GAPS = TrialAspect("the share of missing trials", None, is_amount=True)
# This can change any measure. It counts only where `EffectsDesign.confounded_with_practice` says so.
PRACTICE = TrialAspect("the amount of practice", lambda _, trial: trial.number, is_amount=True)
