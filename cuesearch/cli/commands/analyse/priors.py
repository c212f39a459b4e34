"""`priors`: a lab's own priors, fitted to a pilot or an earlier study."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from cuesearch.cli import options
from cuesearch.cli.terminal.output import progress, show_conclusion, show_notes
from cuesearch.terminal_messages import say
from cuesearch_modeling.data.read_options import ReadOptions

app = typer.Typer()


@app.command(rich_help_panel=options.ANALYSE)
def priors(
    data: options.DataArgument,
    reading: ReadOptions,
    out: Annotated[Path, typer.Option(metavar="FILE", help="The JSON file to write the priors to.")],
    replace: Annotated[
        bool, typer.Option("--replace", help="Overwrite the file of --out if it exists.")
    ] = False,
    strategies: options.StrategiesOption = None,
    start: Annotated[
        Path | None,
        typer.Option(
            "--priors",
            metavar="FILE",
            help="Begin the fit from the priors in this file.",
            show_default="the built-in priors",
        ),
    ] = None,
    without: options.WithoutOption = None,
) -> None:
    """Fit the classification's priors to a pilot or an earlier study of yours.

    Give the file that it writes to --priors, when you classify other people.
    """
    from cuesearch_modeling.data.classifier_setup import load_setup
    from cuesearch_modeling.data.study import load_study
    from cuesearch_modeling.results.frames import frame_notes
    from cuesearch_modeling.results.user_priors import require_writable, write_user_priors

    require_writable(out, may_replace=replace)
    setup = load_setup(strategies, start, without=without)
    fitting = partial(progress, description="Fitting")
    changes = write_user_priors(load_study(data, reading), setup, data, out, fitting)
    show_notes(frame_notes(changes))
    show_conclusion(changes.attrs["summary"])
    say(f"Wrote {out}. Give it to --priors when you classify another sample of people.")
