"""What a protocol would pay for the points that its strategies can expect."""

from collections.abc import Iterator, Mapping
from decimal import Decimal

import pandas as pd

from cuesearch_shared.pay import exact, money, pay_for
from cuesearch_shared.protocol import Protocol
from cuesearch_shared.standard_texts import has_points
from cuesearch_shared.texts import Texts


def earnings_table(protocol: Protocol, points: Mapping[str, float]) -> pd.DataFrame:
    table = pd.DataFrame({"strategy": list(points), "points": [f"{each:z.1f}" for each in points.values()]})
    if pay := protocol.pay:
        table["pay"] = [money(pay_for(_tidied(each), pay), pay.currency, Texts()) for each in points.values()]
    return table


def pay_warnings(protocol: Protocol, points: Mapping[str, float]) -> Iterator[str]:
    pay = protocol.pay
    if pay is None:
        return
    amounts = {pay_for(_tidied(each), pay) for each in points.values()}
    if pay.per_point and not has_points(protocol):
        yield "per_point has no effect, because there are no points. Set a reward."
    elif pay.per_point and len(amounts) == 1 and len(set(map(_tidied, points.values()))) > 1:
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
