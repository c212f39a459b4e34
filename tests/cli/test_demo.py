"""`cuesearch demo`, as a new user first meets it."""

import os
import re

from cuesearch_experiment.recording.enrolment import session_starts_in
from cuesearch_experiment.task.screens import OpenBox
from cuesearch_shared.session import events as ev
from support import processes
from support.players.hosting import logs_in
from support.players.socket_page import SocketPage
from support.players.window_player import WindowPlayer


def test_you_play_a_pilot_and_then_with_no_display_simulated_booths_are_classified(tmp_path, display):
    folder, output = tmp_path / "demo", tmp_path / "output.txt"
    with processes.running(output, "demo", "--out", folder, "--protocol", "apartments", env=display) as demo:
        player = WindowPlayer(display, folder / "booth", "you-1")
        while len(player.session.trials) < 2:
            player.reach_trial()
            cue = player.protocol.cues[1].name
            player.click(player.widget(OpenBox(1, "C")), ev.CueOpened(cue=cue, side="C"))
            chosen = len(player.events(ev.ChoiceMade))
            player.xdotool("key", "c")
            processes.wait_until(lambda before=chosen: player.events(ev.ChoiceMade)[before:])
        demo.terminate()
        assert demo.wait(60) == 0, output.read_text()
    assert [trial.choice for trial in player.session.trials] == ["C", "C"]
    assert re.search(r"you-1 +apartments +2 ", output.read_text(encoding="utf-8"))

    bare = {name: value for name, value in os.environ.items() if name != "DISPLAY"}
    done = processes.cuesearch("demo", "--out", folder, env=bare)
    assert "The monitor is at http://127.0.0.1:" in done.stderr
    assert "To play in your browser, as a pilot, open http://127.0.0.1:" in done.stderr
    final = done.stdout.partition("Final classifications")[2]
    verdicts = {
        "ttb": "take-the-best",
        "wadd": "weighted additive",
        "guess": "guessing",
        "ttb-then-wadd": r"switched \(from one",
    }
    for strategy, verdict in verdicts.items():
        assert re.search(rf" {strategy} +100 +{verdict}\s", final), final
    assert re.search(r"apartments +eba +36 +elimination by aspects\s", final), final
    assert re.search(r"apartments +satisficing +36 +satisficing\s", final), final
    kinds = {started.participant: started.kind for _, started in session_starts_in(folder / "booth")}
    assert kinds == {f"sim-{number}": ev.SessionKind.SIMULATED for number in range(1, 17)} | {
        "you-1": ev.SessionKind.PILOT
    }
    ours, theirs = (
        sorted(log.read_bytes() for log in (folder / side).glob("*.jsonl")) for side in ("booth", "service")
    )
    assert ours == theirs


def test_with_browser_you_play_a_pilot_at_the_link_that_is_printed(tmp_path):
    folder, output = tmp_path / "demo", tmp_path / "output.txt"
    with processes.running(output, "demo", "--browser", "--out", folder) as demo:
        link = processes.wait_until(lambda: re.search(r"open (http\S+)\s", output.read_text("utf-8")))[1]
        SocketPage(link, rows=9).begin().play(choices=4)  # three are practice
        demo.terminate()
        assert demo.wait(60) == 0, output.read_text("utf-8")
    (session_log,) = logs_in(folder / "online")
    assert re.search(
        rf"{session_log.session.started.participant} +german-cities +1 ", output.read_text("utf-8")
    )
