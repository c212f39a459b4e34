"""The sentences on what a trials table did not state: the cues' statistics, and the order of the trials."""

from collections.abc import Iterator, Sequence

from cuesearch_modeling.data.participant import Participant
from cuesearch_modeling.data.tables.trials_table import TableParticipant
from cuesearch_modeling.report.formatting import format_count, join_words


def describe_counted_cues(people: Sequence[Participant]) -> Iterator[str]:
    """Yield the sentences on which of the cues' statistics were counted, and from which trials."""
    with_validities = [person for person in people if person.task.has_counted_validities]
    with_rates = [
        one for one in people if isinstance(one, TableParticipant) and one.has_counted_discrimination
    ]
    counted = {"validities": with_validities, "discrimination rates": with_rates}
    if not (names := [name for name in counted if counted[name]]):
        return
    where = " in each condition" if len({person.condition for person in people}) > 1 else ""
    yield f"The cues' {join_words(names)} were counted from the trials of the participants analysed{where}."
    if any(person.training for person in (*with_validities, *with_rates)):
        yield "That count includes the training trials, since participants saw those items too."


def describe_unknown_trial_order(people: Sequence[Participant]) -> Iterator[str]:
    """Yield a sentence on those whose rows may not be in the order of time, if there are any."""
    if count := sum(not person.task.is_order_known for person in people):
        for_whom = "" if count == len(people) else f" for {format_count(count, 'participant')}"
        yield (
            f"The order of the trials was not known{for_whom}, so the model took them in the order of the "
            "table's rows, and a switch could not be told from a mixture."
        )
