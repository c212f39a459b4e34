"""The evidence from the choice, which may depart from a setting's in two ways.

A slip leaves the choice to chance. A misread cue changes what the rule is applied to. With clicks, the search
shows the strategy in spite of that, so only choices without clicks allow for misreading.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cuesearch_modeling.classify.filter.forward import ChannelGrids
from cuesearch_modeling.classify.filter.prior import Prior, SettingGrid, fitted_prior
from cuesearch_modeling.priors.record import BoardPriors
from cuesearch_shared.compiled import compiled
from cuesearch_shared.strategies.cue_arrays import Array, IndexArray
from cuesearch_shared.strategies.rules.rule import Trait, setting_grid, setting_prior

ERROR_RATES = np.array([0.002, 0.02, 0.06, 0.15, 0.3, 0.55])  # whoever errs much more often is guessing
_ERROR_TRAITS = [
    Trait(f"choice error/{rate:g}", weight)
    for rate, weight in zip(ERROR_RATES, [4, 4, 4, 4, 3, 1], strict=True)
]
_MISREADING_RATES = np.array([0, 0.1, 0.25])  # of each cue
_MISREADING_TRAITS = [
    Trait(f"misreading/{rate:g}", weight) for rate, weight in zip(_MISREADING_RATES, [4, 1, 1], strict=True)
]


class MisreadRows(NamedTuple):
    """For each setting: how many cues its choice rests on, and the row of its choices if one is misread."""

    n_cues: IndexArray
    rows: IndexArray


class ChoiceChannel:
    """Scores the choices. A level of noise is a rate of slips together with a rate of misreading.

    Args:
        setting_priors: one for each grid.
        rows: for the settings of all the grids in turn, their indexes among the predictions.
        misread: for the same settings. By default nobody misreads.
    """

    def __init__(
        self,
        setting_priors: Sequence[Prior],
        grid_of: Sequence[int],
        rows: IndexArray,
        priors: BoardPriors,
        misread: MisreadRows | None = None,
    ) -> None:
        self._rows = rows
        # `_misread_shares` has the share of the choices that rest on a misread cue, (setting, rate).
        if misread is None:
            levels = setting_grid(_ERROR_TRAITS)
            self._misread_rows, self._misread_shares = rows, np.zeros((len(rows), 1))
        else:
            levels = setting_grid(_MISREADING_TRAITS, _ERROR_TRAITS)
            self._misread_rows = misread.rows
            self._misread_shares = 1 - (1 - _MISREADING_RATES) ** misread.n_cues[:, None]
        noise = fitted_prior(levels, setting_prior(levels), priors)
        self.grids = ChannelGrids("choice", [SettingGrid(prior, noise) for prior in setting_priors], grid_of)

    def likelihoods(self, predictions: Array, choices: IndexArray) -> Array:
        """Return the trials' probabilities, (trial, state), from predictions of (row, trial, option)."""
        return _choice_likelihoods(predictions, self._rows, self._misread_rows, self._misread_shares, choices)

    def with_errors(self, predictions: Array, posteriors: Sequence[Array]) -> Array:
        """Return each grid's choices, (grid, ..., option), given its posterior of (setting, noise level)."""
        by_grid, first = [], 0
        for posterior in posteriors:
            settings = slice(first, first + len(posterior))
            no_slip = posterior.reshape(len(posterior), -1, len(ERROR_RATES)) @ (1 - ERROR_RATES)
            misread = (no_slip * self._misread_shares[settings]).sum(axis=1)
            by_row = np.bincount(self._rows[settings], no_slip.sum(axis=1) - misread, len(predictions))
            by_row += np.bincount(self._misread_rows[settings], misread, len(predictions))
            rows = np.flatnonzero(by_row)
            at_random = (posterior.sum() - no_slip.sum()) / predictions.shape[-1]
            by_grid.append(np.tensordot(by_row[rows], predictions[rows], 1) + at_random)
            first += len(posterior)
        return np.array(by_grid)


@compiled
def _choice_likelihoods(
    predictions: Array, rows: IndexArray, misread_rows: IndexArray, misread_shares: Array, choices: IndexArray
) -> Array:
    chance = 1 / predictions.shape[2]
    by_state = np.ones((len(choices), misread_shares.size * len(ERROR_RATES)))
    for trial in range(len(choices)):
        state = 0
        for setting in range(len(rows) if choices[trial] >= 0 else 0):
            if_read = predictions[rows[setting], trial, choices[trial]]
            if_misread = predictions[misread_rows[setting], trial, choices[trial]]
            for rate in range(misread_shares.shape[1]):
                by_rule = if_read + misread_shares[setting, rate] * (if_misread - if_read)
                for slip in range(len(ERROR_RATES)):
                    by_state[trial, state] = by_rule + ERROR_RATES[slip] * (chance - by_rule)
                    state += 1
    return by_state
