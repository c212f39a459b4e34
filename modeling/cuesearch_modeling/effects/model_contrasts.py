"""From draws of the coefficients to each parameter's rate at each level, and to its effects.

The reference level first matters here, so no fit depends on it.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from cuesearch_modeling.effects.design import EffectsDesign, null_space_projector
from cuesearch_modeling.effects.variables import Variable, VariableValue
from cuesearch_modeling.groups.model.members import GroupMember, free_parameters
from cuesearch_modeling.groups.model.parameters import on_linear_scale, reported_parameters, share_log_ratios
from cuesearch_modeling.inference.posterior import Array

_ALONG_A_COVARIATE = {"-1 SD": -1, "mean": 0, "+1 SD": 1}


@dataclass(frozen=True)
class EffectDraws:
    """`draws` has the shape (chain, draw), and is None where the data cannot tell."""

    parameter: str
    term: str
    minus: str
    scale: str
    draws: Array | None


@dataclass(frozen=True)
class LevelDraws:
    """A parameter for the median person `at` these values of the term's variables."""

    parameter: str
    term: str
    at: Mapping[str, VariableValue]
    draws: Array | None


class RatePredictions:
    """Of one block. `coefficients` has the shape (chain, draw, free rate, column)."""

    def __init__(self, design: EffectsDesign, cells: Sequence[GroupMember], coefficients: Array) -> None:
        self._design, self._cells, self._coefficients = design, cells, coefficients
        columns = design.layout.design_matrix
        self._unseen = {
            rate.name: null_space_projector(columns[[cell.degrees[rate.name] > 0 for cell in cells]])
            for rate in free_parameters(cells)
        }

    def effects(self) -> Iterator[EffectDraws]:
        names, ratios = reported_parameters(self._cells, {}), share_log_ratios(self._cells, {})
        for term in self._design.terms:
            for steps in product(*map(_steps, term)):
                corners = []
                for ends in product([0, 1], repeat=len(term)):
                    at = {each: step[1 + end] for each, step, end in zip(term, steps, ends, strict=True)}
                    corners.append((math.pow(-1, sum(ends)), on_linear_scale(self._cells, self._z(at))))
                for name in names:
                    told = all(name in scaled for _, scaled in corners)
                    yield EffectDraws(
                        name,
                        ":".join(step[0] for step in steps),
                        ":".join(each.reference for each in term if each.levels),
                        "log-ratio" if name in ratios else "probit",
                        np.sum([sign * scaled[name] for sign, scaled in corners], axis=0) if told else None,
                    )

    def levels(self) -> Iterator[LevelDraws]:
        for term in self._design.terms:
            for points in product(*(_points(variable).items() for variable in term)):
                at = {variable: value for variable, (_, value) in zip(term, points, strict=True)}
                label = ":".join(
                    f"{each.name}[{words}]" for each, (words, _) in zip(term, points, strict=True)
                )
                for name, draws in reported_parameters(self._cells, self._z(at)).items():
                    yield LevelDraws(name, label, {each.name: value for each, value in at.items()}, draws)

    def _z(self, at: Mapping[Variable, VariableValue]) -> dict[str, Array]:
        """For the rates that the cells which bear on them determine there."""
        row = self._design.row(at)
        return {
            name: self._coefficients[:, :, place] @ row
            for place, (name, unseen) in enumerate(self._unseen.items())
            if np.abs(unseen @ row).max() < 1e-6
        }


def _steps(variable: Variable) -> list[tuple[str, VariableValue, VariableValue]]:
    """Each effect's name, and the two values whose difference it is."""
    if variable.levels:
        return [(f"{variable.name}[{level}]", level, variable.reference) for level in variable.levels[1:]]
    return [(variable.name, variable.mean + variable.sd / 2, variable.mean - variable.sd / 2)]


def _points(variable: Variable) -> dict[str, VariableValue]:
    along: dict[str, VariableValue] = {
        words: variable.mean + sds * variable.sd for words, sds in _ALONG_A_COVARIATE.items()
    }
    return {level: level for level in variable.levels} or along
