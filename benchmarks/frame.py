"""How long the booth's window takes over a frame. Needs a display; run it alone with `python frame.py`.

A simulated participant's clicks are played through the real window at full screen. The window draws only
when something changes, so every frame timed is one with a change. A frame's time runs from taking the
click to the end of the flip. Where the display waits for its refresh that wait is included, so use Xvfb.
"""

import sys
import time

import numpy as np

from cuesearch_experiment.course import Course
from cuesearch_experiment.pages import open_question
from cuesearch_experiment.plan import first_entries
from cuesearch_experiment.screens import Answer, Choose, Open, Page, Stage, TrialScreen
from cuesearch_experiment.view.controls import Controls
from cuesearch_experiment.view.fonts import Typeface
from cuesearch_experiment.view.window import Window
from cuesearch_shared.events import Kind
from cuesearch_shared.protocol_folder import load_protocol
from cuesearch_shared.session import Session

IDLE_STEPS = 150  # of the 500 or so that fit in the gap before a trial


def next_press(screen):
    """Read on, open cues until a choice is allowed and three are open, and choose."""
    if isinstance(screen, Page):
        return screen.buttons[-1]
    if isinstance(screen, TrialScreen) and screen.stage is Stage.SEARCH:
        trial = screen.trial
        closed = [cue for cue in range(len(trial.protocol.cues)) if trial.may_open(cue, None)]
        enough = trial.may_choose() and (len(trial.openings) >= 3 or not closed)
        return Choose("A") if enough else Open(closed[trial.number % len(closed)])
    return None


def measure(name: str = "german-cities") -> dict:
    protocol = load_protocol(name)[0]
    typeface, window, now = Typeface.for_protocol(protocol), Window(full_screen=True), 0.0
    course = Course(
        Session.of(first_entries(protocol, "frames", Kind.SIMULATED, 1)), lambda: now, lambda _: None
    )
    window.attach(Controls(course, lambda: now, window.size, typeface), typeface)
    window.step()
    milliseconds = []
    while (screen := course.screen) is not None:
        if isinstance(screen, Page) and screen.answers:
            press = Answer(screen.answers.index(protocol.questions[open_question(course.session)].correct))
        else:
            press = next_press(screen)
        for _ in range(1 if isinstance(screen, TrialScreen) else IDLE_STEPS):
            window.idle()
        now += 1 if press else 60
        began = time.perf_counter()
        if press:
            course.press(press)
        if window.step():
            milliseconds.append(1000 * (time.perf_counter() - began))
    from pyglet.gl import gl_info  # only once there is a window

    renderer = gl_info.get_renderer()
    window.close()
    median, p99, longest = np.percentile(milliseconds, [50, 99, 100]).round(2).tolist()
    size = "{}x{}".format(*window.size)
    figures = {"median_ms": median, "p99_ms": p99, "max_ms": longest}
    return {**figures, "frames": len(milliseconds), "size": size, "renderer": renderer}


if __name__ == "__main__":
    for key, value in measure(*sys.argv[1:]).items():
        print(f"{key}: {value}")
