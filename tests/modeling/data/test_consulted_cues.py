"""Which cues of a cell board the models of whole cues take as opened."""

import pytest

import cuesearch
from cuesearch_modeling.data.searches import consulted_cues
from cuesearch_modeling.models.searches import read_searches

# A and B tie on the rent, where less is better. B wins on the size.
ITEM = "600,40,1,600,50,0,800,60,1"
RENTS = "A:rent;B:rent;C:rent"


def load_study(folder, searched, n_trials=1):
    (folder / "cues.csv").write_text("cue,validity,direction\nrent,0.9,lower\nsize,0.8,\nlift,0.7,\n")
    values = ",".join(f"{letter}_{cue}" for letter in "abc" for cue in ("rent", "size", "lift"))
    rows = "".join(f"p,{number + 1},{ITEM},B,{searched}\n" for number in range(n_trials))
    (folder / "trials.csv").write_text(f"participant,trial,{values},choice,searched\n{rows}")
    return cuesearch.load(folder)


@pytest.mark.parametrize(
    ("searched", "expected"),
    [
        (f"{RENTS};A:size;B:size", (0, 1)),
        (f"{RENTS};A:size;C:size", (0,)),
        (f"{RENTS};A:size;B:size;B:lift", (0, 1)),
        (f"A:size;B:size;{RENTS}", (0,)),
    ],
)
def test_a_half_open_cue_counts_if_it_is_open_for_the_options_that_tie(tmp_path, searched, expected):
    (person,) = load_study(tmp_path, searched).participants
    assert consulted_cues(person.task, person.history[0]) == expected


def test_take_the_best_may_skip_beaten_options(tmp_path):
    study = load_study(tmp_path, f"{RENTS};A:size;B:size", n_trials=30)
    assert cuesearch.fit(study, ["stop:first"]).stop_slip.item() < 0.05
    assert cuesearch.fit(study, ["order:weighted"]).order_slip.item() < 0.05
    matches = cuesearch.correspondence(study).set_index("model").loc["ttb"]
    assert (matches["search"], matches["stop"]) == (1, 1)


def test_a_weighted_sum_does_not_use_a_value_that_stayed_hidden(tmp_path):
    """The first two trials differ only in C's size, which is never opened."""
    (tmp_path / "cues.csv").write_text("cue,weight\nrent,1.1\nsize,1\nlift,0.5\n")
    values = ",".join(f"{letter}_{cue}" for letter in "abc" for cue in ("rent", "size", "lift"))
    rows = [f"p,10,1,1,10,2,0,9,{size},0,B,{RENTS};A:size;B:size\n" for size in (0, 10)] + [
        "p,0,0,1,5,0,0,0,0,0,B,A:lift\n"
    ]
    (tmp_path / "trials.csv").write_text(f"participant,{values},choice,searched\n{''.join(rows)}")
    (person,) = cuesearch.load(tmp_path).participants
    small, large, _ = read_searches(person.task, person.trials)
    assert small.by_sum == large.by_sum == [False, True, False]
    assert small.leads == pytest.approx(large.leads)
