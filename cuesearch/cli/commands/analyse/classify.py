"""`classify`: each participant's final classification."""

from functools import partial

import typer

from cuesearch.cli import options
from cuesearch.cli.options import ANALYSE, OutputFormat
from cuesearch.cli.terminal.output import progress, show
from cuesearch_modeling.data.read_options import ReadOptions

app = typer.Typer()


@app.command(rich_help_panel=ANALYSE)
def classify(
    data: options.DataArgument,
    reading: ReadOptions,
    by: options.ByOption = None,
    strategies: options.StrategiesOption = None,
    output: options.FormatOption = OutputFormat.TABLE,
) -> None:
    """Each participant's final classification."""
    from cuesearch.cli.terminal.readable import readable_classifications
    from cuesearch_modeling.data.study import load_study
    from cuesearch_modeling.results.classifications import classification_frame
    from cuesearch_shared.strategies.user_strategies import load_user_strategies

    study = load_study(data, reading)
    study = study.with_user_strategies(load_user_strategies(strategies)).split_by(by or ())
    frame = classification_frame(study, partial(progress, description="Classifying"))
    show(frame if output is OutputFormat.CSV else readable_classifications(frame), output)
