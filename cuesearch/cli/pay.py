"""`pay`: what each session has earned."""

from pathlib import Path
from typing import Annotated

import typer

from cuesearch.cli import options
from cuesearch.cli.options import Format
from cuesearch.cli.output import show
from cuesearch_shared.errors import CuesearchError

app = typer.Typer()


@app.command(rich_help_panel=options.RUN)
def pay(
    data: Annotated[
        Path, typer.Argument(metavar="DATA", help="A session log, or a folder of logs.")
    ] = options.DATA_FOLDER,
    protocol: Annotated[
        str | None,
        typer.Option(
            "--protocol",
            metavar="PROTOCOL",
            help="Take the pay section of this protocol.",
            show_default="that in each log",
        ),
    ] = None,
    strategies: options.StrategiesOption = None,
    output: options.FormatOption = Format.TABLE,
) -> None:
    """Every session's points and pay, and whether it is marked as paid."""
    from cuesearch_modeling.results.payments import payments_frame
    from cuesearch_shared.protocol_folder import load_protocol
    from cuesearch_shared.strategies.own import own_strategies

    rules = None
    if protocol is not None:
        rules = load_protocol(protocol, own=own_strategies(strategies).strategies)[0].pay
        if rules is None:
            raise CuesearchError(f"The protocol {protocol} has no section [pay].")
    frame = payments_frame(data, rules)
    if output is Format.TABLE:
        frame = frame.drop(columns=["paid_amount", "drawn_trials", "session"])
        frame["paid"] = frame["paid"].map({1: "yes", 0: "no"})
        frame["started_utc"] = frame["started_utc"].str[:16].str.replace("T", " ")
    show(frame, output)
