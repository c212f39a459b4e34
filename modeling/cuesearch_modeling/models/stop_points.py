"""A trial as the stopping models of `fit` see it."""

from dataclasses import dataclass

import numpy as np

from cuesearch_modeling.data.participant import Task, Trial, decisions_of


@dataclass(frozen=True)
class StopPoint:
    """`evidence` is the size of the weighted sum over the open cues, as a share of the total weight."""

    depth: int
    discriminated: bool
    evidence: float
    stopped: bool


@dataclass(frozen=True)
class Search:
    """`first_agrees` and `sum_agrees` are the probabilities that the first discriminating cue in click
    order, and the weighted sum of the open cues, make the choice that was made. Both are ½ after a timeout.
    """

    points: tuple[StopPoint, ...]
    chose: bool
    first_agrees: float
    sum_agrees: float


def search_of(task: Task, trial: Trial) -> Search:
    decisions = decisions_of(task, trial)
    view, choice = decisions.view, decisions.choice
    found, leads = view.discriminated.tolist(), view.lead.tolist()
    points = tuple(
        StopPoint(depth, found[depth], leads[depth], stopped)
        for depth, stopped in zip(decisions.stop_points.tolist(), decisions.stopped.tolist(), strict=True)
    )
    if choice is None:
        return Search(points, False, 0.5, 0.5)
    leaders = view.sums[-1] == 0
    return Search(points, True, float(view.by_first_reason[-1, choice]), leaders[choice] / np.sum(leaders))
