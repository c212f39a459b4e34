"""An export gives back the results of its logs, is valid Psych-DS, and has the right measures."""

import csv
import errno
import json
import math
import os
import re
import shutil
from random import Random

import pandas as pd
import pytest

import cuesearch as api
from cuesearch_modeling.data.participant import CellOpening
from cuesearch_modeling.data.process_measures import CellTransitions
from cuesearch_modeling.data.study import load_study
from cuesearch_modeling.models.catalog import MODEL_NAMES
from cuesearch_modeling.sharing.export.dataset import write_dataset
from cuesearch_shared.errors import CuesearchError
from cuesearch_shared.loading.protocol_folder import load_protocol
from cuesearch_shared.session import events as ev
from cuesearch_shared.storage.log import read_log
from support.logs import rewritten
from support.processes import cuesearch
from support.psych_ds import checked_headings

PROTOCOL = """
[task]
starting_points = 5
reward = 2
penalty = 1
cue_cost = 0.1
[analysis]
weights = "weight"
[exclude]
min_trials = 10
[[conditions]]
name = "=cells"
reveal = "cell"
confidence_levels = 3
deadline_seconds = 2.4
[[conditions]]
name = "offen 开"
reveal = "open"
cues = "other.csv"
feedback = false
[[conditions]]
name = "forced"
stopping = "forced"
show_validities = false
"""
CUES = """cue,label,validity,weight,direction,tolerance,unit,label_0,label_1
Miete kalt,"=Miete, ""kalt"" 租金",{},3,lower,50,€,,
größe,Größe,0.7,2,,0.25,m²,,
NA,Balkon,0.7,1.5,,,,1,0
@lift,Aufzug,0.6,1,lower,,,ja,nein
"""
TRIALS = "data/description-trials_data.csv"


def table(folder, name):
    path = folder / "data" / f"description-{name}_data.csv"
    return pd.read_csv(path, dtype={"participant": str}, keep_default_na=False, na_values=[""])


@pytest.fixture(scope="module")
def logs(tmp_path_factory, write_log):
    """Three unlike conditions, a second protocol with other cues, a pilot, and two unfinished sessions."""
    study, logs, rng = tmp_path_factory.mktemp("study"), tmp_path_factory.mktemp("logs"), Random(1)
    rows = ["correct,a_miete_kalt,a_größe,a_na,a_@lift,b_miete_kalt,b_größe,b_na,b_@lift"]
    for _ in range(14):
        options = [
            f"{rng.randrange(400, 900)},{rng.choice(['1.1250', '-2', '300', '1.3750'])},"
            f"{rng.randrange(2)},{rng.randrange(2)}"
            for _ in "ab"
        ]
        rows.append(",".join([rng.choice("AB"), *options]))
    files = {"protocol.toml": PROTOCOL, "items.csv": "\n".join(rows)}
    for name, text in {**files, "cues.csv": CUES.format(0.9), "other.csv": CUES.format(0.55)}.items():
        (study / name).write_text(text, encoding="utf-8")
    cells, open_board, forced = load_protocol(study)
    write_log(logs, cells, "007", "ttb+wadd")
    write_log(logs, cells, "=1+1", "wadd", seed=2, trials=6)
    write_log(logs, open_board, "NA", "wadd", seed=3)
    write_log(logs, load_protocol("cue-costs")[0], "7", "ttb", seed=4, trials=8)
    path = write_log(logs, forced, "Zoë 李", "ttb", seed=5)
    lines = read_log(path).lines
    path.write_bytes(b"".join(rewritten(line, b'"kind":"simulated"', b'"kind":"pilot"') for line in lines))
    return logs


@pytest.fixture(scope="module")
def dataset(logs, tmp_path_factory):
    folder = tmp_path_factory.mktemp("export") / "dataset"
    plain_locale = {**os.environ, "LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    said = cuesearch("export", logs, "--out", folder, env=plain_locale).stderr
    assert "'=1+1' is excluded from group results: they finished fewer than 10 trials (6)" in said
    assert "The sessions differ in protocol" in said
    assert "Data > From Text/CSV" in said
    return folder


@pytest.mark.parametrize("part", ["", "data", TRIALS])
def test_an_export_reads_back_as_the_same_people(logs, dataset, part):
    ours, theirs = load_study(logs), load_study(dataset / part)
    assert list(ours.groups()) == list(theirs.groups())
    for logged, read in zip(ours.participants, theirs.participants, strict=True):
        for field in ("id", "condition", "kind", "protocol", "excluded", "trials"):
            assert getattr(read, field) == getattr(logged, field)
        for field in ("stopping", "has_clicks", "is_cell_board", "screen_order", "validities_shown"):
            assert getattr(read.task, field) == getattr(logged.task, field)
        assert read.task.cues.definitions == logged.task.cues.definitions
        assert read.task.cues.weighting == logged.task.cues.weighting
        pairs = [sorted(sorted([i.a, i.b]) for i in person.task.items) for person in (logged, read)]
        assert pairs[0] == pairs[1]


def test_every_model_and_the_classification_give_the_same_results(logs, dataset):
    ours, theirs = load_study(logs), load_study(dataset)
    assert any(trial.choice is None for person in ours.participants for trial in person.trials)
    models = [*MODEL_NAMES, "ttb+wadd"]
    pd.testing.assert_frame_equal(api.fit(theirs, models), api.fit(ours, models), rtol=1e-9)
    pd.testing.assert_frame_equal(api.classify(theirs), api.classify(ours), rtol=1e-9)


def test_it_is_a_psych_ds_dataset(dataset):
    description = json.loads((dataset / "dataset_description.json").read_text(encoding="utf-8"))
    assert (description["@context"], description["@type"]) == ("https://schema.org/", "Dataset")
    assert description["name"]
    assert "4 simulated, 1 pilot. Marked as excluded: 2." in description["description"]
    codebook, tables = pd.read_csv(dataset / "codebook.csv"), checked_headings(dataset)
    for name, headings in tables.items():
        assert headings == list(codebook[codebook.table == name].column)
    assert list(codebook[codebook.description.str.contains("dataset's authors")].column) == []


def test_text_stays_text_in_a_spreadsheet(dataset):
    for path in dataset.rglob("*.csv"):
        with path.open(encoding="utf-8-sig", newline="") as file:
            cells = {cell for row in csv.reader(file) for cell in row}
        assert all(re.fullmatch(r"-[\d.e-]+", cell) for cell in cells if cell.startswith(tuple("=+-@")))
    assert list(table(dataset, "participants").participant) == ["007", "7", "'=1+1", "NA", "Zoë 李"]
    assert table(dataset, "cues").label[0] == '\'=Miete, "kalt" 租金'
    assert "Data > From Text/CSV" in (dataset / "README.md").read_text(encoding="utf-8")


def test_the_measures_follow_from_the_events(logs, dataset):
    (path,) = logs.glob("007-*")
    of_person = "participant == '007'"
    trials, clicks = table(dataset, "trials").query(of_person), table(dataset, "clicks").query(of_person)
    logged = [ev.decode(line).event for line in read_log(path).lines]
    opened = [(event.cue, event.side) for event in logged if isinstance(event, ev.CueOpened)]
    assert list(zip(clicks.cue.str.lstrip("'"), clicks.side, strict=True)) == opened
    earnings = 5 + 2 * (trials.right == 1).sum() - (trials.right == 0).sum() - 0.1 * len(opened)
    assert table(dataset, "participants").query(of_person).earnings.item() == pytest.approx(earnings)
    assert 5 + trials.points.sum() == pytest.approx(earnings)
    for trial in trials.itertuples():
        trial_clicks = clicks[clicks.trial == trial.trial]
        whole_rows = trial_clicks[trial_clicks.duplicated("cue")]
        assert (trial.n_cells, trial.n_searched) == (len(trial_clicks), len(whole_rows))
        assert trial.depth == len(trial_clicks) / 8
        telling = list(whole_rows.favours.notna())
        after = len(telling) - 1 - telling.index(True) if any(telling) else math.nan
        assert trial.n_after_first == pytest.approx(after, nan_ok=True)
    assert trials.payne_index.mean() < -0.5
    assert table(dataset, "participants").query(of_person).mean_payne_index.item() == pytest.approx(
        trials.payne_index.mean()
    )
    assert table(dataset, "trials").query("participant == '7'").payne_index.isna().all()


@pytest.mark.parametrize(
    ("cells", "payne", "measure"),
    [
        # On a board of 2 options and 3 cues: √N·(6·(within option − within cue)/N − 1)/√17.
        ("A0 A1 A2 B0 B1 B2", 1, math.sqrt(5) * (6 * 4 / 5 - 1) / math.sqrt(17)),
        ("A0 B0 A1 B1", -1, math.sqrt(3) * (6 * -2 / 3 - 1) / math.sqrt(17)),
        ("A0 B0 B1 A1", -1 / 3, math.sqrt(3) * (6 * -1 / 3 - 1) / math.sqrt(17)),
        ("A0 B1", None, -1 / math.sqrt(17)),
        ("A0", None, None),
        ("A0 A0 B0 B0", -1, -7 / math.sqrt(17)),
    ],
)
def test_payne_index_and_strategy_measure(cells, payne, measure):
    steps = CellTransitions.from_openings(
        [CellOpening("AB".index(side), int(cue)) for side, cue in cells.split()]
    )
    assert (steps.payne_index, steps.strategy_measure(2, 3)) == pytest.approx((payne, measure))


def test_an_export_of_an_export_or_of_published_data_loses_nothing(dataset, published, tmp_path):
    for number, source in enumerate(
        [dataset, published / "newell_shanks_2003", published / "lee_newell_2011"]
    ):
        before = load_study(source)
        write_dataset(before, tmp_path / str(number))
        for one, other in zip(
            before.participants, load_study(tmp_path / str(number)).participants, strict=True
        ):
            assert (one.id, one.trials, one.task.items) == (other.id, other.trials, other.task.items)


def test_two_sessions_under_one_id_stay_apart(tmp_path, write_log):
    protocol = load_protocol("cue-costs")[0]
    for seed in (1, 2):
        write_log(tmp_path / "logs", protocol, "x" * 100, seed=seed, trials=2)
    write_dataset(load_study(tmp_path / "logs"), tmp_path / "out")
    assert [len(person.trials) for person in load_study(tmp_path / "out").participants] == [2, 2]


def test_the_dataset_names_no_file_and_nobody_who_declined(logs, tmp_path, write_log):
    folder = shutil.copytree(logs, tmp_path / "private")
    (folder / "damaged.jsonl").write_text("{\n")
    path = write_log(folder, load_protocol("cue-costs")[0], "shy", trials=1)
    declined = ev.Entry(number=1, seconds=1, event=ev.SessionEnded(ending=ev.Ending.DECLINED))
    path.write_bytes(read_log(path).lines[0] + ev.encode(declined))
    write_dataset(load_study(folder), tmp_path / "out")
    everything = b"".join(path.read_bytes() for path in (tmp_path / "out").rglob("*.*"))
    assert not re.search(rb"shy|private|damaged", everything)


def test_nothing_is_overwritten(logs, dataset):
    with pytest.raises(CuesearchError, match="not an empty folder"):
        write_dataset(load_study(logs), dataset)


def files_of(folder):
    return {
        path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()
    }


def test_an_export_of_an_export_is_the_same_dataset(logs, tmp_path, write_log):
    folder = shutil.copytree(logs, tmp_path / "logs")
    for name, protocol in {"0 left at once": "german-cities", "so did 9": "cue-costs"}.items():
        path = write_log(folder, load_protocol(protocol)[0], name, trials=1)
        path.write_bytes(read_log(path).lines[0])
    write_dataset(load_study(folder), tmp_path / "first")
    write_dataset(load_study(tmp_path / "first"), tmp_path / "second")
    assert list(table(tmp_path / "first", "participants").trials).count(0) == 2
    assert files_of(tmp_path / "second") == files_of(tmp_path / "first")


def test_a_second_export_keeps_what_the_authors_added(dataset, tmp_path):
    edited = shutil.copytree(dataset, tmp_path / "edited")
    people = table(edited, "participants").assign(age=[21, 22, 23, 24, 25])
    people.loc[0, "excluded"] = "fire alarm"
    people.to_csv(edited / "data/description-participants_data.csv", index=False, sep=";", decimal=",")
    description = json.loads((edited / "dataset_description.json").read_bytes()) | {"license": "CC0"}
    description["variableMeasured"].append({"name": "age", "description": "In years."})
    (edited / "dataset_description.json").write_text(json.dumps(description))
    write_dataset(load_study(edited), out := tmp_path / "out")
    pd.testing.assert_frame_equal(table(out, "participants"), people)
    for name in ("trials", "clicks"):
        assert set(table(out, name).query("participant == '007'").excluded) == {"fire alarm"}
    assert json.loads((out / "dataset_description.json").read_bytes())["license"] == "CC0"
    assert "participants,age,In years." in (out / "codebook.csv").read_text(encoding="utf-8")


def test_another_programs_table_keeps_the_known_columns_and_names_the_others(tmp_path, caplog):
    (tmp_path / "cues.csv").write_text("cue,validity\nx,0.9\ny,0.6\n")
    header = "participant,a_x,a_y,b_x,b_y,choice,confidence,points,email\n"
    (tmp_path / "trials.csv").write_text(header + "p,1,0,0,1,A,3,-1.5,p@example.org\np,0,0,1,1,B,2,4,\n")
    write_dataset(load_study(tmp_path), tmp_path / "out")
    trials = table(tmp_path / "out", "trials")
    assert (list(trials.confidence), list(trials.points), "email" in trials) == ([3, 2], [-1.5, 4], False)
    assert "not exported: 'email'" in caplog.text


@pytest.mark.parametrize("litter", [None, ".DS_Store"])
def test_a_full_disk_leaves_nothing_in_the_way_of_a_second_try(logs, dataset, tmp_path, monkeypatch, litter):
    out, study, synced = tmp_path / "new" / "out", load_study(logs), []
    if litter:
        out.mkdir(parents=True)
        (out / litter).touch()
    before = set(tmp_path.rglob("*"))

    def fills_up(descriptor):
        synced.append(descriptor)
        if len(synced) == 3:
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", fills_up)
    with pytest.raises(CuesearchError, match="No space left on device"):
        write_dataset(study, out)
    assert set(tmp_path.rglob("*")) == before
    write_dataset(study, out)
    assert files_of(out) == files_of(dataset) | ({litter: b""} if litter else {})


def test_a_second_export_after_columns_were_deleted(dataset, tmp_path):
    edited = shutil.copytree(dataset, tmp_path / "edited")
    (edited / "data/description-participants_data.csv").write_text("participant,trials\nleft,0\n")
    assert write_dataset(load_study(edited), tmp_path / "out")["participants"] == 6


def test_a_table_s_factor_within_people_is_exported_and_what_could_name_someone_is_not(tmp_path):
    (tmp_path / "cues.csv").write_text("cue,validity\nx,0.9\ny,0.6\n")
    rows = [
        f"{person},1,0,0,1,A,{load},{'B-A' if person else 'A-B'},{load}{person}.jpg,Leeds\n"
        for person in range(3)
        for load in ("low", "high")
    ]
    header = "participant,a_x,a_y,b_x,b_y,choice,load,option_order,photo,town\n"
    (tmp_path / "trials.csv").write_text(header + "".join(rows))
    write_dataset(load_study(tmp_path), tmp_path / "out")
    trials = table(tmp_path / "out", "trials")
    assert {"load", "option_order", "photo", "town"} & set(trials) == {"load", "option_order"}
    person = load_study(tmp_path / "out").participants[1]
    assert [trial.columns["load"].text for trial in person.trials] == ["low", "high"]
