"""A measure means the same on logs and on their export, and depth counts what a click opens."""

import pandas as pd
import pytest

import cuesearch
from cuesearch_modeling.data.study import load_study
from cuesearch_modeling.sharing.export.dataset import write_dataset
from cuesearch_shared.loading.protocol_folder import load_protocol
from support.reports import shortened

TRIALS = "data/description-trials_data.csv"


def means(data, measure, **options):
    return cuesearch.measures(data, measures=measure, **options).levels["mean"].tolist()


def test_depth_on_a_cell_board_is_the_share_of_its_cells(tmp_path):
    (tmp_path / "cues.csv").write_text("cue,weight\nw,4\nx,3\ny,2\nz,1\n")
    searches = {
        "one cue": "A:w;B:w;C:w;D:w;A:w",
        "three options": ";".join(f"{option}:{cue}" for option in "ABC" for cue in "wxyz"),
    }
    values = {f"{option}_{cue}": place for place, option in enumerate("abcd") for cue in "wxyz"}
    rows = [
        {"participant": "p", "seen": name, "choice": "C", "searched": searched, **values}
        for name, searched in searches.items()
    ]
    pd.DataFrame(rows).to_csv(tmp_path / "trials.csv", index=False)
    assert means(tmp_path, "depth", within="seen") == [4 / 16, 12 / 16]
    assert means(tmp_path, "n_cells", within="seen") == [4, 12]
    assert means(tmp_path, "n_searched", within="seen") == [1, 0]


@pytest.fixture(params=["apartments", "german-cities"])
def folder(request, tmp_path, write_log):
    (protocol,) = shortened(load_protocol(request.param), 6)
    for seed, strategy in enumerate(["ttb", "wadd", "guess"]):
        write_log(tmp_path / "logs", protocol, strategy, strategy, seed=seed)
    write_dataset(load_study(tmp_path / "logs"), tmp_path / "export")
    return tmp_path


def test_every_measure_in_an_export_is_the_same_on_its_logs(folder):
    trials = pd.read_csv(folder / "export" / TRIALS).dropna(axis="columns", how="all")
    people = pd.read_csv(folder / "export/data/description-participants_data.csv").dropna(axis="columns")
    settings = [
        "cue_set",
        "has_clicks",
        "validities_shown",
        "feedback",
        "timed_out",
        "planned_trials",
        "seed",
    ]
    settings += ["item", "planned_trials", "seed"]
    numbers = {*trials.select_dtypes("number"), *people.select_dtypes("number")} - set(settings)
    names = sorted(name for name in numbers if name[1] != "_" or name.startswith("n_"))
    assert {"depth", "n_after_first", "blind", "median_seconds"} <= set(names)
    of_logs, of_export = (cuesearch.measures(folder / each, measures=names) for each in ("logs", "export"))
    assert set(of_logs.people["measure"]) == set(names)
    pd.testing.assert_frame_equal(of_logs.people, of_export.people, atol=1e-6)


def test_an_export_whose_depth_counts_whole_cues_gives_the_depth_of_its_logs(folder):
    trials = pd.read_csv(folder / "export" / TRIALS, dtype=str)
    cues = len(pd.read_csv(folder / "export/data/description-cues_data.csv"))
    trials.assign(depth=trials.n_searched.astype(int) / cues).to_csv(folder / "export" / TRIALS, index=False)
    assert means(folder / "export", "depth") == means(folder / "logs", "depth")
