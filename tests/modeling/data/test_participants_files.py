"""Tables of participants as Qualtrics, Prolific and oTree write them. The people in them are made up."""

import pytest

import cuesearch
from cuesearch_modeling.data.variables.lookup import find_covariate, find_factor
from cuesearch_shared.errors import CuesearchError
from support.commands import csv_of

QUALTRICS = """StartDate,Status,ResponseId,Q1,Q2,PROLIFIC_PID
Start Date,Response Type,Response ID,"How old are you,
in years?",Which devices?,PROLIFIC_PID
"{""ImportId"":""startDate"",""timeZone"":""Z""}","{""ImportId"":""status""}",\
"{""ImportId"":""_recordId""}","{""ImportId"":""QID1_TEXT""}","{""ImportId"":""QID2""}",\
"{""ImportId"":""PROLIFIC_PID""}"
2026-01-05 09:00:00,Survey Preview,R_0,5,1,
2026-01-05 10:00:00,IP Address,R_1,20.125,"1,2",v1
2026-01-05 11:00:00,IP Address,R_2,31,2,v2
2026-01-05 12:00:00,IP Address,R_3,45,"1,3",v3
"""
PROLIFIC = """Submission id,Participant id,Status,Started at,Age,Sex
s0,v0,RETURNED,2026-01-05T09:00:00.179000Z,CONSENT_REVOKED,CONSENT_REVOKED
s1,v1,APPROVED,2026-01-05T10:00:00.179000Z,20.125,Female
s2,v2,APPROVED,2026-01-05T11:00:00.179000Z,31,DATA_EXPIRED
s3,v3,APPROVED,2026-01-05T12:00:00.179000Z,45,Male
"""
OTREE = """participant.id_in_session,participant.code,participant.label,player.age,subsession.round_number
1,dh5m9pd9,v1,20.125,1
2,afveiui2,v2,31,1
3,rw1fk3b0,v3,45,1
4,k2m1xx0a,,,1
1,dh5m9pd9,v1,,2
2,afveiui2,v2,,2
3,rw1fk3b0,v3,,2
"""


@pytest.fixture
def data(tmp_path):
    rows = "v1,1,0,0,1,A,1.5\nv2,1,0,0,1,A,2\nv3,1,0,0,1,B,4\n"
    (tmp_path / "trials.csv").write_text("participant,a_x,a_y,b_x,b_y,choice,response_seconds\n" + rows)
    (tmp_path / "cues.csv").write_text("cue,validity\nx,0.9\ny,0.6\n")
    return tmp_path


def ages(study, column):
    return list(map(find_covariate(study.included, column).value_for, study.included))


@pytest.mark.parametrize(
    ("text", "encoding", "id_column", "age"),
    [
        (QUALTRICS, "utf-8", "prolific_pid", "Q1"),
        (QUALTRICS, "utf-16", "prolific_pid", "Q1"),
        (PROLIFIC, "utf-8", "participant_id", "age"),
        (OTREE, "utf-8-sig", "participant.label", "player.age"),
    ],
)
def test_the_column_of_ids_is_suggested_and_then_read(data, text, encoding, id_column, age):
    (file := data / "survey.csv").write_text(text, encoding=encoding)
    with pytest.raises(CuesearchError, match=f'Add --id-column "{id_column}", which has 3 of the data.s 3'):
        cuesearch.load(data, participants=file)
    study = cuesearch.load(data, participants=file, id_column=id_column.upper())
    assert ages(study, age) == [20.125, 31, 45]
    assert not any("ImportId" in note or "PROLIFIC_PID" in note for note in study.notes)
    file.rename(data / "participants.csv")
    assert any(f'--id-column "{id_column}"' in note for note in cuesearch.load(data).notes)
    assert ages(cuesearch.load(data, id_column=id_column), age) == [20.125, 31, 45]


def test_a_workbook_of_qualtrics_has_only_the_wording_under_its_header(data, workbook):
    rows = [["ResponseId", "code", "Q1"], ["Response ID", "Your code", "Age?"]]
    rows += [[f"R_{number}", f"v{number}", 20 + number] for number in (1, 2, 3)]
    (data / "survey.xlsx").write_bytes(workbook(rows))
    study = cuesearch.load(data, participants=data / "survey.xlsx", id_column="code")
    assert (ages(study, "q1"), [note for note in study.notes if "survey" in note]) == ([21, 22, 23], [])


def test_prolifics_marks_are_no_level(data):
    (file := data / "panel.csv").write_text(PROLIFIC)
    people = cuesearch.load(data, participants=file, id_column="Participant id").included
    assert find_factor(people, "sex", complete=False).levels == ("Female", "Male")
    with pytest.raises(CuesearchError, match="'sex' is missing for 1 of 3 people: 'v2'"):
        csv_of("measures", data, "--participants", file, "--id-column", "Participant id", "--between", "sex")


def test_a_column_of_other_ids_or_no_table_at_all(data):
    (file := data / "panel.csv").write_text(PROLIFIC)
    with pytest.raises(CuesearchError, match=r'nobody here is in the data.* --id-column "participant_id"'):
        cuesearch.load(data, participants=file, id_column="Submission id")
    with pytest.raises(CuesearchError, match="Add --participants FILE"):
        cuesearch.load(data, id_column="Participant id")
