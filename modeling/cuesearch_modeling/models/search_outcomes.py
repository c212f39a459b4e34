"""What the strategies of Search and Stop do on an item: the last cue, the number of cues, and the choice."""

from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np

from cuesearch_modeling.models.order import cue_rankings
from cuesearch_modeling.models.tools import surviving_options
from cuesearch_shared.strategies.cue_arrays import Array, CueArrays

# Indexes of the strategies in `SearchOutcomes`. One reason in each blended order comes between the last two.
TTB_BY_DISCRIMINATION = 0
TTB_BY_VALIDITY = 1
WEIGHTED_SUM = -1


class SearchOutcomes(NamedTuple):
    """The probabilities of what each strategy does on one item, if it is followed without error.

    Attributes:
        last_cue: that a cue is the last to be opened, shape (strategy, cue).
        depth: that so many cues are opened, from none to all, shape (strategy, cue + 1).
        choice: that an option is chosen, shape (strategy, option).
    """

    last_cue: Array
    depth: Array
    choice: Array


@lru_cache(maxsize=4096)
def search_outcomes(
    cues: CueArrays,
    options: tuple[tuple[float, ...], ...],
    weights: tuple[float, ...] | None,
    by_weighted_sum: tuple[float, ...],
    *,
    forced: bool,
) -> SearchOutcomes:
    """Return the outcomes on the item that has these `options` and, if those are in use, these `weights`.

    `by_weighted_sum` has each option's probability under the weighted sum, and `forced` says whether the
    task has forced stopping.
    """
    n_cues = len(cues)
    survivors = surviving_options(cues, options).tolist()
    orders = [cues.discrimination, *cue_rankings(cues, weights).scores]
    by_one_reason = [_one_reason_outcomes(survivors, scores.tolist(), forced=forced) for scores in orders]
    # The weighted sum opens everything, and has no order.
    any_cue_last, all_cues_opened = np.full(n_cues, 1 / n_cues), np.eye(n_cues + 1)[n_cues]
    by_sum = np.concatenate([any_cue_last, all_cues_opened, by_weighted_sum])
    last_cue, depth, choice = np.hsplit(np.vstack([*by_one_reason, by_sum]), [n_cues, 2 * n_cues + 1])
    return SearchOutcomes(last_cue, depth, choice)


def _one_reason_outcomes(survivors: list[list[int]], scores: list[float], *, forced: bool) -> Array:
    """Return the outcomes of opening cues from the highest score down until one option is left.

    Tied cues come in random order. `survivors` is the item's `surviving_options`, and sets of options are
    bit masks as there. The result has the probabilities of each last cue, then of each depth, and then of
    each choice. Under `forced` stopping the search ends at the first cue that drops an option, while the
    choice goes on to the cues that were not seen.
    """
    n_cues = len(scores)
    all_options = len(survivors) - 1
    n_options = all_options.bit_length()
    first_depth, first_choice = n_cues, 2 * n_cues + 1  # indexes in the result

    @cache
    def outcomes_from(in_running: int, closed: frozenset[int]) -> Array:
        """Return the mean of the outcomes over the closed cues that could be opened next."""
        best_score = max(scores[cue] for cue in closed)
        tied = [cue for cue in closed if scores[cue] == best_score]
        dropping_none = [cue for cue in tied if survivors[in_running][cue] == in_running]
        total = np.zeros(first_choice + n_options)
        for cue in tied:
            if cue not in dropping_none:
                total += outcomes_on_opening(cue, in_running, closed)
        if dropping_none:
            # These are interchangeable, so one of them stands for all, and they are equally often the last.
            outcomes = outcomes_on_opening(dropping_none[0], in_running, closed)
            outcomes[dropping_none] = outcomes[dropping_none].mean()
            total += len(dropping_none) * outcomes
        return total / len(tied)

    def outcomes_on_opening(cue: int, in_running: int, closed: frozenset[int]) -> Array:
        remaining, still_closed = survivors[in_running][cue], closed - {cue}
        is_decided = remaining.bit_count() == 1 or not still_closed
        if is_decided:
            outcomes = np.zeros(first_choice + n_options)
            is_remaining = [(remaining >> option) & 1 for option in range(n_options)]
            outcomes[first_choice:] = np.divide(is_remaining, remaining.bit_count())
        else:
            outcomes = outcomes_from(remaining, still_closed).copy()
        if is_decided or (forced and remaining != in_running):  # the search ends with this cue
            n_open = n_cues - len(still_closed)
            outcomes[:first_choice] = 0
            outcomes[[cue, first_depth + n_open]] = 1
        return outcomes

    return outcomes_from(all_options, frozenset(range(n_cues)))
