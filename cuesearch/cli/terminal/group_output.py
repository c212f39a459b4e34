"""The tables of `group`, cut down to what reads well in a terminal."""

import math
from collections.abc import Iterator
from typing import Any

import pandas as pd

from cuesearch.cli.terminal.model_tables import best_marks, cautions, parameter_notes, split_by_data
from cuesearch.cli.terminal.output import show_table
from cuesearch_modeling.results.bounded_estimate import estimate_in_row, quote
from cuesearch_modeling.results.parameter_words import explain_parameters
from cuesearch_shared.notes import explanation
from cuesearch_shared.protocol.labels import CANNOT_TELL


def show_models(table: pd.DataFrame) -> None:
    """Print a table for each kind of data that the models explain, with each condition's best one marked."""
    for data, rows in split_by_data(table):
        short = rows.filter(regex="^(condition|model|people|log_evidence|probability|elpd_.*)$")
        if rows["model"].nunique() > 1:
            # Models are compared by their evidence if all have it, and otherwise by cross-validation.
            by_evidence = rows["log_evidence"].where(rows["probability"].notna())
            scores = by_evidence.fillna(rows["elpd_loo"]) if "elpd_loo" in rows else by_evidence
            short = short.assign(best=best_marks(scores, [rows["condition"]]))
        else:
            short = short.drop(columns="probability")
        short = short.dropna(axis=1, how="all").assign(parameters=rows.apply(_parameter_lines, axis=1))
        show_table(short.join(cautions(rows)), f"Models of {data}, with the median person's parameters")


def show_shares(shares: pd.DataFrame) -> None:
    """Print the shares of people, apart for each kind of data, since only those add up to 1."""
    for data, rows in split_by_data(shares):
        show_estimates(rows, "share", f"Share of the people who follow each model of {data}")


def show_estimates(frame: pd.DataFrame, estimate: str, title: str) -> None:
    """Print a table's main columns, with the column `estimate` and its interval as one."""
    # The columns before the estimate say what a row is about. Index -1 is the estimate's place.
    columns = [*frame.columns[: list(frame).index(estimate) + 1]]
    if estimate == "effect":
        columns.insert(-1, "minus")
        if set(frame["scale"]) != {"probit"}:
            columns.insert(-1, "scale")
    if estimate in ("effect", "difference"):
        columns.append("probability_above_0")
    with_intervals = frame.apply(_estimate_with_interval, axis=1, args=(estimate,))
    show_table(frame[columns].assign(**{estimate: with_intervals}).join(cautions(frame)), title)


def column_notes(frame: pd.DataFrame) -> Iterator[str]:
    """Yield notes on what a table's parameters and scores mean."""
    if "parameter" in frame:
        yield from map(explanation, explain_parameters(zip(frame["model"], frame["parameter"], strict=True)))
    elif "log_evidence" in frame:
        yield from parameter_notes(frame)
    if "elpd_diff" in frame:
        yield explanation(
            "elpd_loo is how well a model predicts a trial that it has not seen, and elpd_diff how far it is "
            "behind the best. Less than two standard errors (elpd_diff_se) tells little."
        )


def _parameter_lines(row: "pd.Series[Any]") -> str:
    """Return a line for each of a model's parameters, or why the fit failed."""
    filled = row.dropna()
    if "problem" in filled:
        return str(filled["problem"]).partition(":")[0]
    # A parameter is a column with an interval. The spreads, `_sigma`, are left out.
    names = [
        str(name) for name in filled.index if f"{name}_low" in filled and not str(name).endswith("_sigma")
    ]
    lines = [f"{name} {_estimate_with_interval(row, name)}" for name in names]
    lines += [f"{name} {CANNOT_TELL}" for name in filled.get("cannot_tell", "").split(";") if name]
    if "r_hat" in filled:
        lines.append(
            f"(R-hat {row['r_hat']:.3f}, ESS {row['ess']:.0f}, {row['divergences']:.0f} divergences)"
        )
    return "\n".join(lines)


def _estimate_with_interval(row: "pd.Series[Any]", name: str) -> str:
    """Return a row's estimate as "0.50 [0.40, 0.60]", or why there is none."""
    if math.isnan(row[name]):
        return "did not converge" if isinstance(row.get("problem"), str) else CANNOT_TELL
    value = quote(estimate_in_row(row.to_dict(), name), "{:.2f}".format)
    return f"{value} [{row[f'{name}_low']:.2f}, {row[f'{name}_high']:.2f}]"
