"""`pay`: what each session has earned."""

from pathlib import Path
from typing import Annotated

import typer

from cuesearch.cli import options
from cuesearch.cli.options import OutputFormat
from cuesearch.cli.terminal.output import show
from cuesearch_shared.errors import CuesearchError
from cuesearch_shared.storage.default_folders import DATA_FOLDER

app = typer.Typer()


@app.command(rich_help_panel=options.RUN)
def pay(
    data: Annotated[
        Path, typer.Argument(metavar="DATA", help="A session log, or a folder of logs.")
    ] = DATA_FOLDER,
    protocol: Annotated[
        str | None,
        typer.Option(
            "--protocol",
            metavar="PROTOCOL",
            help="Price the logs that have no pay section by that of this protocol.",
        ),
    ] = None,
    strategies: options.StrategiesOption = None,
    output: options.FormatOption = OutputFormat.TABLE,
) -> None:
    """What each session has earned, what has been paid, and what is owed."""
    from cuesearch_modeling.results.payments import payments_frame
    from cuesearch_shared.loading.protocol_folder import load_protocol
    from cuesearch_shared.strategies.user_strategies import load_user_strategies

    pricing_protocol = None
    if protocol is not None:
        conditions = load_protocol(protocol, user_strategies=load_user_strategies(strategies).strategies)
        pricing_protocol = conditions[0]
        if pricing_protocol.pay is None:
            raise CuesearchError(f"The protocol {protocol} has no section [pay].")
    frame = payments_frame(data, pricing_protocol)
    if output is OutputFormat.TABLE:
        balance_columns = ["paid_total", "owed"]
        if frame["overpaid"].any():
            balance_columns.append("overpaid")
        session_columns = ["participant", "kind", "ending", "started_utc", "points"]
        frame = frame[[*session_columns, "pay", *balance_columns, "currency", "paid"]]
        frame["paid"] = frame["paid"].map({1: "yes", 0: "no"})
        frame["started_utc"] = frame["started_utc"].str[:16].str.replace("T", " ")  # to the minute
    show(frame, output)
