"""What the frames of results have in common."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import pandas as pd

from cuesearch_modeling.data.participant import Participant
from cuesearch_modeling.data.study import Study
from cuesearch_shared.ids import loose_key
from cuesearch_shared.tables.table import column_key
from cuesearch_shared.wire.classification import ParameterEstimate

LEVELS_KEY = "levels of the row"  # a key of a `Row`, which stands for a column for each factor
_ABOUT = ("condition", "kind", "protocol")

type ResultRow = dict[str, object]
type Progress = Callable[[Sequence[Participant]], Iterable[Participant]]


def grouping_columns(person: Participant) -> ResultRow:
    """The columns that say who this is, and whether they belong in a paper."""
    return {
        "condition": person.condition,
        "kind": person.kind.value,
        "protocol": person.protocol,
        "excluded": "; ".join(person.excluded),
    }


def estimate_columns(estimates: Mapping[str, ParameterEstimate | None]) -> ResultRow:
    columns: ResultRow = {}
    for name, estimate in estimates.items():
        values = (estimate.mean, estimate.low, estimate.high) if estimate else (float("nan"),) * 3
        columns |= zip((name, f"{name}_low", f"{name}_high"), values, strict=True)
    return columns


def results_frame(
    rows: Iterable[ResultRow], study: Study, notes: Iterable[str] = (), last: Iterable[str] = ()
) -> pd.DataFrame:
    """The columns named in `last` go to the right of all the others.

    A factor's column has the factor's name. A result of that name becomes `result_<name>`.
    """
    frame = pd.DataFrame(list(rows))
    at_the_end = [name for name in last if name in frame]
    frame = frame[[*(name for name in frame.columns if name not in at_the_end), *at_the_end]]
    frame.attrs["notes"] = list(dict.fromkeys([*study.notes, *notes]))
    return with_level_columns(frame) if LEVELS_KEY in frame else frame


def identity_columns(person: Participant) -> ResultRow:
    """The columns that a person's row starts with."""
    return {"participant": person.id, **({LEVELS_KEY: person.levels} if person.levels else {})}


def with_level_columns(frame: pd.DataFrame) -> pd.DataFrame:
    """With a column for each factor in place of the column `LEVELS`."""
    place, levels = list(frame.columns).index(LEVELS_KEY), list(frame[LEVELS_KEY])
    frame = frame.drop(columns=LEVELS_KEY)
    factors, renamed = list(dict.fromkeys(name for row in levels for name in row)), {}
    for offset, name in enumerate(factors):
        column = [row.get(name, "") for row in levels]  # protocols differ in their factors
        # R and SPSS would take Strategy for strategy, or so would their users.
        for other in [other for other in frame.columns if column_key(other) == column_key(name)]:
            if other in _ABOUT and list(map(loose_key, frame[other])) == list(map(loose_key, column)):
                frame = frame.drop(columns=other)
                renamed[other] = name
            else:
                frame = frame.rename(columns={other: f"result_{other}"})
                renamed[other] = f"result_{other}"
                frame.attrs["notes"] = [
                    *frame.attrs["notes"],
                    f"The column {name} has the factor's levels, so the result {other} is in result_{other}.",
                ]
        frame.insert(min(place + offset, frame.shape[1]), name, _as_numbers(column))
    frame.attrs |= {"factors": factors, "renamed": renamed}
    return frame


def without_level_columns(frame: pd.DataFrame) -> pd.DataFrame:
    """The reverse of `with_level_columns`, for code that reads results by their usual names."""
    if not (factors := frame.attrs.get("factors")):
        return frame
    results = {
        name: frame[column].astype(str) if name in _ABOUT else frame[column]
        for name, column in frame.attrs["renamed"].items()
    }
    moved = [column for column in frame.attrs["renamed"].values() if column not in factors]
    plain = frame.drop(columns=[*factors, *moved]).assign(**results)
    levels = frame[factors].astype(str).to_dict("records")
    plain.insert(min(list(frame.columns).index(factors[0]), plain.shape[1]), LEVELS_KEY, pd.Series(levels))
    return plain


def result_column(frame: pd.DataFrame, name: str) -> str:
    """Where a result is, since a factor may have taken its name."""
    return str(frame.attrs.get("renamed", {}).get(name, name))


def _as_numbers(levels: Sequence[str]) -> "pd.Series[Any]":
    """Numbers, if every level is one and `str` gives its name back."""
    if all(re.fullmatch(r"0|-?[1-9][0-9]{0,14}", level) for level in set(levels)):
        return pd.Series(list(map(int, levels)))
    if all(re.fullmatch(r"-?(0|[1-9][0-9]{0,6})(\.[0-9]{0,3}[1-9])?", level) for level in set(levels)):
        return pd.Series([float(level) if "." in level else int(level) for level in levels], dtype=object)
    return pd.Series(levels)


def weights_note(study: Study) -> str:
    used = dict.fromkeys(person.task.cues.weighting.value for person in study.participants)
    return f"Weights of the weighted sum: {', '.join(used)}."
