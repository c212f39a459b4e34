"""Sessions in the real window, on a virtual screen."""

import signal
import subprocess
import time
from contextlib import contextmanager

import pytest

from cuesearch_experiment.booth import Booth
from cuesearch_experiment.connection import Service
from cuesearch_experiment.screens import Choose, Open, Stage, TrialScreen
from cuesearch_experiment.sessions import run_in_window
from cuesearch_shared import events as ev
from cuesearch_shared.errors import CuesearchError
from cuesearch_shared.log import find_logs, read_log
from processes import cuesearch, running, service, wait_until
from window_player import WindowPlayer

CLICKS = (ev.ConsentAnswered, ev.QuestionAnswered, ev.CueOpened, ev.ChoiceMade, ev.ConfidenceRated)
EVERYTHING = """
stopping = "after-first"
practice = "items.csv"
confidence_levels = 5
cue_cost = 1
[text]
consent = "Möchten Sie teilnehmen? 您愿意参加吗？"
instructions = ["One.", "Two."]
[[questions]]
text = "Which?"
answers = ["This", "That"]
correct = "That"
"""


@pytest.fixture
def booth(display, program, tmp_path, nowhere):
    """`with booth(protocol, *options) as (process, player)` runs participant 007."""
    program("xdotool")

    @contextmanager
    def start(protocol, *options, address=nowhere, **environment):
        command = ["run", protocol, "--participant", "007", "--out", tmp_path / "booth", "--service", address]
        with running(tmp_path / "output.txt", *command, *options, env=display | environment) as process:
            process.printed = lambda: (tmp_path / "output.txt").read_text(encoding="utf-8")
            yield process, WindowPlayer(display, tmp_path / "booth", resumed="--resume" in options)

    return start


def test_every_click_reaches_both_logs_and_every_trial_is_classified(booth, study_folder, tmp_path):
    with (
        service(tmp_path / "service") as server,
        booth(study_folder(EVERYTHING, trials=4), address=server.address) as (process, player),
    ):
        assert player.size == (1280, 800)
        player.play()
        assert process.wait(60) == 0
    (copy,) = find_logs(tmp_path / "service")
    assert copy.read_bytes() == player.path.read_bytes()
    assert player.events(CLICKS) == player.clicked
    assert player.events(ev.ClickIgnored) == []
    assert player.session.ended.ending is ev.Ending.COMPLETED
    lines = [line.partition(":")[0] for line in process.printed().splitlines() if line.startswith("Trial ")]
    assert lines == ["Trial 1", "Trial 2", "Trial 3", "Trial 4"]


def test_quick_held_and_double_clicks_each_count_once(booth, study_folder):
    """PsychoPy 1283: a tap between polls vanished. PsychoPy 5164: a held button clicked the next screen."""
    with booth(study_folder("cue_cost = 2\nfeedback = false"), "--windowed") as (process, player):
        player.reach_trial()
        first, second, choose = (player.over(player.piece(t)) for t in (Open(2), Open(0), Choose("B")))
        tap = ("click", "--delay", 0, 1)
        # A stopped process finds all of these waiting in a single frame.
        process.send_signal(signal.SIGSTOP)
        player.xdotool(*first, *tap, *second, *tap, *tap, "click", 3, *choose, *tap, *tap)
        process.send_signal(signal.SIGCONT)
        (trial,) = wait_until(lambda: player.session.trials)
        assert ([opening.cue for opening in trial.openings], trial.choice, trial.points) == ([2, 0], "B", -4)

        player.reach_trial()
        player.xdotool(*choose, "mousedown", 1)
        wait_until(lambda: len(player.session.trials) == 2)
        player.reach_trial()
        player.xdotool("mouseup", 1)
        player.open(1)
        assert len(player.session.trials) == 2
        assert [event.target for event in player.events(ev.ClickIgnored)] == ["open park", "choose B"]


def test_the_screen_shows_the_board_and_the_keyboard_plays_it(booth, study_folder):
    """PsychoPy 2299: accented text was garbled. Here the locale is C."""
    with booth(study_folder("shuffle_rows = false"), LC_ALL="C") as (process, player):
        player.reach_trial()
        player.xdotool("key", "2")
        wait_until(lambda: player.events(ev.CueOpened))
        pieces = player.layout.pieces(TrialScreen(player.session.current, Stage.SEARCH, 6, 0.0))
        assert {"Grünfläche", "有轨电车", "<b>Shop</b> {x}"} <= {piece.text for piece in pieces}
        wait_until(lambda: player.sees(pieces))
        player.xdotool("key", "Down", "space", "b")
        (trial,) = wait_until(lambda: player.session.trials)
        assert (trial.searched, trial.choice) == ([1, 0], "B")
        player.xdotool("key", "shift+Escape")
        assert process.wait(60) == 0
    assert player.session.ended.ending is ev.Ending.STOPPED
    assert "--resume" in process.printed()


def test_a_board_of_pictures_is_rated_hovered_over_and_chosen_from(booth, flats, tmp_path):
    settings = (
        'reveal = "cell"\nopening = "hover"\nmax_openings = 3\nimportance_levels = 5\noptions_in = "rows"'
    )
    flats(settings, pictures=True)
    with booth(tmp_path / "flats") as (process, player):
        player.reach_trial()
        assert player.session.ratings == {0: 1, 1: 2, 2: 3}
        picture, passed, number = (player.piece(Open(*at)) for at in [(0, "D"), (2, "A"), (1, "C")])
        process.send_signal(signal.SIGSTOP)  # so that the pass is brief however slow the machine is
        player.xdotool(*player.over(passed), *player.over(picture))
        process.send_signal(signal.SIGCONT)
        wait_until(lambda: player.colour_of(picture) == (0, 255, 0))
        player.xdotool(*player.over(number))
        wait_until(lambda: player.sees([picture]))
        wait_until(lambda: len(player.session.current.openings) == 2)
        player.xdotool(*player.over(player.piece(Choose("A"))))
        wait_until(lambda: player.sees([number]))
        player.xdotool("key", "Down", "Return")
        wait_until(lambda: player.session.current.openings_left == 0)
        player.xdotool("key", "d")
        (trial,) = wait_until(lambda: player.session.trials)
    assert [(opening.cue, opening.side) for opening in trial.openings] == [(0, "D"), (1, "C"), (0, "A")]
    assert (trial.choice, len(player.events(ev.CueClosed))) == ("D", 2)


def test_each_key_acts_once_under_any_layout_and_only_the_experimenter_stops(booth, study_folder, display):
    folder = study_folder("shuffle_rows = false\nfeedback = false\n[[blocks]]\nrepeats = 2")
    with booth(folder) as (process, player):
        notice = player.layout.stop_notice(None)
        player.ask_to_close()
        wait_until(lambda: player.sees([notice]))

        player.reach_trial()
        player.xdotool("keydown", "a")
        wait_until(lambda: len(player.events(ev.TrialStarted)) > 1)  # any other key would end the repeats
        time.sleep(0.5)  # the X server starts them 0.66 s after the press
        player.xdotool("keyup", "a")
        player.reach_trial()
        player.open(0)
        assert len(player.session.trials) == 1

        # Keys by X11's codes: 11 is the top row's 2, 89 the numpad's 3, and 24, 38 and 56 a US Q, A and B.
        for layout, keys, searched, choice in [
            ("fr", [38, 11, 89, 24], [0, 1, 2], "A"),
            ("ru", [89, 56], [2], "B"),
            ("il", [11, 38], [1], "A"),
        ]:
            trial = player.reach_trial()
            subprocess.run(["setxkbmap", layout], env=display, check=True)
            player.xdotool("key", *keys)
            (trial,) = wait_until(lambda before=trial.number - 1: player.session.trials[before:])
            assert (trial.searched, trial.choice) == (searched, choice)

        subprocess.run(["setxkbmap", "us"], env=display, check=True)
        player.reach_trial()
        wait_until(lambda: not player.sees([notice]))
        player.xdotool("key", "Escape", "Escape", "Return")
        wait_until(lambda: player.sees([notice]))
        player.open(1)
        assert player.session.ended is None
        player.xdotool("key", "shift+Escape")
        assert process.wait(60) == 0
    assert (len(player.session.trials), player.session.ended.ending) == (4, ev.Ending.STOPPED)


def test_a_killed_session_resumes_in_the_middle_of_its_trial(booth, study_folder):
    """PsychoPy 1497: saving relied on shutdown code."""
    folder = study_folder("cue_cost = 1")
    with booth(folder) as (process, player):
        player.play(trials=2)
        slot = player.reach_trial().slot
        player.open(2)
        process.kill()
    before = player.path.read_bytes()
    (folder / "items.csv").write_text("the protocol is in the log")
    with booth(folder, "--resume") as (process, player):
        trial = player.reach_trial()
        assert (trial.slot, trial.interrupted, trial.searched) == (slot, True, [2])
        player.choose("A")
        player.reach_trial()
        process.terminate()
        assert process.wait(60) == 0
    session = player.session
    assert player.path.read_bytes().startswith(before)
    assert [trial.slot for trial in session.trials] == [0, 1, 2]
    assert (session.trials[2].points, session.ended.ending) == (-1, ev.Ending.STOPPED)


def test_a_full_disk_closes_the_window_with_a_message(booth, study_folder):
    resource = pytest.importorskip("resource")
    with booth(study_folder()) as (process, player):
        player.play(trials=1)
        player.reach_trial()
        limit = player.path.stat().st_size + 20
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (limit, limit))
        player.xdotool(*player.over(player.piece(Open(0))), "click", 1)
        assert process.wait(60) == 1
    assert "Cannot write to" in process.printed()
    log = read_log(player.path)
    assert (len(log.session.trials), log.torn) == (1, b"")


def test_an_illegible_board_is_refused_before_a_window_or_a_log_is_made(
    flats, tmp_path, nowhere, monkeypatch
):
    monkeypatch.delenv("DISPLAY", raising=False)
    booth = Booth(folder=tmp_path / "booth", service=Service(nowhere, None), say=print, show=print)
    with pytest.raises(CuesearchError, match="would not be legible"):
        run_in_window(booth, [flats('options_in = "rows"', cues=32)], "p1")
    assert find_logs(tmp_path / "booth") == []


def test_no_display_is_said_plainly_and_leaves_the_id_free(display, study_folder, tmp_path, nowhere):
    del display["DISPLAY"]
    options = ["--out", tmp_path / "booth", "--service", nowhere]
    done = cuesearch("run", study_folder(), *options, input="p1\n", env=display, succeeds=False)
    assert "Participant ID" in done.stderr
    assert "No window can be opened" in done.stderr
    assert find_logs(tmp_path / "booth") == []
