"""The layout of a page of text, and of the buttons at the foot of any page."""

import math

from cuesearch_experiment.display import styles
from cuesearch_experiment.display.text.typeface import Typeface
from cuesearch_experiment.display.widgets import Rect, TurnSheet, Widget, unit_pixels
from cuesearch_experiment.task.screens import Button, PickAnswer, TextPage
from cuesearch_shared.protocol.texts import Texts

FORWARD_TARGETS = (Button.NEXT, Button.FINISH, TurnSheet(1))  # what leads on from a page

_LINE_SPACING = 1.5  # of the font size
# In units.
_FONT_SIZES = (24, 22, 20, 18)
_WIDTH = 820
_MIN_PICTURE_HEIGHT = 280
_ANSWER_HEIGHT = 62


def page_widgets(
    page: TextPage, sheet: int, text: Texts, size: tuple[int, int], typeface: Typeface
) -> list[Widget]:
    """Return one sheet of a page. Sheets count from 0, and -1 is the last.

    Text that is too long for one screen even in the smallest font goes on several sheets, with the page's
    answers and buttons on the last. A picture stands beneath the text of every sheet, in the room that the
    text leaves.
    """
    window_width, window_height = size
    unit = unit_pixels(size)
    width = _WIDTH * unit
    left = window_width / 2 - width / 2
    text_height = _height_for_text(page, size)
    for font_units in _FONT_SIZES:  # take the largest that needs one sheet, or else the smallest
        font_size = round(font_units * unit)
        line_height = font_size * _LINE_SPACING
        # A little narrower than its widget, so that a line measured word by word never has to shrink.
        all_lines = typeface.wrap(page.text, font_size, width - 8 * unit)
        lines_per_sheet = int(text_height / line_height)
        if len(all_lines) <= lines_per_sheet:
            break
    sheets = math.ceil(len(all_lines) / lines_per_sheet)
    sheet %= sheets  # makes -1 the last
    is_last_sheet = sheet == sheets - 1
    lines = all_lines[sheet * lines_per_sheet : (sheet + 1) * lines_per_sheet]
    is_centred = sheets == 1 and _is_brief(page.text, lines)

    widgets = []
    top = 50 * unit
    if sheets == 1 and not page.picture:
        top += (text_height - len(lines) * line_height) / 2
    for line in lines:
        if line:
            rect = Rect.rounded(left, top, width, line_height)
            widgets.append(Widget(rect, line, font_size, align="centre" if is_centred else "start"))
        top += line_height
    top += 24 * unit
    if page.picture:
        rect = Rect.rounded(left, top, width, window_height - 112 * unit - top)
        widgets.append(Widget(rect, picture=page.picture))
    if is_last_sheet:
        widgets += _answer_widgets(page, left + 60 * unit, top, width - 120 * unit, unit)
    answers_replace_continue = is_last_sheet and bool(page.answers)
    return widgets + footer_widgets(
        page.buttons, sheet, sheets, text, size, omits_continue=answers_replace_continue
    )


def footer_widgets(
    page_buttons: tuple[Button, ...],
    sheet: int,
    sheets: int,
    text: Texts,
    size: tuple[int, int],
    *,
    omits_continue: bool = False,
) -> list[Widget]:
    """Return the foot of one sheet: the page's buttons, those that turn its sheets, and the sheet's number.

    With `omits_continue`, the position of Continue stays empty.
    """
    window_width, window_height = size
    unit = unit_pixels(size)
    left, top = (window_width - _WIDTH * unit) / 2, window_height - 96 * unit

    targets: list[Button | TurnSheet] = list(page_buttons)
    if sheet < sheets - 1:  # only the last sheet leads on from the page
        targets = [Button.BACK, TurnSheet(1)] if Button.BACK in targets else [TurnSheet(1)]
    if sheet > 0:  # only the first leads back from it
        targets = [TurnSheet(-1), *(target for target in targets if target is not Button.BACK)]

    widgets = []
    # Buttons fill from the right, so that Continue is in one position on every page, and Back never there.
    for position, target in enumerate(reversed(targets), start=1 if omits_continue else 0):
        rect = Rect.rounded(left + (_WIDTH - position * 236 - 220) * unit, top, 220 * unit, 56 * unit)
        style = styles.PRIMARY if target in FORWARD_TARGETS else styles.SECONDARY
        widgets.append(Widget(rect, _button_label(target, text), round(20 * unit), style, target=target))
    if sheets > 1:
        rect = Rect.rounded(left, top, 100 * unit, 56 * unit)
        widgets.append(Widget(rect, f"{sheet + 1} / {sheets}", round(16 * unit), styles.QUIET, "left"))
    return widgets


def _height_for_text(page: TextPage, size: tuple[int, int]) -> float:
    """Return the pixels that are left for text once the foot, the answers and a picture have their room."""
    unit = unit_pixels(size)
    height = size[1] - 170 * unit
    if page.answers:
        notice_height, gap = 70 * unit, 24 * unit
        height -= len(page.answers) * (_ANSWER_HEIGHT * unit) + notice_height + gap
    if page.picture:
        height -= _MIN_PICTURE_HEIGHT * unit
    return height


def _is_brief(text: str, lines: list[str]) -> bool:
    """Return whether a text looks best centred: it has two lines, or three that were not wrapped."""
    paragraphs = text.split("\n")
    is_unwrapped = all(line in paragraphs for line in lines[:-1])
    filled_line_count = sum(1 for line in lines if line)
    return len(lines) <= 2 or (is_unwrapped and filled_line_count <= 3)


def _answer_widgets(page: TextPage, left: float, top: float, width: float, unit: float) -> list[Widget]:
    """Return a comprehension question's answers, one beneath the other, and its notice."""
    margin = round(4 * unit)
    widgets = []
    for index, answer in enumerate(page.answers):
        rect = Rect.rounded(left, top, width, _ANSWER_HEIGHT * unit)
        widgets.append(
            Widget(rect, answer, round(20 * unit), styles.SECONDARY, margin=margin, target=PickAnswer(index))
        )
        top += _ANSWER_HEIGHT * unit
    if page.notice:
        rect = Rect.rounded(left, top + 12 * unit, width, 56 * unit)
        widgets.append(Widget(rect, page.notice, round(19 * unit), styles.BAD, margin=margin))
    return widgets


def _button_label(target: Button | TurnSheet, text: Texts) -> str:
    if isinstance(target, TurnSheet):
        return text.next if target.step > 0 else text.back
    return str(getattr(text, target))  # a button's value is the name of its label
