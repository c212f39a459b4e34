"""What `fit` prints: each person's models with the best one marked, and how many people each is best for."""

from typing import Any

import pandas as pd

from cuesearch.cli.terminal.model_tables import (
    BEST,
    TIED,
    best_marks,
    cautions,
    parameter_notes,
    split_by_data,
)
from cuesearch.cli.terminal.output import show_notes, show_table
from cuesearch.cli.terminal.readable import CSV_HINT, informative_columns, with_levels
from cuesearch_modeling.data.study import Study
from cuesearch_modeling.results.frames import LEVELS_KEY, frame_notes, without_level_columns
from cuesearch_modeling.results.weights_check import CAUTION_COLUMN
from cuesearch_shared.notes import explanation
from cuesearch_shared.protocol.labels import CANNOT_TELL, DECISIVE

_COMPARISON_NOTE = explanation(
    "A model's probability is among those in its table, so the best of them may still fit badly."
)
_INTERVALS_NOTE = explanation("Parameters are posterior means with 95% intervals.")


def show_fits(frame: pd.DataFrame, study: Study) -> None:
    """Print a table for each kind of data that the models explain, then the counts, and then the notes."""
    frame = without_level_columns(frame)
    counts = {}
    for data, rows in split_by_data(frame):
        if rows["model"].nunique() > 1:
            rows = rows.assign(best=best_marks(rows["log_evidence"], _person_columns(rows)))
            counts[data] = count_best_models(rows, study)
        else:
            rows = rows.drop(columns="probability")
        show_table(readable_fits(rows), f"Models of {data}")
    for data, table in counts.items():
        if not table.empty:
            show_table(table, f"People for whom each model of {data} is best")
    notes = [*frame_notes(frame), *parameter_notes(frame), _INTERVALS_NOTE]
    if counts:
        clear = f"A count in brackets is of those for whom the model has a probability of {DECISIVE} or more."
        notes += [_COMPARISON_NOTE, explanation(clear)]
    show_notes([*notes, CSV_HINT])


def show_sensitivity(frame: pd.DataFrame) -> None:
    """Print the table of `--show sensitivity`, apart for each kind of data that the models explain."""
    for data, rows in split_by_data(without_level_columns(frame)):
        show_table(with_levels(rows), f"Models of {data}")
    show_notes(frame_notes(frame))


def _person_columns(rows: pd.DataFrame) -> list["pd.Series[Any]"]:
    """Return the columns that say whose fit a row is: the ID, and any levels of `--by`."""
    return [rows[name].map(str) for name in ("participant", LEVELS_KEY) if name in rows]


def count_best_models(rows: pd.DataFrame, study: Study) -> pd.DataFrame:
    """Return, for each group and level, how many people each model is best for, and how many have a tie.

    `rows` have the column `best`. Those who are excluded are not counted.
    """
    group_by_id = {person.id: group for group, people in study.groups().items() for person in people}
    marked = rows[(rows["best"] != "") & rows["participant"].isin(group_by_id)]
    if marked.empty:
        return pd.DataFrame()
    marked = marked[~pd.concat(_person_columns(marked), axis=1).duplicated()]  # a tie has several rows
    cells = [marked["participant"].map(group_by_id), *_person_columns(marked)[1:]]
    table = []
    for (group, *_), people in marked.groupby(cells, sort=False):
        row: dict[str, Any] = {"condition": group}
        if LEVELS_KEY in people:
            row[LEVELS_KEY] = people[LEVELS_KEY].iloc[0]
        for model in rows["model"].unique():
            won = people[(people["model"] == model) & (people["best"] == BEST)]
            row[model] = f"{len(won)} ({(won['probability'] >= DECISIVE).sum()})" if len(won) else "0"
        if (marked["best"] == TIED).any():
            row[TIED] = (people["best"] == TIED).sum()
        table.append(row | {"people": len(people)} | dict(people.filter([CAUTION_COLUMN]).iloc[0]))
    counts = pd.DataFrame(table).sort_values("condition", kind="stable", ignore_index=True)
    return with_levels(counts.drop(columns=CAUTION_COLUMN, errors="ignore").join(cautions(counts)))


def readable_fits(frame: pd.DataFrame) -> pd.DataFrame:
    """Return the main columns of `fit`, with all of a model's parameters in one column."""
    leading = ["participant", *informative_columns(frame), "model"]
    leading += ["log_evidence", "log_evidence_error", "probability", "best"]
    short = frame[[name for name in leading if name in frame]].copy()
    short["parameters"] = [_parameter_lines(row) for row in frame.to_dict("records")]
    for name in ("order", "predictive_match", "predictive_p"):
        if name in frame:
            short[name] = frame[name]
    return with_levels(short.dropna(axis=1, how="all").join(cautions(frame)))


def _parameter_lines(row: dict[Any, Any]) -> str:
    """Return a line for each parameter of a fit, with its mean and interval."""
    parts = []
    for name in [name for name in row if f"{name}_low" in row]:
        mean, low, high = row[name], row[f"{name}_low"], row[f"{name}_high"]
        if name in row["cannot_tell"].split(";"):
            parts.append(f"{name} {CANNOT_TELL}")
        elif pd.notna(mean):
            parts.append(f"{name} {mean:g}" if low == high else f"{name} {mean:.2f} [{low:.2f}, {high:.2f}]")
    return "\n".join(parts)
