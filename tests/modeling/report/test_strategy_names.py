"""How a sentence names strategies that count as one."""

from cuesearch_modeling.report.prose.strategy_names import StrategyNames, plain_mention
from cuesearch_shared.wire.label_titles import label_set_title


def test_a_third_strategy_is_named_and_more_are_counted():
    labels = ["tallying", "satisficing", "guessing"]
    assert plain_mention(labels) == "tallying, satisficing or guessing"
    assert "or guessing (making" in StrategyNames().mention(labels)
    assert plain_mention([*labels[:2], "minimax", "maximax"]) == "tallying, satisficing or one of 2 others"


def test_guessing_is_never_merely_counted():
    labels = ["tallying", "satisficing", "minimax", "guessing", "maximax"]
    words = "tallying, guessing or one of 3 others"
    assert plain_mention(labels) == label_set_title(labels) == words
    assert "guessing (making choices that look random" in StrategyNames().mention(labels)
    assert "Guessing: making choices that look random." in StrategyNames().explain_new([labels])
