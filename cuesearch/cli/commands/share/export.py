"""`export`: a study as a dataset to publish."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from cuesearch.cli import options
from cuesearch.cli.terminal.output import show_notes
from cuesearch.terminal_messages import say
from cuesearch_modeling.data.read_options import ReadOptions
from cuesearch_shared.warnings import collect_warnings

app = typer.Typer()


@app.command(rich_help_panel=options.SHARE)
def export(
    data: options.DataArgument,
    reading: Annotated[
        ReadOptions,
        options.OmittedOptions(("weights", "trials", "blocks_of", "with_training", "ignore_gaps")),
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The new folder to write the export to.")] = Path(
        "cuesearch-dataset"
    ),
    with_text: Annotated[
        bool,
        typer.Option(
            "--with-text",
            help="Include typed answers and experimenters' notes. Read them before you share them, since "
            "they may name people.",
        ),
    ] = False,
    with_ids: Annotated[
        bool,
        typer.Option(
            "--with-ids",
            help="Keep a trials table's IDs from Prolific or MTurk, and e-mail addresses. They could "
            "identify people, so by default they are replaced.",
        ),
    ] = False,
    keep: Annotated[
        list[str] | None,
        typer.Option(
            metavar="COLUMN",
            help="Include this further column of a trials table or of --participants. Repeat the option "
            "for several.",
        ),
    ] = None,
) -> None:
    """Write the data as tables with a codebook, for sharing or for your own statistics.

    The export follows the Psych-DS standard, and every analysis of cuesearch can read it.
    """
    from cuesearch_modeling.data.study import load_study
    from cuesearch_modeling.sharing.export.dataset import write_dataset

    study = load_study(data, replace(reading, ignore_gaps=True))  # an export has no intervals to widen
    with collect_warnings() as export_notes:
        rows = write_dataset(study, out, keep=keep or (), with_text=with_text, with_ids=with_ids)
    say(f"Wrote {out}. Rows: {', '.join(f'{table} {count:,}' for table, count in rows.items())}.")
    show_notes([*study.notes, *export_notes])
