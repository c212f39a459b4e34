"""Many people's final classifications: each made once, and on every core where there are many."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from weakref import WeakKeyDictionary

import joblib
import msgspec

from cuesearch_modeling.classify.classifier import Classifier
from cuesearch_modeling.data.participant import Participant, Task, Trial
from cuesearch_modeling.results.frames import Progress
from cuesearch_modeling.results.trial_classes import class_shares, unidentified_share_parameters
from cuesearch_modeling.results.unidentified import blank_unidentified_shares
from cuesearch_shared.wire.classification import Classification, Surprise

TRIALS_WORTH_WORKERS = 10_000  # starting them takes a second or two


@dataclass(frozen=True)
class FinalClassification:
    """`result` has the mean surprise over the trials. `class_shares` are those of Search and Stop."""

    result: Classification
    class_shares: dict[str, float]


# By the trials' identities. Keeping the trials keeps those from being given to others.
_CACHE: WeakKeyDictionary[Task, dict[tuple[int, ...], tuple[Sequence[Trial], FinalClassification]]] = (
    WeakKeyDictionary()
)


def classify_people(people: Sequence[Participant], progress: Progress = iter) -> list[FinalClassification]:
    """In the order of `people`. The result does not depend on how many cores there are."""
    places = [(_CACHE.setdefault(person.task, {}), tuple(map(id, person.trials))) for person in people]
    is_new = [key not in known for known, key in places]
    fresh = _classify_all([person for person, new in zip(people, is_new, strict=True) if new])
    for person, (known, key), new in zip(progress(people), places, is_new, strict=True):
        if new:
            known[key] = person.trials, next(fresh)
    next(fresh, None)  # lets the workers finish
    return [known[key][1] for known, key in places]


def _classify_all(people: Sequence[Participant]) -> Iterator[FinalClassification]:
    is_large = sum(len(person.trials) for person in people) >= TRIALS_WORTH_WORKERS
    # A researcher's own functions need not survive the journey to another process.
    if is_large and not any(person.task.user_strategies for person in people):
        jobs = (joblib.delayed(_classify_sent)(*_bare(person)) for person in people)
        yield from joblib.Parallel(-1, return_as="generator")(jobs)
    else:
        yield from (_classify(person.task, person.trials) for person in people)


def _bare(person: Participant) -> tuple[Task, list[Trial]]:
    """Without the columns, and what the task has worked out, which a worker would have to be sent."""
    return replace(person.task), [replace(trial, columns={}) for trial in person.trials]


def _classify_sent(task: Task, trials: Sequence[Trial]) -> FinalClassification:
    return _classify(task.with_weights(task.cues.weighting), trials)  # with the cues that this worker has met


def _classify(task: Task, trials: Sequence[Trial]) -> FinalClassification:
    classifier = Classifier(task)
    classifier.observe(*trials)
    mean = _mean_surprise(classifier.surprises)
    if trials and task.has_clicks and mean.search is None:  # or a mean over people would leave them out
        mean = msgspec.structs.replace(mean, search=0.0)
    result = msgspec.structs.replace(classifier.classification(), surprise=mean)
    person = Participant("", task, tuple(trials), tuple(trials), Path())
    return FinalClassification(
        result, blank_unidentified_shares(class_shares(person), unidentified_share_parameters(task))
    )


def _mean_surprise(surprises: list[Surprise]) -> Surprise:
    """Over all the trials, so that the three parts add up. A part that is empty on a trial costs nothing."""
    by_part = zip(*map(msgspec.structs.astuple, surprises), strict=True)
    parts = [[each for each in part if each is not None] for part in by_part]
    return Surprise(*(sum(part) / len(surprises) if part else None for part in parts))
