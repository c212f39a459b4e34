"""`fit`: named models, fitted to each participant."""

from enum import StrEnum
from functools import partial
from typing import Annotated

import typer

from cuesearch.cli import options
from cuesearch.cli.options import ANALYSE, OutputFormat
from cuesearch.cli.terminal.output import progress, show
from cuesearch_modeling.data.read_options import ReadOptions
from cuesearch_shared.errors import CuesearchError

app = typer.Typer()


class FitResult(StrEnum):
    """The tables that `--show` can name."""

    MODELS = "models"
    TRIALS = "trials"
    RANKS = "ranks"
    SENSITIVITY = "sensitivity"


@app.command(rich_help_panel=ANALYSE)
def fit(
    data: options.DataArgument,
    reading: ReadOptions,
    models: options.ModelsOption,
    by: options.ByOption = None,
    gamma: options.GammaOption = None,
    errors: options.ErrorsOption = "shared",
    share_prior: Annotated[
        str,
        typer.Option(
            help="What is expected beforehand of the shares of a toolbox's strategies (a Dirichlet prior). "
            "With 1, all shares are equally likely. A smaller number expects people to keep to one strategy, "
            "and a larger one expects an even mixture. You can give a number for each strategy, as in 1,4."
        ),
    ] = "1",
    strategies: options.StrategiesOption = None,
    check: Annotated[
        bool,
        typer.Option(
            "--check",
            help="Also check whether each model could have produced the person's choices (a posterior "
            "predictive check).",
        ),
    ] = False,
    result: Annotated[
        FitResult,
        typer.Option(
            "--show",
            case_sensitive=False,
            help='The table to show: "models" compares the models, "trials" has the probable strategy on '
            'each trial, "ranks" has the order in which the person ranks the cues, and "sensitivity" '
            "repeats the comparison under other priors.",
        ),
    ] = FitResult.MODELS,
    output: options.FormatOption = OutputFormat.TABLE,
) -> None:
    """Fit models to each participant, and count how many people each model describes best."""
    from cuesearch.cli.terminal.fit_output import show_fits, show_sensitivity
    from cuesearch_modeling.data.study import load_study
    from cuesearch_modeling.models.catalog import ModelOptions
    from cuesearch_modeling.models.toolbox import ErrorModel
    from cuesearch_modeling.results import fits
    from cuesearch_modeling.results.trial_classes import trial_classes_frame
    from cuesearch_shared.strategies.strategy import tidy_name
    from cuesearch_shared.strategies.user_strategies import load_user_strategies

    if share_prior.strip().startswith("0,"):
        raise CuesearchError("In --share-prior a comma separates the strategies. Write a half as 0.5.")
    try:
        prior = tuple(map(float, share_prior.split(",")))
    except ValueError:
        raise CuesearchError("--share-prior takes numbers with commas between them, such as 1,4.") from None
    model_options = ModelOptions(
        gamma, ErrorModel(errors), prior, load_user_strategies(strategies).strategies
    )
    study = load_study(data, reading).split_by(by or ())
    fitting = partial(progress, description="Fitting")
    if result in (FitResult.TRIALS, FitResult.RANKS) and len(models) > 1:
        raise CuesearchError(f"--show {result} takes one model.")
    match result:
        case FitResult.MODELS:
            frame = fits.fit_frame(study, models, model_options, check=check, progress=fitting)
        case FitResult.TRIALS:
            frame = trial_classes_frame(study, tidy_name(models[0]), gamma, fitting)
        case FitResult.RANKS:
            frame = fits.cue_ranks_frame(study, models[0], model_options)
        case FitResult.SENSITIVITY:
            frame = fits.sensitivity_frame(study, models, model_options, fitting)
    if output is OutputFormat.TABLE and result is FitResult.MODELS:
        show_fits(frame, study)
    elif output is OutputFormat.TABLE and result is FitResult.SENSITIVITY:
        show_sensitivity(frame)
    else:
        show(frame, output)
