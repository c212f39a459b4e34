"""What a protocol would pay for the points that each strategy can expect, and warnings about its `[pay]`."""

from collections.abc import Iterator, Mapping
from decimal import Decimal

import numpy as np
import pandas as pd

from cuesearch_shared.errors import quoted
from cuesearch_shared.protocol.gambles import outcome_unit, plays_gambles
from cuesearch_shared.protocol.number_format import leading_currency
from cuesearch_shared.protocol.schema import Pay, Protocol
from cuesearch_shared.protocol.standard_texts import has_points
from cuesearch_shared.session.earnings import (
    ExpectedPoints,
    exact_decimal,
    format_money,
    pay_for_points,
    round_to_cent,
    with_money_decimals,
)


def earnings_table(protocol: Protocol, by_strategy: Mapping[str, ExpectedPoints]) -> pd.DataFrame:
    """Return a row for each strategy, with its expected points and, if the protocol pays, its mean pay."""
    points = [f"{expected.mean:z.1f}" for expected in by_strategy.values()]
    table = pd.DataFrame({"strategy": list(by_strategy), "points": points})
    if protocol.pay:
        amounts = [mean_pay(expected, protocol.pay) for expected in by_strategy.values()]
        table["pay"] = [format_money(amount, protocol.pay.currency) for amount in amounts]
    return table


def mean_pay(expected: ExpectedPoints, rules: Pay) -> Decimal:
    """Return the pay that a strategy can expect, to two decimals.

    Bounds and rounding act on each session, so this is the mean over simulated sessions and not the pay for
    the mean points. Those sessions have more or fewer points than expected, by chance, and the regression of
    pay on points corrects for that (a control variate). This is exact where pay is linear in points.
    """
    totals = expected.session_totals
    points = np.array(totals)
    amounts = np.array([pay_for_points(_without_noise(total), rules) for total in totals], dtype=float)
    deviations = points - points.mean()
    pay_varies = np.ptp(amounts) > 0
    slope = deviations @ amounts / (deviations @ deviations) if pay_varies else 0.0
    mean = float(amounts.mean() + slope * (expected.mean - points.mean()))
    return with_money_decimals(round_to_cent(_without_noise(mean)), rules)


def flat_fee(rules: Pay) -> str:
    """Return the amount that is paid where there are no points, with its currency."""
    return format_money(pay_for_points(Decimal(0), rules), rules.currency)


def pay_warnings(protocol: Protocol, by_strategy: Mapping[str, ExpectedPoints]) -> Iterator[str]:
    """Yield warnings about settings of `[pay]` that have no effect, or an unfair one."""
    pay = protocol.pay
    if pay is None:
        return
    if not has_points(protocol):
        yield from _no_points_warning(protocol, pay)
        return
    distinct_amounts = {mean_pay(expected, pay) for expected in by_strategy.values()}
    distinct_points = {_without_noise(expected.mean) for expected in by_strategy.values()}
    if pay.per_point and len(distinct_amounts) == 1 and len(distinct_points) > 1:
        yield (
            "Every strategy is paid the same. Check per_point, round_up_to, minimum and maximum, and "
            "starting_points if the points fall below 0."
        )
    elif not pay.per_point and (pay.drawn_trials or distinct_amounts == {0}):
        yield "[pay] has no per_point, so points are worth nothing."
    yield from _gambles_for_money_warning(protocol, pay)
    drawable_count = sum(block.trial_count for block in protocol.main_blocks if not block.training)
    if pay.drawn_trials and pay.drawn_trials >= drawable_count:
        yield f"drawn_trials draws all {drawable_count} trials of a session."
    for block in protocol.blocks:
        if (
            block.criterion
            and block.rules.reward
            and pay.per_point
            and not (block.training and pay.drawn_trials)
        ):
            yield (
                f"Whoever misses the criterion of {quoted(block.name)} gets more trials to earn in. Set "
                "reward = 0 in that block. The expected pay is for someone who meets it at once."
            )
    fewest_trials = protocol.steering.minimum_trials
    stopping_early_costs_trials = pay.drawn_trials is None or pay.drawn_trials > fewest_trials
    if pay.per_point and protocol.steering.stop_when_sure and stopping_early_costs_trials:
        yield (
            "Whoever stop_when_sure stops early has fewer trials to earn in. To even that out, set "
            f"drawn_trials to {fewest_trials} or less."
        )


def _gambles_for_money_warning(protocol: Protocol, pay: Pay) -> Iterator[str]:
    """Yield a warning if gambles are shown in money, and pay another amount than they show."""
    unit = outcome_unit(protocol.cues)
    if plays_gambles(protocol) and leading_currency(unit) and pay.per_point not in (0, 1):
        yield (
            f"The gambles' outcomes are shown in {unit}, but each 1 {unit} pays {pay.per_point:g}. Set "
            "per_point = 1, give the outcomes the unit points, or tell participants the rate."
        )


def _no_points_warning(protocol: Protocol, pay: Pay) -> Iterator[str]:
    """Yield the warning for a task in which nobody wins or loses points, unless it pays a plain flat fee."""
    unused_keys = [key for key in ("per_point", "drawn_trials") if getattr(pay, key)]
    amount = pay_for_points(Decimal(0), pay)
    steps_to_flat_fee = [f"remove {key}" for key in unused_keys]
    if not amount:
        steps_to_flat_fee.append("set base")
    if not steps_to_flat_fee:
        return
    advice = f"For a flat fee, {' and '.join(steps_to_flat_fee)} under [pay]."
    and_per_point = "" if pay.per_point else ", and per_point under [pay]"
    if all(item.correct for block in protocol.blocks for item in block.items):  # as a reward needs
        advice += f" To pay for right choices, set reward under [task]{and_per_point}."
    elif any(board.reveal.has_boxes for board in protocol.boards):
        advice += f" To make search cost money, set starting_points and cue_cost under [task]{and_per_point}."
    yield f"There are no points, so everybody is paid {flat_fee(pay)}. {advice}"


def _without_noise(number: float) -> Decimal:
    """Return a sum of floats without its rounding noise, which rounding up would turn into a coin."""
    return exact_decimal(round(number, 7))
