"""Reading the rows of a trials table, each as an item and a trial.

Columns:
    participant: The participant's ID. It is required. IDs are text, so `007` and `7` are two people.
    choice: The letter of the chosen option. The column is required, and is empty for a timeout.
    trial: The trial's number. Without this column the trials are numbered by their rows, and no switch of
        strategy is looked for.
    correct: The letter of the right option. With two options, it may instead be 1 for a right choice and 0
        for a wrong one.
    feedback: 0 if the participant was not told the right answer.
    searched: Every opening in order, joined by `;`. Write `rent;size` for whole rows, or `B:rent;A:rent` for
        single cells. An empty value means that nothing was opened. If it is empty for a whole group, that
        group's clicks count as unknown.
    searched_seconds: The duration of each opening in `searched`, joined by `;`.
    n_searched: The number of cues opened, for data that do not have their order.
    timed_out: 1 for a timeout.
    training_trial: 1 for a trial of training, which is analysed only with `--with-training`.
    response_seconds: The response time. For a timeout in a table without deadlines, it is the time at which
        the trial ended.
    response_ms, searched_ms: The times in milliseconds, in place of the columns in seconds.
    predict_<name>: What a strategy of your own would choose on this trial. Write an option (`A`), options
        that tie (`A;C`), or each option's probability (`0.2;0.2;0.6`). With two options, one number is the
        probability of A.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import cache

from msgspec import structs

from cuesearch_modeling.data.columns import ColumnValues
from cuesearch_modeling.data.participant import Trial
from cuesearch_modeling.data.tables.block_boards import BlockBoards
from cuesearch_modeling.data.tables.evidence_columns import EvidenceColumnReader
from cuesearch_modeling.data.tables.further_columns import ExportedVariables, FurtherColumnReader
from cuesearch_modeling.data.tables.people import PERSON_COLUMNS, block_key
from cuesearch_modeling.data.tables.recalled_columns import is_recalled_column, read_recalled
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
from cuesearch_shared.protocol.schema import OPTIONS, SIDE_WORDS, Item, Reveal, Side, other_side
from cuesearch_shared.tables.cells import YES_OR_NO, TableReader, TableRow, word_key
from cuesearch_shared.tables.missing_codes import MissingCodes

PREDICTION_PREFIX = "predict_"
_TRIAL_COLUMNS = (
    "participant",
    "trial",
    "item",
    "choice",
    "correct",
    "feedback",
    "searched",
    "n_searched",
    "timed_out",
    "training_trial",
    "response_seconds",
    "searched_seconds",
    "searched_ms",
)
_ROUNDING_PER_PROBABILITY = 0.005  # as when each is given to two decimals


def is_standard_column(column: str, cue_keys: Collection[str]) -> bool:
    """Return whether a trials table's column has a fixed meaning, and so is no further column."""
    prefix, _, rest = column.partition("_")
    is_of_cue = prefix in (*LETTERS, *BY_TRIAL_PREFIXES) and rest in cue_keys
    is_option_name = prefix == "name" and rest in LETTERS
    if is_of_cue or is_option_name or is_recalled_column(column, cue_keys):
        return True
    return column in (*_TRIAL_COLUMNS, *PERSON_COLUMNS) or column.startswith(PREDICTION_PREFIX)


def further_column_names(reader: TableReader, cue_keys: Collection[str]) -> list[str]:
    """Return the columns of a trials table that are no standard ones."""
    return [column for column in reader.table.columns if not is_standard_column(column, cue_keys)]


def read_trials(
    readers: Sequence[TableReader],
    cue_tables: Mapping[str, CueTable],
    with_clicks: Collection[str],
    with_cell_board: Collection[str],
    block_boards: Mapping[str, BlockBoards],
    variables: ExportedVariables,
    codes: MissingCodes,
) -> dict[str, list[TrialRow]]:
    """Return each person's trials by ID, in the order of the rows.

    `cue_tables` has the table of each cue set. `with_clicks` are the IDs of those whose column `searched` is
    read, and `with_cell_board` of those for whom it names cells. `block_boards` overrules both, for the
    people whose blocks differ.
    """
    trials: dict[str, list[TrialRow]] = defaultdict(list)
    cue_keys = {key for cue_table in cue_tables.values() for key in cue_table.keys}
    for reader in readers:
        further_reader = FurtherColumnReader(reader, further_column_names(reader, cue_keys), variables, codes)
        evidence_reader = EvidenceColumnReader(reader, codes)
        prediction_columns = [
            column for column in reader.table.columns if column.startswith(PREDICTION_PREFIX)
        ]
        for cue_set, rows in rows_by_cue_set(reader, cue_tables).items():
            search_reader = SearchReader(cue_tables[cue_set])
            items = read_items(rows, cue_tables[cue_set])
            recalled = read_recalled(rows, items, cue_tables[cue_set])
            for row, item in zip(rows, items, strict=True):
                person_id = row.name("participant")
                search = None
                board = block_boards[person_id][block_key(row)] if person_id in block_boards else None
                if board.reveal.has_boxes if board else person_id in with_clicks:
                    is_cell_board = board.reveal is Reveal.CELL if board else person_id in with_cell_board
                    search = search_reader.read(row, len(item.options), is_cell_board=is_cell_board)
                trial = _read_trial(
                    row, item, search, prediction_columns, further_reader.read(row), evidence_reader
                )
                if board or recalled:
                    trial = replace(trial, board=board, recalled=recalled.get(row.number))
                trials[person_id].append(TrialRow(row, trial))
    return trials


def has_cue_sets(cue_tables: Mapping[str, CueTable]) -> bool:
    """Return whether the table of cues is divided into sets. Otherwise it has one, whose name is empty."""
    return list(cue_tables) != [""]


def rows_by_cue_set(reader: TableReader, cue_tables: Mapping[str, CueTable]) -> dict[str, list[TableRow]]:
    """Group a table's rows by their cue set, and check that it has the columns of those cues' values."""
    rows: dict[str, list[TableRow]] = defaultdict(list)
    for row in reader:
        cue_set = loose_key(row.wording("cue_set")) if has_cue_sets(cue_tables) else ""
        if cue_set in cue_tables:
            rows[cue_set].append(row)
        else:
            advice = did_you_mean(cue_set, cue_tables)
            row.add_problem("cue_set", f"the table of cues has no set {quoted(cue_set)}. {advice}")
    require_value_columns(reader, [cue_tables[cue_set] for cue_set in rows], unused=cue_tables.values())
    return rows


def read_items(rows: Sequence[TableRow], cue_table: CueTable) -> list[Item]:
    """Return each row's item: the options' values, the item's name and the right answer."""
    return [
        structs.replace(item, name=row.wording("item"), correct=_read_correct(row, len(item.options)))
        for row, item in zip(rows, read_boards(rows, cue_table), strict=True)
    ]


@cache
def _words_for_correct(n_options: int) -> Mapping[str, bool | Side]:
    """Return what the column `correct` may hold. An option's letter goes before a letter for yes or no."""
    return {**YES_OR_NO, **{side.lower(): side for side in OPTIONS[:n_options]}}


def _read_correct(row: TableRow, n_options: int) -> Side | None:
    """Return the right option. With two options, the table may instead say whether the choice was right.

    A row without a right answer gives None. What cannot be understood adds a problem.
    """
    words = _words_for_correct(n_options)
    written = word_key(row.text("correct"))
    if written in SIDE_WORDS and written not in words:  # the letter of an option that this row lacks
        return checked_side(row, "correct", row.read_keyword("correct", SIDE_WORDS), n_options)
    correct = row.read_keyword("correct", words)
    if not isinstance(correct, bool):  # an option's letter, or None
        return correct
    choice = SIDE_WORDS.get(word_key(row.text("choice")))
    if n_options > 2 and not correct:
        row.add_problem(
            "correct", f"with {n_options} options, this does not say which was right. Give its letter"
        )
    if choice is None or choice not in OPTIONS[:n_options]:
        return None
    return choice if correct else other_side(choice)


def _read_trial(
    row: TableRow,
    item: Item,
    search: TrialSearch | None,
    prediction_columns: Sequence[str],
    further_columns: ColumnValues,
    evidence_reader: EvidenceColumnReader,
) -> Trial:
    """Return a row's trial. Without a column `trial` its number is 0, until copies have been removed."""
    timed_out = row.read_keyword("timed_out", YES_OR_NO)
    choice = row.read_keyword("choice", SIDE_WORDS)
    if not row.value("choice") and not timed_out:
        row.add_problem("choice", "this cell has no value. For a timeout, put 1 in a column timed_out")
    elif choice and timed_out:
        row.add_problem("timed_out", "a trial with a choice did not time out")
    n_options, n_cues = len(item.options), len(item.options[0])
    seconds = RESPONSE_TIME.parse_seconds(row, row.value(RESPONSE_TIME.column(row)))
    return Trial(
        number=row.read_count("trial", required=row.reader.has_column("trial")) or 0,
        item=item,
        choice=checked_side(row, "choice", choice, n_options),
        searched=search.cues if search else None,
        n_searched=len(search.cues) if search else _read_n_searched(row, n_cues),
        openings=search.openings if search else None,
        row_openings=search.row_openings if search else None,
        feedback=bool(item.correct and choice) and row.read_keyword("feedback", YES_OR_NO) is not False,
        response_seconds=seconds,
        confidence=evidence_reader.confidence(row) if choice else None,
        deadline_seconds=(evidence_reader.deadline_seconds(row) or seconds or None) if timed_out else None,
        columns=further_columns,
        is_training=bool(row.read_keyword("training_trial", YES_OR_NO)),
        predictions={
            column.removeprefix(PREDICTION_PREFIX): _read_prediction(row, column, n_options)
            for column in prediction_columns
        },
    )


def _read_n_searched(row: TableRow, n_cues: int) -> int | None:
    count = row.read_count("n_searched")
    if count is not None and count > n_cues:
        advice = f"If it is a code for a missing value, add --missing n_searched={count}"
        row.add_problem(
            "n_searched", f"{count} is more than the {n_cues} cues, each of which counts once. {advice}"
        )
    return count


def _read_prediction(row: TableRow, column: str, n_options: int) -> tuple[float, ...]:
    """Return each option's probability: from one option, several that tie, or the probabilities as given.

    Anything else adds a problem, and gives an empty tuple.
    """
    parts = row.text(column).split(";")
    sides = OPTIONS[:n_options]
    named_sides = {SIDE_WORDS.get(word_key(part)) for part in parts}  # with None for what is no letter
    if named_sides <= set(sides):
        share = round(1 / len(named_sides), 12)
        return tuple(share if side in named_sides else 0.0 for side in sides)
    if len(parts) == 1 and n_options == 2 and named_sides == {None}:
        probability_of_a = row.read_number(column, required=True, at_least=0) or 0.0
        probabilities = [probability_of_a, 1 - probability_of_a]
    else:
        try:
            probabilities = [float(part.replace(",", ".")) for part in parts]
        except ValueError:
            probabilities = []
    total = sum(probabilities)
    sums_to_one = abs(total - 1) <= _ROUNDING_PER_PROBABILITY * n_options
    if len(probabilities) == n_options and min(probabilities) >= 0 and sums_to_one:
        return tuple(round(probability / total, 12) for probability in probabilities)
    if n_options == 2:
        expected_numbers = "the probability of A, from 0 to 1"
    else:
        expected_numbers = f"{n_options} probabilities that sum to 1, joined by ;"
    row.add_problem(
        column,
        f"a prediction is an option from A to {sides[-1]}, options that tie as in A;B, or {expected_numbers}",
    )
    return ()
