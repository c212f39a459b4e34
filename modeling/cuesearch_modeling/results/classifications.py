"""Classifications as rows: each participant's last one, or one for every trial."""

import math
from collections import defaultdict
from collections.abc import Iterable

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
from cuesearch_shared.strategies.built_in import verdict_words
from cuesearch_shared.strategies.strategy import label_column_name
from cuesearch_shared.wire.classification import (
    CANNOT_TELL,
    MIXTURE,
    SWITCHED,
    UNDECIDED,
    Classification,
    LabelPosterior,
)

_LAST = ("flags", "flag_details", "notes", "weights", "condition", "kind", "protocol", "excluded")


def classification_frame(study: Study, progress: Progress = iter) -> pd.DataFrame:
    rows, results = [], []
    for person, found in zip(study.participants, classify_people(study.participants, progress), strict=True):
        results.append((person, found.result))
        payne_index = mean_payne_index(person.trials)
        process = {"payne_index": math.nan if payne_index is None else payne_index}
        rows.append(
            {
                **identity_columns(person),
                **_columns(person, found.result),
                **process,
                **found.class_shares,
                **grouping_columns(person),
            }
        )
    return results_frame(rows, study, [*_notes(results), weights_note(study)], _LAST)


def replay_frame(study: Study, progress: Progress = iter) -> pd.DataFrame:
    rows = [
        {
            "participant": person.id,
            "trial": trial.number,
            **_columns(person, result),
            **grouping_columns(person),
        }
        for person in progress(study.participants)
        for trial, result in zip(person.trials, trial_by_trial(person), strict=True)
    ]
    return results_frame(rows, study, [weights_note(study)], _LAST)


def _columns(person: Participant, result: Classification) -> ResultRow:
    switch = result.switch
    labels = [
        label for label in verdict_words(person.task.user_strategies) if label not in (SWITCHED, UNDECIDED)
    ]
    probabilities, used = result.strategy.probabilities, result.used
    return {
        "trials": result.trials,
        "strategy": result.strategy.verdict,
        "most_probable": result.strategy.best,
        "probability": result.strategy.probability,
        "now": result.now and result.now.best,
        "now_probability": result.now and result.now.probability,
        "evidence": "clicks" if result.from_clicks else "choices",
        **_answer("search", result.search),
        **_answer("stopping", result.stopping),
        **_answer("choice", result.choice),
        **_answer("choices_only", result.choices_only),
        "switch_probability": switch and switch.probability,
        "switch_trial": switch and switch.trial,
        "switch_trial_sd": switch and switch.trial_sd,
        "switch_from": switch and switch.before,
        "switch_to": switch and switch.after,
        "guessing_log10_bf": result.guessing_log_bayes_factor / math.log(10),
        "accuracy": result.accuracy,
        "blind_share": result.blind_share,
        **estimate_columns(result.estimates),
        **{
            f"surprise_{part}": math.nan if nats is None else nats
            for part, nats in asdict(result.surprise).items()
        },
        **{f"p_{label_column_name(label)}": probabilities.get(label, 0.0) for label in labels},
        **{
            f"used_{label_column_name(label)}": used.get(label, 0.0)
            for label in labels
            if used and label != MIXTURE
        },
        "cannot_tell": ";".join(name for name, estimate in result.estimates.items() if estimate is None),
        "flags": ";".join(result.flags),
        "flag_details": " ".join(result.flags.values()),
        "notes": " ".join(result.notes),
        "weights": result.weights,
    }


def _answer(question: str, answer: LabelPosterior | None) -> ResultRow:
    return {
        question: answer.verdict if answer else CANNOT_TELL,
        f"{question}_most_probable": answer and answer.best,
        f"{question}_probability": answer and answer.probability,
    }


def _notes(results: list[tuple[Participant, Classification]]) -> Iterable[str]:
    concerned: dict[str, list[str]] = defaultdict(list)
    for person, result in results:
        untold = [name for name, estimate in result.estimates.items() if estimate is None]
        for note in result.notes:
            concerned[note].append(person.display_name)
        if untold:
            concerned[f"This design cannot tell {', '.join(untold)}."].append(person.display_name)
    for note, ids in concerned.items():
        yield note if len(ids) == len(results) else f"{', '.join(ids)}: {note}"
