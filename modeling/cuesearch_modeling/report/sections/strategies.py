"""The details on strategies: what each label means, who kept to which, and their course over the session."""

from collections import Counter
from collections.abc import Iterator, Sequence

from cuesearch_modeling.data.participant import Participant
from cuesearch_modeling.data.study import Study
from cuesearch_modeling.effects.design import EffectsDesign
from cuesearch_modeling.effects.verdicts import compares_verdicts
from cuesearch_modeling.figures.style import Palette, select_colours
from cuesearch_modeling.report.classified_people import ClassificationByPerson, report_palette
from cuesearch_modeling.report.parts import Figure, ReportPart, ReportTable
from cuesearch_modeling.report.prose.share_findings import Conclusion, ShareFinding
from cuesearch_modeling.report.prose.strategy_names import strategy_meaning
from cuesearch_modeling.report.sections.share_plots import plot_findings
from cuesearch_shared.protocol.labels import DECISIVE
from cuesearch_shared.wire.headline import same_as_note
from cuesearch_shared.wire.label_titles import joint_same_as, label_title


def strategies_section(
    study: Study,
    results: ClassificationByPerson,
    courses: Sequence[Sequence[ShareFinding]],
    designs: Sequence[EffectsDesign],
    within_factor_names: str,
    figure_numbers: Iterator[int],
) -> Iterator[ReportPart]:
    """Yield the meaning of each label, the count of verdicts, and a figure for each of `courses`.

    A course has each group's shares by block, or by the block's position in the session.
    `designs` are those of the analyses, and `within_factor_names` lists their factors within people.
    """
    palette = report_palette(results)
    labels = select_colours({label for result in results.values() for label in result.used}, palette)
    rows = [[label, strategy_meaning(label)] for label in labels]
    yield ReportTable("The strategies that were considered", ["Strategy", "Meaning"], rows, text_columns=2)
    yield _verdict_count_table(study, designs, results, palette)
    if within_factor_names:
        yield (
            f"Someone whose strategy goes with {within_factor_names} has no one strategy for the whole "
            "session. The command classify, with --by, gives a verdict for each level."
        )
    for findings in courses:
        if all(finding.conclusion is Conclusion.TOO_MANY_TIMEOUTS for finding in findings):
            continue  # its levels would not be drawn apart
        if plot := plot_findings(findings, palette):
            title = plot.title
            if findings[0].variable_names == ("position",):
                title += " of the block in the session"
            yield Figure(f"strategies-{next(figure_numbers)}", title, plot.draw, plot.note)


def _groups_and_levels(study: Study, designs: Sequence[EffectsDesign]) -> dict[str, list[Participant]]:
    """Return the study's groups, and then the people at each level of the factors between people.

    A level that is one of the groups is not repeated. Whoever lacks only a covariate counts too.
    """
    rows = study.groups()
    included = set(study.included)
    for design in designs:
        people = [person for person in (*design.people, *design.left_out) if person in included]
        name = next((name for name, group in study.groups().items() if set(group) == set(people)), None)
        name = name or next(iter(study.in_groups(people, by_condition=False)))
        prefix = "" if name == "all" else f"{name}, "
        for factor in design.between_variables:
            if compares_verdicts([factor], people):
                continue
            for level in factor.levels:
                members = [person for person in people if factor.value_for(person) == level]
                if set(members) not in map(set, rows.values()):
                    rows[f"{prefix}{factor.name}: {level}"] = members
    return rows


def _verdict_count_table(
    study: Study, designs: Sequence[EffectsDesign], results: ClassificationByPerson, palette: Palette
) -> ReportTable:
    """Return how many of each group and level have each verdict, in the order of the legends."""
    counts_by_group = {
        group: Counter(results[person].strategy.verdict for person in people)
        for group, people in _groups_and_levels(study, designs).items()
    }
    given_verdicts = {verdict for counts in counts_by_group.values() for verdict in counts}
    verdicts = list(select_colours(given_verdicts, palette))
    same_as = joint_same_as(results[person] for person in study.included)
    rows = [
        [group, *(str(counts[verdict]) for verdict in verdicts), str(counts.total())]
        for group, counts in counts_by_group.items()
    ]
    mixing = "they went back and forth"
    if not all(person.task.is_order_known for person in study.included):
        mixing = "they used more than one strategy, and may have switched if the order of trials is unknown"
    note = (
        f"Undecided: no verdict reached a probability of {DECISIVE}. Switched: the participant did one thing "
        f"and then another. Mixture: {mixing}. Guessing: their choices look random. None of these: their "
        "choices have a pattern, but not that of a listed strategy."
    )
    same_as_notes = sorted({same_as_note(results[person]) for person in study.included} - {""})
    return ReportTable(
        "Participants by strategy, over the whole session",
        ["Group", *(label_title(verdict, same_as) for verdict in verdicts), "Total"],
        rows,
        text_columns=1,
        note=" ".join([note, *same_as_notes]),
    )
