"""The report, from Python."""

from pathlib import Path

from cuesearch.arguments import Data, as_study
from cuesearch_modeling.report.document import FigureFormat, write_report
from cuesearch_shared.strategies.own import Given, own_strategies


def report(
    data: Data,
    out: str | Path = "report.html",
    *,
    gamma: float | None = None,
    figures: str | Path | None = None,
    figure_format: FigureFormat = "svg",
    strategies: Given = None,
) -> None:
    """Write tables, figures and methods to one HTML file.

    Args:
        gamma: fixes the accuracy of execution in the 2014 paper's tables and figures.
        figures: a folder in which each figure is also saved, as "svg" or "pdf".
    """
    write_report(
        as_study(data).classified_with(own_strategies(strategies)),
        Path(out),
        gamma=gamma,
        figures=None if figures is None else Path(figures),
        figure_format=figure_format,
    )
