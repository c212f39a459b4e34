"""The layout of a questionnaire's page: a question over a list of answers, a scale, or a box to type in."""

import math
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

from cuesearch_experiment.display import styles
from cuesearch_experiment.display.layout.page import footer_widgets
from cuesearch_experiment.display.text.editing import EditableText
from cuesearch_experiment.display.text.typeface import LINE_HEIGHT, Typeface
from cuesearch_experiment.display.widgets import (
    CheckMark,
    FocusTextBox,
    Rect,
    Widget,
    in_one_font_size,
    unit_pixels,
)
from cuesearch_experiment.task.screens import PickAnswer, QuestionnairePage
from cuesearch_shared.protocol.texts import Texts

# In units.
_TEXT_WIDTH = 820
_WIDE_WIDTH = 940  # of a scale, or of answers in two columns
_TOP_MARGIN = 46
_HINT_HEIGHT = 46
_NOTICE_HEIGHT = 60
_FOOTER_HEIGHT = 100
_SCALE_HEIGHT = 68
_SCALE_LABEL_HEIGHT = 84
_MIN_SCALE_LABEL_FONT_SIZE = 14
_FONT_SIZES = (24, 22, 20, 18, 16, 14, 12, 10)


class _QuestionSizes(NamedTuple):
    """Font sizes and heights in pixels. A list has an entry in `answer_heights` for each of its rows."""

    question_font_size: int
    question_height: float
    answer_font_size: int
    answer_heights: list[float]

    @property
    def height(self) -> float:
        return self.question_height + sum(self.answer_heights)


class QuestionLayout:
    """Lays out one question. Nothing moves while it is answered: a notice has its room from the start."""

    def __init__(
        self, page: QuestionnairePage, text: Texts, size: tuple[int, int], typeface: Typeface
    ) -> None:
        self._page = page
        self._text = text
        self._size = size
        self._typeface = typeface
        self._unit = unit_pixels(size)
        reserved_height = (_TOP_MARGIN + _HINT_HEIGHT + _NOTICE_HEIGHT + _FOOTER_HEIGHT) * self._unit
        self._max_height = size[1] - reserved_height  # of the question and its answers
        # A scale whose labels have no room side by side becomes a list.
        min_font_size = round(_MIN_SCALE_LABEL_FONT_SIZE * self._unit)
        self._is_horizontal_scale = bool(page.scale_labels) and all(
            typeface.fits(label.text, min_font_size, *label.text_area, bold=False)
            for label in self._scale_label_widgets(top=0.0)
        )

    def widgets(self, typed: EditableText) -> list[Widget]:
        """Return the page's widgets. `typed` goes in the box to type in, if the page has one."""
        page, unit, sizes = self._page, self._unit, self._fitting_sizes()
        answers_height = sum(sizes.answer_heights)
        top = _TOP_MARGIN * unit + 0.4 * (self._max_height - sizes.question_height - answers_height)

        is_brief = sizes.question_height < 3 * sizes.question_font_size * LINE_HEIGHT
        rect = self._centred_rect(top, _TEXT_WIDTH * unit, sizes.question_height)
        widgets = [Widget(rect, page.text, sizes.question_font_size, align="centre" if is_brief else "start")]
        top += sizes.question_height

        if page.hint:
            rect = self._centred_rect(top, _TEXT_WIDTH * unit, (_HINT_HEIGHT - 6) * unit)
            widgets.append(Widget(rect, page.hint, round(17 * unit), styles.QUIET))
        top += _HINT_HEIGHT * unit

        if page.typed is not None:
            width, font_units = (_TEXT_WIDTH, 20) if page.is_multiline else (280, 24)
            rect = self._centred_rect(top, width * unit, answers_height)
            widgets.append(Widget(rect, "", round(font_units * unit), target=FocusTextBox(), typed=typed))
        elif self._is_horizontal_scale:
            widgets += self._scale_button_widgets(top) + self._scale_label_widgets(top)
        else:
            widgets += self._list_widgets(top, sizes)

        if page.notice:
            rect = self._centred_rect(
                top + answers_height + 8 * unit, 700 * unit, (_NOTICE_HEIGHT - 8) * unit
            )
            widgets.append(Widget(rect, page.notice, round(19 * unit), styles.BAD, margin=round(2 * unit)))
        return widgets + footer_widgets(page.buttons, sheet=0, sheets=1, text=self._text, size=self._size)

    def _fitting_sizes(self) -> _QuestionSizes:
        """Return the sizes with the largest font and the fewest columns that fit, or else squeezed ones."""
        column_counts = (1,) if self._page.scale_labels else (1, 2)
        for font_units in _FONT_SIZES:
            for column_count in column_counts:
                sizes = self._needed_sizes(font_units, column_count)
                if sizes.height <= self._max_height:
                    return sizes
        squeeze = self._max_height / sizes.height
        return sizes._replace(
            question_height=sizes.question_height * squeeze,
            answer_heights=[height * squeeze for height in sizes.answer_heights],
        )

    def _needed_sizes(self, font_units: int, column_count: int) -> _QuestionSizes:
        """Return the sizes that the page needs with the question in this font size, fitting or not."""
        page, unit = self._page, self._unit
        question_font_size = round(font_units * unit)
        answer_font_size = round(min(20, font_units) * unit)
        if page.typed is not None:
            answer_heights = [(20 + 9 * font_units if page.is_multiline else 60) * unit]
        elif self._is_horizontal_scale:
            answer_heights = [(_SCALE_HEIGHT + _SCALE_LABEL_HEIGHT) * unit]
        else:
            answer_heights = self._list_row_heights(answer_font_size, column_count)
        line_count = len(self._typeface.wrap(page.text, question_font_size, _TEXT_WIDTH * unit - 2))
        question_height = line_count * question_font_size * LINE_HEIGHT + 8 * unit
        return _QuestionSizes(question_font_size, question_height, answer_font_size, answer_heights)

    def _centred_rect(self, top: float, width: float, height: float) -> Rect:
        return Rect.rounded((self._size[0] - width) / 2, top, width, height)

    # A list of answers, which fills its first column and then its second

    def _list_texts(self) -> Sequence[str]:
        """Return the answers. A scale that has become a list has each label after its point's number."""
        page = self._page
        if not page.scale_labels:
            return page.choices
        return [
            f"{point}   {label}".strip() for point, label in zip(page.choices, page.scale_labels, strict=True)
        ]

    def _column_width(self, column_count: int) -> float:
        return (700 if column_count == 1 else _WIDE_WIDTH) * self._unit / column_count

    def _list_row_heights(self, font_size: int, column_count: int) -> list[float]:
        """Return the height of each row, which is that of its longest answer."""
        unit = self._unit
        text_width = self._column_width(column_count) - 2 * font_size - 40 * unit  # less mark and padding
        line_counts = [len(self._typeface.wrap(text, font_size, text_width)) for text in self._list_texts()]
        row_count = math.ceil(len(line_counts) / column_count)
        # Answers fill one column after the other, so those of one row are `row_count` apart.
        row_line_counts = [max(line_counts[row::row_count]) for row in range(row_count)]
        return [(line_count * LINE_HEIGHT + 0.5) * font_size + 10 * unit for line_count in row_line_counts]

    def _list_widgets(self, top: float, sizes: _QuestionSizes) -> list[Widget]:
        page = self._page
        row_count = len(sizes.answer_heights)
        column_count = math.ceil(len(page.choices) / row_count)
        column_width = self._column_width(column_count)
        row_tops = list(accumulate(sizes.answer_heights, initial=top))
        widgets = []
        for index, text in enumerate(self._list_texts()):
            column, row = divmod(index, row_count)
            if self._typeface.right_to_left:
                column = column_count - 1 - column
            left = self._size[0] / 2 + (column - column_count / 2) * column_width
            is_chosen = index in page.chosen
            widget = Widget(
                Rect.rounded(left, row_tops[row], column_width, sizes.answer_heights[row]),
                text,
                sizes.answer_font_size,
                styles.TICKED if is_chosen else styles.UNTICKED,
                align="start",
                margin=round(3 * self._unit),
                target=PickAnswer(index),
                mark=CheckMark(square=page.allows_several, ticked=is_chosen),
            )
            widgets.append(widget)
        return in_one_font_size(widgets, self._typeface)

    # A horizontal scale. A position on it is counted in points from its left end.

    def _point_width(self) -> float:
        return min(160, _WIDE_WIDTH / len(self._page.choices)) * self._unit

    def _scale_x(self, position: float) -> float:
        """Return the x in pixels of a position, which is counted in points from the scale's left end."""
        return self._size[0] / 2 + (position - len(self._page.choices) / 2) * self._point_width()

    def _scale_button_widgets(self, top: float) -> list[Widget]:
        unit = self._unit
        buttons_top = top + _SCALE_LABEL_HEIGHT * unit
        widgets = []
        for index, text in enumerate(self._page.choices):
            rect = Rect.rounded(self._scale_x(index), buttons_top, self._point_width(), _SCALE_HEIGHT * unit)
            style = styles.CHOSEN if index in self._page.chosen else styles.SECONDARY
            widgets.append(
                Widget(rect, text, round(22 * unit), style, margin=round(3 * unit), target=PickAnswer(index))
            )
        return in_one_font_size(widgets, self._typeface)

    def _scale_label_widgets(self, top: float) -> list[Widget]:
        """Return the labels, each over its point. A long one at an end of the scale may reach inwards."""
        labels, unit = self._page.scale_labels, self._unit
        font_size = round(17 * unit)
        widgets = []
        for index, label in enumerate(labels):
            if not label:
                continue
            left, right = self._scale_label_span(index, font_size)
            width = (right - left) * self._point_width()
            rect = Rect.rounded(self._scale_x(left), top, width, _SCALE_LABEL_HEIGHT * unit)
            widget = Widget(rect, label, font_size, margin=round(3 * unit))
            if right - left > 1 and index in (0, len(labels) - 1):
                widget = widget._replace(align="left" if index == 0 else "right")
            widgets.append(widget)
        return in_one_font_size(widgets, self._typeface) if widgets else []

    def _scale_label_span(self, index: int, font_size: int) -> tuple[float, float]:
        """Return the left and right end of a point's label, in points from the scale's left end.

        A label that fits over its point in two lines stays there. Any other reaches halfway to the nearest
        label, and at most two points each way.
        """
        labels = self._page.scale_labels
        width, height = self._point_width() - 8 * self._unit, 2 * font_size * LINE_HEIGHT
        if self._typeface.fits(labels[index], font_size, width, height, bold=False):
            return index, index + 1
        distances = [abs(index - other) for other, label in enumerate(labels) if label and other != index]
        nearest = min(distances, default=len(labels) - 1)
        middle, reach = index + 0.5, min(nearest, 4) / 2
        return max(0.0, middle - reach), min(len(labels), middle + reach)
