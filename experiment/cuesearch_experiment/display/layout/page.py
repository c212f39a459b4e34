"""Where the parts of a page of text go."""

import math

from cuesearch_experiment.display import widgets
from cuesearch_experiment.display.text.typeface import Typeface
from cuesearch_experiment.display.widgets import Rect, TurnSheet, Widget
from cuesearch_experiment.task.screens import Button, PickAnswer, TextPage
from cuesearch_shared.protocol.texts import Texts

_LEADING = 1.5  # of the font size
_WIDTH = 820  # in units
_LEAST_PICTURE_HEIGHT = 280


def page_widgets(
    page: TextPage, sheet: int, text: Texts, size: tuple[int, int], typeface: Typeface
) -> list[Widget]:
    """Text too long to read on one screen goes on several sheets, with its buttons on the last.

    A picture stands beneath the text of every sheet, in the room that the text leaves.
    """
    u = widgets.unit_pixels(size)
    width, middle = _WIDTH * u, size[0] / 2
    left = middle - width / 2
    answer_height, notice_height = 62 * u, 70 * u if page.answers else 0.0
    below = len(page.answers) * answer_height + notice_height + (24 * u if page.answers else 0.0)
    room = size[1] - 170 * u - below - (_LEAST_PICTURE_HEIGHT * u if page.picture else 0.0)
    for points in (24, 22, 20, 18):
        font = round(points * u)
        # A little narrower than its box, so that a line measured word by word never has to shrink.
        lines, per_sheet = typeface.wrap(page.text, font, width - 8 * u), int(room / (font * _LEADING))
        if len(lines) <= per_sheet:
            break
    sheets = math.ceil(len(lines) / per_sheet)
    sheet %= sheets  # -1 is the last
    lines, last = lines[sheet * per_sheet : (sheet + 1) * per_sheet], sheet == sheets - 1
    brief = sheets == 1 and (len(lines) <= 2 or all(line in page.text.split("\n") for line in lines[:-1]))
    centred = brief and sum(map(bool, lines)) <= 3
    top = 50 * u + ((room - len(lines) * font * _LEADING) / 2 if sheets == 1 and not page.picture else 0)
    pieces = []
    for line in lines:
        if line:
            box = Rect.rounded(left, top, width, font * _LEADING)
            pieces.append(Widget(box, line, font, align="centre" if centred else "start"))
        top += font * _LEADING
    top += 24 * u
    if page.picture:
        pieces.append(Widget(Rect.rounded(left, top, width, size[1] - 112 * u - top), picture=page.picture))
    for index, answer in enumerate(page.answers if last else ()):
        box = Rect.rounded(left + 60 * u, top, width - 120 * u, answer_height)
        pieces.append(
            Widget(
                box, answer, round(20 * u), widgets.SECONDARY, margin=round(4 * u), target=PickAnswer(index)
            )
        )
        top += answer_height
    if page.notice and last:
        box = Rect.rounded(left + 60 * u, top + 12 * u, width - 120 * u, 56 * u)
        pieces.append(Widget(box, page.notice, round(19 * u), widgets.BAD, margin=round(4 * u)))
    return pieces + footer_widgets(page.buttons, sheet, sheets, text, size, skip=bool(page.answers and last))


def footer_widgets(
    own: tuple[Button, ...],
    sheet: int,
    sheets: int,
    text: Texts,
    size: tuple[int, int],
    *,
    skip: bool = False,
) -> list[Widget]:
    """A page's `own` buttons and those that turn its sheets. With `skip`, Continue's place stays empty."""
    u, pieces = widgets.unit_pixels(size), []
    left, top = (size[0] - _WIDTH * u) / 2, size[1] - 96 * u
    buttons: list[tuple[str, Button | TurnSheet]] = [(getattr(text, button), button) for button in own]
    if sheet < sheets - 1:
        buttons = [*(pair for pair in buttons if pair[1] is Button.BACK), (text.next, TurnSheet(1))]
    if sheet:
        buttons = [(text.back, TurnSheet(-1)), *(pair for pair in buttons if pair[1] is not Button.BACK)]
    # Buttons fill from the right, so that Continue is at one place on every page, and Back never there.
    for place, (label, target) in enumerate(reversed(buttons), start=skip):
        onward = target in (Button.NEXT, Button.FINISH, TurnSheet(1))
        box = Rect.rounded(left + (_WIDTH - place * 236 - 220) * u, top, 220 * u, 56 * u)
        pieces.append(
            Widget(box, label, round(20 * u), widgets.PRIMARY if onward else widgets.SECONDARY, target=target)
        )
    if sheets > 1:
        box = Rect.rounded(left, top, 100 * u, 56 * u)
        pieces.append(Widget(box, f"{sheet + 1} / {sheets}", round(16 * u), widgets.QUIET, "left"))
    return pieces
