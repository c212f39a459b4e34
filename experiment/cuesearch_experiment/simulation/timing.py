"""How long a simulated person takes on an open board, and how sure they feel on any board.

Someone who searches until they have a reason is slower and less sure the more cues that takes. Someone who
adds up a fixed set of cues is faster and surer the further the best sum leads. The times of a guesser have
nothing to do with the items.

The sizes of the times were measured on 52 people of Heck, Hilbig and Moshagen (2017), and the spread of the
ratings on the 40 of Lee and Cummins (2004). docs/design/recovery.md says which sizes are assumed.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from random import Random
from typing import NamedTuple

import numpy as np

from cuesearch_shared.protocol.schema import ROUNDING_TOLERANCE
from cuesearch_shared.strategies.board_states import BoardStates
from cuesearch_shared.strategies.cue_arrays import Array, IndexArray
from cuesearch_shared.strategies.rules import choose, gambles, stop
from cuesearch_shared.strategies.rules.rule import Rule, default_rule
from cuesearch_shared.strategies.strategy import Strategy

# The median person takes so many seconds to look at so many cues, on this trial.
_MEDIAN_SECONDS, _MEDIAN_CUES, _MEDIAN_TRIAL = 1.7, 4, 60
_PRACTICE_SLOPE = -0.31  # of the log of the seconds, on the log of the trial's number
# How people differ, as standard deviations: in the log of their seconds, in their practice slope, and in the
# logs of the factors that multiply `Timing`'s noise and its slopes.
_LEVEL_SD, _PRACTICE_SLOPE_SD, _LOG_NOISE_FACTOR_SD, _LOG_SLOPE_FACTOR_SD = 0.26, 0.1, 0.19, 0.3

# Confidence is a position on the scale, from 0 to 1.
_MEAN_CONFIDENCE = 0.6
_CONFIDENCE_SD = 0.16  # both between people, and between one person's trials
_CONFIDENCE_PER_LOG_SECONDS = -0.5  # how it follows the time that an item adds

_STOPS_AT_A_FIXED_SET = (stop.NEVER, stop.AT_A_COUNT, stop.AT_A_COUNT_OF_CELLS)
# What each choice rule that adds up cues compares, shape (moment, option).
_SUMS: dict[Rule, Callable[[BoardStates], Array | IndexArray]] = {
    choose.BY_WEIGHTED_SUM: lambda states: states.finite_relative_sums,
    gambles.BY_EXPECTED_UTILITY: lambda states: gambles.expected_utilities(states, np.ones(1), np.ones(1))[0],
    choose.BY_MAJORITY: lambda states: states.votes,
    choose.BY_EQUAL_WEIGHTS: lambda states: states.normalized_values.sum(axis=2),
}


@dataclass(frozen=True)
class Timing:
    """How the median person's times depend on the items. The unit is the natural log of the seconds.

    Attributes:
        per_cue: the rise for each cue that is looked at.
        per_lead_sd: the fall for each standard deviation of a sum's lead.
        noise_sd: the standard deviation from trial to trial.
    """

    per_cue: float = 0.1
    per_lead_sd: float = 0.2
    noise_sd: float = 0.49


class TrialEffort(NamedTuple):
    """What a trial asks of a strategy.

    Attributes:
        fixed_cues: the number of cues that it looks at, if that is the same on every item.
        searched_cues: the number of cues that it looks at, if that depends on what it finds.
        lead: how far the best sum of the fixed cues leads, in standard deviations from the items' mean lead.
    """

    fixed_cues: float = 0.0
    searched_cues: float = 0.0
    lead: float = 0.0


def trial_effort(strategy: Strategy, seen: BoardStates, all_boards: BoardStates) -> TrialEffort:
    """Return what a trial asked of a strategy.

    `seen` is the one moment at which its search ended, and `all_boards` has the session's items.
    """
    choice_rule = default_rule(strategy.choice_rules)
    if choice_rule is choose.BY_A_COIN:
        return TrialEffort()
    n_cues = float(seen.is_open.mean()) * len(seen.cues)  # a cell counts as its share of a cue
    if default_rule(strategy.stop_rules) not in _STOPS_AT_A_FIXED_SET:
        return TrialEffort(searched_cues=n_cues)
    if choice_rule not in _SUMS:
        return TrialEffort(fixed_cues=n_cues)
    seen_alike = replace(all_boards, click_numbers=seen.click_numbers.repeat(len(all_boards.values), axis=0))
    (lead,), all_leads = _leads(_SUMS[choice_rule](seen)), _leads(_SUMS[choice_rule](seen_alike))
    if all_leads.std() < ROUNDING_TOLERANCE:
        return TrialEffort(fixed_cues=n_cues)
    return TrialEffort(fixed_cues=n_cues, lead=float((lead - all_leads.mean()) / all_leads.std()))


def _leads(sums: Array | IndexArray) -> Array:
    """Return the best sum minus the second best, at each moment."""
    return np.asarray(np.ptp(np.sort(sums)[:, -2:], axis=1), dtype=float)


class PersonalTiming:
    """One simulated person's times and confidence. Their own level, spread and slopes come from `rng`."""

    def __init__(self, timing: Timing, rng: Random) -> None:
        self._median_seconds = _MEDIAN_SECONDS * rng.lognormvariate(0, _LEVEL_SD)
        self._practice_slope = rng.normalvariate(_PRACTICE_SLOPE, _PRACTICE_SLOPE_SD)
        self._noise_sd = timing.noise_sd * rng.lognormvariate(0, _LOG_NOISE_FACTOR_SD)
        slope_factor = rng.lognormvariate(0, _LOG_SLOPE_FACTOR_SD)
        self._per_cue = timing.per_cue * slope_factor
        self._per_lead_sd = timing.per_lead_sd * slope_factor
        self._mean_confidence = rng.normalvariate(_MEAN_CONFIDENCE, _CONFIDENCE_SD)

    def usual_seconds(self, trial_number: int) -> float:
        """Return their median time on a trial, whatever its item. Practice trials count in the number."""
        return self._median_seconds * math.pow(trial_number / _MEDIAN_TRIAL, self._practice_slope)

    def draw_seconds(self, trial_number: int, effort: TrialEffort, rng: Random) -> float:
        """Return the time that they take on an open board when they are not hurried."""
        added_log_seconds = self._per_cue * (effort.fixed_cues - _MEDIAN_CUES) + self._difficulty(effort)
        return self.usual_seconds(trial_number) * rng.lognormvariate(added_log_seconds, self._noise_sd)

    def draw_confidence(self, effort: TrialEffort, n_levels: int, rng: Random) -> int:
        """Return their rating, from 1 to `n_levels`."""
        mean = self._mean_confidence + _CONFIDENCE_PER_LOG_SECONDS * self._difficulty(effort)
        level = math.ceil(n_levels * rng.normalvariate(mean, _CONFIDENCE_SD))
        return min(max(level, 1), n_levels)

    def _difficulty(self, effort: TrialEffort) -> float:
        """Return the part of the log of the seconds that depends on the item."""
        return self._per_cue * effort.searched_cues - self._per_lead_sd * effort.lead
