"""Cues that speak for the wrong option, most likely because their `direction` was forgotten."""

import math
from collections import defaultdict
from collections.abc import Sequence
from statistics import NormalDist, fmean

from cuesearch_shared.errors import quoted
from cuesearch_shared.loading.cue_tables.cue_table import CueTable, cue_statistics
from cuesearch_shared.protocol.schema import OPTIONS, Cue, Item
from cuesearch_shared.warnings import warn

_FALSE_ALARM_RATE = 0.025  # for all the cues of a table together, if they are pure noise


def warn_of_reversed_cues(table: CueTable, items: Sequence[Item], scope: str = "") -> None:
    """Name the cues that the items contradict beyond chance, and those with a stated validity below 0.5.

    `whose` tells the note which items these are, as in " in condition 'slow'".
    """
    threshold = NormalDist().inv_cdf(_FALSE_ALARM_RATE / len(table.stated))
    for index, stated in enumerate(table.stated):
        cue = stated.cue
        counted, _ = cue_statistics(cue, index, items)
        if counted is not None and counted < 0.5 and _z_score(cue, index, items) < threshold:
            found = f"a counted validity of {counted:.2f}{scope}"
        elif cue.validity is not None and round(cue.validity, 2) < 0.5:
            if counted is not None and round(counted, 2) == round(cue.validity, 2):
                continue  # it was counted from these items, as in an export
            found = f"a stated validity of {cue.validity:.2f}"
        else:
            continue
        warn(
            f"The cue {quoted(cue.name)} points the wrong way: it has {found}. If "
            f"{'more' if cue.lower_is_better else 'less'} is better, set its direction to "
            f"{'higher' if cue.lower_is_better else 'lower'} in {table.reader.table.path.name}."
        )


def _z_score(cue: Cue, index: int, items: Sequence[Item]) -> float:
    """How far the cue favours the right options, in standard errors from a random choice of right options.

    An option's score is the number of others that it beats on the cue, less the number that beat it. The
    same options count once, however often and in whatever places they were shown. With two options this is
    the sign test, in its normal approximation.
    """
    right_scores: dict[object, list[int]] = defaultdict(list)
    variances: dict[object, float] = {}
    for item in items:
        if item.correct:
            values, options = item.values(index), tuple(sorted(item.options))
            scores = [sum(cue.favours(own, other) for other in values) for own in values]
            right_scores[options].append(scores[OPTIONS.index(item.correct)])
            variances[options] = fmean(score**2 for score in scores)
    return sum(map(fmean, right_scores.values())) / math.sqrt(sum(variances.values()))
