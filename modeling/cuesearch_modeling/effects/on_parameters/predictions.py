"""From draws of the regression coefficients to each parameter's effects, and to its value at each level.

The reference level first matters here, so no fit depends on it.
"""

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from cuesearch_modeling.effects.design import EffectsDesign
from cuesearch_modeling.effects.estimates import EffectEstimate, LevelEstimate
from cuesearch_modeling.effects.terms import Contrast, null_space_projector, term_contrasts
from cuesearch_modeling.effects.variables import DesignPoint, Variable, VariableValue
from cuesearch_modeling.groups.model.members import GroupMember, free_parameters
from cuesearch_modeling.groups.model.parameters import on_linear_scale, reported_parameters, share_log_ratios
from cuesearch_shared.strategies.cue_arrays import Array

_SDS_FROM_THE_MEAN = {"-1 SD": -1, "mean": 0, "+1 SD": 1}  # where results are given along a covariate


class ParameterPredictions:
    """What draws of the coefficients say about the parameters of one component of a model.

    Args:
        members: the likelihood of each of the design's trial groups.
        coefficients: shape (chain, draw, free parameter, column of the design matrix).
    """

    def __init__(self, design: EffectsDesign, members: Sequence[GroupMember], coefficients: Array) -> None:
        self._design = design
        self._members = members
        self._coefficients = coefficients
        matrix = design.design_matrix([group.point for group in design.trial_groups])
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

    def effects(self) -> list[EffectEstimate]:
        """Return the estimate of each contrast, parameter by parameter."""
        estimates: list[EffectEstimate] = []
        for term in self._design.terms:
            for contrast in term_contrasts(term):
                estimates += self._contrast_estimates(contrast)
        return sorted(estimates, key=lambda estimate: self._reported_names.index(estimate.outcome))

    def levels(self) -> list[LevelEstimate]:
        """Return the median person's value at the levels of each term, parameter by parameter."""
        estimates = []
        for term in self._design.terms:
            for values in itertools.product(*map(_labelled_values, term)):
                point = {value.variable_name: value.value for value in values}
                label = ":".join(value.label for value in values)
                for name, draws in reported_parameters(self._members, self._linear_predictors(point)).items():
                    estimates.append(LevelEstimate.from_draws(name, point, label, draws))
        return sorted(estimates, key=lambda estimate: self._reported_names.index(estimate.outcome))

    def _contrast_estimates(self, contrast: Contrast) -> Iterator[EffectEstimate]:
        """Yield the contrast's estimate for each parameter.

        An estimate has no value unless the data identify the parameter at all of the contrast's points.
        """
        signed_predictions = [
            (sign, on_linear_scale(self._members, self._linear_predictors(point)))
            for sign, point in contrast.signed_points()
        ]
        for name in self._reported_names:
            draws = None
            if all(name in predictions for _, predictions in signed_predictions):
                draws = np.sum([sign * predictions[name] for sign, predictions in signed_predictions], axis=0)
            scale = "log-ratio" if name in self._log_ratio_names else "probit"
            yield EffectEstimate.from_draws(name, contrast, scale, draws)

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
