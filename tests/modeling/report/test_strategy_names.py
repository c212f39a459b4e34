"""How a sentence names strategies that count as one."""

from cuesearch_modeling.report.prose.strategy_names import StrategyNames, label_set_title, plain_mention


def test_a_third_strategy_is_named_and_more_are_counted():
    labels = ["tallying", "satisficing", "guessing"]
    assert plain_mention(labels) == "tallying, satisficing or guessing"
    assert "or guessing (making" in StrategyNames().mention(labels)
    assert plain_mention([*labels[:2], "minimax", "maximax"]) == "tallying, satisficing or one of 2 others"


def test_guessing_is_never_merely_counted():
    labels = ["tallying", "satisficing", "minimax", "guessing", "maximax"]
    words = "tallying, satisficing, guessing or one of 2 others"
    assert plain_mention(labels) == label_set_title(labels) == words
    assert "guessing (making choices that no listed" in StrategyNames().mention(labels)
    assert "Guessing: making choices that no listed strategy explains." in StrategyNames().explain_new(
        [labels]
    )
