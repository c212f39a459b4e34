"""The notes that go with every result of a study: how its sessions differ, and who is excluded."""

import statistics
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from fractions import Fraction

from cuesearch_modeling.data.exclusion_reasons import UNFINISHED, explain_reasons
from cuesearch_modeling.data.participant import Participant
from cuesearch_modeling.data.quality_checks import is_unfinished
from cuesearch_modeling.data.trial_gaps import notes_on_gaps
from cuesearch_modeling.data.variables.trial_blocks import TRIAL_ORDER_ADVICE
from cuesearch_shared.errors import listed, quoted
from cuesearch_shared.ids import id_warnings
from cuesearch_shared.notes import caution, explanation, omission
from cuesearch_shared.session.events import SessionKind
from cuesearch_shared.strategies.task_info import Validities

_MAX_SEPARATE_NOTES = 3  # past this, the people who are excluded for one reason share a note


def notes_on_differences(people: Sequence[Participant]) -> Iterator[str]:
    """Yield notes on doubtful IDs or ratings, mixed kinds or protocols, and incomplete sessions."""
    ids = [person.session.started.participant if person.session else person.id for person in people]
    yield from map(caution, id_warnings(ids))
    kinds = Counter(person.kind.value for person in people)
    if set(kinds) != {SessionKind.REAL}:
        counts = ", ".join(f"{count} {kind}" for kind, count in kinds.items())
        if len(kinds) > 1:
            yield f"Not all sessions are of one kind: {counts}. Group results keep them apart."
        else:
            yield f"These are not real data. Sessions: {counts}."
    protocols = Counter(person.protocol for person in people)
    if len(protocols) > 1:
        counts = ", ".join(f"{count} of {quoted(protocol)}" for protocol, count in protocols.items())
        yield caution(
            f"The sessions differ in protocol: {counts}. Group results pool the versions of one protocol, "
            "and keep apart those of different names. A protocol with no `name` is named after its folder."
        )
    for person in people:
        session = person.session
        if session and (session.ended is None or session.ended.ending.is_resumable):
            done = f"{len(session.trials)} of {session.planned_trials} trials"
            if session.trials and not is_unfinished(session):
                done = "all trials are done, but not the questions or pages after them"
            yield f"{quoted(person.id)} is unfinished: {done}."
        if not session and len(person.history) < len(person.task.items):
            yield f"{quoted(person.id)} did {len(person.history)} of {len(person.task.items)} planned trials."
    yield from _notes_on_learning(people)
    if off_the_scale := [person.id for person in people if _has_rating_above_the_scale(person)]:
        yield caution(
            f"Some ratings of confidence by {listed(off_the_scale)} are above the protocol's scale. "
            "They count as they were logged, so check the program that ran these sessions."
        )
    included_from_tables = [person for person in people if not person.session and not person.excluded]
    yield from _notes_on_short_sessions(included_from_tables)
    yield from notes_on_gaps(included_from_tables)


def _notes_on_learning(people: Sequence[Participant]) -> Iterator[str]:
    """Yield what must be known to read the results of people who had to learn the validities."""
    if any(one.task.has_validities_to_learn and not one.task.is_order_known for one in people):
        yield caution(
            "The validities were hidden, but without the order of the trials nobody's experience of them can "
            f"be followed. So the strategies go by the study's validities. {TRIAL_ORDER_ADVICE}"
        )
    learners = [person for person in people if person.task.learns_validities]
    if any(person.task.validity_changes for person in learners):
        [(usual, _)] = Counter(filter(None, (one.task.validity_changes for one in learners))).most_common(1)
        for_whom = "" if all(one.task.validity_changes == usual for one in learners) else " in some sessions"
        counted = f"{' and '.join(map(str, usual))} analysed trials"
        yield caution(
            f"The hidden validities changed after about {counted}{for_whom}. "
            "The strategies allow for that, since they go by what each person experienced. But accuracy, "
            "earnings and which cues are opened can differ between blocks with no change of strategy."
        )
    if any(person.task.validities is Validities.LEARNED for person in learners):
        yield explanation(
            "The validities were hidden and there was feedback, so the strategies may go by what each person "
            "experienced. Parameters such as phi_w, and the models of `fit` and `group`, go by the study's."
        )


def _has_rating_above_the_scale(person: Participant) -> bool:
    if person.session is None:
        return False
    highest = max(person.session.protocol.confidence_ratings, default=0)
    return any((trial.confidence or 0) > highest for trial in person.history)


def _notes_on_short_sessions(people: Sequence[Participant]) -> Iterator[str]:
    """Name those with under half the usual number of trials.

    They are not excluded, since another program's table does not say how many trials were planned.
    """
    lengths_by_group: dict[tuple[str, str], list[int]] = defaultdict(list)
    for person in people:
        lengths_by_group[person.protocol, person.condition].append(len(person.task.items))
    usual = {group: statistics.median_high(lengths) for group, lengths in lengths_by_group.items()}
    short = [
        person.id
        for person in people
        if person.min_trials is None and 2 * len(person.task.items) < usual[person.protocol, person.condition]
    ]
    if short:
        yield caution(
            f"Under half as many trials as is usual in their group were done by {listed(short)}. They count "
            "in group results, unless --min-trials N leaves them out."
        )


def notes_on_exclusions(people: Sequence[Participant]) -> Iterator[str]:
    """Yield notes that name everybody who is excluded from group results, with the reasons."""
    ids_by_reason: dict[str, list[str]] = defaultdict(list)
    for person in people:
        if person.excluded:
            ids_by_reason[explain_reasons(person.excluded)].append(quoted(person.id))
    for reason, ids in ids_by_reason.items():
        if len(ids) > _MAX_SEPARATE_NOTES:
            yield omission(
                f"{len(ids)} people are excluded from group results: {reason}. They are {', '.join(ids)}."
            )
        else:
            for person_id in ids:
                yield omission(f"{person_id} is excluded from group results: {reason}.")
    if any(UNFINISHED in person.excluded for person in people):
        yield omission("To count unfinished sessions that have at least N trials, add --min-trials N.")


def describe_unequal_losses(factor: str, kept: Iterable[object], lost: Iterable[object]) -> str:
    """Return a sentence with the numbers that a factor's levels lost, or "" if they lost equal shares.

    `kept` and `lost` have the level of each person who is analysed, and of each who is left out.
    """
    kept_counts, lost_counts = Counter(kept), Counter(lost)
    if len({Fraction(lost_counts[level], count) for level, count in kept_counts.items()}) < 2:
        return ""
    counts = [
        f"{lost_counts[level]:,} of {lost_counts[level] + kept_counts[level]:,} in {quoted(level)}"
        for level in sorted(kept_counts, key=str)
    ]
    return f"The levels of {factor} lost unequal shares of their people: {', '.join(counts)}."


def notes_on_unnamed_conditions(people: Sequence[Participant]) -> Iterator[str]:
    """Yield a note if a trials table has no conditions, and some further column divides people into groups.

    Other software has other names for the conditions, and without them everybody is analysed together.
    """
    if any(person.session or person.condition for person in people):
        return
    columns = sorted({column for person in people for column in person.trial_column_names})
    if candidates := [column for column in columns if _divides_people(column, people)]:
        yield (
            "The table has no column condition, so everybody is one group. If one of these columns holds the "
            f"conditions, rename it or name it with --between: {', '.join(candidates)}."
        )


def _divides_people(column: str, people: Sequence[Participant]) -> bool:
    """Return whether each person has one value in a column, and there are several that people share."""
    head_counts: Counter[str] = Counter()
    for person in people:
        texts = {trial.columns[column].text for trial in person.history if column in trial.columns}
        if len(texts) > 1:
            return False
        head_counts.update(texts)
    return len(head_counts) > 1 and min(head_counts.values()) > 1


def notes_on_repeated_people(people: Sequence[Participant], panel_ids: Mapping[str, str]) -> list[str]:
    """Return a caution for each panel's ID that has done one protocol in several hosts' folders."""
    pseudonyms = defaultdict(list)
    for person in people:
        if person.session and person.id in panel_ids:
            pseudonyms[person.session.protocol.name, panel_ids[person.id].casefold()].append(person.id)
    return [
        caution(f"{listed(names)} have the same ID at the panel, so one person counts {len(names)} times.")
        for names in pseudonyms.values()
        if len(names) > 1
    ]
