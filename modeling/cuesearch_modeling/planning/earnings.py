"""What a protocol would pay for the points that its strategies can expect."""

import math
from collections.abc import Iterator, Mapping
from decimal import Decimal

import numpy as np
import pandas as pd

from cuesearch_shared.protocol.schema import Pay, Protocol, Reveal
from cuesearch_shared.protocol.standard_texts import has_points
from cuesearch_shared.protocol.texts import Texts
from cuesearch_shared.session.earnings import (
    ExpectedPoints,
    exact_decimal,
    format_money,
    pay_for_points,
    with_money_decimals,
)


def earnings_table(protocol: Protocol, prospects: Mapping[str, ExpectedPoints]) -> pd.DataFrame:
    points = [f"{each.mean:z.1f}" for each in prospects.values()]
    table = pd.DataFrame({"strategy": list(prospects), "points": points})
    if pay := protocol.pay:
        table["pay"] = [
            format_money(mean_pay(each, pay), pay.currency, Texts()) for each in prospects.values()
        ]
    return table


def mean_pay(prospect: ExpectedPoints, rules: Pay) -> Decimal:
    """Bounds and rounding act on each session, so this is not the pay for the mean points.

    The sessions' own luck is taken out along the line through them, which is exact where pay is linear.
    """
    points = np.array(prospect.session_totals)
    amounts = np.array(
        [pay_for_points(_tidied(each), rules) for each in prospect.session_totals], dtype=float
    )
    luck = points - points.mean()
    slope = luck @ amounts / (luck @ luck) if np.ptp(amounts) else 0.0
    mean = float(amounts.mean() + slope * (prospect.mean - points.mean()))
    return with_money_decimals(round(_tidied(mean), 2), rules)


def pay_warnings(protocol: Protocol, prospects: Mapping[str, ExpectedPoints]) -> Iterator[str]:
    pay = protocol.pay
    if pay is None:
        return
    if not has_points(protocol):
        yield from _without_points(protocol, pay)
        return
    amounts = {mean_pay(each, pay) for each in prospects.values()}
    points = {_tidied(each.mean) for each in prospects.values()}
    if pay.per_point and len(amounts) == 1 and len(points) > 1:
        yield (
            "Every strategy is paid the same. Check per_point, round_up_to, minimum and maximum, and "
            "starting_points if the points fall below 0."
        )
    elif not pay.per_point and (pay.drawn_trials or amounts == {0}):
        yield "[pay] has no per_point, so points are worth nothing."
    if pay.drawn_trials and pay.drawn_trials >= protocol.main_trial_count:
        yield f"drawn_trials draws all {protocol.main_trial_count} trials of a session."
    fewest = protocol.steering.minimum_trials
    if pay.per_point and protocol.steering.stop_when_sure and (pay.drawn_trials or math.inf) > fewest:
        yield (
            "Whoever stop_when_sure stops early has fewer trials to earn in. To even that out, set "
            f"drawn_trials to {fewest} or less."
        )


def _without_points(protocol: Protocol, pay: Pay) -> Iterator[str]:
    """The warning for a task in which nobody wins or loses points. A reward needs right answers."""
    unused = [key for key in ("per_point", "drawn_trials") if getattr(pay, key)]
    amount = pay_for_points(Decimal(0), pay)
    if amount and not unused:
        return
    flat_fee = [f"remove {key}" for key in unused] + ([] if amount else ["set base"])
    advice = f"For a flat fee, {' and '.join(flat_fee)} under [pay]."
    and_per_point = "" if pay.per_point else ", and per_point under [pay]"
    if all(item.correct for block in protocol.blocks for item in block.items):
        advice += f" To pay for right choices, set reward under [task]{and_per_point}."
    elif protocol.board.reveal is not Reveal.OPEN:
        advice += f" To make search cost money, set starting_points and cue_cost under [task]{and_per_point}."
    yield f"There are no points, so everybody is paid {format_money(amount, pay.currency, Texts())}. {advice}"


def _tidied(points: float) -> Decimal:
    """Without the noise of a sum, which rounding up would turn into a coin."""
    return exact_decimal(round(points, 7))
