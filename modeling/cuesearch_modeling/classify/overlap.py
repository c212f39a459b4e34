"""Rules overlap, so one counts as the simplest that would do the same on the design's items."""

from collections.abc import Iterable, Sequence

import numpy as np

from cuesearch_modeling.classify.choosers import ERRORS
from cuesearch_shared.cues import Array, Mask, Places
from cuesearch_shared.protocol import Stopping
from cuesearch_shared.strategies.decisions import may_stop, must_stop
from cuesearch_shared.strategies.rule import Rule, with_slips
from cuesearch_shared.strategies.search import Order
from cuesearch_shared.strategies.stop import AT_FIRST_DIFFERENCE, SIMPLEST_FIRST
from cuesearch_shared.strategies.view import View

NEARLY_ALWAYS = 0.9  # two orders are one where they give the same search on this share of the items
SAME_STOPS = 0.8  # the same for stop rules, whose slips blur more
# Two ways of choosing are one where the whole session is expected to give less evidence than this, in nats,
# and so is a single trial. One that leaves some choices to chance is more pliable, and must differ by more.
_SAME_IN_A_SESSION, _SAME_IN_A_TRIAL, _PLIABLE = 2.0, 0.04, 3.0
_TYPICAL_ERROR = 0.1
_ENOUGH_BOARDS = 150


def sampled_boards(boards: int) -> Places:
    return np.random.default_rng(0).permutation(boards)[:_ENOUGH_BOARDS]


def sample_of(design: View) -> View:
    return design.at(sampled_boards(len(design.boards)))


def depths(hazards: Array, searches: View, stopping: Stopping) -> Array:
    """From the chance of stopping at each moment of whole searches, to (..., board, depth reached)."""
    hazards = np.where(must_stop(searches, stopping), 1.0, hazards * may_stop(searches, stopping))
    hazards = hazards.reshape(*hazards.shape[:-1], -1, len(searches.cues) + 1)
    hazards[..., 1:] *= np.cumprod(1 - hazards[..., :-1], axis=-1)
    return hazards


def distinct_stops(design: View, stopping: Stopping) -> dict[Rule, Mask]:
    """For each built-in stop rule, the settings that no simpler rule matches, over three orders."""
    order = design.cues.by_validity
    orders = [order, order[::-1], (*order[1::2], *order[::2])]
    searches = [sample_of(design).along(each) for each in orders]
    distinct, simpler = {}, np.empty((len(orders), 0, len(searches[0].boards)))
    for rule in SIMPLEST_FIRST:
        own = np.array([depths(rule.apply(each), each, stopping) for each in searches])
        own = own.reshape(*own.shape[:2], -1)
        same = (own @ simpler.swapaxes(1, 2)).mean(axis=0) * (len(order) + 1) / max(own.shape[2], 1)
        distinct[rule] = ~(same >= SAME_STOPS - 1e-9).any(axis=1)
        simpler = np.concatenate([simpler, own[:, distinct[rule]]], axis=1)
    return distinct


def distinct_choices(choices: Array, simpler: Sequence[Array]) -> Mask:
    """The settings of `choices`, (setting, board, option), that none of the `simpler` ones matches."""
    _, boards, options = choices.shape
    sample = sampled_boards(boards)
    own = with_slips(choices[:, sample], _TYPICAL_ERROR, options).reshape(len(choices), -1)
    others = np.concatenate(simpler)[:, sample].reshape(-1, own.shape[1])
    errors = np.append(ERRORS, _TYPICAL_ERROR)[:, None, None]
    closest = (np.log(with_slips(others, errors, options)) @ own.T).max(axis=(0, 1))
    divergence = ((own * np.log(own)).sum(axis=1) - closest) / len(sample)
    is_soft = (np.abs(choices * 840 - np.rint(choices * 840)) > 1e-9).any(
        axis=(1, 2)
    )  # no even split of 8 or fewer
    return np.asarray(
        divergence > min(_SAME_IN_A_TRIAL, _SAME_IN_A_SESSION / boards) * np.where(is_soft, _PLIABLE, 1)
    )


def simplest_orders(design: View, rules: Iterable[Rule]) -> dict[Rule, Rule]:
    """Each ranking counts as the first that it follows for as far as nearly all one-reason searches go."""
    searches = sample_of(design).along(design.cues.by_validity)
    reached = depths(AT_FIRST_DIFFERENCE.apply(searches)[0], searches, Stopping.FORCED)
    telling = searches.differs.any(axis=1).reshape(reached.shape)[:, -1]
    depth = (
        np.quantile(reached.argmax(axis=1)[telling], NEARLY_ALWAYS, method="higher") if telling.any() else 1
    )
    rankings = {rule: rule.scores(design) for rule in rules if isinstance(rule, Order) and rule.scores}
    return {
        rule: next(
            other
            for other, by in rankings.items()
            if other is rule or (len(by) == 1 and _follows(scores, by[0], int(depth)))
        )
        for rule, scores in rankings.items()
    }


def _follows(scores: Array, other: Array, depth: int) -> bool:
    """Whether a search by any of the rankings in `scores` never breaks `other` in its first clicks."""
    beats = scores[:, :, None] > scores[:, None, :]
    reached = beats.sum(axis=1, keepdims=True) < depth
    return not ((other[:, None] > other) & reached & ~beats).any()
