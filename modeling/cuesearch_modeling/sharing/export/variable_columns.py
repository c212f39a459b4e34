"""Factors, answers and other further columns, as an export writes them."""

from collections.abc import Iterator, Sequence

from cuesearch_modeling.csv_output import exact_decimal
from cuesearch_modeling.data.columns import ColumnRole, ColumnValue, ColumnValues, DeclaredColumn
from cuesearch_modeling.data.participant import Participant, Trial
from cuesearch_modeling.data.tables.rows import is_standard_column
from cuesearch_modeling.data.variables.lookup import unknown_name_message, variable_names
from cuesearch_modeling.sharing.export.codebook import MEANINGS
from cuesearch_shared.errors import CuesearchError, InputError
from cuesearch_shared.protocol.questionnaire import TypedText
from cuesearch_shared.tables.table import column_key

ROW_ID = "row_id"  # Psych-DS reserves this heading for a value that no two rows share
_OWN = ("block", "order", "position", "points")  # these mean the same wherever they come from
_OF_DESIGN = (ColumnRole.FACTOR, ColumnRole.DESIGN)


class VariableColumns:
    """Those that the protocols declare, and the further columns that the user asks to `keep`."""

    def __init__(self, people: Sequence[Participant], keep: Sequence[str] = ()) -> None:
        self._declared = _united(people)
        self._of_trials = {name for person in people for trial in person.history for name in trial.columns}
        self._of_people = {name for person in people for name in person.columns}
        for name in keep:
            if column_key(name) not in variable_names(people):
                raise CuesearchError(unknown_name_message(name, variable_names(people)))
            if column_key(name) in self._of_trials | self._of_people:
                self._declared.setdefault(column_key(name), DeclaredColumn(ColumnRole.KEPT, {}))
        cues = {column_key(name) for person in people for name in person.task.cues.names}
        self.columns: dict[str, str] = {}  # by name
        for name, declared in self._declared.items():
            column = name
            while name not in _OWN and (
                column in MEANINGS
                or column == ROW_ID
                or is_standard_column(column, cues)
                or (column != name and column in self._declared)
            ):
                column = f"{declared.role}_{column}"
            self.columns[name] = column

    def trial_cells(self, person: Participant, trial: Trial) -> dict[str, object]:
        """With the person's levels too, so that a model of the trials needs no other table."""
        wanted = [n for n, each in self._declared.items() if n in self._of_trials or each.role in _OF_DESIGN]
        return self._cells({**person.columns, **trial.columns}, wanted)

    def participant_cells(self, person: Participant) -> dict[str, object]:
        wanted = [
            name
            for name, each in self._declared.items()
            if name in self._of_people or (each.role is ColumnRole.ANSWER and name not in self._of_trials)
        ]
        return self._cells(person.columns, wanted)

    def _cells(self, values: ColumnValues, wanted: Sequence[str]) -> dict[str, object]:
        return {self.columns[name]: _written(values.get(name)) for name in wanted}

    def rows(self) -> Iterator[dict[str, object]]:
        """The table of variables. A study of one block, with no factor and no answer, needs none."""
        if all(name == "block" and len(each.ranks) < 2 for name, each in self._declared.items()):
            return
        for name, each in self._declared.items():
            about = {"variable": name, "in_column": self.columns[name], "role": each.role.value}
            for level in sorted(each.ranks, key=each.ranks.__getitem__) or [""]:
                yield {**about, "level": level, "level_order": each.ranks.get(level)}

    @property
    def meanings(self) -> dict[str, str]:
        return {self.columns[name]: each.meaning for name, each in self._declared.items() if each.meaning}


def _united(people: Sequence[Participant]) -> dict[str, DeclaredColumn]:
    """Versions of a protocol may differ in a question's wording or answers. The codebook then has each."""
    versions: dict[str, list[DeclaredColumn]] = {}
    for person in people:
        for name, declared in person.declared.items():
            if declared not in versions.setdefault(name, []):
                versions[name].append(declared)
    united = {}
    for name, each in versions.items():
        ranks: dict[str, int] = {}
        for level, rank in (pair for version in each for pair in version.ranks.items()):
            ranks[level] = min(rank, ranks.get(level, rank))
        meanings = dict.fromkeys(version.meaning for version in each)
        united[name] = DeclaredColumn(
            each[0].role, ranks, " In another version of the protocol: ".join(meanings)
        )
    return united


def _written(value: ColumnValue | None) -> object:
    if value is None:
        return None
    if value.fault:
        raise InputError(value.fault)
    if value.number is None:
        return value.text
    number = exact_decimal(value.number)
    return number if value.rank is None or str(number) == value.text else value.text


def typed_answers(people: Sequence[Participant]) -> Iterator[dict[str, object]]:
    for person in people:
        session = person.session
        for name, asking in session.scheduled_questions.items() if session else ():
            if session and isinstance(asking.question, TypedText) and session.responses.get(name):
                yield {
                    "participant": person.id,
                    "variable": name,
                    "question": asking.question.text,
                    "typed_text": session.responses[name],
                }
