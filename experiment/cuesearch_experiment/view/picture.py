"""A picture of a protocol's board, drawn as the window draws it but with no display."""

from dataclasses import replace
from pathlib import Path

from cuesearch_experiment.plan import first_entries
from cuesearch_experiment.screens import trial_ahead
from cuesearch_experiment.view.board_layout import BoardLayout
from cuesearch_experiment.view.fonts import Typeface
from cuesearch_experiment.view.legibility import require_legible
from cuesearch_experiment.view.painter import picture
from cuesearch_shared.events import Kind
from cuesearch_shared.protocol import Protocol, Reveal, Side
from cuesearch_shared.session import Session


def save_board_picture(protocol: Protocol, path: Path, size: tuple[int, int] = (1280, 800)) -> None:
    """The first main trial after up to half of its cues were opened, as a PNG file.

    Raises a `CuesearchError` if the board is not legible, or this machine has no font for some of its text.
    """
    typeface = Typeface.for_protocol(protocol)
    require_legible(protocol, typeface)
    session = Session.of(first_entries(protocol, "picture", Kind.SIMULATED, seed=1))
    slot = len(session.started.plan) - session.planned_trials
    screen = trial_ahead(session, slot)
    rows = session.started.rows
    sides: tuple[Side | None, ...] = protocol.sides if protocol.board.reveal is Reveal.CELL else (None,)
    for name in rows[: len(rows) // 2]:
        for side in sides:
            if screen.trial.may_open(session.cue_index[name], side):
                screen.trial.open(session.cue_index[name], side, 0.0)
    screen = replace(screen, points=screen.points + screen.trial.points)
    picture(BoardLayout(session, size, typeface).pieces(screen), size, typeface).save(path, "PNG")
