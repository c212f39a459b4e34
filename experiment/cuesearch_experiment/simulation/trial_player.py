"""One simulated person's clicks and choice on a trial: their strategy's rules, acted out with errors."""

from dataclasses import replace
from functools import cached_property
from random import Random

import numpy as np
from msgspec.structs import replace as with_fields

from cuesearch_experiment.simulation.behaviour import Behaviour, probability_per_step
from cuesearch_shared.protocol.schema import Reveal, Side, Weights
from cuesearch_shared.session.session_state import Session
from cuesearch_shared.session.trial_state import TrialState
from cuesearch_shared.strategies.board_states import BoardStates, PersonalParameters
from cuesearch_shared.strategies.cue_arrays import Array, CueArrays, cached_cue_arrays
from cuesearch_shared.strategies.decisions import may_stop, must_stop
from cuesearch_shared.strategies.rules.rule import default_rule, with_slips
from cuesearch_shared.strategies.rules.scans import cell_probabilities
from cuesearch_shared.strategies.rules.search import OrderRule, habits_from_counts, precedence_matrix
from cuesearch_shared.strategies.strategy import Strategy

_FIRM_HABIT = 1e9  # an order of one's own is a habit that has been followed this often
_PERSONAL_WEIGHT_DECAY = 0.6  # each private weight is this share of the one before it


class TrialPlayer:
    """`trials` is the number of main trials to be played, which places a switch that is left at halfway."""

    def __init__(self, session: Session, behaviour: Behaviour, trials: int) -> None:
        self._session, self._behaviour, self._board = session, behaviour, session.protocol.board
        self._switch_trial = behaviour.switch_trial or trials // 2 + 1
        # Cues are drawn by name, so that the order of a file's rows does not change what a seed means.
        self._by_name = [session.cue_index[name] for name in sorted(session.cue_index)]
        rates = behaviour.errors.for_board(len(self._by_name))
        # Slips are slips of the hand: with nothing to click, only the choice can go wrong.
        self._order_slip = self._stop_slip = 0.0
        if self._board.reveal is not Reveal.OPEN:
            clicks_a_cue = session.protocol.option_count if self._board.reveal is Reveal.CELL else 1
            self._order_slip = probability_per_step(rates["order_slip"], clicks_a_cue)
            self._stop_slip = probability_per_step(rates["stop_slip"], clicks_a_cue)

    @cached_property
    def _boards(self) -> BoardStates:
        """Made at the first trial, since ratings that come before it are the weights."""
        session, blocks = self._session, self._session.protocol.blocks
        items = [item for block in blocks if not block.practice for item in block.items * block.repeats]
        rows = tuple(session.cue_index[name] for name in session.started.rows)
        own_order = Random(f"{session.started.seed} own order").sample(self._by_name, len(rows))
        habits = habits_from_counts(np.where(precedence_matrix(own_order, len(rows)), _FIRM_HABIT, 0.0)[None])
        return replace(
            BoardStates.from_items(_cues_with_weights(session, own_order), items, rows),
            personal=PersonalParameters(habits),
        )

    def decide(self, trial: TrialState, rng: Random) -> tuple[list[tuple[int, int]], Side]:
        """What is looked at, and the choice."""
        looks, chances = self.search(trial, rng)
        return looks, rng.choices(trial.item.sides, chances.tolist())[0]

    def search(self, trial: TrialState, rng: Random) -> tuple[list[tuple[int, int]], Array]:
        """The looks in order, as (option, cue), and each option's odds. Of a whole row the option is 0."""
        who = self._behaviour
        if who.after_switch and not trial.block.practice and trial.number >= self._switch_trial:
            who = who.after_switch
        while not isinstance(strategy := self._draw_tool(who, trial, rng), Strategy):
            who = strategy
        design, reveal = self._boards, self._board.reveal
        board = replace(
            BoardStates.from_items(design.cues, [trial.item]),
            task_info=design.task_info,
            personal=design.personal,
        )
        in_cells = reveal is Reveal.CELL or (reveal is Reveal.OPEN and strategy.needs_cells)
        boxes, seen = self._open_boxes(strategy, board.as_cell_boards() if in_cells else board, rng)
        if who.custom_choice:
            chances = who.custom_choice(self._session, seen)
        else:
            by_rule = default_rule(strategy.choice_rules).apply(seen)[0, 0]
            chances = with_slips(by_rule, 2 * (1 - self._behaviour.errors.gamma), len(by_rule))
        return [divmod(box, len(design.cues)) for box in boxes], chances

    def _draw_tool(self, who: Behaviour, trial: TrialState, rng: Random) -> Strategy | Behaviour:
        if who.shares is None:
            return rng.choice(who.tools)
        return rng.choices(who.tools, who.shares(self._session, trial))[0]

    def _open_boxes(
        self, strategy: Strategy, board: BoardStates, rng: Random
    ) -> tuple[list[int], BoardStates]:
        """The boxes that are opened, and what is then to be seen."""
        search, stop, regime = strategy.search_rule, default_rule(strategy.stop_rules), self._board.stopping
        draws = search.order_probabilities(board)[0].tolist() if isinstance(search, OrderRule) else [1.0]
        (order,) = rng.choices(range(len(draws)), draws)
        closed = [line + cue for line in range(0, board.n_boxes, len(board.cues)) for cue in self._by_name]
        view, boxes = board.replay_clicks([]), list[int]()
        while len(boxes) != self._board.max_openings and not must_stop(view, regime)[0]:
            if may_stop(view, regime)[0] and rng.random() < with_slips(
                stop.apply(view)[0, 0], self._stop_slip, 2
            ):
                break
            slips = rng.random() < self._order_slip
            boxes += rng.choices(
                closed, None if slips else _next_box_probabilities(strategy, view)[order, closed].tolist()
            )
            closed.remove(boxes[-1])
            clicks = view.click_numbers.copy()
            clicks.flat[boxes[-1]] = len(boxes) - 1
            view = replace(view, click_numbers=clicks)
        return boxes, view


def _cues_with_weights(session: Session, own_order: list[int]) -> CueArrays:
    """Where the study states no weights, a person has private ones, which fall along their own order."""
    if session.weighting is not Weights.INFERRED:
        return cached_cue_arrays(session.cues, session.weighting)
    weights = {cue: _PERSONAL_WEIGHT_DECAY**rank for rank, cue in enumerate(own_order)}
    cues = tuple(with_fields(cue, weight=weights[index]) for index, cue in enumerate(session.cues))
    return cached_cue_arrays(cues, Weights.COLUMN)


def _next_box_probabilities(strategy: Strategy, view: BoardStates) -> Array:
    """Shape (order, box), under the plain setting."""
    if not view.has_cells:
        return strategy.search_rule.apply(view)[:, 0]
    options, cues = np.divmod(np.arange(view.n_boxes), len(view.cues))
    line, cell = cell_probabilities(
        options, cues, [strategy.scan], [strategy.search_rule], view.select(0 * cues)
    )
    return np.asarray((line * cell)[:, 0, 0])
