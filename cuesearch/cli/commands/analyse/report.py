"""`report`: a study in one HTML file."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from cuesearch.cli import options
from cuesearch.cli.terminal.output import show_notes
from cuesearch.terminal_messages import say
from cuesearch_modeling.data.read_options import ReadOptions
from cuesearch_shared.errors import CuesearchError
from cuesearch_shared.notes import caution

app = typer.Typer()


@app.command(rich_help_panel=options.ANALYSE)
def report(
    data: options.DataArgument,
    reading: ReadOptions,
    out: Annotated[Path, typer.Option(metavar="FILE", help="The HTML file to write.")] = Path("report.html"),
    within: options.WithinOption = None,
    between: options.BetweenOption = None,
    covariate: options.CovariateOption = None,
    formula: options.FormulaOption = None,
    model: Annotated[
        str | None,
        typer.Option(help="Also report the effects on the parameters of this model, such as stop:mixed."),
    ] = None,
    quick: Annotated[
        bool,
        typer.Option(
            "--quick",
            help="Leave out the slow model fits that need sampling, among them that of --model. The main "
            "results are the same.",
        ),
    ] = False,
    seed: options.SamplingSeedOption = 0,
    figures: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Also save each figure as a file in this folder.")
    ] = None,
    figure_format: Annotated[
        Literal["svg", "pdf"] | None,
        typer.Option(
            case_sensitive=False, help="The file format of the saved figures: svg or pdf.", show_default="svg"
        ),
    ] = None,
    figure_width: Annotated[
        float | None,
        typer.Option(
            metavar="MM",
            help="The width of the saved figures in millimetres, such as 85 for one column of a journal.",
            show_default="as on the screen",
        ),
    ] = None,
    greyscale: Annotated[
        bool,
        typer.Option("--greyscale", help="Draw the saved figures in greys and patterns, without colour."),
    ] = False,
    gamma: Annotated[
        float | None,
        typer.Option(
            help="Fix gamma at this value in the tables and figures that follow van Ravenzwaaij et al. "
            "(2014), who used 0.9999.",
            show_default="estimated",
        ),
    ] = None,
    strategies: options.StrategiesOption = None,
    priors: options.PriorsOption = None,
    among: options.AmongOption = None,
    without: options.WithoutOption = None,
) -> None:
    """Write a study's results to one HTML file, with figures and a draft of the methods section.

    The report says which strategies people used, and whether the factors changed that.

    If you name no factor, it takes the protocol's factors, or else the conditions.
    """
    from cuesearch.arguments import as_question
    from cuesearch_modeling.data.classifier_setup import load_setup
    from cuesearch_modeling.data.study import load_study
    from cuesearch_modeling.figures.files import FigureOptions
    from cuesearch_modeling.groups.progress import progress_bar
    from cuesearch_modeling.report.document import write_report
    from cuesearch_modeling.report.question import ReportRequest

    if (figure_format or figure_width is not None or greyscale) and not figures:
        raise CuesearchError(
            "--figure-format, --figure-width and --greyscale are for saved figures. Add --figures DIR."
        )
    figure_options = FigureOptions(figure_format or "svg", figure_width, greyscale)
    study = load_study(data, reading).with_setup(load_setup(strategies, priors, among, without))
    question = as_question(within or (), between or (), covariate or (), formula or "")
    request = ReportRequest(question, model or "", gamma, quick, seed)
    with progress_bar() as on_progress:
        failures = write_report(
            study,
            out,
            request,
            figures=figures,
            figure_options=figure_options,
            on_progress=on_progress,
        )
    notes = study.with_named_factors().notes if request.question else study.notes
    show_notes([*notes, *map(caution, failures)])
    say(f"Wrote {out}" + (f", and its figures to {figures}." if figures else "."))
