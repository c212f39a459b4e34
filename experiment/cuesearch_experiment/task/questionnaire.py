"""Going through the questions that are due, one page each."""

import unicodedata
from collections.abc import Callable

from cuesearch_experiment.task.screens import Button, PickAnswer, QuestionnairePage, SetTypedText
from cuesearch_shared import limits
from cuesearch_shared.protocol.questionnaire import (
    AnswerDraft,
    MultipleChoice,
    RatingScale,
    ScheduledQuestion,
    TypedText,
)
from cuesearch_shared.protocol.texts import Texts
from cuesearch_shared.session import events as ev
from cuesearch_shared.session.session_state import Session


class QuestionnaireFlow:
    """An answer is logged when Continue is pressed. `log` records an event and applies it to the session."""

    def __init__(self, session: Session, log: Callable[[ev.Event], None]) -> None:
        self._session, self._log, self._text = session, log, session.protocol.text
        self._revisited: ScheduledQuestion | None = None  # reached by Back
        self._drafts: dict[str, AnswerDraft] = {}
        self._refused = False

    @property
    def page(self) -> QuestionnairePage | None:
        """None while no question is due."""
        if (asking := self._asking) is None:
            return None
        is_first = asking == self._session.due_questions[0]
        return questionnaire_page(
            asking, self._text, self._draft(asking), has_back_button=not is_first, was_refused=self._refused
        )

    def press(self, target: PickAnswer | Button | SetTypedText) -> bool:
        """Whether the press turned the page."""
        asking, page = self._asking, self.page
        if asking is None or page is None:
            return False
        if isinstance(target, PickAnswer) and 0 <= target.index < len(page.choices):
            self._drafts[asking.name], self._refused = AnswerDraft(_toggled(page, target.index)), False
        elif isinstance(target, SetTypedText) and page.typed is not None:
            self._drafts[asking.name], self._refused = AnswerDraft(typed=_typeable(target.text, page)), False
        elif target is Button.BACK and target in page.buttons:
            self._turn(asking, -1)
            return True
        elif target is Button.NEXT:
            return self._submit(asking)
        return False

    @property
    def _asking(self) -> ScheduledQuestion | None:
        return self._revisited or next(iter(self._session.unanswered_questions), None)

    def _draft(self, asking: ScheduledQuestion) -> AnswerDraft:
        if asking.name in self._drafts:
            return self._drafts[asking.name]
        response = self._session.responses.get(asking.name)
        return AnswerDraft() if response is None else asking.question.to_draft(response, self._text)

    def _submit(self, asking: ScheduledQuestion) -> bool:
        question, draft = asking.question, self._draft(asking)
        response = None if draft.is_empty else question.parse_draft(draft, self._text)
        self._refused = question.required if draft.is_empty else not question.accepts(response)
        if not self._refused:
            self._log(ev.Responded(name=asking.name, response=response))
            self._turn(asking, 1)
        return not self._refused

    def _turn(self, asking: ScheduledQuestion, step: int) -> None:
        due = self._session.due_questions
        place = due.index(asking) + step
        self._revisited, self._refused = due[place] if place < len(due) else None, False


def questionnaire_page(
    scheduled: ScheduledQuestion,
    text: Texts,
    draft: AnswerDraft | None = None,
    *,
    has_back_button: bool = False,
    was_refused: bool = False,
) -> QuestionnairePage:
    question, draft = scheduled.question, draft or AnswerDraft()
    choices, hint = question.choices(text), question.hint(text)
    notice = text.answer_needed if draft.is_empty or not hint else hint
    return QuestionnairePage(
        name=scheduled.name,
        text=question.text,
        hint=" ".join(filter(None, [hint, "" if question.required else text.optional])),
        notice=notice if was_refused else "",
        required=question.required,
        buttons=(Button.BACK, Button.NEXT) if has_back_button else (Button.NEXT,),
        choices=choices,
        chosen=draft.chosen,
        allows_several=isinstance(question, MultipleChoice),
        scale_labels=question.point_labels if isinstance(question, RatingScale) else (),
        typed=None if choices else draft.typed,
        is_multiline=isinstance(question, TypedText),
    )


def _toggled(page: QuestionnairePage, index: int) -> frozenset[int]:
    """An optional answer can be taken back by pressing it again."""
    if page.allows_several:
        return page.chosen ^ {index}
    return frozenset() if index in page.chosen and not page.required else frozenset([index])


def _typeable(text: str, page: QuestionnairePage) -> str:
    """Without control characters, or halves of a character, which no log could hold."""
    kept = (
        letter
        for letter in text[: limits.MAX_TYPED_CHARACTERS]
        if unicodedata.category(letter) not in ("Cc", "Cs") or (letter == "\n" and page.is_multiline)
    )
    return "".join(kept)
