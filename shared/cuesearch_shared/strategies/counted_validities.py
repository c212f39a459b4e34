"""What is known of validities that were counted from a study's items.

Participants may have been told or taught the validities of the environment that the items were drawn from.
Each of those has a uniform prior, and so a beta posterior given the count.
"""

import math
from functools import lru_cache

import numpy as np

from cuesearch_shared.strategies.cue_arrays import Array, CueArrays, Mask

SETTLED = 0.95  # the count settles whatever has at least this posterior probability
_N_DRAWS, _N_PLAUSIBLE = 4000, 100


def plausible_validities(cues: CueArrays) -> Array:
    """Return a seeded sample from the posterior, shape (draw, cue). It is empty unless they were counted."""
    return _posterior_draws(cues)[:_N_PLAUSIBLE]


@lru_cache(maxsize=64)
def _posterior_draws(cues: CueArrays) -> Array:
    if cues.items_counted is None or not cues.ranks_by_validity:
        return np.empty((0, len(cues)))
    by_name = np.argsort(cues.names)  # so that the order of a file's rows has no say
    counts, validity = np.array(cues.items_counted)[by_name], cues.validity[by_name]
    right, wrong = counts * validity, counts * (1 - validity)
    draws = np.random.default_rng(0).beta(right + 1, wrong + 1, (_N_DRAWS, len(cues)))
    return draws[:, by_name.argsort()]


def is_ranking_unsettled(cues: CueArrays) -> bool:
    """Return whether the validities were counted, and leave the order of some two cues open."""
    n_pairs = math.comb(len(cues), 2)
    return len(_posterior_draws(cues)) > 0 and int(settled_precedence(cues).sum()) < n_pairs


@lru_cache(maxsize=1024)
def is_next_cue_settled(cues: CueArrays, open_cues: frozenset[int] = frozenset()) -> bool:
    """Return whether it is settled which of the closed cues is the most valid, as it is if stated."""
    if not is_ranking_unsettled(cues):
        return True
    best, *others = (cue for cue in cues.by_validity if cue not in open_cues)
    return bool(settled_precedence(cues)[best, others].all())


@lru_cache(maxsize=64)
def settled_precedence(cues: CueArrays) -> Mask:
    """Return whether the count settles that the first cue is more valid than the second, shape (cue, cue).

    The probability of error is divided among the pairs, so that it is settled that all of them hold together.
    """
    draws = _posterior_draws(cues)
    is_reversed = draws[:, :, None] <= draws[:, None]  # (draw, cue, cue)
    return np.asarray(is_reversed.mean(axis=0) * math.comb(len(cues), 2) <= 1 - SETTLED)
