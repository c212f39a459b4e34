"""Function learning: one line for each of two contexts, against one quadratic for both."""

import math
from collections.abc import Iterator

import numpy as np
import pandas as pd

from cuesearch_modeling.domains.comparison import Responses, compare_models, read_responses, standardised
from cuesearch_modeling.inference.posterior import Array
from cuesearch_modeling.models.fit import NotApplicableError
from cuesearch_modeling.results.frames import ResultRow
from cuesearch_shared.ids import loose_key
from cuesearch_shared.tables import cells

type Trial = tuple[str, float, float]  # context, stimulus, response


def regression(design: Array, responses: Array) -> ResultRow:
    """Zellner's (1986) g prior with g = n, worth one trial: coefficients ~ N(0, g·σ²·(X'X)⁻¹), p(σ²) = 1/σ².

    The prior on σ² is improper, so only differences between log evidences mean anything.
    """
    count = g = len(responses)
    coefficients, _, rank, _ = np.linalg.lstsq(design, responses)
    if rank < design.shape[1]:
        raise NotApplicableError("the models need three different stimuli, and two in each context")
    total, explained = float(responses @ responses), float(responses @ design @ coefficients)
    log_evidence = (
        math.lgamma(count / 2)
        - rank / 2 * math.log(1 + g)
        - count / 2 * math.log(math.pi * (total - g / (1 + g) * explained))
    )
    return {"log_evidence": log_evidence, "r_squared": explained / total}


def compare(responses: Responses) -> pd.DataFrame:
    return compare_models(read_responses(responses), ["context", "stimulus", "response"], _trial, _fit)


def _trial(row: cells.TableRow) -> Iterator[Trial]:
    context, stimulus = loose_key(row.name("context")), row.read_number("stimulus", required=True)
    if (response := row.read_number("response")) is not None and stimulus is not None:
        yield context, stimulus, response


def _fit(trials: list[Trial]) -> dict[str, ResultRow]:
    contexts, stimuli, responses = zip(*trials, strict=True)
    if len(set(contexts)) != 2:
        raise NotApplicableError(f"the models need two contexts, not {len(set(contexts))}")
    x, y = standardised(stimuli, "the stimulus"), standardised(responses, "the response")
    first = np.array([context == contexts[0] for context in contexts])
    return {
        "two-lines": regression(np.column_stack([first, first * x, ~first, ~first * x]), y),
        "quadratic": regression(np.vander(x, 3), y),
    }
