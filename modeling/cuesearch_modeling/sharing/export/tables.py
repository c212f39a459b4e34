"""A study as tidy tables. `codebook.py` says what each column means."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import pandas as pd

from cuesearch_modeling.csv_output import exact_decimal
from cuesearch_modeling.data.conduct import is_blind
from cuesearch_modeling.data.participant import CellOpening, Participant, RowOpening, Task, Trial
from cuesearch_modeling.data.process_measures import (
    cells_opened,
    opened_after_first,
    payne_index,
    search_depth,
    session_summary,
    strategy_measure,
)
from cuesearch_modeling.data.tables.rows import PREDICTION_PREFIX
from cuesearch_modeling.data.tables.trials_table import TableParticipant
from cuesearch_modeling.sharing.export.board_columns import ItemColumns, cue_value_as_typed
from cuesearch_modeling.sharing.export.variable_columns import VariableColumns
from cuesearch_shared.protocol.schema import OPTIONS, Cue, Item, Reveal
from cuesearch_shared.session.session_state import Session
from cuesearch_shared.session.trial_state import TrialState

type ExportRow = dict[str, Any]
type ExportTables = dict[str, list[ExportRow]]  # by the table's name


def build_tables(people: Sequence[Participant], variables: VariableColumns) -> ExportTables:
    # Those without trials come last, so that a second export, which cannot load them, has the same numbers.
    sets = dict.fromkeys(
        person.task.cues.definitions for person in sorted(people, key=lambda p: not p.history)
    )
    numbers = {cues: number for number, cues in enumerate(sets, start=1)}
    own = [(person, numbers[person.task.cues.definitions]) for person in people]
    clicks = any(person.task.has_clicks for person in people)
    boards = ItemColumns([person.task for person in people if person.history])
    return {
        "trials": [
            row for person, number in own for row in _trials(person, number, boards, variables, clicks=clicks)
        ],
        "clicks": [row for person in people for row in _clicks(person)],
        "participants": [
            _participant(person, number) | variables.participant_cells(person) for person, number in own
        ],
        "cues": [_cue(cue, number) for cues, number in numbers.items() for cue in cues],
        "unplayed": [row for person, number in own for row in _unplayed(person, number, boards)],
        "variables": list(variables.rows()),
    }


def as_frames(tables: ExportTables) -> dict[str, pd.DataFrame]:
    """A table that has no rows is left out."""
    return {name: _frame(records) for name, records in tables.items() if records}


def _frame(records: Iterable[ExportRow]) -> pd.DataFrame:
    """Yes and no become 1 and 0, and a count stays whole beside an empty cell."""
    rows = [{key: int(v) if isinstance(v, bool) else v for key, v in record.items()} for record in records]
    return pd.DataFrame(rows, dtype=object).convert_dtypes()


def _who(person: Participant) -> ExportRow:
    return {"participant": person.id, "condition": person.condition}


def _setting(person: Participant, cue_set: int) -> ExportRow:
    """All that the models need to know of a participant, beside their trials."""
    task = person.task
    return {
        "kind": person.kind.value,
        "excluded": "; ".join(person.excluded),
        "min_trials": person.min_trials,
        "protocol": person.protocol,
        "cue_set": cue_set,
        "stopping": task.stopping.value,
        "weights": task.cues.weighting.value,
        "has_clicks": task.has_clicks,
        "reveal": _reveal(person),
        "max_openings": task.max_openings,
        "validities_shown": task.validities_shown,
        "screen_order": ";".join(task.cues.names[cue] for cue in task.screen_order or ()),
    }


def _reveal(person: Participant) -> str | None:
    if person.task.has_clicks:
        return (Reveal.CELL if person.task.is_cell_board else Reveal.ROW).value
    stated = person.reveal if isinstance(person, TableParticipant) else Reveal.OPEN
    return stated and stated.value


def _with_states(person: Participant) -> Iterator[tuple[Trial, TrialState | None]]:
    states = person.session.trials if person.session else [None] * len(person.history)
    return zip(person.history, states, strict=True)


def _trials(
    person: Participant, cue_set: int, boards: ItemColumns, variables: VariableColumns, *, clicks: bool
) -> Iterator[ExportRow]:
    task, setting = person.task, _setting(person, cue_set)
    for trial, state in _with_states(person):
        yield {
            **_who(person),
            "trial": trial.number,
            **variables.trial_cells(person, trial),
            "item": trial.item.name,
            "choice": trial.choice,
            "correct": trial.item.correct,
            "right": trial.right,
            "timed_out": trial.choice is None,
            "feedback": trial.feedback,
            "response_seconds": trial.response_seconds,
            **(_search(task, trial) if clicks else {}),
            "n_searched": trial.n_searched,
            "depth": search_depth(task, trial),
            "n_after_first": opened_after_first(task, trial),
            "blind": is_blind(task, trial),
            **(_logged(person, state) if state else {}),
            **(_cell_measures(task, trial) if trial.openings is not None else {}),
            **boards.names(trial.item),
            **boards.values(task, trial.item),
            **{PREDICTION_PREFIX + name: _prediction(shares) for name, shares in trial.predictions.items()},
            **setting,
        }


def _prediction(shares: Sequence[float]) -> float | str:
    return shares[0] if len(shares) == 2 else ";".join(map(str, shares))


def _every_opening(trial: Trial) -> Sequence[CellOpening | RowOpening]:
    return trial.openings or trial.row_openings or [RowOpening(cue) for cue in trial.searched or ()]


def _side(opening: CellOpening | RowOpening) -> str | None:
    return OPTIONS[opening.option] if isinstance(opening, CellOpening) else None


def _search(task: Task, trial: Trial) -> ExportRow:
    openings, names = _every_opening(trial), task.cues.names
    tokens = [":".join(filter(None, [_side(each), names[each.cue]])) for each in openings]
    durations = ["" if each.seconds is None else str(exact_decimal(each.seconds)) for each in openings]
    return {
        "searched": ";".join(tokens),
        "searched_seconds": ";".join(durations) if any(durations) else "",
        "n_openings": None if trial.searched is None else len(openings),
    }


def _cell_measures(task: Task, trial: Trial) -> ExportRow:
    return {
        "n_cells": cells_opened(trial),
        "payne_index": payne_index(trial),
        "strategy_measure": strategy_measure(task, trial),
    }


def _logged(person: Participant, state: TrialState) -> ExportRow:
    """What a log knows of a trial and a trials table does not."""
    return {
        "position": state.block_position,
        **({} if "confidence" in person.question_versions else {"confidence": state.confidence}),
        "cost": _points(sum(opening.cost for opening in state.openings)),
        "points": _points(state.points),
        "interrupted": state.interrupted,
        "advised": state.advised,
    }


def _points(points: float) -> object:
    return exact_decimal(round(points, 9) + 0.0)  # without the noise that adding up costs leaves


def _clicks(person: Participant) -> Iterator[ExportRow]:
    task = person.task
    for trial, state in _with_states(person):
        favoured = [
            _favoured(cue, trial.item.values(index)) for index, cue in enumerate(task.cues.definitions)
        ]
        for place, opening in enumerate(_every_opening(trial)):
            logged = state.openings[place] if state else None
            yield {
                **_who(person),
                "trial": trial.number,
                "click": place + 1,
                "cue": task.cues.names[opening.cue],
                "side": _side(opening),
                "screen_row": task.screen_order.index(opening.cue) + 1 if task.screen_order else None,
                "favours": favoured[opening.cue],
                "seconds": logged and logged.seconds,
                "duration_seconds": opening.seconds,
                "cost": logged and _points(logged.cost),
                "kind": person.kind.value,
                "excluded": "; ".join(person.excluded),
            }


def _favoured(cue: Cue, values: Sequence[float]) -> str | None:
    """The options that no other beats on this cue, if it discriminates."""
    best = min(values) if cue.lower_is_better else max(values)
    unbeaten = [OPTIONS[place] for place, value in enumerate(values) if not cue.favours(best, value)]
    return ";".join(unbeaten) if cue.differs(values) else None


def _participant(person: Participant, cue_set: int) -> ExportRow:
    return {
        **_who(person),
        **session_summary(person),
        **(_session(person.session) if person.session else {}),
        **_setting(person, cue_set),
    }


def _session(session: Session) -> ExportRow:
    """No date or time of day, since a lab's calendar would turn those back into names."""
    return {
        "earnings": _points(session.points),
        "wrong_answers": session.wrong_answers,
        "planned_trials": session.planned_trials,
        "ending": session.ended.ending.value if session.ended else "none",
        "opening": session.protocol.board.opening.value,
        "simulated_as": session.started.simulated_as,
        "seed": session.started.seed,
        "cuesearch_version": session.started.software.get("cuesearch"),
    }


def _cue(cue: Cue, cue_set: int) -> ExportRow:
    numbers = (
        "validity",
        "discrimination",
        "weight",
        "minimum",
        "maximum",
        "tolerance",
        "cost",
        "delay_seconds",
    )
    return {
        "cue_set": cue_set,
        "cue": cue.name,
        "label": cue.label,
        **{
            name: None if getattr(cue, name) is None else exact_decimal(getattr(cue, name))
            for name in numbers
        },
        "direction": "lower" if cue.lower_is_better else "higher",
        "label_0": cue.label_0,
        "label_1": cue.label_1,
        "unit": cue.unit,
        "cutoff": None if cue.cutoff is None else cue_value_as_typed(cue, cue.cutoff),
        "levels": ";".join(cue.levels),
        **({"minimum": None, "maximum": None} if cue.levels else {}),
    }


def _unplayed(person: Participant, cue_set: int, boards: ItemColumns) -> Iterator[ExportRow]:
    items: Sequence[Item] = person.task.items[len(person.history) :]
    if session := person.session:
        played, blocks = {trial.slot for trial in session.trials}, session.protocol.blocks
        plan = enumerate(session.started.plan)
        items = [
            session.item_as_shown(at)
            for at, slot in plan
            if at not in played and not blocks[slot.block].practice
        ]
    for item in items if person.history else ():
        yield {
            "participant": person.id,
            "cue_set": cue_set,
            "item": item.name,
            "correct": item.correct,
            **boards.names(item),
            **boards.values(person.task, item),
        }
