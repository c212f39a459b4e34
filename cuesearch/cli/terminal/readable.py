"""The wide frames of classifications, cut down to what reads well in a terminal."""

from typing import Any

import pandas as pd

from cuesearch_modeling.results.frames import (
    LEVELS_KEY,
    frame_notes,
    set_notes,
    with_level_columns,
    without_level_columns,
)
from cuesearch_shared.notes import caution, explanation
from cuesearch_shared.protocol.labels import NO_TRIALS, UNDECIDED
from cuesearch_shared.strategies.built_in import strategies_by_name
from cuesearch_shared.wire.headline import (
    rounded_probability,
)
from cuesearch_shared.wire.label_titles import label_set_title

CSV_HINT = explanation("--format csv gives every column.")
_GAMBLE_LABELS = {one.label for one in strategies_by_name((), for_gambles=True).values() if one.needs_gambles}


def readable_classifications(frame: pd.DataFrame) -> pd.DataFrame:
    """Return the main columns of `classify` or `replay`, with each flag explained in a note."""
    if frame.empty:
        return frame
    frame = without_level_columns(frame)
    # `replay` has the trial's number, and `classify` the number of trials.
    trial_column = "trial" if "trial" in frame else "trials"
    short = frame[["participant", *informative_columns(frame), trial_column]].copy()
    short["strategy"] = frame["report_as"]
    short["probability"] = [rounded_probability(value, 3) for value in frame["probability"]]
    if "curvature" in frame and frame["curvature"].notna().any():
        short["curvature"] = frame["curvature"]
    if trial_column == "trial" and frame["now_report_as"].notna().any():
        short["now"] = frame["now_report_as"]
    if (frame["evidence"] == "clicks").any():
        if not frame["most_probable"].isin(_GAMBLE_LABELS).all():  # which allow any order of search
            short["search"] = frame["search"]
        short["stopping"] = frame["stopping"]
    if not frame["evidence"].isin(["choices", ""]).all():
        short["choices alone"] = [_choices_only_in(row) for row in frame.to_dict("records")]
    if "payne_index" in frame and frame["payne_index"].notna().any():
        short["payne index"] = frame["payne_index"]
    short["flags"] = frame["flags"].str.replace(";", ", ")
    titles = frame["participant"]
    if LEVELS_KEY in frame:
        titles = titles + [f" ({', '.join(levels.values())})" for levels in frame[LEVELS_KEY]]
    # A replay has a row for each trial, of which the last one wins here.
    latest_details = dict(zip(titles, frame["flag_details"], strict=True))
    details = [caution(f"{title}: {words}") for title, words in latest_details.items() if words]
    set_notes(short, [*details, *frame_notes(frame), CSV_HINT])
    return with_levels(short)


def _choices_only_in(row: dict[Any, Any]) -> str:
    """Return a row's verdict from choices alone, with the labels that those cannot tell from it."""
    if row["strategy"] == NO_TRIALS:
        return ""
    verdict, same_as = row["choices_only"], row["choices_only_same_as"]
    if verdict == UNDECIDED or not same_as:
        return str(verdict)
    return label_set_title([verdict, *same_as.split(";")])


def informative_columns(frame: pd.DataFrame) -> list[str]:
    """Return the columns that tell rows apart: the levels of `--by`, and any condition or unusual kind."""
    usual = {"condition": "", "kind": "real"}
    unusual = [name for name, value in usual.items() if (frame[name] != value).any()]
    return [LEVELS_KEY, *unusual] if LEVELS_KEY in frame else unusual


def with_levels(short: pd.DataFrame) -> pd.DataFrame:
    """Return the frame with a column for each factor of `--by`."""
    return with_level_columns(short) if LEVELS_KEY in short else short
