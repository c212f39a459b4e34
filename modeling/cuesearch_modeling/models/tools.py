"""A strategy as a model of choices: one that is run on the board, or a table's column of predictions."""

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

type Tool = Strategy | str  # the name of a column


def require_rule_inputs(cues: CueArrays, *rules: Rule) -> None:
    """Raises `NotApplicableError` unless the study states what these rules go by."""
    if not cues.has_validities and {BY_DISCRIMINATION, BY_BLEND}.intersection(rules):
        raise NotApplicableError("the task has no validities")
    by_weights = {BY_WEIGHTED_SUM} if cues.has_validities else {BY_WEIGHTED_SUM, BY_VALIDITY, BY_BEST_CUE}
    if cues.weighting is Weights.INFERRED and by_weights.intersection(rules):
        raise NotApplicableError("the weights are only inferred, and not stated")


def require_applicable(task: Task, strategy: Strategy) -> None:
    search = [] if strategy.opens_everything else [strategy.search_rule]
    require_rule_inputs(task.cues, *search, default_rule(strategy.choice_rules))
    try:
        task.predictions(strategy)
    except NotAPairError as error:
        raise NotApplicableError("a function of a pair needs two options") from error


def choice_probabilities(strategy: Strategy, task: Task, trial: Trial) -> Sequence[float]:
    """Each option's probability under the strategy, followed without error."""
    return task.predictions(strategy)[task.item_index(trial.item)]


def ever_differ(task: Task, *tools: Tool) -> bool:
    """Whether the design has an item on which these tools do not all predict the same."""
    strategies = [tool for tool in tools if isinstance(tool, Strategy)]
    return len(strategies) < len(tools) or len({task.predictions(each) for each in strategies}) > 1


@lru_cache(maxsize=1024)
def surviving_options(cues: CueArrays, options: tuple[tuple[float, ...], ...]) -> IndexArray:
    """Shape (set of options, cue): those of the set that are best on the cue. Sets are bit masks."""
    bits = 1 << np.arange(len(options))
    running = (np.arange(2 ** len(options))[:, None, None] & bits) > 0
    values = np.where(running, (np.array(options) * cues.direction).T, -np.inf)
    kept = running & (values >= values.max(axis=2, keepdims=True) - cues.tolerance[:, None])
    return np.asarray(kept @ bits)
