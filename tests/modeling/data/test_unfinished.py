"""Unfinished sessions count in group results only by a stated rule, in logs and in exports alike."""

import pandas as pd
import pytest
from msgspec.structs import replace

import cuesearch
from cuesearch_shared.loading.protocol_folder import load_protocol
from cuesearch_shared.protocol.schema import Exclusion
from support.commands import csv_of, invoke
from support.reports import paper, report_of, shortened
from support.studies.memory_study import memory_files


def write_study(folder, write_log, stated=None):
    (protocol,) = shortened(load_protocol("german-cities")[:1], 10)
    protocol = replace(protocol, exclude=Exclusion(min_trials=stated))
    for seed, (name, trials) in enumerate({"a": 10, "b": 10, "late": 8, "soon": 3}.items()):
        write_log(
            folder / "logs", protocol, name, "wadd" if name == "soon" else "ttb", seed=seed, trials=trials
        )
    invoke("export", folder / "logs", "--out", folder / "export")


@pytest.mark.parametrize("stated", [None, 5])
def test_who_counts(tmp_path, write_log, stated):
    write_study(tmp_path, write_log, stated)
    invoke("export", tmp_path / "export", "--out", tmp_path / "again")
    counted = {None: "a b late" if stated else "a b", 3: "a b late soon", 9: "a b"}
    for min_trials, names in counted.items():
        studies = [
            cuesearch.load(tmp_path / folder, min_trials=min_trials) for folder in ("logs", "export", "again")
        ]
        assert [[person.id for person in study.included] for study in studies] == [names.split()] * 3
        assert len({tuple(person.excluded for person in study.participants) for study in studies}) == 1


@pytest.mark.parametrize("source", ["logs", "export"])
def test_every_group_result_leaves_them_out_and_says_so(tmp_path, write_log, source):
    write_study(tmp_path, write_log)
    data = tmp_path / source
    levels = cuesearch.measures(data, measures="n_searched").levels
    for frame in (levels, cuesearch.group(data, "ttb", progress=False).table, cuesearch.correspondence(data)):
        assert set(frame.filter(["people", "participants"]).iloc[:, 0]) == {2}
        assert (
            "'soon' is excluded from group results: they did not finish the trials." in frame.attrs["notes"]
        )
        assert any("--min-trials" in note for note in frame.attrs["notes"])
    assert "2 participants who did not finish the trials" in paper(report_of(data, tmp_path))
    assert len(csv_of("classify", data)) == 4


def test_an_export_that_marks_nobody_still_says_how_each_session_ended(tmp_path, write_log):
    write_study(tmp_path, write_log)
    for path in (tmp_path / "export/data").glob("*.csv"):
        table = pd.read_csv(path, dtype=str, keep_default_na=False)
        table.drop(columns=["excluded", "min_trials"], errors="ignore").to_csv(path, index=False)
    assert [person.id for person in cuesearch.load(tmp_path / "export").included] == ["a", "b"]


def test_another_programs_table_does_not_say_what_was_planned(tmp_path):
    rows = [f"{who},{n},1,0,0,1,A" for who, count in {"a": 8, "b": 8, "c": 3}.items() for n in range(count)]
    (tmp_path / "trials.csv").write_text("\n".join(["participant,trial,a_x,a_y,b_x,b_y,choice", *rows]))
    (tmp_path / "cues.csv").write_text("cue,validity\nx,0.9\ny,0.6\n")
    study = cuesearch.load(tmp_path)
    assert len(study.included) == 3
    assert any("'c'" in note and "--min-trials" in note for note in study.notes)
    assert [person.id for person in cuesearch.load(tmp_path, min_trials=4).included] == ["a", "b"]


@pytest.mark.parametrize(
    ("n_left", "on_the_test"),
    [(1, "In the final test, which 1 of them finished, "), (2, "None of them finished the final test.")],
)
def test_the_methods_count_those_who_left_after_the_last_trial(
    tmp_path, load, write_log, n_left, on_the_test
):
    (protocol,) = load(**memory_files("final_test = true"))
    paths = [write_log(tmp_path / "logs", protocol, name, seed=seed) for seed, name in enumerate("ab")]
    for path in paths[:n_left]:
        lines = path.read_bytes().splitlines(keepends=True)
        last_answer = max(index for index, line in enumerate(lines) if b'"value_recalled"' in line)
        path.write_bytes(b"".join(lines[:last_answer]))
    report = report_of(tmp_path / "logs", tmp_path)
    assert f"Of those analysed, {n_left} did all trials but not all of the questions that" in paper(report)
    assert on_the_test in paper(report)
    assert "'a' is unfinished: all trials are done, but not the questions" in report.text
