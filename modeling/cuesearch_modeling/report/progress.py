"""Reports the progress of a loop over participants to the report's progress bar."""

from collections.abc import Iterator, Sequence

from cuesearch_modeling.data.participant import Participant
from cuesearch_modeling.groups.fit import ProgressCallback
from cuesearch_modeling.results.frames import Progress


def participant_progress(on_progress: ProgressCallback, activity: str) -> Progress:
    """Return a function that iterates over participants, and tells `on_progress` how far it has come."""

    def iterate(people: Sequence[Participant]) -> Iterator[Participant]:
        for index, person in enumerate(people):
            on_progress(activity, (index + 0.5) / len(people))
            yield person
        on_progress(activity, 1.0)

    return iterate
