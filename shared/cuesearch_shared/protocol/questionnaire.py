"""What a questionnaire can ask, and what counts as an answer. Each type of question is one class."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from random import Random
from typing import Annotated

from msgspec import Meta, Struct

from cuesearch_shared import limits
from cuesearch_shared.protocol.texts import Texts, fill_placeholders
from cuesearch_shared.tables.numbers import format_number, parse_number
from cuesearch_shared.tables.table import column_key

# None is an optional question that was passed over. Ticking nothing in a multiple choice is that too.
Response = str | float | tuple[str, ...] | None
_Bound = Annotated[float, Meta(ge=-limits.MAX_MAGNITUDE, le=limits.MAX_MAGNITUDE)]
_Point = Annotated[int, Meta(ge=-100, le=100)]


class QuestionTiming(StrEnum):
    BEFORE = "before"
    BETWEEN_BLOCKS = "between-blocks"
    AFTER_EACH_BLOCK = "after-each-block"
    AFTER = "after"

    @property
    def repeats(self) -> bool:
        return self in {QuestionTiming.BETWEEN_BLOCKS, QuestionTiming.AFTER_EACH_BLOCK}


@dataclass(frozen=True)
class AnswerDraft:
    """What is on the page before Continue is pressed. `chosen` indexes the question's `choices`."""

    chosen: frozenset[int] = frozenset()
    typed: str = ""

    @property
    def is_empty(self) -> bool:
        return not self.chosen and not self.typed.strip()


class BaseQuestion(Struct, frozen=True, kw_only=True, tag_field="type"):
    """What all types of question have.

    Attributes:
        name, text, required: its column, its wording, and whether it must be answered.
        when: `before` the instructions, `after` the task, `after-each-block`, or `between-blocks`.
        blocks: confines the last two to these blocks or levels.
    """

    name: str = ""
    text: str = ""
    when: QuestionTiming = QuestionTiming.AFTER  # a protocol must state it
    required: bool = True
    blocks: tuple[str, ...] = ()

    def problems(self) -> Iterator[tuple[str, str]]:
        """The keys that make the question impossible to ask, each with the reason."""
        yield from ()

    def choices(self, text: Texts) -> tuple[str, ...]:
        """What can be pressed. With nothing, the answer is typed."""
        return ()

    def hint(self, text: Texts) -> str:
        return ""

    def parse_draft(self, draft: AnswerDraft, text: Texts) -> Response:
        """What a draft that is not empty says, or None if it cannot be understood."""
        raise NotImplementedError

    def to_draft(self, response: Response, text: Texts) -> AnswerDraft:
        """The reverse of `read`, for someone who goes back."""
        raise NotImplementedError

    def accepts(self, response: Response) -> bool:
        """Whether the booth accepts this answer, and a log may hold it."""
        raise NotImplementedError

    def codebook_text(self) -> str:
        """What a codebook says of the values in its column."""
        raise NotImplementedError

    def simulate_draft(self, rng: Random, text: Texts) -> AnswerDraft:
        """A simulated participant's answer."""
        return AnswerDraft(frozenset(rng.sample(range(len(self.choices(text))), 1)))


class _Choice(BaseQuestion, frozen=True, kw_only=True):
    answers: tuple[str, ...] = ()

    def problems(self) -> Iterator[tuple[str, str]]:
        if not 2 <= len(self.answers) <= limits.MAX_ANSWERS:
            yield "answers", f"a choice needs a list of 2 to {limits.MAX_ANSWERS} answers"
        elif len({answer.strip() for answer in self.answers} - {""}) < len(self.answers):
            yield "answers", "each answer needs a wording of its own"

    def choices(self, text: Texts) -> tuple[str, ...]:
        return self.answers


class SingleChoice(_Choice, frozen=True, kw_only=True, tag="single"):
    def parse_draft(self, draft: AnswerDraft, text: Texts) -> Response:
        return self.answers[min(draft.chosen)]

    def to_draft(self, response: Response, text: Texts) -> AnswerDraft:
        return AnswerDraft(frozenset([self.answers.index(response)]))

    def accepts(self, response: Response) -> bool:
        return response in self.answers

    def codebook_text(self) -> str:
        return f"One of: {'; '.join(self.answers)}."


class MultipleChoice(_Choice, frozen=True, kw_only=True, tag="multiple"):
    """Each of its answers becomes a column of 1 and 0."""

    def hint(self, text: Texts) -> str:
        return text.tick_all

    def parse_draft(self, draft: AnswerDraft, text: Texts) -> Response:
        return tuple(self.answers[index] for index in sorted(draft.chosen))

    def to_draft(self, response: Response, text: Texts) -> AnswerDraft:
        assert isinstance(response, tuple)
        return AnswerDraft(frozenset(map(self.answers.index, response)))

    def accepts(self, response: Response) -> bool:
        return isinstance(response, tuple) and 0 < len(response) == len(set(response) & set(self.answers))

    def simulate_draft(self, rng: Random, text: Texts) -> AnswerDraft:
        ticks = rng.randint(1, len(self.answers))
        return AnswerDraft(frozenset(rng.sample(range(len(self.answers)), ticks)))


class RatingScale(BaseQuestion, frozen=True, kw_only=True, tag="scale"):
    """`labels` are for its two ends, or one for each point."""

    minimum: _Point = 1
    maximum: _Point = 7
    labels: tuple[str, ...] = ()

    @property
    def points(self) -> range:
        return range(self.minimum, self.maximum + 1)

    @property
    def point_labels(self) -> tuple[str, ...]:
        """One for each point, empty where it has none."""
        if len(self.labels) == len(self.points):
            return self.labels
        low, high = self.labels or ("", "")
        return (low, *[""] * (len(self.points) - 2), high)

    def problems(self) -> Iterator[tuple[str, str]]:
        if not 2 <= len(self.points) <= limits.MAX_SCALE_POINTS:
            yield "maximum", f"a scale has 2 to {limits.MAX_SCALE_POINTS} points from minimum up to maximum"
        elif len(self.labels) not in (0, 2, len(self.points)):
            scale = f"{len(self.points)} points from minimum = {self.minimum} to maximum = {self.maximum}"
            yield "labels", f"give a label for the two ends, or for each of the {scale}"

    def choices(self, text: Texts) -> tuple[str, ...]:
        return tuple(map(text.format_number, self.points))

    def parse_draft(self, draft: AnswerDraft, text: Texts) -> Response:
        return float(self.points[min(draft.chosen)])

    def to_draft(self, response: Response, text: Texts) -> AnswerDraft:
        assert isinstance(response, float)
        return AnswerDraft(frozenset([int(response) - self.minimum]))

    def accepts(self, response: Response) -> bool:
        return response in self.points

    def codebook_text(self) -> str:
        labelled = zip(self.points, self.point_labels, strict=True)
        labels = "; ".join(f"{point} = {label}" for point, label in labelled if label)
        return f"A scale from {self.minimum} to {self.maximum}" + (f" ({labels})." if labels else ".")


class TypedNumber(BaseQuestion, frozen=True, kw_only=True, tag="number"):
    minimum: _Bound | None = None
    maximum: _Bound | None = None
    whole: bool = False

    def problems(self) -> Iterator[tuple[str, str]]:
        if self.minimum is None or self.maximum is None:
            yield "type", "a number needs a minimum and a maximum, which catch slips in typing"
        elif self.minimum >= self.maximum:
            yield "maximum", "this must be above the minimum"
        elif self.whole and (self.minimum % 1 or self.maximum % 1):
            yield "whole", "a whole number needs a whole minimum and maximum"

    def hint(self, text: Texts) -> str:
        low, high = (text.format_number(bound or 0.0) for bound in (self.minimum, self.maximum))
        return fill_placeholders(text.whole_number if self.whole else text.number, minimum=low, maximum=high)

    def parse_draft(self, draft: AnswerDraft, text: Texts) -> Response:
        try:
            return parse_number(draft.typed.strip(), text.decimal_mark)
        except ValueError:
            return None

    def to_draft(self, response: Response, text: Texts) -> AnswerDraft:
        assert isinstance(response, float)
        return AnswerDraft(typed=text.format_number(response))

    def accepts(self, response: Response) -> bool:
        if not isinstance(response, float | int) or self.minimum is None or self.maximum is None:
            return False
        return self.minimum <= response <= self.maximum and not (self.whole and response % 1)

    def codebook_text(self) -> str:
        return f"A {'whole ' if self.whole else ''}number from {self.minimum:g} to {self.maximum:g}."

    def simulate_draft(self, rng: Random, text: Texts) -> AnswerDraft:
        low, high = self.minimum or 0.0, self.maximum or 0.0
        if self.whole:
            return AnswerDraft(typed=format_number(rng.randint(int(low), int(high))))
        return AnswerDraft(typed=format_number(min(max(low, round(rng.uniform(low, high), 2)), high)))


class TypedText(BaseQuestion, frozen=True, kw_only=True, tag="text"):
    """Its answers may name someone, so they are in no analysis, and in an export only on request."""

    def parse_draft(self, draft: AnswerDraft, text: Texts) -> Response:
        return unicodedata.normalize("NFC", draft.typed.strip())[: limits.MAX_TYPED_CHARACTERS]

    def to_draft(self, response: Response, text: Texts) -> AnswerDraft:
        return AnswerDraft(typed=str(response))

    def accepts(self, response: Response) -> bool:
        return isinstance(response, str) and 0 < len(response) <= limits.MAX_TYPED_CHARACTERS

    def simulate_draft(self, rng: Random, text: Texts) -> AnswerDraft:
        return AnswerDraft(typed="A simulated answer.")


QuestionnaireItem = SingleChoice | MultipleChoice | RatingScale | TypedNumber | TypedText


@dataclass(frozen=True)
class ScheduledQuestion:
    """A question as it is put once. One that repeats has the `position` of the blocks that it follows.

    `name` is that of the answer: the question's, and after it the block's for one that repeats.
    """

    name: str
    question: QuestionnaireItem
    position: int | None = None


def repeated_answer_name(question: QuestionnaireItem, blocks: Sequence[str], position: int) -> str:
    """By block, so that it means the same in every order. Interleaved blocks go by their position."""
    block = blocks[0] if len(blocks) == 1 else str(position)
    return column_key(re.sub(r"[+.,:;/]", "_", f"{question.name}_{block}"))
