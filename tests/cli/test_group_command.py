"""`group` on simulated people, with models that need no sampling."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from msgspec.structs import replace

import cuesearch
from cuesearch_experiment.simulation.participant import simulate_session
from cuesearch_shared.errors import CuesearchError
from cuesearch_shared.loading.protocol_folder import load_protocol
from cuesearch_shared.protocol.schema import Exclusion
from cuesearch_shared.session import events
from support.commands import csv_of, invoke

CENTRES = {"hurried": 0.85, "calm": 0.2}


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    """On every trial the best cue speaks for A and the other two for B, or all three for A."""
    folder, rng, rows = tmp_path_factory.mktemp("simulated"), np.random.default_rng(0), []
    for condition, centre in CENTRES.items():
        for person in range(12):
            share = np.clip(rng.normal(centre, 0.05), 0, 1)
            for conflict in [1, 1, 0] * 20:
                chooses_a = (not conflict or rng.random() < share) != (rng.random() < 0.05)
                cues = (1, 1 - conflict, 1 - conflict, 0, conflict, conflict)
                rows.append((f"{condition}{person}", condition, *cues, "A" if chooses_a else "B"))
    columns = ["participant", "condition", "a_x", "a_y", "a_z", "b_x", "b_y", "b_z", "choice"]
    pd.DataFrame(rows, columns=columns).to_csv(folder / "trials.csv", index=False)
    (folder / "cues.csv").write_text("cue,validity,discrimination\nx,0.9,0.5\ny,0.8,0.5\nz,0.7,0.5\n")
    return folder / "trials.csv"


def logs(folder, protocol, strategies):
    for seed, strategy in enumerate(strategies):
        entries = []
        simulate_session(
            replace(load_protocol(protocol)[0], exclude=Exclusion(min_trials=25)),
            strategy,
            seed,
            trials=25,
            participant=f"p{seed}",
            record=entries.append,
        )
        lines = [events.encode(entry) for entry in entries]
        (folder / f"p{seed}.jsonl").write_bytes(b"".join(lines))
    return folder


def test_centres_and_their_difference_are_recovered(table):
    rows = csv_of("group", table, "-m", "TTB + wadd", "-m", "ttb", "-m", "guess")
    assert list(rows.columns[:5]) == ["condition", "model", "people", "log_evidence", "probability"]
    assert list(rows.groupby("condition")["probability"].sum()) == pytest.approx([1, 1])
    assert list(rows.query("model == 'guess'")["log_evidence"]) == pytest.approx([720 * np.log(0.5)] * 2)
    for row in rows.query("model == 'ttb+wadd'").itertuples():
        assert row.beta_low < CENTRES[row.condition] < row.beta_high
        assert row.gamma_low < 0.95 < row.gamma_high
    gap = csv_of("group", table, "-m", "ttb+wadd", "--show", "differences").set_index("parameter").loc["beta"]
    assert (gap["condition"], gap["minus"]) == ("calm", "hurried")
    assert gap["difference_low"] < -0.65 < gap["difference_high"] < -0.5


def test_the_readable_output_has_all_three_tables_and_names_the_weights(table):
    done = invoke("group", table, "-m", "search-and-stop", "-m", "wadd", "--weights", "chance-corrected")
    for words in ("log_evidence", "phi_w cannot tell", "Differences between", "Share of the people"):
        assert words in done.stdout
    assert done.stderr.count("chance-corrected") == 1


def test_a_rate_that_the_design_cannot_tell_has_no_number(table):
    result = cuesearch.group(table, ["search-and-stop", "ttb+wadd", "ttb+ttb-weighted"])
    rows = result.table.set_index(["model", "condition"])
    assert set(rows.loc["search-and-stop", "cannot_tell"]) == {"phi_w"}
    assert set(rows.loc["ttb+ttb-weighted", "cannot_tell"]) == {"beta"}
    assert rows.filter(like="phi_w").isna().all(axis=None)
    assert "phi_w" not in set(result.differences["parameter"])
    assert set(result.arviz("search-and-stop").posterior) == {
        f"{rate}{part}" for rate in ("phi_a", "gamma") for part in ("", "_mu", "_sigma")
    }
    # With equal discrimination rates, Search and Stop is the toolbox.
    evidence = rows["log_evidence"]
    assert list(evidence["search-and-stop"]) == pytest.approx(list(evidence["ttb+wadd"]), abs=1e-6)


def test_three_tools_have_shares_that_sum_to_one(table):
    rows = cuesearch.group(table, "ttb+wadd+guess", gamma=0.97).table
    assert list(rows[["beta_ttb", "beta_wadd", "beta_guess"]].sum(axis=1)) == pytest.approx([1, 1], abs=0.002)
    assert list(rows["beta_wadd"] > 0.5) == [True, False]


def test_a_strategy_of_ones_own(table, tmp_path):
    (tmp_path / "mine.py").write_text("def first_cue(pair):\n    return (1 + pair.signs[0]) / 2\n")
    rows = csv_of("group", table, "-m", "ttb", "-m", "first-cue", "--strategies", tmp_path / "mine.py")
    assert list(rows["probability"]) == pytest.approx([0.5] * 4)


def test_a_model_without_a_group_version_has_a_share_and_no_probability(table):
    result = cuesearch.group(table, ["ttb-own", "wadd", "guess", "order:validity"])
    rows = result.table.set_index("model")
    assert rows["probability"].isna().all()
    assert rows.loc["wadd", "elpd_loo"].notna().all()
    assert rows.loc["ttb-own", "problem"].str.contains("no group version").all()
    assert rows.loc["order:validity", "problem"].str.contains("no clicks").all()
    assert set(result.shares["model"]) == {"ttb-own", "wadd", "guess"}


def test_blocks_from_clicks_add_and_kinds_of_model_are_not_compared(tmp_path):
    models = ["clicks:search-only", "order:weighted", "order:random", "stop:first", "ttb"]
    result = cuesearch.group(logs(tmp_path, "german-cities", ["ttb"] * 4), models)
    rows = result.table.set_index("model")
    assert set(rows["condition"]) == {"all (simulated)"}
    assert any("unfinished" in note for note in result.table.attrs["notes"])
    evidence = rows["log_evidence"]
    assert evidence["clicks:search-only"] == pytest.approx(
        evidence["order:weighted"] + evidence["stop:first"]
    )
    assert list(rows["probability"]) == pytest.approx([1, 1, 0, 1, 1])
    assert rows.loc["clicks:search-only", "phi_w"] == rows.loc["order:weighted", "phi_w"] > 0.8


def test_under_forced_stopping_the_stopping_rule_cannot_be_told(tmp_path):
    [row] = cuesearch.group(logs(tmp_path, "german-cities-forced", ["ttb"] * 3), "stop:mixed").table.to_dict(
        "records"
    )
    assert row["cannot_tell"] == "phi_a;stop_slip"
    assert np.isnan([row["phi_a"], row["stop_slip"]]).all()
    assert row["gamma"] > 0.8


def test_the_share_of_people_is_not_the_mixing_of_one_person(tmp_path):
    study = logs(tmp_path, "german-cities", ["ttb"] * 6 + ["wadd"] * 2)
    shares = cuesearch.group(study, ["stop:first", "stop:all"]).shares
    assert list(shares["share"]) == pytest.approx([7 / 10, 3 / 10], abs=0.001)


def test_saved_draws_follow_the_table_and_the_seed(table, tmp_path):
    rows = csv_of("group", table, "-m", "ttb+wadd", "--out", tmp_path / "one.nc", "--seed", 5).set_index(
        "condition"
    )
    with xr.open_datatree(tmp_path / "one.nc") as saved:
        beta = saved.posterior["beta"].load()
    assert beta.dims == ("chain", "draw", "condition")
    for condition in CENTRES:
        ends = np.quantile(beta.sel(condition=condition), [0.025, 0.975])
        assert ends == pytest.approx(list(rows.loc[condition, ["beta_low", "beta_high"]]), abs=0.005)
    cuesearch.group(table, ["ttb+wadd", "ttb", "guess"], seed=5).save(tmp_path / "several.nc")
    with xr.open_datatree(tmp_path / "several.nc") as saved:
        assert list(saved) == ["ttb+wadd", "ttb"]
        np.testing.assert_allclose(saved["ttb+wadd"].posterior["beta"], beta, atol=1e-9)


def test_quadrature_never_loads_pymc(table):
    code = "import sys, cuesearch; cuesearch.group(sys.argv[1], 'ttb+wadd').table; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code, table], capture_output=True, text=True, check=True)
    assert "scipy" in loaded.stdout.split()
    assert not {"pymc", "pytensor", "nutpie", "arviz"} & set(loaded.stdout.split())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-m", "stop:mixed"], "no clicks"),
        (["-m", "ttb", "--show", "shares"], "at least two models"),
        (["-m", "ttb", "--show", "effects"], "needs one of --within"),
        (["-m", "ttb", "--show", "models", "--between", "condition"], "takes none of --within"),
        (["-m", "ttb", "--out", "trials.csv"], "ends in .nc"),
        (["-m", "ttb", "--out", "nowhere/fit.nc"], "a folder that exists"),
    ],
)
def test_mistakes_get_a_message(table, arguments, message):
    with pytest.raises(CuesearchError, match=message):
        invoke("group", table, *arguments)


@pytest.mark.parametrize(("name", "meant"), [("tbb", "ttb"), ("click:search-only", "clicks:search-only")])
def test_a_misspelt_model_is_refused_before_any_sampling(table, name, meant):
    with pytest.raises(CuesearchError, match=f"Did you mean '{meant}'"):
        cuesearch.group(table, ["ttb+wadd+guess", name])


def test_what_one_condition_cannot_tell_is_missing_there_alone(table, tmp_path):
    trials = pd.read_csv(table).query("condition == 'hurried' or a_y == 1")
    trials.to_csv(tmp_path / "trials.csv", index=False)
    result = cuesearch.group(
        cuesearch.load(tmp_path / "trials.csv", cues=table.parent / "cues.csv"), "ttb+wadd"
    )
    assert list(result.table["cannot_tell"].fillna("")) == ["beta", ""]
    assert list(result.differences["parameter"]) == ["gamma"]
    missing = result.arviz("ttb+wadd").posterior["beta"].isnull().mean(["chain", "draw"])
    assert missing.to_series().to_dict() == {"calm": 1, "hurried": 0}


@pytest.mark.parametrize("model", ["ttb", "ttb+wadd"])
def test_arviz_cross_validates_a_fit_by_quadrature_as_the_grid_does(table, tmp_path, model):
    import arviz as az

    trials = (
        pd.read_csv(table).groupby("participant").head(21).query("participant.str[-1] in ['2', '3', '4']")
    )
    trials.iloc[::4, -1] = "B"  # with several errors a person, importance sampling is reliable
    trials.iloc[0, 2:8] = 1  # options that are alike: the trial's probability is the same under every draw
    trials.to_csv(tmp_path / "trials.csv", index=False)
    result = cuesearch.group(cuesearch.load(tmp_path / "trials.csv", cues=table.parent / "cues.csv"), model)
    saved = result.arviz(model)
    assert saved.log_likelihood.sizes["trial"] == 126
    exact = sum(fit.leave_one_out().by_person.sum() for fit in result.fits.values())
    assert az.loo(saved).elpd == pytest.approx(exact, abs=0.2)


def test_a_study_too_large_for_a_log_likelihood_is_saved_without_and_says_so(table, monkeypatch, caplog):
    monkeypatch.setattr("cuesearch_modeling.groups.draws.MAX_LOG_LIKELIHOODS", 8000 * 1000)
    assert set(cuesearch.group(table, "ttb").arviz("ttb")) == {"posterior", "constant_data"}
    assert "holds 1,000 trials and not 1,440" in caplog.text
