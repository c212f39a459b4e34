"""The sentences on who took part: who was analysed, how old they were, and who was left out."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from itertools import product
from statistics import fmean, stdev

from msgspec.structs import asdict

from cuesearch_modeling.data.columns import ColumnValue, ColumnValues
from cuesearch_modeling.data.exclusion_reasons import MISSED_CRITERION, limit_clause, reason_clause
from cuesearch_modeling.data.logs.participants import NonParticipant
from cuesearch_modeling.data.participant import Participant
from cuesearch_modeling.data.quality_checks import is_unfinished
from cuesearch_modeling.data.study import Study
from cuesearch_modeling.data.variables.levels import level_key
from cuesearch_modeling.report.formatting import (
    format_count,
    format_range,
    in_quotes,
    join_words,
)
from cuesearch_shared.session.events import SessionKind

_MAX_CONDITIONS_LISTED = 8
_AGE_COLUMNS = (re.compile("age"), re.compile(r"(.+\.)?(player|participant)\.age"))  # the second is oTree's


def describe_participants(study: Study) -> Iterator[str]:
    """Yield sentences on who was analysed, what task they did, and who was left out.

    Beside real people, pilots and simulations are in none of the numbers.
    """
    primary = study.primary_part()
    yield from _describe_analysed(primary)
    yield from _describe_non_participants(primary.non_participants)
    yield from _describe_losses_by_condition(primary)
    if study.withdrawn_count:
        who = "person" if study.withdrawn_count == 1 else "people"
        yield f"We deleted the data of {study.withdrawn_count:,} further {who} who withdrew."
    if len(primary.participants) < len(study.participants):
        yield f"These numbers do not include {describe_sessions_not_real(study)}."


def describe_sessions_not_real(study: Study) -> str:
    """Return words such as "2 pilot sessions and 1 simulated session", or "" if all sessions are real."""
    counts = Counter(person.kind for person in study.participants if person.kind is not SessionKind.REAL)
    return join_words([format_count(count, f"{kind} session") for kind, count in counts.items()])


def _describe_non_participants(people: Sequence[NonParticipant]) -> Iterator[str]:
    """Yield a sentence with how many did not consent, and how many each question screened out."""
    counts = Counter((person.lost is not None, person.screened_out_by) for person in people)
    clauses: list[str] = []
    for (had_trials, question), count in sorted(counts.items()):
        subject = f"{count:,}" if clauses else f"{count:,} {'person' if count == 1 else 'people'}"
        if question:
            verb = "was" if count == 1 else "were"
            when = "after doing trials" if had_trials else "before the task"
            clauses.append(f"{subject} {verb} screened out {when} by the question {in_quotes(question)}")
        else:
            clauses.append(f"{subject} did not consent")
    if clauses:
        yield f"In addition, {join_words(clauses)}."


def _describe_analysed(study: Study) -> Iterator[str]:
    """Yield sentences on the sample, its task and its exclusions."""
    people = study.included
    if not people:
        yield "Every participant is excluded or has no trial."
        return
    yield _describe_sample(study)
    yield from _describe_ages(people)
    yield from _describe_online_sessions(people)
    trials = format_range([len(person.trials) for person in people])
    options = _format_alternatives({person.task.n_options for person in people})
    cues = _format_alternatives({len(person.task.cues) for person in people})
    subject = "Each" if len(people) > 1 else "That participant"
    noun = "trial" if trials == "1" else "trials"
    yield f"{subject} had {trials} {noun} with {options} options and {cues} cues."
    if any(len(person.trials) < len(person.history) for person in people):
        numbers = [trial.number for person in people for trial in person.trials]
        yield f"Only trials {min(numbers)} to {max(numbers)} were scored."
    yield from _describe_exclusions(study.participants)
    if count := sum(map(_left_after_the_trials, people)):
        yield f"Of those analysed, {count:,} did all trials but not all of the questions that followed."


def _left_after_the_trials(person: Participant) -> bool:
    """Return whether someone did all trials, and not all of the questions or tests that followed."""
    session = person.session
    if session is None or is_unfinished(session):
        return False
    return session.ended is None or session.ended.ending.is_resumable


def _known_ages(people: Sequence[Participant]) -> list[ColumnValue]:
    """Return the age of each person who has one, in their own columns or else in those of their trials."""
    own_columns = [[person.columns] for person in people]
    trial_columns = [[trial.columns for trial in person.all_trials] for person in people]
    for heading, rows_by_person in product(_AGE_COLUMNS, (own_columns, trial_columns)):
        if ages := _ages_under(heading, rows_by_person):
            return ages
    return []


def _ages_under(
    heading: re.Pattern[str], rows_by_person: Sequence[Sequence[ColumnValues]]
) -> list[ColumnValue]:
    """Return each person's one value under such a heading, or nothing if anyone has two.

    A column that varies within a person has the age of something else, such as a used car.
    """
    ages: list[ColumnValue] = []
    for rows in rows_by_person:
        values = [value for row in rows for name, value in row.items() if heading.fullmatch(name)]
        if len({level_key(value) for value in values}) > 1:
            return []
        ages.extend(values[:1])
    return ages


def _describe_ages(people: Sequence[Participant]) -> Iterator[str]:
    """Yield a sentence on the column or the question `age`: its statistics, or else its answers' counts."""
    values = _known_ages(people)
    if not values:
        return
    if any(value.fault for value in values):
        yield "[Some values of `age` cannot be used, such as a code for a missing value. Give the ages here.]"
        return
    ages = [value.number for value in values if value.number is not None]
    if len(ages) < len(values):
        counts = Counter(value.text for value in sorted(values, key=lambda value: value.rank or 0))
        sentence = f"Their ages were {join_words([f'{in_quotes(age)} ({n:,})' for age, n in counts.items()])}"
    elif min(ages) == max(ages):
        sentence = f"Their age was {ages[0]:g}"
    else:
        sentence = (
            f"Their ages ranged from {min(ages):g} to {max(ages):g} (M = {fmean(ages):.1f}, "
            f"SD = {stdev(ages):.1f})"
        )
    unknown = len(people) - len(values)
    yield f"{sentence}; for {unknown:,}, the age is not known." if unknown else f"{sentence}."


def _describe_exclusions(people: Sequence[Participant]) -> Iterator[str]:
    """Yield sentences with the number of people whom each rule excluded, also where that is none."""
    counts = Counter(
        reason_clause(reason) or f"had the reason {in_quotes(reason)}"
        for person in people
        for reason in person.excluded
    )
    if counts:
        excluded = [f"{format_count(count, 'participant')} who {clause}" for clause, count in counts.items()]
        yield f"We excluded {join_words(excluded)}."
        if any(len(person.excluded) > 1 for person in people):
            yield "Some count under more than one of these reasons."
    stated = dict.fromkeys(clause for person in people for clause in _stated_rules(person))
    if unbroken := [f"who {clause}" for clause in stated if clause not in counts]:
        yield f"The rules for exclusion {'also ' * bool(counts)}covered anyone {', or '.join(unbroken)}."
        yield "That applied to nobody."


def _stated_rules(person: Participant) -> Iterator[str]:
    """Yield a clause for each rule for exclusion that a protocol or `--min-trials` has set for someone."""
    limits = asdict(person.session.protocol.exclude) if person.session else {}
    limits["min_trials"] = person.min_trials
    needs_criterion = limits.pop("missed_criterion", False)
    yield from (limit_clause(key, limit) for key, limit in limits.items() if limit is not None)
    if needs_criterion and (clause := reason_clause(MISSED_CRITERION)):
        yield clause


def _describe_losses_by_condition(study: Study) -> Iterator[str]:
    """Yield a sentence with the number of people whom each condition lost, if there are several."""
    sizes = Counter(person.condition for person in study.participants)
    sizes.update(person.condition for person in study.lost)
    lost = sizes - Counter(person.condition for person in study.included)
    if not (lost and all(sizes) and 1 < len(sizes) <= _MAX_CONDITIONS_LISTED):
        return
    counts = [f"{lost[name]:,} of {size:,} in condition {in_quotes(name)}" for name, size in sizes.items()]
    who = "Of those who began"
    if any(person.is_screened_out for person in study.lost):
        who += ", including anyone screened out after doing trials"
    yield f"{who}, we lost {join_words(counts)}."


def _describe_online_sessions(people: Sequence[Participant]) -> Iterator[str]:
    """Yield sentences on those who took part in a browser, and on their trials without a trusted time."""
    online = [person for person in people if _is_set(person.columns, "online")]
    if not online:
        return
    who = "They" if len(online) == len(people) else f"Of these, {len(online):,}"
    yield f"{who} took part online, in their own browser, whose clock timed their responses."
    trials = [trial for person in online for trial in person.trials]
    if any(trial.waited_seconds for trial in trials):
        yield "The time to choose does not include any wait for values from the server."
    if untrusted := sum(_is_set(trial.columns, "untrusted_time") for trial in trials):
        yield (
            f"No response time was kept for {format_count(untrusted, 'trial')} in which that clock "
            "disagreed with the server's."
        )
    if interrupted := sum(_is_set(trial.columns, "interrupted") for trial in trials):
        yield (
            f"No response time was kept for {format_count(interrupted, 'trial')} during which the page was "
            "loaded again or the server was restarted."
        )


def _is_set(columns: ColumnValues, name: str) -> bool:
    return name in columns and columns[name].number == 1


def _describe_sample(study: Study) -> str:
    """Return a sentence with the numbers of people of each kind, and of those who are left out."""
    included = study.included
    kinds = Counter(person.kind.value for person in included)
    analysed = join_words(
        [format_count(count, f"{kind} participant".removeprefix("real ")) for kind, count in kinds.items()]
    )
    others = [person for person in study.participants if person not in included]
    if not others:
        return f"We analysed the data of {analysed}."
    reasons = Counter("excluded" if person.excluded else "without a trial" for person in others)
    left_out = join_words([f"{count:,} {reason}" for reason, count in reasons.items()])
    return f"We analysed the data of {analysed}, leaving out {left_out}."


def _format_alternatives(counts: Collection[int]) -> str:
    """Return words such as "2 or 4"."""
    return join_words([str(count) for count in sorted(counts)], "or")
