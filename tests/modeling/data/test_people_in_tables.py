"""Who is who in a trials table, who is excluded, and whose rows count for whom."""

import re
from random import Random

import pytest

import cuesearch as api
from cuesearch_modeling.data.study import load_study
from cuesearch_modeling.sharing.export.dataset import write_dataset
from cuesearch_shared.errors import CuesearchError
from cuesearch_shared.ids import id_warnings, lookalike_ids
from cuesearch_shared.storage.withdrawals import write_withdrawal

STATED = "cue,validity\nx,0.9\ny,0.6\n"
COUNTED = "cue\nx\ny\n"
HEADER = "participant,a_x,a_y,b_x,b_y,choice,correct"
# x is right on 3 of 4, and y on 2 of 3.
PAIRS = ["5,0,1,1,A,A", "4,1,2,0,A,A", "1,0,3,1,B,B", "2,1,4,1,B,A"]
OTHER_PAIRS = ["90,1,1,0,A,B", "90,0,1,1,A,B", "1,1,90,0,A,A"]


def rows(name, *more, pairs=PAIRS):
    return "".join(",".join([name, pair, *more]) + "\n" for pair in pairs)


@pytest.fixture
def study(tmp_path):
    def study(body, columns="", cues=STATED, **files):
        files = {"trials_csv": f"{HEADER}{',' * bool(columns)}{columns}\n{body}", "cues_csv": cues} | files
        for name, text in files.items():
            if text is not None:
                (tmp_path / name.replace("_", ".")).write_text(text, encoding="utf-8")
        return load_study(tmp_path)

    return study


def excluded(study):
    return [person.id for person in study.participants if person.excluded]


def noted(study, words):
    return any(words in note for note in study.notes)


INCLUDED = [
    "",
    "0",
    ".00",
    '"0,00"',
    '",00"',
    "0.0",
    "#NULL!",
    ".",
    "NA",
    "<NA>",
    "FALSE",
    "F",
    "None",
    "Falso",
    "０",
    "0.000000e+00",
    "0%",
    ".a",
    "n.a.",
    "NaT",
    "undefined",
    "null",
    "DATA_EXPIRED",
]


def test_zero_false_and_missing_mean_included(study):
    body = "".join(rows(f"p{n}", mark) for n, mark in enumerate(INCLUDED))
    body += rows("mixed", "0", pairs=PAIRS[:2]) + rows("mixed", "NA", pairs=PAIRS[2:])
    assert excluded(study(body + rows("one", "1.00") + rows("why", "asleep"), "excluded")) == ["one", "why"]
    with pytest.raises(CuesearchError, match="row 2, column excluded: '-99' may be a code for a missing"):
        study(rows("p", "-99"), "excluded")
    with pytest.raises(CuesearchError, match=r"column exclude: unknown column\. Did you mean 'excluded'"):
        study(rows("p", "1"), "exclude")


def test_spss_decimals_in_the_other_columns(study):
    (person,) = study(
        "p,1.00,.00,.00,1.00,A,1.00,.00,.00,.,#NULL!", "timed_out,feedback,item,protocol"
    ).participants
    (trial,) = person.trials
    assert (trial.item.a, trial.right, trial.feedback, trial.item.name, person.protocol) == (
        (1, 0),
        True,
        False,
        "",
        "",
    )


def test_conditions_that_differ_in_spelling_alone(study):
    loaded = study(
        rows("a", "1.0") + rows("b", "1") + rows("c", "NA") + rows("d", "") + rows("e", "N/A"), "condition"
    )
    assert {name: [p.id for p in group] for name, group in loaded.groups().items()} == {
        "1": ["a", "b"],
        "all": ["c", "d", "e"],
    }


def test_a_protocols_condition_may_be_called_na(study, tmp_path):

    study(rows("a", "NA", "world") + rows("b", "EU", "world"), "condition,protocol")
    (tmp_path / "trials.csv").rename(tmp_path / "description-trials_data.csv")
    assert list(load_study(tmp_path).groups()) == ["EU", "NA"]


def test_ids_that_print_alike_are_one_person(study):
    loaded = study(rows("p 1") + rows("p\xa01") + rows("p\u202f\u200b1"))
    assert [(person.id, len(person.trials)) for person in loaded.participants] == [("p 1", 12)]


def test_suspect_ids_are_named():
    case, zeros, rounded = id_warnings(["P01", "p01", "p02", "007", "7.0", "70", "2.02612E+11"])
    assert ("'P01' and 'p01'" in case, "'007' and '7.0'" in zeros, "'2.02612E+11'" in rounded) == (True,) * 3
    assert lookalike_ids("p01", ["P01", "p01", "p1"]) == ["P01"]


@pytest.fixture
def exported(study, tmp_path):
    """Exports people, and returns the table of participants."""

    def exported(*names):
        write_dataset(study("".join(map(rows, names))), tmp_path / "out")
        return tmp_path / "out/data/description-participants_data.csv"

    return exported


def test_an_exclusion_survives_excel(exported, workbook):
    path = exported("007", "008")
    path.write_text("participant;excluded\n7;1\n8;\n")
    assert excluded(load_study(path.parent)) == ["007"]
    path.with_suffix(".xlsx").write_bytes(workbook([["participant", "excluded"], [7], [8, True]]))
    with pytest.raises(CuesearchError, match="xlsx is here too"):
        load_study(path.parent)
    path.unlink()
    assert excluded(load_study(path.parent)) == ["008"]


@pytest.mark.parametrize(
    ("table", "words"),
    [
        ("7,1\n7,\n202612310001,\n", "row 2, column participant: '7' could also be '007'"),
        (
            "007,\n7,\n2.02612E+11,1\n",
            "row 4, column participant: '2.02612E+11' is excluded here, and is nobody",
        ),
        ("007,1\n7,\n007,0\n", "row 4, column excluded: differs from row 2"),
    ],
)
def test_an_exclusion_that_fits_no_one_person_is_refused(exported, table, words):
    path = exported("007", "7", "202612310001")
    path.write_text("participant,excluded\n" + table)
    with pytest.raises(CuesearchError, match=re.escape(words)):
        load_study(path.parent)


def test_the_participants_beside_any_trials_table(study, tmp_path):
    (tmp_path / "participants (1).csv").write_text("participant,excluded\nb,1\n")
    loaded = study(
        rows("a") + rows("b"), participants_csv="participant,excluded,kind\na,1,\nb,,pilot\nc,no show,"
    )
    assert excluded(loaded) == ["a"]
    assert [person.kind for person in loaded.participants] == ["real", "pilot"]
    for words in ["Not read: 'participants (1).csv'", "'c' in row 4, who has no trials"]:
        assert noted(loaded, words)


def test_a_table_of_participants_states_what_the_trials_table_has_no_column_for(study):
    settings = "participant,has_clicks,stopping,kind,weights\na,1,after-first,pilot,yes\nb,0,,,no"
    loaded = study(
        rows("a", "x;y", "real") + rows("b", "", "real"), "searched,kind", participants_csv=settings
    )
    assert [
        (person.task.has_clicks, person.task.stopping, person.kind) for person in loaded.participants
    ] == [
        (True, "after-first", "real"),
        (False, "free", "real"),
    ]
    assert noted(loaded, "gives 'a' another kind than the trials table")


def timed(name, count, *, numbered=False, digits=3):
    rng = Random(name)
    return [
        f"{name},{PAIRS[n % 4]},{round(rng.uniform(1, 4), digits)}{f',{n + 1}' * numbered}\n"
        for n in range(count)
    ]


def cues_of(study, name):
    (person,) = [person for person in study.participants if person.id == name]
    return [
        (cue.validity, cue.discrimination, cue.minimum, cue.maximum) for cue in person.task.cues.definitions
    ]


@pytest.mark.parametrize("other", ["one,pilot,", "one,real,1", "two,real,"])
def test_only_a_groups_own_rows_are_counted(study, tmp_path, other):
    body = rows("p", "one,real,") + rows("other", other, pairs=OTHER_PAIRS)
    loaded = study(body, "condition,kind,excluded", COUNTED)
    assert cues_of(loaded, "p") == [(0.75, 1, 1, 5), (2 / 3, 0.75, 0, 1)]
    assert cues_of(loaded, "other")[0] == (0.75 if other.endswith("1") else 0, 1, 1, 90)
    write_dataset(loaded, tmp_path / "out")
    assert all(
        cues_of(load_study(tmp_path / "out"), name) == cues_of(loaded, name) for name in ("p", "other")
    )


def test_someone_who_has_withdrawn_is_neither_counted_nor_named(study, tmp_path):
    write_withdrawal(tmp_path, "gone")
    body = rows("p") + rows("gone", pairs=OTHER_PAIRS)
    loaded = study(body, cues=COUNTED, participants_csv="participant,excluded\np,\ngone,1\n")
    assert cues_of(loaded, "p")[0] == (0.75, 1, 1, 5)
    assert (noted(loaded, "have withdrawn: 1"), noted(loaded, "gone")) == (True, False)


def test_the_own_table_of_someone_who_has_withdrawn_is_not_named(study, tmp_path):
    write_withdrawal(tmp_path, "gone")
    tables = {f"{name}_csv": f"{HEADER}\n{rows(name)}" for name in ("p", "gone")}
    loaded = study("", trials_csv=None, late_csv=HEADER, **tables)
    assert [person.id for person in loaded.participants] == ["p"]
    assert (noted(loaded, "late.csv has no trials"), noted(loaded, "gone")) == (True, False)


def test_a_group_whose_validities_cannot_be_counted(study):
    pilot = study(rows("p", "real") + rows("q", "pilot", pairs=PAIRS[3:]), "kind", COUNTED)
    assert cues_of(pilot, "p")[0][0] == 0.75
    assert noted(pilot, "too few trials to count validities for pilot sessions")
    with pytest.raises(CuesearchError, match="differs on this cue in condition 'two'"):
        study(rows("p", "one") + rows("q", "two", pairs=PAIRS[3:]), "condition", COUNTED)


def test_a_pilots_clicks_do_not_make_the_others_blind(study):
    loaded = study(rows("p", "real", "") + rows("q", "pilot", "x"), "kind,searched")
    assert [person.task.has_clicks for person in loaded.participants] == [False, True]


@pytest.mark.parametrize("cues", [COUNTED, STATED])
def test_a_cue_that_points_the_wrong_way_is_named_beside_the_result(study, cues):
    pairs = [f"{n + 2},{n % 2},1,{1 - n % 2},A,{'B' if n else 'A'}" for n in range(16)]
    notes = api.fit(study(rows("p", pairs=pairs), cues=cues), "ttb").attrs["notes"]
    assert any("'x' points the wrong way: it has a counted validity of 0.06" in note for note in notes)
    turned = study(rows("p", pairs=pairs), cues="cue,direction\nx,lower\ny,\n")
    assert not noted(turned, "'x' points")


def test_a_folder_with_a_table_for_each_participant(study, tmp_path):
    columns = "response_seconds,trial"
    bodies = {name: "".join(timed(name, 6, numbered=True)) for name in ("p2", "p10")}
    whole = study("".join(bodies.values()), columns, COUNTED)
    (tmp_path / "trials.csv").unlink()
    tables = {f"{name}_csv": f"{HEADER},{columns}\n{body}" for name, body in bodies.items()}
    tables["p10_csv"] = tables["p10_csv"].replace(",", ";").replace(".", ",")
    tables |= {"p2 copy_csv": tables["p2_csv"], "ages_csv": "participant,age\np2,21\n", "_p2_csv": "\0"}
    parts = study("", cues=COUNTED, trials_csv=None, **tables)
    assert [(p.id, p.trials) for p in parts.participants] == [(p.id, p.trials) for p in whole.participants]
    assert cues_of(parts, "p2") == cues_of(whole, "p2")
    assert noted(parts, "'ages.csv'")
    assert noted(parts, "In p2 copy.csv, the rows 2–7")
    with pytest.raises(CuesearchError, match=r"p3\.csv: found no header row with the column 'choice'"):
        study("", trials_csv=None, p3_csv=tables["p2_csv"].replace("choice", "key"))


def test_an_export_names_the_columns_in_whose_place_it_has_its_own(study, tmp_path, caplog):
    loaded = study(rows("a", "x", "7"), "searched,depth", participants_csv="participant,accuracy\na,3")
    write_dataset(loaded, tmp_path / "out")
    assert "in place of 'depth'" in caplog.text
    assert "participants are not exported: 'accuracy'" in caplog.text


def test_a_column_of_settings_is_read_whole_or_not_at_all(study):
    body = rows("a") + rows("b") + rows("c")
    loaded = study(body, participants_csv="participant,kind\na,nurse\nb,pilot\nc,student")
    assert {person.kind for person in loaded.participants} == {"real"}
    assert noted(loaded, "The column kind of participants.csv holds something else")
    with pytest.raises(CuesearchError, match="row 3, column kind"):
        study(body, participants_csv="participant,kind\na,real\nb,pilott\nc,real")
