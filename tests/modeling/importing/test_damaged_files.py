"""Whatever is done to a file for an importer or with further columns, it gives a result or a clear error.

CUESEARCH_FUZZ_ROUNDS=20000 makes a long run of it.
"""

import os
import re
import shutil
from contextlib import suppress
from random import Random

import pytest

import cuesearch
from cuesearch_modeling.sharing.export.dataset import write_dataset
from cuesearch_shared.errors import CuesearchError

ROUNDS = int(os.environ.get("CUESEARCH_FUZZ_ROUNDS", "30"))
ODD = [
    "",
    " ",
    "NA",
    "0",
    "-1",
    "-99",
    "1,5",
    "1.250",
    "1e400",
    "nan",
    "inf",
    "9" * 30,
    "1e15",
    "²",
    "٣",
    "A",
]
ODD += ['"', ",", ";", "\t", "\n", "\0", "[", "[]", "['a0']", "<b>", "=1", "#REF!", "é", "participant", "a0"]
RAW = {
    "mouselabweb raw.csv --boxes boxes.csv --items items.csv": (
        "id,expname,subject,choice,event,name,value,time\n1,flats,p1,A,onload,body,body,10\n"
        "1,flats,p1,A,mouseover,a0,650,100\n1,flats,p1,A,mouseout,a0,,900\n1,flats,p1,A,onclick,A,A,950\n"
        "1,flats,p1,A,submit,submit,succeeded,990\n2,lofts,p1,B,mouseover,b1,55,400\n"
    ),
    "table raw.csv --items items.csv --start on --end off --unit ms --response-time rt --merge": (
        "participant,trial,item,option,cue,choice,on,off,rt\n007,1,flats,A,rent,,100,300,\n"
        "007,1,flats,B,rent,B,400,700,950\n007,2,lofts,B,size,A,50,250,800\n8,1,lofts,,,A,,,300\n"
    ),
    "table raw.csv --boxes boxes.csv --value text --duration ms --unit ms --keep age": (
        "participant,trial,box,text,choice,ms,age\np,1,a0,650 €,A,200,20\np,1,a1,700 €,A,300,20\n"
        "p,1,b0,40,A,150,20\np,1,b1,62,A,250,20\n"
    ),
}
TRIALS = (
    "participant,trial,a_rent,a_size,b_rent,b_size,choice,searched,response_seconds,pace,aim\n"
    + "".join(
        f"{person},{trial},650,40,700,62,{'AB'[trial % 2]},rent,{person + trial / 4},{'xy'[trial % 2]},size\n"
        for person in (7, 8, 9)
        for trial in (1, 2, 3)
    )
)
PEOPLE = "participant,age,team,excluded\n007,20.5,a,0\n8,31,b,\n9,25,a,\n"


def damaged(text, rng):
    """With one to three cells or separators replaced, dropped or doubled."""
    parts = re.split(r"([,\n])", text)
    for _ in range(rng.randint(1, 3)):
        index = rng.randrange(len(parts))
        if rng.random() < 0.8:
            index -= index % 2  # a cell
        parts[index] = rng.choice([rng.choice(ODD), rng.choice(ODD), rng.choice(parts), parts[index] * 2])
    return "".join(parts)


@pytest.mark.parametrize("command", RAW)
def test_an_import_is_refused_or_can_be_read(importer, command):
    rng, outcomes = Random(command), set()
    files = {
        name: (importer.folder / f"{name}.csv").read_text("utf-8") for name in ("cues", "boxes", "items")
    }
    files["raw"] = RAW[command]
    for _ in range(ROUNDS):
        victim = rng.choice(["raw", "raw", *files])
        importer.save(**files | {victim: damaged(files[victim], rng)})
        try:
            importer.imports(command)
        except CuesearchError:
            outcomes.add("refused")
            assert not (importer.folder / "out").exists()
        else:
            outcomes.add("read")
            assert cuesearch.load("out").participants
            shutil.rmtree("out")
    assert outcomes == {"refused", "read"}


def test_further_columns_are_refused_or_give_finite_effects(importer):
    rng, results = Random(1), 0
    files = {"trials": TRIALS, "people": PEOPLE}
    questions = [{"within": "pace", "covariates": "age"}, {"between": "team", "covariates": "block"}, {}]
    for _ in range(ROUNDS):
        victim = rng.choice(list(files))
        importer.save(**files | {victim: damaged(files[victim], rng)})
        with suppress(CuesearchError):
            study = cuesearch.load("trials.csv", participants="people.csv", blocks_of=2)
            measures = cuesearch.measures(
                study, measures=["response_seconds", "openings"], **rng.choice(questions)
            )
            assert measures.levels["mean"].abs().lt(1e16).all()
            assert measures.effects.effect.abs().lt(1e18).all()
            results += 1
            write_dataset(study, importer.folder / "out", keep=["pace", "age"])
            shutil.rmtree("out")
    assert 0 < results < ROUNDS


@pytest.mark.parametrize("command", RAW)
def test_an_id_that_prints_as_nothing_is_refused(importer, command):
    importer.save(raw=re.sub(r"\b(p1|p|007),", "\xad,", RAW[command]))
    assert re.search("row 2, column (subject|participant): .* cannot be seen", importer.refuses(command))
