"""`pay`: what each session has earned."""

from pathlib import Path
from typing import Annotated

import typer

from cuesearch.cli import options
from cuesearch.cli.options import OutputFormat, PayFormat
from cuesearch.cli.terminal.output import show, show_notes
from cuesearch.terminal_messages import say
from cuesearch_shared.errors import CuesearchError
from cuesearch_shared.storage.default_folders import DATA_FOLDER

app = typer.Typer()


@app.command(rich_help_panel=options.RUN)
def pay(
    data: Annotated[
        Path, typer.Argument(metavar="DATA", help="A session's log, or a folder of logs.")
    ] = DATA_FOLDER,
    protocol: Annotated[
        str | None,
        typer.Option(
            "--protocol",
            metavar="PROTOCOL",
            help="For sessions that were run without rules for pay, use the rules of this protocol.",
        ),
    ] = None,
    strategies: options.StrategiesOption = None,
    output: Annotated[
        PayFormat,
        typer.Option(
            "--format",
            case_sensitive=False,
            help="How to print the result: table has the main columns, csv has all columns, and prolific "
            "is a list of bonuses to paste into Prolific.",
        ),
    ] = PayFormat.TABLE,
    with_base: Annotated[
        bool | None,
        typer.Option(
            "--with-base/--without-base",
            help="With --format prolific: whether the bonuses include the base pay. Write --without-base "
            "if the base is the reward that Prolific pays anyway. If the protocol has a base, you must give "
            "one of the two.",
            show_default=False,
        ),
    ] = None,
    mark_paid: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Record that everyone on this list of bonuses has been paid."),
    ] = None,
) -> None:
    """List what each session has earned, what has been paid, and what is still owed."""
    from cuesearch_modeling.results.bonus_list import bonus_lines, mark_list_paid
    from cuesearch_modeling.results.payments import payments_frame
    from cuesearch_shared.loading.protocol_folder import load_protocol
    from cuesearch_shared.strategies.user_strategies import load_user_strategies

    pricing_protocol = None
    if protocol is not None:
        conditions = load_protocol(protocol, user_strategies=load_user_strategies(strategies).strategies)
        pricing_protocol = conditions[0]
        if pricing_protocol.pay is None:
            raise CuesearchError(f"The protocol {protocol} has no section [pay].")
    if with_base is not None and output is not PayFormat.PROLIFIC:
        raise CuesearchError("--with-base and --without-base are for a bonus list. Add --format prolific.")
    if mark_paid is not None:
        say(f"Newly marked as paid: {mark_list_paid(data, pricing_protocol, mark_paid)}.")
        return
    if output is PayFormat.PROLIFIC:
        notes: list[str] = []
        for line in bonus_lines(data, pricing_protocol, notes, with_base=with_base):
            print(line, flush=True)
        show_notes(notes)
        return

    frame = payments_frame(data, pricing_protocol)
    if output is PayFormat.TABLE:
        id_columns = ["participant", "panel_id"] if "panel_id" in frame else ["participant"]
        balance_columns = ["paid_total", "owed"]
        if frame["overpaid"].any():
            balance_columns.append("overpaid")
        session_columns = [*id_columns, "kind", "ending", "started_utc", "points"]
        frame = frame[[*session_columns, "pay", *balance_columns, "currency", "paid"]]
        frame["paid"] = frame["paid"].map({1: "yes", 0: "no"})
        frame["started_utc"] = frame["started_utc"].str[:16].str.replace("T", " ")  # to the minute
    show(frame, OutputFormat(output.value))
