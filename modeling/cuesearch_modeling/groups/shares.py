"""The share of people who use each strategy.

Each person belongs to one latent class for the whole session, and the classes' shares have a uniform
Dirichlet prior. That is a toolbox whose trials are people, with their evidences for likelihoods.
"""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike

from cuesearch_modeling.inference.likelihood import PosteriorUpdater
from cuesearch_modeling.inference.posterior import Array
from cuesearch_modeling.inference.sampling import SampledPosterior, marginal_from_draws
from cuesearch_modeling.models.toolbox import ToolMixture
from cuesearch_shared.wire.classification import ParameterEstimate

_MAX_GRID_CLASSES = 4
_FLOOR = 1e-15
_SAME_LOG_EVIDENCE = 1e-4


def inseparable_models(names: Sequence[str], log_evidence: ArrayLike) -> list[str]:
    """The models that explain each person exactly as another does, so that only the prior divides them."""
    columns = dict(zip(names, np.asarray(log_evidence, dtype=float).T, strict=True))
    return [
        name
        for name, own in columns.items()
        if any(np.abs(own - columns[other]).max() < _SAME_LOG_EVIDENCE for other in names if other != name)
    ]


def people_shares(names: Sequence[str], log_evidence: ArrayLike) -> dict[str, ParameterEstimate]:
    """`log_evidence` has shape (person, name). A constant added to a person's row changes nothing."""
    if len(names) == 1:
        return {names[0]: ParameterEstimate(1.0, 1.0, 1.0)}
    logs = np.asarray(log_evidence, dtype=float).reshape(-1, len(names))
    evidence = np.maximum(np.exp(logs - logs.max(axis=1, keepdims=True)), _FLOOR)
    classes = ToolMixture([str(place) for place in range(len(names))], gamma=1.0)
    if len(names) <= _MAX_GRID_CLASSES:
        people = [tuple(row) for row in evidence.tolist()]
        return {
            name: PosteriorUpdater(classes.with_first_tool(lead), people)
            .posterior()
            .estimates()[classes.share_name(lead)]
            for lead, name in enumerate(names)
        }
    by_class = evidence.T.astype(np.float32)

    def log_likelihood(rates: Mapping[str, Array]) -> Array:
        # Single precision is far finer than the sampling error, and several times faster.
        each = np.maximum(np.hstack(classes.shares(rates)), _FLOOR).astype(np.float32) @ by_class
        total: Array = np.log(each, out=each).sum(axis=1).astype(float)
        return total

    sticks = [rate for rate in classes.parameters if not rate.is_fixed]
    shares = classes.shares(SampledPosterior(sticks, log_likelihood).particles)
    return {name: marginal_from_draws(share).estimate() for name, share in zip(names, shares, strict=True)}
