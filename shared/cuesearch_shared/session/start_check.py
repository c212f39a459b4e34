"""Whether the parts of a log's first event fit each other, which their types alone cannot say."""

from collections.abc import Iterator

from cuesearch_shared.errors import EventError, quoted
from cuesearch_shared.protocol.schema import Item, Protocol, Reveal, Weights
from cuesearch_shared.session.events import SessionStarted

_NARROWEST_RANGE = 1e-100


def check_start(started: SessionStarted) -> None:
    for fault in _faults(started):
        raise EventError(fault)


def _faults(started: SessionStarted) -> Iterator[str]:
    """Only the first is ever asked for, so each check may rely on those before it."""
    protocol = started.protocol
    names, blocks = {cue.name for cue in protocol.cues}, protocol.blocks
    if len(names) != len(protocol.cues):
        yield "two cues have one name"
    if sorted(started.rows) != sorted(names):
        yield "the rows of the board are not the protocol's cues"
    items = [item for block in blocks for item in block.items]
    for item in items:
        yield from _item_faults(item, len(names), protocol.option_count)
    if len({cue.validity is None for cue in protocol.cues}) > 1:
        yield "only some of the cues have a validity"
    for index, cue in enumerate(protocol.cues):
        if cue.maximum != cue.minimum and cue.maximum - cue.minimum < _NARROWEST_RANGE:
            yield f"the range of the cue {quoted(cue.name)} cannot scale its values"
        for levels in filter(None, [cue.levels, cue.level_pictures]):
            if not {value for item in items for value in item.values(index)} <= set(range(len(levels))):
                yield f"the cue {quoted(cue.name)} has a value that is none of its levels"
    places = list(range(protocol.option_count))
    for slot in started.plan:
        if slot.block >= len(blocks) or slot.item >= len(blocks[slot.block].items):
            yield "the plan names an item that the protocol lacks"
        if sorted(slot.order) != places:
            yield "the plan does not give each option one place"
    if len(protocol.instruction_pictures) not in (0, len(protocol.text.instructions)):
        yield "the instructions do not have one picture, or an empty name, for each page"
    if protocol.pictures:
        yield "pictures belong in events of their own"
    if protocol.board.reveal is Reveal.OPEN and protocol.board.opening.closes:
        yield "the boxes of an open board cannot close"
    if lack := missing_weights_message(protocol):
        yield lack
    yield from _design_faults(protocol)
    for question in protocol.questionnaire:
        yield from (f"the question {quoted(question.name)}: {reason}" for _, reason in question.problems())


def _design_faults(protocol: Protocol) -> Iterator[str]:
    design, main = protocol.design, [block for block in protocol.blocks if not block.practice]
    if protocol.order not in design.order_names:
        yield "the order of the blocks is none of the design's"
    if any(len(order.positions) != len(main) for order in design.orders):
        yield "an order does not give each block one position"
    for levels, within in [(protocol.levels, False), *((block.levels, True) for block in main)]:
        factors = {factor.name: factor.levels for factor in design.factors if factor.within is within}
        if levels.keys() != factors.keys() or any(levels[name] not in factors[name] for name in factors):
            yield "the condition or a block does not have one level of each of its factors"


def _item_faults(item: Item, cues: int, options: int) -> Iterator[str]:
    if len(item.options) != options:
        yield "the items differ in their number of options"
    if any(each is not None and len(each) != cues for each in (*item.options, item.weights, item.costs)):
        yield "an item does not have one value for each cue"
    if not {len(item.names), len(item.pictures)} <= {0, options}:
        yield "an item does not have one name or picture for each option"
    if item.correct is not None and item.correct not in item.sides:
        yield "an item's right answer is none of its options"


def missing_weights_message(protocol: Protocol) -> str:
    """What the chosen weights need and the protocol does not have, if anything."""
    weights, cues = protocol.analysis.weights, protocol.cues
    if weights and weights.needs_validities and any(cue.validity is None for cue in cues):
        return f'weights = "{weights}" needs validities, or right answers to count them from'
    if weights is Weights.BY_TRIAL and any(item.weights is None for item in protocol.main_items):
        return 'weights = "by-trial" needs the columns weight_<cue> in every table of items'
    unweighted = not protocol.board.importance_levels and any(cue.weight is None for cue in cues)
    if weights is Weights.COLUMN and unweighted:
        return 'weights = "weight" needs a weight column in the table of cues'
    return ""
