"""Everyone's classification, and the helpers that the sections share for showing classified people."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from msgspec import structs

from cuesearch_modeling.classify.classifier import trial_by_trial
from cuesearch_modeling.data.participant import Participant
from cuesearch_modeling.data.study import Study
from cuesearch_modeling.figures.style import Palette, strategy_palette
from cuesearch_modeling.results.frames import Progress
from cuesearch_modeling.results.refuted_guessing import check_guessing, corrected_label
from cuesearch_shared.protocol.labels import SWITCHED
from cuesearch_shared.session.events import SessionKind
from cuesearch_shared.wire.classification import Classification, StrategySwitch
from cuesearch_shared.wire.headline import TrialLabel, trial_label

# The classification after each participant's last trial. Someone without a trial is not in it.
type ClassificationByPerson = Mapping[Participant, Classification]
# For each participant, the label of each trial by the trial's number.
type TrialLabelsByPerson = Mapping[Participant, Mapping[int, TrialLabel]]

TWO_BARS_NOTE = "Someone who switched has two bars, for the trials before and after."


@dataclass(frozen=True)
class ClassifiedStudy:
    """The final classification of everyone who has a trial, and the label that each of their trials got."""

    final: ClassificationByPerson
    trial_labels: TrialLabelsByPerson
    cautions: Sequence[str]


def classify_study(study: Study, progress: Progress) -> ClassifiedStudy:
    """Classify every participant trial by trial, the excluded ones too."""
    final: dict[Participant, Classification] = {}
    trial_labels: dict[Participant, dict[int, TrialLabel]] = {}
    for person in progress(study.participants):
        trial_labels[person] = {}
        for trial, result in zip(person.trials, trial_by_trial(person), strict=True):
            trial_labels[person][trial.number] = trial_label(result)
            final[person] = result  # until the next trial's replaces it
    checked = check_guessing(final)
    for person in checked.doubted:
        trial_labels[person] = {
            number: structs.replace(one, label=corrected_label(one.label))
            for number, one in trial_labels[person].items()
        }
    return ClassifiedStudy(checked.results, trial_labels, checked.cautions)


def switches_by_person(results: ClassificationByPerson) -> dict[Participant, StrategySwitch]:
    """Return the switch of each participant whose verdict is "switched"."""
    return {person: switch for person, result in results.items() if (switch := _switch_in_verdict(result))}


def _switch_in_verdict(result: Classification) -> StrategySwitch | None:
    return result.switch if result.strategy.verdict == SWITCHED else None


def split_at_switch(person: Participant, result: Classification) -> list[Participant]:
    """Return someone who switched as two participants, before and after, and anyone else as they are.

    A model of all the trials of someone who switched would take them for a mixture.
    """
    switch = _switch_in_verdict(result)
    if switch is None:
        return [person]
    first_after = [trial.number for trial in person.trials].index(switch.trial)
    return [
        replace(person, id=f"{person.id} before trial {switch.trial}", trials=person.trials[:first_after]),
        replace(person, id=f"{person.id} from trial {switch.trial}", trials=person.trials[first_after:]),
    ]


def group_by_person(study: Study) -> dict[Participant, str]:
    """Return the name of each participant's group. Someone who is in no group is left out."""
    return {person: group for group, people in study.groups().items() for person in people}


def marked_id(person: Participant) -> str:
    """Return the ID, marked if the session is not real or is excluded: "P01 (pilot, excluded)"."""
    marks = []
    if person.kind is not SessionKind.REAL:
        marks.append(person.kind.value)
    if person.excluded:
        marks.append("excluded")
    return f"{person.id} ({', '.join(marks)})" if marks else person.id


def report_palette(results: ClassificationByPerson) -> Palette:
    """Return the strategies' colours. Everyone was classified with the same strategies, so anyone's serve."""
    anyone = next(iter(results))
    return strategy_palette(anyone.task.user_strategies)
