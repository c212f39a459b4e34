"""Function learning: one line for each of two contexts, against one quadratic for both."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from cuesearch_modeling.domains.comparison import Responses, compare_models, read_responses, standardised
from cuesearch_modeling.models.fit import NotApplicableError
from cuesearch_modeling.results.frames import ResultRow
from cuesearch_shared.ids import loose_key
from cuesearch_shared.strategies.cue_arrays import Array
from cuesearch_shared.tables import cells


class _FunctionTrial(NamedTuple):
    context: str
    stimulus: float
    response: float


def compare(responses: Responses) -> pd.DataFrame:
    """Return each participant's comparison of `two-lines` with `quadratic`."""
    columns = ["context", "stimulus", "response"]
    return compare_models(read_responses(responses), columns, _read_trial, _fit_models)


def _read_trial(row: cells.TableRow) -> Iterator[_FunctionTrial]:
    """Yield the row's trial, unless it has no response."""
    context = loose_key(row.name("context"))
    stimulus = row.read_number("stimulus", required=True)
    response = row.read_number("response")
    if stimulus is not None and response is not None:
        yield _FunctionTrial(context, stimulus, response)


def _fit_models(trials: list[_FunctionTrial]) -> dict[str, ResultRow]:
    contexts, stimuli, responses = zip(*trials, strict=True)
    if len(set(contexts)) != 2:
        raise NotApplicableError(f"the models need two contexts, not {len(set(contexts))}")
    x, y = standardised(stimuli, "the stimulus"), standardised(responses, "the response")
    in_first = np.array([context == contexts[0] for context in contexts])
    in_second = ~in_first
    two_lines = np.column_stack([in_first, in_first * x, in_second, in_second * x])  # intercepts and slopes
    quadratic = np.vander(x, 3)  # the columns x², x and 1
    return {"two-lines": regression_columns(two_lines, y), "quadratic": regression_columns(quadratic, y)}


def regression_columns(design_matrix: Array, responses: Array) -> ResultRow:
    """Return the `log_evidence` and `r_squared` of a linear regression on X, shape (trial, coefficient).

    The prior is Zellner's (1986) g prior with g = n, which is worth one trial: coefficients ~
    N(0, g·σ²·(X'X)⁻¹), and p(σ²) = 1/σ². That last is improper, so only differences between log evidences
    mean anything.
    """
    n_trials = g = len(responses)
    coefficients, _, rank, _ = np.linalg.lstsq(design_matrix, responses)
    if rank < design_matrix.shape[1]:
        raise NotApplicableError("the models need three different stimuli, and two in each context")
    total_squares = float(responses @ responses)
    explained_squares = float(responses @ design_matrix @ coefficients)
    log_evidence = (
        math.lgamma(n_trials / 2)
        - rank / 2 * math.log(1 + g)
        - n_trials / 2 * math.log(math.pi * (total_squares - g / (1 + g) * explained_squares))
    )
    return {"log_evidence": log_evidence, "r_squared": explained_squares / total_squares}
