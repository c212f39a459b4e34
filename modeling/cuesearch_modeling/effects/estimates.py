"""What any analysis of effects returns: an estimate of each contrast, and of the outcome at each level."""

import math
from dataclasses import dataclass, replace
from enum import Enum

import numpy as np

from cuesearch_modeling.effects.t_tests import ALPHA, TTest
from cuesearch_modeling.effects.terms import Contrast
from cuesearch_modeling.effects.variables import DesignPoint
from cuesearch_modeling.groups.timeouts import BoundedDraws
from cuesearch_modeling.inference.sampling import marginal_from_draws
from cuesearch_shared.strategies.cue_arrays import Array
from cuesearch_shared.wire.classification import ParameterEstimate


class MissingData(Enum):
    """What an interval may be widened for. A value is the words for it in a sentence."""

    TIMEOUTS = "timeouts"
    GAPS = "missing trials"
    EXCLUSIONS = "unequal exclusions"


@dataclass(frozen=True, eq=False)
class EffectEstimate:
    """The estimate of one contrast in one outcome.

    Attributes:
        outcome: the name of a measure or of a model's parameter.
        effect: the size with its 95% interval, or None if the data cannot tell. The ends of the interval
            are NaN where people's scores have no spread.
        p_value: a two-sided p value, or twice the posterior probability of the other sign.
        scale: the scale of the effect, such as "probit", or "" if it is in the outcome's units.
        draws: the posterior draws, with shape (chain, draw), if it comes from sampling. They take timeouts
            to have nothing to do with strategy, which the interval and the probabilities do not.
        probability_above_0: the posterior probability, if it comes from sampling.
        test: the t-test, if it comes from one. With a widened interval, it tests the possible value that is
            nearest to 0.
        allows_for: what the interval and p value allow for. For a model, timeouts are not listed.
        explained_by: the one of those that could explain an effect which the data would otherwise show.
        cap: the time in seconds at which all times were capped, if they were.
        confounds: words for what differs between the compared trials, and changes the measure by itself. With
            any, the effect does not show that people changed.
    """

    outcome: str
    contrast: Contrast
    effect: ParameterEstimate | None
    p_value: float = 1.0
    scale: str = ""
    draws: Array | None = None
    probability_above_0: float = math.nan
    test: TTest | None = None
    allows_for: tuple[MissingData, ...] = ()
    explained_by: MissingData | None = None
    cap: float | None = None
    confounds: tuple[str, ...] = ()

    @classmethod
    def from_draws(
        cls,
        outcome: str,
        contrast: Contrast,
        scale: str,
        draws: Array,
        bounds: BoundedDraws,
        by_trimming: BoundedDraws | None,
    ) -> "EffectEstimate":
        """Return the estimate from posterior draws, with an interval that covers their `bounds`.

        `by_trimming` is how much further unequal exclusions move those, if there are any.
        """
        widest = bounds.moved(by_trimming) if by_trimming else bounds
        above_0 = widest.probability_above_0()
        effect, p_value = _estimate(draws, bounds, widest), 2 * min(above_0, 1 - above_0)
        allows_for = (MissingData.EXCLUSIONS,) if by_trimming else ()
        return cls(outcome, contrast, effect, p_value, scale, draws, above_0, allows_for=allows_for)

    @classmethod
    def from_t_test(cls, outcome: str, contrast: Contrast, test: TTest) -> "EffectEstimate":
        """Return the estimate from a t-test. With too few people for the test, the data cannot tell.

        Where everybody has the same difference there is no t, so the p value is that of the sign test.
        """
        if math.isnan(test.df):  # too few people
            return cls(outcome, contrast, None, test=test)
        effect = test.estimate_with_interval()
        p_value = float(test.p)
        if math.isnan(p_value):
            chance_of_all_same_sign = 2 * 0.5**test.people
            p_value = chance_of_all_same_sign if effect.mean != 0 else 1.0
        return cls(outcome, contrast, effect, p_value, test=test)

    def widened(self, lowest: TTest, highest: TTest, missing: MissingData) -> "EffectEstimate":
        """Return the estimate with an interval that covers the effect's lowest and highest possible value.

        The size stays as it is if it lies between those, and otherwise becomes the nearer one. Where only
        one of the two tests has any spread, its standard error serves for both.
        """
        assert self.effect is not None
        lowest, highest = (
            test if test.standard_error > 0 else replace(test, standard_error=other.standard_error)
            for test, other in ((lowest, highest), (highest, lowest))
        )
        size, nearest_to_0 = (
            min(max(value, lowest.estimate.item()), highest.estimate.item())
            for value in (self.effect.mean, 0.0)
        )
        test = replace(lowest if nearest_to_0 > 0 else highest, estimate=np.asarray(nearest_to_0))
        p_value = EffectEstimate.from_t_test(self.outcome, self.contrast, test).p_value
        is_explained = self.p_value < ALPHA <= p_value
        return replace(
            self,
            effect=ParameterEstimate(size, float(lowest.interval[0]), float(highest.interval[1])),
            p_value=p_value,
            test=test,
            allows_for=(*self.allows_for, missing),
            explained_by=missing if is_explained else self.explained_by,
        )

    @property
    def confound_list(self) -> str:
        """The `confounds` as one phrase, or "" without any."""
        return " and ".join(filter(None, [", ".join(self.confounds[:-1]), *self.confounds[-1:]]))

    @property
    def has_interval(self) -> bool:
        return self.effect is not None and not math.isnan(self.effect.low)


@dataclass(frozen=True, eq=False)
class LevelEstimate:
    """The estimate of one outcome at some values of the variables.

    Attributes:
        outcome: the name of a measure or of a model's parameter.
        value: the mean over people or the median person's value, with its 95% interval. It is None if the
            data cannot tell.
        label: the name that results give the point, if any, such as "pressure[high]:age[+1 SD]".
        draws, test: as in `EffectEstimate`.
    """

    outcome: str
    point: DesignPoint
    value: ParameterEstimate | None
    label: str = ""
    draws: Array | None = None
    test: TTest | None = None

    @classmethod
    def from_draws(
        cls, outcome: str, point: DesignPoint, label: str, draws: Array, bounds: BoundedDraws
    ) -> "LevelEstimate":
        """Return the estimate from posterior draws, with an interval that covers their `bounds`."""
        return cls(outcome, point, _estimate(draws, bounds, bounds), label, draws)


def _estimate(draws: Array, bounds: BoundedDraws, widest: BoundedDraws) -> ParameterEstimate:
    """Return an estimate with the range that `bounds` leave open, and an interval that covers `widest`."""
    lowest, highest = (marginal_from_draws(bound).estimate() for bound in widest)
    return bounds.estimate(marginal_from_draws(draws).mean, lowest.low, highest.high)
