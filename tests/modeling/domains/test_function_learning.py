import numpy as np
import pandas as pd
import pytest
from scipy import integrate, stats

from cuesearch import domains


def simulated(model, rng, stimuli=37, noise=10.0, participant="simulated"):
    """Both kinds of people have learned the same U; one takes its two arms for two contexts' lines."""
    stimulus, context = np.tile(np.linspace(0, 36, stimuli), 2), np.repeat(["red", "green"], stimuli)
    lines = np.where(context == "red", 18 - stimulus, stimulus - 18) * 1.8
    response = lines if model == "two-lines" else (stimulus - 18) ** 2 / 10
    response = response + rng.normal(0, noise, 2 * stimuli)
    return pd.DataFrame(
        {"participant": participant, "context": context, "stimulus": stimulus, "response": response}
    )


def test_the_closed_form_equals_integration():
    frame = simulated("quadratic", np.random.default_rng(0), stimuli=5)
    x, y = (stats.zscore(frame[column].to_numpy(), ddof=1) for column in ("stimulus", "response"))
    red = (frame["context"] == "red").to_numpy(float)
    # Another basis for the two lines than the model's own: the g prior must not mind.
    designs = {"two-lines": [x**0, x, red, red * x], "quadratic": [x**0, x, x**2]}
    result = domains.function_learning(frame).set_index("model")
    for model, columns in designs.items():
        design, n = np.transpose(columns), len(y)
        covariance = np.eye(n) + n * design @ np.linalg.inv(design.T @ design) @ design.T

        def density(log_variance, covariance=covariance):
            return stats.multivariate_normal.pdf(y, cov=np.exp(log_variance) * covariance)

        exact = np.log(integrate.quad(density, -10, 10, epsabs=0)[0])
        assert result.loc[model, "log_evidence"] == pytest.approx(exact, abs=1e-6)


@pytest.mark.parametrize(("model", "recovered"), [("two-lines", 50), ("quadratic", 50)])
def test_simulated_people_are_recovered(model, recovered):
    rng = np.random.default_rng(1)
    result = domains.function_learning(pd.concat(simulated(model, rng, participant=n) for n in range(50)))
    assert (result.query("model == @model")["probability"] > 0.5).sum() == recovered


def test_units_and_the_order_of_trials_do_not_matter():
    frame = simulated("two-lines", np.random.default_rng(2))
    other = frame.assign(stimulus=frame["stimulus"] * 1e4 + 7, response=frame["response"] / 1e3 - 2)[::-1]
    pd.testing.assert_frame_equal(domains.function_learning(other), domains.function_learning(frame))


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"response": 3}, "the response is the same"),
        ({"response": np.nan}, "no response"),
        ({"context": "red"}, "two contexts, not 1"),
        ({"stimulus": np.repeat([1, 2], 37)}, "three different stimuli"),
    ],
)
def test_someone_who_cannot_be_fitted_is_named_and_the_rest_are_fitted(change, reason):
    frame = simulated("quadratic", np.random.default_rng(3))
    result = domains.function_learning(pd.concat([frame, frame.assign(participant="odd", **change)]))
    assert set(result["participant"]) == {"simulated"}
    [note] = result.attrs["notes"]
    assert "'odd' is left out" in note
    assert reason in note


def test_a_frames_three_decimals_are_not_thousands():
    frame = simulated("quadratic", np.random.default_rng(4), stimuli=4)
    typed = frame.assign(response=[1.234, 2.125, 5.001, 3.333, 1.999, 2.002, 4.101, 3.456])
    larger = typed.assign(response=(typed["response"] * 1000).round().astype(int))
    pd.testing.assert_frame_equal(domains.function_learning(typed), domains.function_learning(larger))
