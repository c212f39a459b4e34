"""What the strategies predict for a set of items, and how far those predictions lie apart."""

import itertools
from collections.abc import Iterable, Sequence

import numpy as np

from cuesearch_modeling.data.participant import Task
from cuesearch_modeling.models.fit import NotApplicableError
from cuesearch_modeling.models.tools import require_applicable
from cuesearch_shared.errors import CuesearchError, did_you_mean, quoted
from cuesearch_shared.protocol.schema import OPTIONS, Item
from cuesearch_shared.strategies.built_in import strategies_by_name
from cuesearch_shared.strategies.cue_arrays import Array, CueArrays
from cuesearch_shared.strategies.strategy import Strategy, tidy_name


def parse_strategy_name(typed: str, user_strategies: Sequence[Strategy] = ()) -> str:
    name, known = (
        tidy_name(typed),
        [name for name, each in strategies_by_name(user_strategies).items() if each.runs_on_items_alone],
    )
    if name not in known:
        raise CuesearchError(f"{quoted(typed)} is no strategy. {did_you_mean(name, known)}")
    return name


def strategy_predictions(
    cues: CueArrays, items: Sequence[Item], names: Iterable[str], user_strategies: Sequence[Strategy] = ()
) -> dict[str, Array]:
    """Each strategy's probability of each option, shape (item, option)."""
    task, known, predicted = Task(cues, tuple(items)), strategies_by_name(user_strategies), {}
    for name in names:
        try:
            require_applicable(task, known[name])
        except NotApplicableError as reason:
            raise NotApplicableError(f"{name} cannot be predicted: {reason}.") from reason
        predicted[name] = np.array(task.predictions(known[name]))
    return predicted


def probability_correct(predicted: Array, items: Sequence[Item]) -> Array:
    """On each item, the probability of the right answer, or NaN where there is none."""
    rows = zip(predicted, items, strict=True)
    return np.array([row[OPTIONS.index(item.correct)] if item.correct else np.nan for row, item in rows])


def choice_distance(one: Array, other: Array) -> Array:
    """On each item, the share of one's choices that would have to move to make the other's."""
    return np.asarray((np.abs(one - other).sum(axis=1) / 2).round(9))


def pairwise_distances(predicted: dict[str, Array]) -> dict[tuple[str, str], Array]:
    return {
        (a, b): choice_distance(predicted[a], predicted[b]) for a, b in itertools.combinations(predicted, 2)
    }
