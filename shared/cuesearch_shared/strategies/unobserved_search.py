"""What a strategy chooses on a board whose search nobody saw: it is run on the board."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cuesearch_shared.strategies.board_states import CLOSED, View
from cuesearch_shared.strategies.cue_arrays import Array, Mask, Places
from cuesearch_shared.strategies.rules.choose import BY_A_COIN, BY_FIRST_CUE, are_personal
from cuesearch_shared.strategies.rules.lexicographic import Reason, by_reason, survivors
from cuesearch_shared.strategies.rules.rule import Rule, plain, priors_of
from cuesearch_shared.strategies.rules.search import BY_VALIDITY, Order, is_offered
from cuesearch_shared.strategies.rules.stop import AT_FIRST_DIFFERENCE, NEVER
from cuesearch_shared.strategies.strategy import Strategy

# A search is followed into every order that is at least this probable, and beyond that into one of them.
_LEAST_BRANCH = 1 / 121
_VALUES_AT_ONCE = 2000
_MOST_FIRST_CUES, _MOST_TIE_BREAKS = 12, 120


class Settings(NamedTuple):
    """A strategy's `choices` under each of its settings, shape (setting, board, option), and their prior.

    Those that are `personal` go by the person's own weights, and so far have equal ones.
    """

    choices: Array
    prior: Array
    personal: Mask

    @classmethod
    def fixed(cls, choices: Array, prior: Array) -> "Settings":
        return cls(choices, prior, np.zeros(len(prior), dtype=bool))

    def along_with(self, choices: Array, prior: Array) -> "Settings":
        personal = np.pad(self.personal, (0, len(prior)))
        return Settings(np.concatenate([self.choices, choices]), np.append(self.prior, prior), personal)

    @property
    def plain(self) -> Array:
        return np.asarray(self.choices[0])


def run_on(boards: View, strategy: Strategy) -> Settings:
    search, stop, choose = strategy.search_rule, plain(strategy.stop_rules), plain(strategy.choice_rules)
    # The first two choose on the whole board as they would have where their search ends.
    if strategy.needs_cells:
        return _by_cutoffs(boards, strategy)
    if (stop is NEVER and search is BY_VALIDITY) or choose is BY_A_COIN:
        return _with_all_open(boards, strategy)
    step = max(_VALUES_AT_ONCE // boards.boards[:1].size, 1)
    parts = [boards.at(slice(at, at + step)) for at in range(0, len(boards.boards), step)]
    if stop is AT_FIRST_DIFFERENCE and choose is BY_FIRST_CUE and isinstance(search, Order):
        # Cues that do not differ change nothing, so there is no need to go through them.
        by_order = np.hstack([survivors(part, search.pick) for part in parts])
        return Settings.fixed(np.tensordot(search.draws(boards), by_order, 1), search.settings(boards))
    return Settings.fixed(
        np.hstack([walk(search, stop, choose, part) for part in parts]), stop.settings(boards)
    )


def giving_up(boards: View) -> Array:
    """Take-the-best's choices if it gives up after one cue, two, and so on: (patience, board, option)."""
    choices = []
    for patience in range(1, len(boards.cues)):
        clicks = np.where(boards.clicks < patience, boards.clicks, CLOSED)
        choices.append(by_reason(replace(boards, clicks=clicks), Reason.BEST))
    return np.array(choices)


def breaking_ties(boards: View) -> list[Array]:
    """Take-the-best's choices, (board, option), for each fixed order of the cues that rank equally."""
    ranked = np.array(boards.cues.by_validity)
    importance = boards.cues.importance[ranked]
    if boards.weights is not None or len(set(importance)) == len(ranked):
        return []
    lots = np.random.default_rng(0).random((10 * _MOST_TIE_BREAKS, len(ranked)))
    orders = dict.fromkeys(tuple(ranked[np.lexsort((lot, -importance))]) for lot in lots)
    return [
        by_reason(replace(boards, clicks=np.tile(np.argsort(order), (len(boards.boards), 1, 1))))
        for order in list(orders)[:_MOST_TIE_BREAKS]
    ]


def in_each_order(boards: View) -> list[View]:
    """The boards as they are or, where nothing ranks the cues, with each cue first in turn."""
    if is_offered(BY_VALIDITY, boards):
        return [boards]
    cues = len(boards.cues)
    return [
        replace(boards, clicks=(boards.clicks + turn) % cues) for turn in range(min(cues, _MOST_FIRST_CUES))
    ]


def _by_cutoffs(boards: View, strategy: Strategy) -> Settings:
    """From the left, and from the right."""
    parts = []
    for cells in map(View.in_cells, in_each_order(boards)):
        parts.append(_with_all_open(cells, strategy))
        parts.append(_with_all_open(replace(cells, clicks=cells.clicks[:, ::-1]), strategy))
    prior = np.concatenate([part.prior for part in parts]) / len(parts)
    return Settings.fixed(np.concatenate([part.choices for part in parts]), prior)


def _with_all_open(boards: View, strategy: Strategy) -> Settings:
    priors = priors_of(strategy.choice_rules, boards)
    choices = np.concatenate([rule.apply(boards) for rule in priors])
    personal = np.concatenate([are_personal(rule, boards) for rule in priors])
    return Settings(choices, np.concatenate(list(priors.values())), personal)


def walk(search: Rule, stop: Rule, choose: Rule, whole: View) -> Array:
    """Open cue after cue, down every path that the search may take. Shape (stop setting, board, option).

    The view has a moment for each path. A path is on a `board`, follows one `order` of the search, and has a
    `chance`. `going` is (stop setting, path): the probability that the person has not stopped on it.
    """
    cues, settings = len(whole.cues), len(stop.settings(whole))
    chosen = np.zeros((len(whole.boards), settings, whole.options))
    draws = search.draws(whole)[0] if isinstance(search, Order) else np.ones(1)
    board, order = np.tile(draws, (len(whole.boards), 1)).nonzero()
    view, chance, going = whole.along([]).at(board), draws[order], np.ones((settings, len(board)))
    ranked = np.array(whole.cues.by_validity)
    for depth in range(cues + 1):
        stops = stop.apply(view) if depth < cues else np.ones(1)
        ends_here = (chance * going * stops).T
        np.add.at(chosen, board, ends_here[:, :, None] * choose.apply(view)[0][:, None])
        going = going * (1 - stops)
        if not going.any():
            break
        onward = search.apply(view)[order, np.arange(len(order))][:, ranked]
        onward[~going.any(axis=0)] = 0
        onward = _thinned(onward, chance, view.clicks[:, 0, ranked])
        path, rank = onward.nonzero()
        clicks = view.clicks[path]
        clicks[np.arange(len(path)), 0, ranked[rank]] = depth
        view = replace(view.at(path), clicks=clicks)
        board, order, going = board[path], order[path], going[:, path]
        chance = chance[path] * onward[path, rank]
    return chosen.swapaxes(0, 1)


def _thinned(onward: Array, chance: Array, clicks: Places) -> Array:
    """A path that is too improbable to branch goes one way, drawn by a lot that its clicks determine."""
    is_thin = chance < _LEAST_BRANCH * (onward > 0).sum(axis=1)
    lot = np.sqrt(clicks + 2) @ np.arange(1, clicks.shape[1] + 1) ** 2.5 % 1
    drawn = np.diff(onward.cumsum(axis=1) > lot[:, None], axis=1, prepend=False)
    return np.where(is_thin[:, None], drawn, onward)
