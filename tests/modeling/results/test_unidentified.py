"""What would only repeat its prior is empty, in `fit` as in `group`."""

import pytest

import cuesearch
from cuesearch.cli.terminal.fit_output import readable_fits

CONFLICT, AGREEMENT = "1,0,0,0,1,1", "1,1,1,0,0,0"


@pytest.fixture
def study(tmp_path):
    """All cues discriminate equally often, so a weighted order is take-the-best. `easy` met no conflict."""
    (tmp_path / "cues.csv").write_text("cue,validity,discrimination\nx,0.9,0.5\ny,0.8,0.5\nz,0.7,0.5\n")
    rows = [f"{person},{trial},{CONFLICT},B" for person in "pq" for trial in range(1, 13)]
    rows += [f"easy,{trial},{AGREEMENT},A" for trial in range(1, 7)]
    header = "participant,trial,a_x,a_y,a_z,b_x,b_y,b_z,choice"
    (tmp_path / "trials.csv").write_text("\n".join([header, *rows]))
    return tmp_path


def empty(row):
    return set(row.filter(regex="^(phi|beta|gamma|share)").loc[row.isna()].index)


def with_ends(*names):
    return {name + end for name in names for end in ("", "_low", "_high")}


def test_a_parameter_that_the_design_cannot_tell_is_empty_and_so_are_the_shares_it_divides(study):
    frame = cuesearch.fit(study, "search-and-stop")
    rows = frame.set_index("participant")
    assert empty(rows.loc["p"]) == {*with_ends("phi_w"), "share_ttb", "share_weighted"}
    assert rows.loc["p", "share_wadd"] > 0.85
    assert empty(rows.loc["easy"]) == {
        *with_ends("phi_w", "phi_a"),
        "share_ttb",
        "share_weighted",
        "share_wadd",
    }
    assert all(text.startswith("phi_w cannot tell\nphi_a ") for text in readable_fits(frame)["parameters"])


def test_a_parameter_on_which_no_scored_trial_bears_is_empty(study):
    with (study / "trials.csv").open("a") as table:
        table.write(f"\neasy,7,{CONFLICT},A")
    rows = cuesearch.fit(cuesearch.load(study, trials="1-6"), "ttb+wadd+tally").set_index("participant")
    assert empty(rows.loc["easy"]) == with_ends("beta_ttb", "beta_wadd", "beta_tally")
    rows = cuesearch.fit(cuesearch.load(study, trials="8-12"), ["ttb", "ttb-own"]).set_index("participant")
    assert "easy" not in rows.index  # who has no trial in that range
    assert rows.loc["p", "gamma"].notna().all()


def test_a_fixed_gamma_is_no_estimate_and_stays(study):
    assert set(cuesearch.fit(cuesearch.load(study, trials="8-12"), "ttb", gamma=0.9)["gamma"]) == {0.9}


def test_people_are_not_divided_between_models_that_explain_them_alike(study):
    shares = cuesearch.group(study, ["ttb", "ttb-weighted", "wadd"]).shares
    assert list(shares["share"].isna()) == list(shares["share_low"].isna()) == [True, True, False]
    assert "cannot tell the shares of people who follow ttb, ttb-weighted" in shares.attrs["notes"][-1]
