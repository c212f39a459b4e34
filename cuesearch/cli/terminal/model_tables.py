"""What the tables of `fit` and `group` share: a table for each kind of data, with the best model marked."""

from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd

from cuesearch_modeling.groups.model.components import model_families
from cuesearch_modeling.report.formatting import join_words
from cuesearch_modeling.results.parameter_words import explain_parameters
from cuesearch_modeling.results.weights_check import CAUTION_COLUMN
from cuesearch_shared.notes import explanation

BEST, TIED = "best", "tied"
_DATA_BY_FAMILY = {
    "choices": ["the choices"],
    "order": ["the order of search"],
    "stop": ["stopping", "choice"],
}
_TIE_TOLERANCE = 1e-6  # of a score on the log scale


def split_by_data(frame: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame]]:
    """Yield the rows of each set of models that explain the same data, after words for those data."""
    data = frame["model"].map(_explained_data)
    for words in data.unique():
        yield words, frame[data == words].reset_index(drop=True)


def _explained_data(model: str) -> str:
    return join_words([words for family in model_families(model) for words in _DATA_BY_FAMILY[family]])


def best_marks(scores: "pd.Series[float]", rivals: Sequence["pd.Series[Any]"]) -> "pd.Series[str]":
    """Return `BEST` for the highest score among rivals, `TIED` for several that share it, and otherwise "".

    Rows are rivals if they agree in each of `rivals`. A model without a rival that has a score is not marked.
    """
    by_rivals = scores.groupby(list(rivals))
    is_top = (by_rivals.transform("max") - scores < _TIE_TOLERANCE) & (by_rivals.transform("count") > 1)
    is_alone = is_top.groupby(list(rivals)).transform("sum") == 1
    return pd.Series("", index=scores.index).mask(is_top, TIED).mask(is_top & is_alone, BEST)


def cautions(rows: pd.DataFrame) -> pd.DataFrame:
    """Return the column that marks the rows with refuted weights, or no column if none is marked."""
    return rows.filter([CAUTION_COLUMN]).dropna(axis=1, how="all").fillna("")


def parameter_notes(frame: pd.DataFrame) -> list[str]:
    """Return a note on what each parameter with an estimate means."""
    parameters = [name for name in frame.columns if f"{name}_low" in frame and not name.endswith("_sigma")]
    estimated = [
        (model, name) for name in parameters for model in frame.loc[frame[name].notna(), "model"].unique()
    ]
    return list(map(explanation, explain_parameters(estimated)))
