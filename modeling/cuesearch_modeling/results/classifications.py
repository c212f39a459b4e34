"""Classifications as rows: each participant's last one, or one for every trial."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence

import pandas as pd
from msgspec.structs import asdict

from cuesearch_modeling.classify.classifier import trial_by_trial
from cuesearch_modeling.data.participant import Participant, Task
from cuesearch_modeling.data.process_measures import mean_payne_index
from cuesearch_modeling.data.study import Study
from cuesearch_modeling.results.classified import classify_people
from cuesearch_modeling.results.frames import (
    Progress,
    ResultRow,
    estimate_columns,
    grouping_columns,
    identity_columns,
    results_frame,
    weights_note,
)
from cuesearch_modeling.results.parameter_words import parameter_meaning
from cuesearch_modeling.results.refuted_guessing import check_guessing
from cuesearch_shared.notes import caution, omission, prefix_note
from cuesearch_shared.protocol.labels import (
    CANNOT_TELL,
    MIXTURE,
    NO_TRIALS,
    NONE_OF_THESE,
    SWITCHED,
    UNDECIDED,
)
from cuesearch_shared.strategies.built_in import strategies_by_name, verdict_words
from cuesearch_shared.strategies.strategy import label_column_name
from cuesearch_shared.wire.classification import Classification, LabelPosterior, SwitchSide
from cuesearch_shared.wire.headline import latest_trial_headline, same_as_note, strategy_headline

REPLAY_BY_ROW_NOTE = (
    "The order of the trials is not known, so this replay follows the table's rows. It shows how the "
    "evidence adds up, and not what anyone did first or later."
)
_LAST_COLUMNS = ("flags", "flag_details", "notes", "weights", "condition", "kind", "protocol", "excluded")
# These join any number of names or sentences, so they are "" where there is none.
_LIST_COLUMNS = (
    "same_as",
    "evidence",
    "choices_only_same_as",
    "switch_from_same_as",
    "switch_to_same_as",
    "cannot_tell",
    "flags",
    "flag_details",
    "notes",
)


def classification_frame(study: Study, progress: Progress = iter) -> pd.DataFrame:
    """Return a row for each participant, with their classification after all their trials."""
    people = study.participants
    classified_people = classify_people(people, progress)
    checked = check_guessing(
        {person: one.result for person, one in zip(people, classified_people, strict=True)}
    )
    rows = []
    for person, classified in zip(people, classified_people, strict=True):
        payne_index = mean_payne_index(person.trials)
        result = checked.results[person]
        columns = _classification_columns(person, result)
        rows.append(
            {
                **identity_columns(person),
                **(columns if person.trials else _without_prior(columns)),
                "payne_index": math.nan if payne_index is None else payne_index,
                **classified.class_shares,
                **grouping_columns(person),
            }
        )
    notes = [*checked.cautions, *_classification_notes(people, [checked.results[one] for one in people])]
    return results_frame(rows, study, [*notes, weights_note(study, in_classifier=True)], _LAST_COLUMNS)


def replay_frame(study: Study, progress: Progress = iter) -> pd.DataFrame:
    """Return a row for each participant and trial, with the classification as it stood after that trial."""
    rows = [
        {
            "participant": person.id,
            "trial": trial.number,
            **_classification_columns(person, result),
            **grouping_columns(person),
        }
        for person in progress(study.participants)
        for trial, result in zip(person.trials, trial_by_trial(person), strict=True)
    ]
    notes = (
        [] if all(one.task.is_order_known for one in study.participants) else [caution(REPLAY_BY_ROW_NOTE)]
    )
    return results_frame(rows, study, [*notes, weights_note(study, in_classifier=True)], _LAST_COLUMNS)


def _classification_columns(person: Participant, result: Classification) -> ResultRow:
    now = latest_trial_headline(result) if person.task.is_order_known else None
    switch = result.switch
    before, after = switch.sides if switch else (None, None)
    surprises = asdict(result.surprise)
    return {
        "trials": result.trials,
        "strategy": result.strategy.verdict,
        "report_as": str(strategy_headline(result)),
        "most_probable": result.strategy.best,
        "probability": result.strategy.probability,
        "same_as": ";".join(result.same_as),
        "now": now.verdict if now else None,
        "now_report_as": now.title if now else None,
        "now_probability": now.probability if now else None,
        "evidence": ";".join(result.evidence),
        **_verdict_columns("search", result.search),
        **_verdict_columns("stopping", result.stopping),
        **_verdict_columns("choice", result.choice),
        **_verdict_columns("choices_only", result.choices_only),
        "choices_only_same_as": ";".join(result.choices_only_same_as),
        "switch_probability": switch.probability if switch else None,
        "switch_trial": switch.trial if switch else None,
        "switch_trial_sd": switch.trial_sd if switch else None,
        **_verdict_columns("switch_from", before, otherwise=None),
        **_verdict_columns("switch_to", after, otherwise=None),
        "switch_from_same_as": ";".join(result.same_as_by_label.get(before.best, ())) if before else "",
        "switch_to_same_as": ";".join(result.same_as_by_label.get(after.best, ())) if after else "",
        "guessing_log10_bf": result.guessing_log_bayes_factor / math.log(10),
        "accuracy": result.accuracy,
        "blind_share": result.blind_share,
        **estimate_columns(result.estimates),
        **estimate_columns({"curvature": result.curvature} if person.task.has_gambles else {}),
        **{f"surprise_{part}": math.nan if nats is None else nats for part, nats in surprises.items()},
        **_label_columns(person.task, result),
        "cannot_tell": ";".join(_unidentified_names(result)),
        "flags": ";".join(result.flags),
        "flag_details": " ".join(result.flags.values()),
        "notes": " ".join(result.notes),
        "weights": result.weights,
    }


def _without_prior(columns: ResultRow) -> ResultRow:
    """Return the columns of someone who has no trial. Their verdicts and numbers would be the prior's."""
    emptied = {name: "" if name in _LIST_COLUMNS else math.nan for name in columns}
    known = {"trials": 0, "strategy": NO_TRIALS, "report_as": NO_TRIALS, "weights": columns["weights"]}
    return emptied | known


def _verdict_columns(
    name: str, posterior: LabelPosterior | SwitchSide | None, otherwise: str | None = CANNOT_TELL
) -> ResultRow:
    """Return the three columns of a separate verdict, such as that on search. None gives `otherwise`."""
    return {
        name: posterior.verdict if posterior else otherwise,
        f"{name}_most_probable": posterior.best if posterior else None,
        f"{name}_probability": posterior.probability if posterior else None,
    }


def _label_columns(task: Task, result: Classification) -> ResultRow:
    """Return each answer's probability and, once there is a trial, each label's share of the trials.

    One that the design does not allow, or that is in the class of another, has 0.
    """
    answers = _possible_answers(task)
    columns: ResultRow = {}
    for answer in answers:
        columns[f"p_{label_column_name(answer)}"] = result.strategy.probabilities.get(answer, 0.0)
    if result.used:
        for label in answers:
            if label not in (MIXTURE, SWITCHED):
                columns[f"used_{label_column_name(label)}"] = result.used.get(label, 0.0)
    return columns


def _possible_answers(task: Task) -> list[str]:
    """Return the labels, with "mixture" and "switched", in the order of tables and legends."""
    verdicts = verdict_words(task.user_strategies, for_gambles=task.has_gambles)
    answers = [verdict for verdict in verdicts if verdict != UNDECIDED]
    if not (among := task.classifier_options.among):
        return answers
    strategies = strategies_by_name(task.user_strategies)
    kept = {*(strategies[name].label for name in among), NONE_OF_THESE, MIXTURE, SWITCHED}
    return [answer for answer in answers if answer in kept]


def _unidentified_names(result: Classification) -> list[str]:
    return [name for name, estimate in result.estimates.items() if estimate is None]


def _classification_notes(people: Sequence[Participant], results: Sequence[Classification]) -> Iterator[str]:
    """Yield each of the classifications' notes once, with whom it concerns unless that is everybody."""
    people_by_note: dict[str, list[str]] = defaultdict(list)
    with_trials = [(person, result) for person, result in zip(people, results, strict=True) if person.trials]
    for person, result in with_trials:
        for note in _notes_on(result, person.task):
            people_by_note[note].append(person.display_name)
    for note, names in people_by_note.items():
        yield note if len(names) == len(with_trials) else prefix_note(f"{', '.join(names)}: ", note)


def _notes_on(result: Classification, task: Task) -> Iterator[str]:
    """Yield what a reader should know beside one classification."""
    if result.same_as:
        yield caution(same_as_note(result))
    if len(tied := result.strategy.leaders) > 1:
        labels = " and ".join(f"“{label}”" for label in tied)
        yield f"{labels} are equally probable. most_probable has the first in the alphabet."
    yield from result.notes
    if task.validity_changes:
        yield omission("Parameters such as phi_a have no estimate: their models take validities to be fixed.")
        return
    unidentified = _unidentified_names(result)
    for parameter in dict.fromkeys(name.removeprefix("choices_") for name in unidentified):
        meaning = parameter_meaning("", parameter)
        if parameter in unidentified:
            yield omission(f"This design cannot tell {meaning} ({parameter}).")
        else:
            yield omission(f"The choices alone cannot tell {meaning} (choices_{parameter}).")
