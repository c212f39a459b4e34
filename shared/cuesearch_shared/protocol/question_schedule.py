"""When a session puts the questions of its questionnaire."""

from cuesearch_shared.protocol.questionnaire import QuestionTiming, ScheduledQuestion, repeated_answer_name
from cuesearch_shared.protocol.schema import Protocol


def scheduled_questions(protocol: Protocol) -> list[ScheduledQuestion]:
    """In the order in which this participant meets them."""
    questions, positions = protocol.questionnaire, protocol.positions
    asked = [
        ScheduledQuestion(question.name, question)
        for question in questions
        if question.when is QuestionTiming.BEFORE
    ]
    for position in range(1, max(positions) + 1):
        blocks = [block for block, at in zip(protocol.blocks, positions, strict=True) if at == position]
        called = {name for block in blocks for name in block.names}
        is_last = position == max(positions)
        for question in questions:
            is_due = question.when.repeats and not (
                is_last and question.when is QuestionTiming.BETWEEN_BLOCKS
            )
            if is_due and (not question.blocks or called.intersection(question.blocks)):
                name = repeated_answer_name(question, [block.name for block in blocks], position)
                asked.append(ScheduledQuestion(name, question, position))
    return asked + [
        ScheduledQuestion(question.name, question)
        for question in questions
        if question.when is QuestionTiming.AFTER
    ]
