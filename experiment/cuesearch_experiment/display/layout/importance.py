"""The layout of the page on which each cue's importance is rated."""

import math

from cuesearch_experiment.display import styles
from cuesearch_experiment.display.layout.page import FORWARD_TARGETS, footer_widgets
from cuesearch_experiment.display.text.typeface import Typeface
from cuesearch_experiment.display.widgets import Rect, Widget, in_one_font_size, unit_pixels
from cuesearch_experiment.task.screens import Button, ImportancePage, RateImportance
from cuesearch_shared.session.session_state import Session

_MAX_CUES_PER_SHEET = 10


def sheet_count(page: ImportancePage) -> int:
    """Return over how many sheets the page's cues are spread."""
    return math.ceil(len(page.ratings) / _MAX_CUES_PER_SHEET)


def importance_widgets(
    page: ImportancePage, sheet: int, session: Session, size: tuple[int, int], typeface: Typeface
) -> list[Widget]:
    """Return one sheet of the page, with a row of buttons for each cue.

    Continue is disabled until every cue on the sheet is rated.
    """
    protocol, text = session.protocol, session.protocol.text
    window_width, window_height = size
    unit = unit_pixels(size)
    margin = round(4 * unit)
    levels, sheets = protocol.board.importance_levels, sheet_count(page)
    cues_per_sheet = math.ceil(len(page.ratings) / sheets)
    ratings = page.ratings[sheet * cues_per_sheet : (sheet + 1) * cues_per_sheet]

    width = 900 * unit
    row_height = min(64 * unit, 480 * unit / cues_per_sheet)
    button_width = min(130 * unit, (580 if levels > 7 else 490) * unit / levels)
    picture_width = 1.3 * row_height if any(cue.picture for cue in protocol.cues) else 0.0
    left = (window_width - width) / 2
    top = 180 * unit + 0.4 * (window_height - 288 * unit - cues_per_sheet * row_height)
    scale_left = left + width - levels * button_width
    half_scale = levels * button_width / 2

    low_rect = Rect.rounded(scale_left, top - 42 * unit, half_scale, 40 * unit)
    high_rect = Rect.rounded(scale_left + half_scale, top - 42 * unit, half_scale, 40 * unit)
    widgets = [
        Widget(Rect.rounded(left, top - 136 * unit, width, 92 * unit), page.text, round(24 * unit)),
        Widget(low_rect, text.unimportant, round(16 * unit), styles.QUIET, "left", margin=margin),
        Widget(high_rect, text.important, round(16 * unit), styles.QUIET, "right", margin=margin),
    ]

    def row_widget(row: int, widget_left: float, widget_width: float) -> Widget:
        rect = Rect.rounded(widget_left, top + row * row_height, widget_width, row_height - 3 * unit)
        return Widget(rect, font_size=round(19 * unit), background=styles.WHITE, margin=margin)

    labels = []
    for row, (cue_index, rating) in enumerate(ratings):
        cue = protocol.cues[cue_index]
        if picture_width:
            picture = session.pictures.get(cue.picture)
            widgets.append(row_widget(row, left, picture_width)._replace(picture=picture))
        label = row_widget(row, left + picture_width, scale_left - left - picture_width)
        labels.append(label._replace(text=cue.label, align="start", margin=round(14 * unit)))
        for level in range(1, levels + 1):
            button = row_widget(row, scale_left + (level - 1) * button_width, button_width)
            style = styles.CHOSEN if level == rating else styles.SECONDARY
            widgets.append(
                button._replace(text=str(level), style=style, target=RateImportance(cue_index, level))
            )

    all_rated = all(rating is not None for _, rating in ratings)
    for widget in footer_widgets((Button.NEXT,), sheet, sheets, text, size):
        is_disabled = widget.target in FORWARD_TARGETS and not all_rated
        widgets.append(widget.disabled() if is_disabled else widget)
    return widgets + in_one_font_size(labels, typeface)
