"""The keyboard's frame, and its way over what can be pressed."""

from collections.abc import Iterable
from itertools import groupby

from cuesearch_experiment.display.widgets import Rect, Widget

ARROWS = {"up": (-1, 0), "down": (1, 0), "left": (0, -1), "right": (0, 1)}
TABS = {"tab": 1, "shift+tab": -1}


def pressable(pieces: Iterable[Widget]) -> list[Widget]:
    """Row by row, from the left."""
    return sorted((piece for piece in pieces if piece.target), key=lambda p: (p.rect.top, p.rect.left))


def framed(pieces: Iterable[Widget], focus: Rect | None) -> Widget | None:
    return next((piece for piece in pieces if piece.rect == focus and piece.target), None)


def with_frame(pieces: list[Widget], focus: Rect | None) -> list[Widget]:
    if focus is None:
        return pieces
    return [
        piece._replace(focused=True) if piece.rect == focus and piece.target else piece for piece in pieces
    ]


def moved(pieces: list[Widget], focus: Rect | None, key: str) -> Rect | None:
    """Where one of `ARROWS` or `TABS` takes the frame. `pieces` are `pressable`."""
    boxes = [piece.rect for piece in pieces]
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
