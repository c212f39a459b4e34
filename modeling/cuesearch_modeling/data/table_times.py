"""Times in a trials table that are no seconds: codes for a missing value, and milliseconds."""

import statistics
from collections.abc import Mapping, Sequence
from dataclasses import replace

from cuesearch_modeling.data.columns import Value, codes_among, on_codes
from cuesearch_modeling.data.table_copies import TrialRow
from cuesearch_shared.cells import LIKELY_MILLISECONDS, Row
from cuesearch_shared.errors import Problem, listed
from cuesearch_shared.notes import tell

_LIKELY_MILLISECONDS_A_LOOK = 50


def without_time_codes(trials: Mapping[str, Sequence[TrialRow]]) -> dict[str, list[TrialRow]]:
    """Among answers that took a few seconds, 999 says that the time is not known."""
    first_rows: dict[float, Row] = {}
    for each in (each for own in trials.values() for each in own):
        if each.trial.response_seconds is not None:
            first_rows.setdefault(each.trial.response_seconds, each.row)
    codes = codes_among(set(first_rows))
    for note in on_codes(_in_row(code, first_rows[code]) for code in codes):
        tell(note)

    def cleaned(each: TrialRow) -> TrialRow:
        is_code = each.trial.response_seconds in codes
        return TrialRow(each.row, replace(each.trial, response_seconds=None)) if is_code else each

    return {name: list(map(cleaned, own)) for name, own in trials.items()}


def _in_row(seconds: float, row: Row) -> Value:
    return replace(Value.of(seconds), place=Problem(row.owner.table.path, "", row.number, "response_seconds"))


def tell_milliseconds(trials: Mapping[str, Sequence[TrialRow]]) -> None:
    medians = {
        name: statistics.median(
            [each.trial.response_seconds for each in own if each.trial.response_seconds] or [0]
        )
        for name, own in trials.items()
    }
    if slow := [name for name, median in medians.items() if median >= LIKELY_MILLISECONDS]:
        tell(
            f"response_seconds seems to be in milliseconds for {listed(slow)} (a median of "
            f"{medians[slow[0]]:g}). It is taken as seconds, so divide it by 1000."
        )
    every = (each.trial for own in trials.values() for each in own)
    durations = [look.seconds for t in every for look in t.openings or t.row_openings or () if look.seconds]
    if durations and (median := statistics.median(durations)) >= _LIKELY_MILLISECONDS_A_LOOK:
        tell(
            f"searched_seconds seems to be in milliseconds (a median of {median:g}). It is taken as seconds."
        )
