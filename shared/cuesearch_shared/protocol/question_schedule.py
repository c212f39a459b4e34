"""When a session puts the questions of its questionnaire."""

from cuesearch_shared.protocol.questionnaire import Asking, When, name_after
from cuesearch_shared.protocol.schema import Protocol


def askings(protocol: Protocol) -> list[Asking]:
    """In the order in which this participant meets them."""
    questions, positions = protocol.questionnaire, protocol.positions
    asked = [Asking(question.name, question) for question in questions if question.when is When.BEFORE]
    for position in range(1, max(positions) + 1):
        blocks = [block for block, at in zip(protocol.blocks, positions, strict=True) if at == position]
        called = {name for block in blocks for name in block.names}
        is_last = position == max(positions)
        for question in questions:
            is_due = question.when.repeats and not (is_last and question.when is When.BETWEEN_BLOCKS)
            if is_due and (not question.blocks or called.intersection(question.blocks)):
                name = name_after(question, [block.name for block in blocks], position)
                asked.append(Asking(name, question, position))
    return asked + [Asking(question.name, question) for question in questions if question.when is When.AFTER]
