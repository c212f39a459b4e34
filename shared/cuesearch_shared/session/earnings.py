"""What a session has earned in money.

Sums are decimal and exact: in binary, three costs of 0.1 come to a hair over 0.3, and rounding up would
turn the hair into a coin.
"""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import ROUND_HALF_UP, Decimal, localcontext

from cuesearch_shared.protocol.number_format import leading_currency, with_unit
from cuesearch_shared.protocol.schema import Pay
from cuesearch_shared.protocol.texts import Texts
from cuesearch_shared.session.session_state import Session
from cuesearch_shared.session.trial_state import TrialState

EXACT_DIGITS = 1_000  # enough for any product of the numbers that a protocol can hold


@dataclass(frozen=True)
class Earnings:
    """What a session has earned, in points and in money.

    Attributes:
        points: the points that count: the starting points, plus those of the drawn trials or else of all.
        pay: None where the protocol has no `[pay]`. Until it is final, it is what stopping now would pay.
        drawn_trials: the numbers of the trials that were drawn to count. It is empty where all count.
            Training trials are never drawn.
        is_final: whether the session has ended and cannot be resumed.
    """

    points: Decimal
    pay: Decimal | None
    currency: str
    drawn_trials: tuple[int, ...]
    is_final: bool

    def formatted_pay(self, text: Texts | None = None) -> str:
        """Return the pay as `format_money` writes it, or "" if there is none."""
        return "" if self.pay is None else format_money(self.pay, self.currency, text)


@dataclass(frozen=True)
class ExpectedPoints:
    """The points that someone can expect: their mean, and the totals of many simulated sessions."""

    mean: float
    session_totals: Sequence[float]


def session_earnings(session: Session, rules: Pay | None = None) -> Earnings:
    """Return the earnings of a session of any kind and ending, under `rules` or else its protocol's."""
    rules = rules or session.protocol.pay
    counted_trials = session.trials
    drawn_numbers: tuple[int, ...] = ()
    if rules and rules.drawn_trials:
        candidates = [trial for trial in session.trials if not trial.block.training]
        counted_trials = _draw_trials(candidates, rules.drawn_trials, session.started.seed)
        drawn_numbers = tuple(trial.number for trial in counted_trials)
    with localcontext(prec=EXACT_DIGITS):
        points = _normalized(_starting_points(session) + sum(map(_exact_points, counted_trials)))
    pay = pay_for_points(points, rules) if rules else None
    # In a lab, someone who does not consent has still come, and the base pays for that.
    if rules and session.started.online and session.lacks_consent:
        points, pay = Decimal(0), with_money_decimals(Decimal(0), rules)
    return Earnings(
        points=points,
        pay=pay,
        currency=rules.currency if rules else "",
        drawn_trials=drawn_numbers,
        is_final=session.ended is not None and not session.ended.ending.is_resumable,
    )


def pay_for_points(points: Decimal, rules: Pay) -> Decimal:
    """Return base + per_point × points, rounded up and then held between the minimum and the maximum."""
    with localcontext(prec=EXACT_DIGITS):
        amount = exact_decimal(rules.base) + exact_decimal(rules.per_point) * points
        step = exact_decimal(rules.round_up_to)
        if step:
            steps, remainder = divmod(amount, step)
            if remainder > 0:
                steps += 1
            amount = steps * step
        amount = max(exact_decimal(rules.minimum), amount)
        if rules.maximum is not None:
            amount = min(amount, exact_decimal(rules.maximum))
        return with_money_decimals(amount, rules)


def round_to_cent(amount: Decimal) -> Decimal:
    """Return an average of money with two decimals. Half a cent is rounded up."""
    with localcontext(prec=EXACT_DIGITS):
        return amount.quantize(Decimal("0.01"), ROUND_HALF_UP)


def with_money_decimals(amount: Decimal, rules: Pay) -> Decimal:
    """Return the same number with two decimals or more, or with none where pay comes in whole units."""
    with localcontext(prec=EXACT_DIGITS):
        in_whole_units = rules.round_up_to >= 1 and amount % 1 == 0
        return _normalized(amount) + Decimal("0" if in_whole_units else "0.00")


def format_money(amount: Decimal, currency: str, text: Texts | None = None) -> str:
    """Return an amount as a protocol's `text` writes money or, for researchers, as "£7.50" or "7.50 EUR"."""
    if text is None:
        text = Texts() if leading_currency(currency).isalpha() else Texts(money="{currency}{amount}")
    digits = f"{amount:f}".replace(".", text.decimal_mark)
    return with_unit(digits, currency, text)


def exact_decimal(number: float) -> Decimal:
    """Return the number as it was typed, and not the binary fraction nearest to it."""
    return Decimal(repr(number))


def _normalized(number: Decimal) -> Decimal:
    """Return the number without trailing zeros, an exponent or a minus before zero."""
    return number.normalize() + 0  # adding zero turns 1E+2 into 100, and -0 into 0


def _starting_points(session: Session) -> Decimal:
    """Return the starting points, which someone has once they have read the instructions or begun a trial.

    Sessions of the releases numbered 0.1.0 had them from the start, and may have been paid for them.
    """
    has_begun = session.has_read_instructions or session.latest_trial is not None
    if has_begun or session.started.software.get("cuesearch") == "0.1.0":
        return exact_decimal(session.protocol.board.starting_points)
    return Decimal(0)


def _exact_points(trial: TrialState) -> Decimal:
    """Return `trial.points` without binary rounding."""
    block_cost = exact_decimal(trial.block.rules.cue_cost)
    costs = [block_cost + exact_decimal(trial.cue_specific_cost(opening.cue)) for opening in trial.openings]
    return exact_decimal(trial.outcome_points) - sum(costs)


def _draw_trials(trials: Sequence[TrialState], count: int, seed: int) -> list[TrialState]:
    """Return `count` of the trials, drawn by the seed, in the order in which they were played.

    Those with the lowest hashes are drawn. Unlike `random`, that gives the same in any version of Python.
    """

    def trial_hash(trial: TrialState) -> bytes:
        return hashlib.sha256(f"{seed} pay {trial.number}".encode()).digest()

    drawn = sorted(trials, key=trial_hash)[:count]
    return sorted(drawn, key=lambda trial: trial.number)
