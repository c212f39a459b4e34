"""What the strategies predict for a set of items, and how far those predictions lie apart."""

import itertools
from collections.abc import Iterable, Sequence

import numpy as np

from cuesearch_modeling.data.participant import Task
from cuesearch_modeling.models.fit import NotApplicableError
from cuesearch_modeling.models.tools import require_strategy
from cuesearch_shared.errors import CuesearchError, did_you_mean, quoted
from cuesearch_shared.protocol.schema import OPTIONS, Item
from cuesearch_shared.strategies.built_in import with_own
from cuesearch_shared.strategies.cue_arrays import Array, Cues
from cuesearch_shared.strategies.strategy import Strategy, tidy_name


def strategy_named(typed: str, own: Sequence[Strategy] = ()) -> str:
    name, known = tidy_name(typed), [name for name, each in with_own(own).items() if each.stands_alone]
    if name not in known:
        raise CuesearchError(f"{quoted(typed)} is no strategy. {did_you_mean(name, known)}")
    return name


def predictions(
    cues: Cues, items: Sequence[Item], names: Iterable[str], own: Sequence[Strategy] = ()
) -> dict[str, Array]:
    """Each strategy's probability of each option, shape (item, option)."""
    task, known, predicted = Task(cues, tuple(items)), with_own(own), {}
    for name in names:
        try:
            require_strategy(task, known[name])
        except NotApplicableError as reason:
            raise NotApplicableError(f"{name} cannot be predicted: {reason}.") from reason
        predicted[name] = np.array(task.predictions(known[name]))
    return predicted


def rightly(predicted: Array, items: Sequence[Item]) -> Array:
    """On each item, the probability of the right answer, or NaN where there is none."""
    rows = zip(predicted, items, strict=True)
    return np.array([row[OPTIONS.index(item.correct)] if item.correct else np.nan for row, item in rows])


def gap(one: Array, other: Array) -> Array:
    """On each item, the share of one's choices that would have to move to make the other's."""
    return np.asarray((np.abs(one - other).sum(axis=1) / 2).round(9))


def gaps(predicted: dict[str, Array]) -> dict[tuple[str, str], Array]:
    return {(a, b): gap(predicted[a], predicted[b]) for a, b in itertools.combinations(predicted, 2)}
