import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

from cuesearch import domains
from cuesearch_shared.errors import CuesearchError

MODELS = ["parallel-boundaries", "context-partitioned"]


def above_boundary(model, frame):
    """The appendix's recipe, step by step: standardise, swap x and y of the mirrored items, take y − x."""
    x, y = (stats.zscore(frame[column].to_numpy(), ddof=1) for column in "xy")
    mirrored = y < x if model == "parallel-boundaries" else frame["context"] == "lower"
    return np.where(mirrored, x, y) - np.where(mirrored, y, x)


def simulated(model, rng, items=40, theta=2.0, participant="simulated"):
    x, y = np.tile(rng.uniform(100, 700, (2, items)), 2)
    frame = pd.DataFrame(
        {"participant": participant, "x": x, "y": y, "context": np.repeat(["upper", "lower"], items)}
    )
    says_a = rng.random(2 * items) < special.expit(theta * (above_boundary(model, frame) - 0.93))
    return frame.assign(response=np.where(says_a, "A", "B"))


@pytest.mark.parametrize(("items", "theta"), [(5, 2), (40, 0), (40, 2), (40, 100), (120, 15)])
def test_evidence_and_means_equal_a_fine_grid(items, theta):
    frame = simulated(MODELS[0], np.random.default_rng(items), items, theta)
    result = domains.categorization(frame).set_index("model")
    middles = (np.arange(400) + 0.5) / 400
    # Cells that narrow toward 0, where the model that did not make the data has its mass.
    alphas, thetas = 3 * middles[:, None] ** 2, 20 * middles**3
    for model in MODELS:
        log_mass = np.log(2 * middles[:, None] * 3 * middles**2 / 400**2)
        for height, response in zip(above_boundary(model, frame), frame["response"], strict=True):
            log_mass += special.log_expit((1 if response == "A" else -1) * thetas * (height - alphas))
        mass = special.softmax(log_mass)
        assert result.loc[model, "log_evidence"] == pytest.approx(special.logsumexp(log_mass), abs=0.01)
        assert result.loc[model, "alpha"] == pytest.approx((mass * alphas).sum(), abs=0.002)
        assert result.loc[model, "theta"] == pytest.approx((mass * thetas).sum(), abs=0.02)


@pytest.mark.parametrize(("model", "recovered"), [(MODELS[0], 50), (MODELS[1], 50)])
def test_simulated_people_are_recovered(model, recovered):
    rng = np.random.default_rng(1)
    result = domains.categorization(pd.concat(simulated(model, rng, participant=n) for n in range(50)))
    true_model = result.query("model == @model")
    assert (true_model["probability"] > 0.5).sum() == recovered
    assert ((true_model["alpha_low"] < 0.93) & (true_model["alpha_high"] > 0.93)).mean() >= 0.9


def test_a_context_must_say_which_boundary_it_went_with():
    frame = simulated(MODELS[0], np.random.default_rng(0)).replace({"upper": "red"})
    with pytest.raises(CuesearchError, match=r"row 1, column context: 'red'.*upper, lower"):
        domains.categorization(frame)
