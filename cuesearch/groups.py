"""Results for groups, and effects. docs/results/groups.md and docs/results/effects.md have examples."""

from collections.abc import Sequence
from typing import Unpack

from cuesearch.arguments import DataSource, ReadKeywords, as_enum_member, as_names, as_question, as_study
from cuesearch_modeling.effects.on_parameters.analysis import ModelEffects, analyse_effects
from cuesearch_modeling.groups.analysis import GroupAnalysis, analyse_groups
from cuesearch_modeling.groups.fit import FitMethod
from cuesearch_modeling.groups.progress import progress_bar
from cuesearch_modeling.models.catalog import ModelOptions
from cuesearch_modeling.models.toolbox import ErrorModel
from cuesearch_shared.strategies.user_strategies import StrategySource, load_user_strategies


def group(
    data: DataSource,
    models: str | Sequence[str],
    *,
    within: str | Sequence[str] = (),
    between: str | Sequence[str] = (),
    covariates: str | Sequence[str] = (),
    formula: str = "",
    gamma: float | None = None,
    errors: str = "shared",
    strategies: StrategySource = None,
    method: str = "auto",
    seed: int = 0,
    progress: bool = True,
    **reading: Unpack[ReadKeywords],
) -> GroupAnalysis | ModelEffects:
    """Fit hierarchical models to each condition, or find the effects of factors on their parameters.

    The result has three frames. `table` compares the models, `differences` compares the conditions, and
    `shares` has the share of people who follow each model. If you name a factor, a covariate or a formula, it
    has the frames `effects` and `levels` instead. Its method `arviz(model)` returns a model's posterior draws
    for ArviZ, and `save(path)` writes them to a netCDF file.

    Args:
        data: A session's log, a folder of logs, a trials table, an export, or a study from `load`.
        models: The name of a model or a list of several, as for `fit`.
        within, between: The names of factors that vary within and between participants. Write "NAME=LEVEL" to
            make that level the reference level.
        covariates: The names of columns of numbers, such as "age".
        formula: Factors and covariates with their interactions, such as "condition * block".
        gamma, errors, strategies: The settings of the models, as for `fit`.
        method: With "auto", a model with up to two parameters for each person is integrated numerically, and
            a larger one is sampled with PyMC. With "pymc", all are sampled.
        seed: The seed of the random numbers. The same seed gives the same results.
        progress: Whether to show a progress bar while sampling.
        reading: Any keywords of `load`, such as `participants` or `min_trials`.

    Columns:
        <parameter>: The median person's value of each parameter, such as `gamma`.
        <parameter>_sigma: How much people differ in that parameter, as a standard deviation on the probit
            scale.
        log_evidence, probability: How well the model predicted the group's data, and its probability among
            the models that explain the same data.
        elpd_loo: For sampled models, how well each trial is predicted from all the others. Higher is better.
        elpd_diff, elpd_diff_se: This model's `elpd_loo` minus the best model's, and the standard error of
            that difference.
        share: With `--show shares`, the estimated share of the people who follow this model.
        parameter, difference, minus: With `--show differences`, a parameter's value in `condition` minus its
            value in the condition that `minus` names.
        term, effect, scale: With `--show effects`, what is compared, the size of the effect on the parameter,
            and the scale of that size, which is `probit`. For the shares of three strategies or more it is
            `log-ratio`, the logarithm of a ratio of shares.
        rate: With `--show levels`, the median person's value of the parameter at one level.
        effect_least, effect_most: The lowest and the highest effect, depending on what people did on the
            trials that timed out or are missing from a table. If they are filled, report this range in place
            of `effect`, which supposes that losing a trial has nothing to do with strategy. `difference`,
            `rate` and the parameters have such columns too.
        probability_above_0: The probability that a difference or an effect is positive and not negative. It
            is not the probability that there is an effect.
        method: Whether the fit was calculated directly (by numerical integration) or sampled.
        log_evidence_error, r_hat, ess, divergences: Technical checks, which cuesearch judges for you. They
            are the numerical error of `log_evidence` or, for a sampled fit, the largest R-hat, the smallest
            effective sample size and the number of divergent draws.
        problem: Why a fit has no estimates, if it failed those checks or does not apply.

    Example:
        >>> result = cuesearch.group("group", ["ttb", "guess"], progress=False)
        >>> result.table.set_index("model")["probability"].idxmax()
        'ttb'
    """
    options = ModelOptions(
        gamma, as_enum_member(ErrorModel, errors), strategies=load_user_strategies(strategies).strategies
    )
    study = as_study(data, reading)
    names = as_names(models)
    fit_method = as_enum_member(FitMethod, method)
    question = as_question(within, between, covariates, formula)
    with progress_bar(shown=progress) as on_progress:
        if question:
            return analyse_effects(study, names, question, options, seed=seed, watch=on_progress)
        return analyse_groups(study, names, options, method=fit_method, seed=seed, on_progress=on_progress)
