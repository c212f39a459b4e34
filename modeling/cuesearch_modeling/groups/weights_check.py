"""Whether a group's choices refute the weights that its models of a weighted sum were given.

People who weigh the cues more steeply than the model does side with take-the-best on some items. A toolbox
takes that for a share of take-the-best, and the more so the further apart a condition's validities are.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

from cuesearch_modeling.data.participant import Participant
from cuesearch_modeling.models.catalog import ModelOptions, fit_model
from cuesearch_modeling.models.fit import NotApplicableError
from cuesearch_shared.errors import quoted
from cuesearch_shared.notes import caution
from cuesearch_shared.protocol.schema import Weights

_FROM_VALIDITIES = (Weights.VALIDITY, Weights.CHANCE_CORRECTED, Weights.LOG_ODDS)
# Each person gets the best of these, so that weights gain nothing by merely imitating take-the-best.
_MODELS = ("ttb", "wadd", "ttb+wadd")
_DECISIVE_ODDS = 100  # by the scale of Jeffreys (1961)


def has_weighted_sum(model: str) -> bool:
    """Return whether a model explains the choices alone, and has the weighted sum among its strategies."""
    return model == "search-and-stop" or "wadd" in model.split("+")


def better_weights(groups: Mapping[str, Sequence[Participant]], models: Sequence[str]) -> dict[str, Weights]:
    """Return the weights that explain a group's choices decisively better, for each group that has such."""
    if not any(map(has_weighted_sum, models)):
        return {}
    return {name: weights for name, people in groups.items() if (weights := _better_for(people))}


def weights_cautions(better: Mapping[str, Weights]) -> list[str]:
    """Return a note on each group for which there are better weights."""
    return [
        caution(
            f"In {quoted(group)}, --weights {weights.value} explains the choices far better. With the wrong "
            "weights, people who weigh all cues can seem to use another strategy."
        )
        for group, weights in better.items()
    ]


def _better_for(people: Sequence[Participant]) -> Weights | None:
    stated = {person.task.cues.weighting for person in people}
    if not stated <= set(_FROM_VALIDITIES) or len(stated) != 1:
        return None
    try:
        by_person = [_best_log_evidence(person) for person in people]
    except NotApplicableError:
        return None
    scores = {weights: sum(own[weights] for own in by_person) for weights in _FROM_VALIDITIES}
    best = max(scores, key=scores.__getitem__)
    return best if scores[best] - scores[stated.pop()] > math.log(_DECISIVE_ODDS) else None


def _best_log_evidence(person: Participant) -> dict[Weights, float]:
    """Return that of the person's best model under each kind of weights, on the trials that all can fit."""
    tasks = {weights: person.task.with_weights(weights) for weights in _FROM_VALIDITIES}
    trials = [trial for trial in person.trials if all(task.can_fit_choice(trial) for task in tasks.values())]
    versions = {weights: replace(person.with_trials(trials), task=task) for weights, task in tasks.items()}
    return {
        weights: max(fit_model(model, version, ModelOptions()).posterior().log_evidence for model in _MODELS)
        for weights, version in versions.items()
    }
