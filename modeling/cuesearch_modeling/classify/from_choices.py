"""Following a person by their choices alone: each strategy is run on the board."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np

from cuesearch_modeling.classify.chain import Chain, one_hot
from cuesearch_modeling.classify.choosers import ERRORS, Choosers
from cuesearch_modeling.classify.habit import Habit
from cuesearch_modeling.classify.overlap import NEARLY_ALWAYS, distinct_choices, sample_of, sampled_boards
from cuesearch_modeling.classify.switch import Switches
from cuesearch_modeling.classify.usage import DOMINATES, GOVERNS, Shares, Usage
from cuesearch_modeling.inference.posterior import probabilities
from cuesearch_shared.classification import NONE_OF_THESE, Surprise
from cuesearch_shared.cues import Array, best_among
from cuesearch_shared.protocol import Stopping
from cuesearch_shared.strategies.built_in import GUESSING, OWN_ORDER
from cuesearch_shared.strategies.rule import with_slips
from cuesearch_shared.strategies.search import BY_HABIT, Order
from cuesearch_shared.strategies.strategy import Strategy
from cuesearch_shared.strategies.view import View

# A choice says far less of an order than a search does, so a habit has to be remembered for longer.
_MEMORIES = np.array([1, 0.99, 0.95])
_SAME_CHOICES = 0.03  # a habit counts as a rule from which it differs on no more than this share of the items


class FromChoices:
    """`choices` has each strategy's, shape (setting, board, option). `notes` say what cannot be separated."""

    def __init__(
        self, design: View, stopping: Stopping, strategies: Sequence[Strategy], *, is_main: bool
    ) -> None:
        """Where there are clicks too, those are the main evidence, and it is they that tell of a switch."""
        self._design, self._is_main = design, is_main
        self.notes: list[str] = []
        self.choices: dict[Strategy, Array] = {}
        priors = [self._offer(each) for each in strategies if _is_possible(each, design, stopping)]
        self.offered = list(self.choices)
        self.labels = list(dict.fromkeys(strategy.label for strategy in self.offered))
        self._counts = one_hot([self.labels.index(strategy.label) for strategy in self.offered])
        priors = [each for each in priors if len(each)]
        prior = np.array([each.prior * left.sum() for each, left in zip(self.offered, priors, strict=True)])
        self._chain = Chain(prior, np.arange(len(prior)))
        self._choosers = Choosers(priors)
        self._used, self.switches = Usage(len(self.labels)), Switches(self.labels, prior @ self._counts)
        self._members = self._counts.copy()
        self._all = np.concatenate(list(self.choices.values()))
        self._habit = Habit(design.cues, _MEMORIES)
        self._chosen: list[tuple[int, int]] = []
        self._own_order = self.offered.index(OWN_ORDER)
        # Only a rule that leaves nothing to chance can do the same as one order.
        self._sample = sample_of(design)
        sampled = self._all[:, sampled_boards(len(design.boards))]
        decisive = (sampled.max(axis=2) == 1) | ~self._sample.differs.any(axis=1)
        rivals = decisive.mean(axis=1) >= NEARLY_ALWAYS
        self._rivals = (sampled[rivals] == 0).reshape(rivals.sum(), -1) + (~decisive[rivals]).repeat(
            sampled.shape[2], axis=1
        ) / 2
        self._counts_as = lru_cache(64)(self._label_like)
        self._label_of_rival = (self._choosers.members @ self._members)[rivals]
        self._of_habit = self._choosers.members[:, self.offered.index(OWN_ORDER)] > 0

    def _offer(self, strategy: Strategy) -> Array:
        """Gives the prior of the settings that are left once simpler strategies have taken theirs."""
        choices, prior = strategy.choices(self._design)
        simpler = {each: made for each, made in self.choices.items() if each is not OWN_ORDER}
        keep = np.ones(len(prior), dtype=bool)
        if strategy.flexible:
            keep = distinct_choices(choices, list(simpler.values()))
        twin = next((each for each, made in simpler.items() if np.allclose(made[0], choices[0])), None)
        if (
            twin
            and not (strategy.flexible and keep.any())
            and strategy not in (OWN_ORDER, GUESSING)
            and strategy.label != NONE_OF_THESE
        ):
            self.notes.append(f"Choices on these items cannot separate {strategy.name} from {twin.name}.")
            # Two orders that come to the same are one strategy. Other twins split the probability.
            keep &= not (twin.one_reason and strategy.one_reason)
        if keep.any():
            self.choices[strategy] = choices[keep]
        return prior[keep]

    def observe(self, board: int, choice: int | None) -> Surprise:
        """`board` is a place in the design."""
        chances = None
        if choice is not None:
            made = self._all[:, board, choice].copy()
            made[self._of_habit] = self._learn_habit(board, choice)
            self._chosen.append((board, choice))
            chances = self._choosers.chances(made, self._all.shape[2])
        step = self._chain.update(np.ones((1, len(self.offered))), chances)
        if choice is not None:
            self._choosers.learn(step.way.copy())
        self._used.add(step, self._counts)
        if self._is_main:
            self.switches.observe(step.by_label(self._members))
        return Surprise(choice=None if choice is None else -math.log(step.of_all))

    def _learn_habit(self, board: int, choice: int) -> Array:
        """Some cue that speaks for the choice came before all that speak against it. Gives the chances of
        the choice under the habit as it was.
        """
        design = self._design
        view = View(
            design.cues, design.boards[board : board + 1], design.clicks[:1], habits=self._habit.counts
        )
        chances = view.survivors(BY_HABIT.pick)[:, 0, choice]
        in_favour = view.best[:, choice] & view.differs
        self._habit.add(BY_HABIT.pick(view, in_favour).swapaxes(1, 2) * in_favour.T * ~view.best[:, choice])
        self._counts[self._own_order] = self._counts_as(tuple(self._habit.ranks().tolist()))
        return chances

    def _label_like(self, ranks: tuple[int, ...]) -> Array:
        """The label of the rule that chooses as this order does, or else that of an own order."""
        by_habit = self._sample.survivors(lambda _, among: best_among(np.array(ranks, dtype=float), among))
        misses = self._rivals @ by_habit.ravel() / len(by_habit)
        is_like = misses.min(initial=1) <= _SAME_CHOICES
        return np.asarray(
            self._label_of_rival[misses.round(9).argmin()] if is_like else self._members[self._own_order]
        )

    def shares(self) -> Shares:
        governs, dominates = self._used.at_least(np.array([GOVERNS, DOMINATES]))
        return Shares(self.labels, self._used.now, self._used.used(), governs, dominates)

    def outcomes(self) -> tuple[Array, Array]:
        """Each strategy's probability on the next trial, and its choices: (strategy, board, option)."""
        choices = self._all.copy()
        choices[self._of_habit] = replace(self._design, habits=self._habit.counts).survivors(BY_HABIT.pick)
        return self._chain.expected(), self._choosers.predictions(choices, self._chain.drift)

    def plain_outcomes(self, strategies: Sequence[Strategy]) -> tuple[Array, Array]:
        """The same for a person who keeps to one of these strategies, under its plain setting."""
        plain = np.array([self.choices[strategy][0] for strategy in strategies])
        choices = with_slips(plain, ERRORS[:, None, None, None], plain.shape[2])
        boards, chosen = np.array(self._chosen, dtype=np.intp).reshape(-1, 2).T
        belief = probabilities(np.log(choices[:, :, boards, chosen]).sum(axis=2)) + 1e-100
        return belief.sum(axis=0), np.einsum("es,esbo->sbo", belief / belief.sum(axis=0), choices)


def _is_possible(strategy: Strategy, design: View, stopping: Stopping) -> bool:
    if strategy.needs_clicks or not (strategy.one_reason or stopping.may_open(discriminated=True)):
        return False
    search = strategy.search_rule
    return strategy.opens_everything or not isinstance(search, Order) or search.exists(design)
