"""Each trial's right option, from the table of items or from the data's column `correct`.

In the data, that column may name the option or say whether the choice was right. All its cells together
decide which, so that F is an option among A to H, and means false beside T.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from cuesearch_modeling.importing.layout import BoardNames
from cuesearch_modeling.importing.option_names import OptionNaming
from cuesearch_modeling.importing.output.values import TrialItem
from cuesearch_modeling.importing.sources import SourceTrial, TableCell, distinct_cells
from cuesearch_shared.errors import quoted
from cuesearch_shared.protocol.schema import OPTIONS
from cuesearch_shared.tables.cells import YES_OR_NO, word_key

_LETTERS_FOR_YES_AND_NO = ({"y", "n"}, {"j", "n"}, {"t", "f"})
_ADVICE = "Put the right options in a column correct of --items, or do without them with --drop correct"


@dataclass(frozen=True)
class _CorrectEntry:
    """A trial's cell in the data's column, with the index of its choice and its number of options."""

    cell: TableCell
    choice: int | None
    options: int


def right_options(
    trials: Sequence[SourceTrial],
    values: Sequence[TrialItem],
    choices: Sequence[int | None],
    layout: BoardNames,
) -> list[int | None]:
    """The index of each trial's right option, or None. The data must not contradict the items."""
    naming = layout.option_names.naming_for_lookup_table(own.correct.text for own in values if own.correct)
    rights = [_named_option(own.correct, naming, len(own.item.options), layout) for own in values]
    answers = {
        at: _CorrectEntry(cell, choices[at], len(values[at].item.options))
        for at, trial in enumerate(trials)
        if (cell := _correct_cell(trial))
    }
    if not answers:
        return rights
    naming = layout.option_names.naming_for_data(answer.cell.text for answer in answers.values())
    if doubt := _ambiguity(list(answers.values()), naming):
        if any(rights[at] is None for at in answers):
            raise next(iter(answers.values())).cell.error(f"{doubt}. {_ADVICE}")
        return rights
    has_verdicts = _are_verdicts(list(answers.values())) and not _are_options(list(answers.values()), naming)
    for at, answer in answers.items():
        possible = _possible_by_verdict(answer) if has_verdicts else _possible_by_name(answer, naming, layout)
        right = rights[at]
        if right is not None and right not in possible:
            raise answer.cell.error(
                f"{quoted(answer.cell.text)} contradicts the items, by which {OPTIONS[right]} is right. Did "
                "the options change places? If the items are right, add --drop correct"
            )
        if right is None and len(possible) == 1:
            (rights[at],) = possible
        elif right is None and has_verdicts and answer.choice is not None:
            raise answer.cell.error(
                f"with {answer.options} options, this does not say which was right. {_ADVICE}"
            )
    return rights


def _correct_cell(trial: SourceTrial) -> TableCell | None:
    """Without a choice, rows that disagree say only whether some other click was right."""
    if trial.choice:
        return trial.outcome_cell("correct")
    cells = distinct_cells(trial.rows, "correct")
    return cells[0] if len(cells) == 1 else None


def _named_option(
    cell: TableCell | None, naming: OptionNaming, options: int, layout: BoardNames
) -> int | None:
    option = layout.read_option(cell.row, cell.column, cell.text, naming) if cell else None
    if cell and option is not None and option >= options:
        raise cell.error(f"there is no option {OPTIONS[option]}: there are values for {options} options")
    return option


def _possible_by_name(answer: _CorrectEntry, naming: OptionNaming, layout: BoardNames) -> set[int]:
    """The options that may be right: all, if the name is not known, which is then noted."""
    option = _named_option(answer.cell, naming, answer.options, layout)
    return set(range(answer.options)) if option is None else {option}


def _possible_by_verdict(answer: _CorrectEntry) -> set[int]:
    """The options that may be right, given that the choice was right or wrong."""
    every = set(range(answer.options))
    if answer.choice is None:
        return every
    return {answer.choice} if YES_OR_NO[word_key(answer.cell.text)] else every - {answer.choice}


def _are_options(answers: Sequence[_CorrectEntry], naming: OptionNaming) -> bool:
    return all(naming.get(answer.cell.text) in range(answer.options) for answer in answers)


def _are_verdicts(answers: Sequence[_CorrectEntry]) -> bool:
    return all(word_key(answer.cell.text) in YES_OR_NO for answer in answers)


def _ambiguity(answers: Sequence[_CorrectEntry], naming: OptionNaming) -> str:
    """Why the column cannot be read safely, if it cannot."""
    if not _are_verdicts(answers):
        return ""
    words = {word_key(answer.cell.text) for answer in answers}
    if _are_options(answers, naming):
        are_letters = all(len(word) == 1 and word.isalpha() for word in words)
        if are_letters and words not in _LETTERS_FOR_YES_AND_NO:
            return ""
        return f"{quoted(answers[0].cell.text)} may be an option, or mean right or wrong"
    if not any(YES_OR_NO[word] for word in words):
        return "every choice is marked as wrong, as it is where a program was given no right answers"
    return ""
