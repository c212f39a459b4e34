"""Files whose rows are screens, as jsPsych's are, or people, as those of Qualtrics are."""

import pytest

SCREENS = """participant,trial_index,task,item,clicks,response
p,0,,,,0
p,1,survey,,,"{""age"":""23""}"
p,2,practice,lofts,"[""size""]",0
p,3,fixation,,,null
p,4,Choice,flats,"[""rent"",""size""]",1
"""
BY_SCREEN = "table raw.csv --items items.csv --trial trial_index --cue clicks --choice response --options 0,1"
SURVEY = """ResponseId,Group,1_Q5,1_Q6_Page Submit,10_Q5,10_Q6_Page Submit,1_Q55
Response ID,Group,Which?,Timing,Which?,Timing,Why?
"{""ImportId"":""_recordId""}",x,x,x,x,x,x
R_1,old,Left,2.5,Right,3.5,cheap
R_2,young,Right,1.5
"""
NUMBERED_ITEMS = "item,a_rent,a_size,b_rent,b_size\n1,650,40,700,62\n10,900,81,820,55\n"
BY_PERSON = "table raw.csv --items items.csv --no-clicks --participant ResponseId --options Left,Right"


def cells(rows, *columns):
    return [tuple(row.get(column) for column in columns) for row in rows]


def test_only_selects_the_rows_of_the_task(importer):
    importer.save(raw=SCREENS)
    assert "--only" in importer.refuses(BY_SCREEN)
    rows = importer.imports(f"{BY_SCREEN} --only task=choice --only task=practice")
    assert cells(rows, "item", "searched", "choice", "training_trial") == [
        ("lofts", "size", "A", "1"),
        ("flats", "rent;size", "B", ""),
    ]
    assert "2 of 5 rows" in importer.said
    rows = importer.imports_again(f"{BY_SCREEN} --only task=choice --only task=practice --only item=flats")
    assert cells(rows, "trial") == [("4",)]


@pytest.mark.parametrize(
    ("only", "message"),
    [("task", "COLUMN=VALUE"), ("task=choise", "'Choice'"), ("tsak=choice", "no row has 'choice' in 'tsak'")],
)
def test_a_slip_in_only_is_refused(importer, only, message):
    importer.save(raw=SCREENS)
    assert message in importer.refuses(f"{BY_SCREEN} --only {only}")


def test_a_loop_of_qualtrics_numbers_the_items(importer):
    importer.save(raw=SURVEY, items=NUMBERED_ITEMS)
    assert "--choice TRIAL_Q5" in importer.refuses(f"{BY_PERSON} --choice Q5")
    assert "no heading is 'TRIAL_Q7'" in importer.refuses(f"{BY_PERSON} --choice TRIAL_Q7")
    rows = importer.imports(
        f"{BY_PERSON} --choice TRIAL_Q5 --response-time 'TRIAL_Q6_Page Submit' --unit s --condition Group"
    )
    assert cells(
        rows, "participant", "condition", "a_rent", "choice", "response_seconds", "order_unknown"
    ) == [
        ("R_1", "old", "650", "A", "2.5", "1"),
        ("R_1", "old", "900", "B", "3.5", "1"),
        ("R_2", "young", "650", "B", "1.5", "1"),
    ]


def test_a_fault_in_a_row_of_a_person_names_that_row(importer):
    importer.save(raw=SURVEY.replace("R_2,young,Right", "R_2,young,Up"), items=NUMBERED_ITEMS)
    assert "row 5" in importer.refuses(f"{BY_PERSON} --choice TRIAL_Q5")


def test_the_rounds_of_otree_are_in_order(importer):
    importer.save(
        raw="participant,t.1.item,t.1.clicks,t.1.pick,t.2.item,t.2.clicks,t.2.pick\n"
        "p,lofts,size;rent,B,flats,rent,A\n"
    )
    rows = importer.imports(
        "table raw.csv --items items.csv --item t.TRIAL.item --cue t.TRIAL.clicks --choice t.TRIAL.pick"
    )
    assert cells(rows, "trial", "item", "searched", "choice", "order_unknown") == [
        ("1", "lofts", "size;rent", "B", None),
        ("2", "flats", "rent", "A", None),
    ]


def test_a_heading_may_really_say_trial(importer):
    importer.save(raw="participant,trial,item,TRIAL_KEY\np,1,flats,B\n")
    rows = importer.imports("table raw.csv --items items.csv --no-clicks --choice TRIAL_KEY")
    assert cells(rows, "choice") == [("B",)]


@pytest.mark.parametrize("line_end", ["\n\n", "\n  \n"])
def test_empty_rows_may_stand_among_the_headers_of_qualtrics(importer, line_end):
    importer.save(raw=SURVEY.replace("\n", line_end), items=NUMBERED_ITEMS)
    rows = importer.imports(f"{BY_PERSON} --choice TRIAL_Q5")
    assert cells(rows, "participant", "choice") == [("R_1", "A"), ("R_1", "B"), ("R_2", "B")]


def test_a_file_with_headings_alone_is_not_said_to_lack_a_column(importer):
    importer.save(raw=SURVEY.splitlines()[0], items=NUMBERED_ITEMS)
    assert "no row belongs to a trial" in importer.refuses(f"{BY_PERSON} --choice TRIAL_Q5")
    importer.save(raw=SCREENS.splitlines()[0])
    assert "That column is empty." in importer.refuses(f"{BY_SCREEN} --only task=choice")


def test_many_rounds_that_nobody_played_are_counted(importer):
    unplayed = [f"absent,{number},,flats,," for number in range(1, 31)]
    importer.save(raw="\n".join([SCREENS.splitlines()[0], 'p,1,,flats,"[""rent""]",1', *unplayed]))
    importer.imports(BY_SCREEN)
    assert (
        "Left out, with no choice: 30 trials of 'absent', such as trial 1 of 'absent' (raw.csv, row 3) and "
        "trial 2 of 'absent' (raw.csv, row 4). "
    ) in " ".join(importer.said.split())


def test_set_size_within_people_is_refused_once_and_only_selects_each_size(importer):
    rows = [f"{name},{trial}" for name in "pq" for trial in ("1,2,A,1,5,2,6,,", "2,3,C,1,5,2,6,3,7")]
    header = "participant,trial,set_size,choice,a_rent,a_size,b_rent,b_size,c_rent,c_size"
    importer.save(raw="\n".join([header, *rows]))
    command = "table raw.csv --no-clicks"
    assert " ".join(importer.refuses(command).split()).count("select the trials with --only") == 1
    assert cells(importer.imports(f"{command} --only set_size=2"), "choice") == [("A",), ("A",)]
    assert cells(importer.imports_again(f"{command} --only set_size=3"), "choice") == [("C",), ("C",)]


def test_both_rows_in_a_refusal_are_those_of_the_data(importer):
    header = "participant,trial,choice,a_rent,a_size,b_rent,b_size,c_rent,c_size"
    importer.save(
        raw=f"{header}\np,,,,,,,,\np,,,,,,,,\np,1,A,1,5,2,6,,\np,2,C,1,5,2,6,3,7",
        later=f"{header}\np,0,C,1,5,2,6,3,7",
    )
    message = importer.refuses("table raw.csv --no-clicks")
    assert message.startswith("raw.csv, row 4:")
    assert "and row 5 has 3 options" in message
    assert "and row 2 of later.csv has 3 options" in importer.refuses("table raw.csv later.csv --no-clicks")


def test_a_note_says_when_trials_get_new_numbers(importer):
    header = "participant,block,trial,overall,item,choice"
    importer.save(raw=f"{header}\np,1,1,1,flats,A\np,1,2,2,lofts,A\np,2,1,3,flats,B")
    command = "table raw.csv --items items.csv --no-clicks --trial block"
    importer.imports(f"{command} --trial trial")
    assert "trial 2 1 of 'p' (raw.csv, row 4) is now trial 3." in " ".join(importer.said.split())
    importer.imports_again(f"{command} --trial overall")
    assert "is now trial" not in importer.said
