"""What a simulated participant says to a questionnaire: anything that fits, and nothing about strategy."""

from random import Random

from cuesearch_experiment.task.screens import Answer, Button, Write
from cuesearch_shared.protocol.questionnaire import QuestionnaireItem
from cuesearch_shared.protocol.texts import Texts

_PASSED_OVER = 0.2  # the share of optional questions


def presses_for(question: QuestionnaireItem, text: Texts, rng: Random) -> list[Answer | Write | Button]:
    """From an empty page to the next."""
    if not question.required and rng.random() < _PASSED_OVER:
        return [Button.NEXT]
    draft = question.made_up(rng, text)
    entered = [Write(draft.typed)] if draft.typed else []
    return [*map(Answer, sorted(draft.chosen)), *entered, Button.NEXT]
