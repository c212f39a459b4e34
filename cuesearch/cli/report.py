"""`report`: a study in one HTML file."""

from functools import partial
from pathlib import Path
from typing import Annotated, Literal

import typer

from cuesearch.cli import options as shared
from cuesearch.cli.output import progress, say
from cuesearch_shared.errors import CuesearchError

app = typer.Typer()


@app.command(rich_help_panel=shared.ANALYSE)
def report(
    data: shared.DataArgument,
    out: Annotated[Path, typer.Option(metavar="FILE", help="The report.")] = Path("report.html"),
    figures: Annotated[Path | None, typer.Option(metavar="DIR", help="Also save each figure here.")] = None,
    figure_format: Annotated[
        Literal["svg", "pdf"] | None,
        typer.Option(case_sensitive=False, help="Of the saved figures.", show_default="svg"),
    ] = None,
    gamma: Annotated[
        float | None,
        typer.Option(help="Fix gamma in the 2014 paper's tables and figures.", show_default="estimated"),
    ] = None,
    weights: shared.WeightsOption = None,
    trials: shared.TrialsOption = None,
    cues: shared.CuesOption = None,
    stopping: shared.StoppingOption = None,
    strategies: shared.StrategiesOption = None,
) -> None:
    """Tables, figures and a methods paragraph, in one file that opens offline."""
    from cuesearch_modeling.data.study import load_study
    from cuesearch_modeling.report.document import write_report
    from cuesearch_shared.strategies.own import own_strategies

    if figure_format and not figures:
        raise CuesearchError("--figure-format needs a folder for the figures. Add --figures DIR.")
    study = load_study(data, cues=cues, stopping=stopping, weights=weights, trials=trials)
    study = study.classified_with(own_strategies(strategies))
    fitting = partial(progress, description="Fitting")
    write_report(
        study, out, gamma=gamma, figures=figures, figure_format=figure_format or "svg", progress=fitting
    )
    for note in study.notes:
        say(f"Note: {note}")
    say(f"Wrote {out}" + (f", and its figures to {figures}." if figures else "."))
