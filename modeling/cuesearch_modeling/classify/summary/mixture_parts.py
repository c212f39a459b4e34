"""The sentence on what a mixture consists of. As with a verdict, a part is named only if it is decisive."""

from collections.abc import Mapping

from cuesearch_shared.protocol.labels import DECISIVE
from cuesearch_shared.wire.headline import brief_probability, largest_first
from cuesearch_shared.wire.label_titles import SameAs, quoted_title

_MAX_CANDIDATES = 3


def describe_mixture(in_mixture: Mapping[str, float], used: Mapping[str, float], same_as: SameAs) -> str:
    """Return a sentence with the parts that are sure, and with the candidates for any other.

    `in_mixture` has each label's probability of being one of the two parts, and `used` its expected share of
    the trials. A candidate's expected share is no size that the part could have, so it is not given.
    """
    sure = [label for label in largest_first(used) if in_mixture[label] >= DECISIVE]
    parts = " and ".join(f"{quoted_title(label, same_as)} ({used[label]:.0%})" for label in sure)
    if len(sure) == 2:
        return f"The mixture is mostly {parts}."
    candidates = [label for label in largest_first(in_mixture) if label not in sure][:_MAX_CANDIDATES]
    likeliest = ", ".join(
        f"{quoted_title(label, same_as)} (probability {brief_probability(in_mixture[label])})"
        for label in candidates
        if label == candidates[0] or in_mixture[label] >= 1 - DECISIVE
    )
    if sure:
        return (
            f"One part of the mixture is {parts}. These trials cannot tell the other. Likeliest: {likeliest}."
        )
    return f"These trials cannot tell the parts of the mixture. Likeliest: {likeliest}."
