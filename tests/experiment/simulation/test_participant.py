"""Simulated participants against rates worked out by hand."""

from math import sqrt
from statistics import median

import pytest
from msgspec.structs import replace as with_fields

from cuesearch_experiment.simulation.behaviour import behaviour_named, behaviours_by_name
from cuesearch_experiment.simulation.participant import SimulatedParticipant, simulate_session
from cuesearch_shared.errors import CuesearchError
from cuesearch_shared.protocol.schema import Analysis, Reveal, Stopping, Weights
from cuesearch_shared.session.events import Ending
from cuesearch_shared.session.session_state import Session

# The most valid cue speaks for A, and the three others for B.
CONFLICT = [([1, 0, 0, 0], [0, 1, 1, 1])]
FIXED = {"shuffle_sides": False}
TRIALS = 600


def sloppy(name, **errors):
    return behaviour_named(name).with_errors(**errors)


def exact(name, **settings):
    return behaviour_named(name, **settings).with_errors(order_slip=0, stop_slip=0, gamma=1)


def assert_rate(protocol, behaviour, happens, expected):
    trials = simulate_session(protocol, behaviour, 1).trials
    error = sqrt(expected * (1 - expected) / len(trials))
    assert sum(map(happens, trials)) / len(trials) == pytest.approx(expected, abs=3.5 * error)


@pytest.mark.parametrize(
    ("behaviour", "searched", "choice"),
    [
        (exact("ttb"), [0], "A"),
        (exact("ttb-d"), [3], "B"),
        (exact("all-best"), [0, 1, 2, 3], "A"),
        (exact("tally"), [0, 1, 2, 3], "B"),
        (exact("wadd"), [0, 1, 2, 3], "B"),
        (exact("count"), [0, 1], "A"),
        (exact("threshold"), [0, 1, 2, 3], "B"),
        (exact("contrarian"), [0], "B"),
        (exact("last-cue"), [0, 1, 2, 3], "B"),
        (exact("fixed-side"), [], "A"),
    ],
)
def test_without_errors_each_rule_is_followed_to_the_letter(study, behaviour, searched, choice):
    (trial,) = simulate_session(study(CONFLICT, board=FIXED), behaviour, 1).trials
    assert (trial.searched, trial.choice) == (searched, choice)


def test_screen_order_is_top_to_bottom(study):
    session = simulate_session(study(1), exact("exemplar"), 5)
    assert tuple(f"c{cue}" for cue in session.trials[0].searched) == session.started.rows


@pytest.mark.parametrize(("weights", "choice"), [(Weights.VALIDITY, "B"), (Weights.LOG_ODDS, "A")])
def test_a_validity_of_one_outweighs_everything_under_log_odds(study, weights, choice):
    protocol = study(CONFLICT, cues=[(1, 0.5), *[(0.99, 0.5)] * 3], board=FIXED)
    protocol = with_fields(protocol, analysis=Analysis(weights=weights))
    assert simulate_session(protocol, exact("wadd"), 1).trials[0].choice == choice


@pytest.mark.parametrize(
    ("stopping", "behaviour", "happens", "expected"),
    [
        (Stopping.FREE, sloppy("ttb", stop_slip=0.4), lambda t: not t.searched, 0.2),
        (Stopping.AFTER_FIRST, sloppy("ttb", stop_slip=0.4), lambda t: len(t.searched) == 1, 0.8),
        (Stopping.FORCED, sloppy("wadd"), lambda t: len(t.searched) == 1, 1),
        (Stopping.FORCED, sloppy("ttb", order_slip=0.4), lambda t: t.searched == [0], 0.6 + 0.4 / 4),
        (Stopping.FREE, sloppy("wadd", stop_slip=0.2), lambda t: len(t.searched) == 4, 0.9**4),
        (Stopping.FREE, exact("search-and-stop"), lambda t: len(t.searched) == 1, 0.5),
        # Cue 0 leads once .9w + .2(1-w) exceeds .8w + .6(1-w), which is from w = .8.
        (Stopping.FREE, exact("search-only"), lambda t: t.searched == [0], 0.5 + 0.5 * 0.2),
        (Stopping.FREE, exact("ttb+wadd+tally"), lambda t: t.choice == "A", 1 / 3),
    ],
)
def test_slips_and_mixtures_occur_at_their_rates(study, stopping, behaviour, happens, expected):
    assert_rate(
        study(CONFLICT, repeats=TRIALS, board={"stopping": stopping, **FIXED}), behaviour, happens, expected
    )


def test_on_an_open_board_only_gamma_counts_and_tied_cues_share(study):
    board = {"reveal": Reveal.OPEN, **FIXED}
    careless = sloppy("ttb", order_slip=0.9, stop_slip=0.9, gamma=0.8)
    assert_rate(study(CONFLICT, repeats=TRIALS, board=board), careless, lambda t: t.choice == "A", 0.8)
    tied = study(CONFLICT, cues=[(0.8, 0.5)] * 3 + [(0.6, 0.5)], repeats=TRIALS, board=board)
    assert_rate(tied, exact("ttb"), lambda t: t.choice == "A", 1 / 3)


def test_an_exemplar_user_remembers_answers_and_their_mirror_images(study):
    """The pair is like itself by 1, and like its mirror image by s squared: two cues differ."""
    protocol = study([([1, 0, 1, 1], [0, 1, 1, 1])], repeats=400, board={"reveal": Reveal.OPEN})
    assert_rate(protocol, exact("exemplar"), lambda t: t.is_correct, 1 / 1.04)


@pytest.mark.parametrize(("switch_trial", "before"), [(None, 5), (3, 2)])
def test_a_switcher_changes_at_its_trial(study, switch_trial, before):
    session = simulate_session(
        study(CONFLICT, repeats=10), exact("ttb-then-wadd", switch_trial=switch_trial), 1
    )
    assert [len(trial.searched) for trial in session.trials] == [1] * before + [4] * (10 - before)


@pytest.mark.parametrize(
    ("stopping", "reveal"),
    [(Stopping.FREE, Reveal.OPEN), *((s, r) for s in Stopping for r in (Reveal.ROW, Reveal.CELL))],
)
def test_every_name_plays_every_board_at_a_human_speed(study, stopping, reveal):
    protocol = study(8, practice=1, board={"stopping": stopping, "reveal": reveal, "confidence_levels": 4})
    for name in [*behaviours_by_name(), "ttb+wadd+tally", "ttb-then-guess"]:
        session = simulate_session(protocol, name, 1)
        assert (len(session.trials), session.ended.ending) == (8, Ending.COMPLETED)
        assert 0.7 < median(trial.response_seconds for trial in session.trials) < 10


def test_trials_cuts_the_session_short(study):
    session = simulate_session(study(8, practice=2), "ttb", 1, trials=3)
    assert (len(session.trials), session.ended.ending) == (3, Ending.STOPPED)


def test_resumed_at_any_event_a_simulation_ends_the_same(study):
    rules = {"deadline_seconds": 2.5, "opening_delay_seconds": 0.2, "cue_cost": 1}
    protocol, entries = (
        study(8, practice=1, rules=rules, board={"reveal": Reveal.CELL, "confidence_levels": 5}),
        [],
    )

    def outcome(session):
        return [
            ([(o.cue, o.side) for o in t.openings], t.choice, t.confidence, t.points) for t in session.trials
        ]

    whole = simulate_session(protocol, "ttb+wadd", 3, record=entries.append)
    assert {trial.timed_out for trial in whole.trials} == {True, False}
    for cut in range(1, len(entries)):
        session = Session(entries[0])
        for entry in entries[1:cut]:
            session.apply(entry)
        list(SimulatedParticipant(session, behaviour_named("ttb+wadd"), lambda _: None, resumed=True).play())
        assert outcome(session) == outcome(whole)


def test_an_unknown_name_gets_a_suggestion():
    with pytest.raises(CuesearchError, match="Did you mean 'wadd'"):
        behaviour_named("ttb+wad")


def test_where_weights_are_inferred_each_person_keeps_to_private_ones(flats):
    protocol = flats("[[blocks]]\nrepeats = 3", cues=4)
    sessions = [simulate_session(protocol, exact("lexicographic"), seed) for seed in range(4)]
    firsts = [{trial.searched[0] for trial in session.trials} for session in sessions]
    assert [len(first) for first in firsts] == [1] * 4
    assert len(set.union(*firsts)) > 1
