"""Choices and lists of clicks as Gorilla, PsychoPy, jsPsych and oTree programs write them."""

import csv

import numpy as np
import pytest

WITH_BOXES = "table raw.csv --boxes boxes.csv --items items.csv"


def save_rows(importer, header, *rows):
    with (importer.folder / "raw.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([header.split(","), *rows])


def test_the_choice_may_be_a_row_among_the_clicks_as_in_gorilla(importer):
    importer.save(
        raw="participant,Trial Number,item,Zone Name,Reaction Time,Correct,Timed Out\n"
        "g1,BEGIN TASK,,,,0,\ng1,1,flats,heading,500,0,1\ng1,1,flats,a0,800,0,\ng1,1,flats,a1,1500,0,\n"
        "g1,1,flats,pickL,2300,1,\ng1,1,flats,b0,2900,0,\ng1,2,lofts,a1,700,0,\ng1,2,lofts,pickR,1400,0,\n"
        "g1,4,lofts,heading,5000,0,1\ng1,END TASK,,,,0,\n"
    )
    trials = importer.imports(
        f"{WITH_BOXES} --trial 'Trial Number' --box 'Zone Name' --choice 'Zone Name' --options pickL,pickR "
        "--start 'Reaction Time' --response-time 'Reaction Time' --unit ms"
    )
    names = ("trial", "choice", "correct", "searched", "response_seconds", "timed_out")
    assert [[trial[name] for name in names] for trial in trials] == [
        ["1", "A", "A", "A:rent;B:rent", "2.3", "0"],
        ["2", "B", "A", "B:rent", "1.4", "0"],
        ["4", "", "", "", "", "1"],
    ]
    assert "Openings after the choice are left out in trial 1 of 'g1'" in importer.said


def test_the_choice_may_end_the_list_of_clicks_as_in_psychopy(importer):
    save_rows(
        importer,
        "participant,trial,item,box,time",
        ["p", 1, "flats", ["a0", "a1", "pickL"], [0.81, 1.625, 2.4]],
        ["p", 2, "lofts", ["pickR"], [1.125]],
    )
    trials = importer.imports(
        f"{WITH_BOXES} --choice box --options pickL,pickR --start time --response-time time --unit s"
    )
    assert [(t["choice"], t["searched"], float(t["response_seconds"])) for t in trials] == [
        ("A", "A:rent;B:rent", 2.4),
        ("B", "", 1.125),
    ]


def test_the_choice_may_be_an_option_without_a_cue(importer):
    importer.save(raw="participant,trial,item,option,cue\np,1,flats,A,rent\np,1,flats,B,\n")
    (trial,) = importer.imports("table raw.csv --items items.csv --choice option")
    assert (trial["choice"], trial["searched"]) == ("B", "A:rent")


def test_a_choice_on_a_screen_with_its_own_clock_does_not_cut_the_search_off(importer):
    importer.save(raw="participant,trial,item,box,at\np,1,flats,a0,800\np,1,flats,a1,1500\np,1,flats,B,600\n")
    assert "leave out --start" in importer.refuses(f"{WITH_BOXES} --choice box --start at")
    assert importer.imports(f"{WITH_BOXES} --choice box")[0]["searched"] == "A:rent;B:rent"


def test_clicks_on_two_options_are_refused(importer):
    save_rows(importer, "participant,trial,item,box", ["p", 1, "flats", ["A", "a0", "B"]])
    assert "'B' differs from 'A' in row 2" in importer.refuses(f"{WITH_BOXES} --choice box")


NAMES, TIMES = ["a0", "a1", "b0"], [0.41, 1.375, 0.52]


@pytest.mark.parametrize(
    ("names", "times"),
    [
        (NAMES, TIMES),
        ('["a0","a1","b0"]', "[0.41,1.375,0.52]"),
        (list(np.array(NAMES)), list(np.array(TIMES))),
        (np.array(NAMES), np.array(TIMES)),
        (repr(np.array(NAMES)), repr(np.array(TIMES))),
        (tuple(NAMES), tuple(TIMES)),
        ('c("a0", "a1", "b0")', "c(0.41, 1.375, 0.52)"),
        ("a0;a1;b0", "0.41;1.375;0.52"),
        ("a0;a1;b0;", "0,41;1,375;0,52;"),
        ("a0|a1|b0", "0.41|1.375|0.52"),
        (",a0,a1,b0", ",0.41,1.375,0.52"),
        ("a0, a1, b0", "0.41, 1.375, 0.52"),
        ("a0 a1 b0", "0.41 1.375 0.52"),
    ],
    ids=str,
)
def test_every_way_to_write_a_list_gives_the_same(importer, names, times):
    save_rows(importer, "participant,trial,item,box,lasted,choice", ["p", 1, "flats", names, times, "A"])
    (trial,) = importer.imports(f"{WITH_BOXES} --duration lasted --unit s")
    assert trial["searched"] == "A:rent;B:rent;A:size"
    assert list(map(float, trial["searched_seconds"].split(";"))) == TIMES


def test_a_boxs_name_may_have_a_separator(importer):
    importer.save(boxes='box,option,cue\n"rent, left",A,rent\nright size,B,size\n')
    save_rows(
        importer,
        "participant,trial,item,box,choice",
        ["p", 1, "flats", "rent, left", "A"],
        ["p", 2, "flats", ["right size", "rent, left"], "A"],
        ["p", 3, "flats", ["right size"], "A"],
    )
    assert [trial["searched"] for trial in importer.imports(WITH_BOXES)] == [
        "A:rent",
        "B:size;A:rent",
        "B:size",
    ]


def test_an_unknown_box_in_a_list_is_named_by_itself(importer):
    importer.save(raw="participant,trial,item,box,choice\np,1,flats,a0;z9,A\n")
    assert "column box: 'z9' is not in boxes.csv" in importer.refuses(WITH_BOXES)


def test_a_list_of_shown_values_is_checked_too(importer):
    importer.save(raw="participant,trial,item,box,shown,choice\np,1,flats,a0;a1,700;650,A\n")
    assert "'700' differs from a_rent" in importer.refuses(f"{WITH_BOXES} --value shown")


def answers(*rows):
    lines = [f"p,{number},flats,A,rent,{row}\n" for number, row in enumerate(rows, start=1)]
    return "participant,trial,item,option,cue,choice,correct\n" + "".join(lines)


PLAIN = "table raw.csv --items items.csv"


def test_a_stray_key_is_no_option(importer):
    importer.save(raw=answers("f,", "a,", "b,"))
    refusal = importer.refuses(f"{PLAIN} --options f,j")
    assert "row 3, column choice: 'a' is no option" in refusal
    assert "row 4, column choice: 'b' is no option" in refusal
    trials = importer.imports(f"{PLAIN} --options f,j --missing choice=a --missing choice=b")
    assert [(trial["choice"], trial["timed_out"]) for trial in trials] == [("A", "0"), ("", "1"), ("", "1")]


def test_a_key_that_is_a_letter_does_not_move_the_options_of_another_column(importer):
    importer.save(raw=answers("a,").replace("\np,1", "\np,1,flats,B,size,,\np,1"))
    (trial,) = importer.imports(f"{PLAIN} --options l,a")
    assert (trial["choice"], trial["searched"]) == ("B", "B:size;A:rent")


@pytest.mark.parametrize(
    ("rows", "options", "right"),
    [
        (["A,T", "A,F"], "", "AB"),
        (["f,f", "f,j"], "--options f,j", "AB"),
        (["1,1", "1,0"], "--options 1,2", "AB"),
        (["1,1", "1,2"], "--options 1,2", "AB"),
    ],
)
def test_the_whole_column_decides_what_correct_means(importer, rows, options, right):
    importer.save(raw=answers(*rows))
    assert [trial["correct"] for trial in importer.imports(f"{PLAIN} {options}")] == list(right)


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (["0,1", "1,0"], "--options 0,1", "may be an option, or mean right or wrong"),
        (["y,y", "y,n"], "--options y,n", "may be an option, or mean right or wrong"),
        (["A,0", "B,0"], "", "every choice is marked as wrong"),
    ],
)
def test_a_doubtful_correct_is_refused_and_can_be_dropped(importer, rows, options, message):
    importer.save(raw=answers(*rows))
    assert message in importer.refuses(f"{PLAIN} {options}")
    assert "correct" not in importer.imports(f"{PLAIN} {options} --drop correct")[0]


@pytest.mark.parametrize("in_items", [True, False])
def test_f_is_an_option_among_eight(importer, in_items):
    header = ",".join(f"{letter}_{cue}" for letter in "abcdefgh" for cue in ("rent", "size"))
    values = ",".join(map(str, range(16)))
    importer.save(items=f"item,correct,{header}\nflats,{'F' * in_items},{values}\n")
    importer.save(raw=answers("G," + "F" * (not in_items)))
    assert [(trial["choice"], trial["correct"]) for trial in importer.imports(PLAIN)] == [("G", "F")]


def test_the_data_must_not_contradict_the_items_right_answer(importer):
    importer.save(
        items="item,a_rent,a_size,b_rent,b_size,correct\nflats,1,2,3,4,B\n", raw=answers("B,1", "A,1")
    )
    assert "row 3, column correct: '1' contradicts the items" in importer.refuses(PLAIN)


def test_a_list_of_the_cues_names_needs_no_table_of_boxes(importer):
    save_rows(importer, "participant,trial,item,opened,choice", ["p", 1, "flats", "size, rent", "B"])
    assert "give it to --cue" in importer.refuses("table raw.csv --items items.csv --box opened")
    (trial,) = importer.imports("table raw.csv --items items.csv --cue opened")
    assert trial["searched"] == "size;rent"
