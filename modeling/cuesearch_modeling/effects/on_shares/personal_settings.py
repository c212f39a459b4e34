"""One person's settings and errors, learned by expectation propagation (Minka, 2001).

A strategy's likelihood depends on what is personal about it. The setting of each of its rules holds for the
whole session. The noise in each channel is shared by all of the person's strategies, but may differ between
design cells and between bands of a covariate's values, so that mere carelessness at one level, or at one age,
is not taken for another strategy. The height of an evidence threshold may differ between design cells too.

Each trial sends these unknowns a message, which is how much likelier it makes each of their values. A trial
is scored with its own message left out, so a strategy with many settings gains nothing by fitting it.
"""

from collections.abc import Hashable, Mapping
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from cuesearch_modeling.classify.filter.prior import Prior
from cuesearch_modeling.classify.trial_likelihoods import StateLikelihoods
from cuesearch_shared.compiled import compiled, compiled_helper
from cuesearch_shared.strategies.built_in import GUESSING, THRESHOLD
from cuesearch_shared.strategies.cue_arrays import Array, IndexArray

_LEAST_PROBABILITY = 1e-150  # so that a value which early trials rule out can still come back
_LEAST_MESSAGE = 1e-9
_LEAST_LIKELIHOOD = 1e-9  # so that one trial does not rule a strategy out for the whole session

# What is known of a grid: the index of its first state, and those of its two unknowns.
_FIRST_STATE, _SETTING, _NOISE = range(3)


class _SingleStrategyFit(NamedTuple):
    """What some trials say if they all had one strategy, under the classifier's priors.

    Attributes:
        strategy_posterior: each strategy's probability.
        log_evidence: each grid's log marginal likelihood.
        setting_posteriors: for each grid, its settings' probabilities if the strategy has that grid.
    """

    strategy_posterior: Array
    log_evidence: Array
    setting_posteriors: list[Array]


def _fit_single_strategy(states: StateLikelihoods, trials: slice) -> _SingleStrategyFit:
    log_likelihoods = np.log(states.by_state[trials].clip(min=_LEAST_LIKELIHOOD)).sum(axis=0, dtype=float)
    first_states = np.cumsum([0, *(len(grid.prior) for grid in states.grids)])
    log_evidence, setting_posteriors = np.empty(len(states.grids)), []
    for index, (grid, (first, end)) in enumerate(zip(states.grids, pairwise(first_states), strict=True)):
        log_joint = np.log(grid.prior.clip(min=_LEAST_PROBABILITY)) + log_likelihoods[first:end]
        log_evidence[index] = np.logaddexp.reduce(log_joint)
        by_state = np.exp(log_joint - log_evidence[index])
        setting_posteriors.append(by_state.reshape(len(grid.settings.traits), -1).sum(axis=1))
    log_prior = np.log(states.strategy_prior.clip(min=_LEAST_PROBABILITY))
    strategy_posterior = softmax(log_prior + log_evidence[states.grid_of].sum(axis=0))
    return _SingleStrategyFit(strategy_posterior, log_evidence, setting_posteriors)


class PersonalSettings:
    """The posterior of a person's settings and noise. Arrays over values have all the unknowns' in turn.

    Args:
        trial_counts: the number of the person's trials in each design cell and band, by their names. The
            trials of `states` are in that order, in which the bands of a design cell stand together.

    Attributes:
        band_starts: the index of each band's first trial, and then the number of trials.
        value_names: what each value stands for, which is the same for every person.
        is_noise: whether a value is a level of noise, and not a setting.
        classifier_prior, prior, posterior: each value's probability.
        strategy_posteriors: each strategy's probability on each trial, shape (trial, strategy).
        likelihoods: each trial's probability under each strategy, given the others that have been
            taken in. A strategy that is left out keeps its last.
        log_score: the sum of the log probabilities of the trials, each given those others.
    """

    def __init__(
        self, states: StateLikelihoods, trial_counts: Mapping[tuple[Hashable, Hashable], int]
    ) -> None:
        self.states = states
        self.design_cells = list(dict.fromkeys(cell for cell, _ in trial_counts))
        self._cell_by_band = [self.design_cells.index(cell) for cell, _ in trial_counts]
        self.band_starts = np.cumsum([0, *trial_counts.values()])
        self._first_trials_of_cells = self.band_starts[np.unique(self._cell_by_band, return_index=True)[1]]
        first_states = np.cumsum([0, *(len(grid.prior) for grid in states.grids)])
        # By their name and the design cell in which they hold, if not in all, with their indexes.
        unknowns: dict[tuple[Hashable, Hashable], tuple[int, Prior]] = {}
        threshold_grid = states.stop_grids.get(THRESHOLD)
        self._grids = np.empty((len(trial_counts), len(states.grids), 3), dtype=np.intp)
        for band_index, band in enumerate(trial_counts):
            for index, (name, grid) in enumerate(zip(states.grid_names, states.grids, strict=True)):
                cell = band[0] if index == threshold_grid else None
                setting, _ = unknowns.setdefault((name, cell), (len(unknowns), grid.settings))
                noise_name = (band, grid.noise.traits[0])
                noise, _ = unknowns.setdefault((noise_name, None), (len(unknowns), grid.noise))
                self._grids[band_index, index] = first_states[index], setting, noise
        self.value_names = [
            (name, traits) for (name, _), (_, prior) in unknowns.items() for traits in prior.traits
        ]
        sizes = [len(prior.traits) for _, prior in unknowns.values()]
        self.is_noise = np.isin(np.arange(len(sizes)), self._grids[..., _NOISE]).repeat(sizes)
        self._starts = np.cumsum([0, *sizes])
        self.classifier_prior = np.concatenate([prior.probabilities for _, prior in unknowns.values()])
        self.likelihoods = np.ones((len(states.by_state), len(states.strategies)))
        self.strategy_posteriors = np.zeros_like(self.likelihoods)
        self.log_score = 0.0
        self.forget()
        self._initialize_search_and_stop()
        self._search_when_guessing = self._find_search_when_guessing()

    def _initialize_search_and_stop(self) -> None:
        """Set the first `posterior` of the settings of search and stop, as if the person had one strategy.

        This is only a starting value: the first round makes the other people's priors of it, and then forgets
        it. It is needed because `update` teaches a setting only from trials that its strategy already seems
        to have. From the prior, a strategy would never be found in a rare setting, such as guessing after
        opening every cue. With one strategy for all trials, Bayes' rule gives the posterior directly.

        The settings of the choice start from their prior. Otherwise a weighted sum would start out with the
        steep weights that imitate take-the-best.
        """
        states = self.states
        fit = _fit_single_strategy(states, slice(None))
        # A setting has its posterior if the one strategy has that grid, and otherwise keeps its prior.
        self.posterior = self.classifier_prior.copy()
        for index in states.click_grids:
            has_grid = fit.strategy_posterior[(states.grid_of == index).any(axis=0)].sum()
            by_setting = fit.setting_posteriors[index]
            for values in self._setting_values(index):
                self.posterior[values] = has_grid * by_setting + (1 - has_grid) * self.posterior[values]

    def _find_search_when_guessing(self) -> list[tuple[slice, Array]]:
        """Return guessing's settings of search and stop with their probabilities, if the person guessed.

        They come from the design cell in which the person most surely guessed throughout. Guessing must be
        the most probable strategy there, and also explain the choices best. Otherwise it may only be the one
        strategy that allows a mixture's odd trials, such as those without openings.
        """
        states = self.states
        if GUESSING not in states.strategies or not len(states.click_grids):
            return []
        guessing = states.strategies.index(GUESSING)
        is_choice = ~np.isin(states.grid_of[:, guessing], states.click_grids)
        cells = pairwise([*self._first_trials_of_cells.tolist(), len(states.by_state)])
        fits = [_fit_single_strategy(states, slice(first, end)) for first, end in cells]
        guessed = [
            fit
            for fit in fits
            if fit.strategy_posterior.argmax() == guessing
            and fit.log_evidence[states.grid_of[is_choice]].sum(axis=0).argmax() == guessing
        ]
        if not guessed:
            return []
        surest = max(guessed, key=lambda fit: fit.strategy_posterior[guessing])
        return [
            (values, surest.setting_posteriors[grid].clip(min=_LEAST_MESSAGE))
            for grid in states.grid_of[~is_choice, guessing]
            if (states.grid_of == grid).sum() == 1  # a setting that other strategies share is not guessing's
            for values in self._setting_values(grid)
        ]

    def _setting_values(self, grid: int) -> list[slice]:
        """Return where a grid's settings stand among the values. A threshold's do so once for each cell."""
        unknowns = np.unique(self._grids[:, grid, _SETTING])
        return [slice(self._starts[unknown], self._starts[unknown + 1]) for unknown in unknowns]

    def value_weights(self, of_group: Array) -> Array:
        """Return what the person's prior is proportional to, given the group's weight of each value.

        Someone who seems to guess gets their own search as the prior of guessing's. Guessing allows any
        search, so under the group's prior it would predict their clicks worse than a strategy that has only
        that search. It would then get no trials from which to learn, and the other strategy would keep them
        as slips. With the clicks predicted equally well, the choices decide between the two.
        """
        weights = of_group.copy()
        for values, probabilities in self._search_when_guessing:
            weights[values] = probabilities
        return weights

    def forget(self) -> None:
        """Forget all trials, so that the next `update` predicts each from the earlier ones alone.

        The arrays are made anew, so a shallow copy that has forgotten can be updated apart from its original.
        """
        self.posterior = self.prior = self.classifier_prior
        self._messages = np.ones((len(self.likelihoods), len(self.posterior)))
        self.likelihoods = self.likelihoods.copy()

    @property
    def strategy_counts(self) -> Array:
        """Each strategy's expected number of trials, shape (design cell, strategy)."""
        return np.add.reduceat(self.strategy_posteriors, self._first_trials_of_cells)

    def update(self, value_weights: Array, prior_trials: Array) -> None:
        """Go through the trials once more.

        Args:
            value_weights: what the new prior of each unknown is proportional to.
            prior_trials: the Dirichlet prior of the strategies' shares, shape (design cell, strategy). A
                strategy with 0 is left out.
        """
        self.strategy_posteriors = np.zeros_like(self.likelihoods)
        prior = self._normalized(value_weights)
        self.posterior = self._normalized(self.posterior * prior / self.prior)
        self.prior = prior
        self.log_score = 0.0
        counts = prior_trials.copy()
        for band, (first, end) in enumerate(pairwise(self.band_starts.tolist())):
            self.log_score += _propagate(
                self.states.by_state[first:end],
                self._grids[band],
                self.states.grid_of,
                self._starts,
                counts[self._cell_by_band[band]],
                self.posterior,
                self._messages[first:end],
                self.strategy_posteriors[first:end],
                self.likelihoods[first:end],
            )

    def _normalized(self, weights: Array) -> Array:
        totals = np.add.reduceat(weights, self._starts[:-1])
        return np.asarray(weights / totals.repeat(np.diff(self._starts)))


@compiled
def _propagate(
    by_state: Array,
    grids: IndexArray,
    grid_of: IndexArray,
    starts: IndexArray,
    counts: Array,
    posterior: Array,
    messages: Array,
    strategy_posteriors: Array,
    likelihoods: Array,
) -> float:
    """Return the log score of one band's trials, and change the last five arrays in place.

    `counts` are those of the Dirichlet posterior of the shares, given the design cell's earlier trials.
    """
    strategies = np.flatnonzero(counts)
    is_in_use = np.zeros(len(grids), dtype=np.bool_)
    is_learned = np.zeros(len(starts) - 1, dtype=np.bool_)
    for strategy in strategies:
        for grid in grid_of[:, strategy]:
            is_in_use[grid] = is_learned[grids[grid, _SETTING]] = is_learned[grids[grid, _NOISE]] = True
    grids_in_use, unknowns = np.flatnonzero(is_in_use), np.flatnonzero(is_learned)
    # A trial's probability in each grid; the same given each setting, and given each level of noise.
    by_grid, by_setting = np.empty(len(grids)), np.empty(len(posterior))
    by_noise = np.empty((len(grids), np.diff(starts).max()))
    grid_posteriors = np.empty(len(grids))
    log_score = 0.0
    for trial in range(len(by_state)):
        message, in_use = messages[trial], strategy_posteriors[trial]
        for unknown in unknowns:
            _divide(posterior, message, starts[unknown], starts[unknown + 1])
        for grid in grids_in_use:
            by_grid[grid] = _average(
                by_state[trial], grids[grid], starts, posterior, by_setting, by_noise[grid]
            )

        total = evidence = 0.0
        for strategy in strategies:
            likelihood = 1.0
            for channel in range(len(grid_of)):
                likelihood *= by_grid[grid_of[channel, strategy]]
            likelihoods[trial, strategy] = likelihood
            in_use[strategy] = counts[strategy] * likelihood
            total += counts[strategy]
            evidence += in_use[strategy]
        log_score += np.log(evidence / total)
        grid_posteriors[:] = 0
        for strategy in strategies:
            in_use[strategy] /= evidence
            for channel in range(len(grid_of)):
                grid_posteriors[grid_of[channel, strategy]] += in_use[strategy]
        _count_trial(counts, in_use, strategies)

        # A value matters as far as a strategy that has it was in use.
        for unknown in unknowns:
            for value in range(starts[unknown], starts[unknown + 1]):
                message[value] = 1.0 + _LEAST_MESSAGE
        for grid in grids_in_use:
            share, scale = grid_posteriors[grid], grid_posteriors[grid] / by_grid[grid]
            setting, noise = grids[grid, _SETTING], grids[grid, _NOISE]
            for value in range(starts[setting], starts[setting + 1]):
                message[value] += scale * by_setting[value] - share
            for level in range(starts[noise + 1] - starts[noise]):
                message[starts[noise] + level] += scale * by_noise[grid, level] - share
        for unknown in unknowns:
            for value in range(starts[unknown], starts[unknown + 1]):
                posterior[value] = max(posterior[value] * message[value], _LEAST_PROBABILITY)
    return log_score


@compiled_helper
def _count_trial(counts: Array, in_use: Array, strategies: IndexArray) -> None:
    """Update a Dirichlet by a trial whose strategy is uncertain, matching moments (Minka & Lafferty, 2002).

    Merely adding the trial's posterior would make one that says nothing count as evidence of mixing.
    """
    total = counts.sum()
    squared_means = mean_squares = 0.0
    for strategy in strategies:
        count, posterior = counts[strategy], in_use[strategy]
        mean_squares += (count + 1) * (count + 2 * posterior) / ((total + 1) * (total + 2))
        counts[strategy] = (count + posterior) / (total + 1)
        squared_means += counts[strategy] ** 2
    counts *= (1 - mean_squares + _LEAST_MESSAGE) / (mean_squares - squared_means + _LEAST_MESSAGE)


@compiled_helper
def _divide(posterior: Array, message: Array, start: int, end: int) -> None:
    """Take a trial's message out of one unknown's posterior."""
    total = 0.0
    for value in range(start, end):
        posterior[value] /= message[value]
        total += posterior[value]
    scale = 1 / total
    for value in range(start, end):
        posterior[value] *= scale


@compiled_helper
def _average(
    by_state: Array,
    grid: IndexArray,
    starts: IndexArray,
    posterior: Array,
    by_setting: Array,
    by_noise: Array,
) -> float:
    """Return a trial's probability in one grid, and write it given each setting and each level of noise."""
    first_level = starts[grid[_NOISE]]
    n_levels = starts[grid[_NOISE] + 1] - first_level
    for level in range(n_levels):
        by_noise[level] = 0.0
    state, total = grid[_FIRST_STATE], 1e-50
    for setting in range(starts[grid[_SETTING]], starts[grid[_SETTING] + 1]):
        given_setting, probability = 0.0, posterior[setting]
        for level in range(n_levels):
            given_setting += posterior[first_level + level] * by_state[state + level]
            by_noise[level] += probability * by_state[state + level]
        by_setting[setting] = given_setting
        total += probability * given_setting
        state += n_levels
    return total
