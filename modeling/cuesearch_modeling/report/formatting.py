"""How the report writes numbers, names and lists."""

import math
from collections.abc import Mapping, Sequence

from cuesearch_modeling.results.bounded_estimate import quote
from cuesearch_shared.wire.classification import ParameterEstimate
from cuesearch_shared.wire.headline import rounded_probability

MISSING_MARK = "–"  # stands in a table for a value that does not exist


def format_decimal(value: float | None, places: int = 2) -> str:
    """Return a number with a typographic minus sign, or a dash for None and NaN."""
    if value is None or math.isnan(value):
        return MISSING_MARK
    return f"{value:z.{places}f}".replace("-", "−").replace("inf", "∞")


def format_percentage(share: float | None) -> str:
    """Return a share in percent without the sign: 0.253 gives "25.3"."""
    return format_decimal(None if share is None else 100 * share, 1)


def format_share(share: float) -> str:
    """Return a share as a whole percentage: 0.253 gives "25%"."""
    return f"{share:.0%}"


def format_probability(value: float | None) -> str:
    """Return a probability to three places, but never as 0 or 1, which no posterior probability really is."""
    if value is None:
        return MISSING_MARK
    if value > 0.999:
        return "> 0.999"
    if value < 0.001:
        return "< 0.001"
    return format_decimal(rounded_probability(value, 3), 3)


def format_estimate(estimate: ParameterEstimate, places: int = 2) -> str:
    """Return an estimate as "0.50 [0.25, 0.75]", or a range as "0.40 to 0.60 [0.25, 0.75]"."""
    words = quote(estimate, lambda value: format_decimal(value, places))
    if math.isnan(estimate.low):
        return words
    return f"{words} [{format_decimal(estimate.low, places)}, {format_decimal(estimate.high, places)}]"


def format_count(count: int, noun: str) -> str:
    """Return a count with its noun, such as "1 trial" or "1,200 trials"."""
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def join_words(words: Sequence[str], conjunction: str = "and") -> str:
    """Return words as a sentence lists them: "a, b and c"."""
    if not words:
        return ""
    leading, last = ", ".join(words[:-1]), words[-1]
    if leading and last:
        return f"{leading} {conjunction} {last}"
    return leading or last


def capitalized(words: str) -> str:
    """Return words with a capital first letter. Unlike `str.capitalize`, this leaves the others alone."""
    return words[:1].upper() + words[1:]


def in_quotes(name: str) -> str:
    """Return a name in quotation marks, unless it is a whole number.

    Unquoted, a level called none or all would read as that word.
    """
    return name if name.isdecimal() else f"“{name}”"


def name_groups(groups: Sequence[str]) -> str:
    """Return words such as "the groups “a” and “b”". A group without a name is called “all”."""
    noun = "groups" if len(groups) > 1 else "group"
    return f"the {noun} {join_words([in_quotes(group or 'all') for group in groups])}"


def collapse_number_runs(levels: Sequence[str]) -> list[str]:
    """Return the levels, with three or more consecutive whole numbers as one entry, such as "2 to 7"."""
    runs: list[list[str]] = []
    for level in levels:
        previous = runs[-1][-1] if runs else ""
        if previous.isdecimal() and level == str(int(previous) + 1):
            runs[-1].append(level)
        else:
            runs.append([level])
    collapsed = []
    for run in runs:
        if len(run) >= 3:
            collapsed.append(f"{run[0]} to {run[-1]}")
        else:
            collapsed.extend(run)
    return collapsed


def not_drawn_note(names_by_reason: Mapping[str, Sequence[str]]) -> str:
    """Return the sentences that say who is missing from a figure, and why, to append to the figure's note.

    Each begins with a space. The result is empty if nobody is missing.
    """
    return "".join(
        f" Not drawn: {join_words(names)}. {reason}" for reason, names in names_by_reason.items() if names
    )


def format_range(counts: Sequence[int]) -> str:
    """Return words such as "12 to 20", or "12" if all counts are equal."""
    fewest, most = min(counts), max(counts)
    return f"{fewest:,}" if fewest == most else f"{fewest:,} to {most:,}"
