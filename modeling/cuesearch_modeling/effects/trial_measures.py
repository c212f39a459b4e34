"""What a person did on each trial, as numbers that can be averaged. docs/effects.md lists them."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from cuesearch_modeling.data.columns import ColumnValue
from cuesearch_modeling.data.conduct import is_blind
from cuesearch_modeling.data.participant import Participant, Trial
from cuesearch_modeling.data.process_measures import (
    cells_opened,
    opened_after_first,
    payne_index,
    search_depth,
    session_summary,
    strategy_measure,
)
from cuesearch_modeling.data.tables.files import is_exported
from cuesearch_modeling.data.variables.lookup import (
    AbsentVariableError,
    column_value,
    require_numbers,
    variable_names,
)
from cuesearch_shared.errors import CuesearchError, quoted
from cuesearch_shared.tables.table import column_key
from cuesearch_shared.warnings import warn

USED_PREFIX = "used_"
SHARE_BOUNDS = (0.0, 1.0)
_AMOUNT = (0.0, math.inf)
_ANY = (-math.inf, math.inf)
_ROUNDED = 0.051  # a table may have a measure to one decimal


@dataclass(frozen=True)
class TrialMeasure:
    """`of` gives None where a trial has no value."""

    value_for: Callable[[Participant, Trial], float | None]
    bounds: tuple[float, float] = _ANY


# An export has a column for each of these.
_OF_SEARCH = {
    "depth": TrialMeasure(lambda person, trial: search_depth(person.task, trial), SHARE_BOUNDS),
    "n_searched": TrialMeasure(lambda _, trial: trial.n_searched, _AMOUNT),
    "n_cells": TrialMeasure(lambda _, trial: cells_opened(trial), _AMOUNT),
    "n_openings": TrialMeasure(lambda _, trial: _count_openings(trial), _AMOUNT),
    "n_after_first": TrialMeasure(lambda person, trial: opened_after_first(person.task, trial), _AMOUNT),
    "blind": TrialMeasure(lambda person, trial: is_blind(person.task, trial), SHARE_BOUNDS),
    "payne_index": TrialMeasure(lambda _, trial: payne_index(trial), (-1, 1)),
    "strategy_measure": TrialMeasure(lambda person, trial: strategy_measure(person.task, trial)),
}
_RIGHT = TrialMeasure(lambda _, trial: trial.right, SHARE_BOUNDS)


def available_measures(people: Sequence[Participant]) -> dict[str, TrialMeasure]:
    """Those that any of these people has."""
    cues = dict.fromkeys(column_key(name) for person in people for name in person.task.cues.names)
    measures = {
        **_OF_SEARCH,
        "response_seconds": TrialMeasure(lambda _, trial: trial.response_seconds, _AMOUNT),
        "accuracy": _RIGHT,
    }
    if any(trial.choice is None for person in people for trial in person.trials):
        measures["timed_out"] = TrialMeasure(lambda _, trial: trial.choice is None, SHARE_BOUNDS)
    if any("points" in trial.columns for person in people for trial in person.trials):
        measures["earnings"] = column_measure(people, "points")
    for column in _naming_cues(people, cues):
        measures[f"openings_{column}"] = TrialMeasure(partial(_openings_of_named, column), _AMOUNT)
    for cue in cues:
        measures[f"openings_{cue}"] = TrialMeasure(partial(_openings_of, cue), _AMOUNT)
    return {name: measure for name, measure in measures.items() if _has_values(people, measure)}


def _has_values(people: Sequence[Participant], measure: TrialMeasure) -> bool:
    return any(measure.value_for(person, trial) is not None for person in people for trial in person.trials)


def _column_or_summary(people: Sequence[Participant], name: str) -> TrialMeasure | None:
    """The measure for a name that is not among the `trial_measures`, or None if these people have none.

    That is a column of the data, or else one that an export of these data would have.
    """
    if name in variable_names(people):
        return column_measure(people, name)
    if name == "right":
        measure = _RIGHT
    else:
        values = {person.id: session_summary(person).get(name) for person in people}
        measure = TrialMeasure(lambda person, _: values[person.id])
    return measure if _has_values(people, measure) else None


def column_measure(people: Sequence[Participant], column: str) -> TrialMeasure:
    """A further column of numbers, such as a rating of confidence."""
    require_numbers(people, column)

    def number(person: Participant, trial: Trial) -> float | None:
        value = column_value(person, trial, column)
        return value.number if value else None

    return TrialMeasure(number)


def select_measures(
    people: Sequence[Participant], wanted: Sequence[str], labels: Sequence[str]
) -> tuple[list[str], dict[str, TrialMeasure]]:
    """The `used_` shares among `labels`, and the other measures. `used` and `openings` stand for all such."""
    offered = available_measures(people)
    if not wanted:
        for words in _on_namesakes(people, offered):
            warn(words)
        return list(labels), offered
    shares: list[str] = []
    measures: dict[str, TrialMeasure] = {}
    for name in map(column_key, wanted):
        found = [each for each in (*labels, *offered) if each == name or _is_kind(each, name)]
        shares += [each for each in found if each in labels and each not in shares]
        measures |= {each: offered[each] for each in found if each in offered}
        if not found and (other := _column_or_summary(people, name)):
            measures[name] = other
        elif not found:
            raise AbsentVariableError(
                f"These data have no measure {quoted(name)}. They have {', '.join([*offered, *labels])}. "
                "Any further column of numbers will do too, and so will openings_COLUMN if all of that "
                "column's entries are names of cues."
            )
    if namesakes := list(_on_namesakes(people, measures)):
        raise CuesearchError("\n".join(namesakes))
    return shares, measures


def _on_namesakes(people: Sequence[Participant], measures: Mapping[str, TrialMeasure]) -> Iterator[str]:
    """Of a table's columns that are named as a measure, and hold something else."""
    for name, measure in measures.items():
        with_own_column = [person for person in people if not _is_written_by_export(person, name)]
        for person, trial in ((p, t) for p in with_own_column for t in p.trials if name in t.columns):
            own, worked_out = trial.columns[name], measure.value_for(person, trial)
            if own.number is None or own.fault or worked_out is None:
                continue
            if abs(own.number - worked_out) > _ROUNDED:
                source = "is the column points" if name == "earnings" else "is worked out from the trials"
                yield (
                    f"The measure {name} {source}, and the table's column {name} holds something else, as in "
                    f"trial {trial.number} of {quoted(person.id)}. Rename that column to have both."
                )
                break


def _is_kind(measure: str, kind: str) -> bool:
    return kind in ("used", "openings") and measure.startswith(f"{kind}_")


def _is_written_by_export(person: Participant, column: str) -> bool:
    """Whether cuesearch worked the column out itself, perhaps by an earlier release's definition."""
    return column in _OF_SEARCH and column not in person.declared and is_exported(person.source)


def _opened_cues(trial: Trial) -> Sequence[int] | None:
    openings = trial.row_openings if trial.openings is None else trial.openings
    return trial.searched if openings is None else [opening.cue for opening in openings]


def _count_openings(trial: Trial) -> int | None:
    opened = _opened_cues(trial)
    return None if opened is None else len(opened)


def _openings_of(cue: str, person: Participant, trial: Trial) -> float | None:
    opened, keys = _opened_cues(trial), [column_key(name) for name in person.task.cues.names]
    return opened.count(keys.index(cue)) if opened is not None and cue in keys else None


def _openings_of_named(column: str, person: Participant, trial: Trial) -> float | None:
    value = column_value(person, trial, column)
    return _openings_of(column_key(value.text), person, trial) if value else None


def _naming_cues(people: Sequence[Participant], cues: Mapping[str, None]) -> list[str]:
    """The further columns whose every entry is a cue's name."""
    entries: dict[str, dict[int, ColumnValue]] = {}
    for person in people:
        for columns in (person.columns, *(trial.columns for trial in person.trials)):
            for column, value in columns.items():
                entries.setdefault(column, {})[id(value)] = value
    return [
        column
        for column, values in sorted(entries.items())
        if column not in ("block", "position", *cues)
        and all(value.is_likely_code or column_key(value.text) in cues for value in values.values())
    ]
