"""Which files, rows and columns come along, and that whatever does not is named."""

import zipfile

import pytest

import cuesearch
from cuesearch_shared.errors import CuesearchError
from support.commands import invoke

PLAIN = "table raw.csv --items items.csv"
HEADER = "participant,trial,item,cue,choice"


def test_the_trials_tables_own_columns_and_searches_without_a_choice_come_along(importer):
    importer.save(
        raw=f"{HEADER},condition,excluded,feedback,predict_mine,ip\n"
        "p,1,flats,rent,A,low,,0,B,192.0.2.1\np,2,lofts,rent,,,,1,A,192.0.2.1\n"
        "q,1,flats,size,B,high,,1,A,192.0.2.2\nq,,,,,,asleep,,,192.0.2.2\n"
    )
    trials = importer.imports(PLAIN)
    assert [(t["feedback"], t["predict_mine"], t["timed_out"]) for t in trials] == [
        ("0", "B", "0"),
        ("1", "A", "1"),
        ("1", "A", "0"),
    ]
    people = cuesearch.load("out").participants
    assert [(person.condition, person.excluded) for person in people] == [("low", ()), ("high", ("asleep",))]
    assert "Kept as timeouts, with no choice: trial 2 of 'p'" in importer.said
    assert "stay behind: 'ip'" in importer.said
    assert "192.0.2" not in str(trials)


def test_a_condition_that_varies_within_a_person_needs_another_name(importer):
    importer.save(raw=f"{HEADER},condition\np,1,flats,rent,A,slow\np,2,lofts,rent,A,fast\n")
    assert "--rename condition=NEW_NAME" in importer.refuses(PLAIN)
    trials = importer.imports(f"{PLAIN} --rename condition=pace")
    assert [(trial.get("condition"), trial["pace"]) for trial in trials] == [(None, "slow"), (None, "fast")]


def test_what_an_analysis_would_refuse_is_refused_at_its_source(importer):
    importer.save(raw=f"{HEADER},kind\np,1,flats,rent,A,\np,1,flats,size,A,school\n")
    refusal = importer.refuses(PLAIN)
    assert refusal.startswith("raw.csv, row 3, column kind: 'school' is not understood")
    assert "--drop kind" in refusal
    assert "kind" not in importer.imports(f"{PLAIN} --drop kind")[0]


def test_a_column_of_the_items_can_be_kept_and_a_declared_code_is_emptied(importer):
    importer.save(
        items="item,a_rent,a_size,b_rent,b_size,difficulty,kind\n99,99,40,700,62,hard,flat\n",
        raw=f"{HEADER},age\n99,99,99,rent,A,99\nq,1,99,rent,A,31\n",
    )
    first, second = importer.imports(f"{PLAIN} --keep difficulty --keep age --missing 99")
    assert [first[name] for name in ("participant", "trial", "item", "a_rent")] == ["99"] * 4
    assert (first["difficulty"], first["age"], second["age"]) == ("hard", "", "31")
    assert "the items stay behind: 'kind'" in importer.said


def test_a_trial_with_no_opening_and_no_choice_is_a_timeout_only_on_request(importer):
    importer.save(raw=f"{HEADER}\np,1,flats,rent,A\np,2,lofts,,\np,end,,,\n")
    assert len(importer.imports(PLAIN)) == 1
    assert "Left out, with no choice: trial 2 of 'p'" in importer.said
    assert [trial["timed_out"] for trial in importer.imports_again(f"{PLAIN} --timeouts")] == ["0", "1"]


def test_a_folders_files_are_read_or_named(importer):
    folder = importer.folder / "data"
    (folder / "pilots").mkdir(parents=True)
    for name in ("a.txt", "b.xls", "c.DAT", "pilots/d.csv", "e.log"):
        person = name.partition(".")[0][-1]
        (folder / name).write_text(f"{HEADER}\n{person},1,flats,rent,A\n".replace(",", "\t"))
    (folder / "readme.txt").write_text("Collected in May.\n")
    (folder / "aborted.csv").touch()
    assert [trial["participant"] for trial in importer.imports("table data --items items.csv")] == list("abc")
    assert all(f"'{name}'" in importer.said for name in ("pilots", "e.log", "readme.txt", "aborted.csv"))
    assert len(importer.imports_again("table data data/pilots --items items.csv")) == 4
    assert "pilots" not in importer.said


def test_a_persons_file_that_lacks_a_column_is_refused(importer):
    (importer.folder / "data").mkdir()
    importer.save(
        **{"data/a": f"{HEADER}\np,1,flats,rent,A\n", "data/b": "id,trial,item,cue,choice\nq,1,flats,,A\n"}
    )
    assert "b.csv: found no header row with the column 'participant'" in importer.refuses(
        "table data --items items.csv"
    )


ROWS = f"{HEADER},at\np,1,flats,rent,A,5\np,1,flats,size,A,9\np,2,lofts,size,B,4\n"


@pytest.mark.parametrize(("files", "raw"), [("copy.csv", ROWS), ("--start at", ROWS * 2)])
def test_a_copy_counts_once(importer, files, raw):
    importer.save(raw=raw, copy=ROWS)
    assert [trial["searched"] for trial in importer.imports(f"{PLAIN} {files}")] == ["rent;size", "size"]
    assert (
        "count once" in importer.said
        or "repeat another in every cell are left out: 3, from row 6" in importer.said
    )


@pytest.mark.parametrize(
    ("raw", "more", "message"),
    [
        (ROWS * 2, "", "row 6, column trial: trial 1 of 'p' began in row 2, and others came between. This"),
        (f"{HEADER}\np,1,flats,rent,A\n,,,size,\np,2,lofts,rent,A\n,,,size,\n", "", "Fill in the trial"),
        (f"{HEADER},timed_out\np,1,flats,rent,A,1\n", "", "--drop timed_out"),
        (ROWS, "--drop att", "Did you mean 'at'?"),
        (ROWS, "--rename at=cue", "two columns 'cue'"),
        (ROWS, "--rename at", "OLD=NEW"),
        (ROWS, "--recoded rant", "Did you mean 'rent'?"),
    ],
)
def test_what_would_lose_or_double_data_is_refused(importer, raw, more, message):
    importer.save(raw=raw)
    assert message in importer.refuses(f"{PLAIN} {more}")


CLICKS = [[*HEADER.split(","), "ip"]] + [
    [person, trial, "flats", "rent", "A", "192.0.2.1"] for person in "pq" for trial in (1, 2)
]
PEOPLE = [["participant", "excluded"], ["p", None], ["q", "asleep"]]


def test_one_workbook_may_hold_the_clicks_the_items_and_the_people(importer, workbook):
    items = [["item", "a_rent", "a_size", "b_rent", "b_size"], ["flats", 650, 40, 700, 62]]
    (importer.folder / "all.xlsx").write_bytes(workbook(PEOPLE, CLICKS, items))
    assert [trial["a_rent"] for trial in importer.imports("table all.xlsx --items all.xlsx")] == ["650"] * 4
    assert "the sheet 'Sheet1' was read, and not 'Sheet'" in importer.said
    assert [person.id for person in cuesearch.load("out", participants="all.xlsx").included] == ["p"]


def test_two_sheets_of_clicks_are_refused_even_if_one_lacks_a_column(importer, workbook):
    (importer.folder / "all.xlsx").write_bytes(workbook(CLICKS, PEOPLE, [row[:4] for row in CLICKS]))
    assert "'Sheet' and 'Sheet2' each hold" in importer.refuses("table all.xlsx --items items.csv")


def test_only_the_sheet_of_cues_is_copied_from_a_workbook(importer, workbook):
    cues = [["cue", "direction", "validity"], ["rent", "lower", (0.8, "0%")], ["size", "higher", 0.625]]
    (importer.folder / "all.xlsx").write_bytes(workbook([["ip"], ["192.0.2.1"]], cues))
    importer.save(raw=ROWS)
    invoke("import", *PLAIN.split(), "--cues", "all.xlsx", "--out", "out")
    with zipfile.ZipFile("out/cues.xlsx") as archive:
        assert not any(b"192.0.2.1" in archive.read(name) for name in archive.namelist())
    [person] = cuesearch.load("out").participants
    assert list(person.task.cues.validity) == [0.8, 0.625]


def test_weights_under_another_name_are_pointed_out(importer):
    importer.save(raw=f"{HEADER},Gewicht rent,Gewicht size\np,1,flats,rent,A,3,1\n")
    importer.imports(PLAIN)
    assert "--rename gewicht_rent=weight_rent" in importer.said
    renames = "--rename gewicht_rent=weight_rent --rename gewicht_size=weight_size"
    assert importer.imports_again(f"{PLAIN} {renames}")[0]["weight_rent"] == "3"
    assert "weights" not in importer.said


def test_a_file_with_other_headings_is_told_the_next_step(importer):
    importer.save(raw="vp,trial,cue,choice,o1_rent,o1_size,o2_rent,o2_size\np,1,rent,A,650,40,700,62\n")
    with pytest.raises(CuesearchError, match="convert it first with `cuesearch import`"):
        cuesearch.load("raw.csv")
    assert "with --participant" in importer.refuses("table raw.csv")
    assert "--rename OLD=a_rent" in importer.refuses("table raw.csv --participant vp")
    refusal = importer.refuses("table raw.csv --participant vp --rename o1_rent=a_rent")
    assert "'a_size' is missing. Similar columns: 'o1_size' and 'o2_size'" in refusal


def test_the_items_may_be_named_under_the_same_heading_as_in_the_data(importer):
    importer.save(
        items="Aufgabe,a_rent,a_size,b_rent,b_size\n7,650,40,700,62\n",
        raw="participant,trial,Aufgabe,cue,choice\np,1,7,rent,A\n",
    )
    [trial] = importer.imports(f"{PLAIN} --item Aufgabe")
    assert (trial["item"], trial["a_rent"]) == ("7", "650")
    assert "stay behind" not in importer.said


def test_rename_gives_the_items_their_values_and_leaves_their_other_columns(importer):
    importer.save(
        items="item,left_rent,left_size,right_rent,right_size,correct\nx,700,50,800,60,B\n",
        raw="participant,trial,item,cue,choice,correct\np,1,x,rent,A,sure\n",
    )
    plain = "table raw.csv --items items.csv --rename correct=feeling"
    assert "--rename left_CUE=a_CUE" in importer.refuses(plain)
    assert "'rihgt_rent', which no file has" in importer.refuses(f"{plain} --rename rihgt_CUE=b_CUE")
    assert "two columns" in importer.refuses(f"{plain} --rename left_CUE=a_CUE --rename right_CUE=a_CUE")
    [row] = importer.imports(f"{plain} --rename left_CUE=a_CUE --rename right_CUE=b_CUE")
    assert [row[name] for name in ("a_rent", "b_size", "correct", "feeling")] == [
        "700",
        "60",
        "B",
        "sure",
    ]
