"""Exclusion rules are applied at their limits, and always reported."""

from dataclasses import replace as changed

import pytest
from msgspec.structs import replace

from cuesearch_modeling.data.exclusion_reasons import explain_reasons, limit_clause
from cuesearch_modeling.data.participant import Participant, Trial
from cuesearch_modeling.data.quality_checks import broken_exclusion_rules
from cuesearch_modeling.data.study import load_study
from cuesearch_shared.loading.protocol_folder import load_protocol
from cuesearch_shared.protocol.schema import Exclusion, Item
from cuesearch_shared.session.events import QuestionAnswered
from cuesearch_shared.storage.log import read_log

ITEM = Item(name="1", options=((1, 0, 0, 0), (0, 0, 0, 0)), correct="A")
TRIALS = (
    Trial(1, ITEM, "A", searched=(0,), response_seconds=1),
    Trial(2, ITEM, "A", searched=(1, 0), response_seconds=2),
    Trial(3, ITEM, "B", searched=(1,), response_seconds=4),  # blind and wrong
    Trial(4, ITEM, "A", searched=(0,), response_seconds=9),
    Trial(5, ITEM, None, searched=()),  # a timeout is neither, and is the slowest
)


@pytest.mark.parametrize(
    ("rule", "met", "broken", "words"),
    [
        ("min_trials", 5, 6, "trials 5 below 6"),
        ("min_accuracy", 0.75, 0.76, "accuracy 0.75 below 0.76"),
        ("max_blind_share", 0.2, 0.19, "blind share 0.2 above 0.19"),
        ("max_timeout_share", 0.2, 0.19, "timeout share 0.2 above 0.19"),
        ("min_median_seconds", 4, 4.1, "median seconds 4 below 4.1"),
        ("max_wrong_answers", 1, 0, "wrong answers 1 above 0"),
    ],
)
def test_each_rule_at_its_limit(tmp_path, write_log, rule, met, broken, words):
    session = read_log(write_log(tmp_path, load_protocol("cue-costs")[0], "p", trials=1)).session
    session.comprehension_answers.append(QuestionAnswered(question=0, answer="Nothing"))
    person = changed(Participant.from_session(session, tmp_path), trials=TRIALS[:1], history=TRIALS)
    for limit, expected in [(None, ()), (met, ()), (broken, (words,))]:
        session.protocol = replace(session.protocol, exclude=Exclusion(**{rule: limit}))
        assert broken_exclusion_rules(person) == expected


def test_the_excluded_leave_the_groups_and_are_named(tmp_path, write_log):
    protocol = replace(load_protocol("cue-costs")[0], exclude=Exclusion(min_trials=4))
    write_log(tmp_path, protocol, "stays", trials=4)
    write_log(tmp_path, replace(protocol, version="edited"), "goes", trials=3)
    study = load_study(tmp_path)
    assert [person.id for person in study.participants] == ["goes", "stays"]
    assert [[person.id for person in group] for group in study.groups().values()] == [["stays"]]
    assert any("'goes' is excluded" in note and "fewer than 4 trials (3)" in note for note in study.notes)
    assert any("differ in protocol" in note and "edited" in note for note in study.notes)


@pytest.mark.parametrize(
    ("reason", "words"),
    [
        ("accuracy 0.5496 below 0.55", "they made the right choice on less than 55% of the trials (54.96%)"),
        ("wrong answers 2 above 0", "they answered the comprehension questions wrongly (2)"),
        ("focus losses 3 above 1", "they left the study's page during trials more than once (3)"),
        ("age 17 below 18", "age 17 below 18"),
    ],
)
def test_a_short_reason_is_put_into_plain_words_and_a_researchers_own_is_kept(reason, words):
    assert explain_reasons([reason]) == words


def test_every_limit_has_words():
    keys = set(Exclusion.__struct_fields__) - {"missed_criterion"}
    assert len({limit_clause(key, 0.5) for key in keys}) == len(keys)
