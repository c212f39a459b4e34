"""What comes before the trials: consent, instructions, comprehension questions and ratings of importance."""

from collections.abc import Callable

from cuesearch_experiment.task import pages
from cuesearch_experiment.task.screens import Button, ImportancePage, PickAnswer, RateImportance, TextPage
from cuesearch_shared.session import events as ev
from cuesearch_shared.session.session_state import Session


class IntroductionFlow:
    """`log` records an event and applies it to the session."""

    def __init__(self, session: Session, log: Callable[[ev.Event], None]) -> None:
        self._session, self._log, self._text = session, log, session.protocol.text
        self._instruction = (
            None if session.has_read_instructions or not self._text.instructions else 0
        )  # the open page
        # Ratings can be changed until Continue is pressed.
        self._rating = session.protocol.board.importance_levels > 0 and session.latest_trial is None

    @property
    def page(self) -> TextPage | ImportancePage | None:
        """None once all is done, or consent was refused."""
        session = self._session
        if session.consent is False:
            return None
        if self._text.consent and session.consent is None:
            return TextPage(self._text.consent, (Button.DECLINE, Button.AGREE))
        if self._instruction is not None:
            return pages.instruction_page(session, self._instruction)
        if (question := pages.next_comprehension_question(session)) is not None:
            return pages.comprehension_page(session, question)
        return pages.importance_page(session) if self._rating else None

    def press(self, target: PickAnswer | Button | RateImportance) -> bool:
        """Whether the press turned the page."""
        page = self.page
        if isinstance(page, ImportancePage):
            return self._rate(target)
        if page is not None and isinstance(target, PickAnswer):
            return self._answer(page, target)
        if page is None or target not in page.buttons:
            return False
        if target in (Button.AGREE, Button.DECLINE):
            self._log(ev.ConsentAnswered(given=target is Button.AGREE))
        elif self._instruction is None:  # back from a question
            self._instruction = len(self._text.instructions) - 1
        elif target is Button.BACK:
            self._instruction -= 1
        elif self._instruction + 1 < len(self._text.instructions):
            self._instruction += 1
        else:
            self._instruction = None
            self._log(ev.InstructionsRead())
        return True

    def _answer(self, page: TextPage, answer: PickAnswer) -> bool:
        question = pages.next_comprehension_question(self._session)
        if question is None or answer.index >= len(page.answers):
            return False
        self._log(ev.QuestionAnswered(question=question, answer=page.answers[answer.index]))
        return True

    def _rate(self, target: PickAnswer | Button | RateImportance) -> bool:
        session = self._session
        if isinstance(target, RateImportance) and session.importance_ratings.get(target.cue) != target.level:
            self._log(ev.ImportanceRated(cue=session.protocol.cues[target.cue].name, level=target.level))
        elif target is Button.NEXT and not session.unrated_cues:
            self._rating = False
        return not self._rating
