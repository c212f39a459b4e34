"""Classifications as rows: each participant's last one, or one for every trial."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence

import pandas as pd
from msgspec.structs import asdict

from cuesearch_modeling.classify.classifier import trial_by_trial
from cuesearch_modeling.data.participant import Participant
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
from cuesearch_shared.protocol.labels import CANNOT_TELL, MIXTURE, SWITCHED, UNDECIDED
from cuesearch_shared.strategies.built_in import verdict_words
from cuesearch_shared.strategies.strategy import label_column_name
from cuesearch_shared.wire.classification import Classification, LabelPosterior

_LAST_COLUMNS = ("flags", "flag_details", "notes", "weights", "condition", "kind", "protocol", "excluded")


def classification_frame(study: Study, progress: Progress = iter) -> pd.DataFrame:
    """Return a row for each participant, with their classification after all their trials."""
    people = study.participants
    classified_people = classify_people(people, progress)
    rows = []
    for person, classified in zip(people, classified_people, strict=True):
        payne_index = mean_payne_index(person.trials)
        rows.append(
            {
                **identity_columns(person),
                **_classification_columns(person, classified.result),
                "payne_index": math.nan if payne_index is None else payne_index,
                **classified.class_shares,
                **grouping_columns(person),
            }
        )
    notes = _classification_notes(people, [classified.result for classified in classified_people])
    return results_frame(rows, study, [*notes, weights_note(study)], _LAST_COLUMNS)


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
    return results_frame(rows, study, [weights_note(study)], _LAST_COLUMNS)


def _classification_columns(person: Participant, result: Classification) -> ResultRow:
    now, switch = result.now, result.switch
    surprises = asdict(result.surprise)
    return {
        "trials": result.trials,
        "strategy": result.strategy.verdict,
        "most_probable": result.strategy.best,
        "probability": result.strategy.probability,
        "now": now.best if now else None,
        "now_probability": now.probability if now else None,
        "evidence": "clicks" if result.from_clicks else "choices",
        **_verdict_columns("search", result.search),
        **_verdict_columns("stopping", result.stopping),
        **_verdict_columns("choice", result.choice),
        **_verdict_columns("choices_only", result.choices_only),
        "switch_probability": switch.probability if switch else None,
        "switch_trial": switch.trial if switch else None,
        "switch_trial_sd": switch.trial_sd if switch else None,
        "switch_from": switch.before if switch else None,
        "switch_to": switch.after if switch else None,
        "guessing_log10_bf": result.guessing_log_bayes_factor / math.log(10),
        "accuracy": result.accuracy,
        "blind_share": result.blind_share,
        **estimate_columns(result.estimates),
        **{f"surprise_{part}": math.nan if nats is None else nats for part, nats in surprises.items()},
        **_label_columns(person, result),
        "cannot_tell": ";".join(_unidentified_names(result)),
        "flags": ";".join(result.flags),
        "flag_details": " ".join(result.flags.values()),
        "notes": " ".join(result.notes),
        "weights": result.weights,
    }


def _verdict_columns(name: str, posterior: LabelPosterior | None) -> ResultRow:
    """Return the three columns of a separate verdict, such as that on search. None is "cannot tell"."""
    return {
        name: posterior.verdict if posterior else CANNOT_TELL,
        f"{name}_most_probable": posterior.best if posterior else None,
        f"{name}_probability": posterior.probability if posterior else None,
    }


def _label_columns(person: Participant, result: Classification) -> ResultRow:
    """Return each label's probability of governing and, where that is known, its share of the trials."""
    verdicts = verdict_words(person.task.user_strategies)
    labels = [label for label in verdicts if label not in (SWITCHED, UNDECIDED)]
    columns: ResultRow = {}
    for label in labels:
        columns[f"p_{label_column_name(label)}"] = result.strategy.probabilities.get(label, 0.0)
    if result.used:
        for label in labels:
            if label != MIXTURE:
                columns[f"used_{label_column_name(label)}"] = result.used.get(label, 0.0)
    return columns


def _unidentified_names(result: Classification) -> list[str]:
    return [name for name, estimate in result.estimates.items() if estimate is None]


def _classification_notes(people: Sequence[Participant], results: Sequence[Classification]) -> Iterator[str]:
    """Yield each of the classifications' notes once, with whom it concerns unless that is everybody."""
    people_by_note: dict[str, list[str]] = defaultdict(list)
    for person, result in zip(people, results, strict=True):
        notes = list(result.notes)
        if unidentified := _unidentified_names(result):
            notes.append(f"This design cannot tell {', '.join(unidentified)}.")
        for note in notes:
            people_by_note[note].append(person.display_name)
    for note, names in people_by_note.items():
        yield note if len(names) == len(people) else f"{', '.join(names)}: {note}"
