"""The wording that a protocol gets where its author has written none, so that it is true of the task."""

import re
from collections.abc import Collection

from msgspec.structs import asdict, replace

from cuesearch_shared.protocol.questionnaire import MultipleChoice, TypedNumber
from cuesearch_shared.protocol.schema import OPTIONS, OpeningMode, Protocol, Reveal, Stopping
from cuesearch_shared.protocol.texts import Texts

_NUMBERS = dict(enumerate(["two", "three", "four", "five", "six", "seven", "eight"], start=2))
_HOW_TO_OPEN = {
    OpeningMode.CLICK_STAY: "",
    OpeningMode.CLICK_CLOSE: "Click a box to open it. It closes when you open the next one.",
    OpeningMode.HOVER: "Rest the pointer on a box to open it. It closes when you move away.",
}
_LETTER_B = re.compile(r"(?<![A-Za-z])B(?![A-Za-z])")


def standard_texts(protocol: Protocol) -> Texts:
    board, text = protocol.board, Texts(instructions=(_instructions(protocol),))
    if _is_preference(protocol):
        text = replace(text, question="Which option do you prefer?")
    elif protocol.option_count > 2:
        text = replace(text, question="Which option is best?")
    if protocol.option_count > 2:
        validity = "Validity: when another option differs from the right one, how often the cue favours the "
        lines = {
            f"{validity}right one.": board.show_validities,
            "Discrimination rate: how often a cue differs between two options.": board.show_discrimination,
        }
        text = replace(text, reminder="\n".join(line for line, is_shown in lines.items() if is_shown))
    if protocol.pay and seems_translated(protocol):  # so that adding [pay] brings no English with it
        text = replace(text, pay="{pay}", drawn="")
    return text


def seems_translated(protocol: Protocol) -> bool:
    """New words on the main buttons, a decimal comma or letters beyond ASCII suggest another language."""
    text, english = protocol.text, Texts()
    own_words = "".join([text.question, *text.instructions, *(cue.label for cue in protocol.cues)])
    if any(letter.isalpha() and not letter.isascii() for letter in own_words.replace("é", "e")):  # café
        return True
    return any(getattr(text, key) != getattr(english, key) for key in ("next", "reveal", "decimal_mark"))


def with_standard_texts(protocol: Protocol, given: Collection[str]) -> Texts:
    """The protocol's texts for the keys that are `given`. Further options are worded as A and B are."""
    own, words = protocol.text, asdict(standard_texts(protocol))
    for start in ("option", "choose"):
        of_a, of_b = getattr(own, f"{start}_a"), getattr(own, f"{start}_b")
        if _LETTER_B.sub("A", of_b) == of_a:
            words |= {f"{start}_{side.lower()}": _LETTER_B.sub(side, of_b) for side in protocol.sides}
    return replace(own, **{key: standard for key, standard in words.items() if key not in given})


def has_costs(protocol: Protocol) -> bool:
    return any(cue.cost for cue in protocol.cues) or any(
        block.rules.cue_cost or any(any(item.costs or ()) for item in block.items)
        for block in protocol.blocks
    )


def has_points(protocol: Protocol) -> bool:
    at_stake = any(block.rules.reward or block.rules.penalty for block in protocol.blocks)
    return bool(protocol.board.starting_points) or at_stake or has_costs(protocol)


def untranslated_keys(protocol: Protocol) -> list[str]:
    """The keys whose standard English a participant would read."""
    board, rules = protocol.board, [block.rules for block in protocol.blocks]
    absent = [side.lower() for side in OPTIONS[protocol.option_count :]]
    asked = protocol.questionnaire
    needed = {
        ("consent", "decimal_mark", "debriefing", "pay", "drawn"): False,
        ("tick_all",): any(isinstance(each, MultipleChoice) for each in asked),
        ("number",): any(isinstance(each, TypedNumber) and not each.whole for each in asked),
        ("whole_number",): any(isinstance(each, TypedNumber) and each.whole for each in asked),
        ("optional",): not all(each.required for each in asked),
        ("answer_needed",): any(each.required for each in asked),
        tuple(f"{start}_{letter}" for start in ("option", "choose") for letter in absent): False,
        ("agree", "decline", "declined"): protocol.text.consent,
        ("try_again",): protocol.questions,
        ("importance", "unimportant", "important"): board.importance_levels,
        ("practice_start", "practice_end", "practice_progress"): protocol.blocks[0].practice,
        ("rest",): max(protocol.positions) > 1,
        ("reveal",): board.reveal is not Reveal.OPEN and board.opening is not OpeningMode.HOVER,
        ("validity",): board.show_validities,
        ("discrimination",): board.show_discrimination,
        ("weight",): board.show_weights,
        ("reminder",): board.show_validities or board.show_discrimination,
        ("yes", "no"): any(
            cue.binary and not (cue.level_pictures or (cue.label_0 and cue.label_1)) for cue in protocol.cues
        ),
        ("keep_looking",): board.stopping is not Stopping.FREE,
        ("choose_now",): board.stopping is Stopping.FORCED,
        ("openings_left", "no_openings_left"): board.max_openings,
        ("points",): has_points(protocol),
        ("cost",): has_costs(protocol),
        ("time_left", "too_slow"): any(each.deadline_seconds for each in rules),
        ("right", "wrong"): any(each.feedback for each in rules),
        ("confidence", "unsure", "sure"): board.confidence_levels,
        ("your_strategy", "strategies"): protocol.steering.show_strategy,
    }
    unused = {key for keys, is_shown in needed.items() if not is_shown for key in keys}
    text, english = asdict(protocol.text), asdict(standard_texts(protocol))
    return [key for key in text if text[key] == english[key] and key not in unused]


def _is_preference(protocol: Protocol) -> bool:
    return protocol.cues[0].validity is None and not any(item.correct for item in protocol.main_items)


def _instructions(protocol: Protocol) -> str:
    board, count = protocol.board, protocol.option_count
    letters, best = ("A and B", "better") if count == 2 else (f"A to {protocol.sides[-1]}", "best")
    aim = "prefer. No answer is right or wrong" if _is_preference(protocol) else f"think is {best}"
    paragraphs = [
        f"You will see {_NUMBERS[count]} options, {letters}, and a list of cues that describe them. Find out "
        f"what you want to know, then choose the option that you {aim}.",
        _HOW_TO_OPEN[board.opening],
    ]
    if board.max_openings:
        again = " Opening a box again counts too." if board.opening.closes else ""
        boxes = "one box" if board.max_openings == 1 else f"up to {board.max_openings} boxes"
        paragraphs.append(f"In each round you can open {boxes}.{again}")
    if board.show_weights:
        paragraphs.append("Each cue has a weight, which says how much it matters.")
    return "\n\n".join(filter(None, paragraphs))
