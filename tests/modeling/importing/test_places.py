"""Shuffled options, and data that name them by their places on the screen."""

import pytest

# Three options, since with two an order is its own inverse. C stood first, then A and B. A was opened and
# chosen, and B was right.
ITEMS = "item,a_rent,a_size,b_rent,b_size,c_rent,c_size\nflats,600,40,700,50,800,60\n"
HEADINGS = "participant,trial,item,shown,option,cue,value,choice,correct"
TYPED = "table raw.csv --items items.csv --value value --order shown"
EXPECTED = {"a_rent": "800", "b_rent": "600", "choice": "B", "searched": "B:rent", "correct": "C"}


def expected_columns(trial):
    return {column: trial[column] for column in EXPECTED}


@pytest.mark.parametrize(
    ("cells", "more"),
    [
        ("A,rent,600,A,B", ""),
        ("A,rent,600,1st,B", "--options 1st,2nd,3rd --by-place none"),
        ("A,rent,600,g,B", "--options f,g,h --by-place choice"),
        ("B,rent,600,A,B", "--by-place boxes"),
        ("mid,rent,600,g,h", "--options f,g,h --options left,mid,right --by-place choice,boxes,correct"),
    ],
)
def test_places_and_options_give_the_same_trial(importer, cells, more):
    importer.save(items=ITEMS, raw=f"{HEADINGS}\np,1,flats,CAB,{cells}\n")
    (trial,) = importer.imports(f"{TYPED} {more}")
    assert expected_columns(trial) == EXPECTED


def test_right_answers_with_the_choices_names_go_as_those_do(importer):
    importer.save(
        items=ITEMS, raw=f"{HEADINGS}\np,1,flats,CAB,A,rent,600,g,h\np,2,flats,ABC,A,rent,600,h,g\n"
    )
    trials = importer.imports(f"{TYPED} --options f,g,h --by-place choice")
    assert expected_columns(trials[0]) == EXPECTED


def test_values_by_place(importer):
    headings = f"{HEADINGS},a_rent,a_size,b_rent,b_size,c_rent,c_size,name_a,name_b,name_c"
    importer.save(raw=f"{headings}\np,1,flats,CAB,A,rent,600,A,B,800,60,600,40,700,50,Cedar,Ash,Birch\n")
    (trial,) = importer.imports("table raw.csv --value value --order shown --by-place values")
    assert expected_columns(trial) == EXPECTED
    assert trial["name_a"] == "Cedar"


def test_names_that_may_be_places_are_refused_once_the_options_move(importer):
    typed = "table raw.csv --items items.csv --boxes boxes.csv --order shown"
    headings = "participant,trial,item,shown,box,choice"
    importer.save(
        boxes="box,option,cue\nleft_rent,A,rent\na0,B,rent\n", raw=f"{headings}\np,1,flats,BA,a0,f\n"
    )
    assert "row 2, column choice: the options changed places" in importer.refuses(f"{typed} --options f,j")
    importer.save(raw=f"{headings}\np,1,flats,1-0,a0,0\n")
    assert "'0' may mean a place" in importer.refuses(f"{typed} --options 0,1")
    importer.save(raw=f"{headings}\np,1,flats,BA,left_rent,A\n")
    assert "'left_rent' may mean a place" in importer.refuses(typed)
    assert "--by-place takes" in importer.refuses(f"{typed} --by-place keys")
    importer.save(raw=f"{headings}\np,1,flats,AB,left_rent,f\n")
    assert importer.imports(f"{typed} --options f,j")[0]["choice"] == "A"


def test_choices_alone(importer):
    importer.save(raw="participant,trial,item,shown,choice\np,1,flats,BA,f\np,2,lofts,AB,j\n")
    typed = "table raw.csv --items items.csv --options f,j --order shown --by-place choice"
    assert "add --no-clicks" in importer.refuses(typed)
    trials = importer.imports(f"{typed} --no-clicks")
    found = [(trial["a_rent"], trial["choice"], trial["has_clicks"]) for trial in trials]
    assert found == [("700", "A", "0"), ("900", "B", "0")]
    assert "Nothing was opened" not in importer.said


def test_one_note_covers_the_practice_rows_of_all_files(importer):
    for person in "pq":
        importer.save(**{person: f"participant,trial,item,choice\n{person},,lofts,A\n{person},1,flats,B\n"})
    importer.imports("table p.csv q.csv --items items.csv --no-clicks")
    assert importer.said.count("belong to no trial") == 1
    assert "'p.csv' and 'q.csv'" in importer.said
