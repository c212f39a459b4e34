"""The rows of a trials table, each as an item and a trial.

Columns:
    participant, choice: required. IDs are text: `007` and `7` are two people.
    trial: the order of presentation; otherwise that of the rows.
    correct: with two options, also whether the choice was right (1 or 0).
    feedback: 0 if the right answer was not shown.
    searched, searched_seconds: every opening in order, and its duration, joined by `;`. Empty means that
        nothing was opened, unless it is empty for a whole group.
    n_searched: the number of cues opened, where their order is unknown.
    timed_out, response_seconds: 1 for a timeout; the time to the choice.
    response_ms, searched_ms: the times in milliseconds, for a table without them in seconds.
    predict_<name>: your own strategy's option, ties (`A;C`), probabilities (`0.2;0.2;0.6`), or of two options
        the probability of A.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from functools import cache

from msgspec.structs import replace as with_fields

from cuesearch_modeling.data.columns import ColumnValues, ExportedVariables, FurtherColumnReader
from cuesearch_modeling.data.participant import Trial
from cuesearch_modeling.data.tables.people import PERSON_COLUMNS
from cuesearch_modeling.data.tables.repeated_rows import TrialRow
from cuesearch_modeling.data.tables.search import SearchReader, TrialSearch
from cuesearch_modeling.data.tables.times import RESPONSE_TIME
from cuesearch_shared.errors import did_you_mean, quoted
from cuesearch_shared.ids import loose_key
from cuesearch_shared.loading.cue_tables.cue_table import CueTable
from cuesearch_shared.loading.cue_tables.item_columns import (
    BY_TRIAL_PREFIXES,
    LETTERS,
    checked_side,
    read_boards,
    require_value_columns,
)
from cuesearch_shared.protocol.schema import OPTIONS, Item, Side, other_side
from cuesearch_shared.tables.cells import SIDE_WORDS, YES_OR_NO, TableReader, TableRow, word_key
from cuesearch_shared.tables.missing_codes import MissingCodes

PREDICTION_PREFIX = "predict_"
_TRIAL_COLUMNS = ["participant", "trial", "item", "choice", "correct", "feedback", "searched", "n_searched"]
_TRIAL_COLUMNS += ["timed_out", "response_seconds", "searched_seconds", "searched_ms"]


def is_standard_column(column: str, cues: Collection[str]) -> bool:
    """Whether a trials table's column is one that the analysis uses. `cues` are their column keys."""
    start, _, end = column.partition("_")
    if (start in (*LETTERS, *BY_TRIAL_PREFIXES) and end in cues) or (start == "name" and end in LETTERS):
        return True
    return column in (*_TRIAL_COLUMNS, *PERSON_COLUMNS) or column.startswith(PREDICTION_PREFIX)


def read_trials(
    files: Sequence[TableReader],
    tables: Mapping[str, CueTable],
    clicked: set[str],
    with_cells: set[str],
    variables: ExportedVariables,
    codes: MissingCodes,
) -> dict[str, list[TrialRow]]:
    trials: dict[str, list[TrialRow]] = defaultdict(list)
    cues = {key for table in tables.values() for key in table.keys}
    for cells in files:
        further = FurtherColumnReader(
            cells, [c for c in cells.table.columns if not is_standard_column(c, cues)], variables, codes
        )
        predicted = [column for column in cells.table.columns if column.startswith(PREDICTION_PREFIX)]
        for set_name, rows in rows_by_cue_set(cells, tables).items():
            searches = SearchReader(tables[set_name])
            for row, item in zip(rows, read_items(rows, tables[set_name]), strict=True):
                name = row.name("participant")
                search = (
                    searches.read(row, len(item.options), cells=name in with_cells)
                    if name in clicked
                    else None
                )
                trial = _trial(row, item, search, predicted, further.read(row))
                trials[name].append(TrialRow(row, trial))
    return trials


def rows_by_cue_set(cells: TableReader, tables: Mapping[str, CueTable]) -> dict[str, list[TableRow]]:
    rows: dict[str, list[TableRow]] = defaultdict(list)
    for row in cells:
        if (name := "" if list(tables) == [""] else loose_key(row.wording("cue_set"))) in tables:
            rows[name].append(row)
        else:
            row.add_problem(
                "cue_set", f"the table of cues has no set {quoted(name)}. {did_you_mean(name, tables)}"
            )
    require_value_columns(cells, [tables[name] for name in rows], unused=tables.values())
    return rows


def read_items(rows: Sequence[TableRow], table: CueTable) -> list[Item]:
    return [
        with_fields(board, name=row.wording("item"), correct=_correct(row, len(board.options)))
        for row, board in zip(rows, read_boards(rows, table), strict=True)
    ]


@cache
def _words_for_correct(options: int) -> Mapping[str, bool | Side]:
    return {**YES_OR_NO, **{side.lower(): side for side in OPTIONS[:options]}}


def _correct(row: TableRow, options: int) -> Side | None:
    """The right option. Of a pair, the table may instead say whether the choice was right."""
    words, written = _words_for_correct(options), word_key(row.text("correct"))
    if written in SIDE_WORDS and written not in words:
        return checked_side(row, "correct", row.read_keyword("correct", SIDE_WORDS), options)
    correct = row.read_keyword("correct", words)
    if not isinstance(correct, bool):
        return correct
    choice = SIDE_WORDS.get(word_key(row.text("choice")))
    choice = choice if choice in OPTIONS[:options] else None
    if options > 2 and not correct:
        row.add_problem(
            "correct", f"with {options} options, this does not say which was right. Give its letter"
        )
    return choice and (choice if correct else other_side(choice))


def _trial(
    row: TableRow, item: Item, search: TrialSearch | None, predicted: Sequence[str], columns: ColumnValues
) -> Trial:
    """Without a column `trial` it has the number 0, until it is known which rows are copies."""
    timed_out, choice = row.read_keyword("timed_out", YES_OR_NO), row.read_keyword("choice", SIDE_WORDS)
    if not row.value("choice") and not timed_out:
        row.add_problem("choice", "this cell has no value. For a timeout, put 1 in a column timed_out")
    elif choice and timed_out:
        row.add_problem("timed_out", "a trial with a choice did not time out")
    return Trial(
        number=row.read_count("trial", required=row.reader.has_column("trial")) or 0,
        item=item,
        choice=checked_side(row, "choice", choice, len(item.options)),
        searched=search.cues if search else None,
        n_searched=len(search.cues) if search else _n_searched(row, len(item.options[0])),
        openings=search.openings if search else None,
        row_openings=search.row_openings if search else None,
        feedback=bool(item.correct and choice) and row.read_keyword("feedback", YES_OR_NO) is not False,
        response_seconds=RESPONSE_TIME.seconds(row, row.value(RESPONSE_TIME.column(row))),
        columns=columns,
        predictions={
            column.removeprefix(PREDICTION_PREFIX): _prediction(row, column, len(item.options))
            for column in predicted
        },
    )


def _n_searched(row: TableRow, cues: int) -> int | None:
    count = row.read_count("n_searched")
    if count is not None and count > cues:
        advice = f"If it is a code for a missing value, add --missing n_searched={count}"
        row.add_problem(
            "n_searched", f"{count} is more than the {cues} cues, each of which counts once. {advice}"
        )
    return count


def _prediction(row: TableRow, column: str, options: int) -> tuple[float, ...]:
    """Each option's probability: from one option, several that tie, or the probabilities themselves."""
    parts, sides = row.text(column).split(";"), OPTIONS[:options]
    named = {SIDE_WORDS.get(word_key(part)) for part in parts}
    if named <= set(sides):
        return tuple(round((side in named) / len(named), 12) for side in sides)
    if len(parts) == 1 and options == 2 and named == {None}:
        of_a = row.read_number(column, required=True, at_least=0) or 0.0
        shares = [of_a, 1 - of_a]
    else:
        try:
            shares = [float(part.replace(",", ".")) for part in parts]
        except ValueError:
            shares = []
    if len(shares) == options and min(shares) >= 0 and abs(sum(shares) - 1) <= 0.005 * options:
        return tuple(round(share / sum(shares), 12) for share in shares)
    numbers = (
        "the probability of A, from 0 to 1"
        if options == 2
        else f"{options} probabilities that sum to 1, joined by ;"
    )
    row.add_problem(
        column, f"a prediction is an option from A to {sides[-1]}, options that tie as in A;B, or {numbers}"
    )
    return ()
