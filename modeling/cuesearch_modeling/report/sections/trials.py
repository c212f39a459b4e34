"""The section on the strategy of each trial, and on each strategy's share of a participant's trials."""

from collections.abc import Iterator, Mapping
from functools import partial

from msgspec.structs import replace

from cuesearch_modeling.data.study import Study
from cuesearch_modeling.figures.bands import SessionBand, bands_figure
from cuesearch_modeling.figures.study import stacked_strategies_figure
from cuesearch_modeling.report.classified_people import (
    ClassificationByPerson,
    TrialLabelsByPerson,
    marked_id,
    report_palette,
    switches_by_person,
)
from cuesearch_modeling.report.formatting import format_probability
from cuesearch_modeling.report.parts import Figure, LeftOut, ReportPart, ReportTable
from cuesearch_shared.protocol.labels import CANNOT_TELL
from cuesearch_shared.wire.headline import (
    largest_first,
    latest_trial_headline,
)
from cuesearch_shared.wire.label_titles import by_title, joint_same_as, label_title

_BANDS_TITLE = "The strategy of each trial"
_MAX_SHARES_NAMED = 3
_MIN_SHARE_NAMED = 0.05


def trials_section(
    study: Study, results: ClassificationByPerson, trial_labels: TrialLabelsByPerson
) -> Iterator[ReportPart]:
    """Yield everyone's trials as a band, their shares of trials, and a table of how they ended."""
    if all(person.task.is_order_known for person in study.included):
        yield _trial_labels_figure(study, results, trial_labels)
    else:
        yield LeftOut(_BANDS_TITLE, "The table does not say in which order the trials were shown.")
    yield _shares_figure(study, results)
    yield _last_trial_table(results)


def _trial_labels_figure(
    study: Study, results: ClassificationByPerson, trial_labels: TrialLabelsByPerson
) -> Figure:
    switch_trials = {person: switch.trial for person, switch in switches_by_person(results).items()}
    same_as = joint_same_as(results[person] for person in study.included)
    titled = {
        person: {
            number: replace(one, label=label_title(one.label, same_as)) for number, one in labels.items()
        }
        for person, labels in trial_labels.items()
    }
    bands = {
        group: {person.id: SessionBand(titled[person], switch_trials.get(person)) for person in people}
        for group, people in study.groups().items()
    }
    note = (
        "The most probable strategy, given that trial and those before it. The band is "
        "thin where its probability was 0.5 or less."
    )
    if switch_trials:
        note += " A dot marks a switch."
    draw = partial(bands_figure, bands, by_title(report_palette(results), same_as))
    return Figure("trials", _BANDS_TITLE, draw, note)


def _shares_figure(study: Study, results: ClassificationByPerson) -> Figure:
    same_as = joint_same_as(results[person] for person in study.included)
    shares = {
        group: {person.id: by_title(results[person].used, same_as) for person in people}
        for group, people in study.groups().items()
    }
    switcher_ids = {person.id for person in switches_by_person(results)}
    draw = partial(
        stacked_strategies_figure,
        shares,
        "Share of trials",
        by_title(report_palette(results), same_as),
        switcher_ids,
    )
    note = "Expected shares, given all of a participant's trials."
    if switcher_ids:
        note += " An asterisk marks those who switched: they used one strategy and then another."
    return Figure("shares-used", "Each strategy's share of the trials", draw, note)


def _last_trial_table(results: ClassificationByPerson) -> ReportTable:
    rows = []
    for person, result in results.items():
        if last_trial := latest_trial_headline(result):
            shares = _describe_largest_shares(by_title(result.used, result.same_as_by_label))
            last = [last_trial.title, format_probability(last_trial.probability)]
            rows.append(
                [marked_id(person), shares, *(last if person.task.is_order_known else [CANNOT_TELL, ""])]
            )
    return ReportTable(
        "The last trial, and the largest shares",
        ["Participant", "Largest shares of trials", "Last trial", "Probability"],
        rows,
        text_columns=3,
    )


def _describe_largest_shares(shares: Mapping[str, float]) -> str:
    """Return the largest share, and the next ones unless they are small, each after its label."""
    largest, *runners_up = largest_first(shares)[:_MAX_SHARES_NAMED]
    labels = [largest, *(label for label in runners_up if shares[label] >= _MIN_SHARE_NAMED)]
    return "; ".join(f"{label} {shares[label]:.0%}" for label in labels)
