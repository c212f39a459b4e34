"""`pay` has a row for every session."""

import shutil

import msgspec
import pytest

from commands import csv_of, invoke
from cuesearch_shared import events as ev
from cuesearch_shared.errors import CuesearchError
from cuesearch_shared.log import read_log
from cuesearch_shared.protocol import Exclusion, Pay
from cuesearch_shared.protocol_folder import load_protocol
from cuesearch_shared.records import What, new_record, write_record
from logs import rewritten


@pytest.fixture(scope="module")
def logs(tmp_path_factory, write_log):
    folder, free = tmp_path_factory.mktemp("pay"), load_protocol("cue-costs")[0]
    rules = Pay(currency="€", base=1000, per_point=0.5)
    paying = msgspec.structs.replace(free, pay=rules, exclude=Exclusion(min_trials=4))
    path = write_log(folder / "booth", paying, "007")
    lines = [rewritten(line, b'"kind":"simulated"', b'"kind":"real"') for line in read_log(path).lines]
    path.write_bytes(b"".join(lines))
    shutil.copytree(folder / "booth", folder / "service")
    for side in ("booth", "service"):
        mark = new_record(read_log(path).session.started, [], What.PAID, "1000,00 €", by=side, blind=False)
        write_record(folder / side, mark)
    write_log(folder, paying, "=excluded", seed=2, trials=3)
    write_log(folder, free, "earlier", seed=3, trials=3)
    path = write_log(folder, paying, "declined", seed=4, trials=1)
    declined = ev.Entry(number=1, seconds=1, event=ev.SessionEnded(ending=ev.Ending.DECLINED))
    path.write_bytes(read_log(path).lines[0] + ev.encode(declined))
    return folder


def test_every_session_has_one_row_with_a_plain_number(logs):
    rows = csv_of("pay", logs, dtype={"participant": str}).set_index("participant")
    assert rows.kind.to_dict() == {"007": "real"} | dict.fromkeys(
        ["'=excluded", "declined", "earlier"], "simulated"
    )
    assert list(rows.ending[["007", "declined"]]) == ["completed", "declined"]
    assert list(rows.paid) == [1, 0, 0, 0]
    points = read_log(next(logs.glob("booth/*.jsonl"))).session.points
    assert list(rows.loc["007", ["points", "pay", "currency"]]) == [points, 1000 + points / 2, "€"]
    assert rows.pay.isna().tolist() == [False, False, False, True]


def test_what_an_accountant_must_know_is_said(logs):
    said = invoke("pay", logs).stderr
    assert "no [pay] in the protocol of 'earlier'" in said
    assert "perhaps paid twice: '007'" in said
    assert "another amount than is due now: '007'" in said
    assert "€, of which 0 is not marked as paid" in said


def test_a_protocols_pay_applies_to_sessions_from_before_it_had_any(logs):
    rows = csv_of("pay", logs, "--protocol", "time-pressure")
    assert (set(rows.currency), rows.pay.min()) == ({"EUR"}, 5)
    with pytest.raises(CuesearchError, match=r"no section \[pay\]"):
        invoke("pay", logs, "--protocol", "german-cities")


def test_a_table_has_no_sessions_to_pay(tmp_path):
    with pytest.raises(CuesearchError, match="from session logs"):
        invoke("pay", tmp_path)
