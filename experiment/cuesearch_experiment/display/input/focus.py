"""The keyboard's frame, and its way over what can be pressed."""

from collections.abc import Iterable
from itertools import groupby

from cuesearch_experiment.display.widgets import Box, Piece

ARROWS = {"up": (-1, 0), "down": (1, 0), "left": (0, -1), "right": (0, 1)}
TABS = {"tab": 1, "shift+tab": -1}


def pressable(pieces: Iterable[Piece]) -> list[Piece]:
    """Row by row, from the left."""
    return sorted((piece for piece in pieces if piece.target), key=lambda p: (p.box.top, p.box.left))


def framed(pieces: Iterable[Piece], focus: Box | None) -> Piece | None:
    return next((piece for piece in pieces if piece.box == focus and piece.target), None)


def with_frame(pieces: list[Piece], focus: Box | None) -> list[Piece]:
    if focus is None:
        return pieces
    return [
        piece._replace(focused=True) if piece.box == focus and piece.target else piece for piece in pieces
    ]


def moved(pieces: list[Piece], focus: Box | None, key: str) -> Box | None:
    """Where one of `ARROWS` or `TABS` takes the frame. `pieces` are `pressable`."""
    boxes = [piece.box for piece in pieces]
    if not boxes:
        return focus
    if key in TABS:
        if focus is None or focus not in boxes:
            return boxes[0 if TABS[key] > 0 else -1]
        return boxes[(boxes.index(focus) + TABS[key]) % len(boxes)]
    down, right = ARROWS[key]
    rows = [list(row) for _, row in groupby(boxes, lambda box: box.top)]
    if focus is None or focus not in boxes:
        return rows[0 if down > 0 else -1][-1 if right > 0 else 0]
    row = next(place for place, its in enumerate(rows) if focus in its)
    if down:
        return min(rows[(row + down) % len(rows)], key=lambda box: abs(box.left - focus.left))
    return rows[row][max(0, min(rows[row].index(focus) + right, len(rows[row]) - 1))]
