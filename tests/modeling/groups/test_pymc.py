"""Compiling a model takes many seconds, so each test that samples checks all that it can."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from io import StringIO
from unittest.mock import Mock

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats
from typer.testing import CliRunner

import cuesearch
from cuesearch.cli.main import app
from cuesearch_experiment.simulation.participant import simulate_session
from cuesearch_modeling.data.participant import Participant
from cuesearch_modeling.groups.comparison import compare_fits
from cuesearch_modeling.groups.fit import GroupFit, LeaveOneOut
from cuesearch_modeling.groups.model.components import model_components
from cuesearch_modeling.groups.model.layout import HierarchyLayout
from cuesearch_modeling.groups.model.members import free_parameters
from cuesearch_modeling.groups.model.probit import LogRatio, value_at_probit
from cuesearch_modeling.groups.nuts.sampled_fit import _score_left_out_trial
from cuesearch_modeling.models.catalog import ModelOptions
from cuesearch_modeling.models.toolbox import ErrorModel
from cuesearch_shared.loading.protocol_folder import load_protocol
from support.commands import csv_of
from support.studies.small_cases import erratic


@pytest.fixture(scope="module")
def people():
    """With nine cues and with four, so that observations differ in length."""
    plans = [("german-cities", "ttb"), ("german-cities", "wadd"), ("cue-costs", "guess")]
    sessions = [simulate_session(load_protocol(name)[0], how, 1, trials=20) for name, how in plans]
    return [Participant.from_session(session, source=None) for session in sessions]


@pytest.mark.parametrize(
    ("model", "errors"),
    [
        *((model, "shared") for model in ("search-and-stop", "exemplar", "order:weighted", "stop:threshold")),
        ("ttb+wadd+tally", "ordered"),
    ],
)
def test_pymc_has_the_density_that_quadrature_integrates(people, model, errors):
    """Each of the people is a design cell, and the last two design cells belong to one person."""
    from cuesearch_modeling.groups.nuts.pymc_model import hierarchical_model

    among_four = [replace(people[0])] if model == "exemplar" else [erratic(0, options=4)]
    design_cells = model_components(model, people + among_four, ModelOptions(errors=ErrorModel(errors)))[0]
    parameters, rng, person = free_parameters(design_cells), np.random.default_rng(0), np.array([0, 1, 2, 2])
    layout = HierarchyLayout(person, rng.normal(size=(2, 4)), np.arange(2), rng.normal(size=(3, 2, 3)) / 2)
    spreads = len(parameters) - isinstance(parameters[0], LogRatio)  # two log-ratios have one sigma
    coefficients, sigmas = rng.normal(size=(len(parameters), 3)) / 2, rng.uniform(0.2, 1, (spreads, 2))
    residuals, precision, precision_times_mean = rng.uniform(0, 1, (3, len(parameters), 2, 3))

    mean = np.tensordot(coefficients, layout.mean_map, 1)
    sigma = sigmas[[0] * (len(parameters) - spreads) + [*range(spreads)], :, None]
    variance = 1 / (1 / sigma**2 + precision)
    personal = variance * (mean / sigma**2 + precision_times_mean) + np.sqrt(variance) * residuals
    unit = (sigmas - 0.001) / 3.999
    expected = stats.norm.logpdf(coefficients).sum() + np.log(unit * (1 - unit)).sum()
    expected -= (sigmas[:, 1] ** 2).sum() / 2
    expected += (stats.norm.logpdf(personal, mean, sigma) + np.log(2 * np.pi * variance) / 2).sum()
    probits = (personal[:, :, person] * layout.personal_columns).sum(axis=1).T
    for design_cell, z in zip(design_cells, probits, strict=True):
        values = {p.name: value_at_probit(p, at) for p, at in zip(parameters, z, strict=True)}
        expected += design_cell.log_likelihood(values)

    pymc_model = hierarchical_model(design_cells, layout)
    pymc_model.set_data("guide", np.array([precision, precision_times_mean]))
    point = {
        "coefficients": coefficients,
        "sigmas_interval__": special.logit(unit).ravel(),
        "residuals": residuals,
    }
    assert pymc_model.compile_logp(mode="FAST_COMPILE")(point) == pytest.approx(expected, abs=1e-4)


def test_a_compiled_model_is_reused_only_for_the_same_formula_and_size(people, monkeypatch):
    from cuesearch_modeling.groups.nuts import pymc_model

    compiler = Mock(return_value=Mock(shared_var_keys=[]))
    monkeypatch.setattr(pymc_model.nutpie, "compile_pymc_model", compiler)
    monkeypatch.setattr(pymc_model, "_compiled_by_formula", {})

    def compilations_after(group, **options):
        [members] = model_components("ttb+wadd", group, ModelOptions(**options))
        pymc_model.compile_model(
            pymc_model.hierarchical_model(members, HierarchyLayout.intercept_only(len(group)))
        )
        return compiler.call_count

    assert compilations_after(people[::2], gamma=0.9) == 1
    assert compilations_after(people[1:], gamma=0.9) == 1
    assert compilations_after(people, gamma=0.9) == 2
    assert compilations_after(people, gamma=0.9000001) == 3


def test_pymc_agrees_with_quadrature_and_repeats_itself_under_spawn(published):
    data = published / "rieskamp_otto_2006"
    study = cuesearch.load(data, trials="121-168")
    exact = cuesearch.group(study, "ttb+wadd")
    sampled = cuesearch.group(study, "ttb+wadd", method="pymc", seed=3, progress=False)
    assert set(sampled.table["method"]) == {"pymc"}
    assert sampled.table["log_evidence"].isna().all()
    for columns, tolerance in [
        (["beta", "gamma"], 0.004),
        (["beta_low", "beta_high"], 0.01),
        (["beta_sigma"], 0.02),
    ]:
        np.testing.assert_allclose(sampled.table[columns], exact.table[columns], atol=tolerance)
    by_grid, by_draws = (
        [fit.leave_one_out().by_person.sum() for fit in a.fits.values()] for a in (exact, sampled)
    )
    assert by_draws == pytest.approx(by_grid, abs=1.5)  # of 960 trials; importance sampling is a little kind

    # The child gets its work as text, because a test module cannot be imported by name.
    call = (
        f"cuesearch.group(cuesearch.load({str(data)!r}, trials='121-168'), 'ttb+wadd', method='pymc', seed=3)"
    )
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as child:
        again = child.submit(eval, f"(lambda cuesearch: {call}.table)(__import__('cuesearch'))", {}).result()
    pd.testing.assert_frame_equal(again, sampled.table)


def test_groups_of_unequal_size_share_one_compiled_model_and_keep_their_posteriors(published, monkeypatch):
    from cuesearch_modeling.groups.nuts import sampler

    study = cuesearch.load(published / "rieskamp_otto_2006", trials="121-168")
    larger, smaller = study.groups().values()
    study = replace(study, participants=(*larger, *smaller[:8]))
    compile_model = Mock(wraps=sampler.compile_model)
    monkeypatch.setattr(sampler, "compile_model", compile_model)
    sampled = cuesearch.group(study, "ttb+wadd", method="pymc", seed=3, progress=False).table
    assert [call.args[0]["residuals"].type.shape[-1] for call in compile_model.call_args_list] == [20, 20]

    exact = cuesearch.group(study, "ttb+wadd").table
    assert list(sampled["people"]) == [20, 8]
    np.testing.assert_allclose(sampled[["beta", "gamma"]], exact[["beta", "gamma"]], atol=0.008)
    np.testing.assert_allclose(sampled["beta_sigma"], exact["beta_sigma"], atol=0.05)


def test_leaving_out_a_trial_whose_least_probable_draws_are_all_equal_gives_the_harmonic_mean():
    """The largest importance weights are then equal too, and no Pareto tail can be fitted to them."""
    probabilities = np.concatenate([np.full(500, 0.01), np.linspace(0.2, 0.9, 500)])
    score, is_reliable = _score_left_out_trial(np.log(probabilities))
    assert score == pytest.approx(np.log(stats.hmean(probabilities)))
    assert is_reliable


def test_a_fit_that_did_not_converge_is_no_result(published, monkeypatch, tmp_path):
    from cuesearch_modeling.groups.nuts import sampler

    monkeypatch.setattr(
        sampler, "ATTEMPTS", (sampler.SamplerSettings(tune=50, draws=20, target_accept=0.8),) * 2
    )
    arguments = [
        "--trials",
        "121-168",
        "-m",
        "ttb+wadd",
        "-m",
        "guess",
        "--method",
        "pymc",
        "--format",
        "csv",
    ]
    done = CliRunner().invoke(
        app, ["group", str(published / "rieskamp_otto_2006"), *arguments, "--out", str(tmp_path / "fit.nc")]
    )
    rows = pd.read_csv(StringIO(done.stdout)).query("model == 'ttb+wadd'").dropna(axis=1, how="all")
    assert rows["problem"].str.startswith("did not converge").all()
    assert set(rows) == {
        "condition",
        "model",
        "people",
        "weights",
        "method",
        "r_hat",
        "ess",
        "divergences",
        "problem",
    }
    assert "so it has no result" in done.stderr
    assert done.exit_code != 0
    assert not (tmp_path / "fit.nc").exists()


@pytest.mark.parametrize(
    ("change", "word"),
    [
        ({"r_hat": 1.01}, "R-hat"),
        ({"r_hat": np.nan}, "R-hat"),
        ({"ess": 399}, "sample size"),
        ({"divergences": 1}, "diverged"),
    ],
)
def test_each_check_alone_fails_a_run(change, word):
    from cuesearch_modeling.groups.nuts.sampler import convergence_problem

    passing = {"r_hat": 1.009, "ess": 400, "divergences": 0}
    assert not convergence_problem(passing)
    assert word in convergence_problem(passing | change)


def test_cross_validation_takes_people_as_units_and_is_withheld_where_unreliable():
    def fit(by_person, unreliable_share=0.0):
        return GroupFit("pymc", {}, leave_one_out=lambda: LeaveOneOut(np.array(by_person), unreliable_share))

    columns, warnings = compare_fits(
        {"x": fit([-5, -5]), "y": fit([-6, -8], 0.001), "z": fit([-1, -1], 0.05)}
    )
    assert columns == {
        "x": {"elpd_loo": -10, "elpd_diff": 0, "elpd_diff_se": 0},
        "y": {"elpd_loo": -14, "elpd_diff": -4, "elpd_diff_se": 2},
    }
    assert ["not given" in warning for warning in warnings.values()] == [False, True]


def test_cue_cost_and_stopping_in_newell_and_shanks(published, tmp_path):
    import arviz as az

    models = ["-m", "clicks:search-and-stop", "-m", "clicks:search-only"]
    rows = csv_of("group", published / "newell_shanks_2003", *models, "--out", tmp_path / "fit.nc")
    rows = rows.set_index(["model", "condition"])
    full = rows.loc["clicks:search-and-stop"]
    assert (full["r_hat"] < 1.01).all()
    assert (full["divergences"] == 0).all()
    assert set(full["cannot_tell"]) == {"phi_w"}
    assert list(full.loc[["high_cost", "low_cost"], "phi_a"]) == pytest.approx([0.93, 0.36], abs=0.015)
    behind = rows.loc["clicks:search-only", "low_cost"]
    assert behind["elpd_diff"] < -3 * behind["elpd_diff_se"]

    saved = az.from_netcdf(tmp_path / "fit.nc")["clicks:search-and-stop"]
    phi_a = saved.posterior["phi_a"]
    effect = phi_a.sel(condition="high_cost") - phi_a.sel(condition="low_cost")
    assert np.quantile(effect, [0.025, 0.975]) == pytest.approx([0.08, 0.91], abs=0.04)
    assert not saved.sample_stats["diverging"].any()
    assert (az.rhat(saved, var_names=["phi_a_person"])["phi_a_person"] < 1.01).all()
    assert (
        saved.posterior["phi_a_person"].sel(participant=["3", "7", "12"]).mean(["chain", "draw"]) > 0.9
    ).all()

    assert "phi_a_person[3]" in az.summary(saved).index
    az.plot_energy(saved, backend="none")
    assert (az.bfmi(saved)["energy"] > 0.3).all()
    assert list(saved.sample_stats_by_run["run_condition"]) == ["high_cost", "low_cost"]
    assert (saved.constant_data["participant_condition"] == "high_cost").sum() == 8
    assert az.loo(saved).elpd == pytest.approx(full["elpd_loo"].sum(), abs=1)
