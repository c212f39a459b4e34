"""The reasons for excluding someone: short, as the column `excluded` has them, and in plain words."""

import re
from collections.abc import Iterable
from typing import NamedTuple

UNFINISHED = "unfinished session"
MISSED_CRITERION = "missed the criterion"
MARKED_IN_TABLE = "marked in the table"

# Each clause follows "they" or "who".
_CLAUSES_BY_REASON = {
    UNFINISHED: "did not finish the trials",
    MISSED_CRITERION: "did not reach the learning criterion",
    MARKED_IN_TABLE: "had a mark for exclusion in a table",
}
_CLAUSES_BY_KEY = {  # of the protocol's [exclude]
    "min_trials": "finished fewer than {} trials",
    "min_accuracy": "made the right choice on less than {} of the trials",
    "max_blind_share": "chose before seeing a discriminating cue on more than {} of the trials",
    "max_timeout_share": "ran out of time on more than {} of the trials",
    "min_median_seconds": "had a median response time of less than {} s",
    "max_wrong_answers": "answered the comprehension questions wrongly more than {} times",
    "max_focus_losses": "left the study's page during trials more than {} times",
    "max_untimed_share": "had no reliable response time on more than {} of the trials",
}
_SMALL_COUNTS = {
    "fewer than 1 trials": "no trial",
    " more than 0 times": "",
    " more than 1 times": " more than once",
}
_NUMBER = r"\d+(?:\.\d+)?(?:e[+-]\d+)?"
_BROKEN_LIMIT = re.compile(rf"([a-z ]+) ({_NUMBER}) (below|above) ({_NUMBER})")


class BrokenLimit(NamedTuple):
    """The `limit` that a key of `[exclude]` sets, and a person's `value` beyond it."""

    key: str
    value: float
    limit: float

    @property
    def reason(self) -> str:
        """The short reason, such as "trials 3 below 10"."""
        bound, _, quantity = self.key.partition("_")
        side = "below" if bound == "min" else "above"
        return f"{quantity.replace('_', ' ')} {self.value:.4g} {side} {self.limit:g}"


def parse_broken_limit(reason: str) -> BrokenLimit | None:
    """Return the limit that a short reason names, if it names one. An export has only that text."""
    match = _BROKEN_LIMIT.fullmatch(reason)
    if match is None:
        return None
    quantity, value, side, limit = match.groups()
    key = f"{'min' if side == 'below' else 'max'}_{quantity.replace(' ', '_')}"
    return BrokenLimit(key, float(value), float(limit)) if key in _CLAUSES_BY_KEY else None


def limit_clause(key: str, limit: float) -> str:
    """Return what someone did who broke a limit of `[exclude]`, such as "finished fewer than 10 trials"."""
    clause = _CLAUSES_BY_KEY[key].format(_format_value(key, limit))
    for counted, words in _SMALL_COUNTS.items():
        clause = clause.replace(counted, words)
    return clause


def reason_clause(reason: str) -> str | None:
    """Return what everyone with this reason did, or None if the reason is in a researcher's own words."""
    broken = parse_broken_limit(reason)
    return limit_clause(broken.key, broken.limit) if broken else _CLAUSES_BY_REASON.get(reason)


def explain_reasons(reasons: Iterable[str]) -> str:
    """Return words such as "they finished fewer than 10 trials (3)". A researcher's own stay as they are."""
    explanations = []
    for reason in reasons:
        clause, broken = reason_clause(reason), parse_broken_limit(reason)
        measured = f" ({_format_value(broken.key, broken.value)})" if broken else ""
        explanations.append(f"they {clause}{measured}" if clause else reason)
    return "; ".join(explanations)


def _format_value(key: str, value: float) -> str:
    return f"{100 * value:.4g}%" if key.endswith(("_share", "_accuracy")) else f"{value:g}"
