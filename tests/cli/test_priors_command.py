"""`cuesearch priors`: whom it takes, what it writes, and what it says."""

import pytest
from msgspec import structs, to_builtins

import cuesearch
from cuesearch_modeling.priors.files import read_priors, shipped_priors
from cuesearch_modeling.priors.record import BoardKind
from cuesearch_shared.errors import CuesearchError
from cuesearch_shared.loading.protocol_folder import load_protocol
from cuesearch_shared.protocol.schema import Exclusion
from cuesearch_shared.session.events import SessionKind
from support.commands import invoke
from support.reports import save, shortened

PROTOCOL = shortened(load_protocol("cue-costs"), 12)[0]
STRICT = structs.replace(PROTOCOL, exclude=Exclusion(min_trials=5))


@pytest.fixture(scope="module")
def pilot(tmp_path_factory):
    """Three pilots who tally, one who left early, and a simulated session."""
    folder = tmp_path_factory.mktemp("data") / "pilot"
    folder.mkdir()
    for name in ("a", "b", "c"):
        save(folder, PROTOCOL, name, "tally", trials=None, kind=SessionKind.PILOT)
    save(folder, STRICT, "left", "ttb", trials=2, kind=SessionKind.PILOT)
    save(folder, PROTOCOL, "sim", "ttb", trials=None)
    return folder


def test_the_priors_move_towards_the_people_who_count_and_other_boards_keep_theirs(pilot, tmp_path):
    result = invoke("priors", pilot, "--out", tmp_path / "lab.json")
    priors = read_priors(tmp_path / "lab.json")
    assert priors.fitted_to == "3 pilot participants in 'pilot', with the protocol 'cue-costs'"
    assert priors.fitted_to in result.stdout
    assert "3 of the participants had a board that opens row by row. What changed most:" in result.stdout
    assert "are expected to begin with 'tallying'" in result.stdout
    assert "Only pilot sessions count towards the priors, and not 'sim'" in result.stderr
    for kind in (BoardKind.CELLS, BoardKind.NO_CLICKS):
        assert to_builtins(priors.boards.get(kind)) == to_builtins(shipped_priors().boards.get(kind))

    save(tmp_path, PROTOCOL, "new", "tally", trials=2)
    (log,) = tmp_path.glob("*.jsonl")
    usual, own = (cuesearch.classify(log, priors=path) for path in (None, tmp_path / "lab.json"))
    assert own["used_tallying"].item() > usual["used_tallying"].item()
    assert "lack" not in " ".join(own.attrs["notes"])


def test_the_shares_before_and_after_are_those_of_the_two_files(pilot, tmp_path):
    cuesearch.priors(pilot, tmp_path / "first.json", trials="1-3")
    changes = cuesearch.priors(pilot, tmp_path / "second.json", priors=tmp_path / "first.json", trials="4-6")
    tallying = changes.set_index("who").loc["begin with 'tallying'"]
    for column, name in (("before", "first.json"), ("after", "second.json")):
        weights = read_priors(tmp_path / name).boards[BoardKind.ROWS].weights
        total = sum(weight for name, weight in weights.items() if name.startswith("strategy/"))
        assert tallying[column] == pytest.approx(weights["strategy/tally"] / total)


def test_a_file_is_replaced_only_on_request(pilot, tmp_path):
    path = tmp_path / "lab.json"
    path.write_text("mine")
    with pytest.raises(CuesearchError, match="Choose another name, or add --replace"):
        invoke("priors", pilot, "--out", path)
    assert path.read_text() == "mine"
    invoke("priors", pilot, "--out", path, "--replace", "--trials", "1")
    assert read_priors(path).boards[BoardKind.ROWS].people == 3


@pytest.mark.parametrize(
    ("out", "reading", "message"),
    [
        ("trials.csv", {}, "has to end in .json"),
        ("nowhere/lab.json", {}, "There is no folder"),
        ("lab.json", {"min_trials": 500}, "nobody to fit priors to"),
    ],
)
def test_nothing_is_written_after_a_mistake(pilot, tmp_path, out, reading, message):
    with pytest.raises(CuesearchError, match=message):
        cuesearch.priors(pilot, tmp_path / out, replace=True, **reading)
    assert not list(tmp_path.iterdir())


def test_a_note_names_the_people_whom_the_priors_were_fitted_to(pilot, tmp_path):
    path, note = tmp_path / "lab.json", "Your priors were fitted to people in these data: 'a', 'b'"
    cuesearch.priors(pilot, path, trials="1-3")
    invoke("export", pilot, "--out", tmp_path / "export")
    for data in (pilot, tmp_path / "export"):
        (said,) = [one for one in cuesearch.classify(data, priors=path).attrs["notes"] if note in one]
        assert "'sim'" not in said
    save(tmp_path, PROTOCOL, "a", "ttb", trials=None)  # another study's person with the same ID
    (log,) = tmp_path.glob("*.jsonl")
    assert "in these data" not in " ".join(cuesearch.classify(log, priors=path).attrs["notes"])
