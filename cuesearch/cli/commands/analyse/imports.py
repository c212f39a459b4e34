"""`import mouselabweb` and `import table`."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from cuesearch.cli.options import MissingOption
from cuesearch.terminal_messages import say
from cuesearch_shared.errors import CuesearchError, quoted
from cuesearch_shared.warnings import collect_warnings

if TYPE_CHECKING:
    from cuesearch_modeling.importing.files import DataFiles
    from cuesearch_modeling.importing.output.study_folder import ImportCounts

app = typer.Typer()


def _column_option(help_text: str, shown_default: str | bool = True) -> Any:
    """Return an option that names a column. With `shown_default` True, the help shows the real default."""
    return typer.Option(
        metavar="COLUMN", help=help_text, show_default=shown_default, rich_help_panel="Columns"
    )


FilesArgument = Annotated[list[Path], typer.Argument(metavar="DATA", help="Files, or folders of them.")]
CuesOption = Annotated[Path, typer.Option(metavar="FILE", help="The table of cues.")]
OutOption = Annotated[Path, typer.Option(metavar="DIR", help="A new folder, for trials.csv and cues.csv.")]
ItemsOption = Annotated[Path | None, typer.Option(metavar="FILE", help="A table of each item's values.")]
OptionNames = Annotated[
    list[str] | None,
    typer.Option("--options", metavar="NAMES", help="What the file calls A, B and so on: left,right."),
]
RecodedOption = Annotated[
    list[str] | None,
    typer.Option(
        metavar="CUE", help="A cue that the data show in another form than the items, as stars for 3."
    ),
]
TimeUnit = Literal["ms", "s"] | None
ParticipantColumnOption = Annotated[str, _column_option("The participant's ID.")]
ChoiceColumnOption = Annotated[str, _column_option("The option that was chosen.")]
ItemColumnOption = Annotated[str, _column_option("The item's name.")]
ConditionColumnOption = Annotated[str | None, _column_option("The participant's group.")]
OrderColumnOption = Annotated[str | None, _column_option("The options' order on the screen, such as B-A.")]
KeepOption = Annotated[
    list[str] | None, _column_option("Another column to carry over. Repeat it for several.")
]
DropOption = Annotated[list[str] | None, _column_option("A column to ignore. Repeat it for several.")]
RenameOption = Annotated[
    list[str] | None,
    typer.Option(
        metavar="OLD=NEW", help="Carry a column over under another name.", rich_help_panel="Columns"
    ),
]
_BOXES_HELP = "A table with each box's option and cue."
_THRESHOLD_HELP = "Keep only openings longer than this many milliseconds."


@app.command()
def mouselabweb(
    files: FilesArgument,
    boxes: Annotated[Path, typer.Option(metavar="FILE", help=_BOXES_HELP)],
    cues: CuesOption,
    out: OutOption,
    items: ItemsOption = None,
    option_names: OptionNames = None,
    threshold: Annotated[float, typer.Option(min=0, metavar="MS", help=_THRESHOLD_HELP)] = 100,
    timeouts: Annotated[
        bool, typer.Option("--timeouts", help="Keep a search that has no choice, as a trial that timed out.")
    ] = False,
    recoded: RecodedOption = None,
    missing: MissingOption = None,
    participant: ParticipantColumnOption = "subject",
    choice: ChoiceColumnOption = "choice",
    item: ItemColumnOption = "expname",
    condition: ConditionColumnOption = None,
    order: OrderColumnOption = None,
    keep: KeepOption = None,
    rename: RenameOption = None,
    drop: DropOption = None,
) -> None:
    """Make a trials table from the raw files of MouselabWEB 1 or 2."""
    from cuesearch_modeling.importing.board_names import BoardNames
    from cuesearch_modeling.importing.mouselabweb.reader import READ_COLUMNS, read_downloads, read_pages
    from cuesearch_modeling.importing.mouselabweb.screen import read_screens
    from cuesearch_modeling.importing.output.study_folder import (
        ImportOptions,
        refuse_used_folder,
        write_study,
    )

    refuse_used_folder(out)
    data = _data_files(files, [boxes, cues, items], drop, rename, missing)
    options = ImportOptions(
        items=items,
        participant=_column_key(participant),
        choice=_column_key(choice),
        item=_column_key(item),
        condition=_column_key(condition),
        order=_column_key(order),
        keep=_column_keys(keep),
        renamed=list(data.renamed.values()),
        recoded=_column_keys(recoded),
        longer_than_ms=threshold,
        real_columns=data.missing.real_columns,
    )
    with _warnings_as_final_notes():
        board_names = BoardNames(cues, boxes, option_names or [])
        tables = read_downloads(data, [options.participant, options.choice], options.coded_columns)
        pages = read_pages(
            tables,
            board_names,
            data.missing,
            participant=options.participant,
            choice=options.choice,
            timeouts=timeouts,
        )
        read_screens(pages, board_names, option_order=not order)
        _say_written(write_study(pages, board_names, options, READ_COLUMNS, out), out)


@app.command()
def table(
    files: FilesArgument,
    cues: CuesOption,
    out: OutOption,
    boxes: Annotated[Path | None, typer.Option(metavar="FILE", help=_BOXES_HELP)] = None,
    items: ItemsOption = None,
    option_names: OptionNames = None,
    unit: Annotated[
        TimeUnit, typer.Option(case_sensitive=False, help="The unit of the file's times.")
    ] = None,
    response_unit: Annotated[
        TimeUnit,
        typer.Option(case_sensitive=False, help="The unit of the time to the choice, if it differs."),
    ] = None,
    merge: Annotated[
        bool, typer.Option("--merge", help="Make one opening of a run of rows on one box, such as fixations.")
    ] = False,
    threshold: Annotated[float | None, typer.Option(min=0, metavar="MS", help=_THRESHOLD_HELP)] = None,
    timeouts: Annotated[
        bool,
        typer.Option("--timeouts", help="Keep even a trial with no opening and no choice, as a timeout."),
    ] = False,
    recoded: RecodedOption = None,
    missing: MissingOption = None,
    participant: ParticipantColumnOption = "participant",
    trial: Annotated[
        list[str] | None, _column_option("The trial. Repeat it for block and trial.", "trial")
    ] = None,
    choice: ChoiceColumnOption = "choice",
    box: Annotated[str | None, _column_option("The box that was opened, with --boxes.", "box")] = None,
    option: Annotated[
        str | None, _column_option("Without --boxes: the option that was opened.", "option")
    ] = None,
    cue: Annotated[str | None, _column_option("Without --boxes: the cue that was opened.", "cue")] = None,
    value: Annotated[str | None, _column_option("The value that the box showed.")] = None,
    start: Annotated[str | None, _column_option("When the opening began. It sets their order.")] = None,
    end: Annotated[str | None, _column_option("When it ended.")] = None,
    duration: Annotated[str | None, _column_option("How long it lasted.")] = None,
    response_time: Annotated[str | None, _column_option("The time to the choice.")] = None,
    item: ItemColumnOption = "item",
    condition: ConditionColumnOption = None,
    order: OrderColumnOption = None,
    keep: KeepOption = None,
    rename: RenameOption = None,
    drop: DropOption = None,
) -> None:
    """Make a trials table from any table with a row for each opening."""
    from cuesearch_modeling.importing.board_names import BoardNames
    from cuesearch_modeling.importing.long_table.columns import LongTableColumns
    from cuesearch_modeling.importing.long_table.reader import read_long_tables
    from cuesearch_modeling.importing.output.study_folder import (
        ImportOptions,
        refuse_used_folder,
        write_study,
    )

    mistakes = [
        (box and not boxes, "--box needs --boxes, a table with each box's option and cue."),
        (boxes and (option or cue), "Give either --boxes, or --option and --cue."),
        (end and (duration or not start), "Give --end with --start, or --duration in its place."),
        (
            (end or duration or (response_time and not response_unit)) and not unit,
            "Add --unit ms or --unit s, for the file's times.",
        ),
        (
            threshold is not None and not (end or duration),
            "--threshold needs --duration, or --start and --end.",
        ),
    ]
    for applies, message in mistakes:
        if applies:
            raise CuesearchError(message)
    refuse_used_folder(out)
    columns = LongTableColumns(
        participant=_column_key(participant),
        trial=_column_keys(trial or ["trial"]),
        choice=_column_key(choice),
        item=_column_key(item),
        box=_column_key(box or "box") if boxes else "",
        option=_column_key(option),
        cue="" if boxes else _column_key(cue or "cue"),
        value=_column_key(value),
        start=_column_key(start),
        end=_column_key(end),
        duration=_column_key(duration),
        response_time=_column_key(response_time),
        unit=unit or "s",
        response_unit=response_unit or "",
    )
    data = _data_files(files, [boxes, cues, items], drop, rename, missing)
    options = ImportOptions(
        items=items,
        participant=_column_key(participant),
        choice=_column_key(choice),
        item=_column_key(item),
        condition=_column_key(condition),
        order=_column_key(order),
        keep=_column_keys(keep),
        renamed=list(data.renamed.values()),
        recoded=_column_keys(recoded),
        longer_than_ms=threshold,
        real_columns=data.missing.real_columns,
    )
    with _warnings_as_final_notes():
        board_names = BoardNames(cues, boxes, option_names or [])
        tables = data.read(columns.required, coded_columns=[*options.coded_columns, *columns.coded])
        columns = columns.with_defaults(tables)
        options = replace(options, real_columns=columns.with_output_names(options.real_columns))
        trials = read_long_tables(tables, board_names, columns, data.missing, merge=merge, timeouts=timeouts)
        _say_written(write_study(trials, board_names, options, columns.used, out), out)


def _data_files(
    paths: list[Path],
    other_tables: list[Path | None],
    drop: list[str] | None,
    rename: list[str] | None,
    missing: list[str] | None,
) -> "DataFiles":
    """Return the files to import, with the columns to drop and rename and the codes for missing values.

    `other_tables` are those of boxes, cues and items, which may lie among the data and are no data.
    """
    from cuesearch_modeling.importing.files import DataFiles
    from cuesearch_shared.tables.missing_codes import MissingCodes

    renamed = {}
    for typed in rename or []:
        old, _, new = map(_column_key, typed.rpartition("="))
        if not old or not new:
            raise CuesearchError(f"--rename takes OLD=NEW, such as condition=pace, and not {quoted(typed)}.")
        renamed[old] = new
    return DataFiles(
        paths=paths,
        other_tables=[path for path in other_tables if path],
        dropped=_column_keys(drop),
        renamed=renamed,
        missing=MissingCodes.parse(missing or []),
    )


def _column_key(column: str | None) -> str:
    """Return a typed column name in the form by which tables look it up, or "" if none was typed."""
    from cuesearch_shared.tables.table import column_key

    return column_key(column or "")


def _column_keys(columns: list[str] | None) -> tuple[str, ...]:
    """Return the keys of the typed column names, each once."""
    return tuple(dict.fromkeys(map(_column_key, columns or [])))


@contextmanager
def _warnings_as_final_notes() -> Iterator[None]:
    """Hold back the warnings of an import, and print them as notes once it has succeeded."""
    with collect_warnings() as notes:
        yield
    for note in notes:
        say(f"Note: {note}")


def _say_written(counts: "ImportCounts", out: Path) -> None:
    say(
        f"Wrote {out / 'trials.csv'}. Participants: {counts.participants:,}, trials: {counts.trials:,}, "
        f"openings: {counts.openings:,}."
    )
