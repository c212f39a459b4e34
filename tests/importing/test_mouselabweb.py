"""MouselabWEB's downloads: real ones, against its own processing, and small ones typed here."""

import csv
import shutil
from collections import defaultdict

import pytest

import cuesearch

HEADER = "id,expname,subject,ip,choice,event,name,value,time\n"
WITH_ITEMS = "mouselabweb raw.csv --boxes boxes.csv --items items.csv"
VERSION_2 = "mouselabweb version_2.csv --boxes boxes.csv --items items.csv"


def page(events, number=1, choice="A", item="flats", subject="p1"):
    rows = ["onload,body,body,10", *events, "submit,submit,succeeded,9010"]
    return "".join(f"{number},{item},{subject},192.0.2.1,{choice},{row}\n" for row in rows)


def hovering(**texts):
    return [
        row
        for place, (box, text) in enumerate(texts.items(), start=1)
        for row in (f'mouseover,{box},"{text}",{place}000', f"mouseout,{box},,{place}500")
    ]


def rows_of(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


@pytest.fixture
def samples(desk, published):
    for file in (published / "mouselabweb").iterdir():
        shutil.copyfile(file, desk.folder / file.name)
    return desk


def test_the_openings_are_those_of_mouselabwebs_own_processing(samples):
    trials = samples.imports(VERSION_2)
    cells = {row["box"]: f"{row['option']}:{row['cue']}" for row in rows_of(samples.folder / "boxes.csv")}
    theirs = defaultdict(list)
    for row in rows_of(samples.folder / "version_2_processed.csv"):
        if row["choice"]:
            theirs[row["subject"], row["expname"], row["choice"]].append(
                (cells[row["boxname"]], int(row["boxtime"]) / 1000)
            )
    ours = {
        (row["participant"], row["item"], row["choice"]): list(
            zip(row["searched"].split(";"), map(float, row["searched_seconds"].split(";")), strict=True)
        )
        for row in trials
    }
    assert ours == theirs
    assert (len(ours), sum(map(len, ours.values()))) == (31, 212)
    assert "no choice: id 30 of 'p4' (version_2.csv, row" in samples.said
    assert "add --order optionOrder" in samples.said
    assert [row["item"] for row in trials[:8]] == ["19", "4", "13", "15", "22", "1", "3", "5"]
    assert (trials[5]["a_amount"], trials[5]["b_delay"], trials[5]["response_seconds"]) == (
        "15.1",
        "2",
        "4.7750",
    )
    assert cuesearch.classify("out")["trials"].tolist() == [8, 8, 8, 7]


def test_options_can_be_lettered_as_they_were_shown(samples):
    swapped = samples.imports(f"{VERSION_2} --order optionOrder")[5]
    assert (swapped["choice"], swapped["a_amount"], swapped["b_amount"]) == ("B", "17.4", "15.1")
    assert swapped["searched"].startswith("A:amount;B:amount;A:delay")


def test_the_real_version_1_has_no_choice_and_one_option(samples):
    command = "mouselabweb version_1.csv --boxes boxes.csv"
    assert samples.refuses(command).startswith("version_1.csv, column choice: no trial has a choice")
    samples.save(boxes="box,option,cue\na0,A,amount\na1,A,delay\n")
    assert "all boxes belong to one option" in samples.refuses(command)


def test_the_processed_download_is_named_as_such(samples):
    assert "processed data" in samples.refuses("mouselabweb version_2_processed.csv --boxes boxes.csv")


@pytest.mark.parametrize(
    ("ways", "events", "searched", "seconds"),
    [
        ("0_0", "mouseover a0 100, mouseout a0 200, touchover a1 300, touchout a1 401", "B:rent", "0.101"),
        ("0_0", "mouseover heading 100, mouseover A 300, mouseover b1 8010", "B:size", "1"),
        ("1_0", "click a0 100, mouseout a0 600, click a0 700, mouseout a0 900", "A:rent;A:rent", "0.5;0.2"),
        ("1_1", "click a0 100, click a0 600, click b0 600", "A:rent;A:size", "0.5;8.41"),
        ("0_2", "mouseover a0 100, click a0 2100", "A:rent", "2"),
        ("1_3", "click a0 100, click a1 110, click a0 120", "A:rent;B:rent;A:rent", None),
    ],
)
def test_the_ways_to_open_and_close(desk, ways, events, searched, seconds):
    rows = ["{},{},,{}".format(*event.split()) for event in events.split(", ")]
    desk.save(raw=HEADER + page([f"events,open_close,{ways},20", *rows]))
    (trial,) = desk.imports(WITH_ITEMS)
    assert (trial["searched"], trial.get("searched_seconds")) == (searched, seconds)


def test_a_box_that_was_left_before_its_delay_ended_showed_nothing(desk):
    desk.save(raw=HEADER + page(hovering(a0="d=800", a1="d=200")))
    assert desk.imports(WITH_ITEMS)[0]["searched"] == "B:rent"


def test_version_1_has_its_values_in_the_boxes_text(desk):
    first = hovering(a0="<b>€1,250.50</b>", a1="€700", b0="Floor 2: 40&nbsp;m2", b1="Floor 2: 62 m2")
    second = [*hovering(a1="€700"), "onclick,btn2,Take it,4010"]
    desk.save(raw=HEADER + page(first, choice="btn1") + page(second, 2, "btn2", subject="007"))
    trials = desk.imports("mouselabweb raw.csv --boxes boxes.csv --options btn1,btn2")
    assert [[t[c] for c in ("a_rent", "b_rent", "a_size", "b_size")] for t in trials] == 2 * [
        ["1250.5", "700", "40", "62"]
    ]
    assert [(t["participant"], t["choice"], t["response_seconds"]) for t in trials] == [
        ("007", "B", "4"),
        ("p1", "A", "9"),
    ]
    assert "192.0.2.1" not in str(trials)


def test_values_are_never_guessed_from_text(desk):
    whole, command = hovering(a0="650", a1="700", b0="40", b1="62"), "mouselabweb raw.csv --boxes boxes.csv"
    desk.save(raw=HEADER + page(hovering(a0="2 a day", a1="50 a month", b0="40", b1="62")))
    assert "raw.csv, row 3, column value: '2 a day' is not a number" in desk.refuses(command)
    desk.save(raw=HEADER + page(whole) + page(hovering(a0="900"), 2))
    assert "'A:size' stayed closed in id 2 of 'p1'" in desk.refuses(command)


def test_downloads_that_overlap_count_once_and_pages_go_by_id(desk):
    early, late = page(hovering(a0=""), 9), page(hovering(b1=""), 10, item="lofts")
    (desk.folder / "downloads").mkdir()
    desk.save(**{"downloads/a": HEADER + late, "downloads/b": HEADER + late + early})
    trials = desk.imports("mouselabweb downloads --boxes boxes.csv --items items.csv")
    assert [(t["trial"], t["item"]) for t in trials] == [("1", "flats"), ("2", "lofts")]
    assert "in two files count once" in desk.said


def test_a_search_without_a_choice_can_be_a_timeout_and_a_questionnaire_is_none(desk):
    pages = page(hovering(a0="")) + page(hovering(a1=""), 2, "") + page([], 3, "", "survey")
    desk.save(raw=HEADER + pages)
    assert [t["timed_out"] for t in desk.imports(f"{WITH_ITEMS} --timeouts")] == ["0", "1"]
    assert "no choice: id 3" in desk.said


@pytest.mark.parametrize(
    ("raw", "message"),
    [
        (HEADER + page(hovering(c0="")), "raw.csv, row 3, column name: 'c0' is not in boxes.csv"),
        (HEADER + page(["mouseover,a0,,soon"]), "row 3, column time: 'soon' is not a number"),
        (HEADER + page([]) * 2, "row 4, column time: earlier than row 3"),
        (HEADER + page(["click,a0,,50"]), "row 3, column event: 'click' neither opens nor closes"),
        (HEADER + page([], choice="btn1"), "row 2, column choice: 'btn1' is no option"),
        (HEADER + page([], choice="C"), "column choice: id 1 of 'p1' has the option C, and there are values"),
        (HEADER + page([], item="flat"), "row 2, column expname: 'flat' is no item in items.csv. Did you"),
        (HEADER + page([], subject=""), "row 2, column subject: this cell is empty"),
        ("id,expname,subject,choice,procdata\n1,flats,p1,A,x\n", "with its events unpacked"),
        (HEADER, "no trial to import"),
    ],
)
def test_a_fault_is_named_and_nothing_is_written(desk, raw, message):
    desk.save(raw=raw)
    assert message in desk.refuses(WITH_ITEMS)
