"""Exports with awkward names are valid Psych-DS, and survive Excel or are refused."""

import codecs
import io
import json

import pandas as pd
import pytest

from cuesearch_modeling.data.study import load_study
from cuesearch_modeling.data.variables.lookup import find_covariate
from cuesearch_modeling.sharing.export.dataset import write_dataset
from cuesearch_shared.errors import InputError
from cuesearch_shared.loading.protocol_folder import load_protocol
from support.psych_ds import checked_headings

PROTOCOL = """
format = 2
[[questionnaire]]
name = "row_id"
when = "after"
type = "scale"
text = "In which row do you sit?"
minimum = 1
maximum = 2
"""
PARTICIPANTS = "data/description-participants_data.csv"


@pytest.fixture
def dataset(tmp_path, write_log):
    """Three people who answered a question named `row_id` with 1 or 2, so that two of them agree."""
    (tmp_path / "protocol.toml").write_text(PROTOCOL)
    (tmp_path / "cues.csv").write_text("cue,validity\nx,0.9\ny,0.6\n")
    (tmp_path / "items.csv").write_text("correct,a_x,a_y,b_x,b_y\nA,1,0,0,1\nB,0,0,0,1\n")
    [protocol] = load_protocol(tmp_path)
    for seed, name in enumerate(["Zoë", "Jörg", "Ann"]):
        write_log(tmp_path / "logs", protocol, name, seed=seed)
    write_dataset(load_study(tmp_path / "logs"), tmp_path / "dataset")
    return tmp_path / "dataset"


def answers(data):
    people = load_study(data).participants
    return {person.id: person.columns["row_id"].number for person in people}


def test_a_question_named_row_id_has_another_heading_and_keeps_its_name(dataset):
    assert "answer_row_id" in checked_headings(dataset)["participants"]
    assert answers(dataset) == answers(dataset.parent / "logs")
    assert find_covariate(load_study(dataset).participants, "row_id").name == "row_id"


def test_an_export_with_byte_order_marks_and_row_id_opens_and_exports_as_a_valid_one(dataset, tmp_path):
    expected = (dataset / PARTICIPANTS).read_bytes()
    for path in (dataset / "data").iterdir():
        path.write_bytes(codecs.BOM_UTF8 + path.read_bytes().replace(b"answer_row_id", b"row_id"))
    description = json.loads((dataset / "dataset_description.json").read_bytes())
    description["variableMeasured"].append({"@type": "PropertyValue", "name": "\ufeffparticipant"})
    (dataset / "dataset_description.json").write_text(json.dumps(description))
    assert answers(dataset) == answers(tmp_path / "logs")
    write_dataset(load_study(dataset), tmp_path / "again")
    checked_headings(tmp_path / "again")
    written = [pd.read_csv(source) for source in (tmp_path / "again" / PARTICIPANTS, io.BytesIO(expected))]
    pd.testing.assert_frame_equal(*written, check_like=True)


def test_kept_columns_are_described_under_the_headings_that_are_written(tmp_path):
    (tmp_path / "cues.csv").write_text("cue,validity\nx,0.9\ny,0.6\n")
    (tmp_path / "trials.csv").write_text(
        "participant,a_x,a_y,b_x,b_y,choice,Row ID,@home\np,1,0,0,1,A,1,yes\np,0,0,1,1,B,1,no\n"
    )
    write_dataset(load_study(tmp_path), tmp_path / "out", keep=["row_id", "@home"])
    assert {"kept_row_id", "'@home"} <= set(checked_headings(tmp_path / "out")["trials"])


def exclude_zoe_after_a_double_click(dataset, saved_as):
    """Excel on a Western Windows reads a file without a byte-order mark as Windows-1252."""
    people = pd.read_csv(dataset / PARTICIPANTS, encoding="cp1252", dtype=str, keep_default_na=False)
    people.loc[people.participant == "ZoÃ«", "excluded"] = "fire alarm"
    people.to_csv(dataset / PARTICIPANTS, index=False, encoding=saved_as)


def test_an_exclusion_in_a_garbled_table_counts_if_it_was_saved_as_plain_csv(dataset):
    exclude_zoe_after_a_double_click(dataset, saved_as="cp1252")
    assert [person.id for person in load_study(dataset).participants if person.excluded] == ["Zoë"]


def test_an_exclusion_of_an_id_that_was_saved_garbled_is_refused(dataset):
    exclude_zoe_after_a_double_click(dataset, saved_as="utf-8-sig")
    with pytest.raises(InputError, match="'ZoÃ«' is excluded here, and is nobody in the trials table"):
        load_study(dataset)
