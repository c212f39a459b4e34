"""Children at the balance scale: Siegler's (1976) four rules, and toolboxes of two consecutive rules."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields
from typing import NamedTuple

import numpy as np
import pandas as pd

from cuesearch_modeling.domains.comparison import Responses, compare_models, fit_columns, read_responses
from cuesearch_modeling.inference.likelihood import Likelihood, Observation, ParameterValues, Tensor
from cuesearch_modeling.inference.posterior import Parameter
from cuesearch_modeling.models.toolbox import ToolMixture
from cuesearch_modeling.results.frames import ResultRow
from cuesearch_shared.protocol.schema import ROUNDING_TOLERANCE
from cuesearch_shared.tables import cells

# An answer is the sign of left minus right.
LEFT, BALANCE, RIGHT = 1, 0, -1
ANY_ANSWER = frozenset({LEFT, BALANCE, RIGHT})
_ANSWERS = {"left": LEFT, "balance": BALANCE, "right": RIGHT}


@dataclass(frozen=True)
class BalanceScale:
    """An item: the weight on each side, and its distance from the middle.

    The properties give a side as an answer: `LEFT`, `RIGHT`, or `BALANCE` if the two are equal.
    """

    left_weight: float
    left_distance: float
    right_weight: float
    right_distance: float

    @property
    def heavier_side(self) -> int:
        return int(np.sign(self.left_weight - self.right_weight))

    @property
    def further_side(self) -> int:
        return int(np.sign(self.left_distance - self.right_distance))

    @property
    def correct_answer(self) -> int:
        """The side with the greater torque."""
        left, right = self.left_weight * self.left_distance, self.right_weight * self.right_distance
        if abs(left - right) <= ROUNDING_TOLERANCE * max(left, right):
            return BALANCE
        return LEFT if left > right else RIGHT


def _by_weight(scale: BalanceScale) -> frozenset[int]:
    return frozenset({scale.heavier_side})


def _by_weight_then_distance(scale: BalanceScale) -> frozenset[int]:
    return frozenset({scale.further_side if scale.heavier_side == BALANCE else scale.heavier_side})


def _guessing_on_conflict(scale: BalanceScale) -> frozenset[int]:
    is_conflict = {scale.heavier_side, scale.further_side} == {LEFT, RIGHT}
    return ANY_ANSWER if is_conflict else _by_weight_then_distance(scale)


def _by_torque(scale: BalanceScale) -> frozenset[int]:
    return frozenset({scale.correct_answer})


# Each rule gives the answers among which it picks at random.
RULES: dict[str, Callable[[BalanceScale], frozenset[int]]] = {
    "rule1": _by_weight,
    "rule2": _by_weight_then_distance,
    "rule3": _guessing_on_conflict,
    "rule4": _by_torque,
}
MODELS = (*RULES, "rule1+rule2", "rule2+rule3", "rule3+rule4")

# The types are balance, weight and distance, and conflicts that go by the weight, go by the distance, or
# balance. The rules treat all items of a type alike, so one example stands for each.
ITEM_TYPES = {
    "b": BalanceScale(1, 1, 1, 1),
    "w": BalanceScale(2, 1, 1, 1),
    "d": BalanceScale(1, 2, 1, 1),
    "cw": BalanceScale(3, 1, 1, 2),
    "cd": BalanceScale(2, 1, 1, 3),
    "cb": BalanceScale(2, 1, 1, 2),
}
_SCORE_COLUMN = re.compile(rf"(?P<item_type>{'|'.join(ITEM_TYPES)})_?\d+")
_SCALE_COLUMNS = [field.name for field in fields(BalanceScale)]


class _BalanceTrial(NamedTuple):
    """An item, and the answers that the child may have given: two, if the table says only that it erred."""

    scale: BalanceScale
    possible_answers: frozenset[int]


class RuleMixture(Likelihood):
    """A rule is drawn for each item. With probability `epsilon` the answer is any of the three instead.

    An observation is the probability of what was recorded: by chance, and then under each rule.
    """

    def __init__(self, rules: Sequence[str]) -> None:
        # The mixture itself makes no errors, since `epsilon` stands for those.
        self._mixture = ToolMixture(rules, gamma=1.0)
        shares = [parameter for parameter in self._mixture.parameters if not parameter.is_fixed]
        self.parameters = (*shares, Parameter("epsilon"))

    def probability(self, values: ParameterValues, observation: Sequence[Tensor]) -> Tensor:
        by_chance, *by_rule = observation
        by_mixture = self._mixture.probability({**values, "gamma": 1.0}, by_rule)
        return (1 - values["epsilon"]) * by_mixture + values["epsilon"] * by_chance


def compare(responses: Responses) -> pd.DataFrame:
    """Return each child's comparison of the `MODELS`.

    The table has a row for each trial, or a row for each child with a column of scores for each item.
    """
    table = read_responses(responses)
    scales_by_column = {}
    for column in table.table.columns:
        if match := _SCORE_COLUMN.fullmatch(column):
            scales_by_column[column] = ITEM_TYPES[match["item_type"]]
    has_a_row_per_trial = table.has_column("response") or not scales_by_column
    if has_a_row_per_trial:
        return compare_models(table, [*_SCALE_COLUMNS, "response"], _read_answer, _fit_models)
    return compare_models(table, [], lambda row: _read_scores(row, scales_by_column), _fit_models)


def _read_answer(row: cells.TableRow) -> Iterator[_BalanceTrial]:
    """Yield the row's trial, unless it has no response."""
    numbers = [row.read_number(column, required=True, at_least=0) or 0.0 for column in _SCALE_COLUMNS]
    answer = row.read_keyword("response", _ANSWERS)
    if answer is not None:
        yield _BalanceTrial(BalanceScale(*numbers), frozenset({answer}))


def _read_scores(
    row: cells.TableRow, scales_by_column: Mapping[str, BalanceScale]
) -> Iterator[_BalanceTrial]:
    """Yield a trial for each item that has a score. A wrong answer is either of the two others."""
    for column, scale in scales_by_column.items():
        is_right = row.read_keyword(column, cells.YES_OR_NO)
        if is_right is not None:
            correct = frozenset({scale.correct_answer})
            yield _BalanceTrial(scale, correct if is_right else ANY_ANSWER - correct)


def _fit_models(trials: list[_BalanceTrial]) -> dict[str, ResultRow]:
    fits = {}
    for model in MODELS:
        rules = model.split("+")
        fits[model] = fit_columns(RuleMixture(rules), [_observation(trial, rules) for trial in trials])
    return fits


def _observation(trial: _BalanceTrial, rules: Sequence[str]) -> Observation:
    """Return the probability of what was recorded: by chance, and then under each of these rules."""
    answer_sets = [ANY_ANSWER, *(RULES[rule](trial.scale) for rule in rules)]
    return tuple(len(answers & trial.possible_answers) / len(answers) for answers in answer_sets)
