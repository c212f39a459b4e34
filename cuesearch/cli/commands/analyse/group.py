"""`group`: hierarchical fits of each condition's group, and effects."""

import math
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from cuesearch.cli import options
from cuesearch.cli.options import ANALYSE, OutputFormat
from cuesearch.cli.terminal.output import show
from cuesearch.terminal_messages import say
from cuesearch_modeling.data.read_options import ReadOptions
from cuesearch_shared.errors import CuesearchError
from cuesearch_shared.protocol.labels import CANNOT_TELL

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


_TITLES = {
    GroupResult.MODELS: "Models, with the group's centre for each parameter",
    GroupResult.DIFFERENCES: "Differences between conditions",
    GroupResult.SHARES: "Share of the people who follow each model",
    GroupResult.EFFECTS: "Effects, on the probit scale unless another is named",
    GroupResult.LEVELS: "The median person's rates at each level",
}
_GROUP_RESULTS = [GroupResult.MODELS, GroupResult.DIFFERENCES, GroupResult.SHARES]
_EFFECT_RESULTS = [GroupResult.EFFECTS, GroupResult.LEVELS]
_ESTIMATE_COLUMNS = {
    GroupResult.DIFFERENCES: "difference",
    GroupResult.SHARES: "share",
    GroupResult.EFFECTS: "effect",
    GroupResult.LEVELS: "rate",
}
_WHY_EMPTY = {
    GroupResult.DIFFERENCES: "A difference needs two conditions in which a parameter was estimated.",
    GroupResult.SHARES: "Shares of people need at least two models that explain the same data.",
    GroupResult.EFFECTS: "No model has a rate that could change.",
    GroupResult.LEVELS: "No model has a rate that could change.",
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
        typer.Option(help="auto: quadrature for up to two rates a person, and PyMC for more."),
    ] = "auto",
    seed: Annotated[int, typer.Option(min=0, help="For whatever is sampled.")] = 0,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE.nc", dir_okay=False, help="Save ArviZ data as netCDF.")
    ] = None,
    result: Annotated[
        GroupResult | None,
        typer.Option(
            "--show",
            case_sensitive=False,
            help="The models, differences between conditions, or shares of people. With a factor, a "
            "covariate or a formula: their effects, or the rates at their levels.",
            show_default="all that apply, or the first as CSV",
        ),
    ] = None,
    output: options.FormatOption = OutputFormat.TABLE,
) -> None:
    """Compare models in each condition's group, or find the effects of factors and covariates.

    It takes the models of fit, and clicks:search-and-stop and clicks:search-only.
    """
    from cuesearch_modeling.data.study import load_study
    from cuesearch_modeling.effects.on_parameters.analysis import analyse_effects
    from cuesearch_modeling.effects.question import EffectsQuestion
    from cuesearch_modeling.groups.analysis import analyse_groups
    from cuesearch_modeling.groups.fit import FitMethod
    from cuesearch_modeling.groups.progress import progress_bar
    from cuesearch_modeling.models.catalog import ModelOptions
    from cuesearch_modeling.models.toolbox import ErrorModel
    from cuesearch_shared.strategies.user_strategies import load_user_strategies

    if out and (out.suffix.lower() != ".nc" or not out.parent.is_dir()):
        raise CuesearchError(f"--out takes a file that ends in .nc, in a folder that exists, and not {out}.")
    question = EffectsQuestion(
        tuple(within or ()), tuple(between or ()), tuple(covariate or ()), formula or ""
    )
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
    if any(fit.problem for fit in analysis.fits.values()):
        fewer = "fewer rates or terms" if question else "fewer rates"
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
    """Print the main columns of each table that has rows, and then every note once."""
    for result, frame in frames.items():
        if not frame.empty:
            short = _readable_frame(result, frame)
            short.attrs = {}
            show(short, OutputFormat.TABLE, title=_TITLES[result])
    for note in dict.fromkeys(note for frame in frames.values() for note in frame.attrs["notes"]):
        say(f"Note: {note}")
    say("Note: Posterior means with 95% intervals. --format csv gives every column.")


def _readable_frame(result: GroupResult, frame: "pd.DataFrame") -> "pd.DataFrame":
    """Return a table's main columns, with each estimate and its interval in one column."""
    if result is GroupResult.MODELS:
        compared = frame.filter(regex="^(condition|model|people|log_evidence|probability|elpd_.*)$")
        return compared.dropna(axis=1, how="all").assign(parameters=frame.apply(_parameter_lines, axis=1))
    estimate = _ESTIMATE_COLUMNS[result]
    # The columns before the estimate say what a row is about. Index -1 is the estimate's place.
    columns = [*frame.columns[: list(frame).index(estimate) + 1]]
    if result is GroupResult.EFFECTS:
        columns.insert(-1, "minus")
        if set(frame["scale"]) != {"probit"}:
            columns.insert(-1, "scale")
    if result in (GroupResult.EFFECTS, GroupResult.DIFFERENCES):
        columns.append("probability_above_0")
    return frame[columns].assign(**{estimate: frame.apply(_estimate_with_interval, axis=1, args=(estimate,))})


def _parameter_lines(row: "pd.Series[Any]") -> str:
    """Return a line for each of a model's parameters, or why the fit failed."""
    filled = row.dropna()
    if "problem" in filled:
        return str(filled["problem"]).partition(":")[0]
    # A parameter is a column with an interval. The spreads, `_sigma`, are left out.
    names = [
        str(name) for name in filled.index if f"{name}_low" in filled and not str(name).endswith("_sigma")
    ]
    lines = [f"{name} {_estimate_with_interval(row, name)}" for name in names]
    lines += [f"{name} {CANNOT_TELL}" for name in filled.get("cannot_tell", "").split(";") if name]
    if "r_hat" in filled:
        lines.append(
            f"(R-hat {row['r_hat']:.3f}, ESS {row['ess']:.0f}, {row['divergences']:.0f} divergences)"
        )
    return "\n".join(lines)


def _estimate_with_interval(row: "pd.Series[Any]", name: str) -> str:
    """Return a row's estimate as "0.50 [0.40, 0.60]", or why there is none."""
    if math.isnan(row[name]):
        return "did not converge" if isinstance(row.get("problem"), str) else CANNOT_TELL
    return f"{row[name]:.2f} [{row[f'{name}_low']:.2f}, {row[f'{name}_high']:.2f}]"
