"""What a protocol would pay for the points that its strategies can expect."""

from collections.abc import Iterator, Mapping
from decimal import Decimal

import numpy as np
import pandas as pd

from cuesearch_shared.pay import Prospect, as_money, exact, money, pay_for
from cuesearch_shared.protocol import Pay, Protocol
from cuesearch_shared.standard_texts import has_points
from cuesearch_shared.texts import Texts


def earnings_table(protocol: Protocol, prospects: Mapping[str, Prospect]) -> pd.DataFrame:
    points = [f"{each.points:z.1f}" for each in prospects.values()]
    table = pd.DataFrame({"strategy": list(prospects), "points": points})
    if pay := protocol.pay:
        table["pay"] = [money(mean_pay(each, pay), pay.currency, Texts()) for each in prospects.values()]
    return table


def mean_pay(prospect: Prospect, rules: Pay) -> Decimal:
    """Bounds and rounding act on each session, so this is not the pay for the mean points.

    The sessions' own luck is taken out along the line through them, which is exact where pay is linear.
    """
    points = np.array(prospect.sessions)
    amounts = np.array([pay_for(_tidied(each), rules) for each in prospect.sessions], dtype=float)
    luck = points - points.mean()
    slope = luck @ amounts / (luck @ luck) if np.ptp(amounts) else 0.0
    mean = float(amounts.mean() + slope * (prospect.points - points.mean()))
    return as_money(round(_tidied(mean), 2), rules)


def pay_warnings(protocol: Protocol, prospects: Mapping[str, Prospect]) -> Iterator[str]:
    pay = protocol.pay
    if pay is None:
        return
    amounts = {mean_pay(each, pay) for each in prospects.values()}
    points = {_tidied(each.points) for each in prospects.values()}
    if pay.per_point and not has_points(protocol):
        yield "per_point has no effect, because there are no points. Set a reward."
    elif pay.per_point and len(amounts) == 1 and len(points) > 1:
        yield "Every strategy is paid the same. Check per_point, round_up_to, minimum and maximum."
    elif not pay.per_point and (pay.drawn_trials or amounts == {0}):
        yield "[pay] has no per_point, so points are worth nothing."
    if pay.drawn_trials and pay.drawn_trials >= protocol.main_trials:
        yield f"drawn_trials draws all {protocol.main_trials} trials of a session."
    if pay.per_point and not pay.drawn_trials and protocol.steering.stop_when_sure:
        yield "Whoever stop_when_sure stops early has fewer trials to earn in. drawn_trials evens that out."


def _tidied(points: float) -> Decimal:
    """Without the noise of a sum, which rounding up would turn into a coin."""
    return exact(round(points, 7))
