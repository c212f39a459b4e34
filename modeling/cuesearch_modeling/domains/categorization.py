"""Categorization, after Appendix A of the 2013 paper: two parallel boundaries, or one for each context.

With x and y standardised, category B lies in a band along y = x, and A on both sides of it. Mirroring an
item in that diagonal turns the lower boundary into the upper one, y = x + alpha.
"""

import math
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pandas as pd

from cuesearch_modeling.domains.comparison import (
    Responses,
    compare_models,
    fit_columns,
    read_responses,
    standardised,
)
from cuesearch_modeling.inference.likelihood import Likelihood, Tensor
from cuesearch_modeling.inference.posterior import Parameter
from cuesearch_modeling.results.frames import ResultRow
from cuesearch_shared.tables import cells

# The paper gives no priors. Its true boundary is at 0.93, and at theta = 20 a boundary is all but sharp.
MAX_ALPHA = 3.0
MAX_THETA = 20.0

_CONTEXTS = {"upper": 1, "lower": -1}
_CATEGORIES = {"a": 1, "b": -1}

type Trial = tuple[float, float, int, int]  # x, y, context, response


class CategoryBoundary(Likelihood):
    """An observation is y − x after any mirroring, and the response: 1 for A and -1 for B."""

    # The likelihood is no polynomial, so no number of nodes is exact.
    parameters = (
        Parameter("alpha", high=MAX_ALPHA, probability_scale=1 / MAX_ALPHA, min_nodes=128),
        Parameter("theta", high=MAX_THETA, probability_scale=1 / MAX_THETA, min_nodes=64),
    )

    def probability(self, rates: Mapping[str, Tensor], observation: Sequence[Tensor]) -> Tensor:
        height, response = observation
        return 1 / (1 + math.e ** (-response * rates["theta"] * (height - rates["alpha"])))


def compare(responses: Responses) -> pd.DataFrame:
    return compare_models(read_responses(responses), ["x", "y", "context", "response"], _trial, _fit)


def _trial(row: cells.TableRow) -> Iterator[Trial]:
    """A trial without a response stays, as 0, because it counts toward where the diagonal is."""
    x, y = (row.read_number(column, required=True) or 0.0 for column in "xy")
    yield (
        x,
        y,
        row.read_keyword("context", _CONTEXTS, required=True) or 0,
        row.read_keyword("response", _CATEGORIES) or 0,
    )


def _fit(trials: list[Trial]) -> dict[str, ResultRow]:
    x, y, contexts, responses = zip(*trials, strict=True)
    height = standardised(y, "y") - standardised(x, "x")
    mirrored = {"parallel-boundaries": np.abs(height), "context-partitioned": height * np.array(contexts)}
    return {
        model: fit_columns(
            CategoryBoundary(), [pair for pair in zip(heights, responses, strict=True) if pair[1]]
        )
        for model, heights in mirrored.items()
    }
