"""What the strategies predict for a set of pairs, and how far those predictions lie apart."""

import itertools
from collections.abc import Iterable, Sequence

import numpy as np

from cuesearch_shared.cues import Array, Cues
from cuesearch_shared.errors import CuesearchError, did_you_mean, quoted
from cuesearch_shared.protocol import Item
from cuesearch_shared.strategies.built_in import with_own
from cuesearch_shared.strategies.strategy import Strategy, tidy_name
from cuesearch_shared.strategies.view import View


def strategy_named(typed: str, own: Sequence[Strategy] = ()) -> str:
    name, known = tidy_name(typed), [name for name, each in with_own(own).items() if each.stands_alone]
    if name not in known:
        raise CuesearchError(f"{quoted(typed)} is no strategy. {did_you_mean(name, known)}")
    return name


def predictions(
    cues: Cues, items: Sequence[Item], names: Iterable[str], own: Sequence[Strategy] = ()
) -> dict[str, Array]:
    """Each strategy's probability of the right answer on each item, or of A where there is none."""
    boards, known = View.of(cues, items), with_own(own)
    right = np.array([item.correct == "B" for item in items], dtype=np.intp)
    return {name: known[name].choices(boards)[0][0, np.arange(len(items)), right].round(12) for name in names}


def gaps(predicted: dict[str, Array]) -> dict[tuple[str, str], Array]:
    """For each two strategies, on each item: 1 if they choose differently, and ½ if one of them guesses."""
    return {(a, b): np.abs(predicted[a] - predicted[b]) for a, b in itertools.combinations(predicted, 2)}
