"""What a simulated participant says to a questionnaire: anything that fits, and nothing about strategy."""

from random import Random

from cuesearch_experiment.task.screens import Button, PickAnswer, SetTypedText
from cuesearch_shared.protocol.questionnaire import QuestionnaireItem
from cuesearch_shared.protocol.texts import Texts

_SKIP_PROBABILITY = 0.2  # the share of optional questions


def presses_for(
    question: QuestionnaireItem, text: Texts, rng: Random
) -> list[PickAnswer | SetTypedText | Button]:
    """From an empty page to the next."""
    if not question.required and rng.random() < _SKIP_PROBABILITY:
        return [Button.NEXT]
    draft = question.simulate_draft(rng, text)
    entered = [SetTypedText(draft.typed)] if draft.typed else []
    return [*map(PickAnswer, sorted(draft.chosen)), *entered, Button.NEXT]
