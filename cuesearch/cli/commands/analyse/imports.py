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
    from cuesearch_modeling.importing.board_names import BoardNames
    from cuesearch_modeling.importing.files import DataFiles
    from cuesearch_modeling.importing.output.items import ItemsTable
    from cuesearch_modeling.importing.output.study_folder import ImportCounts, ImportOptions
    from cuesearch_shared.tables.cells import TableReader

app = typer.Typer()


def _column_option(help_text: str, shown_default: str | bool = True) -> Any:
    """Return an option that names a column. With `shown_default` True, the help shows the real default."""
    return typer.Option(
        metavar="COLUMN", help=help_text, show_default=shown_default, rich_help_panel="Columns"
    )


FilesArgument = Annotated[
    list[Path], typer.Argument(metavar="DATA", help="The files to import, or folders that hold them.")
]
CuesOption = Annotated[Path, typer.Option(metavar="FILE", help="Your table of cues.")]
OutOption = Annotated[
    Path, typer.Option(metavar="DIR", help="The new folder to write trials.csv and cues.csv to.")
]
ItemsOption = Annotated[
    Path | None,
    typer.Option(
        metavar="FILE",
        help="A table with each item's cue values. It is needed if the data do not have those.",
    ),
]
OptionNames = Annotated[
    list[str] | None,
    typer.Option(
        "--options",
        metavar="NAMES",
        help="The names that the data give to the options A, B and so on, in that order, such as left,right.",
    ),
]
RecodedOption = Annotated[
    list[str] | None,
    typer.Option(
        metavar="CUE",
        help="A cue whose values were shown in another form than the table of items has, such as "
        "three stars for 3. Repeat the option for several.",
    ),
]
TimeUnit = Literal["ms", "s"] | None
ParticipantColumnOption = Annotated[str, _column_option("The column with the participant's ID.")]
ChoiceColumnOption = Annotated[str, _column_option("The column with the option that was chosen.")]
ItemColumnOption = Annotated[str, _column_option("The column with the item's name.")]
ConditionColumnOption = Annotated[str | None, _column_option("The column with the participant's condition.")]
OrderColumnOption = Annotated[
    str | None, _column_option("The column with the order of the options on the screen, such as B-A.")
]
KeepOption = Annotated[
    list[str] | None,
    _column_option("A further column to copy into the trials table. Repeat the option for several."),
]
DropOption = Annotated[list[str] | None, _column_option("A column to ignore. Repeat the option for several.")]
RenameOption = Annotated[
    list[str] | None,
    typer.Option(
        metavar="OLD=NEW",
        help="Copy the column OLD into the trials table under the name NEW. CUE in both names stands for "
        "each cue, as in left_CUE=a_CUE.",
        rich_help_panel="Columns",
    ),
]
PracticeOption = Annotated[
    list[str] | None,
    typer.Option(
        metavar="COLUMN=VALUE",
        help="What marks the practice trials, such as block=0. Repeat the option for several values.",
        show_default="a word such as practice, in any column",
        rich_help_panel="Columns",
    ),
]
OnlyOption = Annotated[
    list[str] | None,
    typer.Option(
        metavar="COLUMN=VALUE",
        help="Read only the rows with this value, such as task=choice. Repeat the option for several values.",
        rich_help_panel="Columns",
    ),
]
_BOXES_HELP = "A table that says which option and cue each box shows."
_THRESHOLD_HELP = "Keep only the openings that lasted longer than this many milliseconds."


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
        bool, typer.Option("--timeouts", help="Keep a trial that has openings and no choice, as a timeout.")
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
    practice: PracticeOption = None,
    only: OnlyOption = None,
) -> None:
    """Make a trials table from the raw files of MouselabWEB 1 or 2."""
    from cuesearch_modeling.importing.board_names import BoardNames
    from cuesearch_modeling.importing.mouselabweb.reader import READ_COLUMNS, read_downloads, read_pages
    from cuesearch_modeling.importing.mouselabweb.screen import read_screens
    from cuesearch_modeling.importing.output.study_folder import refuse_used_folder, write_study

    refuse_used_folder(out)
    with _warnings_as_final_notes():
        board_names = BoardNames(cues, boxes, option_names or [])
        renamed = _renamed_columns(rename, board_names)
        items_table = _read_items(items, item, renamed, board_names)
        data = _data_files(files, [boxes, cues], items_table, drop, renamed, missing, only)
        options = _import_options(
            data, items_table, participant, choice, item, condition, order, keep, recoded, threshold
        )
        tables = read_downloads(data, [options.participant, options.choice], options.coded_columns)
        tables = _with_practice_marked(
            tables, practice, options, board_names, ["name", "value", options.choice]
        )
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
        TimeUnit, typer.Option(case_sensitive=False, help="The unit of the times in the data: ms or s.")
    ] = None,
    response_unit: Annotated[
        TimeUnit,
        typer.Option(case_sensitive=False, help="The unit of the response time, if it differs from --unit."),
    ] = None,
    merge: Annotated[
        bool,
        typer.Option(
            "--merge",
            help="Join successive rows on the same box into one opening, as for an eye tracker's fixations.",
        ),
    ] = False,
    no_clicks: Annotated[
        bool, typer.Option("--no-clicks", help="The data have choices alone, and do not say what was opened.")
    ] = False,
    by_place: Annotated[
        str | None,
        typer.Option(
            metavar="PARTS",
            help="With --order: what names a place on the screen, such as the left, and not an option. List "
            "any of choice, boxes, values and correct, joined by commas, or write none.",
        ),
    ] = None,
    threshold: Annotated[float | None, typer.Option(min=0, metavar="MS", help=_THRESHOLD_HELP)] = None,
    timeouts: Annotated[
        bool,
        typer.Option("--timeouts", help="Also keep a trial that has no opening and no choice, as a timeout."),
    ] = False,
    recoded: RecodedOption = None,
    missing: MissingOption = None,
    participant: ParticipantColumnOption = "participant",
    trial: Annotated[
        list[str] | None,
        _column_option(
            "The column with the trial's number. If each block counts its trials anew, give the "
            "option twice: for the block and for the trial.",
            "trial",
        ),
    ] = None,
    choice: ChoiceColumnOption = "choice",
    box: Annotated[
        str | None, _column_option("With --boxes: the column with the box that was opened.", "box")
    ] = None,
    option: Annotated[
        str | None, _column_option("Without --boxes: the column with the option that was opened.", "option")
    ] = None,
    cue: Annotated[
        str | None, _column_option("Without --boxes: the column with the cue that was opened.", "cue")
    ] = None,
    value: Annotated[str | None, _column_option("The column with the value that the box showed.")] = None,
    start: Annotated[
        str | None,
        _column_option(
            "The column with the time at which the opening began. The openings are put in this order."
        ),
    ] = None,
    end: Annotated[str | None, _column_option("The column with the time at which the opening ended.")] = None,
    duration: Annotated[str | None, _column_option("The column with the opening's duration.")] = None,
    response_time: Annotated[str | None, _column_option("The column with the trial's response time.")] = None,
    item: ItemColumnOption = "item",
    condition: ConditionColumnOption = None,
    order: OrderColumnOption = None,
    keep: KeepOption = None,
    rename: RenameOption = None,
    drop: DropOption = None,
    practice: PracticeOption = None,
    only: OnlyOption = None,
) -> None:
    """Make a trials table from any table with a row for each opening, trial or person.

    If a row has all trials of a person, write TRIAL for the trial's number, as in --choice TRIAL_Q5.
    """
    from cuesearch_modeling.importing.board_names import BoardNames
    from cuesearch_modeling.importing.eprime_log import eprime_log_as_csv
    from cuesearch_modeling.importing.long_table.columns import LongTableColumns
    from cuesearch_modeling.importing.long_table.reader import read_long_tables
    from cuesearch_modeling.importing.output.by_place import parse_by_place
    from cuesearch_modeling.importing.output.study_folder import refuse_used_folder, write_study
    from cuesearch_modeling.importing.wide_table import TRIAL_PLACEHOLDER, WideColumns

    mistakes = [
        (
            no_clicks and any((boxes, box, option, cue, value, start, end, duration, merge)),
            "--no-clicks does not go with options that describe openings, such as --box or --duration.",
        ),
        (
            by_place and not order,
            "--by-place needs --order, the column with the options' order on the screen.",
        ),
        (
            box and not boxes,
            "--box needs --boxes, a table with each box's option and cue. If the column has the names of "
            "your cues, give it to --cue in place of --box.",
        ),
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
        cue="" if boxes or no_clicks else _column_key(cue or "cue"),
        value=_column_key(value),
        start=_column_key(start),
        end=_column_key(end),
        duration=_column_key(duration),
        response_time=_column_key(response_time),
        unit=unit or "s",
        response_unit=response_unit or "",
    )
    with _warnings_as_final_notes():
        board_names = BoardNames(cues, boxes, option_names or [])
        renamed = _renamed_columns(rename, board_names)
        items_table = _read_items(items, item, renamed, board_names)
        data = _data_files(files, [boxes, cues], items_table, drop, renamed, missing, only)
        options = _import_options(
            data, items_table, participant, choice, item, condition, order, keep, recoded, threshold
        )
        if TRIAL_PLACEHOLDER in choice and not trial:
            named = [choice, item, order, box, option, cue, value, start, end, duration, response_time]
            patterns = [name for name in (*named, *(keep or ())) if name and TRIAL_PLACEHOLDER in name]
            data = replace(data, wide=WideColumns(patterns, columns.item))
        options = replace(options, by_place=parse_by_place(by_place), has_clicks=not no_clicks)
        tables = data.read(
            columns.required,
            coded_columns=[*options.coded_columns, *columns.coded],
            header_advice="Say which columns hold what, with --participant, --trial, --choice and so on.",
            repair=eprime_log_as_csv,
        )
        columns = columns.with_defaults(tables)
        on_board = [columns.opened, columns.choice, *columns.details]
        tables = _with_practice_marked(tables, practice, options, board_names, on_board)
        options = replace(options, real_columns=columns.with_output_names(options.real_columns))
        trials = read_long_tables(tables, board_names, columns, data.missing, merge=merge, timeouts=timeouts)
        _say_written(write_study(trials, board_names, options, columns.used, out), out)


def _renamed_columns(rename: list[str] | None, board: "BoardNames") -> dict[str, str]:
    """Return the new name of each column that `--rename` names. CUE in both names stands for each cue."""
    renamed: dict[str, str] = {}
    for typed in rename or []:
        old, _, new = typed.rpartition("=")
        if not _column_key(old) or not _column_key(new):
            raise CuesearchError(f"--rename takes OLD=NEW, such as condition=pace, and not {quoted(typed)}.")
        if "CUE" in old and "CUE" in new:
            pairs = [(old.replace("CUE", cue), new.replace("CUE", cue)) for cue in board.cue_names]
        else:
            pairs = [(old, new)]
        renamed |= {_column_key(heading): _column_key(name) for heading, name in pairs}
    return renamed


def _read_items(
    path: Path | None, item: str, renamed: dict[str, str], board: "BoardNames"
) -> "ItemsTable | None":
    from cuesearch_modeling.importing.output.items import ItemsTable

    return ItemsTable.read(path, _column_key(item), renamed, board.cue_table) if path else None


def _data_files(
    paths: list[Path],
    other_tables: list[Path | None],
    items: "ItemsTable | None",
    drop: list[str] | None,
    renamed: dict[str, str],
    missing: list[str] | None,
    only: list[str] | None,
) -> "DataFiles":
    """Return the files to import, with the rows to read, the columns to change and the missing codes.

    `other_tables` are those of boxes and cues. They and the `items` may lie among the data, and are no data.
    """
    from cuesearch_modeling.importing.files import DataFiles
    from cuesearch_shared.tables.missing_codes import MissingCodes

    return DataFiles(
        paths=paths,
        other_tables=[path for path in (*other_tables, items.table.path if items else None) if path],
        dropped=_column_keys(drop),
        renamed=renamed,
        renamed_in_items=items.old_headings if items else (),
        missing=MissingCodes.parse(missing or []),
        only=_columns_and_values(only, "--only", example="task=choice"),
    )


def _columns_and_values(typed: list[str] | None, option: str, example: str) -> list[tuple[str, str]]:
    """Return the column's key and the value of each COLUMN=VALUE that an option was given."""
    pairs = []
    for text in typed or []:
        column, _, value = text.partition("=")
        if not column.strip() or not value.strip():
            raise CuesearchError(f"{option} takes COLUMN=VALUE, such as {example}, and not {quoted(text)}.")
        pairs.append((_column_key(column), value.strip()))
    return pairs


def _with_practice_marked(
    tables: "list[TableReader]",
    practice: list[str] | None,
    options: "ImportOptions",
    board: "BoardNames",
    on_board: list[str],
) -> "list[TableReader]":
    """Return the tables with their practice trials marked: as `--practice` says, or else by their own words.

    The columns `on_board` name boxes and options, so their words mark nothing.
    """
    from cuesearch_modeling.data.tables.practice_marks import (
        find_named_values,
        find_practice_marks,
        with_practice_as_training,
    )

    if named := _columns_and_values(practice, "--practice", example="block=0"):
        return with_practice_as_training(tables, find_named_values(tables, named, "--practice"))
    ignored = [*on_board, options.condition]
    marks = find_practice_marks(tables, options.participant, board.cue_table.keys, ignored)
    return with_practice_as_training(tables, marks)


def _import_options(
    data: "DataFiles",
    items: "ItemsTable | None",
    participant: str,
    choice: str,
    item: str,
    condition: str | None,
    order: str | None,
    keep: list[str] | None,
    recoded: list[str] | None,
    threshold_ms: float | None,
) -> "ImportOptions":
    """Return the options that both commands have, from the names of columns as they were typed."""
    from cuesearch_modeling.importing.output.study_folder import ImportOptions

    return ImportOptions(
        items=items,
        participant=_column_key(participant),
        choice=_column_key(choice),
        item=_column_key(item),
        condition=_column_key(condition),
        order=_column_key(order),
        keep=_column_keys(keep),
        renamed=list(data.renamed.values()),
        recoded=_column_keys(recoded),
        longer_than_ms=threshold_ms,
        real_columns=data.missing.real_columns,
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
