"""A picture of a protocol's board, drawn as the window draws it but with no display."""

from dataclasses import replace
from pathlib import Path

from cuesearch_experiment.display.layout.board import BoardLayout
from cuesearch_experiment.display.layout.legibility import require_legible
from cuesearch_experiment.display.render.painter import paint_screen
from cuesearch_experiment.display.text.typeface import Typeface
from cuesearch_experiment.task.randomization import first_entries
from cuesearch_experiment.task.screens import preview_trial
from cuesearch_shared.protocol.schema import Protocol, Reveal, Side
from cuesearch_shared.session.events import SessionKind
from cuesearch_shared.session.session_state import Session


def save_board_picture(protocol: Protocol, path: Path, size: tuple[int, int] = (1280, 800)) -> None:
    """The first main trial after up to half of its cues were opened, as a PNG file.

    Raises a `CuesearchError` if the board is not legible, or this machine has no font for some of its text.
    """
    typeface = Typeface.for_protocol(protocol)
    require_legible(protocol, typeface)
    session = Session.from_entries(first_entries(protocol, "picture", SessionKind.SIMULATED, seed=1))
    slot = len(session.started.plan) - session.planned_trials
    screen = preview_trial(session, slot)
    rows = session.started.rows
    sides: tuple[Side | None, ...] = protocol.sides if protocol.board.reveal is Reveal.CELL else (None,)
    for name in rows[: len(rows) // 2]:
        for side in sides:
            if screen.trial.may_open(session.cue_index[name], side):
                screen.trial.open_box(session.cue_index[name], side, 0.0)
    screen = replace(screen, points=screen.points + screen.trial.points)
    paint_screen(BoardLayout(session, size, typeface).widgets(screen), size, typeface).save(path, "PNG")
