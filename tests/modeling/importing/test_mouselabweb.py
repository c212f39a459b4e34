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
        for number, (box, text) in enumerate(texts.items(), start=1)
        for row in (f'mouseover,{box},"{text}",{number}000', f"mouseout,{box},,{number}500")
    ]


def rows_of(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


@pytest.fixture
def samples(importer, published):
    for file in (published / "mouselabweb").iterdir():
        shutil.copyfile(file, importer.folder / file.name)
    return importer


def test_the_openings_are_those_of_mouselabwebs_own_processing(samples):
    trials = samples.imports(f"{VERSION_2} --drop optionOrder")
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
    assert [row["item"] for row in trials[:8]] == ["19", "4", "13", "15", "22", "1", "3", "5"]
    assert (trials[5]["a_amount"], trials[5]["b_delay"], trials[5]["response_seconds"]) == (
        "15.1",
        "2",
        "4.7750",
    )
    assert cuesearch.classify("out")["trials"].tolist() == [8, 8, 8, 7]


@pytest.mark.parametrize("more", ["", "--order optionOrder"])
def test_options_are_lettered_as_they_were_shown(samples, more):
    swapped = samples.imports(f"{VERSION_2} {more}")[5]
    assert (swapped["option_order"], swapped["screen_order"]) == ("B-A", "amount;delay")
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
    ("modes", "events", "searched", "seconds"),
    [
        ("0_0", "mouseover a0 100, mouseout a0 200, touchover a1 300, touchout a1 401", "B:rent", "0.101"),
        ("0_0", "mouseover heading 100, mouseover A 300, mouseover b1 8010", "B:size", "1"),
        ("1_0", "click a0 100, mouseout a0 600, click a0 700, mouseout a0 900", "A:rent;A:rent", "0.5;0.2"),
        ("1_1", "click a0 100, click a0 600, click b0 600", "A:rent;A:size", "0.5;8.41"),
        ("0_2", "mouseover a0 100, click a0 2100", "A:rent", "2"),
        ("1_3", "click a0 100, click a1 110, click a0 120", "A:rent;B:rent;A:rent", None),
    ],
)
def test_the_modes_of_opening_and_closing(importer, modes, events, searched, seconds):
    rows = ["{},{},,{}".format(*event.split()) for event in events.split(", ")]
    importer.save(raw=HEADER + page([f"events,open_close,{modes},20", *rows]))
    (trial,) = importer.imports(WITH_ITEMS)
    assert (trial["searched"], trial.get("searched_seconds")) == (searched, seconds)


def test_the_delay_of_version_2_comes_off_before_the_threshold(importer):
    events = [*hovering(a0="d=800", b0="d=450"), "mouseover,a1,d=700,3000", "mouseout,a1,,4122"]
    importer.save(raw=HEADER + page(events))
    (trial,) = importer.imports(WITH_ITEMS)
    assert (trial["searched"], trial["searched_seconds"]) == ("B:rent", "0.422")


def test_version_1_takes_the_delay_off_the_next_time_which_may_then_be_negative(importer):
    events = ["mouseover,a0,650,100", "mouseout,a0,,-1700", "mouseover,a1,700,400", "mouseout,a1,,750"]
    events += ["mouseover,b0,40,2800", "mouseout,b0,,1000"]
    importer.save(raw=HEADER + page(events))
    (trial,) = importer.imports(f"{WITH_ITEMS} --threshold 0")
    assert (trial["searched"], trial["searched_seconds"]) == ("B:rent", "0.35")


def test_a_page_that_was_sent_twice_counts_once(importer):
    events = [*hovering(a0="d=0"), "btnClick,A,,2600"]
    again = page(events, 12) + "12,flats,p1,192.0.2.1,A,submit,submit,succeeded,9400\n"
    importer.save(raw=HEADER + page(events, 11) + again + page(events, 13, item="lofts"))
    assert [(t["trial"], t["item"]) for t in importer.imports(WITH_ITEMS)] == [("1", "flats"), ("2", "lofts")]
    assert "sent twice, and counts once: id 11 and id 12 of 'p1'" in importer.said


def test_a_page_that_was_sent_again_with_another_choice_is_refused(importer):
    again = page([], 2, "B") + "2,flats,p1,192.0.2.1,B,btnClick,B,,9400\n"
    importer.save(raw=HEADER + page([]) + again)
    assert "id 2 of 'p1' is id 1 sent again, with another choice" in importer.refuses(WITH_ITEMS)


def test_a_page_that_was_answered_anew_is_another_trial_and_is_named(importer):
    others = "".join(page([], number, subject=f"p{number}") for number in (3, 4))
    importer.save(raw=HEADER + page(hovering(a0="")) + page(hovering(a1=""), 2) + others)
    assert len(importer.imports(WITH_ITEMS)) == 4
    assert "answered before, and count as further trials: id 2 of 'p1'" in importer.said


def test_a_download_that_was_appended_to_itself_counts_once(importer):
    importer.save(raw=(HEADER + page(hovering(a0="")) + page(hovering(a1=""), 2, item="lofts")) * 2)
    assert [trial["searched"] for trial in importer.imports(WITH_ITEMS)] == ["A:rent", "B:rent"]
    assert "twice count once: id '1' and '2'" in importer.said


def test_a_page_that_was_reloaded_keeps_its_openings_and_has_no_response_time(importer):
    before = page(hovering(a0="", b1="")).rpartition("1,flats")[0]
    importer.save(raw=HEADER + before + page(hovering(a1="")))
    (trial,) = importer.imports(WITH_ITEMS)
    assert (trial["searched"], trial.get("response_seconds")) == ("A:rent;B:size;B:rent", None)
    assert "Reloaded in the browser" in importer.said


def test_people_without_a_subject_are_not_taken_for_one(importer):
    importer.save(raw=HEADER + page([], subject="anonymous") + page([], 2))
    assert "row 2, column subject: 'anonymous' is what MouselabWEB calls" in importer.refuses(WITH_ITEMS)
    assert [t["participant"] for t in importer.imports(f"{WITH_ITEMS} --missing anonymous")] == ["p1"]


@pytest.mark.parametrize(
    "form", ['<span class="big">{}</span>', '{}"', '<i title="a, b">{}</i>', '<i title="a","b">{}</i>']
)
@pytest.mark.parametrize("is_escaped", [False, True])
def test_a_boxs_text_may_have_quotation_marks(importer, form, is_escaped):
    rows = [["id", "expname", "subject", "choice", "event", "name", "value", "time", "remark"]]
    for number, (box, value) in enumerate({"a0": 650, "a1": 700, "b0": 40, "b1": 62}.items(), start=1):
        text = form.format(value).replace('"', '""' if is_escaped else '"')
        rows += [["1", "x", "p1", "A", "mouseover", box, text, f"{number}000", "two\nlines"]]
        rows += [["1", "x", "p1", "A", "mouseout", box, "", f"{number}500", "two\nlines"]]
    importer.save(raw="".join('"' + '","'.join(row) + '"\n' for row in rows))
    (trial,) = importer.imports("mouselabweb raw.csv --boxes boxes.csv")
    assert [trial[column] for column in ("a_rent", "b_rent", "a_size", "b_size")] == [
        "650",
        "700",
        "40",
        "62",
    ]


def ordered(columns, rows, events=(), **page_options):
    return page([f"order,col,{columns},20", f"order,row,{rows},20", *events], **page_options)


def test_the_order_events_of_version_1_give_the_positions(importer):
    importer.save(
        raw=HEADER + ordered("1_0", "1_0", hovering(a0="")) + ordered("0_1", "0_1", number=2, subject="p2")
    )
    moved, plain = importer.imports(WITH_ITEMS)
    names = ("a_rent", "choice", "searched", "screen_order")
    assert [moved[name] for name in names] == ["700", "B", "B:rent", "size;rent"]
    assert [plain[name] for name in names] == ["650", "A", "", "rent;size"]
    assert [person.task.screen_order for person in cuesearch.load("out").participants] == [(1, 0), (0, 1)]


@pytest.mark.parametrize("heading", ["optionOrder", "Option order"])
def test_a_page_of_version_2_may_show_some_of_the_options(importer, heading):
    importer.save(
        items="item,a_rent,a_size,b_rent,b_size,c_rent,c_size\nflats,1,4,2,5,3,6\n",
        raw=HEADER.replace("\n", f",{heading}\n") + page([]).replace("\n", ",C-A\n"),
    )
    (trial,) = importer.imports(WITH_ITEMS)
    assert [trial.get(name) for name in ("a_rent", "b_rent", "c_rent", "choice")] == ["3", "1", None, "B"]


def test_boxes_with_custom_names_need_their_positions(importer):
    boxes = ["a1,A,rent,2,2", "a2,A,size,3,2", "b1,B,rent,2,3", "b2,B,size,3,3"]
    importer.save(raw=HEADER + ordered("0_2_1", "0_1_2", hovering(a2="")))
    importer.save(boxes="box,option,cue\n" + "\n".join(box[:-4] for box in boxes))
    assert "Add the columns row and column" in importer.refuses(WITH_ITEMS)
    importer.save(boxes="box,option,cue,row,column\n" + "\n".join(boxes))
    (trial,) = importer.imports(WITH_ITEMS)
    assert (trial["searched"], trial["screen_order"]) == ("B:size", "rent;size")


def test_options_in_rows_take_the_order_in_which_the_rows_were_shown(importer):
    importer.save(
        boxes="box,option,cue\n" + "".join(f"{o}0,{o},rent\n{o}1,{o},size\n" for o in "abc"),
        items="item,a_rent,a_size,b_rent,b_size,c_rent,c_size,correct\nflats,1,4,2,5,3,6,C\n",
        raw=HEADER + ordered("0_1", "2_0_1"),
    )
    (trial,) = importer.imports(WITH_ITEMS)
    assert [trial[name] for name in ("a_rent", "b_rent", "c_rent", "choice", "correct")] == list("312BA")


@pytest.mark.parametrize(
    ("first", "second", "screen_order", "note"),
    [
        ("Size/picture/Rent", "Size/picture/Rent", "size;rent", ""),
        ("area/price", "area/price", None, "attributeOrder lacks 'rent' and 'size'"),
        ("size/rent", "rent/size", None, "changed places between the trials of 'p1'"),
    ],
)
def test_the_attribute_order_of_version_2_is_the_screen_order(importer, first, second, screen_order, note):
    pages = [page([]).replace("\n", f",{first}\n"), page([], 2, item="lofts").replace("\n", f",{second}\n")]
    importer.save(raw=HEADER.replace("\n", ",attributeOrder\n") + "".join(pages))
    assert {trial.get("screen_order") for trial in importer.imports(WITH_ITEMS)} == {screen_order}
    assert note in importer.said


def test_version_1_has_its_values_in_the_boxes_text(importer):
    first = hovering(a0="<b>€1,250.50</b>", a1="€700", b0="Floor 2: 40&nbsp;m2", b1="Floor 2: 62 m2")
    second = [*hovering(a1="€700"), "onclick,btn2,Take it,4010"]
    importer.save(raw=HEADER + page(first, choice="btn1") + page(second, 2, "btn2", subject="007"))
    trials = importer.imports("mouselabweb raw.csv --boxes boxes.csv --options btn1,btn2")
    assert [[t[c] for c in ("a_rent", "b_rent", "a_size", "b_size")] for t in trials] == 2 * [
        ["1250.5", "700", "40", "62"]
    ]
    assert [(t["participant"], t["choice"], t["response_seconds"]) for t in trials] == [
        ("007", "B", "4"),
        ("p1", "A", "9"),
    ]
    assert "192.0.2.1" not in str(trials)


def test_values_are_never_guessed_from_text(importer):
    whole, command = hovering(a0="650", a1="700", b0="40", b1="62"), "mouselabweb raw.csv --boxes boxes.csv"
    importer.save(raw=HEADER + page(hovering(a0="2 a day", a1="50 a month", b0="40", b1="62")))
    assert "raw.csv, row 3, column value: '2 a day' is not a number" in importer.refuses(command)
    importer.save(raw=HEADER + page(whole) + page(hovering(a0="900"), 2))
    assert "'A:size' stayed closed in id 2 of 'p1'" in importer.refuses(command)


def test_downloads_that_overlap_count_once_and_pages_go_by_id(importer):
    early, late = page(hovering(a0=""), 9), page(hovering(b1=""), 10, item="lofts")
    (importer.folder / "downloads").mkdir()
    importer.save(**{"downloads/a": HEADER + late, "downloads/b": HEADER + late + early})
    trials = importer.imports("mouselabweb downloads --boxes boxes.csv --items items.csv")
    assert [(t["trial"], t["item"]) for t in trials] == [("1", "flats"), ("2", "lofts")]
    assert "in the files twice count once" in importer.said


def test_a_search_without_a_choice_can_be_a_timeout_and_a_questionnaire_is_none(importer):
    pages = page(hovering(a0="")) + page(hovering(a1=""), 2, "") + page([], 3, "", "survey")
    importer.save(raw=HEADER + pages)
    assert [t["timed_out"] for t in importer.imports(f"{WITH_ITEMS} --timeouts")] == ["0", "1"]
    assert "no choice: id 3" in importer.said


@pytest.mark.parametrize(
    ("raw", "message"),
    [
        (HEADER + page(hovering(c0="")), "raw.csv, row 3, column name: 'c0' is not in boxes.csv"),
        (HEADER + page(["mouseover,a0,,soon"]), "row 3, column time: 'soon' is not a number"),
        (
            HEADER + page(["mouseover,a0,d=0,500", "mouseout,a0,,400"]),
            "row 4, column time: earlier than row 3",
        ),
        (
            HEADER + page(["mouseout,a0,,900", "mouseover,a0,650,400"]),
            "row 4, column time: earlier than row 3",
        ),
        (HEADER + page(hovering(c="")), "row 3, column name: 'c' is not in boxes.csv"),
        (HEADER + page(["order,col,0_2,20", "order,row,0_1,20"]), "'0_2' is no order of rows or columns"),
        (HEADER + page(["click,a0,,50"]), "row 3, column event: 'click' neither opens nor closes"),
        (HEADER + page([], choice="btn1"), "row 2, column choice: 'btn1' is no option"),
        (HEADER + page([], choice="C"), "column choice: id 1 of 'p1' has the option C, and there are values"),
        (HEADER + page([], item="flat"), "row 2, column expname: 'flat' is no item in items.csv. Did you"),
        (HEADER + page([], subject=""), "row 2, column subject: this cell is empty"),
        ("id,expname,subject,choice,procdata\n1,flats,p1,A,x\n", "with its events unpacked"),
        (HEADER, "no trial to import"),
    ],
)
def test_a_fault_is_named_and_nothing_is_written(importer, raw, message):
    importer.save(raw=raw)
    assert message in importer.refuses(WITH_ITEMS)
