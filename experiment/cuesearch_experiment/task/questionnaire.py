"""Going through the questions that are due, one page each."""

import unicodedata
from collections.abc import Callable

from cuesearch_experiment.task.screens import Answer, Button, QuestionnairePage, Write
from cuesearch_shared import limits
from cuesearch_shared.protocol.questionnaire import Asking, Draft, MultipleChoice, Scale, TypedText
from cuesearch_shared.protocol.texts import Texts
from cuesearch_shared.session import events as ev
from cuesearch_shared.session.session_state import Session


class Questionnaire:
    """An answer is logged when Continue is pressed. `log` records an event and applies it to the session."""

    def __init__(self, session: Session, log: Callable[[ev.Event], None]) -> None:
        self._session, self._log, self._text = session, log, session.protocol.text
        self._revisited: Asking | None = None  # reached by Back
        self._drafts: dict[str, Draft] = {}
        self._refused = False

    @property
    def page(self) -> QuestionnairePage | None:
        """None while no question is due."""
        if (asking := self._asking) is None:
            return None
        is_first = asking == self._session.askings_now[0]
        return question_page(
            asking, self._text, self._draft(asking), back=not is_first, refused=self._refused
        )

    def press(self, target: Answer | Button | Write) -> bool:
        """Whether the press turned the page."""
        asking, page = self._asking, self.page
        if asking is None or page is None:
            return False
        if isinstance(target, Answer) and 0 <= target.index < len(page.choices):
            self._drafts[asking.name], self._refused = Draft(_toggled(page, target.index)), False
        elif isinstance(target, Write) and page.typed is not None:
            self._drafts[asking.name], self._refused = Draft(typed=_typeable(target.text, page)), False
        elif target is Button.BACK and target in page.buttons:
            self._turn(asking, -1)
            return True
        elif target is Button.NEXT:
            return self._submit(asking)
        return False

    @property
    def _asking(self) -> Asking | None:
        return self._revisited or next(iter(self._session.unanswered), None)

    def _draft(self, asking: Asking) -> Draft:
        if asking.name in self._drafts:
            return self._drafts[asking.name]
        response = self._session.responses.get(asking.name)
        return Draft() if response is None else asking.question.draft(response, self._text)

    def _submit(self, asking: Asking) -> bool:
        question, draft = asking.question, self._draft(asking)
        response = None if draft.is_empty else question.read(draft, self._text)
        self._refused = question.required if draft.is_empty else not question.fits(response)
        if not self._refused:
            self._log(ev.Responded(name=asking.name, response=response))
            self._turn(asking, 1)
        return not self._refused

    def _turn(self, asking: Asking, step: int) -> None:
        due = self._session.askings_now
        place = due.index(asking) + step
        self._revisited, self._refused = due[place] if place < len(due) else None, False


def question_page(
    asking: Asking, text: Texts, draft: Draft | None = None, *, back: bool = False, refused: bool = False
) -> QuestionnairePage:
    question, draft = asking.question, draft or Draft()
    choices, hint = question.choices(text), question.hint(text)
    notice = text.answer_needed if draft.is_empty or not hint else hint
    return QuestionnairePage(
        name=asking.name,
        text=question.text,
        hint=" ".join(filter(None, [hint, "" if question.required else text.optional])),
        notice=notice if refused else "",
        required=question.required,
        buttons=(Button.BACK, Button.NEXT) if back else (Button.NEXT,),
        choices=choices,
        chosen=draft.chosen,
        several=isinstance(question, MultipleChoice),
        scale_labels=question.point_labels if isinstance(question, Scale) else (),
        typed=None if choices else draft.typed,
        long=isinstance(question, TypedText),
    )


def _toggled(page: QuestionnairePage, index: int) -> frozenset[int]:
    """An optional answer can be taken back by pressing it again."""
    if page.several:
        return page.chosen ^ {index}
    return frozenset() if index in page.chosen and not page.required else frozenset([index])


def _typeable(text: str, page: QuestionnairePage) -> str:
    """Without control characters, or halves of a character, which no log could hold."""
    kept = (
        letter
        for letter in text[: limits.MAX_TYPED_CHARACTERS]
        if unicodedata.category(letter) not in ("Cc", "Cs") or (letter == "\n" and page.long)
    )
    return "".join(kept)
