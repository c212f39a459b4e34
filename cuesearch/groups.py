"""Results for each condition's group. docs/groups.md has examples."""

from collections.abc import Sequence

from cuesearch.arguments import Data, as_member, as_names, as_study
from cuesearch_modeling.groups.analysis import GroupAnalysis, analyse_groups
from cuesearch_modeling.groups.fit import Method
from cuesearch_modeling.models.catalog import Options
from cuesearch_modeling.models.toolbox import Errors
from cuesearch_shared.strategies.own import Given, own_strategies


def group(
    data: Data,
    models: str | Sequence[str],
    *,
    gamma: float | None = None,
    errors: str = "shared",
    strategies: Given = None,
    method: str = "auto",
    seed: int = 0,
    progress: bool = True,
) -> GroupAnalysis:
    """Hierarchical fits. The result has the frames `table`, `differences` and `shares`, and the methods
    `arviz(model)` and `save(path)`.

    Args:
        gamma, errors, strategies: as for `fit`.
        method: "auto" is quadrature for up to two rates a person and PyMC for more; "pymc" always samples.
        seed: for whatever is sampled.
        progress: shows the sampler's progress bar.
    """
    options = Options(gamma, as_member(Errors, errors), strategies=own_strategies(strategies).strategies)
    return analyse_groups(
        as_study(data),
        as_names(models),
        options,
        method=as_member(Method, method),
        seed=seed,
        progress=progress,
    )
