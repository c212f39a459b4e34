"""When a session asks the questions of its questionnaire."""

from collections.abc import Iterator

from cuesearch_shared.protocol.questionnaire import QuestionTiming, ScheduledQuestion, repeated_answer_name
from cuesearch_shared.protocol.schema import Protocol


def scheduled_questions(protocol: Protocol) -> list[ScheduledQuestion]:
    """Return every question that a participant is asked, repeats included, in the order of the session."""
    return [
        *_asked_once(protocol, QuestionTiming.BEFORE),
        *_asked_after_blocks(protocol),
        *_asked_once(protocol, QuestionTiming.AFTER),
    ]


def _asked_once(protocol: Protocol, timing: QuestionTiming) -> Iterator[ScheduledQuestion]:
    for question in protocol.questionnaire:
        if question.when is timing:
            yield ScheduledQuestion(question.name, question)


def _asked_after_blocks(protocol: Protocol) -> Iterator[ScheduledQuestion]:
    """Yield the questions that repeat, after each block or run of interleaved blocks that they suit."""
    positions = protocol.positions
    last_position = max(positions)
    for position in range(1, last_position + 1):
        blocks = [block for index, block in enumerate(protocol.blocks) if positions[index] == position]
        names_of_blocks = {name for block in blocks for name in block.names}
        for question in protocol.questionnaire:
            if not question.when.repeats:
                continue
            if question.when is QuestionTiming.BETWEEN_BLOCKS and position == last_position:
                continue
            if question.blocks and names_of_blocks.isdisjoint(question.blocks):
                continue
            name = repeated_answer_name(question, [block.name for block in blocks], position)
            yield ScheduledQuestion(name, question, position)
