"""Where the parts of a questionnaire's page go."""

import math
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

from cuesearch_experiment.display import widgets
from cuesearch_experiment.display.layout.page import footer_widgets
from cuesearch_experiment.display.text.editing import EditableText
from cuesearch_experiment.display.text.typeface import LINE_HEIGHT, Typeface
from cuesearch_experiment.display.widgets import CheckMark, FocusTextBox, Rect, Widget
from cuesearch_experiment.task.screens import PickAnswer, QuestionnairePage
from cuesearch_shared.protocol.texts import Texts

_WIDTH, _SCALE_WIDTH = 820, 940  # in units
_ABOVE, _HINT, _NOTICE, _FOOT = 46, 46, 60, 100
_SCALE_HEIGHT, _LABEL_HEIGHT, _LEAST_LABEL_POINTS = 68, 84, 14
_POINTS = (24, 22, 20, 18, 16, 14, 12, 10)


class _Plan(NamedTuple):
    """Type sizes and heights, in pixels. Each answer of a list has a row of `answer_heights`."""

    question_size: int
    question_height: float
    answer_size: int
    answer_heights: list[float]


class QuestionLayout:
    """Nothing moves while the page is being answered: a notice has its room from the start."""

    def __init__(
        self, page: QuestionnairePage, text: Texts, size: tuple[int, int], typeface: Typeface
    ) -> None:
        self._page, self._text, self._size, self._typeface = page, text, size, typeface
        self._u = widgets.unit_pixels(size)
        self._room = size[1] - (_ABOVE + _HINT + _NOTICE + _FOOT) * self._u
        labels = self._labels(0.0)
        least = round(_LEAST_LABEL_POINTS * self._u)
        # A scale whose labels have no room side by side becomes a list.
        self._is_across = bool(page.scale_labels) and all(
            typeface.fits(label.text, least, *label.text_area, False) for label in labels
        )

    def widgets(self, typed: EditableText) -> list[Widget]:
        page, u, plan = self._page, self._u, self._plan()
        top = _ABOVE * u + 0.4 * (self._room - plan.question_height - sum(plan.answer_heights))
        is_brief = plan.question_height < 3 * plan.question_size * LINE_HEIGHT
        box = self._centred(top, _WIDTH * u, plan.question_height)
        pieces = [Widget(box, page.text, plan.question_size, align="centre" if is_brief else "start")]
        top += plan.question_height
        if page.hint:
            pieces.append(
                Widget(
                    self._centred(top, _WIDTH * u, (_HINT - 6) * u), page.hint, round(17 * u), widgets.QUIET
                )
            )
        top += _HINT * u
        if page.typed is not None:
            box = self._centred(top, (_WIDTH if page.is_multiline else 280) * u, plan.answer_heights[0])
            pieces.append(
                Widget(
                    box, "", round((20 if page.is_multiline else 24) * u), target=FocusTextBox(), typed=typed
                )
            )
        else:
            pieces += self._scale(top) if self._is_across else self._list(top, plan)
        if page.notice:
            box = self._centred(top + sum(plan.answer_heights) + 8 * u, 700 * u, (_NOTICE - 8) * u)
            pieces.append(Widget(box, page.notice, round(19 * u), widgets.BAD, margin=round(2 * u)))
        return pieces + footer_widgets(page.buttons, 0, 1, self._text, self._size)

    def _plan(self) -> _Plan:
        """The largest type and the fewest columns that fit. Failing that, everything is squeezed."""
        for points in _POINTS:
            for columns in (1,) if self._page.scale_labels else (1, 2):
                plan = self._wanted(points, columns)
                if (height := plan.question_height + sum(plan.answer_heights)) <= self._room:
                    return plan
        share = self._room / height
        heights = [each * share for each in plan.answer_heights]
        return plan._replace(question_height=plan.question_height * share, answer_heights=heights)

    def _wanted(self, points: int, columns: int) -> _Plan:
        page, u, wrap = self._page, self._u, self._typeface.wrap
        question, answer = round(points * u), round(min(20, points) * u)
        if page.typed is not None:
            heights = [(20 + 9 * points if page.is_multiline else 60) * u]
        elif self._is_across:
            heights = [(_SCALE_HEIGHT + _LABEL_HEIGHT) * u]
        else:
            width = self._list_width(columns) / columns - 2 * answer - 40 * u
            counts = [len(wrap(words, answer, width)) for words in self._answers()]
            rows = math.ceil(len(counts) / columns)
            heights = [(max(counts[row::rows]) * LINE_HEIGHT + 0.5) * answer + 10 * u for row in range(rows)]
        lines = len(wrap(page.text, question, _WIDTH * u - 2))
        return _Plan(question, lines * question * LINE_HEIGHT + 8 * u, answer, heights)

    def _answers(self) -> Sequence[str]:
        page = self._page
        if not page.scale_labels:
            return page.choices
        return [
            f"{point}   {label}".strip() for point, label in zip(page.choices, page.scale_labels, strict=True)
        ]

    def _list_width(self, columns: int) -> float:
        return (700 if columns == 1 else _SCALE_WIDTH) * self._u

    def _list(self, top: float, plan: _Plan) -> list[Widget]:
        page, rows = self._page, len(plan.answer_heights)
        columns = math.ceil(len(page.choices) / rows)
        width, tops = self._list_width(columns) / columns, list(accumulate(plan.answer_heights, initial=top))
        pieces = []
        for index, words in enumerate(self._answers()):
            column, row = divmod(index, rows)
            column = columns - 1 - column if self._typeface.right_to_left else column
            left = self._size[0] / 2 + (column - columns / 2) * width
            box, is_chosen = (
                Rect.rounded(left, tops[row], width, plan.answer_heights[row]),
                index in page.chosen,
            )
            piece = Widget(
                box, words, plan.answer_size, widgets.TICKED if is_chosen else widgets.UNTICKED, "start"
            )
            pieces.append(
                piece._replace(
                    margin=round(3 * self._u),
                    target=PickAnswer(index),
                    mark=CheckMark(page.allows_several, is_chosen),
                )
            )
        return self._typeface.in_one_size(pieces)

    def _step(self) -> float:
        return min(160, _SCALE_WIDTH / len(self._page.choices)) * self._u

    def _left_of(self, point: float) -> float:
        return self._size[0] / 2 + (point - len(self._page.choices) / 2) * self._step()

    def _scale(self, top: float) -> list[Widget]:
        u, pieces = self._u, []
        for index, words in enumerate(self._page.choices):
            box = Rect.rounded(self._left_of(index), top + _LABEL_HEIGHT * u, self._step(), _SCALE_HEIGHT * u)
            look = widgets.CHOSEN if index in self._page.chosen else widgets.SECONDARY
            pieces.append(
                Widget(box, words, round(22 * u), look, margin=round(3 * u), target=PickAnswer(index))
            )
        return self._typeface.in_one_size(pieces) + self._labels(top)

    def _labels(self, top: float) -> list[Widget]:
        """Each stands over its point. A long one at an end of the scale may reach inwards."""
        words, u, size = self._page.scale_labels, self._u, round(17 * self._u)
        labelled, last = [index for index, label in enumerate(words) if label], len(words) - 1
        pieces = []
        for index in labelled:
            gap = min((abs(index - other) for other in labelled if other != index), default=last)
            reach = min(gap, 4) / 2  # in steps, from the middle of the point
            left, right = max(0.0, index + 0.5 - reach), min(last + 1.0, index + 0.5 + reach)
            if self._typeface.fits(words[index], size, self._step() - 8 * u, 2 * size * LINE_HEIGHT, False):
                left, right = index, index + 1
            box = Rect.rounded(self._left_of(left), top, (right - left) * self._step(), _LABEL_HEIGHT * u)
            piece = Widget(box, words[index], size, margin=round(3 * u))
            if right - left > 1 and index in (0, last):
                piece = piece._replace(align="right" if index else "left")
            pieces.append(piece)
        return self._typeface.in_one_size(pieces) if pieces else []

    def _centred(self, top: float, width: float, height: float) -> Rect:
        return Rect.rounded((self._size[0] - width) / 2, top, width, height)
