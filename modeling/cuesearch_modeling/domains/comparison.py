"""What the domains share: a table of responses goes in, and each person's model comparison comes out."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from cuesearch_modeling.groups.shares import people_shares
from cuesearch_modeling.inference.likelihood import Likelihood, Observation, PosteriorUpdater
from cuesearch_modeling.inference.posterior import Array, probabilities_from_logs
from cuesearch_modeling.models.fit import NotApplicableError
from cuesearch_modeling.results.frames import ResultRow, estimate_columns
from cuesearch_shared.errors import CuesearchError, quoted
from cuesearch_shared.ids import id_warnings
from cuesearch_shared.tables import cells
from cuesearch_shared.tables.table import Table, column_key, read_table
from cuesearch_shared.warnings import collect_warnings

type Responses = pd.DataFrame | str | Path


class ResponseTable(cells.TableReader):
    """A table of responses, with the notes from reading it."""

    def __init__(self, table: Table, notes: Sequence[str] = ()) -> None:
        super().__init__(table)
        self.notes = notes


def read_responses(responses: Responses) -> ResponseTable:
    """A frame is checked as a file would be, with its rows counted from 1."""
    if not isinstance(responses, pd.DataFrame):
        with collect_warnings() as notes:
            return ResponseTable(read_table(Path(responses), ["participant"]), notes)
    columns = {column_key(str(name)): place for place, name in enumerate(responses.columns)}
    if len(columns) < len(responses.columns):
        raise CuesearchError("Two columns of the frame have the same name.")
    rows: list[tuple[int, Sequence[str]]] = [
        (number, [_cell(value) for value in row])
        for number, row in enumerate(responses.itertuples(index=False), start=1)
    ]
    return ResponseTable(Table(Path("the frame"), 0, columns, rows))


def _cell(value: Any) -> str:
    text = "" if pd.isna(value) else str(value).strip()
    # In a file, 1.234 might mean a thousand. A frame's number leaves no such doubt.
    return text + "0" if isinstance(value, float) and text[-4:-3] == "." and "e" not in text else text


def compare_models[T](
    table: ResponseTable,
    columns: Sequence[str],
    trials_in: Callable[[cells.TableRow], Iterable[T]],
    fit: Callable[[list[T]], dict[str, ResultRow]],
) -> pd.DataFrame:
    """A row for each participant and model. `fit` gives each model's `log_evidence` and other columns."""
    table.require_columns(["participant", *columns])
    table.raise_problems()
    people: dict[str, list[T]] = defaultdict(list)
    for row in table:
        people[row.name("participant")] += trials_in(row)
    table.raise_problems()
    rows, notes = [], [*table.notes, *id_warnings(people)]
    for person, trials in people.items():
        try:
            if not trials:
                raise NotApplicableError("there is no response")
            fits = fit(trials)
        except NotApplicableError as reason:
            notes.append(f"{quoted(person)} is left out: {reason}.")
            continue
        own = pd.DataFrame([{"participant": person, "model": model} | row for model, row in fits.items()])
        own.insert(3, "probability", probabilities_from_logs(own["log_evidence"].to_numpy()))
        rows.append(own)
    if not rows:
        raise CuesearchError("\n".join(["There is nobody to fit.", *notes]))
    frame = pd.concat(rows, ignore_index=True)
    frame.attrs["notes"] = notes
    return frame


def fit_columns(likelihood: Likelihood, observations: Iterable[Observation]) -> ResultRow:
    posterior = PosteriorUpdater(likelihood, observations).posterior()
    return {"log_evidence": posterior.log_evidence, **estimate_columns(posterior.estimates())}


def standardised(values: Sequence[float], name: str) -> Array:
    """With mean 0 and standard deviation 1, so that no result depends on units."""
    if min(values) == max(values):
        raise NotApplicableError(f"{name} is the same on every trial")
    scores: Array = (np.array(values) - np.mean(values)) / np.std(values, ddof=1)
    return scores


def shares_frame(comparison: pd.DataFrame) -> pd.DataFrame:
    evidence = comparison.pivot(index="participant", columns="model", values="log_evidence")
    if evidence.empty or evidence.isna().any(axis=None):
        raise CuesearchError("Shares need people, and every model's evidence for each of them.")
    models = comparison["model"].unique().tolist()
    shares = people_shares(models, evidence[models].to_numpy())
    return pd.DataFrame([{"model": model, **estimate_columns({"share": shares[model]})} for model in models])
