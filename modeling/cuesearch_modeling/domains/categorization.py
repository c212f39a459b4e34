"""Categorization, after Appendix A of the 2013 paper: two parallel boundaries, or one for each context.

With x and y standardised, category B lies in a band along y = x, and A on both sides of it. Mirroring an
item in that diagonal turns the lower boundary into the upper one, y = x + alpha.
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from cuesearch_modeling.domains.comparison import (
    Responses,
    compare_models,
    fit_columns,
    read_responses,
    standardised,
)
from cuesearch_modeling.inference.likelihood import Likelihood, ParameterValues, Tensor
from cuesearch_modeling.inference.posterior import Parameter
from cuesearch_modeling.results.frames import ResultRow
from cuesearch_shared.tables import cells

# The paper gives no priors. Its true boundary is at 0.93, and at theta = 20 a boundary is all but sharp.
MAX_ALPHA = 3.0
MAX_THETA = 20.0

_CONTEXTS = {"upper": 1, "lower": -1}
_CATEGORIES = {"a": 1, "b": -1}


class _CategoryTrial(NamedTuple):
    """An item, with its context and the response as signs. The response is 0 if there was none."""

    x: float
    y: float
    context: int
    response: int


class CategoryBoundary(Likelihood):
    """The likelihood P(A) = logistic(theta·(height − alpha)).

    An observation is the height, which is y − x after any mirroring, and the response: 1 for A, −1 for B.
    """

    # The likelihood is no polynomial, so no number of nodes is exact.
    parameters = (
        Parameter("alpha", high=MAX_ALPHA, probability_scale=1 / MAX_ALPHA, min_nodes=128),
        Parameter("theta", high=MAX_THETA, probability_scale=1 / MAX_THETA, min_nodes=64),
    )

    def probability(self, values: ParameterValues, observation: Sequence[Tensor]) -> Tensor:
        height, response = observation
        return 1 / (1 + math.e ** (-response * values["theta"] * (height - values["alpha"])))


def compare(responses: Responses) -> pd.DataFrame:
    """Return each participant's comparison of `parallel-boundaries` with `context-partitioned`."""
    columns = ["x", "y", "context", "response"]
    return compare_models(read_responses(responses), columns, _read_trial, _fit_models)


def _read_trial(row: cells.TableRow) -> Iterator[_CategoryTrial]:
    """Yield the row's trial, even without a response, because it counts toward where the diagonal is."""
    yield _CategoryTrial(
        x=row.read_number("x", required=True) or 0.0,
        y=row.read_number("y", required=True) or 0.0,
        context=row.read_keyword("context", _CONTEXTS, required=True) or 0,
        response=row.read_keyword("response", _CATEGORIES) or 0,
    )


def _fit_models(trials: list[_CategoryTrial]) -> dict[str, ResultRow]:
    # A context is 1 if upper and −1 if lower. A response is 0 if there was none.
    x, y, contexts, responses = zip(*trials, strict=True)
    above_diagonal = standardised(y, "y") - standardised(x, "x")
    heights_by_model = {
        "parallel-boundaries": np.abs(above_diagonal),
        "context-partitioned": above_diagonal * np.array(contexts),
    }
    fits = {}
    for model, heights in heights_by_model.items():
        answered = [
            (height, response) for height, response in zip(heights, responses, strict=True) if response
        ]
        fits[model] = fit_columns(CategoryBoundary(), answered)
    return fits
