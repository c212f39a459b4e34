"""The progress bar of a long job."""

from functools import partialmethod

from rich.progress import Progress

from cuesearch.cli.terminal.output import progress


def test_steps_of_minutes_give_an_estimate_of_the_time_that_is_left(monkeypatch, capsys):
    seconds, shown = [0.0], []
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    with_own_clock = partialmethod(Progress.__init__, auto_refresh=False, get_time=lambda: seconds[0])
    monkeypatch.setattr(Progress, "__init__", with_own_clock)
    for _ in progress(range(10), "Simulating"):
        seconds[0] += 120
        shown.append(capsys.readouterr().err)
    assert "0:10:00" in shown[5]
    assert "left" in shown[5]
