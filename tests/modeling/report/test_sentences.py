"""Sentences on effects say what the numbers allow, and no more."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from cuesearch_modeling.effects.estimates import EffectEstimate
from cuesearch_modeling.effects.terms import Contrast
from cuesearch_modeling.effects.variables import Variable
from cuesearch_modeling.report.prose.outcomes import parameter_outcome
from cuesearch_modeling.report.prose.sentences import EvidenceStrength, effect_sentence, evidence_strength
from cuesearch_modeling.report.prose.summaries import TermSummary
from cuesearch_shared.wire.classification import ParameterEstimate

SHARE = "the share of trials decided by one reason"
AGE = Variable("age", within=False)


def estimate(variable, level, z):
    effect = ParameterEstimate(z / 10, (z - 1.96) / 10, (z + 1.96) / 10)
    return EffectEstimate(
        "phi_a",
        Contrast((variable,), (level,), (variable.reference if level else "",)),
        effect,
        2 * stats.norm.sf(abs(z)),
    )


def block_summary(*zs):
    levels = tuple(str(block) for block in range(1, len(zs) + 2))
    block = Variable("block", within=True, levels=levels)
    means = {(level,): ParameterEstimate(int(level) / 10, 0, 1) for level in levels}
    estimates = [estimate(block, level, z) for level, z in zip(levels[1:], zs, strict=True)]
    return TermSummary("all", (block,), parameter_outcome("stop:mixed", "phi_a"), "probit", estimates, means)


@pytest.mark.parametrize(
    ("z", "comparison_count", "start"),
    [
        (2.2, 1, f"{SHARE} was higher in block 2 than in block 1: 20% against 10%"),
        (2.2, 10, f"{SHARE} may have been higher"),
        (-3.0, 10, f"{SHARE} was lower"),
        (1.9, 1, "these data cannot tell whether"),
    ],
)
def test_the_same_effect_is_claimed_alone_and_hedged_among_many(z, comparison_count, start):
    assert effect_sentence(block_summary(z), comparison_count).startswith(start.capitalize())


def test_of_reports_with_30_null_effects_about_one_in_twenty_states_any():
    reports = np.random.default_rng(0).normal(size=(200, 30))
    found = [{evidence_strength(estimate(AGE, "", z), 30) for z in report} for report in reports]
    assert np.mean([EvidenceStrength.CLEAR in each for each in found]) < 0.08
    assert np.mean([EvidenceStrength.POSSIBLE in each for each in found]) > 0.6


def test_many_levels_are_grouped_and_the_numbers_are_the_last_level_s_and_not_the_largest():
    assert effect_sentence(block_summary(0.5, 2.1, 9, 5, 4), 5) == (
        f"Compared with block 1, {SHARE} was higher for blocks 4 to 6, and may have been higher for block 3. "
        "For block 2 these data cannot tell. For block 6 it was 60% against 10% for the median person "
        "(effect 0.40 on the probit scale, 95% interval 0.20 to 0.60)."
    )


def test_a_difference_that_is_not_that_of_the_means_says_what_it_is_adjusted_for():
    summary = replace(block_summary(3), scale="", adjusted_for=["age"])
    assert effect_sentence(summary, 1).startswith("Adjusted for age, ")
    assert "20% against 10% before that adjustment (adjusted difference 30.0 percent" in effect_sentence(
        summary, 1
    )


def test_an_interval_that_barely_excludes_0_shows_it():
    assert "interval 0.001 to 0.393" in effect_sentence(block_summary(1.97), 1)


def test_a_slope_is_for_a_standard_deviation_and_an_unidentified_one_has_no_number():
    outcome = parameter_outcome("ttb+wadd", "beta")
    words = effect_sentence(
        TermSummary("all", (AGE,), outcome, "probit", [estimate(AGE, "", -4)], {}, sd=12.34), 1
    )
    assert "was lower where age was higher: for each standard deviation of age (12.3), −0.40" in words
    words = effect_sentence(
        TermSummary(
            "all",
            (AGE,),
            outcome,
            "probit",
            [EffectEstimate("beta", Contrast((AGE,), ("",), ("",)), None)],
            {},
        ),
        1,
    )
    assert (
        words
        == "These data say nothing about how the share of trials decided by take-the-best goes with age."
    )
