"""What a person did on each trial, as numbers that can be averaged. docs/results/effects.md lists them."""

import math
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

from cuesearch_modeling.data.columns import ColumnValue
from cuesearch_modeling.data.cue_importance import relative_accuracy
from cuesearch_modeling.data.participant import Participant, Task, Trial
from cuesearch_modeling.data.payne_measures import PAYNE_MEASURES
from cuesearch_modeling.data.process_measures import (
    cell_count,
    cells_opened,
    opened_after_first,
    payne_index,
    search_depth,
    session_summary,
    strategy_measure,
)
from cuesearch_modeling.data.quality_checks import is_blind
from cuesearch_modeling.data.tables.files import is_exported
from cuesearch_modeling.data.variables.lookup import (
    AbsentVariableError,
    column_value,
    describes_items,
    find_factor,
    require_numbers,
    variable_names,
)
from cuesearch_modeling.effects.trial_aspects import (
    BEST_CUE_LOSS,
    BOARD_SIZE,
    CUE_COSTS,
    CUE_DELAYS,
    CUES_NEEDED,
    DIFFICULTY,
    GAPS,
    KIND_OF_BOX,
    OPENING_COUNT,
    STAKES,
    STOPPING_RULES,
    TIMEOUTS,
    TrialAspect,
)
from cuesearch_shared.errors import CuesearchError, quoted
from cuesearch_shared.protocol.labels import MIXTURE, SWITCHED, UNDECIDED
from cuesearch_shared.protocol.schema import OPTIONS
from cuesearch_shared.strategies.built_in import verdict_words
from cuesearch_shared.strategies.strategy import label_column_name
from cuesearch_shared.tables.table import column_key
from cuesearch_shared.warnings import warn

type Bounds = tuple[float, float]  # the lowest and the highest possible value
type TrialValue = Callable[[Participant, Trial], float | None]
type TrialRange = Callable[[Participant, Trial], Bounds | None]

USED_PREFIX = "used_"  # of the measures that are the share of trials with some strategy
OPENINGS_PREFIX = "openings_"  # of the measures that count the openings of some cue
OPENED_FIRST_PREFIX = "opened_first_"  # of those that are the share of trials which began with some cue
_CUE_OR_STRATEGY_PREFIXES = (USED_PREFIX, OPENINGS_PREFIX, OPENED_FIRST_PREFIX)
_SHARE: Bounds = (0.0, 1.0)
_NOT_NEGATIVE: Bounds = (0.0, math.inf)
_UNBOUNDED: Bounds = (-math.inf, math.inf)
_VARIANCE_OF_SHARES: Bounds = (0.0, 0.25)
_OF_INFORMATION = (*BOARD_SIZE, *STOPPING_RULES)  # the aspects that set how much there is to know
_OF_SEARCH = (*_OF_INFORMATION, KIND_OF_BOX)
_OF_TIME = (*_OF_SEARCH, CUE_DELAYS, CUES_NEEDED)
_OF_ACCURACY = (*_OF_INFORMATION, DIFFICULTY)
_OF_RELATIVE_ACCURACY = (*_OF_INFORMATION, BEST_CUE_LOSS)
_OF_EARNINGS = (*_OF_ACCURACY, STAKES, CUE_COSTS)
# For the columns that a log or an export has beside the standard measures.
_ASPECTS_BY_COLUMN = {
    "points": _OF_EARNINGS,
    "cost": (*_OF_SEARCH, CUE_COSTS),
    "median_seconds": _OF_TIME,
}
_ROUNDING_TOLERANCE = 0.051  # a table may have a measure to one decimal


@dataclass(frozen=True)
class TrialMeasure:
    """A number that can be worked out for a trial.

    Attributes:
        value_for: returns a trial's value, or None where it has none.
        bounds: the lowest and the highest possible value, or what returns them for a task with one board.
        depends_on: the aspects of a trial that change it by themselves.
        after_timeout: returns the range that a timed-out trial's value could have had if it had been
            finished, or None if the timeout changes nothing. Without it, a timeout never does.
        is_duration: whether it is the time that a deadline limits.
        is_of_person: whether it was recorded once for each person, so that missing trials do not change it.
    """

    value_for: TrialValue
    bounds: Bounds | Callable[[Task], Bounds] = _UNBOUNDED
    depends_on: Sequence[TrialAspect] = ()
    after_timeout: TrialRange | None = None
    is_duration: bool = False
    is_of_person: bool = False

    def bounds_over(self, tasks: Iterable[Task]) -> Bounds:
        """Return the lowest and the highest value that is possible in any of these tasks."""
        if not callable(self.bounds):
            return self.bounds
        lows, highs = zip(*map(self.bounds, tasks), strict=True)
        return min(lows), max(highs)

    def range_if_finished(self, person: Participant, trial: Trial) -> Bounds | None:
        """Return `after_timeout` of a timed-out trial, cut to the bounds of its board."""
        value_range = self.after_timeout(person, trial) if self.after_timeout else None
        if value_range is None:
            return None
        lowest, highest = self.bounds_over([person.task.for_trial(trial)])
        low = max(value_range[0], lowest)
        return low, max(low, min(value_range[1], highest))


@dataclass(frozen=True)
class MeasureSelection:
    """The measures that an analysis is about.

    Attributes:
        shares: the names of the `used_` shares, which come from a model of all the trials.
        trial_measures: all others, by name.
    """

    shares: Sequence[str]
    trial_measures: Mapping[str, TrialMeasure]


def _on_task(
    measure: Callable[[Task, Trial], float | None], person: Participant, trial: Trial
) -> float | None:
    return measure(person.task, trial)


def _amount(
    value_for: TrialValue, most: Callable[[Task], float], depends_on: Sequence[TrialAspect] = _OF_SEARCH
) -> TrialMeasure:
    """Return an amount of search, which would only have grown if a timed-out trial had gone on."""

    def at_least_observed(person: Participant, trial: Trial) -> Bounds | None:
        value = value_for(person, trial)
        return None if value is None else (value, math.inf)

    aspects = (*depends_on, CUES_NEEDED)
    return TrialMeasure(value_for, lambda task: (0.0, most(task)), aspects, at_least_observed)


def _most_openings(task: Task) -> float:
    return task.max_openings or math.inf


def _most_cues(task: Task) -> float:
    return min(len(task.cues), _most_openings(task))


def _most_cells(task: Task) -> float:
    return min(cell_count(task), _most_openings(task))


def _most_depth(task: Task) -> float:
    return _most_cells(task) / cell_count(task) if task.is_cell_board else _most_cues(task) / len(task.cues)


def _any_value_with_clicks(_: Participant, trial: Trial) -> Bounds | None:
    return None if trial.searched is None else _UNBOUNDED


def _any_value_with_cells(_: Participant, trial: Trial) -> Bounds | None:
    return None if trial.openings is None else _UNBOUNDED


def _after_first_if_finished(person: Participant, trial: Trial) -> Bounds | None:
    if trial.searched is None:
        return None
    return opened_after_first(person.task, trial) or 0, math.inf


def _blind_if_finished(person: Participant, trial: Trial) -> Bounds | None:
    """Return the range of a trial on which a choice would still have been blind when time ran out."""
    return _SHARE if is_blind(person.task, replace(trial, choice=OPTIONS[0])) else None


def _relative_accuracy_if_finished(person: Participant, trial: Trial) -> Bounds | None:
    options = range(len(trial.item.options))
    values = [relative_accuracy(person.task, trial.item, option) for option in options]
    known = [value for value in values if value is not None]
    return (min(known), max(known)) if known else None


def _payne_measure(
    name: str, bounds: Bounds, after_timeout: TrialRange, depends_on: Sequence[TrialAspect] = _OF_SEARCH
) -> TrialMeasure:
    return TrialMeasure(partial(_on_task, PAYNE_MEASURES[name]), bounds, depends_on, after_timeout)


# An export has a column for each of these.
_SEARCH_MEASURES = {
    # A share of the board allows for what a click opens.
    "depth": _amount(lambda person, trial: search_depth(person.task, trial), _most_depth, _OF_INFORMATION),
    "n_searched": _amount(lambda _, trial: trial.n_searched, _most_cues),
    "n_cells": _amount(lambda _, trial: cells_opened(trial), _most_cells),
    "n_openings": _amount(lambda _, trial: _count_openings(trial), _most_openings),
    "n_after_first": TrialMeasure(
        lambda person, trial: opened_after_first(person.task, trial),
        lambda task: (0.0, _most_cues(task) - 1),
        _OF_SEARCH,
        _after_first_if_finished,
    ),
    "blind": TrialMeasure(
        lambda person, trial: is_blind(person.task, trial), _SHARE, _OF_SEARCH, _blind_if_finished
    ),
    "payne_index": TrialMeasure(
        lambda _, trial: payne_index(trial), (-1.0, 1.0), _OF_SEARCH, _any_value_with_cells
    ),
    "strategy_measure": TrialMeasure(
        lambda person, trial: strategy_measure(person.task, trial),
        _UNBOUNDED,
        (*_OF_SEARCH, OPENING_COUNT),
        _any_value_with_cells,
    ),
    "seconds_per_opening": _payne_measure("seconds_per_opening", _NOT_NEGATIVE, _any_value_with_clicks),
    "best_cue_time_share": _payne_measure("best_cue_time_share", _SHARE, _any_value_with_clicks),
    "cue_time_variance": _payne_measure("cue_time_variance", _VARIANCE_OF_SHARES, _any_value_with_clicks),
    "option_time_variance": _payne_measure(
        "option_time_variance", _VARIANCE_OF_SHARES, _any_value_with_cells
    ),
    "relative_accuracy": _payne_measure(
        "relative_accuracy", (-math.inf, 1.0), _relative_accuracy_if_finished, _OF_RELATIVE_ACCURACY
    ),
}
_ACCURACY = TrialMeasure(
    lambda _, trial: trial.right,
    _SHARE,
    _OF_ACCURACY,
    lambda _, trial: None if trial.item.correct is None else _SHARE,
)


def share_measure_name(*labels: str) -> str:
    """Return the name of the `used_` share of the strategy with this label, or of the sum of several."""
    return USED_PREFIX + "_or_".join(map(label_column_name, labels))


def available_measures(people: Sequence[Participant]) -> dict[str, TrialMeasure]:
    """Return the standard measures of which any of these people has a value, by name."""
    trials = [trial for person in people for trial in person.trials]
    cue_keys = _cue_keys(people)
    measures = {
        **_SEARCH_MEASURES,
        "response_seconds": TrialMeasure(
            _response_seconds_without_waits, _NOT_NEGATIVE, _OF_TIME, _seconds_if_finished, is_duration=True
        ),
        "accuracy": _ACCURACY,
    }
    if any(trial.choice is None for trial in trials):
        measures["timed_out"] = TrialMeasure(lambda _, trial: trial.choice is None, _SHARE)
    if any("points" in trial.columns for trial in trials):
        measures["earnings"] = replace(_column_measure(people, "points"), after_timeout=None)
    for column in _columns_that_name_cues(people, cue_keys):
        count_openings = partial(_count_openings_of_named_cue, column)
        measures[OPENINGS_PREFIX + column] = _amount(count_openings, _most_openings)
    for cue_key in cue_keys:
        count_openings = partial(_count_openings_of_cue, cue_key)
        measures[OPENINGS_PREFIX + cue_key] = _amount(count_openings, _most_openings)
    return {name: measure for name, measure in measures.items() if _has_values(people, measure)}


def _cue_keys(people: Sequence[Participant]) -> list[str]:
    """Return the `column_key` of every cue that any of these people had."""
    return list(dict.fromkeys(column_key(name) for person in people for name in person.task.cues.names))


def _opened_first_measures(people: Sequence[Participant]) -> dict[str, TrialMeasure]:
    """Return for each cue the share of trials on which it was opened first, if the data have clicks."""
    measures = {
        OPENED_FIRST_PREFIX + cue_key: TrialMeasure(
            partial(_is_opened_first, cue_key), _SHARE, _OF_SEARCH, _opened_first_if_finished
        )
        for cue_key in _cue_keys(people)
    }
    return {name: measure for name, measure in measures.items() if _has_values(people, measure)}


def _response_seconds_without_waits(_: Participant, trial: Trial) -> float | None:
    """Return the response time less any wait for the host.

    A timeout has none, although a table may give the time at which it ended.
    """
    return None if trial.choice is None else trial.seconds_without_waits


def _seconds_if_finished(person: Participant, trial: Trial) -> Bounds | None:
    """Return the range of a timeout's time, which begins at the deadline if that is known."""
    if not person.task.has_times:
        return None
    return round((trial.deadline_seconds or 0.0) - trial.waited_seconds, 6), math.inf


def select_measures(people: Sequence[Participant], names: Sequence[str]) -> MeasureSelection:
    """Return the measures with these names or, without names, all the standard ones.

    The names `used`, `openings` and `opened_first` stand for all measures with that prefix. The last are
    given only if they are named. `COLUMN=VALUE` is the share of the trials that have this value.

    A table may have a column with a measure's name, but with other numbers than the measure. That raises
    `CuesearchError` if `names` asks for the measure. Without `names` it only gives a warning.
    """
    labels = verdict_words(
        people[0].task.user_strategies, for_gambles=any(one.task.has_gambles for one in people)
    )
    all_shares = [
        share_measure_name(label) for label in labels if label not in (MIXTURE, SWITCHED, UNDECIDED)
    ]
    available = available_measures(people)
    if not names:
        for conflict in _conflicts_with_columns(people, available):
            warn(conflict)
        return MeasureSelection(all_shares, available)

    available |= _opened_first_measures(people)
    shares: list[str] = []
    measures: dict[str, TrialMeasure] = {}
    for typed in names:
        key = column_key(typed)
        if typed.partition("=")[2].strip() and key not in [*available, *variable_names(people)]:
            measures |= _share_of_value(people, typed)
            continue
        matching_shares = [share for share in all_shares if _stands_for(key, share)]
        matching_measures = {name: measure for name, measure in available.items() if _stands_for(key, name)}
        shares += matching_shares
        measures |= matching_measures
        if matching_shares or matching_measures:
            continue
        other_measure = _column_or_summary_measure(people, key)
        if other_measure is None:
            raise AbsentVariableError(
                f"These data have no measure {quoted(key)}. They have "
                f"{', '.join([*available, *all_shares])}. Any further column of numbers will do too, and so "
                "will openings_COLUMN if all of that column's entries are names of cues. COLUMN=VALUE gives "
                "the share of trials with that value."
            )
        measures[key] = other_measure
    conflicts = list(_conflicts_with_columns(people, measures))
    if conflicts:
        raise CuesearchError("\n".join(conflicts))
    return MeasureSelection(list(dict.fromkeys(shares)), measures)


def _stands_for(key: str, measure_name: str) -> bool:
    """Return whether a typed name selects a measure: by its whole name, or by a prefix such as `used`."""
    prefix = f"{key}_"
    return key == measure_name or (prefix in _CUE_OR_STRATEGY_PREFIXES and measure_name.startswith(prefix))


def _has_values(people: Sequence[Participant], measure: TrialMeasure) -> bool:
    return any(measure.value_for(person, trial) is not None for person in people for trial in person.trials)


def _column_or_summary_measure(people: Sequence[Participant], name: str) -> TrialMeasure | None:
    """Return the measure for a name that is not a standard one, or None if these people have none.

    The name may be that of a column of the data. Otherwise it may be that of a column which an export would
    add: `right`, or an entry of the session's summary, which is the same on all of a person's trials.
    """
    if name in variable_names(people):
        measure = _column_measure(people, name)
    elif name == "right":
        measure = _ACCURACY
    else:
        value_by_id = {person.id: session_summary(person).get(name) for person in people}
        measure = TrialMeasure(lambda person, _: value_by_id[person.id], is_of_person=True)
    if name in session_summary(people[0]).keys() - {"trials", "timeouts"}:
        # A summary of a whole session has no range for one trial, so timeouts confound it.
        measure = replace(measure, depends_on=(*_ASPECTS_BY_COLUMN.get(name, _OF_SEARCH), TIMEOUTS, GAPS))
    return measure if _has_values(people, measure) else None


def _any_value_if_empty(value_for: TrialValue, person: Participant, trial: Trial) -> Bounds | None:
    """Return the range of a column that a timeout left empty, as it does a rating of confidence."""
    return _UNBOUNDED if value_for(person, trial) is None else None


def _column_measure(people: Sequence[Participant], column: str) -> TrialMeasure:
    """Return the measure that is a column of numbers, such as a rating of confidence."""
    require_numbers(people, column)

    def read_number(person: Participant, trial: Trial) -> float | None:
        value = column_value(person, trial, column)
        return value.number if value else None

    aspects = _ASPECTS_BY_COLUMN.get(column, ())
    after_timeout = partial(_any_value_if_empty, read_number)
    is_of_person = all(column in person.columns for person in people)
    return TrialMeasure(read_number, _UNBOUNDED, aspects, after_timeout, is_of_person=is_of_person)


def _share_of_value(people: Sequence[Participant], typed: str) -> dict[str, TrialMeasure]:
    """Return, by its name, the measure that is 1 on the trials with the value in `COLUMN=VALUE`."""
    factor = find_factor(people, typed, complete=False)  # which takes that value as its reference

    def has_value(person: Participant, trial: Trial) -> float | None:
        level = factor.value_for(person, trial)
        return None if level is None else level == factor.reference

    measure = TrialMeasure(has_value, _SHARE, after_timeout=partial(_any_value_if_empty, has_value))
    return {f"{column_key(factor.name)}={factor.reference}": measure}


def _conflicts_with_columns(
    people: Sequence[Participant], measures: Mapping[str, TrialMeasure]
) -> Iterator[str]:
    """Yield a message for each column of a table that has a measure's name and holds something else."""
    for name, measure in measures.items():
        conflict = _first_conflict(people, name, measure)
        if conflict is not None:
            person, trial = conflict
            source = "is the column points" if name == "earnings" else "is worked out from the trials"
            yield (
                f"The measure {name} {source}, and the table's column {name} holds something else, as in "
                f"trial {trial.number} of {quoted(person.id)}. Rename that column to have both."
            )


def _first_conflict(
    people: Sequence[Participant], column: str, measure: TrialMeasure
) -> tuple[Participant, Trial] | None:
    """Return the first trial on which a column has another number than the measure, if there is one."""
    for person in people:
        if _is_written_by_export(person, column) or describes_items(person, column):
            continue
        for trial in person.trials:
            entry = trial.columns.get(column)
            if entry is None or entry.number is None or entry.fault:
                continue
            value = measure.value_for(person, trial)
            if value is not None and abs(entry.number - value) > _ROUNDING_TOLERANCE:
                return person, trial
    return None


def _is_written_by_export(person: Participant, column: str) -> bool:
    """Return whether cuesearch worked the column out itself, perhaps by an earlier release's definition."""
    return column in _SEARCH_MEASURES and column not in person.declared and is_exported(person.source)


def _opened_cues(trial: Trial) -> Sequence[int] | None:
    """Return the index of the cue at each opening, with repeats, or None if the data have no clicks."""
    openings = trial.row_openings if trial.openings is None else trial.openings
    return trial.searched if openings is None else [opening.cue for opening in openings]


def _count_openings(trial: Trial) -> int | None:
    opened = _opened_cues(trial)
    return None if opened is None else len(opened)


def _openings_are_of_cue(cue_key: str, person: Participant, trial: Trial) -> list[bool] | None:
    """Return for each opening whether it was of one cue. `cue_key` is the `column_key` of the cue's name.

    Returns None if the data have no clicks, or if the person's task has no such cue.
    """
    opened = _opened_cues(trial)
    cue_keys = [column_key(name) for name in person.task.cues.names]
    if opened is None or cue_key not in cue_keys:
        return None
    return [cue_keys[cue] == cue_key for cue in opened]


def _count_openings_of_cue(cue_key: str, person: Participant, trial: Trial) -> float | None:
    are_of_cue = _openings_are_of_cue(cue_key, person, trial)
    return None if are_of_cue is None else sum(are_of_cue)


def _is_opened_first(cue_key: str, person: Participant, trial: Trial) -> float | None:
    """Return 1 if a trial began with this cue, and 0 if it began with another or nothing was opened."""
    are_of_cue = _openings_are_of_cue(cue_key, person, trial)
    return None if are_of_cue is None else sum(are_of_cue[:1])


def _opened_first_if_finished(_: Participant, trial: Trial) -> Bounds | None:
    """Return the range of a trial that timed out before anything was opened."""
    return _SHARE if _count_openings(trial) == 0 else None


def _count_openings_of_named_cue(column: str, person: Participant, trial: Trial) -> float | None:
    """Return how often the cue was opened that `column` names on this trial."""
    value = column_value(person, trial, column)
    return _count_openings_of_cue(column_key(value.text), person, trial) if value else None


def _columns_that_name_cues(people: Sequence[Participant], cue_keys: Collection[str]) -> list[str]:
    """Return the further columns of the data whose every entry is a cue's name, in alphabetical order.

    An entry that looks like a code for a missing value, such as -99, does not count against a column.
    """
    # Many rows share one value object, so keying by identity leaves few values to check.
    values_by_column: dict[str, dict[int, ColumnValue]] = defaultdict(dict)
    for person in people:
        for columns in (person.columns, *(trial.columns for trial in person.trials)):
            for column, value in columns.items():
                values_by_column[column][id(value)] = value
    return [
        column
        for column, values in sorted(values_by_column.items())
        if column not in ("block", "position", *cue_keys)
        and all(value.is_likely_code or column_key(value.text) in cue_keys for value in values.values())
    ]
