"""The evidence from the order in which cues are first opened.

The search rules have a filter of their own, since a person may change their order and keep their way of
stopping. A strategy's likelihood is then the mean over the rules that it allows.

Someone who starts to guess may take up another order at the same moment. The mean alone would count that as a
second, independent change, and favour the one-reason strategy that has the new order by definition. So
guessing also has each rule as a setting of its own. In the analysis of effects, so has every strategy that
allows any order. Otherwise guessing would take the trials of a second strategy that has its own order.
"""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import block_diag

from cuesearch_modeling.classify.filter.forward import ChannelGrids, ForwardFilter
from cuesearch_modeling.classify.filter.prior import (
    CERTAIN,
    NOTHING_PERSONAL,
    SettingGrid,
    fitted_prior,
    prior_over_traits,
)
from cuesearch_modeling.classify.hypotheses.orders import SearchOrders, is_own_order
from cuesearch_modeling.classify.learning.departures import Departures
from cuesearch_modeling.data.searches import Searches
from cuesearch_modeling.priors.record import BoardPriors
from cuesearch_shared.compiled import compiled
from cuesearch_shared.strategies.board_states import CLOSED, BoardStates, PersonalParameters
from cuesearch_shared.strategies.cue_arrays import Array, IndexArray, Mask
from cuesearch_shared.strategies.rules.habit import learn_habits_from_clicks
from cuesearch_shared.strategies.rules.rule import Rule, Trait, named_settings, setting_prior
from cuesearch_shared.strategies.rules.search import (
    BY_VALIDITY,
    VALIDITY_FORMS,
    is_ranking,
    order_probabilities,
)
from cuesearch_shared.strategies.strategy import Strategy

_SLIPS = np.array([0.002, 0.01, 0.03, 0.08, 0.2, 0.4, 0.65])  # how often a click goes to any closed cue
_DEPARTURES = 0.1  # an own order departs from every ranking on at least this share of the searches
_RETENTIONS = np.array([0.95, 0.7, 0.3])  # for each habit, the share of its counts that is left after a trial
# A ranking's second setting: the person's first habit while that follows it, with their own typical slips.
_AS_A_HABIT = Trait("search/a ranking as a habit", 0.3)
_USUAL_ORDER = Trait("search of guess/as otherwise", 5)  # about as likely as all the single rules together


class OrderChannel:
    """Scores the order of the cues. `filter` has the posterior over the search `rules`.

    `order_matrix` is 1 where a strategy allows a rule, shape (rule, strategy). With `all_have_settings`,
    every strategy that allows any order has the settings of guessing.

    Attributes:
        grids: this channel's in the filter over the strategies.
    """

    def __init__(
        self,
        boards: BoardStates,
        orders: SearchOrders,
        strategies: Sequence[Strategy],
        order_matrix: Array,
        priors: BoardPriors,
        *,
        all_have_settings: bool = False,
    ) -> None:
        self.rules = orders.rules
        # Each rule is an answer to how the person searches. Every form of validity is one answer.
        names = [(BY_VALIDITY if rule in VALIDITY_FORMS else rule).name for rule in self.rules]
        self.rule_names = list(dict.fromkeys(names))
        self.answers = np.eye(len(self.rule_names))[[self.rule_names.index(name) for name in names]]
        has_settings = [
            not one.uses_cues or (all_have_settings and not one.requires_order) for one in strategies
        ]
        self.grids, self._allowed_rules = _order_settings(self.rules, has_settings, order_matrix, priors)
        # Of the columns of `_mean_over_allowed_rules`: an own order for each strategy, then every state.
        starts = np.cumsum([0, *(len(grid.prior) for grid in self.grids.grids)])
        self._columns = np.concatenate([starts[:-1], starts[-1] + np.arange(starts[-1])])
        self.habits = np.zeros((len(_RETENTIONS), len(boards.cues), len(boards.cues)))
        are_own = [is_own_order(rule, boards) for rule in self.rules]
        slips = prior_over_traits([Trait(f"order slip/{slip:g}") for slip in _SLIPS], priors)

        grids, mixtures, rankings = [], [], []
        n_settings = n_orders = 0
        for rule, is_own in zip(self.rules, are_own, strict=True):
            settings, mixture = named_settings(rule, boards), order_probabilities(rule, boards)
            if is_own:
                self._habit_order = n_orders
            if is_ranking(rule, boards):
                settings, mixture = [*settings, (_AS_A_HABIT,)], np.ones((2, 1))
                rankings.append((n_orders, n_settings + 1))
            grids.append(SettingGrid(fitted_prior(settings, setting_prior(settings), priors), slips))
            mixtures.append(mixture)
            n_settings, n_orders = n_settings + len(settings), n_orders + mixture.shape[1]
        self._mixtures = block_diag(*mixtures)  # each order's probability under each setting
        ranking_orders, self._habit_settings = np.array(rankings, dtype=np.intp).reshape(-1, 2).T.copy()
        self._departures = Departures(ranking_orders, are_own, _DEPARTURES)
        channels = [
            ChannelGrids.without_settings("own order", len(grids)),
            ChannelGrids("order", grids, range(len(grids))),
        ]
        self.filter = ForwardFilter(orders.prior, channels, priors)

    def likelihoods(self, searches: Searches, experience: Array | None) -> Array:
        """Take in searches on boards that open by rows, and return two channels of the strategies' filter.

        The first has the probability that an own order would still be hidden, where it is, and otherwise 1.
        The second has that of the order of the cues. The shape is (trial, channel and state).
        `experience` is that of `TrialBatch`.
        """
        states, clicks, trial_of, starts, ends = searches
        first_clicks = states.first_click_on_cue.take(ends, axis=0)
        habits = learn_habits_from_clicks(self.habits, _RETENTIONS, first_clicks, CLOSED)
        if len(habits) > 1:
            habits = habits.take(trial_of, axis=0)
        if experience is not None:
            experience = experience.take(trial_of, axis=0)
        states = states.for_person(PersonalParameters(habits, experience=experience))
        picks = np.concatenate([rule.apply(states) for rule in self.rules])  # (order, moment, cue)
        follows, own_order = self._departures.observe(picks[self._habit_order], picks, starts, ends)
        by_state = _order_likelihoods(
            picks, clicks, starts, ends, self._mixtures, follows, self._habit_order, self._habit_settings
        )
        joint = self.filter.update(np.concatenate([own_order, by_state], axis=1))
        return _mean_over_allowed_rules(joint, self._allowed_rules).take(self._columns, axis=1)


def _order_settings(
    rules: Sequence[Rule], has_settings: Sequence[bool], order_matrix: Array, priors: BoardPriors
) -> tuple[ChannelGrids, Array]:
    """Return the strategies' grids, and a matrix that is 1 where a state allows a rule, (rule, state)."""
    grids, allowed_by_state = [], []
    for has_own, allowed in zip(has_settings, order_matrix.T, strict=True):
        allowed_by_state.append(allowed)
        if not has_own:
            grids.append(NOTHING_PERSONAL)
            continue
        single_rules = np.flatnonzero(allowed).tolist()
        allowed_by_state.extend(np.eye(len(rules))[single_rules])
        traits = [_USUAL_ORDER, *(Trait(f"search of guess/{rules[rule].name}") for rule in single_rules)]
        grids.append(SettingGrid(prior_over_traits(traits, priors), CERTAIN))
    return ChannelGrids("order", grids, range(len(grids))), np.column_stack(allowed_by_state)


@compiled
def _order_likelihoods(
    picks: Array,
    clicks: IndexArray,
    starts: IndexArray,
    ends: IndexArray,
    mixtures: Array,
    follows: Mask,
    habit_order: int,
    habit_settings: IndexArray,
) -> Array:
    """Return the trials' probabilities under each setting and slip of the search rules, (trial, state)."""
    n_settings, n_orders = mixtures.shape
    n_slips, n_cues = len(_SLIPS), picks.shape[2]
    by_state = np.zeros((len(starts), n_settings * n_slips))
    by_order = np.empty((n_orders, n_slips))
    for trial in range(len(starts)):
        for order in range(n_orders):
            for slip in range(n_slips):
                by_order[order, slip] = 1.0
        for moment in range(starts[trial], ends[trial]):
            any_cue = 1 / (n_cues - (moment - starts[trial]))
            for order in range(n_orders):
                by_rule = picks[order, moment, clicks[moment]]
                for slip in range(n_slips):
                    by_order[order, slip] *= by_rule + _SLIPS[slip] * (any_cue - by_rule)
        for setting in range(n_settings):
            for order in range(n_orders):
                if mixtures[setting, order] > 0:
                    for slip in range(n_slips):
                        share = mixtures[setting, order] * by_order[order, slip]
                        by_state[trial, setting * n_slips + slip] += share
        for ranking in range(len(habit_settings)):
            if follows[trial, ranking]:
                for slip in range(n_slips):
                    by_state[trial, habit_settings[ranking] * n_slips + slip] = by_order[habit_order, slip]
    return by_state


@compiled
def _mean_over_allowed_rules(joint: Array, allowed_rules: Array) -> Array:
    """Return each channel's probability under each state, given what `ForwardFilter.update` returned."""
    n_trials, n_steps, n_rules = joint.shape
    n_states = allowed_rules.shape[1]
    likelihoods = np.empty((n_trials, (n_steps - 1) * n_states))
    for trial in range(n_trials):
        for state in range(n_states):
            before = 1.0
            for step in range(n_steps):
                after = 1e-300
                for rule in range(n_rules):
                    after += joint[trial, step, rule] * allowed_rules[rule, state]
                if step > 0:
                    likelihoods[trial, (step - 1) * n_states + state] = after / before
                before = after
    return likelihoods
