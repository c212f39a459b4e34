"""`measures`: what people did, by level."""

from enum import StrEnum
from functools import partial
from typing import TYPE_CHECKING, Annotated

import typer

from cuesearch.cli import options
from cuesearch.cli.options import ANALYSE, OutputFormat
from cuesearch.cli.terminal.output import progress, show, show_conclusion, show_notes, show_table
from cuesearch_modeling.data.read_options import ReadOptions
from cuesearch_shared.errors import CuesearchError
from cuesearch_shared.notes import explanation
from cuesearch_shared.tables.table import column_key

if TYPE_CHECKING:
    from cuesearch_modeling.effects.on_measures.analysis import MeasureAnalysis

app = typer.Typer()


class MeasuresResult(StrEnum):
    """The tables that `--show` can name."""

    EFFECTS = "effects"
    LEVELS = "levels"
    PEOPLE = "people"


_TITLES = {
    MeasuresResult.LEVELS: "Means over people",
    MeasuresResult.PEOPLE: "Each person's means",
}


def _effects_title(analysis: "MeasureAnalysis") -> str:
    """Return the title of the effects, which are differences for a factor and slopes for a covariate."""
    variables = [variable for group in analysis.by_group.values() for variable in group.design.variables]
    if all(variable.levels for variable in variables):
        return "Differences from the reference level"
    if any(variable.levels for variable in variables):
        return "Differences from the reference level, and slopes per standard deviation"
    return "Slopes per standard deviation"


@app.command(rich_help_panel=ANALYSE)
def measures(
    data: options.DataArgument,
    reading: ReadOptions,
    within: options.WithinOption = None,
    between: options.BetweenOption = None,
    covariate: options.CovariateOption = None,
    measure: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME",
            help="A measure to analyse, such as depth, accuracy or used_take_the_best, or any column of "
            "numbers. COLUMN=VALUE gives the share of trials with that value. "
            'Write "used" for the share of every strategy, "openings" for the openings of every cue, or '
            '"opened_first" for how often each cue came first. Repeat the option for several.',
            show_default="all",
        ),
    ] = None,
    strategies: options.StrategiesOption = None,
    priors: options.PriorsOption = None,
    among: options.AmongOption = None,
    without: options.WithoutOption = None,
    result: Annotated[
        MeasuresResult | None,
        typer.Option(
            "--show",
            case_sensitive=False,
            help='The table to show: "effects" has the differences and slopes, "levels" has the mean at '
            'each level, and "people" has the means of each person.',
            show_default="levels and effects or, as CSV, effects",
        ),
    ] = None,
    output: options.FormatOption = OutputFormat.TABLE,
) -> None:
    """Compare strategies, search, time, accuracy and earnings between the levels of factors.

    If you name no factor, it compares the levels of the protocol's factors, or else the conditions.
    """
    from cuesearch.arguments import as_question
    from cuesearch.cli.terminal.measures_output import conclude_measures, readable_measures
    from cuesearch_modeling.data.classifier_setup import load_setup
    from cuesearch_modeling.data.study import load_study
    from cuesearch_modeling.effects.on_measures.analysis import analyse_measures

    study = load_study(data, reading).with_setup(load_setup(strategies, priors, among, without))
    classifying = partial(progress, description="Classifying")
    question = as_question(within or (), between or (), covariate or (), formula="")
    analysis = analyse_measures(study, question, measure or (), classifying)
    tables = analysis.tables
    if result is MeasuresResult.EFFECTS and tables.effects.empty:
        advice = "There is no effect to show. Name a factor with --within or --between, or a --covariate."
        raise CuesearchError("\n".join([advice, *tables.notes]))
    frames = {
        MeasuresResult.LEVELS: tables.levels,
        MeasuresResult.EFFECTS: tables.effects,
        MeasuresResult.PEOPLE: tables.people,
    }
    default_results = [MeasuresResult.LEVELS]
    if not tables.effects.empty:
        default_results.append(MeasuresResult.EFFECTS)
    if output is OutputFormat.CSV:
        show(frames[result or default_results[-1]], output)  # the effects, if there are any
        return
    named = set(map(column_key, measure or ()))
    hidden_measures = (
        [name for name in tables.unused_shares if name not in named] if named else tables.rare_shares
    )
    for name in [result] if result else default_results:
        title = _effects_title(analysis) if name is MeasuresResult.EFFECTS else _TITLES[name]
        show_table(readable_measures(frames[name], hidden_measures), title)
    explanations = ["Intervals are 95%, and no p is corrected for the number of tests."]
    if hidden_measures and named:
        explanations.append(
            f"These shares are 0 at every level, and not shown: {', '.join(hidden_measures)}."
        )
    elif hidden_measures:
        explanations.append("Strategies used on under 5% of trials are not shown.")
    show_notes([*tables.notes, *map(explanation, [*explanations, "--format csv gives everything."])])
    show_conclusion(conclude_measures(analysis, named=bool(measure)))
