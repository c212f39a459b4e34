"""From draws of the regression coefficients to each parameter's effects, and to its value at each level.

The reference level first matters here, so no fit depends on it.
"""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from cuesearch_modeling.effects.attrition import Attrition
from cuesearch_modeling.effects.design import EffectsDesign
from cuesearch_modeling.effects.estimates import EffectEstimate, LevelEstimate
from cuesearch_modeling.effects.terms import (
    Contrast,
    design_matrix,
    null_space_projector,
    pairwise_contrasts,
    term_contrasts,
)
from cuesearch_modeling.effects.trial_aspects import PRACTICE
from cuesearch_modeling.effects.variables import DesignPoint, Variable, VariableValue
from cuesearch_modeling.groups.model.members import GroupMember, free_parameters
from cuesearch_modeling.groups.model.parameters import on_linear_scale, reported_parameters, share_log_ratios
from cuesearch_modeling.groups.timeouts import BoundedDraws, MemberTimeouts, lowest_share
from cuesearch_shared.strategies.cue_arrays import Array

_SDS_FROM_THE_MEAN = {"-1 SD": -1, "mean": 0, "+1 SD": 1}  # where results are given along a covariate
_LEAST_SHARE = 1e-6  # a bound of 0 or 1 would be infinite on the scale of effects


class ParameterPredictions:
    """What draws of the coefficients say about the parameters of one component of a model.

    Args:
        members: the likelihood of each of the design's trial groups.
        coefficients: shape (chain, draw, free parameter, column of the design matrix).
        personal_coefficients: shape (chain, draw, free parameter, personal column, person). With them, the
            effects allow for unequal exclusions.
    """

    def __init__(
        self,
        design: EffectsDesign,
        members: Sequence[GroupMember],
        coefficients: Array,
        personal_coefficients: Array | None = None,
    ) -> None:
        self._personal_coefficients = personal_coefficients
        self._design = design
        self._members = members
        self._coefficients = coefficients
        matrix = design.design_matrix([group.point for group in design.trial_groups])
        self._least_squares = np.linalg.pinv(matrix, rtol=1e-10)
        # Only the trial groups whose likelihood depends on a parameter can identify its coefficients.
        self._null_space_projectors = {
            parameter.name: null_space_projector(
                matrix[[member.degrees[parameter.name] > 0 for member in members]]
            )
            for parameter in free_parameters(members)
        }
        # Only the names are needed here, so these two get no values of the linear predictors.
        self._reported_names = list(reported_parameters(members, {}))
        self._log_ratio_names = set(share_log_ratios(members, {}))
        overall = reported_parameters(members, self._linear_predictors({}))
        typical_values = {name: float(draws.mean()) for name, draws in overall.items() if draws is not None}
        trials = [group.trials for group in design.trial_groups]
        self._timeouts = MemberTimeouts(members, trials, typical_values, design.missing_shares)

    def effects(self) -> list[EffectEstimate]:
        """Return the estimate of each contrast with the reference, parameter by parameter."""
        return self._estimates(contrast for term in self._design.terms for contrast in term_contrasts(term))

    def other_pairs(self) -> list[EffectEstimate]:
        """Return the estimates between levels other than the reference."""
        contrasts = (contrast for term in self._design.terms for contrast in pairwise_contrasts(term))
        return self._estimates(contrast for contrast in contrasts if not contrast.is_against_reference)

    def _estimates(self, contrasts: Iterable[Contrast]) -> list[EffectEstimate]:
        estimates: list[EffectEstimate] = []
        for contrast in contrasts:
            confounds = (PRACTICE.words,) if self._design.confounded_with_practice(contrast.term) else ()
            estimates += [replace(each, confounds=confounds) for each in self._contrast_estimates(contrast)]
        return sorted(estimates, key=lambda estimate: self._reported_names.index(estimate.outcome))

    def levels(self) -> list[LevelEstimate]:
        """Return the median person's value at the levels of each term, parameter by parameter."""
        estimates = []
        for term in self._design.terms:
            for values in itertools.product(*map(_labelled_values, term)):
                point = {value.variable_name: value.value for value in values}
                label = ":".join(value.label for value in values)
                for name, draws in reported_parameters(self._members, self._linear_predictors(point)).items():
                    if draws is None:
                        estimates.append(LevelEstimate(name, point, None, label))
                    else:
                        bounds = self._bounds(name, draws, point)
                        estimates.append(LevelEstimate.from_draws(name, point, label, draws, bounds))
        return sorted(estimates, key=lambda estimate: self._reported_names.index(estimate.outcome))

    def _contrast_estimates(self, contrast: Contrast) -> Iterator[EffectEstimate]:
        """Yield the contrast's estimate for each parameter.

        An estimate has no value unless the data identify the parameter at all of the contrast's points.
        """
        signed_predictions = [(sign, self._linear_draws(point)) for sign, point in contrast.signed_points()]
        by_trimming = self._trimming_moves(contrast)
        for name in self._reported_names:
            scale = "log-ratio" if name in self._log_ratio_names else "probit"
            if not all(name in predictions for _, predictions in signed_predictions):
                yield EffectEstimate(name, contrast, None, scale=scale)
                continue
            # Each has the draws, and then their two bounds in either order.
            parts = np.array([sign * predictions[name] for sign, predictions in signed_predictions])
            bounds = BoundedDraws(parts.min(axis=1).sum(axis=0), parts.max(axis=1).sum(axis=0))
            draws = parts[:, 0].sum(axis=0)
            yield EffectEstimate.from_draws(name, contrast, scale, draws, bounds, by_trimming.get(name))

    def _trimming_moves(self, contrast: Contrast) -> dict[str, BoundedDraws]:
        """Return how far unequal exclusions could have moved a contrast, by parameter. It may be empty."""
        design, person_weights = self._design, self._person_weights(contrast)
        trimming = Attrition(design).trimming(contrast, person_weights, np.full(len(design.people), True))
        if trimming is None or self._personal_coefficients is None:
            return {}
        names = [parameter.name for parameter in free_parameters(self._members)]
        scores: dict[str, Array] = {}  # each person's own part of the contrast
        for sign, point in contrast.restricted_to(design.within_variables).signed_points():
            [row] = design.personal_matrix([point])
            z = np.einsum("cdfkp,k->fcdp", self._personal_coefficients, row)
            for name, values in on_linear_scale(self._members, dict(zip(names, z, strict=True))).items():
                scores[name] = scores.get(name, 0) + sign * values
        return {name: trimming.moves(own) for name, own in scores.items()}

    def _person_weights(self, contrast: Contrast) -> Array:
        """Return each person's weight in the part of a contrast that is between people."""
        design = self._design
        terms = [term for term in dict.fromkeys(map(design.between_part, design.terms)) if term]
        signs, points = zip(*contrast.restricted_to(design.between_variables).signed_points(), strict=True)
        least_squares = np.linalg.pinv(design_matrix(terms, design.person_points()), rtol=1e-10)
        return np.asarray(np.array(signs) @ design_matrix(terms, points) @ least_squares)

    def _linear_draws(self, point: DesignPoint) -> dict[str, Array]:
        """Return each parameter at a point, on the scale on which effects add.

        The shape is (3, chain, draw): the draws, the lowest that timeouts allow, and the highest.
        """
        predictors = self._linear_predictors(point)
        linear = on_linear_scale(self._members, predictors)
        values = reported_parameters(self._members, predictors)
        moves = {}  # how far the two bounds lie from the draws
        for name in linear:
            draws = values[name]
            assert draws is not None
            moved = [self._to_linear(name, bound) for bound in self._bounds(name, draws, point)]
            moves[name] = np.array(moved) - self._to_linear(name, draws)
        # A log-ratio is to the shares' geometric mean, so it is lowest where the other shares are highest.
        share_count = len(self._log_ratio_names)
        mean_move = sum(moves[name] / share_count for name in self._log_ratio_names if name in moves)
        for name in self._log_ratio_names.intersection(moves):
            own = moves[name] / share_count
            moves[name] = moves[name] - own - (mean_move - own)[::-1]
        return {name: np.array([draws, *(draws + moves[name])]) for name, draws in linear.items()}

    def _to_linear(self, name: str, values: Array) -> Array:
        """Return a share's probit or, among three or more, its logarithm. No other parameter is bounded."""
        low = lowest_share(name)
        if low is None:
            return values
        shares = ((values - low) / (1 - low)).clip(_LEAST_SHARE, 1 - _LEAST_SHARE)
        return np.asarray(np.log(shares) if name in self._log_ratio_names else ndtri(shares))

    def _bounds(self, name: str, draws: Array, point: DesignPoint) -> BoundedDraws:
        """Return what a parameter could be at a point, however the timed-out trials would have gone."""
        [row] = self._design.design_matrix([point])
        return self._timeouts.bounds(name, draws, member_weights=row @ self._least_squares)

    def _linear_predictors(self, point: DesignPoint) -> dict[str, Array]:
        """Return each free parameter's linear predictor at a point, as draws of shape (chain, draw).

        A parameter is left out if the data do not identify it at that point.
        """
        [row] = self._design.design_matrix([point])
        predictors = {}
        for parameter_index, (name, projector) in enumerate(self._null_space_projectors.items()):
            is_identified = np.abs(projector @ row).max() < 1e-6
            if is_identified:
                predictors[name] = self._coefficients[:, :, parameter_index] @ row
        return predictors


class _LabelledValue(NamedTuple):
    variable_name: str
    value: VariableValue
    label: str  # such as "pressure[high]" or "age[+1 SD]"


def _labelled_values(variable: Variable) -> list[_LabelledValue]:
    """Return the values at which results are given: a factor's levels, or three along a covariate."""
    name = variable.name
    if variable.is_factor:
        return [_LabelledValue(name, level, f"{name}[{level}]") for level in variable.levels]
    return [
        _LabelledValue(name, variable.mean + sds * variable.sd, f"{name}[{words}]")
        for words, sds in _SDS_FROM_THE_MEAN.items()
    ]
