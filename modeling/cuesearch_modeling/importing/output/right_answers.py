"""Each trial's right option, from the table of items or from the data's column `correct`.

In the data, that column may name the option or give a verdict: whether the choice was right. All its cells
together decide which, so that F is an option among A to H, and means false beside T.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from cuesearch_modeling.importing.board_names import BoardNames
from cuesearch_modeling.importing.option_names import OptionNaming
from cuesearch_modeling.importing.output.items import TrialItem
from cuesearch_modeling.importing.sources import SourceTrial, TableCell, distinct_cells
from cuesearch_shared.errors import quoted
from cuesearch_shared.protocol.schema import OPTIONS
from cuesearch_shared.tables.cells import YES_OR_NO, word_key

_LETTERS_FOR_YES_AND_NO = ({"y", "n"}, {"j", "n"}, {"t", "f"})
_ADVICE = "Put the right options in a column correct of --items, or do without them with --drop correct"


@dataclass(frozen=True)
class _CorrectEntry:
    """A trial's cell in the data's column `correct`, with its choice's index and its number of options."""

    cell: TableCell
    choice: int | None
    n_options: int


def right_options(
    trials: Sequence[SourceTrial],
    items: Sequence[TrialItem],
    choices: Sequence[int | None],
    board: BoardNames,
    *,
    by_place: bool,
) -> list[int | None]:
    """Return the index of each trial's right option, or None. The data must not contradict the items.

    With `by_place`, a name in the data's column stands for a place on the screen.
    """
    rights = _right_options_of_items(items, board)
    entries: dict[int, _CorrectEntry] = {}  # by the trial's index
    for index, trial in enumerate(trials):
        if cell := _correct_cell(trial):
            entries[index] = _CorrectEntry(cell, choices[index], len(items[index].item.options))
    if not entries:
        return rights
    all_entries = list(entries.values())
    naming = board.option_namings.for_data(entry.cell.text for entry in all_entries)
    if ambiguity := _describe_ambiguity(all_entries, naming):
        if any(rights[index] is None for index in entries):
            raise all_entries[0].cell.error(f"{ambiguity}. {_ADVICE}")
        return rights  # the items leave nothing open, so the column is not needed
    has_verdicts = _are_verdicts(all_entries) and not _are_options(all_entries, naming)
    for index, entry in entries.items():
        possible = _possible_by_verdict(entry) if has_verdicts else _possible_by_name(entry, naming, board)
        if by_place and not has_verdicts:
            possible = set(map(trials[index].option_at, possible))
        right = rights[index]
        if right is not None:
            if right not in possible:
                raise entry.cell.error(
                    f"{quoted(entry.cell.text)} contradicts the items, by which {OPTIONS[right]} is right. "
                    "Did the options change places? If the items are right, add --drop correct"
                )
        elif len(possible) == 1:
            rights[index] = possible.pop()
        elif has_verdicts and entry.choice is not None:
            raise entry.cell.error(
                f"with {entry.n_options} options, this does not say which was right. {_ADVICE}"
            )
    return rights


def _right_options_of_items(items: Sequence[TrialItem], board: BoardNames) -> list[int | None]:
    cells = [item.correct for item in items]
    naming = board.option_namings.for_lookup_table(cell.text for cell in cells if cell)
    return [
        _read_option(cell, naming, len(item.item.options), board) if cell else None
        for item, cell in zip(items, cells, strict=True)
    ]


def _correct_cell(trial: SourceTrial) -> TableCell | None:
    """Return a trial's cell in the column `correct`, if it has one.

    Without a choice, rows that disagree say only whether some other click was right.
    """
    if trial.choice:
        return trial.outcome_cell("correct")
    cells = distinct_cells(trial.rows, "correct")
    return cells[0] if len(cells) == 1 else None


def _read_option(cell: TableCell, naming: OptionNaming, n_options: int, board: BoardNames) -> int | None:
    """Return the option that a cell names. It must be among the trial's options."""
    option = board.read_option(cell.row, cell.column, cell.text, naming)
    if option is not None and option >= n_options:
        raise cell.error(f"there is no option {OPTIONS[option]}: there are values for {n_options} options")
    return option


def _possible_by_name(entry: _CorrectEntry, naming: OptionNaming, board: BoardNames) -> set[int]:
    """Return the options that may be right, which is just the one that the entry names.

    An unknown name adds a problem, and leaves all options possible.
    """
    option = _read_option(entry.cell, naming, entry.n_options, board)
    return set(range(entry.n_options)) if option is None else {option}


def _possible_by_verdict(entry: _CorrectEntry) -> set[int]:
    """Return the options that may be right, given that the choice was right or wrong."""
    all_options = set(range(entry.n_options))
    if entry.choice is None:
        return all_options
    was_right = YES_OR_NO[word_key(entry.cell.text)]
    return {entry.choice} if was_right else all_options - {entry.choice}


def _are_options(entries: Sequence[_CorrectEntry], naming: OptionNaming) -> bool:
    return all(naming.get(entry.cell.text) in range(entry.n_options) for entry in entries)


def _are_verdicts(entries: Sequence[_CorrectEntry]) -> bool:
    return all(word_key(entry.cell.text) in YES_OR_NO for entry in entries)


def _describe_ambiguity(entries: Sequence[_CorrectEntry], naming: OptionNaming) -> str:
    """Return why the column cannot be read safely, or "" if it can."""
    if not _are_verdicts(entries):
        return ""
    words = {word_key(entry.cell.text) for entry in entries}
    if _are_options(entries, naming):
        are_letters = all(len(word) == 1 and word.isalpha() for word in words)
        if are_letters and words not in _LETTERS_FOR_YES_AND_NO:  # so they can only be options
            return ""
        return f"{quoted(entries[0].cell.text)} may be an option, or mean right or wrong"
    if not any(YES_OR_NO[word] for word in words):
        return "every choice is marked as wrong, as it is where a program was given no right answers"
    return ""
