"""The frame around the widget that the keyboard acts on, and how Tab and the arrow keys move it.

That widget has the focus, which is kept as its rectangle, or as None while no widget has it. This has nothing
to do with whether the window is the system's active one.
"""

from collections.abc import Iterable
from itertools import groupby

from cuesearch_experiment.display.widgets import Rect, Widget

ARROW_STEPS = {"up": (-1, 0), "down": (1, 0), "left": (0, -1), "right": (0, 1)}  # rows down, columns right
TAB_STEPS = {"tab": 1, "shift+tab": -1}


def pressable_widgets(widgets: Iterable[Widget]) -> list[Widget]:
    """Return the widgets that can be pressed, row by row and from the left."""
    pressable = [widget for widget in widgets if widget.target]
    return sorted(pressable, key=lambda widget: (widget.rect.top, widget.rect.left))


def focused_widget(widgets: Iterable[Widget], focus: Rect | None) -> Widget | None:
    return next((widget for widget in widgets if _has_focus(widget, focus)), None)


def with_focus_shown(widgets: list[Widget], focus: Rect | None) -> list[Widget]:
    """Return the widgets, with the one that has the focus marked for painting."""
    if focus is None:
        return widgets
    return [widget._replace(focused=True) if _has_focus(widget, focus) else widget for widget in widgets]


def move_focus(pressable: list[Widget], focus: Rect | None, key: str) -> Rect | None:
    """Return the focus after an arrow key or a tab. `pressable` is in the order of `pressable_widgets`."""
    rects = [widget.rect for widget in pressable]
    if not rects:
        return focus
    current = focus if focus in rects else None
    if key in TAB_STEPS:
        return _after_tab(rects, current, TAB_STEPS[key])
    return _after_arrow(rects, current, *ARROW_STEPS[key])


def _has_focus(widget: Widget, focus: Rect | None) -> bool:
    return widget.rect == focus and widget.target is not None


def _after_tab(rects: list[Rect], focus: Rect | None, step: int) -> Rect:
    """Return the focus after Tab (`step` 1) or Shift+Tab (-1). It wraps around at both ends."""
    if focus is None:
        return rects[0] if step > 0 else rects[-1]
    return rects[(rects.index(focus) + step) % len(rects)]


def _after_arrow(rects: list[Rect], focus: Rect | None, down: int, right: int) -> Rect:
    """Return the focus after an arrow key, which moves it `down` rows or `right` columns (1, 0 or -1).

    Up and Down wrap around, and Left and Right stop at the ends.
    """
    rows = [list(row) for _, row in groupby(rects, lambda rect: rect.top)]
    if focus is None:  # Down enters at the top left, Right at the bottom right, the others at the bottom left
        row = rows[0] if down > 0 else rows[-1]
        return row[-1] if right > 0 else row[0]
    row_index = next(index for index, row in enumerate(rows) if focus in row)
    if down:
        next_row = rows[(row_index + down) % len(rows)]
        return min(next_row, key=lambda rect: abs(rect.left - focus.left))
    row = rows[row_index]
    column = row.index(focus) + right
    return row[max(0, min(column, len(row) - 1))]
