"""The forward filter: the posterior over a person's two strategies and the course of their session.

A hypothesis is a phase of a course, with a first and a second strategy. The filter carries each one's
probability, and with it the moments of how many trials went to each strategy. So a trial costs the same
however long the session is.

A trial's probability under a strategy is a product over channels, such as the stop and the choice. In each,
the strategy has a grid of personal settings, whose posterior learns from a trial as far as the strategy was
probably in use. Each grid has a posterior for each of three roles. The first supposes that the person has
kept to its strategy. The second supposes that its strategy is one of a pair, which the person mixes or has
switched between. The third is for lapses. docs/method/classification.md has the equations.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cuesearch_modeling.classify.filter.courses import COURSES, MEDIAN_TRIALS_TO_SWITCH, PHASES
from cuesearch_modeling.classify.filter.prior import NOTHING_PERSONAL, Prior, SettingGrid, prior_over_traits
from cuesearch_modeling.priors.record import BoardPriors
from cuesearch_shared.compiled import compiled, compiled_helper
from cuesearch_shared.strategies.cue_arrays import Array, IndexArray, Mask

# The rows of a phase in `ForwardFilter.hypotheses`. After the probability come three counts of trials: of
# the first strategy, of the second, and after a switch. Each has two rows: the probability times the mean
# of the count, and times the mean of its square.
_PROBABILITY, _FIRST, _SECOND, _AFTER_SWITCH, _N_ROWS = 0, 1, 3, 5, 7
# The rows of `ForwardFilter.by_strategy`.
_NOW, _RECENT, _LAPSES, _LOG_STEADY, _LAPSE_PRIOR = range(5)
IF_STEADY, IN_PAIR, IN_LAPSE, _N_ROLES = (
    0,
    1,
    2,
    3,
)  # the rows of `ForwardFilter.settings`

# These keep every hypothesis alive, and clear of the subnormal numbers on which arithmetic crawls.
_MIN_LIKELIHOOD_RATIO, _MIN_PROBABILITY, _REVIVAL = 1e-30, 1e-120, 1e10
_TOO_LITTLE_TO_LEARN = 1e-7

# A lapse goes to a strategy that the person has lately used beside their first, or to one from the prior,
# which counts for two trials. The retention is the share of a trial's count that is left after one more.
_LAPSE_PRIOR_TRIALS, _LAPSE_RETENTION = 2.0, 0.98
_REDRAW = 0.01  # after a trial on which it was used, the probability that a setting is drawn anew


class ChannelGrids(NamedTuple):
    """The personal settings in one channel.

    Attributes:
        name: the channel's name among the priors.
        grids: the grids. The channel's states are theirs, in this order.
        grid_of: for each strategy, the index of its grid. Strategies may share one.
    """

    name: str
    grids: Sequence[SettingGrid]
    grid_of: Sequence[int]

    @classmethod
    def without_settings(cls, name: str, n_strategies: int) -> "ChannelGrids":
        """Return the grids of a channel that has a single state for each strategy."""
        return cls(name, [NOTHING_PERSONAL] * n_strategies, range(n_strategies))


class StrategyPrior(NamedTuple):
    """The prior over a person's first strategy, their second, and that of a lapse.

    Attributes:
        first, second: over all strategies, including those that count as others here.
        flows: the share of each of those that counts as each of the filter's, shape (all, strategy).
        pairing: multiplies the second's weight for each first strategy, shape (first, second).
        lapses: the probability that a lapse goes to each strategy.
    """

    first: Prior
    second: Prior
    flows: Array
    pairing: Array
    lapses: Array

    def second_given_first(self) -> Array:
        """Return the second strategy's probability, shape (first, second). A lone one is its own second."""
        weights = self.pairing * (self.second.probabilities @ self.flows) + 1e-300
        return np.asarray(weights / weights.sum(axis=1, keepdims=True))


class ForwardFilter:
    """The posterior after a person's trials so far. Call `update` with further trials.

    Attributes:
        trials: their number.
        courses: the prior over `COURSES`.
        grids: those of all channels, in order. `grid_starts` has each one's first state, and then the total.
        grid_of: the index of each strategy's grid in each channel, shape (channel, strategy).
        settings: the grids' posteriors, shape (role, state).
        hypotheses: shape (phase, row, first strategy × second strategy).
    """

    def __init__(self, prior: StrategyPrior, channels: Sequence[ChannelGrids], priors: BoardPriors) -> None:
        self.prior = prior
        self.trials = 0
        self.courses = prior_over_traits([course.trait for course in COURSES], priors)
        first = prior.first.probabilities @ prior.flows
        pairs = first[:, None] * prior.second_given_first()
        phases = self.courses.probabilities[PHASES.course] * PHASES.initial
        self.hypotheses = np.zeros((len(phases), _N_ROWS, pairs.size))
        self.hypotheses[:, _PROBABILITY] = np.outer(phases, pairs)
        self._by_strategy = np.zeros((5, len(first)))
        self._by_strategy[_LAPSE_PRIOR] = _LAPSE_PRIOR_TRIALS * prior.lapses
        self._by_strategy[_NOW] = first

        self.grids = [grid for channel in channels for grid in channel.grids]
        first_grids = np.cumsum([0, *(len(channel.grids) for channel in channels)])
        self.grid_of = np.array([channel.grid_of for channel in channels]) + first_grids[:-1, None]
        grid_priors = [grid.prior for grid in self.grids]
        self.grid_starts = np.cumsum([0, *map(len, grid_priors)])
        self._setting_prior = np.concatenate(grid_priors)
        self.settings = np.tile(self._setting_prior, (_N_ROLES, 1))

    def update(self, likelihoods: Array) -> Array:
        """Take in trials' probabilities in every state of every channel, shape (trial, state).

        Returns each strategy's probability on each trial, given the earlier trials, and then its joint
        probability with the first channel, the first two, and so on. The shape is
        (trial, 1 + channel, strategy).
        """
        joint = _forward(
            likelihoods,
            self.trials,
            self.hypotheses,
            self._by_strategy,
            self.settings,
            self._setting_prior,
            self.grid_starts,
            self.grid_of,
            PHASES.course,
            PHASES.shares,
            PHASES.leaving,
            PHASES.is_after_switch,
            PHASES.is_steady,
            MEDIAN_TRIALS_TO_SWITCH,
        )
        self.trials += len(likelihoods)
        return joint

    @property
    def now(self) -> Array:
        """Each strategy's probability on the latest trial."""
        return self._by_strategy[_NOW, :]

    @property
    def lapses(self) -> Array:
        """The sum over the trials of the probability, as it was then, of a lapse into each strategy."""
        return self._by_strategy[_LAPSES, :]

    @property
    def log_steady(self) -> Array:
        """For each strategy, the log of the trials' likelihood in the first course over that in all."""
        return self._by_strategy[_LOG_STEADY, :]

    @property
    def probabilities(self) -> Array:
        """The hypotheses' probabilities, shape (phase, first strategy × second strategy)."""
        return self.hypotheses[:, _PROBABILITY]

    def probability_of(self, is_included: Mask) -> float:
        """Return the probability of some hypotheses, given as a mask in the shape of `probabilities`."""
        return _total_probability(self.hypotheses, is_included)

    def grid_posterior(self, grid: int) -> Array:
        """Return a grid's posteriors, shape (role, setting, noise level)."""
        states = self.settings[:, self.grid_starts[grid] : self.grid_starts[grid + 1]]
        return states.reshape(_N_ROLES, -1, len(self.grids[grid].noise.probabilities))


@compiled
def _total_probability(hypotheses: Array, is_included: Mask) -> float:
    total = 0.0
    for phase in range(len(is_included)):
        for pair in range(is_included.shape[1]):
            total += hypotheses[phase, _PROBABILITY, pair] * is_included[phase, pair]
    return total


@compiled
def _forward(
    likelihoods: Array,
    n_earlier: int,
    hypotheses: Array,
    by_strategy: Array,
    settings: Array,
    setting_prior: Array,
    grid_starts: IndexArray,
    grid_of: IndexArray,
    course_of_phase: IndexArray,
    shares: Array,
    leaving: Array,
    is_after_switch: Mask,
    is_steady: Mask,
    median_trials_to_switch: float,
) -> Array:
    """Run `ForwardFilter.update`, changing `hypotheses`, `by_strategy` and `settings` in place."""
    n_channels, n = grid_of.shape
    joint = np.empty((len(likelihoods), 1 + n_channels, n))
    n_grids = len(grid_starts) - 1
    by_grid = np.empty((_N_ROLES, n_grids))
    for trial in range(len(likelihoods)):
        if n_earlier + trial > 0:
            switching = 1 / (n_earlier + trial + median_trials_to_switch)
            newly_paired = _change_phases(
                hypotheses, course_of_phase, leaving, is_after_switch, is_steady, switching
            )
            _bring_settings_along(
                settings,
                setting_prior,
                grid_starts,
                _pairs_by_grid(newly_paired, grid_of, n_grids),
                _pairs_by_grid(_paired(hypotheses, is_steady), grid_of, n_grids),
            )
        lapse_shares = by_strategy[_LAPSE_PRIOR] + by_strategy[_RECENT]
        lapse_shares /= lapse_shares.sum()
        kept, lapsing, as_first, as_second = _predict_strategies(hypotheses, shares, is_steady)
        any_lapse = lapsing.sum()

        # The probability that each strategy is used in each role, and the trial's probability if it is.
        _average_over_settings(likelihoods[trial], settings, grid_starts, by_grid)
        predicted, likelihood = np.empty((_N_ROLES, n)), np.ones((_N_ROLES, n))
        total = 0.0
        for strategy in range(n):
            predicted[IF_STEADY, strategy] = kept[strategy]
            predicted[IN_PAIR, strategy] = as_first[strategy] + as_second[strategy]
            predicted[IN_LAPSE, strategy] = any_lapse * lapse_shares[strategy]
            joint[trial, :, strategy] = 0.0
            for role in range(_N_ROLES):
                joint[trial, 0, strategy] += predicted[role, strategy]
                for channel in range(n_channels):
                    likelihood[role, strategy] *= by_grid[role, grid_of[channel, strategy]]
                    joint[trial, 1 + channel, strategy] += (
                        predicted[role, strategy] * likelihood[role, strategy]
                    )
            total += joint[trial, n_channels, strategy]

        # Bayes' rule. From here on, `likelihood` is relative to the trial's probability.
        likelihood = np.maximum(likelihood / total, _MIN_LIKELIHOOD_RATIO)
        by_lapse = lapse_shares * likelihood[IN_LAPSE]
        _condition(hypotheses, shares, is_after_switch, is_steady, likelihood, by_lapse)

        # The posterior of having kept to each strategy, and of having used it in each role.
        has_kept_to, in_use = np.empty(n), predicted * likelihood
        all_lapses = by_lapse.sum()
        for strategy in range(n):
            lapse = in_use[IN_LAPSE, strategy]
            beside_first = lapse + as_second[strategy] * likelihood[IN_PAIR, strategy]
            has_kept_to[strategy] = in_use[IF_STEADY, strategy] + lapsing[strategy] * all_lapses
            by_strategy[_NOW, strategy] = joint[trial, n_channels, strategy] / total
            by_strategy[_RECENT, strategy] = _LAPSE_RETENTION * by_strategy[_RECENT, strategy] + beside_first
            by_strategy[_LAPSES, strategy] += lapse
            if_steady = shares[0, 0] * likelihood[IF_STEADY, strategy] + shares[0, 2] * all_lapses
            by_strategy[_LOG_STEADY, strategy] += np.log(if_steady)
        is_in_pair = _pairs_by_grid(_paired(hypotheses, is_steady), grid_of, n_grids).sum(axis=0)
        rates = _rates_of_learning(grid_of, has_kept_to, is_in_pair, in_use)
        _learn_settings(likelihoods[trial], settings, setting_prior, grid_starts, by_grid, rates)
    return joint


@compiled_helper
def _change_phases(
    hypotheses: Array,
    course_of_phase: IndexArray,
    leaving: Array,
    is_after_switch: Mask,
    is_steady: Mask,
    switching: float,
) -> Array:
    """Move probability, and the counts with it, between the two phases of each course that has two.

    Returns, for each pair of strategies, the probability that has left a steady phase.
    """
    newly_paired = np.zeros(hypotheses.shape[2])
    for phase in range(len(hypotheses) - 1):
        if course_of_phase[phase] != course_of_phase[phase + 1]:
            continue
        forth = switching if is_after_switch[phase + 1] else leaving[phase]
        back = leaving[phase + 1]
        if is_steady[phase]:
            for pair in range(len(newly_paired)):
                newly_paired[pair] += forth * hypotheses[phase, _PROBABILITY, pair]
        for row in range(_AFTER_SWITCH):  # before a switch, the count of trials after it is 0
            one, other = hypotheses[phase, row], hypotheses[phase + 1, row]
            for pair in range(len(one)):
                flow = forth * one[pair] - back * other[pair]
                one[pair] -= flow
                other[pair] += flow
    return newly_paired


@compiled_helper
def _paired(hypotheses: Array, is_steady: Mask) -> Array:
    """Return, for each pair of strategies, the probability that the person mixes them or has switched."""
    paired = np.zeros(hypotheses.shape[2])
    for phase in range(len(hypotheses)):
        if not is_steady[phase]:
            for pair in range(len(paired)):
                paired[pair] += hypotheses[phase, _PROBABILITY, pair]
    return paired


@compiled_helper
def _pairs_by_grid(by_pair: Array, grid_of: IndexArray, n_grids: int) -> Array:
    """Return the sums over the pairs whose first strategy has each grid, and whose second alone has it."""
    n_channels, n = grid_of.shape
    sums = np.zeros((2, n_grids))
    for channel in range(n_channels):
        for first in range(n):
            of_first = grid_of[channel, first]
            for second in range(n):
                sums[0, of_first] += by_pair[first * n + second]
                if grid_of[channel, second] != of_first:
                    sums[1, grid_of[channel, second]] += by_pair[first * n + second]
    return sums


@compiled_helper
def _bring_settings_along(
    settings: Array, setting_prior: Array, grid_starts: IndexArray, newly_paired: Array, paired: Array
) -> None:
    """Mix the settings of those who have just left a steady phase into the posteriors `IN_PAIR`.

    They know their first strategy's settings, and have yet to draw their second's. `newly_paired` is a part
    of `paired`, and both are as `_pairs_by_grid` returns them.
    """
    for grid in range(len(grid_starts) - 1):
        total = paired[0, grid] + paired[1, grid] + 1e-300
        as_first, as_second = newly_paired[0, grid] / total, newly_paired[1, grid] / total
        if as_first + as_second > _TOO_LITTLE_TO_LEARN:
            start, end = grid_starts[grid], grid_starts[grid + 1]
            posterior, if_steady = settings[IN_PAIR, start:end], settings[IF_STEADY, start:end]
            prior, unchanged = setting_prior[start:end], max(1 - as_first - as_second, 0.0)
            for state in range(end - start):
                brought = as_first * if_steady[state] + as_second * prior[state]
                posterior[state] = unchanged * posterior[state] + brought


@compiled_helper
def _predict_strategies(
    hypotheses: Array, shares: Array, is_steady: Mask
) -> tuple[Array, Array, Array, Array]:
    """Return the probabilities of the ways in which each strategy may come to be used on the next trial.

    The first is that of keeping to it. The second is that of any lapse after keeping to it, and has a last
    entry for lapses in the other phases. The third and the fourth are those of using it there, as first and
    as second.
    """
    n = round(np.sqrt(hypotheses.shape[2]))
    kept, lapsing, as_first, as_second = np.zeros(n), np.zeros(n + 1), np.zeros(n), np.zeros(n)
    for phase in range(len(hypotheses)):
        probability = hypotheses[phase, _PROBABILITY]
        first_share, second_share, lapses = shares[phase, 0], shares[phase, 1], shares[phase, 2]
        for first in range(n):
            total = 0.0
            for second in range(n):
                total += probability[first * n + second]
                as_second[second] += second_share * probability[first * n + second]
            if is_steady[phase]:
                kept[first] += first_share * total
                lapsing[first] += lapses * total
            else:
                as_first[first] += first_share * total
                lapsing[n] += lapses * total
    return kept, lapsing, as_first, as_second


@compiled_helper
def _average_over_settings(
    likelihoods: Array, settings: Array, grid_starts: IndexArray, by_grid: Array
) -> None:
    """Write the trial's probability under each of each grid's posteriors."""
    for grid in range(by_grid.shape[1]):
        start, end = grid_starts[grid], grid_starts[grid + 1]
        in_state = likelihoods[start:end]
        for role in range(_N_ROLES):
            posterior, total = settings[role, start:end], 1e-300
            for state in range(end - start):
                total += posterior[state] * in_state[state]
            by_grid[role, grid] = total


@compiled_helper
def _condition(
    hypotheses: Array,
    shares: Array,
    is_after_switch: Mask,
    is_steady: Mask,
    likelihood: Array,
    by_lapse: Array,
) -> None:
    """Multiply each hypothesis by its likelihood of the trial, and add the trial to its counts."""
    n = len(by_lapse)
    any_lapse = by_lapse.sum()
    first_by_role, second = np.empty((2, n * n)), np.empty(n * n)
    lapse_to_first, lapse_to_second = np.empty(n * n), np.empty(n * n)
    for one in range(n):
        for other in range(n):
            pair = one * n + other
            for role in range(2):
                first_by_role[role, pair] = likelihood[role, one]
            second[pair] = likelihood[IN_PAIR, other]
            lapse_to_first[pair], lapse_to_second[pair] = by_lapse[one], by_lapse[other]

    # The trial's likelihood under a hypothesis, and the parts of it in which each strategy was used.
    whole, by_first, by_second = np.empty(n * n), np.empty(n * n), np.empty(n * n)
    for phase in range(len(hypotheses)):
        first_share, second_share, lapses = shares[phase, 0], shares[phase, 1], shares[phase, 2]
        probability = hypotheses[phase, _PROBABILITY]
        first = first_by_role[IF_STEADY if is_steady[phase] else IN_PAIR]
        for pair in range(n * n):
            scale = _REVIVAL if probability[pair] < _MIN_PROBABILITY else 1.0
            as_first, as_second = first_share * first[pair], second_share * second[pair]
            whole[pair] = scale * (as_first + as_second + lapses * any_lapse)
            by_first[pair] = scale * (as_first + lapses * lapse_to_first[pair])
            by_second[pair] = scale * (as_second + lapses * lapse_to_second[pair])
        _count_trial(hypotheses[phase], _FIRST, whole, by_first)
        _count_trial(hypotheses[phase], _SECOND, whole, by_second)
        if is_after_switch[phase]:
            _count_trial(hypotheses[phase], _AFTER_SWITCH, whole, whole)
        for pair in range(n * n):
            probability[pair] *= whole[pair]


@compiled_helper
def _count_trial(rows: Array, count_row: int, whole: Array, counted: Array) -> None:
    """Update a count's two moments. Of the `whole` likelihood, the part `counted` raises it by one."""
    probability, mean, mean_square = rows[_PROBABILITY], rows[count_row], rows[count_row + 1]
    for pair in range(len(whole)):
        mean_square[pair] = whole[pair] * mean_square[pair] + counted[pair] * (
            2 * mean[pair] + probability[pair]
        )
        mean[pair] = whole[pair] * mean[pair] + counted[pair] * probability[pair]


@compiled_helper
def _rates_of_learning(grid_of: IndexArray, has_kept_to: Array, is_in_pair: Array, in_use: Array) -> Array:
    """Return the probability that each grid was in use, supposing each role. The shape is (role, grid).

    The posterior for lapses learns from every use but that of a strategy which the person has kept to.
    """
    n_channels, n = grid_of.shape
    in_role, used = np.zeros((_N_ROLES, len(is_in_pair))), np.zeros((_N_ROLES, len(is_in_pair)))
    in_role[IN_PAIR] = is_in_pair
    any_not_steady = in_use[IN_PAIR].sum() + in_use[IN_LAPSE].sum()
    for channel in range(n_channels):
        for strategy in range(n):
            grid = grid_of[channel, strategy]
            not_kept = any_not_steady
            for other in range(n):
                if grid_of[channel, other] != grid:
                    not_kept += in_use[IF_STEADY, other]
            in_role[IF_STEADY, grid] += has_kept_to[strategy]
            in_role[IN_LAPSE, grid] = not_kept
            used[IF_STEADY, grid] += in_use[IF_STEADY, strategy]
            used[IN_PAIR, grid] += in_use[IN_PAIR, strategy]
            used[IN_LAPSE, grid] += in_use[IN_PAIR, strategy] + in_use[IN_LAPSE, strategy]
    return np.minimum(used / (in_role + 1e-300), 1.0)


@compiled_helper
def _learn_settings(
    likelihoods: Array,
    settings: Array,
    setting_prior: Array,
    grid_starts: IndexArray,
    by_grid: Array,
    rates: Array,
) -> None:
    """Update each grid's posteriors by Bayes' rule, as far as one of its strategies was probably in use."""
    for grid in range(by_grid.shape[1]):
        start, end = grid_starts[grid], grid_starts[grid + 1]
        if end - start > 1:
            in_state, prior = likelihoods[start:end], setting_prior[start:end]
            for role in range(_N_ROLES):
                used = rates[role, grid]
                if used > _TOO_LITTLE_TO_LEARN:
                    posterior, redraw = settings[role, start:end], used * _REDRAW
                    unchanged, by_bayes = (1 - redraw) * (1 - used), (1 - redraw) * used / by_grid[role, grid]
                    for state in range(end - start):
                        learned = posterior[state] * (unchanged + by_bayes * in_state[state])
                        posterior[state] = learned + redraw * prior[state]
