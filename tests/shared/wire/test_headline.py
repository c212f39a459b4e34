import pytest
from msgspec.structs import replace

from cuesearch_shared.wire.headline import same_as_note, signs_of_guessing, strategy_headline
from support.classifications import SWITCH, TTB, WADD, classification


@pytest.mark.parametrize(
    ("probabilities", "fields", "words"),
    [
        ({TTB: 97, WADD: 3}, {}, "take-the-best (0.97)"),
        ({TTB: 62, WADD: 38}, {}, "undecided (take-the-best? 0.62)"),
        ({TTB: 897, WADD: 103}, {}, "undecided (take-the-best? 0.89)"),
        ({TTB: 901, WADD: 99}, {}, "take-the-best (0.90)"),
        ({WADD: 50, TTB: 50}, {}, "undecided (take-the-best or weighted additive? 0.50)"),
        ({"mixture": 93, TTB: 7}, {}, "mixture (0.93)"),
        ({"none of these": 95, TTB: 5}, {}, "none of these (0.95)"),
        (
            {"switched": 92, TTB: 8},
            {"switch": SWITCH},
            "switched (0.92) from take-the-best to weighted additive",
        ),
        (
            {"switched": 92, TTB: 8},
            {"switch": replace(SWITCH, after_probability=0.899)},
            "switched (0.92) from take-the-best to weighted additive?",
        ),
        (
            {"switched": 92, TTB: 8},
            {"switch": replace(SWITCH, before_probability=None, after_probability=None)},
            "switched (0.92) from take-the-best? to weighted additive?",
        ),
        ({"switched": 60, TTB: 40}, {"switch": SWITCH}, "undecided (switched? 0.60)"),
        ({"switched": 4, TTB: 96}, {"switch": SWITCH}, "take-the-best (0.96)"),
        (
            {TTB: 99, "guessing": 1},
            {"same_as": (WADD,)},
            "take-the-best or weighted additive (0.99)",
        ),
        (
            {TTB: 60, "guessing": 40},
            {"same_as": ("all cues, one reason",)},
            "undecided (take-the-best or “all cues, one reason”? 0.60)",
        ),
    ],
)
def test_a_headline_has_the_probability_of_the_answer_that_it_names(probabilities, fields, words):
    assert strategy_headline(classification(probabilities, **fields)).with_probability() == words


@pytest.mark.parametrize(
    ("fields", "signs"),
    [
        ({"guessing_now": 1.0, "used": {"guessing": 0.1}}, []),
        ({"guessing_now": 0.89, "used": {"guessing": 0.4}}, []),
        (
            {"guessing_now": 0.95, "used": {"guessing": 0.4}},
            ["The latest choices look like guesses."],
        ),
        ({"guessing_now": 0.95, "used": {"guessing": 0.4}, "trials": 9}, []),
        (
            {"switch": replace(SWITCH, after="guessing", trial_sd=6.9)},
            ["The choices have looked like guesses since about trial 21 (give or take 14)."],
        ),
        ({"switch": replace(SWITCH, after="guessing", after_probability=0.6)}, []),
        ({"flags": {"fast": "Too fast.", "timeouts": "Too slow."}}, ["Too fast."]),
        ({"flags": {"fast": "Too fast."}, "switch": replace(SWITCH, before="guessing")}, []),
    ],
)
def test_signs_of_guessing_are_about_the_present(fields, signs):
    assert signs_of_guessing(classification({TTB: 2, "guessing": 1}, **fields)) == signs


@pytest.mark.parametrize(("guessing_now", "n_signs"), [(0.6, 1), (0.4, 0)])
def test_whoever_has_most_probably_guessed_so_far_shows_a_sign_until_they_stop(guessing_now, n_signs):
    result = classification({TTB: 1, "guessing": 2}, guessing_now=guessing_now)
    assert len(signs_of_guessing(result)) == n_signs


def test_many_labels_in_a_class_are_counted_in_the_headline_and_named_in_the_note():
    result = classification({TTB: 1}, same_as=("one reason, own order", "tallying", WADD))
    assert str(strategy_headline(result)) == "take-the-best, weighted additive or one of 2 others"
    assert "from “one reason, own order”, “tallying” or “weighted additive”" in same_as_note(result)


def test_the_note_says_why_a_strategy_counts_as_guessing():
    note = same_as_note(classification({"guessing": 1}, same_as=("tallying",)))
    assert note == "On these items, “tallying” would choose almost at random, and so counts as “guessing”."
