"""The records and the export of log format 2 open, whole, in every later release. Never edit their files."""

import hashlib
from pathlib import Path

import pandas as pd

import cuesearch
from cuesearch_shared.storage.annotations import read_session_annotations
from support.commands import csv_of

DATA = Path(__file__).with_name("format_2_records")
EXPORT = Path(__file__).with_name("format_2_export")


def test_the_files_are_as_they_were():
    files = sorted(path for folder in (DATA, EXPORT) for path in folder.rglob("*") if path.is_file())
    assert (
        hashlib.sha256(b"".join(path.read_bytes() for path in files)).hexdigest()[:16] == "94e2c480f57186b8"
    )


def test_payments_and_take_backs_give_accounts_and_a_withdrawal_holds():
    """The booth marked "both-places" while the monitor ticked and unticked, so the booth's payment stands."""
    rows = csv_of("pay", DATA).set_index("participant")
    assert rows[["pay", "paid_total", "owed"]].T.to_dict("list") == {
        "both-places": [4.8, 4.8, 0],
        "paid": [4.8, 4.8, 0],
        "Zoë": [4.8, 0, 4.8],
    }


def test_notes_and_seen_alarms_are_kept():
    remarks = read_session_annotations(DATA, [])["2" * 32]
    assert ([note.text for note in remarks.notes], remarks.dismissed_alarms) == (
        ["Came late. 价格"],
        ("silent 12",),
    )


def test_the_export_gives_the_results_of_its_logs():
    columns = ["participant", "trials", "strategy", "probability"]
    pd.testing.assert_frame_equal(cuesearch.classify(EXPORT)[columns], cuesearch.classify(DATA)[columns])
    assert list(cuesearch.classify(EXPORT)["participant"]) == ["both-places", "paid", "Zoë"]
