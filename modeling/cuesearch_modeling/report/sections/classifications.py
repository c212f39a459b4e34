"""The section on each participant's strategy over the whole session, and on their parameters."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import partial

from cuesearch_modeling.classify.exact_models import ExactModels
from cuesearch_modeling.data.participant import Participant
from cuesearch_modeling.data.study import Study
from cuesearch_modeling.figures.participant import PARAMETER_DESCRIPTIONS
from cuesearch_modeling.figures.study import stacked_strategies_figure
from cuesearch_modeling.report.classified_people import (
    ClassificationByPerson,
    marked_id,
    report_palette,
    split_at_switch,
)
from cuesearch_modeling.report.formatting import format_estimate, format_probability, join_words
from cuesearch_modeling.report.parts import Figure, LeftOut, ReportPart, ReportTable
from cuesearch_shared.protocol.labels import CANNOT_TELL
from cuesearch_shared.wire.classification import ParameterEstimate
from cuesearch_shared.wire.headline import (
    choices_only_headline,
    posterior_headline,
    same_as_note,
    strategy_headline,
)
from cuesearch_shared.wire.label_titles import by_title, joint_same_as


def classifications_section(study: Study, results: ClassificationByPerson) -> Iterator[ReportPart]:
    """Yield the strategies' probabilities, the verdicts, the parameters and the classifier's notes."""
    if not results:
        yield LeftOut("Classifications", "Nobody has finished a trial.")
        return
    if groups := study.groups():
        yield _probabilities_figure(groups, results)
    yield _verdicts_table(results)
    if any(result.goes_beyond_choices for result in results.values()):
        yield _components_table(results)
    if any(result.curvature for result in results.values()):
        yield _curvatures_table(results)
    if any(result.estimates for result in results.values()):
        yield _parameters_table(results)
    yield from _classifier_notes(results)


def _probabilities_figure(
    groups: Mapping[str, Sequence[Participant]], results: ClassificationByPerson
) -> Figure:
    same_as = joint_same_as(results[person] for people in groups.values() for person in people)
    probabilities = {
        group: {person.id: by_title(results[person].strategy.probabilities, same_as) for person in people}
        for group, people in groups.items()
    }
    palette = by_title(report_palette(results), same_as)
    draw = partial(stacked_strategies_figure, probabilities, "Posterior probability", palette)
    sentences = [
        "The probability of each verdict: that a participant switched once, or else that a strategy had two "
        "thirds of their trials, or else that they mixed.",
        *sorted({same_as_note(results[person]) for people in groups.values() for person in people} - {""}),
    ]
    return Figure("classifications", "Posterior probability of each strategy", draw, " ".join(sentences))


def _verdicts_table(results: ClassificationByPerson) -> ReportTable:
    """Return everyone's verdict, with what it rests on and its probability."""
    rows = []
    for person, result in results.items():
        headline = strategy_headline(result)
        rows.append(
            [
                marked_id(person),
                ", ".join(result.evidence),
                str(headline),
                format_probability(headline.probability),
            ]
        )
    return ReportTable(
        "Classification of each participant",
        ["Participant", "Evidence", "Strategy", "Probability"],
        rows,
        text_columns=3,
        note="After undecided, the most probable verdict follows in parentheses, and the probability is "
        "that verdict's.",
    )


def _components_table(results: ClassificationByPerson) -> ReportTable:
    """Return everyone's verdict from choices alone and, if anyone has clicks, those on each rule."""
    rule_headings = ["Search order", "Stopping", "Choice"]
    has_clicks = any(result.from_clicks for result in results.values())
    headings = ["Participant", *(rule_headings if has_clicks else ()), "From choices alone"]
    rows = []
    for person, result in results.items():
        by_rule = [
            posterior_headline(posterior).with_probability(format_probability) if posterior else CANNOT_TELL
            for posterior in (result.search, result.stopping, result.choice)
        ]
        by_choices = choices_only_headline(result).with_probability(format_probability)
        rows.append([marked_id(person), *(by_rule if has_clicks else ()), by_choices])
    return ReportTable(
        "Each rule, and the choices alone" if has_clicks else "Classification from the choices alone",
        headings,
        rows,
        text_columns=len(headings),
        note="Each entry has its posterior probability in parentheses.",
    )


def _curvatures_table(results: ClassificationByPerson) -> ReportTable:
    """Return the curvature of everyone who has one."""
    return ReportTable(
        "Curvature of those who mostly went by expected value",
        ["Participant", "Curvature"],
        [
            [marked_id(person), _format_estimate(result.curvature)]
            for person, result in results.items()
            if result.curvature
        ],
        text_columns=1,
        note="Posterior means with 95% intervals, from the choices. An amount is worth its size to the power "
        "of the curvature. So 1 is neutral to risk, and less is averse to risk for gains.",
    )


def _parameters_table(results: ClassificationByPerson) -> ReportTable | LeftOut:
    """Return everyone's estimates under Search and Stop, with two rows for someone who switched."""
    title = "Parameters of each participant"
    if not any(any(result.estimates.values()) for result in results.values()):
        return LeftOut(title, "Search and Stop does not apply to this task.")
    estimated = {name for result in results.values() for name in result.estimates}
    parameters = [name for name in PARAMETER_DESCRIPTIONS if name in estimated]
    rows = []
    for person, result in results.items():
        for part in split_at_switch(person, result):
            is_whole_session = part is person
            estimates = result.estimates if is_whole_session else _estimate_parameters(part)
            rows.append([marked_id(part), *(_format_estimate(estimates.get(name)) for name in parameters)])
    meanings = "; ".join(f"{name}: {PARAMETER_DESCRIPTIONS[name]}" for name in parameters)
    note = (
        "Posterior means with 95% intervals under Search and Stop, from the clicks where the data "
        f"have them. Each lies between 0 and 1. {meanings}."
    )
    if len(rows) > len(results):
        note += " Someone who switched has two rows, for the trials before and after."
    return ReportTable(title, ["Participant", *parameters], rows, text_columns=1, note=note)


def _estimate_parameters(person: Participant) -> dict[str, ParameterEstimate | None]:
    """Return the estimates that the classifier would give for just these trials."""
    models = ExactModels(person.task)
    for trial in person.trials:
        models.observe(trial)
    return models.estimates()


def _format_estimate(estimate: ParameterEstimate | None) -> str:
    if estimate is None:
        return CANNOT_TELL
    return format_estimate(estimate)


def _classifier_notes(results: ClassificationByPerson) -> Iterator[str]:
    """Yield each of the classifier's notes once. One that is not about everyone begins with the IDs."""
    ids_by_note = defaultdict(list)
    for person, result in results.items():
        for note in filter(None, [same_as_note(result), *result.notes]):
            ids_by_note[note].append(person.id)
    for note, ids in ids_by_note.items():
        yield note if len(ids) == len(results) else f"{join_words(ids)}: {note}"
