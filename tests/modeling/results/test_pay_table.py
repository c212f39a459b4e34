"""`pay` has a row for every session."""

import math
import re
import shutil

import msgspec
import pytest

from cuesearch_shared.errors import CuesearchError
from cuesearch_shared.loading.protocol_folder import load_protocol
from cuesearch_shared.protocol.schema import Exclusion, Pay
from cuesearch_shared.session import events as ev
from cuesearch_shared.storage.annotations import AddNote, AddPayment, new_annotation, write_annotation
from cuesearch_shared.storage.log import read_log
from support.commands import csv_of, invoke
from support.logs import rewritten
from support.logs import write_log as write_lines


@pytest.fixture(scope="module")
def logs(tmp_path_factory, write_log):
    folder, free = tmp_path_factory.mktemp("pay"), load_protocol("cue-costs")[0]
    rules = Pay(currency="€", base=1000, per_point=0.5)
    paying = msgspec.structs.replace(free, pay=rules, exclude=Exclusion(min_trials=4))
    path = write_log(folder / "booth", paying, "007")
    real(path)
    shutil.copytree(folder / "booth", folder / "service")
    for side in ("booth", "service"):
        mark = new_annotation(
            read_log(path).session.started, [], AddPayment("1000,00 €"), by=side, blind=False
        )
        write_annotation(folder / side, mark)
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
    assert "'007' was paid €2000.00 of" in said
    assert "is overpaid, and €0.00 is owed" in said


def real(path):
    path.write_bytes(
        b"".join(rewritten(line, b'"kind":"simulated"', b'"kind":"real"') for line in read_log(path).lines)
    )
    return path


def add(path, change):
    write_annotation(
        path.parent, new_annotation(read_log(path).session.started, [], change, by="booth", blind=True)
    )


def paying(amount, name="cue-costs"):
    pay = None if amount is None else Pay(currency="EUR", base=amount)
    return msgspec.structs.replace(load_protocol("cue-costs")[0], name=name, pay=pay)


def test_what_is_owed_is_summed_apart_from_overpayments_and_notes_are_shown(tmp_path, write_log):
    for seed, (name, earned, paid) in enumerate([("short", 14, "6,00 EUR"), ("over", 5, "7.00 EUR")]):
        path = real(write_log(tmp_path, paying(earned), name, seed=seed, trials=1))
        add(path, AddPayment(paid))
    add(path, AddNote("=had no change"))
    rows = csv_of("pay", tmp_path).set_index("participant")
    assert rows[["pay", "paid_total", "owed", "overpaid", "paid"]].T.to_dict("list") == {
        "short": [14, 6, 8, 0, 0],
        "over": [5, 7, 0, 2, 1],
    }
    assert rows.notes["over"] == "'=had no change"
    said = invoke("pay", tmp_path).stderr
    assert (
        "earned 19.00 EUR. 13.00 EUR has been paid, of which 2.00 EUR is overpaid, and 8.00 EUR is owed"
        in said
    )
    assert "'over': =had no change" in said


def test_a_named_protocol_prices_only_its_own_logs_that_have_no_rules(tmp_path, write_log):
    studies = {
        "own": (13.9, "time-pressure"),
        "other": (13.9, "x"),
        "old": (None, "time-pressure"),
        "unpaid": (None, "y"),
    }
    for seed, (name, study) in enumerate(studies.items()):
        write_log(tmp_path, paying(*study), name, "guess", seed=seed, trials=1)
    pay = csv_of("pay", tmp_path, "--protocol", "time-pressure").set_index("participant").pay
    assert (pay["own"], pay["other"], pay["old"] >= 5, pay.isna()["unpaid"]) == (13.9, 13.9, True, True)


def test_a_session_whose_logs_conflict_has_a_row_that_says_what_each_would_pay(tmp_path, write_log):
    lines = read_log(write_log(tmp_path / "one", paying(5), "p1", trials=3)).lines
    other = [rewritten(line, b'"seconds":', b'"seconds":1') for line in lines[1:]]
    write_lines(tmp_path / "copy", [lines[0], *other])
    (row,) = csv_of("pay", tmp_path).itertuples()
    assert (row.participant, row.ending, math.isnan(row.pay)) == ("p1", "conflict", True)
    assert re.search(r"conflict .*3 of .*5.00 EUR.*3 of .*5.00 EUR.*cuesearch pick", row.problem)


def test_a_protocols_pay_applies_to_sessions_from_before_it_had_any(logs):
    rows = csv_of("pay", logs, "--protocol", "time-pressure").set_index("participant")
    assert (rows.currency["earlier"], rows.pay["earlier"] >= 5) == ("EUR", True)
    with pytest.raises(CuesearchError, match=r"no section \[pay\]"):
        invoke("pay", logs, "--protocol", "german-cities")


def test_a_table_has_no_sessions_to_pay(tmp_path):
    with pytest.raises(CuesearchError, match="from session logs"):
        invoke("pay", tmp_path)
