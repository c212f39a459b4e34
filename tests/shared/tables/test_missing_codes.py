"""Codes for missing values are refused until they are declared, and apply only where they can be meant."""

import pytest

import cuesearch
from cuesearch_modeling.data.variables.lookup import find_covariate, find_factor
from cuesearch_shared.errors import CuesearchError
from cuesearch_shared.tables.missing_codes import likely_codes
from support.commands import csv_of, invoke


@pytest.fixture
def write(tmp_path):
    """Writes a trials table with one further column, and a row of it for each participant."""

    def write(column, cells, ids=range(97, 200)):
        rows = [f"{who},99,99,-1,0,1,A,{cell}" for who, cell in zip(ids, cells, strict=False)]
        header = f"participant,trial,a_x,a_y,b_x,b_y,choice,{column}"
        (tmp_path / "trials.csv").write_text("\n".join([header, *rows]))
        (tmp_path / "cues.csv").write_text("cue,validity\nx,0.9\ny,0.6\n")
        return tmp_path

    return write


@pytest.mark.parametrize(
    ("numbers", "codes"),
    [
        ([1, 2, 5, -1], {-1}),
        ([0, 5000, -9, -99], {-9, -99}),
        ([1, -99], {-99}),
        ([18, 35, 99, 999], {99, 999}),
        ([0, 100, 99], set()),
        ([-3, -1, 0, 3], set()),
        ([-9, -3, -2, -1, 0, 1, 2, 3], {-9}),
        ([-3, -2, -1], set()),
        ([-1, 0, 1], set()),
        ([-1, 1], set()),
    ],
)
def test_likely_codes(numbers, codes):
    assert likely_codes(numbers) == codes


def test_minus_one_on_a_scale(write):
    data = write("trust", [1, 5, -1, 3])
    with pytest.raises(
        CuesearchError, match=r"row 4, .* 1 of 4 people \('99'\), '-1' may be a code.* trust=-1"
    ):
        cuesearch.measures(data, covariates="trust")
    for declared in ("-1", "Trust=-1.0"):
        output = invoke("measures", data, "--covariate", "trust", "--missing", declared).output
        assert "'trust' is missing for 1 of 4 people: '99'" in output
    people = cuesearch.load(data, missing="trust=").included
    assert list(map(find_covariate(people, "trust").value_for, people)) == [1, 5, -1, 3]


def test_a_general_code_spares_ids_trial_numbers_and_cue_values(write):
    study = cuesearch.load(write("age", [20, 99, 30]), missing=[99, -1])
    assert [(p.id, p.trials[0].number, p.trials[0].item.a) for p in study.included] == [
        (who, 99, (99, -1)) for who in ("97", "98", "99")
    ]
    assert ["age" in person.trials[0].columns for person in study.included] == [True, False, True]
    assert "Values in trials.csv that count as missing, as declared: 1 in age." in study.notes


def test_a_code_for_a_misspelt_column_is_refused(write):
    with pytest.raises(CuesearchError, match=r"--missing names 'trsut'.* Did you mean 'trust'"):
        cuesearch.load(write("trust", [1, 5, 0]), missing="trsut=0")


def test_a_studys_codes_hold_for_a_table_that_is_added_later(write):
    data = write("age", [20, 25, 30])
    (data / "survey.csv").write_text("participant,trust\n97,1\n98,0\n99,5\n")
    study = cuesearch.load(data, missing=0)
    notes = cuesearch.measures(study, participants=data / "survey.csv", covariates="trust").notes
    assert any("'trust' is missing for 1 of 3 people: '98'" in note for note in notes)


def test_a_word_that_may_be_a_level(write):
    data = write("cue_state", ["shown", "missing"])
    with pytest.raises(CuesearchError, match="'missing' may be a code"):
        find_factor(cuesearch.load(data).included, "cue_state")
    assert find_factor(cuesearch.load(data, missing="cue_state=").included, "cue_state").levels == (
        "missing",
        "shown",
    )


@pytest.mark.parametrize(
    ("column", "cells"), [("condition", [1, 2, -99]), ("excluded", [0, 0, -99]), ("n_searched", [1, 2, 99])]
)
def test_a_code_in_a_column_that_every_analysis_reads(write, column, cells):
    data, declaration = write(column, cells), f"{column}={cells[-1]}"
    with pytest.raises(CuesearchError, match=f"row 4, column {column}: .*--missing .?{declaration}"):
        cuesearch.load(data)
    last = cuesearch.load(data, missing=declaration).participants[-1]
    assert (last.condition, last.excluded, last.trials[0].n_searched) == ("", (), None)


@pytest.mark.parametrize("mark", ["NA", "undefined", "2.02612E+11"])
def test_rows_without_an_id_do_not_become_one_person(write, mark):
    data = write("age", [20, 30], ids=["p", mark])
    with pytest.raises(CuesearchError, match=r"row 3, column participant: .* may be several people"):
        cuesearch.load(data)
    assert cuesearch.load(data, missing="participant=").participants[1].id == mark


def test_an_export_passes_on_no_code_as_a_value(write, tmp_path_factory):
    data, out = write("age", [20, -99, 30]), tmp_path_factory.mktemp("export")
    with pytest.raises(CuesearchError, match="'-99' may be a code"):
        invoke("export", data, "--keep", "age", "--out", out)
    invoke("export", data, "--keep", "age", "--out", out, "--missing", -99)
    assert csv_of("classify", out, "--by", "age")["age"].tolist() == [20, 30]
