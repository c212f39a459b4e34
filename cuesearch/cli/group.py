"""`group`: hierarchical fits of each condition's group."""

import math
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from cuesearch.cli import options as shared
from cuesearch.cli.options import ANALYSE, Format
from cuesearch.cli.output import say, show
from cuesearch_shared.classification import CANNOT_TELL
from cuesearch_shared.errors import CuesearchError

if TYPE_CHECKING:
    import pandas as pd

    from cuesearch_modeling.groups.analysis import GroupAnalysis

app = typer.Typer()


class GroupResult(StrEnum):
    MODELS = "models"
    DIFFERENCES = "differences"
    SHARES = "shares"


_TITLES = {
    GroupResult.MODELS: "Models, with the group's centre for each parameter",
    GroupResult.DIFFERENCES: "Differences between conditions",
    GroupResult.SHARES: "Share of the people who follow each model",
}
_EMPTY = {
    GroupResult.DIFFERENCES: "A difference needs two conditions in which a parameter was estimated.",
    GroupResult.SHARES: "Shares of people need at least two models that explain the same data.",
}


@app.command(rich_help_panel=ANALYSE)
def group(
    data: shared.DataArgument,
    models: shared.ModelsOption,
    gamma: shared.GammaOption = None,
    weights: shared.WeightsOption = None,
    trials: shared.TrialsOption = None,
    cues: shared.CuesOption = None,
    stopping: shared.StoppingOption = None,
    errors: shared.ErrorsOption = "shared",
    strategies: shared.StrategiesOption = None,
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
            help="The models; differences between conditions; or the share of people who follow each model.",
            show_default="all three, or the models as CSV",
        ),
    ] = None,
    output: shared.FormatOption = Format.TABLE,
) -> None:
    """Posteriors and model comparison for each condition's group.

    It takes the models of fit, and clicks:search-and-stop and clicks:search-only.
    """
    from cuesearch_modeling.data.study import load_study
    from cuesearch_modeling.groups.analysis import analyse_groups
    from cuesearch_modeling.groups.fit import Method
    from cuesearch_modeling.models.catalog import Options
    from cuesearch_modeling.models.toolbox import Errors
    from cuesearch_shared.strategies.own import own_strategies

    if out and (out.suffix.lower() != ".nc" or not out.parent.is_dir()):
        raise CuesearchError(f"--out takes a file that ends in .nc, in a folder that exists, and not {out}.")
    options = Options(gamma, Errors(errors), strategies=own_strategies(strategies).strategies)
    study = load_study(data, cues=cues, stopping=stopping, weights=weights, trials=trials)
    analysis = analyse_groups(study, models, options, method=Method(method), seed=seed, progress=True)
    if not analysis.fits and analysis.shares.empty:
        raise CuesearchError("\n".join(["No model could be fitted.", *analysis.notes]))
    if output is Format.CSV:
        show(_frame(analysis, result or GroupResult.MODELS, required=True), output)
    else:
        _show_readable(analysis, result)
    if out:
        analysis.save(out)
        say(f"Saved {out}.")
    if any(fit.problem for fit in analysis.fits.values()):
        raise CuesearchError("Not every fit converged. Try another --seed, fewer rates, or --gamma.")


def _frame(analysis: "GroupAnalysis", result: GroupResult, *, required: bool) -> "pd.DataFrame":
    if result is GroupResult.MODELS:
        return analysis.table
    frame = analysis.shares if result is GroupResult.SHARES else analysis.differences
    if required and frame.empty:
        raise CuesearchError("\n".join([_EMPTY[result], *analysis.notes]))
    return frame


def _show_readable(analysis: "GroupAnalysis", only: GroupResult | None) -> None:
    notes: list[str] = []
    for result in [only] if only else GroupResult:
        frame = _frame(analysis, result, required=bool(only))
        notes += frame.attrs["notes"]
        if frame.empty:
            continue
        if result is GroupResult.MODELS:
            compared = frame.filter(regex="^(condition|model|people|log_evidence|probability|elpd_.*)$")
            short = compared.dropna(axis=1, how="all").assign(parameters=frame.apply(_parameters, axis=1))
        else:
            estimate = "share" if result is GroupResult.SHARES else "difference"
            short = frame.drop(columns=[f"{estimate}_low", f"{estimate}_high"])
            short[estimate] = frame.apply(_interval, axis=1, args=(estimate,))
        short.attrs = {}
        show(short, Format.TABLE, title=_TITLES[result])
    for note in [
        *dict.fromkeys(notes),
        "Posterior means with 95% intervals. --format csv gives every column.",
    ]:
        say(f"Note: {note}")


def _parameters(row: "pd.Series[Any]") -> str:
    known = row.dropna()
    if "problem" in known:
        return str(known["problem"]).partition(":")[0]
    names = [str(name) for name in known.index if f"{name}_low" in known and not str(name).endswith("_sigma")]
    lines = [f"{name} {_interval(row, name)}" for name in names]
    lines += [f"{name} {CANNOT_TELL}" for name in known.get("cannot_tell", "").split(";") if name]
    if "r_hat" in known:
        lines.append(
            f"(R-hat {row['r_hat']:.3f}, ESS {row['ess']:.0f}, {row['divergences']:.0f} divergences)"
        )
    return "\n".join(lines)


def _interval(row: "pd.Series[Any]", name: str) -> str:
    if math.isnan(row[name]):
        return CANNOT_TELL
    return f"{row[name]:.2f} [{row[f'{name}_low']:.2f}, {row[f'{name}_high']:.2f}]"
