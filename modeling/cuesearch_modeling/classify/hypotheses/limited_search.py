"""The labels that a limit on openings makes alike.

Whoever searches until the limit stops them opens the same number of boxes, whatever they had in mind.
"""

from collections.abc import Sequence
from functools import cache
from itertools import permutations, product

import numpy as np

from cuesearch_modeling.classify.hypotheses.overlap import Conduct, can_imitate, least_agreement
from cuesearch_modeling.classify.hypotheses.with_clicks import RuleSettings, StopAndChoice, sample_searches
from cuesearch_shared.protocol.labels import NONE_OF_THESE
from cuesearch_shared.protocol.schema import Stopping
from cuesearch_shared.strategies.board_states import BoardStates
from cuesearch_shared.strategies.cue_arrays import Array
from cuesearch_shared.strategies.decisions import depth_distribution


def confused_by_limit(
    boards: BoardStates, groups: Sequence[StopAndChoice], stopping: Stopping, max_openings: int | None
) -> set[frozenset[str]]:
    """Return the pairs of labels of which one can imitate the other, once every search ends at the limit.

    `groups` have the settings that these boards tell apart without a limit. They are compared in the usual
    order of search.
    """
    if max_openings is None or max_openings >= boards.n_boxes:
        return set()
    searches = sample_searches(boards)[0]
    apply = cache(lambda rule: rule.apply(searches))

    def under_each(settings: RuleSettings) -> Array:
        places = zip(settings.rules, settings.indexes, strict=True)
        return np.array([apply(rule)[index] for rule, index in places])

    def conduct(group: StopAndChoice) -> Conduct:
        ends = depth_distribution(under_each(group.stops), searches, stopping)  # (setting, board, boxes)
        ends[..., max_openings] = ends[..., max_openings:].sum(axis=-1)
        ends[..., max_openings + 1 :] = 0
        return Conduct(
            ends=ends.reshape(len(ends), -1),
            choices=under_each(group.choices),
            stop_prior=group.stops.prior.probabilities,
            choice_prior=group.choices.prior.probabilities,
            choice_settings=group.choices.prior.traits,
            compared_on=len(searches.values),
            cues_are_ranked=boards.cues.are_ranked,
        )

    conducts = [conduct(group) for group in groups]
    labels = [{member.label for member in group.members} - {NONE_OF_THESE} for group in groups]
    threshold = least_agreement(len(boards.values))
    pairs = set()
    for one, other in permutations(range(len(groups)), 2):
        if can_imitate(conducts[one], conducts[other], threshold):
            pairs |= set(map(frozenset, product(labels[one], labels[other])))
    return {pair for pair in pairs if len(pair) == 2}
