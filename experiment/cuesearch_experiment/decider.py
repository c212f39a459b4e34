"""One simulated person's clicks and choice on a trial: their strategy's rules, acted out with errors."""

from dataclasses import replace
from random import Random

import numpy as np

from cuesearch_experiment.behaviour import Behaviour, Errors
from cuesearch_shared.cues import cue_set
from cuesearch_shared.protocol import Reveal, Side
from cuesearch_shared.session import Session
from cuesearch_shared.strategies.decisions import may_stop, must_stop
from cuesearch_shared.strategies.rule import Rule, plain, with_slips
from cuesearch_shared.strategies.search import Order, put_first
from cuesearch_shared.strategies.strategy import Strategy
from cuesearch_shared.strategies.view import View
from cuesearch_shared.trial import TrialState

_FIRM_HABIT = 1e9  # an order of one's own is a habit that has been followed this often


class Decider:
    """`trials` is the number of main trials to be played, which places a switch that is left at halfway."""

    def __init__(self, session: Session, behaviour: Behaviour, trials: int) -> None:
        self._session, self._behaviour, self._board = session, behaviour, session.protocol.board
        self._cues = cue_set(session.cues, session.weighting)
        self._switch_trial = behaviour.switch_trial or trials // 2 + 1
        # Cues are drawn by name, so that the order of a file's rows does not change what a seed means.
        self._by_name = [session.cue_index[name] for name in sorted(session.cue_index)]
        own_order = Random(f"{session.started.seed} own order").sample(self._by_name, len(self._cues))
        self._habits = np.where(put_first(own_order, len(own_order)), _FIRM_HABIT, 0.0)[None]
        self._rows = tuple(session.cue_index[name] for name in session.started.rows)
        # Slips are slips of the hand: with nothing to click, only the choice can go wrong.
        clicks = self._board.reveal is not Reveal.OPEN
        self._errors = behaviour.errors if clicks else Errors(0, 0, behaviour.errors.gamma)

    def decide(self, trial: TrialState, rng: Random) -> tuple[list[int], Side]:
        """The cues looked at, in order, and the choice. On an open board the looking leaves no clicks."""
        who = self._behaviour
        if who.then and not trial.block.practice and trial.number >= self._switch_trial:
            who = who.then
        while not isinstance(strategy := rng.choice(who.tools), Strategy):
            who = strategy
        board = replace(
            View.whole(self._cues, self._cues.boards([trial.item]), self._rows), habits=self._habits
        )
        searched = self._search(strategy.search_rule, board, rng)
        moments, regime = board.along(searched), self._board.stopping
        stops = with_slips(plain(strategy.stop_rules).apply(moments)[0], self._errors.stop_slip, 2)
        stops = np.where(must_stop(moments, regime), 1.0, stops * may_stop(moments, regime))
        depth = next(depth for depth, chance in enumerate(stops.tolist()) if rng.random() < chance)
        seen = moments.at(slice(depth, depth + 1))
        if who.chooses:
            chances = who.chooses(self._session, seen)
        else:
            by_rule = plain(strategy.choice_rules).apply(seen)[0, 0]
            chances = with_slips(by_rule, 2 * (1 - self._errors.gamma), len(by_rule))
        return searched[:depth], rng.choices(trial.item.sides, chances.tolist())[0]

    def _search(self, rule: Rule, board: View, rng: Random) -> list[int]:
        """The order in which the person would go through all the cues."""
        draws = rule.draws(self._cues)[0].tolist() if isinstance(rule, Order) and rule.draws else [1.0]
        (order,) = rng.choices(range(len(draws)), draws)
        clicks, closed, searched = board.closed().clicks, list(self._by_name), list[int]()
        while len(closed) > 1:
            weights = None
            if rng.random() >= self._errors.order_slip:
                view = View(board.cues, board.boards, clicks, board.rows, board.habits)
                weights = rule.apply(view)[order, 0, closed].tolist()
            (cue,) = rng.choices(closed, weights)
            clicks[0, cue] = len(searched)
            searched.append(cue)
            closed.remove(cue)
        return searched + closed
