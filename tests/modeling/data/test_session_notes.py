"""Experimenters' notes reach the analyst in the report, and an export only when asked for."""

import pandas as pd
import pytest

from cuesearch_modeling.data.study import load_study
from cuesearch_modeling.sharing.export.dataset import write_dataset
from cuesearch_shared.loading.protocol_folder import load_protocol
from cuesearch_shared.storage.annotations import AddNote, new_annotation, write_annotation
from support.psych_ds import checked_headings
from support.reports import report_of, table

NOTES = {"p1": "=Dr. Meier <b>interrupted</b>", "p2": "הגיע מאוחר, לא הבין (בכלל)."}


@pytest.fixture
def logs(tmp_path, write_log):
    folder = tmp_path / "logs"
    for seed, name in enumerate(NOTES):
        write_log(folder, load_protocol("cue-costs")[0], name, seed=seed, trials=3)
    for person in load_study(folder).participants:
        note = new_annotation(
            person.session.started, [], AddNote(NOTES[person.id]), by="monitor", blind=False
        )
        write_annotation(folder, note)
    return folder


def test_the_report_has_each_note_as_text_and_warns_before_it_is_shared(logs, tmp_path):
    report = report_of(logs, tmp_path)
    assert dict(table(report, "Notes on the sessions")) == NOTES
    assert [element.text for element in report.select("bdi")] == [NOTES["p2"]]
    assert "has 2 notes on the sessions. Notes may name people" in report.select_one("section").text


def test_an_export_leaves_the_notes_out_and_says_so(logs, tmp_path, caplog):
    write_dataset(load_study(logs), tmp_path / "out")
    assert not any(b"Meier" in path.read_bytes() for path in (tmp_path / "out").rglob("*.*"))
    assert "2 experimenters' notes are left out" in caplog.text


def test_an_export_with_text_has_the_notes_without_dates(logs, tmp_path):
    write_dataset(load_study(logs), tmp_path / "out", with_text=True)
    assert checked_headings(tmp_path / "out")["notes"] == ["participant", "experimenter_note"]
    notes = pd.read_csv(tmp_path / "out/data/description-notes_data.csv")
    assert notes.to_numpy().tolist() == [["p1", "'" + NOTES["p1"]], ["p2", NOTES["p2"]]]
    assert len(load_study(tmp_path / "out").participants) == 2
