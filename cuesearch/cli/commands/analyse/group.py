"""`group`: hierarchical fits of each condition's group, and effects."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from cuesearch.cli import options
from cuesearch.cli.options import ANALYSE, OutputFormat
from cuesearch.cli.terminal.output import show, show_conclusion, show_notes
from cuesearch.terminal_messages import say
from cuesearch_modeling.data.read_options import ReadOptions
from cuesearch_shared.errors import CuesearchError
from cuesearch_shared.notes import explanation

if TYPE_CHECKING:
    import pandas as pd

    from cuesearch_modeling.effects.on_parameters.analysis import ModelEffects
    from cuesearch_modeling.groups.analysis import GroupAnalysis

app = typer.Typer()


class GroupResult(StrEnum):
    """The tables that `--show` can name."""

    MODELS = "models"
    DIFFERENCES = "differences"
    SHARES = "shares"
    EFFECTS = "effects"
    LEVELS = "levels"


_GROUP_RESULTS = [GroupResult.MODELS, GroupResult.DIFFERENCES, GroupResult.SHARES]
_EFFECT_RESULTS = [GroupResult.EFFECTS, GroupResult.LEVELS]
_ESTIMATE_COLUMNS_AND_TITLES = {
    GroupResult.DIFFERENCES: ("difference", "Differences between conditions"),
    GroupResult.EFFECTS: ("effect", "Effects, on the probit scale unless another is named"),
    GroupResult.LEVELS: ("rate", "The median person's parameters at each level"),
}
_WHY_EMPTY = {
    GroupResult.DIFFERENCES: "A difference needs two conditions in which a parameter was estimated.",
    GroupResult.SHARES: "Shares of people need at least two models that explain the same data.",
    GroupResult.EFFECTS: "No model has a parameter that could change.",
    GroupResult.LEVELS: "No model has a parameter that could change.",
}


@app.command(rich_help_panel=ANALYSE)
def group(
    data: options.DataArgument,
    reading: ReadOptions,
    models: options.ModelsOption,
    within: options.WithinOption = None,
    between: options.BetweenOption = None,
    covariate: options.CovariateOption = None,
    formula: options.FormulaOption = None,
    gamma: options.GammaOption = None,
    errors: options.ErrorsOption = "shared",
    strategies: options.StrategiesOption = None,
    method: Annotated[
        Literal["auto", "pymc"],
        typer.Option(
            help="How to compute the fits. With auto, a model with up to two parameters for each person "
            "is calculated directly, and a larger one is fitted by sampling, which is slower. With pymc, all "
            "are sampled."
        ),
    ] = "auto",
    seed: options.SamplingSeedOption = 0,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE.nc",
            dir_okay=False,
            help="Save the fit in this netCDF file. You need it only to examine the fit in Python.",
        ),
    ] = None,
    result: Annotated[
        GroupResult | None,
        typer.Option(
            "--show",
            case_sensitive=False,
            help='The table to show: "models" compares the models, "differences" compares the conditions, '
            'and "shares" has the share of people who follow each model. If you name a factor, a '
            'covariate or a formula, the tables are "effects" and "levels".',
            show_default="all tables or, as CSV, the first",
        ),
    ] = None,
    output: options.FormatOption = OutputFormat.TABLE,
) -> None:
    """Fit hierarchical models to each condition, or find the effects of factors on their parameters.

    It takes the models of `cuesearch fit`, and also clicks:search-and-stop and clicks:search-only.
    """
    from cuesearch.arguments import as_question
    from cuesearch.cli.terminal.group_conclusions import conclude_effects, conclude_groups
    from cuesearch_modeling.data.study import load_study
    from cuesearch_modeling.effects.on_parameters.analysis import analyse_effects
    from cuesearch_modeling.groups.analysis import GroupAnalysis, analyse_groups
    from cuesearch_modeling.groups.fit import FitMethod
    from cuesearch_modeling.groups.progress import progress_bar
    from cuesearch_modeling.models.catalog import ModelOptions
    from cuesearch_modeling.models.toolbox import ErrorModel
    from cuesearch_shared.strategies.user_strategies import load_user_strategies

    if out and (out.suffix.lower() != ".nc" or not out.parent.is_dir()):
        raise CuesearchError(f"--out takes a file that ends in .nc, in a folder that exists, and not {out}.")
    question = as_question(within or (), between or (), covariate or (), formula or "")
    available = _EFFECT_RESULTS if question else _GROUP_RESULTS
    if result and result not in available:
        needs = "takes none of" if question else "needs one of"
        raise CuesearchError(f"--show {result} {needs} --within, --between, --covariate and --formula.")
    model_options = ModelOptions(
        gamma, ErrorModel(errors), strategies=load_user_strategies(strategies).strategies
    )
    study = load_study(data, reading)
    with progress_bar() as on_progress:
        analysis = (
            analyse_effects(study, models, question, model_options, seed=seed, watch=on_progress)
            if question
            else analyse_groups(
                study, models, model_options, method=FitMethod(method), seed=seed, on_progress=on_progress
            )
        )
    # The shares of people, the last of a group's tables, may have rows even if no group was fitted.
    if not analysis.fits and _result_frame(analysis, available[-1], required=False).empty:
        raise CuesearchError("\n".join(["No model could be fitted.", *analysis.notes]))
    if output is OutputFormat.CSV:
        show(_result_frame(analysis, result or available[0], required=True), output)
    else:
        _show_readable(
            {
                name: _result_frame(analysis, name, required=bool(result))
                for name in ([result] if result else available)
            }
        )
    if out:
        analysis.save(out)
        say(f"Saved {out}.")
    if output is OutputFormat.TABLE:
        show_conclusion(
            conclude_groups(analysis) if isinstance(analysis, GroupAnalysis) else conclude_effects(analysis)
        )
    if any(fit.problem for fit in analysis.fits.values()):
        fewer = "fewer parameters or terms" if question else "fewer parameters"
        raise CuesearchError(f"Not every fit converged. Try another --seed, {fewer}, or --gamma.")


def _result_frame(
    analysis: "GroupAnalysis | ModelEffects", result: GroupResult, *, required: bool
) -> "pd.DataFrame":
    """Return one of an analysis's tables. If it is `required` and empty, refuse with the reason."""
    frame: pd.DataFrame = getattr(analysis, "table" if result is GroupResult.MODELS else result)
    if required and frame.empty:
        raise CuesearchError("\n".join([_WHY_EMPTY[result], *analysis.notes]))
    return frame


def _show_readable(frames: dict[GroupResult, "pd.DataFrame"]) -> None:
    """Print the main columns of each table that has rows, and then the notes."""
    from cuesearch.cli.terminal import group_output
    from cuesearch.cli.terminal.readable import CSV_HINT
    from cuesearch_modeling.results.frames import frame_notes

    notes: list[str] = []
    for result, frame in frames.items():
        notes += frame_notes(frame)
        if frame.empty:
            continue
        notes += group_output.column_notes(frame)
        if result is GroupResult.MODELS:
            group_output.show_models(frame)
        elif result is GroupResult.SHARES:
            group_output.show_shares(frame)
        else:
            group_output.show_estimates(frame, *_ESTIMATE_COLUMNS_AND_TITLES[result])
    show_notes([*notes, explanation("Estimates are posterior means with 95% intervals."), CSV_HINT])
