"""Designs meet their targets, counted here without the product's strategies."""

import csv
import ctypes
import itertools
import re
import shlex
import shutil
import sys
from fractions import Fraction
from pathlib import Path

import pytest
from scipy.optimize import milp
from typer.testing import CliRunner

from cuesearch.cli.main import app
from cuesearch_shared.errors import CuesearchError
from cuesearch_shared.loading.protocol_folder import built_in_protocols, load_protocol
from cuesearch_shared.protocol.schema import Stopping
from support.paths import ROOT

PROTOCOLS = ROOT / "protocols"
# Right of discriminating, in 100 pairs: the fractions behind Table 1 of van Ravenzwaaij et al. (2014).
TABLE_1 = {
    "national_capital": (3, 3),
    "exposition_site": (27, 28),
    "soccer_team": (31, 34),
    "licence_plate": (27, 30),
    "intercity_trainline": (32, 40),
    "university": (40, 51),
    "state_capital": (18, 26),
    "former_east_germany": (17, 26),
    "industrial_belt": (19, 34),
}
GERMAN_TARGETS = (
    "--pairs 100 --alike 7 --right ttb=79 --right ttb-d=71 --right wadd=75 --disagree ttb,wadd=8 --no-ties"
)
THREE_CUES = "cue,validity\nx,0.9\ny,0.8\nz,0.7\n"


def design(*arguments):
    words = [word for each in arguments for word in ([str(each)] if isinstance(each, Path) else each.split())]
    done = CliRunner().invoke(app, ["design", *words], catch_exceptions=False)
    assert done.exit_code == 0, done.output


def rows_of(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def sign(number):
    return (number > 0) - (number < 0)


def votes(row, cues):
    """1 where a cue points to the right answer, or to A if there is none."""
    turn = -1 if row.get("correct") == "B" else 1
    return [turn * sign(float(row[f"a_{cue}"]) - float(row[f"b_{cue}"])) for cue in cues]


def one_reason(pair, scores):
    best = max(score for vote, score in zip(pair, scores, strict=True) if vote)
    (vote,) = {vote for vote, score in zip(pair, scores, strict=True) if vote and score == best}
    return vote


def weighted(pair, weights):
    return sign(sum(vote * weight for vote, weight in zip(pair, weights, strict=True)))


def assert_published_statistics(rows):
    pairs = [votes(row, TABLE_1) for row in rows]
    assert len(pairs) == 100
    by_cue = zip(*pairs, strict=True)
    assert [(cue.count(1), 100 - cue.count(0)) for cue in by_cue] == list(TABLE_1.values())
    pairs = [pair for pair in pairs if any(pair)]
    validity = [Fraction(*counts) for counts in TABLE_1.values()]
    ttb = [one_reason(pair, validity) for pair in pairs]
    ttb_d = [one_reason(pair, [n for _, n in TABLE_1.values()]) for pair in pairs]
    wadd = [weighted(pair, validity) for pair in pairs]
    assert [(each.count(1), each.count(-1)) for each in (ttb, ttb_d, wadd)] == [(79, 14), (71, 22), (75, 18)]
    assert sum(one != other for one, other in zip(ttb, wadd, strict=True)) == 8


@pytest.mark.parametrize(
    ("name", "stopping"), [("german-cities", Stopping.AFTER_FIRST), ("german-cities-forced", Stopping.FORCED)]
)
def test_the_german_cities_have_the_published_statistics(name, stopping):
    assert_published_statistics(rows_of(built_in_protocols()[name] / "items.csv"))
    (protocol,) = load_protocol(name)
    assert protocol.board.stopping is stopping
    assert "constructed" in protocol.note
    assert {cue.name: (cue.validity, cue.discrimination) for cue in protocol.cues} == {
        cue: pytest.approx((right / n, n / 100), abs=1e-9) for cue, (right, n) in TABLE_1.items()
    }
    items = [item for block in protocol.blocks for item in block.items]
    assert len({frozenset([item.a, item.b]) for item in items}) == len(items) == 103


def test_each_learning_condition_rewards_its_strategy():
    for protocol, expected in zip(load_protocol("strategy-learning"), [(36, 26), (26, 36)], strict=True):
        rows = rows_of(PROTOCOLS / "strategy-learning" / f"items-{protocol.condition[8:]}.csv")
        pairs = [votes(row, [cue.name for cue in protocol.cues]) for row in rows]
        validity = [Fraction(str(cue.validity)) for cue in protocol.cues]
        assert (
            tuple([rule(p, validity) for p in pairs].count(1) for rule in (one_reason, weighted)) == expected
        )


@pytest.mark.parametrize("name", ["german-cities", "cue-costs", "strategy-learning"])
def test_the_commands_in_a_built_in_protocol_make_its_pairs(name, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(PROTOCOLS / name, tmp_path / name))
    commands = re.findall(r"^#   cuesearch design (.*)", Path("protocol.toml").read_text("utf-8"), re.M)
    made = [Path(words[words.index("--out") + 1]) for words in map(shlex.split, commands)]
    assert {*made, Path("cues.csv")} == set(Path().glob("*.csv"))
    for command, path in zip(commands, made, strict=True):
        path.unlink()
        design(command)
        # Another build of the solver may find another solution, so only the size is sure to be the same.
        assert len(rows_of(path)) == len(rows_of(PROTOCOLS / name / path))
    if name == "german-cities":
        assert_published_statistics(rows_of(Path("items.csv")))


def test_real_cities_can_meet_the_same_statistics(published, tmp_path):
    objects, out = published / "german_cities" / "objects.csv", tmp_path / "items.csv"
    cues = PROTOCOLS / "german-cities" / "cues.csv"
    design(cues, "--objects", objects, "--criterion Population --every-object --out", out, GERMAN_TARGETS)
    rows, cities = rows_of(out), {row["city"].strip(): row for row in rows_of(objects)}
    assert_published_statistics(rows)
    assert len({frozenset([row["name_a"], row["name_b"]]) for row in rows}) == 100
    assert {row[f"name_{side}"] for row in rows for side in "ab"} == cities.keys()
    assert [row["correct"] for row in rows].count("A") == 50
    for row in rows:
        a, b = cities[row["name_a"]], cities[row["name_b"]]
        assert (row["correct"] == "A") == (int(a["population"]) > int(b["population"]))
        assert all((row[f"a_{cue}"], row[f"b_{cue}"]) == (a[cue], b[cue]) for cue in TABLE_1)


def test_separation_is_the_best_that_brute_force_finds(tmp_path):
    (tmp_path / "cues.csv").write_text(THREE_CUES)
    design(
        tmp_path / "cues.csv", "--pairs 3 --separate ttb,wadd,tally --no-statistics --out", tmp_path / "i.csv"
    )

    def choices(pair):
        return next(filter(None, pair), 0), weighted(pair, [9, 8, 7]), sign(sum(pair))

    def least_apart(picked):
        return min(sum(abs(c[i] - c[j]) for c in picked) for i, j in itertools.combinations(range(3), 2))

    patterns = itertools.combinations(itertools.product([0, 1], repeat=3), 2)
    everything = [choices([x - y for x, y in zip(a, b, strict=True)]) for a, b in patterns]
    found = [choices(votes(row, "xyz")) for row in rows_of(tmp_path / "i.csv")]
    assert least_apart(found) == max(map(least_apart, itertools.combinations(everything, 3))) > 0


def test_slack_allows_what_the_objects_cannot_meet_exactly(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("cues.csv").write_text("cue,validity\nx,0.7\ny,1\n")
    Path("objects.csv").write_text("x,y,name,size\n1,1,big,3\n1,0,middling,2\n0,0,small,1\n")
    command = "cues.csv --objects objects.csv --criterion size --pairs 3 --out items.csv"
    with pytest.raises(CuesearchError, match="some --slack"):
        design(command)
    design(command, "--slack 1")
    assert sorted(votes(row, "xy") for row in rows_of(Path("items.csv"))) == [[0, 1], [1, 0], [1, 1]]


def test_the_seed_decides_the_pairs(tmp_path):
    cues = PROTOCOLS / "cue-costs" / "cues.csv"
    for name, seed in zip("abc", "112", strict=True):
        design(cues, "--pairs 40 --seed", seed, "--out", tmp_path / f"{name}.csv")
    assert rows_of(tmp_path / "a.csv") == rows_of(tmp_path / "b.csv") != rows_of(tmp_path / "c.csv")


def test_patterns_keep_to_direction_and_range_with_the_most_cues(tmp_path):
    cues = "".join(f"c{n},0.8,0.5,lower,2,5\n" for n in range(32))
    (tmp_path / "cues.csv").write_text("cue,validity,discrimination,direction,minimum,maximum\n" + cues)
    design(tmp_path / "cues.csv", "--pairs 10 --no-statistics --right tally=10 --out", tmp_path / "i.csv")
    rows = rows_of(tmp_path / "i.csv")
    assert all(sum(votes(row, [f"c{n}" for n in range(32)])) < 0 for row in rows)
    assert {row["a_c0"] for row in rows} <= {"2", "5"}


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--pairs 900", "only 64 pairs"),
        ("--pairs 10 --right ttb=11", "No set of different pairs meets all"),
        ("--pairs 20 --right ttb=17 --seconds 0", "No pairs were found in 0 s"),
        ("--pairs 10 --right tbb=3", "Did you mean 'ttb'"),
        ("--pairs 10 --right ttb", "Write it like --right ttb=79"),
        ("--pairs 10 --disagree ttb,ttb=1", "Write it like"),
        ("--pairs 10 --separate ttb", "two strategies or more"),
        ("--pairs 10 --every-object", "need --objects"),
        ("--pairs 9 --separate ttb,ttb-d", "needs every cue's discrimination rate"),
        ("--pairs 10 --out cues.csv", "exists"),
        ("--pairs 10 --out cues.csv --replace", "one of the tables to read"),
    ],
)
def test_what_cannot_be_done_is_said(options, words, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("cues.csv").write_text(THREE_CUES)
    with pytest.raises(CuesearchError, match=words):
        design("cues.csv --out items.csv", options)
    assert [path.read_text() for path in Path().iterdir()] == [THREE_CUES]


def test_what_the_solver_prints_is_not_in_the_output(tmp_path, monkeypatch, capfd):
    """Which problems make HiGHS print depends on its build, so this solver prints as it does, through C."""
    c_library = ctypes.CDLL("ucrtbase" if sys.platform == "win32" else None)

    def talkative(*arguments, **options):
        c_library.puts(b"debugging")
        return milp(*arguments, **options)

    monkeypatch.setattr("cuesearch_modeling.planning.item_selection.milp", talkative)
    (tmp_path / "cues.csv").write_text(THREE_CUES)
    design(tmp_path / "cues.csv", "--pairs 10 --no-statistics --out", tmp_path / "items.csv")
    c_library.puts(b"afterwards")
    c_library.fflush(None)
    assert capfd.readouterr().out.split() == ["afterwards"]
