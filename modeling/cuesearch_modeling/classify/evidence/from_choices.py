"""Following a person by their choices alone: each strategy is run on the board."""

import math
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from cuesearch_modeling.classify.evidence.guessing import GuessingFilter
from cuesearch_modeling.classify.evidence.habit import Habit
from cuesearch_modeling.classify.evidence.personal_weights import OwnWeights
from cuesearch_modeling.classify.filter.change_point import Switches
from cuesearch_modeling.classify.filter.forward import Chain, Forecast, one_hot
from cuesearch_modeling.classify.filter.occupancy import DOMINATES, GOVERNS, Shares, Usage
from cuesearch_modeling.classify.hypotheses.choice_hypotheses import offer_of_choices
from cuesearch_modeling.classify.hypotheses.choice_models import ERRORS, Choosers
from cuesearch_modeling.classify.hypotheses.overlap import NEARLY_ALWAYS, sampled_boards
from cuesearch_modeling.inference.posterior import probabilities
from cuesearch_shared.strategies.board_states import Personal, View
from cuesearch_shared.strategies.built_in import GUESSING, OWN_ORDER
from cuesearch_shared.strategies.cue_arrays import Array, best_among
from cuesearch_shared.strategies.rules.choose import by_personal_weights
from cuesearch_shared.strategies.rules.lexicographic import survivors
from cuesearch_shared.strategies.rules.rule import with_slips
from cuesearch_shared.strategies.rules.search import BY_HABIT, MEMORIES, habits_from
from cuesearch_shared.strategies.strategy import Strategy
from cuesearch_shared.wire.classification import Surprise

# A choice says far less of an order than a search does, so a habit has to be remembered for longer.
_MEMORIES = np.array([1, 0.98])
_TIMES_SEEN = 100  # the order of a person's weights is a third habit, as if it came from so many trials
_SAME_CHOICES = 0.03  # a habit counts as a rule from which it differs on no more than this share of the items


class FromChoices:
    """Where there are clicks too, those are the main evidence, and it is they that tell of a switch."""

    def __init__(self, design: View, strategies: Sequence[Strategy], *, is_main: bool) -> None:
        self._design, self._is_main = design, is_main
        self._offers, self.notes, self.like_the_sum = offer_of_choices(design, tuple(strategies))
        self.offered = list(self._offers)
        self.labels = list(dict.fromkeys(strategy.label for strategy in self.offered))
        self._members = one_hot([self.labels.index(strategy.label) for strategy in self.offered])
        self._counts = self._members.copy()  # but an own order may count as another label
        prior = np.array([strategy.prior * offer.prior.sum() for strategy, offer in self._offers.items()])
        self._chain, self._no_clicks = Chain(prior, np.arange(len(prior))), np.ones((1, len(prior)))
        self._choosers = Choosers([offer.prior for offer in self._offers.values()])
        self._used, self.switches = Usage(len(self.labels)), Switches(self.labels, prior @ self._members)
        self._choices = np.concatenate([offer.choices for offer in self._offers.values()])
        self._chosen: list[tuple[int, int]] = []
        self._habit, self._own_order = Habit(design.cues, _MEMORIES), self.offered.index(OWN_ORDER)
        self._of_habit = np.flatnonzero(self._choosers.members[:, self._own_order])[: len(MEMORIES)]
        self._weights = OwnWeights(design.cues)
        is_fixed = ~np.concatenate([offer.personal for offer in self._offers.values()])
        self._of_weights = np.flatnonzero(~is_fixed)
        labels = self._choosers.members @ self._members
        self._label_like = _LabelOfOrder(design, self._choices[is_fixed], labels[is_fixed])
        self._uses_cues = self._choosers.members @ [each is not GUESSING for each in self.offered] > 0
        by_setting = np.concatenate([strategy.prior * each.prior for strategy, each in self._offers.items()])
        self.guessing = GuessingFilter(by_setting[self._uses_cues], design.options, has_clicks=not is_main)

    @property
    def made(self) -> int:
        """How many choices there have been."""
        return len(self._chosen)

    def observe(self, board: int, choice: int | None, seen: View | None = None) -> Surprise:
        """`board` is a place in the design. `seen` is what was open at the choice, where there are clicks."""
        if choice is None:
            step = self._chain.update(self._no_clicks)
        else:
            view = self._design.at(slice(board, board + 1)).of_someone(self._personal())
            made = self._as_learned(self._choices[:, board, None], view)[:, 0, choice]
            self.guessing.observe(made[self._uses_cues], choice, seen)
            self._weights.observe(view.worth[0], choice)
            self._learn_habit(view, choice)
            self._chosen.append((board, choice))
            chosen = self._choosers.weigh(made, view.options)
            step = self._chain.update(self._no_clicks, chosen.by_chooser)
            self._choosers.learn(chosen, step.way)
        self._used.add(step, self._counts)
        if self._is_main:
            with_label, expected = step.with_trial().dot(self._members), step.expected.dot(self._members)
            self.switches.observe((with_label + 1e-300) / (expected + 1e-200))
        return Surprise(choice=None if choice is None else -math.log(step.of_trial))

    def _personal(self) -> Personal:
        counts = np.concatenate([self._habit.counts, _TIMES_SEEN * self._weights.ahead()[None]])
        return Personal(habits_from(counts), weights=self._weights.best())

    def _as_learned(self, choices: Array, view: View) -> Array:
        """The settings' choices on these boards, given the view's habits and weights."""
        choices = choices.copy()
        choices[self._of_habit] = survivors(view, BY_HABIT.pick)
        by_weights = by_personal_weights(view)
        choices[self._of_weights.reshape(-1, len(by_weights))] = by_weights
        return choices

    def _learn_habit(self, view: View, choice: int) -> None:
        """Some cue that speaks for the choice came before all that speak against it."""
        in_favour, against = view.best[:, choice] & view.differs, ~view.best[:, choice]
        decided = BY_HABIT.pick(view, in_favour)[: len(_MEMORIES)] * in_favour  # (memory, 1, cue)
        self._habit.add(decided.swapaxes(1, 2) * against)
        like = self._label_like.of(tuple(self._habit.ranks().tolist()))
        self._counts[self._own_order] = self._members[self._own_order] if like is None else like

    def shares(self) -> Shares:
        governs, dominates = self._used.at_least(np.array([GOVERNS, DOMINATES]))
        return Shares(self.labels, self._used.now, self._used.used(), governs, dominates)

    def forecast(self) -> Forecast:
        choices = self._as_learned(self._choices, self._design.of_someone(self._personal()))
        return Forecast(self._chain.expected(), self._choosers.predictions(choices, self._chain.drift))

    def plain_forecast(self, strategies: Sequence[Strategy]) -> Forecast:
        """For a person who keeps to one of these strategies, under its plain setting."""
        plain = np.array([self._offers[strategy].plain for strategy in strategies])
        choices = with_slips(plain, ERRORS[:, None, None, None], plain.shape[2])
        boards, chosen = np.array(self._chosen, dtype=np.intp).reshape(-1, 2).T
        belief = probabilities(np.log(choices[:, :, boards, chosen]).sum(axis=2)) + 1e-100
        weights = belief.sum(axis=0)  # over the errors
        return Forecast(weights, np.einsum("es,esbo->sbo", belief / weights, choices))


class _LabelOfOrder:
    """Which label, if any, belongs to a setting that chooses as one reason does in some order of the cues?"""

    def __init__(self, design: View, choices: Array, labels: Array) -> None:
        places = sampled_boards(design)
        self._sample, choices = design.at(places), choices[:, places]
        # Only a rule that leaves next to nothing to chance can do the same as one order.
        decisive = (choices.max(axis=2) == 1) | ~self._sample.differs.any(axis=1)
        rivals = decisive.mean(axis=1) >= NEARLY_ALWAYS
        self._misses = np.where(decisive[:, :, None], choices < 1e-17, 0.5)[rivals] / len(places)
        self._labels = labels[rivals]
        self.of = lru_cache(64)(self._of)

    def _of(self, ranks: tuple[int, ...]) -> Array | None:
        by_order = survivors(self._sample, lambda _, among: best_among(np.array(ranks, dtype=float), among))
        misses = np.tensordot(self._misses, by_order, 2).round(9)
        return self._labels[misses.argmin()] if misses.min(initial=1) <= _SAME_CHOICES else None
