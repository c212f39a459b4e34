"""The table of each trial's latent class under Search and Stop, or under Search Only."""

import numpy as np
import pandas as pd

from cuesearch_modeling.data.study import Study
from cuesearch_modeling.models.fit import NotApplicableError
from cuesearch_modeling.results.class_shares import (
    LATENT_CLASSES,
    class_probabilities,
    default_mixture_name,
    unidentified_share_parameters,
)
from cuesearch_modeling.results.frames import (
    Progress,
    ResultRow,
    identity_columns,
    model_notes,
    results_frame,
)
from cuesearch_modeling.results.unidentified import unidentified_shares
from cuesearch_modeling.results.weights_check import better_weights, caution_column, weights_cautions
from cuesearch_shared.errors import CuesearchError


def trial_classes_frame(
    study: Study, model: str | None = None, gamma: float | None = None, progress: Progress = iter
) -> pd.DataFrame:
    """Return a row for each trial, with each latent class's probability, or NaN if the design cannot tell."""
    rows: list[ResultRow] = []
    models = {person: model or default_mixture_name(person.task) for person in study.participants}
    better, groups = better_weights(study.groups(), set(models.values())), study.group_names
    for person in progress([person for person in study.participants if person.trials]):
        model_name = models[person]
        try:
            probabilities = class_probabilities(person, model, gamma)
        except NotApplicableError as reason:
            raise CuesearchError(f"{model_name} has no classes for {person.id}: {reason}.") from reason
        unknown = unidentified_shares(unidentified_share_parameters(person.task, model))
        probabilities[:, [f"share_{name}" in unknown for name in LATENT_CLASSES]] = np.nan
        for trial, by_class in zip(person.trials, probabilities.tolist(), strict=True):
            rows.append(
                {
                    **identity_columns(person),
                    "trial": trial.number,
                    "item": trial.item.name,
                    "in_shares": trial.is_informative,
                    **{f"p_{name}": value for name, value in zip(LATENT_CLASSES, by_class, strict=True)},
                    "model": model_name,
                    **caution_column(better, model_name, groups[person]),
                }
            )
    return results_frame(rows, study, [*weights_cautions(better), *model_notes(study)])
