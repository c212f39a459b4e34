"""Every command and function that reads a study takes the same options for it."""

import inspect
from dataclasses import fields

import pytest
import typer.main

import cuesearch
from cuesearch.arguments import ReadKeywords
from cuesearch.cli.main import app
from cuesearch_modeling.data.read_options import ReadOptions
from cuesearch_shared.errors import CuesearchError
from support.paths import FORMATS

LOG = FORMATS / "format_1" / "simulated.jsonl"
NAMES = {field.name for field in fields(ReadOptions)}


@pytest.mark.parametrize(
    ("command", "without"),
    [
        *((name, set()) for name in ("classify", "fit", "measures", "group", "report")),
        ("correspondence", {"blocks_of"}),
        ("replay", {"trials", "blocks_of"}),
        ("export", {"weights", "trials", "blocks_of", "with_training", "ignore_gaps"}),
    ],
)
def test_commands(command, without):
    assert NAMES - {each.name for each in typer.main.get_command(app).commands[command].params} == without


@pytest.mark.parametrize(
    "name",
    [
        *("load", "classify", "fit", "measures", "group", "report", "correspondence", "replay"),
        *("trial_classes", "cue_ranks", "prior_sensitivity"),
    ],
)
def test_functions(name):
    function = getattr(cuesearch, name)
    models = [["ttb"]] if "models" in inspect.signature(function).parameters else []
    with pytest.raises(CuesearchError, match="Nobody has a trial numbered 900"):
        function(LOG, *models, trials="900")


def test_keywords_that_could_not_take_effect_are_refused():
    assert set(ReadKeywords.__annotations__) == NAMES
    with pytest.raises(TypeError, match="Did you mean 'missing'"):
        cuesearch.classify(LOG, mising=-99)
    with pytest.raises(CuesearchError, match=r"Give missing to cuesearch\.load"):
        cuesearch.classify(cuesearch.load(LOG), missing=-99)
