"""Whether a group's choices refute the weights that its models of a weighted sum were given.

People who weigh the cues more steeply than the model does side with take-the-best on some items. A toolbox
takes that for a share of take-the-best, and the more so the further apart a condition's validities are.
"""

import math
from collections.abc import Collection, Mapping, Sequence

import numpy as np
from scipy.special import logsumexp

from cuesearch_modeling.data.participant import Participant, Task, Trial
from cuesearch_modeling.models.fit import GUESSING_GAMMA, NotApplicableError
from cuesearch_modeling.models.toolbox import ToolMixture
from cuesearch_modeling.models.tools import require_applicable
from cuesearch_modeling.results.frames import ResultRow
from cuesearch_shared.errors import quoted
from cuesearch_shared.notes import caution
from cuesearch_shared.protocol.schema import Weights
from cuesearch_shared.strategies.built_in import TAKE_THE_BEST, WEIGHTED_ADDITIVE
from cuesearch_shared.strategies.cue_arrays import Array
from cuesearch_shared.strategies.strategy import Strategy
from cuesearch_shared.strategies.unobserved_search import plausible_choices

CAUTION_COLUMN, WRONG_WEIGHTS = "caution", "wrong weights"  # mark a row that rests on refuted weights

_FROM_VALIDITIES = (Weights.VALIDITY, Weights.CHANCE_CORRECTED, Weights.LOG_ODDS)
_DECISIVE_ODDS = 100  # by the scale of Jeffreys (1961)
_TOOLBOX = ToolMixture(("ttb", "wadd"))
# The uniform priors are integrated by the midpoint rule. The first two shares are the single strategies.
_MIDPOINTS = (np.arange(40) + 0.5) / 40
_SHARES = np.array([0, 1, *_MIDPOINTS])
_ACCURACIES = GUESSING_GAMMA + (1 - GUESSING_GAMMA) * _MIDPOINTS

type BetterWeights = Mapping[str, Weights]  # for each group that refutes its weights, those that fit best


def has_weighted_sum(model: str) -> bool:
    """Return whether a model explains the choices alone, and has the weighted sum among its strategies."""
    return model == "search-and-stop" or "wadd" in model.split("+")


def better_weights(groups: Mapping[str, Sequence[Participant]], models: Collection[str]) -> BetterWeights:
    """Return the weights that explain a group's choices decisively better, for each group that has such."""
    if not any(map(has_weighted_sum, models)):
        return {}
    return {name: weights for name, people in groups.items() if (weights := _better_for(people))}


def weights_cautions(better: BetterWeights) -> list[str]:
    """Return a note on each group for which there are better weights."""
    return [
        caution(
            f"In {quoted(group)}, --weights {weights.value} explains the choices far better. With the wrong "
            "weights, people who weigh all cues can seem to use another strategy. So do not report the "
            f"results that are marked {quoted(WRONG_WEIGHTS)}."
        )
        for group, weights in better.items()
    ]


def caution_column(better: BetterWeights, model: str, *groups: str) -> ResultRow:
    """Return the mark for a row about these groups, or nothing if it does not rest on refuted weights.

    Every model of the choices alone gets it, since its probability depends on its rivals.
    """
    is_marked = ":" not in model and any(group in better for group in groups)
    return {CAUTION_COLUMN: WRONG_WEIGHTS} if is_marked else {}


def with_caution_column(columns: Sequence[str], better: BetterWeights) -> list[str]:
    """Return a table's columns, with the one for the marks if any weights are refuted."""
    return [*columns, CAUTION_COLUMN] if better else [*columns]


def marked_name(name: str, is_marked: bool) -> str:
    """Return the name of a group or a model, with the mark where a figure or a table has no column for it."""
    return f"{name} ({WRONG_WEIGHTS})" if is_marked else name


def _better_for(people: Sequence[Participant]) -> Weights | None:
    stated = {person.task.cues.weighting for person in people}
    if not stated <= set(_FROM_VALIDITIES) or len(stated) != 1:
        return None
    scores = dict.fromkeys(_FROM_VALIDITIES, np.zeros(1))  # for each draw of the validities
    for person in people:
        try:
            require_applicable(person.task, TAKE_THE_BEST)
        except NotApplicableError:
            return None
        for weights, own in _log_evidence(person).items():
            scores[weights] = scores[weights] + own
    # Each kind has as many draws, so their sums compare as their means do.
    evidence = {weights: float(logsumexp(by_draw)) for weights, by_draw in scores.items()}
    best = max(evidence, key=evidence.__getitem__)
    return best if evidence[best] - evidence[stated.pop()] > math.log(_DECISIVE_ODDS) else None


def _log_evidence(person: Participant) -> dict[Weights, Array]:
    """Return that of the person's best model under each kind of weights, for each draw of the validities.

    Unlike the fits, this takes in the items on which counted validities leave the predictions open. Those
    are the close ones, which say most about the weights.
    """
    task = person.task
    trials = [trial for trial in person.trials if trial.choice and not task.is_forced_apart(trial)]
    if not trials:
        return {}
    by_best_cue = _probabilities_of_choices(task, TAKE_THE_BEST, trials)
    return {
        weights: _best_log_evidence(
            by_best_cue,
            _probabilities_of_choices(task.with_weights(weights), WEIGHTED_ADDITIVE, trials),
            task.chance,
        )
        for weights in _FROM_VALIDITIES
    }


def _probabilities_of_choices(task: Task, strategy: Strategy, trials: Sequence[Trial]) -> Array:
    """Return the probability of each choice under a strategy without error, shape (draw, trial)."""
    items = [task.item_index(trial.item) for trial in trials]
    chosen = np.array([trial.choice_index for trial in trials])
    return plausible_choices(task.open_boards, strategy)[:, items, chosen]


def _best_log_evidence(by_best_cue: Array, by_sum: Array, chance: float) -> Array:
    """Return for each draw the highest log evidence among take-the-best, the sum and their toolbox.

    With take-the-best among them, weights gain nothing by merely imitating it.
    """
    pairs = np.stack(np.broadcast_arrays(by_best_cue, by_sum), axis=-1).round(9)  # (draw, trial, strategy)
    distinct, indexes = np.unique(pairs.reshape(-1, 2), axis=0, return_inverse=True)
    counts = np.array([np.bincount(own, minlength=len(distinct)) for own in indexes.reshape(len(pairs), -1)])
    grid = {"beta": _SHARES[:, None], "gamma": _ACCURACIES}
    probabilities = _TOOLBOX.probability(grid, list(distinct.T[:, :, None, None]), chance)
    log_likelihoods = np.tensordot(counts, np.log(probabilities), 1)  # (draw, share, accuracy)
    by_share = logsumexp(log_likelihoods, axis=2, b=1 / len(_ACCURACIES))
    of_toolbox = logsumexp(by_share[:, 2:], axis=1, b=1 / len(_MIDPOINTS))
    return np.asarray(np.maximum(by_share[:, :2].max(axis=1), of_toolbox))
