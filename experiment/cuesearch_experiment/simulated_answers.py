"""What a simulated participant says to a questionnaire: anything that fits, and nothing about strategy."""

from random import Random

from cuesearch_experiment.screens import Answer, Button, Write
from cuesearch_shared.numerals import numeral
from cuesearch_shared.questionnaire import MultipleChoice, QuestionnaireItem, TypedNumber
from cuesearch_shared.texts import Texts

_PASSED_OVER = 0.2  # the share of optional questions


def presses_for(question: QuestionnaireItem, text: Texts, rng: Random) -> list[Answer | Write | Button]:
    """From an empty page to the next."""
    if not question.required and rng.random() < _PASSED_OVER:
        return [Button.NEXT]
    if choices := question.choices(text):
        ticks = rng.randint(1, len(choices)) if isinstance(question, MultipleChoice) else 1
        return [*map(Answer, rng.sample(range(len(choices)), ticks)), Button.NEXT]
    typed = numeral(_number(question, rng)) if isinstance(question, TypedNumber) else "A simulated answer."
    return [Write(typed), Button.NEXT]


def _number(question: TypedNumber, rng: Random) -> float:
    low, high = question.minimum or 0.0, question.maximum or 0.0
    if question.whole:
        return rng.randint(int(low), int(high))
    return min(max(low, round(rng.uniform(low, high), 2)), high)
