"""Tables with a row for each opening, in the shapes that other programs give them."""

import csv

import openpyxl
import pytest

import cuesearch
from cuesearch_shared import limits
from cuesearch_shared.errors import CuesearchError

HEADER = "participant,trial,item,option,cue,choice\n"
PLAIN = "table raw.csv --items items.csv"


def columns(trials, *names):
    return [tuple(trial.get(name) for name in names) for trial in trials]


def test_rows_of_events_among_other_screens_as_from_jspsych(importer):
    importer.save(
        raw="subject,trial_type,round,problem,box,ms,response,rt,correct,group\n"
        "007,instructions,,,,,,5000,,fast\n"
        "007,open,1,flats,a0,300,null,,,fast\n"
        "007,open,1,flats,a1,1250,null,,,fast\n"
        "007,choose,1,flats,,,1,2400,true,fast\n"
        "007,choose,2,lofts,,,0,800,false,fast\n"
    )
    trials = importer.imports(
        "table raw.csv --boxes boxes.csv --items items.csv --participant subject --trial round "
        "--item problem --duration ms --choice response --options 0,1 --response-time rt --unit ms "
        "--condition group"
    )
    assert columns(
        trials, "participant", "condition", "choice", "correct", "searched", "searched_seconds"
    ) == [
        ("007", "fast", "B", "B", "A:rent;B:rent", "0.3;1.25"),
        ("007", "fast", "A", "B", "", ""),
    ]
    first, second = cuesearch.load("out").participants[0].trials
    assert [(opening.option, opening.cue, opening.seconds) for opening in first.openings] == [
        (0, 0, 0.3),
        (1, 0, 1.25),
    ]
    assert (first.response_seconds, first.item.options, second.openings) == (2.4, ((650, 40), (700, 62)), ())


def test_lists_of_clicks_as_from_psychopy(importer):
    importer.save(
        raw="item,trials.thisN,mouse.clicked_name,mouse.time,key.keys,key.rt,participant,\n"
        "flats,,['a0'],[0.2],left,1.5,p1,\n"
        "flats,0,\"['b1', 'heading', 'a0']\",\"[0.5, 0.9, 1.4]\",right,2.125,p1,\n"
        "lofts,1,[],[],None,,p1,\n"
    )
    trials = importer.imports(
        "table raw.csv --boxes boxes.csv --items items.csv --trial trials.thisN --box mouse.clicked_name "
        "--start mouse.time --choice key.keys --options left,right --response-time key.rt --unit s"
    )
    assert columns(trials, "trial", "searched", "choice", "response_seconds") == [
        ("0", "B:size;A:rent", "B", "2.1250")
    ]
    assert "from row 2 on" in importer.said
    assert "no choice: trial 1 of 'p1' (raw.csv, row 4)" in importer.said


def test_fixations_are_put_in_order_and_merged_before_the_threshold(importer):
    fixations = ["a0 60 120", "a0 0 60", ". 130 300", "a0 310 500", "b1 510 610", "a1 620 900"]
    rows = ["LABEL TRIAL_INDEX item choice AREA START END", *(f"p1 1 flats A {cells}" for cells in fixations)]
    (importer.folder / "report.txt").write_text("\r\n".join(rows).replace(" ", "\t"), "utf-16")
    (trial,) = importer.imports(
        "table report.txt --boxes boxes.csv --items items.csv --participant LABEL --trial TRIAL_INDEX "
        "--box AREA --start START --end END --unit ms --merge --threshold 100"
    )
    assert (trial["searched"], trial["searched_seconds"]) == ("A:rent;A:rent;B:rent", "0.12;0.19;0.28")


def test_values_weights_and_a_third_option_in_the_rows_with_decimal_commas(importer):
    header = "participant;block;trial;option;cue;choice;a_rent;b_rent;c_rent;a_size;b_size;c_size;"
    importer.save(
        raw=f"{header}weight_rent;weight_size;mood\n"
        "=p1;x;1;C;Rent;;650,5;700;-3;40;62;1,25;0,7;0,3;@home\n=p1;x;1;A;size;C\n"
        "=p1;y;1;B;size;B;1;2;3;4;5;6;1;2;\n"
    )
    trials = importer.imports("table raw.csv --trial block --trial trial --keep mood")
    assert columns(trials, "participant", "trial", "a_rent", "c_rent", "weight_rent", "searched", "mood") == [
        ("'=p1", "1", "650.5", "-3", "0.7", "C:rent;A:size", "'@home"),
        ("'=p1", "2", "1", "3", "1", "B:size", ""),
    ]
    (person,) = cuesearch.load("out").participants
    assert (person.id, person.trials[0].item.weights) == ("=p1", (0.7, 0.3))


def test_without_options_whole_rows_were_opened_and_a_workbook_serves(importer):
    book = openpyxl.Workbook()
    for row in (["Participant", "Trial", "Item", "Cue", "Choice"], [7, 1, "flats", "size", "b"]):
        book.active.append(row)
    book.save(importer.folder / "raw.xlsx")
    assert columns(importer.imports("table raw.xlsx --items items.csv"), "searched", "choice") == [
        ("size", "B")
    ]
    assert cuesearch.load("out").participants[0].trials[0].searched == (1,)


def test_a_real_study_comes_back_from_its_long_form(importer, published):
    study = published / "callaway_2023_highlighting"
    with (study / "trials.csv").open(encoding="utf-8", newline="") as file:
        original = list(csv.DictReader(file))[:280]
    with (importer.folder / "raw.csv").open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, [*original[0], "option", "cue"])
        writer.writeheader()
        for trial in original:
            for token in trial["searched"].split(";"):
                writer.writerow(trial | {"option": token[:1], "cue": token[2:]})
    importer.save(cues=(study / "cues.csv").read_text("utf-8"))
    trials = importer.imports("table raw.csv")
    names = [name for name in trials[0] if name not in ("has_clicks", "response_seconds")]
    assert len(names) == 26
    assert [float(t["response_seconds"]) for t in trials] == [float(t["response_seconds"]) for t in original]
    assert columns(trials, *names) == columns(original, *names)


@pytest.mark.parametrize(
    ("rows", "more", "message"),
    [
        ("p,1,flats,A,rant,A", "", "raw.csv, row 2, column cue: 'rant' is no cue in cues.csv. Did you mean"),
        ("p,1,flats,top,rent,A", "", "row 2, column option: 'top' is no option"),
        ("p,1,flats,,rent,A", "", "row 2, column option: this opening has a cue and no option"),
        ("p,1,flats,C,rent,A", "", "row 2, column option: trial 1 of 'p' has the option C"),
        ("p,1,flats,A,rent,A p,1,flats,B,rent,B", "", "row 3, column choice: 'B' differs from 'A' in row 2"),
        ("p,1,flats,A,rent,A p,2,lofts,,,A p,1,flats,,,A", "", "row 4, column trial: trial 1 of 'p' began"),
        ("p,1,flats,,,A p,2,lofts,,,A", "--condition item", "row 3, column item: 'p' has 'lofts' here"),
        ("p,1,flats,A,rent,A", "--order option", "column option: 'A' does not name each of the 2 options"),
        ("p,1,flats,A,rent,A", "--choice choise", "row 1: the column 'choise' is missing. Did you mean"),
        ("p,1,flats,A,rent,A", "--duration trial", "--unit ms"),
        ("p,1,flats,A,rent,A", "--options x,y --options y,x", "to two options"),
        ("p,1,flats,A,rent,A", "--keep choice", "its own column 'choice'"),
        ("p,1,flats,A,rent,A p,2,flats,,,A p,3,flats,,,A", "", "row 4: more than the limit of 2 trials"),
    ],
)
def test_a_fault_is_named_and_nothing_is_written(importer, monkeypatch, rows, more, message):
    monkeypatch.setattr(limits, "MAX_TRIALS", 2)
    importer.save(raw=HEADER + rows.replace(" ", "\n"))
    assert message in importer.refuses(f"{PLAIN} {more}")


def test_a_fault_in_another_table_is_named_there(importer):
    importer.save(raw=HEADER + "p,1,lofts,A,rent,A", copy=HEADER + "p,1,lofts,B,rent,A")
    assert "copy.csv, row 2, column trial: trial 1 of 'p' is in row 2 of raw.csv" in importer.refuses(
        f"{PLAIN} copy.csv"
    )
    importer.save(items="item,a_rent,a_size,b_rent,b_size\nflats,1,2,3,4\nlofts,900,81,820,big\n")
    assert importer.refuses(PLAIN).startswith("items.csv, row 3, column b_size: 'big' is not a number")
    importer.save(boxes="box,option,cue\na0,A,rent\na1,,rent\n")
    assert importer.refuses(f"{PLAIN} --boxes boxes.csv").startswith("boxes.csv, row 3, column option")


def test_ordered_words_stay_words_and_an_item_keeps_its_tables_name(importer):
    importer.save(
        cues="cue,levels,unit\nrent,,€\nsize,small;large,\n",
        items="item,a_rent,a_size,b_rent,b_size,correct\n7,650 €,Large,700,small,right\n",
        raw=HEADER + "p,1.0,7.0,left,size,left",
    )
    trials = importer.imports(f"{PLAIN} --options left,right")
    assert columns(trials, "item", "a_rent", "a_size", "correct") == [("7", "650", "large", "B")]
    assert cuesearch.load("out").participants[0].trials[0].item.options == ((650, 1), (700, 0))


def test_an_earlier_result_is_not_overwritten(importer):
    importer.save(raw=HEADER + "p,1,lofts,A,rent,A")
    importer.imports(PLAIN)
    with pytest.raises(CuesearchError, match="not an empty folder"):
        importer.imports(PLAIN)


OPENED = "participant,trial,item,option,cue,value,choice"


def test_a_trials_own_weights_and_an_items_names_come_along(importer):
    importer.save(
        items="item,a_rent,a_size,b_rent,b_size,name_a,name_b,floor\nflats,650,40,700,62,Elm,Oak,2\n",
        raw=f"{OPENED},weight_rent,weight_size,shown\np,1,flats,A,rent,650,A,0.2,0.8,BA\n",
    )
    trials = importer.imports(f"{PLAIN} --order shown --keep weight_rent")
    assert columns(trials, "weight_rent", "weight_size", "name_a", "a_rent") == [("0.2", "0.8", "Oak", "700")]
    assert "the items stay behind: 'floor'" in importer.said


def test_weights_come_along_with_the_boxes_text_too(importer):
    cells = ["A,rent,650", "B,rent,700", "A,size,40", "B,size,62"]
    importer.save(
        raw=f"{OPENED},weight_rent,weight_size\n" + "".join(f"p,1,,{cell},A,3,1\n" for cell in cells)
    )
    assert columns(importer.imports("table raw.csv --value value"), "weight_rent", "b_size") == [("3", "62")]


@pytest.mark.parametrize(
    ("more", "rows", "words"),
    [
        ("", ["A,rent,700,A", "B,rent,650,A"], "row 2, column value: '700' differs from a_rent, '650'"),
        ("", ["A,rent,650,A", "A,rent,900,A"], "row 3, column value: '900' differs from '650' in row 2"),
        (",a_size,b_size", ["A,rent,650,A,62,40"], "column a_size: '62' differs from a_size, '40'"),
        ("", ["A,rent,€6.5k,A", "B,rent,€7k,A"], "add --recoded 'rent'"),
    ],
)
def test_what_was_shown_must_not_contradict_itself_or_the_items(importer, more, rows, words):
    importer.save(raw=f"{OPENED}{more}\n" + "".join(f"p,1,flats,{row}\n" for row in rows))
    assert words in importer.refuses(f"{PLAIN} --value value")


def test_a_cue_that_is_declared_as_recoded_must_be_so_consistently(importer):
    command = f"{PLAIN} --value value --recoded rent"
    importer.save(raw=f"{OPENED}\np,1,flats,A,rent,**,A\np,2,lofts,A,rent,**,A\n")
    assert "row 3, column value: '**' stands for '900' here, and for '650' in row 2" in importer.refuses(
        command
    )
    importer.save(raw=f"{OPENED}\np,1,flats,A,rent,**,A\np,2,lofts,A,rent,****,A\n")
    assert columns(importer.imports(command), "a_rent") == [("650",), ("900",)]


def test_a_cues_labels_are_its_values(importer):
    importer.save(
        cues="cue,label_0,label_1\nlift,Stairs,Lift\nbath,,\n",
        items="item,a_lift,a_bath,b_lift,b_bath\nflats,1,0,0,1\n",
        raw=f"{OPENED}\np,1,flats,A,lift,Stairs,A\n",
    )
    assert "'Stairs' differs from a_lift, '1'" in importer.refuses(f"{PLAIN} --value value")
    importer.save(raw=f"{OPENED}\np,1,flats,A,lift,Lift,A\np,1,flats,B,bath,Yes,A\n")
    assert columns(importer.imports(f"{PLAIN} --value value"), "a_lift", "b_bath") == [("1", "1")]


def test_predictions_are_not_kept_under_other_letters(importer):
    importer.save(raw=f"{OPENED},predict_mine,shown\np,1,flats,A,rent,650,A,B,BA\n")
    assert "letters change" in importer.refuses(f"{PLAIN} --order shown --keep predict_mine")


@pytest.mark.parametrize("shown", ["1,200 €", "1.200", "1 200", "1200.5"])
def test_a_value_may_be_shown_rounded_or_in_thousands(importer, shown):
    stated = "1200.46" if shown == "1200.5" else "1200"
    importer.save(
        items=f"item,a_rent,a_size,b_rent,b_size\nflats,{stated},40,700,62\n",
        raw=f'{OPENED}\np,1,flats,A,rent,"{shown}",A\n',
    )
    assert columns(importer.imports(f"{PLAIN} --value value"), "a_rent") == [(stated,)]


def test_a_decimal_mark_is_no_mark_between_thousands(importer):
    importer.save(raw=f"{OPENED}\np,1,flats,A,size,40,A\np,1,flats,B,size,6.2,A\n")
    assert "'6.2' differs from b_size, '62'" in importer.refuses(f"{PLAIN} --value value")
