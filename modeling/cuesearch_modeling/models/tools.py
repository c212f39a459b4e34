"""Tools: the sources of predictions that a model of choices is built from, and when they apply to a task."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from cuesearch_modeling.data.participant import Task, Trial
from cuesearch_modeling.models.fit import NotApplicableError
from cuesearch_shared.protocol.schema import Weights
from cuesearch_shared.strategies.cue_arrays import CueArrays, IndexArray
from cuesearch_shared.strategies.rules.choose import BY_BEST_CUE, BY_WEIGHTED_SUM
from cuesearch_shared.strategies.rules.rule import Rule, default_rule
from cuesearch_shared.strategies.rules.search import BY_BLEND, BY_DISCRIMINATION, BY_VALIDITY
from cuesearch_shared.strategies.rules.user_functions import NotAPairError
from cuesearch_shared.strategies.strategy import Strategy
from cuesearch_shared.strategies.task_info import Validities

type Tool = Strategy | str  # a strategy that is run on the board, or the name of a column of predictions

WEIGHTS_NOT_STATED = "the weights are only inferred, and not stated"


def require_rule_inputs(task: Task, *rules: Rule) -> None:
    """Raise `NotApplicableError` unless the study states the validities or weights that these rules use."""
    cues = task.cues
    use_validities: set[Rule] = {BY_VALIDITY, BY_BLEND, BY_BEST_CUE}
    if cues.weighting.needs_validities:
        use_validities.add(BY_WEIGHTED_SUM)
    if task.validities is Validities.CHANGING and use_validities.intersection(rules):
        raise NotApplicableError("it takes one validity for each cue, and these change during the session")
    if not cues.has_validities and {BY_DISCRIMINATION, BY_BLEND}.intersection(rules):
        raise NotApplicableError("the task has no validities")
    # Without validities, the weights also rank the cues.
    use_weights = {BY_WEIGHTED_SUM} if cues.has_validities else {BY_WEIGHTED_SUM, BY_VALIDITY, BY_BEST_CUE}
    if cues.weighting is Weights.INFERRED and use_weights.intersection(rules):
        raise NotApplicableError(WEIGHTS_NOT_STATED)


def require_applicable(task: Task, strategy: Strategy) -> None:
    """Raise `NotApplicableError` unless the strategy can predict the choices in this task."""
    if strategy.needs_gambles and not task.has_gambles:
        raise NotApplicableError("the options are not gambles")
    search_rules = [] if strategy.opens_everything else [strategy.search_rule]
    require_rule_inputs(task, *search_rules, default_rule(strategy.choice_rules))
    try:
        task.predictions(strategy)
    except NotAPairError as error:
        raise NotApplicableError("a function of a pair needs two options") from error


def choice_probabilities(strategy: Strategy, task: Task, trial: Trial) -> Sequence[float]:
    """Return each option's probability on this trial, if the strategy is followed without error."""
    return task.predictions(strategy)[task.item_index(trial.item)]


def ever_differ(task: Task, *tools: Tool) -> bool:
    """Return whether the design has an item on which these tools do not all predict the same.

    A column's predictions are not known from the design, so they are taken to differ.
    """
    strategies = [tool for tool in tools if isinstance(tool, Strategy)]
    if len(strategies) < len(tools):
        return True
    return len({task.predictions(strategy) for strategy in strategies}) > 1


@lru_cache(maxsize=1024)
def surviving_options(cues: CueArrays, options: tuple[tuple[float, ...], ...]) -> IndexArray:
    """Return, for each set of an item's options and each cue, those of the set that are best on the cue.

    The shape is (set, cue). A set of options is a bit mask in which option i has the bit 2^i, so the last
    row is for all the options. `options` has each option's values.
    """
    option_bits = 1 << np.arange(len(options))
    sets = np.arange(2 ** len(options))
    is_in_set = (sets[:, None, None] & option_bits) > 0  # (set, 1, option)
    signed_values = (np.array(options) * cues.direction).T  # (cue, option)
    values = np.where(is_in_set, signed_values, -np.inf)  # (set, cue, option)
    is_best = values >= values.max(axis=2, keepdims=True) - cues.tolerance[:, None]
    return np.asarray((is_in_set & is_best) @ option_bits)
