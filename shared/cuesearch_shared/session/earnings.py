"""What a session has earned in money.

Sums are decimal and exact: in binary, three costs of 0.1 come to a hair over 0.3, and rounding up would
turn the hair into a coin.
"""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal, localcontext

from cuesearch_shared.protocol.schema import Pay
from cuesearch_shared.protocol.texts import Texts
from cuesearch_shared.session.session_state import Session
from cuesearch_shared.session.trial_state import TrialState

EXACT_DIGITS = 1_000  # enough for any product of the numbers that a protocol can hold


@dataclass(frozen=True)
class Earnings:
    """`points` are those that count: the starting points, and the `drawn` trials' or else all trials'.

    `pay` is None where the protocol has no `[pay]`. Until it `is_final`, it is what stopping now would pay.
    """

    points: Decimal
    pay: Decimal | None
    currency: str
    drawn_trials: tuple[int, ...]  # the trials' numbers
    is_final: bool

    def formatted_pay(self, text: Texts | None = None) -> str:
        """Such as "7.50 EUR", with the decimal mark of `text`."""
        return "" if self.pay is None else format_money(self.pay, self.currency, text or Texts())


@dataclass(frozen=True)
class ExpectedPoints:
    """The `points` that someone can expect, and those of many `sessions` as luck might have them."""

    mean: float
    session_totals: Sequence[float]


def session_earnings(session: Session, rules: Pay | None = None) -> Earnings:
    """For a session of any kind and ending, by its own protocol unless other `rules` are given."""
    rules = rules or session.protocol.pay
    trials = list(session.trials)
    if rules and rules.drawn_trials:
        trials = _drawn(trials, rules.drawn_trials, session.started.seed)
    with localcontext(prec=EXACT_DIGITS):
        points = _tidy(exact_decimal(session.protocol.board.starting_points) + sum(map(_points, trials)))
    return Earnings(
        points=points,
        pay=pay_for_points(points, rules) if rules else None,
        currency=rules.currency if rules else "",
        drawn_trials=tuple(trial.number for trial in trials) if rules and rules.drawn_trials else (),
        is_final=session.ended is not None and not session.ended.ending.is_resumable,
    )


def pay_for_points(points: Decimal, rules: Pay) -> Decimal:
    """Base + per_point × points, rounded up, and then held between the bounds."""
    with localcontext(prec=EXACT_DIGITS):
        amount, step = (
            exact_decimal(rules.base) + exact_decimal(rules.per_point) * points,
            exact_decimal(rules.round_up_to),
        )
        if step:
            steps, rest = divmod(amount, step)
            amount = (steps + (rest > 0)) * step
        amount = max(exact_decimal(rules.minimum), amount)
        if rules.maximum is not None:
            amount = min(amount, exact_decimal(rules.maximum))
        return with_money_decimals(amount, rules)


def with_money_decimals(amount: Decimal, rules: Pay) -> Decimal:
    """The same number with two decimals or more, or with none where pay comes in whole units."""
    with localcontext(prec=EXACT_DIGITS):
        in_whole_units = rules.round_up_to >= 1 and amount % 1 == 0
        return _tidy(amount) + Decimal("0" if in_whole_units else "0.00")


def format_money(amount: Decimal, currency: str, text: Texts) -> str:
    return f"{f'{amount:f}'.replace('.', text.decimal_mark)} {currency}".rstrip()


def exact_decimal(number: float) -> Decimal:
    """The number as it was typed."""
    return Decimal(repr(number))


def _tidy(number: Decimal) -> Decimal:
    """Without trailing zeros, an exponent or a minus before zero."""
    return number.normalize() + 0


def _points(trial: TrialState) -> Decimal:
    rules = trial.block.rules
    outcome = {True: rules.reward, False: -rules.penalty, None: 0.0}[trial.is_correct]
    costs = (
        exact_decimal(rules.cue_cost) + exact_decimal(trial.cue_specific_cost(opening.cue))
        for opening in trial.openings
    )
    return exact_decimal(outcome) - sum(costs)


def _drawn(trials: Sequence[TrialState], count: int, seed: int) -> list[TrialState]:
    """The finished trials with the lowest tickets. A hash gives the same ones in any version of Python."""

    def ticket(trial: TrialState) -> bytes:
        return hashlib.sha256(f"{seed} pay {trial.number}".encode()).digest()

    return sorted(sorted(trials, key=ticket)[:count], key=lambda trial: trial.number)
