"""A study as tidy tables. `codebook.py` says what each column means."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any

import pandas as pd

from cuesearch_modeling.csv_output import exact_decimal
from cuesearch_modeling.data.cue_importance import FIRST_DIFFERENCE, first_difference
from cuesearch_modeling.data.logged_columns import (
    block_rule_numbers,
    browser_session_numbers,
    browser_trial_numbers,
    criterion_numbers,
)
from cuesearch_modeling.data.lost_participant import LostParticipant
from cuesearch_modeling.data.participant import (
    CellOpening,
    Participant,
    RowOpening,
    Task,
    Trial,
    TrialBoard,
    scored_slots,
)
from cuesearch_modeling.data.payne_measures import PAYNE_MEASURES
from cuesearch_modeling.data.process_measures import (
    cells_opened,
    opened_after_first,
    payne_index,
    search_depth,
    session_summary,
    strategy_measure,
)
from cuesearch_modeling.data.quality_checks import is_blind
from cuesearch_modeling.data.tables.rows import PREDICTION_PREFIX
from cuesearch_modeling.data.tables.trials_table import TableParticipant
from cuesearch_modeling.sharing.export.codebook import EXPERIENCE_PREFIX
from cuesearch_modeling.sharing.export.item_columns import ItemColumns, cue_value_as_typed
from cuesearch_modeling.sharing.export.recall import recall_rows, recalled_cells
from cuesearch_modeling.sharing.export.variable_columns import VariableColumns
from cuesearch_shared.protocol.schema import OPTIONS, Cue, Reveal
from cuesearch_shared.session.events import Ending
from cuesearch_shared.session.session_state import Session
from cuesearch_shared.session.trial_state import TrialState
from cuesearch_shared.tables.table import column_key

type ExportRow = dict[str, Any]  # by column
type ExportTables = dict[str, list[ExportRow]]  # by the table's name


def build_tables(people: Sequence[Participant], variables: VariableColumns) -> ExportTables:
    """Return the tables that follow from these people's tasks and trials."""
    set_numbers = _number_cue_sets(people)
    with_search = any(
        person.task.has_clicks or any(trial.searched is not None for trial in person.training)
        for person in people
    )
    with_deadlines = any(trial.deadline_seconds for person in people for trial in person.all_trials)
    item_columns = ItemColumns([_with_training_items(person) for person in people if person.all_trials])
    tables: ExportTables = {
        "trials": [],
        "clicks": [],
        "participants": [],
        "cues": [_cue_row(cue, number) for cues, number in set_numbers.items() for cue in cues],
        "unplayed": [],
        "practice": [],
        "recall": [],
        "variables": list(variables.rows()),
    }
    for person in people:
        cue_set = set_numbers[person.task.cues.definitions]
        tables["trials"] += _trial_rows(
            person, cue_set, item_columns, variables, with_search=with_search, with_deadlines=with_deadlines
        )
        tables["clicks"] += _click_rows(person)
        tables["participants"].append(_participant_row(person, cue_set, variables))
        tables["unplayed"] += _unplayed_rows(person, cue_set, item_columns)
        tables["practice"] += _practice_rows(person, cue_set, item_columns)
        tables["recall"] += recall_rows(person)
    return tables


def _with_training_items(person: Participant) -> Task:
    """Return a person's task with the items of their training too, which may need columns of their own."""
    items = (*person.task.items, *(trial.item for trial in person.training))
    return replace(person.task, items=items, item_boards=())


def as_frames(tables: ExportTables) -> dict[str, pd.DataFrame]:
    """Return the tables that have rows as data frames."""
    return {name: _as_frame(rows) for name, rows in tables.items() if rows}


def _as_frame(rows: Iterable[ExportRow]) -> pd.DataFrame:
    """Return a frame in which True and False are 1 and 0, and a count stays whole beside an empty cell."""
    converted = [
        {column: int(value) if isinstance(value, bool) else value for column, value in row.items()}
        for row in rows
    ]
    return pd.DataFrame(converted, dtype=object).convert_dtypes()


def _number_cue_sets(people: Sequence[Participant]) -> dict[tuple[Cue, ...], int]:
    """Number the distinct sets of cues from 1.

    Those without trials come last, so that a second export, which cannot load them, has the same numbers.
    """
    in_order = sorted(people, key=lambda person: not person.all_trials)
    cue_sets = dict.fromkeys(person.task.cues.definitions for person in in_order)
    return {cues: number for number, cues in enumerate(cue_sets, start=1)}


def _identity_cells(person: Participant) -> ExportRow:
    return {"participant": person.id, "condition": person.condition}


def _setting_cells(person: Participant, cue_set: int) -> ExportRow:
    """Return all that the models need to know of a participant, beside their trials."""
    task = person.task
    # Where blocks differ in their boards, each trial has its own.
    board = {} if _boards_differ(person) else _board_cells(person, *task.parts)
    cells = {
        "kind": person.kind.value,
        "excluded": "; ".join(person.excluded),
        "min_trials": person.min_trials,
        "protocol": person.protocol,
        "cue_set": cue_set,
        "stopping": board.get("stopping"),
        "weights": task.cues.weighting.value,
        "has_clicks": board.get("has_clicks"),
        "reveal": board.get("reveal"),
        "max_openings": board.get("max_openings"),
        "validities_shown": _unless_assumed(person, "validities_shown", task.validities_shown),
        "screen_order": ";".join(task.cues.names[cue] for cue in task.screen_order or ()),
    }
    if task.has_counted_validities:
        cells["validities_counted"] = True
    if isinstance(person, TableParticipant) and person.has_counted_discrimination:
        cells["discrimination_counted"] = True
    if not task.is_order_known:
        cells["order_unknown"] = True
    if task.learns_validities:
        cells["trials_before_change"] = ";".join(map(str, task.validity_changes)) or "0"
    if among := task.classifier_options.among:
        cells["among_strategies"] = ";".join(among)
    if any(trial.is_training for trial in person.history):
        cells["with_training"] = True
    return cells


def _unless_assumed(person: Participant, column: str, value: bool) -> bool | None:
    """Return a value, or None if the person's table did not give it, so that no default passes for data."""
    return None if isinstance(person, TableParticipant) and column in person.assumed else value


def _board_cells(person: Participant, board: TrialBoard) -> ExportRow:
    """Return one of a person's boards. A table without clicks may not have said what its `reveal` was."""
    reveal: Reveal | None = board.reveal
    if isinstance(person, TableParticipant) and not board.reveal.has_boxes and not _boards_differ(person):
        reveal = person.reveal
    return {
        "stopping": board.stopping.value,
        "has_clicks": board.reveal.has_boxes,
        "reveal": reveal.value if reveal else None,
        "max_openings": board.max_openings,
    }


def _boards_differ(person: Participant) -> bool:
    return len({*person.task.parts, *map(person.task.board_of, person.training)}) > 1


def _trials_with_states(person: Participant) -> Iterator[tuple[Trial, TrialState | None]]:
    """Pair each trial with its logged state, or with None if it is from a table."""
    states = person.session.trials if person.session else [None] * len(person.all_trials)
    return zip(person.all_trials, states, strict=True)


def _trial_rows(
    person: Participant,
    cue_set: int,
    item_columns: ItemColumns,
    variables: VariableColumns,
    *,
    with_search: bool,
    with_deadlines: bool,
) -> Iterator[ExportRow]:
    task = person.task
    settings = _setting_cells(person, cue_set)
    board_cells = cache(partial(_board_cells, person))
    has_training = any(trial.is_training for trial in person.all_trials)
    for trial, state in _trials_with_states(person):
        row = {
            **_identity_cells(person),
            "trial": trial.number,
            **variables.trial_cells(person, trial),
            "item": trial.item.name,
            FIRST_DIFFERENCE: first_difference(task, trial),
            "choice": trial.choice,
            "correct": trial.item.correct,
            "right": trial.right,
            "timed_out": trial.choice is None,
            "feedback": _unless_assumed(person, "feedback", trial.feedback),
            "response_seconds": trial.response_seconds,
        }
        if has_training:
            row["training_trial"] = trial.is_training
        if with_deadlines:
            row["deadline_seconds"] = trial.deadline_seconds
        if with_search:
            row |= _search_cells(task, trial)
        row["n_searched"] = trial.n_searched
        row["depth"] = search_depth(task, trial)
        row["n_after_first"] = opened_after_first(task, trial)
        row["blind"] = is_blind(task, trial)
        if state:
            row |= _logged_cells(person, state)
        if trial.openings is not None:
            row["n_cells"] = cells_opened(trial)
            row["payne_index"] = payne_index(trial)
            row["strategy_measure"] = strategy_measure(task, trial)
        row |= {name: measure(task, trial) for name, measure in PAYNE_MEASURES.items()}
        row |= item_columns.cells(task, trial.item)
        row |= recalled_cells(task, trial)
        for name, validity in zip(task.cues.names, trial.experienced_validities, strict=False):
            row[EXPERIENCE_PREFIX + column_key(name)] = round(validity, 4)
        for name, probabilities in trial.predictions.items():
            row[PREDICTION_PREFIX + name] = _format_prediction(probabilities)
        yield row | settings | board_cells(task.board_of(trial))


def _format_prediction(probabilities: Sequence[float]) -> float | str:
    """Return the probability of A or, with more than two options, all probabilities joined."""
    return probabilities[0] if len(probabilities) == 2 else ";".join(map(str, probabilities))


def _all_openings(trial: Trial) -> Sequence[CellOpening | RowOpening]:
    """Return a trial's openings of cells or of rows or, where only its cues are known, one for each."""
    return trial.openings or trial.row_openings or [RowOpening(cue) for cue in trial.searched or ()]


def _option_letter(opening: CellOpening | RowOpening) -> str | None:
    return OPTIONS[opening.option] if isinstance(opening, CellOpening) else None


def _search_cells(task: Task, trial: Trial) -> ExportRow:
    openings = _all_openings(trial)
    tokens, durations = [], []
    for opening in openings:
        letter, cue = _option_letter(opening), task.cues.names[opening.cue]
        tokens.append(f"{letter}:{cue}" if letter else cue)
        durations.append("" if opening.seconds is None else str(exact_decimal(opening.seconds)))
    return {
        "searched": ";".join(tokens),
        "searched_seconds": ";".join(durations) if any(durations) else "",
        "n_openings": None if trial.searched is None else len(openings),
    }


def _logged_cells(person: Participant, state: TrialState) -> ExportRow:
    """Return what a log knows of a trial and a trials table does not."""
    cells: ExportRow = {"position": state.block_position}
    if state.block.criterion:
        cells["block_repeat"] = state.repeat
    if "confidence" not in person.question_versions:  # each version is a variable with its own column
        cells["confidence"] = state.confidence
    if state.block.rules.play_gambles:
        outcome = state.gamble_outcome
        cells["gamble_outcome"] = None if outcome is None else _format_points(outcome)
    cells |= {column: exact_decimal(number) for column, number in block_rule_numbers(state).items()}
    if state.protocol.board.choice_keys:
        cells["by_key"] = state.chosen_by_key if state.choice else None
    if person.session:
        cells |= browser_trial_numbers(person.session, state)
    return cells | {
        "cost": _format_points(sum(opening.cost for opening in state.openings)),
        "points": _format_points(state.points),
        "interrupted": state.interrupted,
        "advised": state.advised,
    }


def _format_points(points: float) -> object:
    """Return points without the noise that adding up costs leaves, and without a negative zero."""
    return exact_decimal(round(points, 9) + 0.0)


def _click_rows(person: Participant) -> Iterator[ExportRow]:
    task = person.task
    has_training = any(trial.is_training for trial in person.all_trials)
    for trial, state in _trials_with_states(person):
        favoured = [
            _favoured_options(cue, trial.item.values(index))
            for index, cue in enumerate(task.cues.definitions)
        ]
        for index, opening in enumerate(_all_openings(trial)):
            logged = state.openings[index] if state else None
            yield {
                **_identity_cells(person),
                "trial": trial.number,
                "click": index + 1,
                "cue": task.cues.names[opening.cue],
                "side": _option_letter(opening),
                "screen_row": task.screen_order.index(opening.cue) + 1 if task.screen_order else None,
                "favours": favoured[opening.cue],
                "seconds": logged.seconds if logged else None,
                "duration_seconds": opening.seconds,
                "cost": _format_points(logged.cost) if logged else None,
                "kind": person.kind.value,
                "excluded": "; ".join(person.excluded),
                **({"training_trial": trial.is_training} if has_training else {}),
            }


def _favoured_options(cue: Cue, values: Sequence[float]) -> str | None:
    """Return the letters of the options that no other beats on a cue, if it discriminates."""
    if not cue.discriminates(values):
        return None
    best = min(values) if cue.lower_is_better else max(values)
    return ";".join(OPTIONS[option] for option, value in enumerate(values) if not cue.favours(best, value))


def _participant_row(person: Participant, cue_set: int, variables: VariableColumns) -> ExportRow:
    row = _identity_cells(person) | session_summary(person)
    if person.session:
        row |= _session_cells(person.session)
    return row | _setting_cells(person, cue_set) | variables.participant_cells(person)


def screened_out_rows(people: Sequence[LostParticipant], variables: VariableColumns) -> Iterator[ExportRow]:
    """Yield a row with only the design cell, and no ID, of each person who was screened out after trials."""
    for number, person in enumerate(people, start=1):
        yield {
            "participant": f"screened-out-{number}",
            "condition": person.condition,
            "trials": 0,
            "ending": Ending.SCREENED_OUT.value,
            "kind": person.kind.value,
            "excluded": "screened out after doing trials",
            "protocol": person.protocol,
            **variables.participant_cells(person),
        }


def _session_cells(session: Session) -> ExportRow:
    """Return what a log knows of a session, but no date or time, which a lab's calendar turns into names."""
    return {
        "earnings": _format_points(session.points),
        "wrong_answers": session.wrong_answers,
        "planned_trials": session.planned_classified_trials,
        "ending": session.ended.ending.value if session.ended else "none",
        "opening": ";".join(dict.fromkeys(board.opening.value for board in session.protocol.boards)),
        "simulated_as": session.started.simulated_as,
        "seed": session.started.seed,
        "cuesearch_version": session.started.software.get("cuesearch"),
        **criterion_numbers(session),
        **browser_session_numbers(session),
    }


def _cue_row(cue: Cue, cue_set: int) -> ExportRow:
    numbers = {
        "validity": cue.validity,
        "discrimination": cue.discrimination,
        "weight": cue.weight,
        "minimum": None if cue.levels else cue.minimum,  # the levels give the range
        "maximum": None if cue.levels else cue.maximum,
        "tolerance": cue.tolerance,
        "cost": cue.cost,
        "delay_seconds": cue.delay_seconds,
    }
    return {
        "cue_set": cue_set,
        "cue": cue.name,
        "label": cue.label,
        **{column: None if number is None else exact_decimal(number) for column, number in numbers.items()},
        "direction": "lower" if cue.lower_is_better else "higher",
        "label_0": cue.label_0,
        "label_1": cue.label_1,
        "unit": cue.unit,
        "cutoff": None if cue.cutoff is None else cue_value_as_typed(cue, cue.cutoff),
        "levels": ";".join(cue.levels),
        **({"probability_of": cue.probability_of} if cue.probability_of else {}),
    }


def _practice_rows(person: Participant, cue_set: int, item_columns: ItemColumns) -> Iterator[ExportRow]:
    """Yield the practice trials from which a person learned. Whatever the board, they name the cells seen."""
    if not person.all_trials:  # such a person is in no trials table, and is never read back
        return
    for trial in person.practice:
        cells_seen = [
            f"{side}:{name}"
            for cue, name in enumerate(person.task.cues.names)
            for option, side in enumerate(trial.item.sides)
            if trial.was_seen(option, cue)
        ]
        yield {
            "participant": person.id,
            "cue_set": cue_set,
            "practice_trial": trial.number,
            "item": trial.item.name,
            "choice": trial.choice,
            "correct": trial.item.correct,
            "cells_seen": ";".join(cells_seen),
            **item_columns.cells(person.task, trial.item),
        }


def _unplayed_rows(person: Participant, cue_set: int, item_columns: ItemColumns) -> Iterator[ExportRow]:
    if not person.all_trials:  # such a person is in no trials table, and is never read back
        return
    task, boards_differ = person.task, _boards_differ(person)
    boards = task.item_boards or tuple(task.parts) * len(task.items)
    for index in _unplayed_indexes(person):
        item = task.items[index]
        yield {
            "participant": person.id,
            "cue_set": cue_set,
            "item": item.name,
            "correct": item.correct,
            **item_columns.cells(task, item),
            **(_board_cells(person, boards[index]) if boards_differ else {}),
        }


def _unplayed_indexes(person: Participant) -> Sequence[int]:
    """Return the indexes of the task's items that a person did not finish."""
    session = person.session
    if not session:
        return range(len(person.history), len(person.task.items))
    played_slots = {trial.slot for trial in session.trials}
    with_training = any(trial.is_training for trial in person.history)
    slots = scored_slots(session, with_training=with_training)
    return [index for index, slot in enumerate(slots) if slot not in played_slots]
