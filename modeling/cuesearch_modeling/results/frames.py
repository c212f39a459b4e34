"""What the frames of results have in common: the columns for people, estimates and factors, and the notes."""

import math
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import pandas as pd

from cuesearch_modeling.data.participant import Participant, Task
from cuesearch_modeling.data.study import Study
from cuesearch_modeling.results.bounded_estimate import is_range, quoted_values
from cuesearch_shared.ids import loose_key
from cuesearch_shared.notes import Note, NoteKind, explanation, note_kind, omission
from cuesearch_shared.protocol.schema import Weights
from cuesearch_shared.strategies.counted_validities import is_ranking_unsettled
from cuesearch_shared.strategies.task_info import Validities
from cuesearch_shared.tables.table import column_key
from cuesearch_shared.wire.classification import ParameterEstimate

# Under this key a `ResultRow` has its level of each factor. In the frame, each factor gets a column.
LEVELS_KEY = "levels of the row"
_COLUMNS_A_FACTOR_MAY_REPEAT = ("condition", "kind", "protocol")

_WEIGHTS_PHRASES = {
    Weights.VALIDITY: "their validities",
    Weights.LOG_ODDS: "the log-odds of their validities",
    Weights.CHANCE_CORRECTED: "their validities less one half",
    Weights.COLUMN: "the weights in the table of cues, or the participant's ratings",
    Weights.BY_TRIAL: "the weights of each trial",
    Weights.INFERRED: "weights inferred for each participant",
}

_WHOLE_NUMBER = re.compile(r"0|-?[1-9][0-9]{0,14}")
_SHORT_DECIMAL = re.compile(r"-?(0|[1-9][0-9]{0,6})(\.[0-9]{0,3}[1-9])?")

type ResultRow = dict[str, object]  # by column name
# Yields the people that it is given, and may show how far it has got. `iter` is one that shows nothing.
type Progress = Callable[[Sequence[Participant]], Iterable[Participant]]


def identity_columns(person: Participant) -> ResultRow:
    """Return the columns that start a person's row: the ID, and any levels that the row is for."""
    columns: ResultRow = {"participant": person.id}
    if person.levels:
        columns[LEVELS_KEY] = person.levels
    return columns


def grouping_columns(person: Participant) -> ResultRow:
    """Return the columns that say which group a person is in, and whether they belong in a paper."""
    return {
        "condition": person.condition,
        "kind": person.kind.value,
        "protocol": person.protocol,
        "excluded": "; ".join(person.excluded),
    }


def estimate_columns(estimates: Mapping[str, ParameterEstimate | None]) -> ResultRow:
    """Return the columns NAME, NAME_low and NAME_high of each estimate. They are NaN for None.

    An estimate that must be quoted as a range also has NAME_least and NAME_most.
    """
    columns: ResultRow = {}
    for name, estimate in estimates.items():
        columns[name] = estimate.mean if estimate else math.nan
        columns[f"{name}_low"] = estimate.low if estimate else math.nan
        columns[f"{name}_high"] = estimate.high if estimate else math.nan
        if estimate and is_range(estimate):
            columns[f"{name}_least"], columns[f"{name}_most"] = quoted_values(estimate)
    return columns


def weights_phrase(task: Task, *, in_classifier: bool) -> str:
    """Return what a weighted sum weighs the cues by. Only the classifier follows a person's experience."""
    stated = _WEIGHTS_PHRASES[task.cues.weighting]
    if not in_classifier or task.validities is Validities.KNOWN:
        return stated
    experienced = "the validities that each participant experienced"
    return experienced if task.validities is Validities.CHANGING else f"{experienced} or by {stated}"


def weights_note(study: Study, *, in_classifier: bool = False) -> str:
    """Return the note that says which weights the study's weighted sums use."""
    tasks = [person.task for person in study.participants]
    phrases = dict.fromkeys(
        weights_phrase(task, in_classifier=in_classifier) + _weights_option(task, in_classifier=in_classifier)
        for task in tasks
        if not task.has_gambles
    )
    sentences = [f"The weighted sum weighs the cues by {', or by '.join(phrases)}."] if phrases else []
    if any(task.has_gambles for task in tasks):
        sentences.append("Expected value weighs each outcome of a gamble by its probability.")
    return explanation(" ".join(sentences))


def model_notes(study: Study) -> list[str]:
    """Return the notes on the weights of the fitted models, and on what they leave out."""
    unsettled = [person.task.is_unsettled(trial) for person in study.participants for trial in person.trials]
    notes = [weights_note(study)]
    if any(unsettled):
        notes.append(
            omission(
                f"Models of the choices leave out {sum(unsettled):,} of the {len(unsettled):,} trials. The "
                "validities were counted, and from too few items to settle what the strategies predict "
                "there. To use all trials, give the validities in the table of cues."
            )
        )
    if any(
        person.task.has_clicks and is_ranking_unsettled(person.task.cues) for person in study.participants
    ):
        notes.append(
            omission(
                "The counted validities do not settle the order of all cues, so clicks are compared with a "
                "search by validity only as far as they do."
            )
        )
    return notes


def _weights_option(task: Task, *, in_classifier: bool) -> str:
    """Return the option that names a task's weights, in brackets, or "" if those play no part."""
    goes_by_experience_alone = in_classifier and task.validities is Validities.CHANGING
    return "" if goes_by_experience_alone else f" (--weights {task.cues.weighting.value})"


def set_notes(frame: pd.DataFrame, notes: Iterable[str]) -> pd.DataFrame:
    """Give the frame these notes, each once, and return it.

    `attrs["notes"]` has them as plain strings, so that a frame can be stored and read without cuesearch.
    `attrs["note_kinds"]` has the name of each one's kind.
    """
    kinds = {str(note): note_kind(note).name for note in notes}
    frame.attrs |= {"notes": list(kinds), "note_kinds": kinds}
    return frame


def frame_notes(frame: pd.DataFrame) -> list[Note]:
    """Return a frame's notes with their kinds."""
    kinds = frame.attrs.get("note_kinds", {})
    return [Note(text, NoteKind[kinds.get(text, "GENERAL")]) for text in frame.attrs.get("notes", ())]


def results_frame(
    rows: Iterable[ResultRow], study: Study, notes: Iterable[str] = (), last: Iterable[str] = ()
) -> pd.DataFrame:
    """Return the rows as a frame, with the study's notes and these, and with a column for each factor.

    The columns named in `last` go to the right of all the others.
    """
    frame = pd.DataFrame(list(rows))
    at_the_end = [name for name in last if name in frame]
    at_the_start = [name for name in frame.columns if name not in at_the_end]
    frame = frame[at_the_start + at_the_end]
    set_notes(frame, [*study.notes, *notes])
    return with_level_columns(frame) if LEVELS_KEY in frame else frame


def with_level_columns(frame: pd.DataFrame) -> pd.DataFrame:
    """Return the frame with a column for each factor, in place of the column `LEVELS_KEY`.

    A factor's column has the factor's name. Another column of that name becomes `result_<name>`, or is
    dropped if it only repeats the factor, as `condition` may. `attrs["factors"]` lists the factors, and
    `attrs["renamed"]` says where each such column went.
    """
    levels_index = list(frame.columns).index(LEVELS_KEY)
    levels_by_row = list(frame[LEVELS_KEY])
    frame = frame.drop(columns=LEVELS_KEY)
    factors = list(dict.fromkeys(factor for levels in levels_by_row for factor in levels))
    renamed = {}
    for offset, factor in enumerate(factors):
        column = [levels.get(factor, "") for levels in levels_by_row]  # protocols differ in their factors
        # R and SPSS would take Strategy for strategy, or so would their users.
        clashing = [name for name in frame.columns if column_key(name) == column_key(factor)]
        for name in clashing:
            if name in _COLUMNS_A_FACTOR_MAY_REPEAT and _are_alike(frame[name], column):
                frame = frame.drop(columns=name)
                renamed[name] = factor
            else:
                frame = frame.rename(columns={name: f"result_{name}"})
                renamed[name] = f"result_{name}"
                note = (
                    f"The column {factor} has the factor's levels, so the result {name} is in result_{name}."
                )
                set_notes(frame, [*frame_notes(frame), explanation(note)])
        frame.insert(min(levels_index + offset, frame.shape[1]), factor, _level_series(column))
    frame.attrs |= {"factors": factors, "renamed": renamed}
    return frame


def without_level_columns(frame: pd.DataFrame) -> pd.DataFrame:
    """Return the frame as it was before `with_level_columns`, with the results under their usual names."""
    factors = frame.attrs.get("factors")
    if not factors:
        return frame
    renamed = frame.attrs["renamed"]
    # Columns that a factor displaced get their names back, and those that it replaced are copied from it.
    restored = {
        name: frame[new_name].astype(str) if name in _COLUMNS_A_FACTOR_MAY_REPEAT else frame[new_name]
        for name, new_name in renamed.items()
    }
    prefixed = [new_name for new_name in renamed.values() if new_name not in factors]
    original = frame.drop(columns=[*factors, *prefixed]).assign(**restored)
    levels_by_row = frame[factors].astype(str).to_dict("records")
    levels_index = min(list(frame.columns).index(factors[0]), original.shape[1])
    original.insert(levels_index, LEVELS_KEY, pd.Series(levels_by_row))
    return original


def result_column(frame: pd.DataFrame, name: str) -> str:
    """Return the name of the column that holds a result, since a factor may have taken its usual one."""
    return str(frame.attrs.get("renamed", {}).get(name, name))


def _are_alike(texts: Iterable[str], other_texts: Iterable[str]) -> bool:
    return list(map(loose_key, texts)) == list(map(loose_key, other_texts))


def _level_series(levels: Sequence[str]) -> "pd.Series[Any]":
    """Return a factor's column: as numbers if every level is one that `str` turns back into its name."""
    distinct = set(levels)
    if all(map(_WHOLE_NUMBER.fullmatch, distinct)):
        return pd.Series(list(map(int, levels)))
    if all(map(_SHORT_DECIMAL.fullmatch, distinct)):
        return pd.Series([float(level) if "." in level else int(level) for level in levels], dtype=object)
    return pd.Series(levels)
