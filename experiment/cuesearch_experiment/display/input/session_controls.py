"""From a course to the pieces on display, and from clicks and keys back to the course."""

from collections.abc import Callable
from dataclasses import replace

from cuesearch_experiment.display.input import focus
from cuesearch_experiment.display.input.input_handler import InputHandler
from cuesearch_experiment.display.layout.board import BoardLayout
from cuesearch_experiment.display.layout.importance import importance_widgets
from cuesearch_experiment.display.layout.page import page_widgets
from cuesearch_experiment.display.layout.question import QuestionLayout
from cuesearch_experiment.display.render import pictures
from cuesearch_experiment.display.text.editing import EditableText, EditCommand
from cuesearch_experiment.display.text.text_field import TextField
from cuesearch_experiment.display.text.typeface import Typeface
from cuesearch_experiment.display.widgets import FocusTextBox, Pressable, Rect, TurnSheet, Widget, target_at
from cuesearch_experiment.task.pages import upcoming_pages
from cuesearch_experiment.task.screen_flow import DOUBLE_CLICK_SECONDS, ScreenFlow
from cuesearch_experiment.task.screens import (
    Button,
    ChooseOption,
    ImportancePage,
    OpenBox,
    ParticipantAction,
    PickAnswer,
    QuestionnairePage,
    RateConfidence,
    RateImportance,
    Screen,
    SetTypedText,
    TextPage,
    TrialScreen,
    TrialStage,
    preview_trial,
)
from cuesearch_shared import limits
from cuesearch_shared.protocol.schema import OPTIONS

_STOP_NOTICE_SECONDS = 5.0
_CHOICES = {side.lower(): ChooseOption(side) for side in OPTIONS}


class SessionControls(InputHandler):
    def __init__(
        self, course: ScreenFlow, clock: Callable[[], float], size: tuple[int, int], typeface: Typeface
    ) -> None:
        super().__init__([])
        self.left_by_experimenter = False
        self._course, self._clock, self._size, self._typeface = course, clock, size, typeface
        self._board = BoardLayout(course.session, size, typeface)
        for piece in [*self._board.pictures(), *self._pages_to_come()]:
            if piece.picture:
                pictures.fit_picture(piece.picture, *piece.picture_area)
        self._screen: Screen | None = None
        self._laid_out: object = None
        self._sheet = 0
        self._settled_seconds = self._stop_notice_seconds = 0.0  # when each ends
        self._focus: Rect | None = None  # nothing, until an arrow key is pressed or there is a box to type in
        self._typed = EditableText()

    def next_widgets(self) -> list[Widget] | None:
        screen = self._course.screen
        if is_new := _occasion(screen) != _occasion(self._screen):
            self._sheet, self._focus = 0, None
        if isinstance(screen, QuestionnairePage) and (is_new or screen.typed != self._typed.text):
            self._typed = EditableText.with_caret_at_end(screen.typed or "")
        openings = (
            (len(screen.trial.openings), screen.trial.current_opening)
            if isinstance(screen, TrialScreen)
            else 0
        )
        stop_notice = self._clock() < self._stop_notice_seconds
        state = (screen, openings, self._sheet, self._focus, self._typed, stop_notice)
        if state == self._laid_out:
            return None
        self._screen, self._laid_out = screen, state
        pieces = self.lay_out(screen, self._sheet)
        if stop_notice:
            notice = self._board.stop_notice(screen)
            pieces = [*(piece for piece in pieces if not piece.rect.overlaps(notice.rect)), notice]
        if is_new:
            self._focus = next((piece.rect for piece in pieces if piece.typed is not None), None)
        return focus.with_frame(pieces, self._focus)

    def lay_out(self, screen: Screen | None, sheet: int = 0) -> list[Widget]:
        if isinstance(screen, TextPage):
            return page_widgets(screen, sheet, self._course.session.protocol.text, self._size, self._typeface)
        if isinstance(screen, ImportancePage):
            return importance_widgets(screen, sheet, self._course.session, self._size, self._typeface)
        if isinstance(screen, QuestionnairePage):
            text = self._course.session.protocol.text
            return QuestionLayout(screen, text, self._size, self._typeface).widgets(self._typed)
        return self._board.widgets(screen) if isinstance(screen, TrialScreen) else []

    def upcoming_widgets(self) -> list[Widget]:
        if isinstance(self._screen, TrialScreen | QuestionnairePage):  # painting would make a press late
            return []
        session = self._course.session
        pieces = self._pages_to_come()
        if not session.remaining_slots:
            return pieces
        screen = preview_trial(
            session, session.current_trial.slot if session.current_trial else session.next_slot
        )
        trial = screen.trial
        pieces += self._board.widgets(screen) + self._board.values(trial)
        for cue in range(len(trial.protocol.cues)):
            trial.open_box(cue, None, 0.0)
        pieces += self._board.widgets(screen)
        for side in trial.item.sides:
            trial.choice = side
            pieces += self._board.widgets(replace(screen, stage=TrialStage.FEEDBACK))
        return list(dict.fromkeys(pieces))

    def _pages_to_come(self) -> list[Widget]:
        return [piece for page in upcoming_pages(self._course.session) for piece in self.lay_out(page)]

    def tick(self) -> None:
        self._course.tick()

    def mark_shown(self) -> None:
        self._course.mark_shown()

    def escape(self) -> None:
        """Escape or a closed window only says how to stop. The session goes on, so its times stay true.

        Nor does it skip a debriefing. On the last page it is as good as Finish.
        """
        if any(piece.target is Button.FINISH for piece in self.widgets):
            self._course.stop()
        else:
            self._stop_notice_seconds = self._clock() + _STOP_NOTICE_SECONDS

    ask_to_close = escape

    def shift_escape(self) -> None:
        self.left_by_experimenter = True
        self._course.stop()

    def click(self, x: float, y: float) -> None:
        piece = next((piece for piece in self.widgets if piece.rect.contains(x, y)), None)
        if piece and piece.typed is not None:
            self._focus = piece.rect
            if field := self._field():
                self._typed = field.after_click(x - piece.rect.left, y - piece.rect.top)
        elif piece:
            self._press(piece.target)

    def point(self, x: float, y: float) -> None:
        target = target_at(self.widgets, x, y)
        self._course.point_at(target if isinstance(target, OpenBox) else None)

    def point_away(self) -> None:
        self._course.point_at(None)

    def press_key(self, name: str) -> None:
        pressable = focus.pressable(self.widgets)
        targets = list(dict.fromkeys(piece.target for piece in pressable))
        framed = self._framed()
        if isinstance(framed, FocusTextBox) and name not in focus.TABS:
            if (
                name == "enter"
                and isinstance(self._screen, QuestionnairePage)
                and not self._screen.is_multiline
            ):
                self._press(Button.NEXT)
        elif name in focus.ARROWS or name in focus.TABS:
            self._move(pressable, name)
            if self._framed() != framed:
                self.point_away()
        elif name in ("enter", "space"):
            onward = (target for target in targets if target in (Button.NEXT, Button.FINISH, TurnSheet(1)))
            self._press(framed or next(onward, None))
        elif name in _CHOICES:
            self._press(_CHOICES[name] if _CHOICES[name] in targets else None)
        elif name.isdecimal() and isinstance(self._screen, QuestionnairePage):
            self._press(_answer_for(name, self._screen))
        elif name.isdecimal():
            numbered, place = self._numbered(targets, framed), (int(name) - 1) % 10
            self._press(numbered[place] if place < len(numbered) else None)

    def type_text(self, text: str) -> None:
        if self._field() and isinstance(self._screen, QuestionnairePage):
            if not (self._screen.is_multiline and self._typed.text):
                text = text.replace("\n", "")
            self._retype(self._typed.insert(text, limits.MAX_TYPED_CHARACTERS))

    def edit(self, edit: EditCommand) -> None:
        if field := self._field():
            self._retype(field.after_edit(edit))

    def _field(self) -> TextField | None:
        """The box that has the keyboard, unless its page has been left since it was drawn."""
        piece = focus.framed(self.widgets, self._focus)
        if piece is None or piece.typed is None or _occasion(self._course.screen) != _occasion(self._screen):
            return None
        return TextField(piece._replace(typed=self._typed), self._typeface)

    def _retype(self, typed: EditableText) -> None:
        if typed.text != self._typed.text:
            self._course.press(SetTypedText(typed.text))
        self._typed = typed

    def _framed(self) -> Pressable | None:
        piece = focus.framed(self.widgets, self._focus)
        return piece.target if piece else None

    def _move(self, pressable: list[Widget], key: str) -> None:
        pressable = [piece for piece in pressable if isinstance(piece.target, RateConfidence)] or pressable
        if isinstance(self._screen, QuestionnairePage) and not isinstance(self._framed(), Button):
            # From the answers the way leads to Continue, and only from there to Back.
            pressable = [piece for piece in pressable if piece.target is not Button.BACK]
            if self._focus is None and key in ("left", "right"):
                key = "tab"
        self._focus = focus.moved(pressable, self._focus, key)

    def _numbered(self, targets: list[Pressable | None], framed: Pressable | None) -> list[ParticipantAction]:
        """What the digits stand for. They rate the framed cue, or else the first that has no rating."""
        if levels := [target for target in targets if isinstance(target, RateImportance)]:
            cues = (
                [framed.cue] if isinstance(framed, RateImportance) else self._course.session.unrated_cues[:1]
            )
            return [level for level in levels if level.cue in cues]
        numbered: list[ParticipantAction] = [
            target for target in targets if isinstance(target, RateConfidence | PickAnswer)
        ]
        return numbered or [
            target for target in targets if isinstance(target, OpenBox) and target.side is None
        ]

    def _press(self, target: Pressable | None) -> None:
        if target is None or self._clock() < self._settled_seconds:
            return
        if isinstance(target, TurnSheet):
            self._sheet, self._focus = self._sheet + target.step, None
        elif isinstance(
            target, OpenBox | ChooseOption | RateConfidence | RateImportance | PickAnswer | Button
        ):
            self._course.press(target)
        if isinstance(target, TurnSheet | Button):
            self._settled_seconds = self._clock() + DOUBLE_CLICK_SECONDS


def _answer_for(digit: str, page: QuestionnairePage) -> PickAnswer | None:
    """A scale's point that has this number, or else the answer in this place."""
    if page.scale_labels:
        return PickAnswer(page.choices.index(digit)) if digit in page.choices else None
    return PickAnswer((int(digit) - 1) % 10)


def _occasion(screen: Screen | None) -> object:
    """The keyboard's focus and the sheet last for as long as this stays the same."""
    if isinstance(screen, ImportancePage):
        return ImportancePage
    if isinstance(screen, QuestionnairePage):
        return screen.name
    return (screen.trial.slot, screen.stage) if isinstance(screen, TrialScreen) else screen
