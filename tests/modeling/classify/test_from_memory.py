"""Choices from a memory that may fail: against brute force, and on people simulated by other code."""

from itertools import product

import numpy as np
import pytest

import cuesearch
from cuesearch_modeling.classify.evidence.from_memory import RetrievedChoices
from cuesearch_modeling.data.participant import Task, Trial
from cuesearch_modeling.data.retrieval import expected_choices
from cuesearch_shared.protocol.schema import Cue, Item, Weights
from cuesearch_shared.strategies.board_states import PersonalParameters
from cuesearch_shared.strategies.built_in import TAKE_THE_BEST
from cuesearch_shared.strategies.cue_arrays import CueArrays
from cuesearch_shared.strategies.unobserved_search import PersonalChoices, run_strategy
from support.commands import invoke
from support.references import independent_memory as sim


def boards_with(cue_count, value_count):
    """Open boards whose cues fall in validity, and have the values from 0 to `value_count` - 1."""
    cues = tuple(
        Cue(name=f"c{cue}", label="", validity=0.9 - cue / 20, discrimination=0.5, maximum=value_count - 1)
        for cue in range(cue_count)
    )
    items = [Item(name="", options=((value,) * cue_count, (0,) * cue_count)) for value in range(value_count)]
    return Task(CueArrays(cues, Weights.VALIDITY), tuple(items)).open_boards


def retrieval_probabilities(true, recalled, value_count):
    """As docs/method/classification.md states them."""
    values = np.arange(value_count)
    if true == recalled:
        return 0.8 * (values == true) + 0.2 / value_count
    return (1.0 * (values == true) + (values == recalled) + 1 / value_count) / 3


@pytest.mark.parametrize(
    ("cue_count", "value_count", "tolerance"), [(4, 2, 1e-9), (3, 3, 1e-9), (6, 3, 0.04)]
)
def test_take_the_best_from_memory_is_its_closed_form(cue_count, value_count, tolerance):
    """The last case has too many versions to list, so a sample is drawn."""
    rng, boards = np.random.default_rng(1), boards_with(cue_count, value_count)
    for _ in range(5):
        true = rng.integers(value_count, size=(2, cue_count))
        recalled = np.where(rng.random(true.shape) < 0.2, (true + 1) % value_count, true)
        for_a = 0.5
        for cue in reversed(range(cue_count)):
            a, b = (
                retrieval_probabilities(true[one, cue], recalled[one, cue], value_count) for one in (0, 1)
            )
            for_a = np.tril(np.outer(a, b), -1).sum() + (a @ b) * for_a
        item, as_recalled = Item(name="", options=tuple(map(tuple, true))), tuple(map(tuple, recalled))
        assert expected_choices(boards, TAKE_THE_BEST, item, as_recalled) == pytest.approx(
            (for_a, 1 - for_a), abs=tolerance
        )


def test_a_choice_updates_the_beliefs_about_its_objects_by_bayes_rule():
    boards = boards_with(1, 2)
    retrieved = RetrievedChoices(
        boards,
        lambda versions: run_strategy(versions, TAKE_THE_BEST).choices[:1],
        PersonalChoices.from_settings([]),
    )

    def predict_a(other, recalled):
        item = Item(name="", options=((1,), (0,)), names=("Ada", other))
        return retrieved.observe(Trial(1, item, "B", recalled=recalled), PersonalParameters())[0, 0]

    # Ada's 1 was recalled as 0. So it is held as 1, held as 0, or guessed. Any other is a 0 in 9 cases of 10.
    states = [1, 0, 0.5]

    def for_a(ada):
        by_values = product([(1, ada), (0, 1 - ada)], [(1, 0.1), (0, 0.9)])
        return sum(p * q * (1 + a - b) / 2 for (a, p), (b, q) in by_values)

    assert predict_a("Bo", ((0,), (0,))) == pytest.approx(np.mean([for_a(ada) for ada in states]))
    posterior = np.array([0.895 * (1 - for_a(ada)) + 0.105 / 2 for ada in states])
    renewed = 0.99 * posterior / posterior.sum() + 0.01 / 3
    assert predict_a("Cy", ((0,), (0,))) == pytest.approx(renewed @ [for_a(ada) for ada in states])


def test_people_whose_memory_fails_get_their_label_or_none(tmp_path):
    labels = {
        sim.take_the_best: "take-the-best",
        sim.weighted_sum: "weighted additive",
        sim.tally: "tallying",
    }
    people = list(product([sim.Guesses, sim.Skips, sim.Settles, sim.Forgets], labels))
    results = cuesearch.classify(
        sim.write_people(tmp_path, people, 1), among=["ttb", "wadd", "tally", "guess"]
    )
    is_right = results["strategy"] == [labels[strategy] for _, strategy in people]
    assert set(results["strategy"][~is_right]) <= {"undecided"}
    assert is_right.sum() > len(people) / 2


@pytest.mark.parametrize("among", [["ttb", "wadd", "tally", "guess"], []])
def test_the_shares_of_a_group_that_chose_from_memory_are_those_of_its_people(tmp_path, among):
    people = [(sim.Settles, sim.take_the_best)] * 3 + [(sim.Settles, sim.weighted_sum)]
    means = cuesearch.measures(sim.write_people(tmp_path, people, 1), measures="used", among=among).levels
    shares = means.set_index("measure")["mean"]
    assert shares["used_take_the_best"] == pytest.approx(0.75, abs=0.15)
    assert shares["used_weighted_additive"] == pytest.approx(0.25, abs=0.15)


def test_a_comparison_of_memory_with_the_screen_speaks_of_memory_and_not_of_clicks(tmp_path):
    folder, logs = tmp_path / "study", tmp_path / "logs"
    invoke("new", folder, "--from", "memory")
    settings = (folder / "protocol.toml").read_text("utf-8").replace("repeats = 3", "repeats = 1")
    settings += '[[conditions]]\nname = "memory"\n[[conditions]]\nname = "screen"\nreveal = "open"\n'
    (folder / "protocol.toml").write_text(settings, "utf-8")
    invoke("simulate", folder, "--people", 6, "--strategy", "ttb", "--seed", 1, "--out", logs)
    notes = " ".join(cuesearch.measures(logs).effects.attrs["notes"])
    assert "Only some levels are decided from memory" in notes
    assert "The levels differ in what" not in notes
