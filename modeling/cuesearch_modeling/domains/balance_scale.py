"""Children at the balance scale: Siegler's (1976) four rules, and toolboxes of two consecutive rules."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields

import numpy as np
import pandas as pd

from cuesearch_modeling.domains.comparison import Responses, compare_models, fit_columns, read_responses
from cuesearch_modeling.inference.likelihood import Likelihood, Tensor
from cuesearch_modeling.inference.posterior import Parameter
from cuesearch_modeling.models.toolbox import ToolMixture
from cuesearch_modeling.results.frames import ResultRow
from cuesearch_shared.protocol.schema import ROUNDING_TOLERANCE
from cuesearch_shared.tables import cells

LEFT, BALANCE, RIGHT = 1, 0, -1
ANY_ANSWER = frozenset({LEFT, BALANCE, RIGHT})
_ANSWERS = {"left": LEFT, "balance": BALANCE, "right": RIGHT}


@dataclass(frozen=True)
class BalanceScale:
    left_weight: float
    left_distance: float
    right_weight: float
    right_distance: float

    @property
    def heavier(self) -> int:
        return int(np.sign(self.left_weight - self.right_weight))

    @property
    def further(self) -> int:
        return int(np.sign(self.left_distance - self.right_distance))

    @property
    def tips(self) -> int:
        left, right = self.left_weight * self.left_distance, self.right_weight * self.right_distance
        return int(np.sign(left - right)) * (abs(left - right) > ROUNDING_TOLERANCE * max(left, right))


# Each rule gives the answers among which it picks at random.
RULES: dict[str, Callable[[BalanceScale], frozenset[int]]] = {
    "rule1": lambda scale: frozenset({scale.heavier}),
    "rule2": lambda scale: frozenset({scale.heavier or scale.further}),
    "rule3": lambda scale: ANY_ANSWER if scale.heavier * scale.further < 0 else RULES["rule2"](scale),
    "rule4": lambda scale: frozenset({scale.tips}),
}
MODELS = (*RULES, "rule1+rule2", "rule2+rule3", "rule3+rule4")

# The rules treat all items of a type alike, so one example stands for each.
ITEM_TYPES = {
    "b": BalanceScale(1, 1, 1, 1),
    "w": BalanceScale(2, 1, 1, 1),
    "d": BalanceScale(1, 2, 1, 1),
    "cw": BalanceScale(3, 1, 1, 2),
    "cd": BalanceScale(2, 1, 1, 3),
    "cb": BalanceScale(2, 1, 1, 2),
}

type Trial = tuple[BalanceScale, frozenset[int]]  # with the answers that the child may have given


class RuleMixture(Likelihood):
    """A rule is drawn for each item. With probability `epsilon` the answer is any of the three instead.

    An observation is the probability of what was recorded by chance, and then under each rule.
    """

    def __init__(self, rules: Sequence[str]) -> None:
        self._mixture = ToolMixture(rules, gamma=1.0)
        self.parameters = (
            *(rate for rate in self._mixture.parameters if not rate.is_fixed),
            Parameter("epsilon"),
        )

    def probability(self, rates: Mapping[str, Tensor], observation: Sequence[Tensor]) -> Tensor:
        by_rules = self._mixture.probability({**rates, "gamma": 1.0}, observation[1:])
        return (1 - rates["epsilon"]) * by_rules + rates["epsilon"] * observation[0]


def compare(responses: Responses) -> pd.DataFrame:
    table = read_responses(responses)
    items = {
        column: ITEM_TYPES[found[1]]
        for column in table.table.columns
        if (found := re.fullmatch(rf"({'|'.join(ITEM_TYPES)})_?\d+", column))
    }
    if table.has_column("response") or not items:
        return compare_models(
            table, [*(field.name for field in fields(BalanceScale)), "response"], _answered, _fit
        )
    return compare_models(table, [], lambda row: _scored(row, items), _fit)


def _answered(row: cells.TableRow) -> Iterator[Trial]:
    scale = BalanceScale(
        *(row.read_number(field.name, required=True, at_least=0) or 0.0 for field in fields(BalanceScale))
    )
    if (answer := row.read_keyword("response", _ANSWERS)) is not None:
        yield scale, frozenset({answer})


def _scored(row: cells.TableRow, items: Mapping[str, BalanceScale]) -> Iterator[Trial]:
    """A wrong answer is either of the two others."""
    for column, scale in items.items():
        if (right := row.read_keyword(column, cells.YES_OR_NO)) is not None:
            yield scale, frozenset({scale.tips}) if right else ANY_ANSWER - {scale.tips}


def _fit(trials: list[Trial]) -> dict[str, ResultRow]:
    fits = {}
    for model in MODELS:
        rules = model.split("+")
        observations = [
            tuple(
                len(given & picks) / len(picks) for picks in [ANY_ANSWER, *(RULES[r](scale) for r in rules)]
            )
            for scale, given in trials
        ]
        fits[model] = fit_columns(RuleMixture(rules), observations)
    return fits
