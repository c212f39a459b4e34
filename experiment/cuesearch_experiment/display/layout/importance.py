"""Where the parts go of the page on which each cue's importance is rated."""

import math

from cuesearch_experiment.display import widgets
from cuesearch_experiment.display.layout.page import footer_widgets
from cuesearch_experiment.display.text.typeface import Typeface
from cuesearch_experiment.display.widgets import Rect, TurnSheet, Widget
from cuesearch_experiment.task.screens import Button, ImportancePage, RateImportance
from cuesearch_shared.session.session_state import Session

_MOST_ON_A_SHEET = 10


def sheet_count(page: ImportancePage) -> int:
    return math.ceil(len(page.ratings) / _MOST_ON_A_SHEET)


def importance_widgets(
    page: ImportancePage, sheet: int, session: Session, size: tuple[int, int], typeface: Typeface
) -> list[Widget]:
    """A row of buttons for each cue. The way on opens once every cue on the sheet is rated."""
    protocol, text, u = session.protocol, session.protocol.text, widgets.unit_pixels(size)
    levels, sheets = protocol.board.importance_levels, sheet_count(page)
    per_sheet = math.ceil(len(page.ratings) / sheets)
    ratings = page.ratings[sheet * per_sheet : (sheet + 1) * per_sheet]
    pictured = any(cue.picture for cue in protocol.cues)
    width, height = 900 * u, min(64 * u, 480 * u / per_sheet)
    step = min(130 * u, (580 if levels > 7 else 490) * u / levels)
    left, top = (size[0] - width) / 2, 180 * u + 0.4 * (size[1] - 288 * u - per_sheet * height)
    scale_left, half = left + width - levels * step, levels * step / 2
    pieces = [Widget(Rect.rounded(left, top - 136 * u, width, 92 * u), page.text, round(24 * u))]
    low, high = (Rect.rounded(x, top - 42 * u, half, 40 * u) for x in (scale_left, scale_left + half))
    pieces.append(Widget(low, text.unimportant, round(16 * u), widgets.QUIET, "left", margin=round(4 * u)))
    pieces.append(Widget(high, text.important, round(16 * u), widgets.QUIET, "right", margin=round(4 * u)))
    labels = []
    for row, (cue, rating) in enumerate(ratings):
        y, record, indent = top + row * height, protocol.cues[cue], 1.3 * height * pictured
        cell = Widget(
            Rect.rounded(left, y, indent, height - 3 * u), "", round(19 * u), background=widgets.WHITE
        )
        if pictured:
            pieces.append(cell._replace(picture=session.pictures.get(record.picture), margin=round(4 * u)))
        box = Rect.rounded(left + indent, y, scale_left - left - indent, height - 3 * u)
        labels.append(cell._replace(rect=box, text=record.label, align="start", margin=round(14 * u)))
        for level in range(1, levels + 1):
            box = Rect.rounded(scale_left + (level - 1) * step, y, step, height - 3 * u)
            look, target = (
                widgets.CHOSEN if level == rating else widgets.SECONDARY,
                RateImportance(cue, level),
            )
            pieces.append(
                cell._replace(rect=box, text=str(level), style=look, margin=round(4 * u), target=target)
            )
    is_rated = all(rating is not None for _, rating in ratings)
    for piece in footer_widgets((Button.NEXT,), sheet, sheets, text, size):
        is_barred = piece.target in (Button.NEXT, TurnSheet(1)) and not is_rated
        pieces.append(piece._replace(style=widgets.DISABLED, target=None) if is_barred else piece)
    return pieces + typeface.in_one_size(labels)
