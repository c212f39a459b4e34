"""`cuesearch demo`, as a new user first meets it."""

import os
import re

import processes
from cuesearch_modeling.data.study import load_study
from cuesearch_shared.events import Kind
from window_player import WindowPlayer


def test_with_no_display_simulated_booths_are_classified_as_what_they_are(tmp_path):
    bare = {name: value for name, value in os.environ.items() if name != "DISPLAY"}
    done = processes.cuesearch("demo", "--out", tmp_path, env=bare)
    assert "The monitor is at http://127.0.0.1:" in done.stderr
    final = done.stdout.partition("Final classifications")[2]
    verdicts = {
        "ttb": "take-the-best",
        "wadd": "weighted additive",
        "guess": "guessing",
        "ttb-then-wadd": r"switched \(one",
    }
    for strategy, verdict in verdicts.items():
        assert re.search(rf" {strategy} +100 +{verdict}\s", final), final
    assert re.search(r"apartments +eba +36 +elimination by aspects\s", final), final
    assert re.search(r"apartments +satisficing +36 +satisficing\s", final), final
    copies = [
        sorted(log.read_bytes() for log in (tmp_path / side).glob("*.jsonl")) for side in ("booth", "service")
    ]
    assert len(copies[0]) == 8
    assert copies[0] == copies[1]


def test_with_a_display_your_session_is_a_pilot_and_a_second_demo_adds_to_the_first(tmp_path, display):
    folder, output = tmp_path / "demo", tmp_path / "output.txt"
    for yours, task in [("you-1", "german-cities"), ("you-2", "apartments")]:
        with processes.running(output, "demo", "--out", folder, "--protocol", task, env=display) as demo:
            player = WindowPlayer(display, folder / "booth", yours)
            if yours == "you-1":
                player.xdotool("key", "shift+Escape")
            else:
                demo.terminate()
            assert demo.wait(60) == 0, output.read_text()
    assert load_study(folder).participants[-1].task.options == 4
    kinds = {person.id: person.kind for person in load_study(folder).participants}
    simulated = {f"sim-{number}": Kind.SIMULATED for number in range(1, 17)}
    assert kinds == simulated | {"you-1": Kind.PILOT, "you-2": Kind.PILOT}
