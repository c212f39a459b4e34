"""Factors, answers and other further columns, as an export writes them."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence

from cuesearch_modeling.csv_output import exact_decimal
from cuesearch_modeling.data.columns import CONDITION, ColumnRole, ColumnValue, ColumnValues, DeclaredColumn
from cuesearch_modeling.data.lost_participant import LostParticipant
from cuesearch_modeling.data.participant import Participant, Trial, cue_column_keys
from cuesearch_modeling.data.tables.files import is_exported
from cuesearch_modeling.data.tables.rows import is_standard_column
from cuesearch_modeling.data.variables.levels import level_key
from cuesearch_modeling.data.variables.lookup import unknown_name_message, variable_names
from cuesearch_modeling.sharing.export.codebook import EXPERIENCE_PREFIX, MEANINGS
from cuesearch_shared.errors import CuesearchError, InputError
from cuesearch_shared.protocol.questionnaire import TypedText
from cuesearch_shared.tables.table import column_key

ROW_ID = "row_id"  # Psych-DS reserves this heading for a value that no two rows share
_NEVER_RENAMED = ("block", "order", "position", "points")  # these mean the same wherever they come from
_DESIGN_ROLES = (ColumnRole.FACTOR, ColumnRole.DESIGN)
_IMPORTED_MEANINGS = {
    "option_order": "The original data's letters for the options, in their order on the screen."
}


class VariableColumns:
    """The variables of an export: those of the protocols or a table's design, and those to `keep`.

    Attributes:
        columns: each variable's column, by its name. Where the name is taken, the column has the variable's
            role before it, as in answer_accuracy.
    """

    def __init__(self, people: Sequence[Participant], keep: Sequence[str] = ()) -> None:
        self._declared = _merge_declarations(people)
        names_in_trials = {name for person in people for trial in person.all_trials for name in trial.columns}
        names_in_people = {name for person in people for name in person.columns}
        for typed_name in keep:
            name = column_key(typed_name)
            if name not in variable_names(people):
                raise CuesearchError(unknown_name_message(typed_name, variable_names(people)))
            if name in names_in_trials or name in names_in_people:
                self._declared.setdefault(name, DeclaredColumn(ColumnRole.KEPT, {}))
        for name in _design_columns(people):
            self._declared.setdefault(
                name, DeclaredColumn(ColumnRole.KEPT, {}, _IMPORTED_MEANINGS.get(name, ""))
            )
        cue_keys = cue_column_keys(people)
        self.columns = {name: self._free_column(name, cue_keys) for name in self._declared}
        # The trials have the person's levels too, so that a model of the trials needs no other table.
        self._trial_variables = [
            name
            for name, declared in self._declared.items()
            if name in names_in_trials or (declared.role in _DESIGN_ROLES and name != CONDITION)
        ]
        self._stated_in_trials = {
            name: values
            for name, declared in self._declared.items()
            if declared.role is ColumnRole.KEPT and (values := _one_value_each(people, name))
        }
        self._participant_variables = [
            name
            for name, declared in self._declared.items()
            if name in names_in_people
            or name in self._stated_in_trials
            or (declared.role is ColumnRole.ANSWER and name not in names_in_trials)
        ]

    @property
    def meanings(self) -> dict[str, str]:
        """The codebook's text for each column whose protocol gives one."""
        return {
            self.columns[name]: declared.meaning
            for name, declared in self._declared.items()
            if declared.meaning
        }

    def trial_cells(self, person: Participant, trial: Trial) -> dict[str, object]:
        # What only some of a person's trials state is not copied to the others.
        own = {
            name: value
            for name, value in person.columns.items()
            if person.id not in self._stated_in_trials.get(name, ())
        }
        return self._cells({**own, **trial.columns}, self._trial_variables)

    def participant_cells(self, person: Participant | LostParticipant) -> dict[str, object]:
        if isinstance(person, LostParticipant):
            return self._cells(person.columns, self._participant_variables)
        from_trials = {
            name: values[person.id] for name, values in self._stated_in_trials.items() if person.id in values
        }
        return self._cells({**from_trials, **person.columns}, self._participant_variables)

    def rows(self) -> Iterator[dict[str, object]]:
        """Yield the table of variables. One block, with no condition, factor or answer, needs none."""
        if all(name == "block" and len(declared.ranks) < 2 for name, declared in self._declared.items()):
            return
        for name, declared in self._declared.items():
            variable = {"variable": name, "in_column": self.columns[name], "role": declared.role.value}
            levels = sorted(declared.ranks, key=declared.ranks.__getitem__)
            for level in levels or [""]:
                yield {**variable, "level": level, "level_order": declared.ranks.get(level)}

    def _cells(self, values: ColumnValues, names: Sequence[str]) -> dict[str, object]:
        return {self.columns[name]: _format_value(values.get(name)) for name in names}

    def _free_column(self, name: str, cue_keys: Collection[str]) -> str:
        """Return a heading for a variable that no other column of the export has."""
        if name in _NEVER_RENAMED or (name == CONDITION and self._declared[name].role is ColumnRole.DESIGN):
            return name
        column = name
        while (
            column in MEANINGS
            or column == ROW_ID
            or is_standard_column(column, cue_keys)
            or column in [EXPERIENCE_PREFIX + cue for cue in cue_keys]
            or (column != name and column in self._declared)
        ):
            column = f"{self._declared[name].role}_{column}"
        return column


def _one_value_each(people: Sequence[Participant], name: str) -> dict[str, ColumnValue]:
    """Return each person's value in a column of the trials, by ID, if it describes people as an age does.

    That is so if it differs between people and within nobody. Otherwise the result is empty.
    """
    by_id = {}
    for person in people:
        values = [trial.columns[name] for trial in person.all_trials if name in trial.columns]
        if len(set(map(level_key, values))) > 1:
            return {}
        if values:
            by_id[person.id] = values[0]
    return by_id if len(set(map(level_key, by_id.values()))) > 1 else {}


def _design_columns(people: Sequence[Participant]) -> list[str]:
    """Return the further columns of another program's table that describe the design, and identify nobody.

    These are an import's own columns, and factors within people of which most people had each level.
    """
    table_people = [person for person in people if not person.session and not is_exported(person.source)]
    values_by_column: dict[str, dict[str, set[ColumnValue]]] = defaultdict(lambda: defaultdict(set))
    for person in table_people:
        for trial in person.all_trials:
            for name, value in trial.columns.items():
                values_by_column[name][person.id].add(value)
    names = []
    for name, by_person in values_by_column.items():
        if name in MEANINGS or any(value.fault for values in by_person.values() for value in values):
            continue
        texts_by_person = [{value.text for value in values} for values in by_person.values()]
        head_counts = Counter(text for texts in texts_by_person for text in texts)
        is_within = any(len(texts) > 1 for texts in texts_by_person)
        is_shared = min(head_counts.values()) > max(len(table_people) / 2, 1)
        if name in _IMPORTED_MEANINGS or (is_within and is_shared):
            names.append(name)
    return names


def _merge_declarations(people: Sequence[Participant]) -> dict[str, DeclaredColumn]:
    """Return one declaration of each variable, with the levels and wordings of all versions of a protocol."""
    versions_by_name: dict[str, list[DeclaredColumn]] = defaultdict(list)
    for person in people:
        for name, declared in person.declared.items():
            if declared not in versions_by_name[name]:
                versions_by_name[name].append(declared)
    merged = {}
    for name, versions in versions_by_name.items():
        ranks: dict[str, int] = {}
        for version in versions:
            for level, rank in version.ranks.items():
                ranks[level] = min(rank, ranks.get(level, rank))
        meanings = dict.fromkeys(version.meaning for version in versions)
        meaning = " In another version of the protocol: ".join(meanings)
        merged[name] = DeclaredColumn(versions[0].role, ranks, meaning)
    return merged


def _format_value(value: ColumnValue | None) -> object:
    """Return a value as a number or as text. A level such as 0.50 keeps the protocol's spelling."""
    if value is None:
        return None
    if value.fault:
        raise InputError(value.fault)
    if value.number is None:
        return value.text
    number = exact_decimal(value.number)
    is_level_spelt_otherwise = value.rank is not None and str(number) != value.text
    return value.text if is_level_spelt_otherwise else number


def typed_answers(people: Sequence[Participant]) -> Iterator[dict[str, object]]:
    """Yield a row for each answer that was typed as free text."""
    for person in people:
        if not person.session:
            continue
        for name, scheduled in person.session.scheduled_questions.items():
            response = person.session.responses.get(name)
            if isinstance(scheduled.question, TypedText) and response:
                yield {
                    "participant": person.id,
                    "variable": name,
                    "question": scheduled.question.text,
                    "typed_text": response,
                }
