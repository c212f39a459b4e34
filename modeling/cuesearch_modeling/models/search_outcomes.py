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

type _OptionBitMask = int  # a set of options, in which option i has the bit 2^i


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
    by_strategy = np.vstack([*by_one_reason, by_sum])  # each row has last cues, then depths, then choices
    n_depths = n_cues + 1
    last_cue, depth, choice = np.hsplit(by_strategy, [n_cues, n_cues + n_depths])
    return SearchOutcomes(last_cue, depth, choice)


def _one_reason_outcomes(
    survivors: list[list[_OptionBitMask]], scores: list[float], *, forced: bool
) -> Array:
    """Return the outcomes of opening cues from the highest score down until one option is left.

    The outcomes are one vector of probabilities: of each last cue, then of each depth from 0 to all cues,
    and then of each choice. `survivors[options][cue]` is the set of those `options` that are best on the cue.

    Tied cues come in random order. Under `forced` stopping the search ends at the first cue that drops an
    option, while the choice goes on to the cues that were not seen.
    """
    n_cues = len(scores)
    all_options: _OptionBitMask = len(survivors) - 1  # every option's bit is set
    n_options = all_options.bit_length()
    # The outcomes are laid out as [last cues | depths | choices].
    n_depths = n_cues + 1
    depths_start = n_cues
    choices_start = depths_start + n_depths
    n_outcomes = choices_start + n_options

    @cache
    def outcomes_from(options_left: _OptionBitMask, closed: frozenset[int]) -> Array:
        """Return the outcomes of the rest of the search, with these options left and these cues closed.

        They are the mean over the closed cues with the best score, any of which may be opened next.
        """
        best_score = max(scores[cue] for cue in closed)
        tied = [cue for cue in closed if scores[cue] == best_score]
        dropping_none = [cue for cue in tied if survivors[options_left][cue] == options_left]
        total = np.zeros(n_outcomes)
        for cue in tied:
            if cue not in dropping_none:
                total += outcomes_on_opening(cue, options_left, closed)
        if dropping_none:
            # Cues that drop no option are interchangeable, so the first one's outcomes stand for all.
            outcomes = outcomes_on_opening(dropping_none[0], options_left, closed)
            # Each of them is equally often the last cue.
            outcomes[dropping_none] = outcomes[dropping_none].mean()
            total += len(dropping_none) * outcomes
        return total / len(tied)

    def outcomes_on_opening(cue: int, options_left: _OptionBitMask, closed: frozenset[int]) -> Array:
        """Return the outcomes of the rest of the search if `cue` is opened next, as a new array."""
        options_after, still_closed = survivors[options_left][cue], closed - {cue}
        is_decided = options_after.bit_count() == 1 or not still_closed
        if is_decided:
            outcomes = np.zeros(n_outcomes)
            is_remaining = [(options_after >> option) & 1 for option in range(n_options)]
            outcomes[choices_start:] = np.divide(is_remaining, options_after.bit_count())
        else:
            outcomes = outcomes_from(options_after, still_closed).copy()  # the cached array must not change
        if is_decided or (forced and options_after != options_left):  # the search ends with this cue
            n_open = n_cues - len(still_closed)
            outcomes[:choices_start] = 0
            outcomes[cue] = 1  # as the last cue
            outcomes[depths_start + n_open] = 1
        return outcomes

    return outcomes_from(all_options, frozenset(range(n_cues)))
