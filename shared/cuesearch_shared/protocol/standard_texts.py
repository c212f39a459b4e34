"""The wording that a protocol gets where its author has written none, adapted to its task."""

import re
from collections.abc import Collection, Iterator
from itertools import compress

from msgspec.structs import asdict, replace

from cuesearch_shared.protocol.choice_keys import key_symbol
from cuesearch_shared.protocol.gambles import has_probability_cues, outcome_cues, plays_gambles
from cuesearch_shared.protocol.questionnaire import MultipleChoice, TypedNumber
from cuesearch_shared.protocol.schema import OPTIONS, Block, Board, OpeningMode, Protocol, Reveal, Stopping
from cuesearch_shared.protocol.texts import Texts

_NUMBER_WORDS = dict(enumerate(["two", "three", "four", "five", "six", "seven", "eight"], start=2))
_HOW_TO_OPEN = {
    OpeningMode.CLICK_STAY: "",
    OpeningMode.CLICK_CLOSE: "Click a box to open it. It closes when you open the next one.",
    OpeningMode.HOVER: "Rest the pointer on a box to open it. It closes when you move away.",
}
# For a board that needs no explanation until another block's is different.
_HOW_BOXES_STAY = "Click to open a box. It stays open."
_ALL_IS_OPEN = "You can see all cues at once."
REMINDER_FOR_MANY_OPTIONS = (
    "Validity: when another option differs from the right one, how often the cue favours the right one.\n"
    "Discrimination rate: how often a cue differs between two options."
)
_LETTER_B = re.compile(r"(?<![A-Za-z])B(?![A-Za-z])")
_PER_OPTION_KEYS = ("option", "choose")  # each has a text for every option, as in option_a


def standard_texts(protocol: Protocol) -> Texts:
    """Return the English wording that suits a protocol's task, whatever its author has written."""
    text = Texts(instructions=(_standard_instructions(protocol),))
    if _speaks_of_gambles(protocol):
        text = replace(text, question="Which gamble do you prefer?", weight="Probability")
    elif _is_preference_task(protocol):
        text = replace(text, question="Which option do you prefer?")
    elif protocol.option_count > 2:
        text = replace(text, question="Which option is best?")
    if protocol.option_count > 2:
        text = replace(text, reminder=_reminder_for_many_options(protocol))
    if protocol.pay and seems_translated(protocol):  # so that adding [pay] brings no English with it
        text = replace(text, pay="{pay}", drawn="")
    if protocol.has_format_3_defaults:
        text = _with_number_conventions(text, protocol.text.decimal_mark)
        if sum(block.trial_count for block in protocol.blocks if block.practice) == 1:
            text = replace(text, practice_start="First, one round of practice. It does not count.")
    return text


def _with_number_conventions(text: Texts, decimal_mark: str) -> Texts:
    """Return the texts with money and thousands as most languages with this decimal mark write them."""
    if decimal_mark == ".":
        return replace(text, money="{currency}{amount}", thousands_mark=",")
    return replace(text, thousands_mark="\N{NO-BREAK SPACE}")


def standard_introduction(protocol: Protocol, block: Block) -> str:
    """Return how a block's board works, or "" if all work alike, so that the instructions can say it."""
    if _boards_work_alike(protocol):
        return ""
    board = protocol.board_of(block)
    how_to_open = (_HOW_TO_OPEN[board.opening] or _HOW_BOXES_STAY) if board.reveal.has_boxes else ""
    what_is_open = _ALL_IS_OPEN if board.reveal is Reveal.OPEN else ""
    return "\n\n".join(filter(None, [how_to_open, what_is_open, *_board_rules(board, protocol)]))


def seems_translated(protocol: Protocol) -> bool:
    """Return whether a protocol seems to be in another language than English.

    The signs are letters beyond ASCII, other words on the main buttons, or a decimal comma.
    """
    text, english = protocol.text, Texts()
    wording = "".join([text.question, *text.instructions, *(cue.label for cue in protocol.cues)])
    wording = wording.replace("é", "e")  # English has this one too, as in café
    if any(letter.isalpha() and not letter.isascii() for letter in wording):
        return True
    return any(getattr(text, key) != getattr(english, key) for key in ("next", "reveal", "decimal_mark"))


def with_standard_texts(protocol: Protocol, given: Collection[str]) -> Texts:
    """Return the protocol's texts, with the standard wording for every key that its author has not `given`.

    If the texts for options A and B differ only in that letter, further options are worded likewise.
    """
    standard = asdict(standard_texts(protocol))
    for prefix in _PER_OPTION_KEYS:
        text_a = getattr(protocol.text, f"{prefix}_a")
        text_b = getattr(protocol.text, f"{prefix}_b")
        if _LETTER_B.sub("A", text_b) == text_a:
            for side in protocol.sides:
                standard[f"{prefix}_{side.lower()}"] = _LETTER_B.sub(side, text_b)
    return replace(protocol.text, **{key: wording for key, wording in standard.items() if key not in given})


def has_costs(protocol: Protocol) -> bool:
    """Return whether opening a cue ever costs points, by the table of cues, a block or an item."""
    if any(cue.cost for cue in protocol.cues) or any(block.rules.cue_cost for block in protocol.blocks):
        return True
    return any(any(item.costs or ()) for block in protocol.blocks for item in block.items)


def has_points(protocol: Protocol) -> bool:
    """Return whether a participant starts with points, or can win or lose any."""
    has_stakes = any(block.rules.reward or block.rules.penalty for block in protocol.blocks)
    return (
        bool(protocol.board.starting_points) or has_stakes or plays_gambles(protocol) or has_costs(protocol)
    )


def untranslated_keys(protocol: Protocol) -> list[str]:
    """Return the keys of `[text]` whose standard English a participant would read."""
    text = asdict(protocol.text)
    english = asdict(standard_texts(protocol))
    exempt = _keys_needing_no_translation(protocol)
    return [key for key in text if text[key] == english[key] and key not in exempt]


def _keys_needing_no_translation(protocol: Protocol) -> set[str]:
    """Return the keys of `[text]` that this protocol never shows, or whose standard has no English in it."""
    board, boards = protocol.board, protocol.boards
    block_rules = [block.rules for block in protocol.blocks]
    questions = protocol.questionnaire
    number_questions = [question for question in questions if isinstance(question, TypedNumber)]
    shows_yes_or_no = any(
        cue.binary and not cue.level_pictures and not (cue.label_0 and cue.label_1) for cue in protocol.cues
    )
    tells_outcomes = any(rules.feedback and rules.play_gambles for rules in block_rules)
    outcomes = [cue for cue in protocol.cues if not cue.probability_of]
    # Groups of keys, each with a value that is true if they are shown. All other keys always are.
    shown_if = {
        ("tick_all",): any(isinstance(question, MultipleChoice) for question in questions),
        ("number",): any(not question.whole for question in number_questions),
        ("whole_number",): any(question.whole for question in number_questions),
        ("optional",): any(not question.required for question in questions),
        ("answer_needed",): any(question.required for question in questions),
        ("agree", "decline", "declined"): protocol.text.consent,
        ("screened_out",): any(question.can_screen_out for question in questions),
        ("try_again",): protocol.questions,
        ("importance", "unimportant", "important"): board.importance_levels,
        ("practice_start", "practice_end", "practice_progress"): protocol.blocks[0].practice,
        ("training_progress", "training_end"): any(block.training for block in protocol.blocks),
        ("criterion_missed",): any(block.criterion for block in protocol.blocks),
        ("rest",): max(protocol.positions) > 1,
        ("reveal",): any(one.reveal.has_boxes and one.opening is not OpeningMode.HOVER for one in boards),
        ("validity",): any(one.show_validities for one in boards),
        ("discrimination",): any(one.show_discrimination for one in boards),
        ("weight",): any(one.show_weights for one in boards),
        ("reminder",): any(one.show_validities or one.show_discrimination for one in boards),
        ("yes", "no"): shows_yes_or_no,
        ("keep_looking",): any(one.stopping is not Stopping.FREE for one in boards),
        ("choose_now",): any(one.stopping is Stopping.FORCED for one in boards),
        ("openings_left", "no_openings_left"): any(one.max_openings for one in boards),
        ("learning_start", "recall", "learning_progress", "learning_again", "learning_end"): protocol.memory,
        ("cue_guide",): protocol.memory,
        ("screen_guide",): protocol.has_screen_guide,
        ("test_start", "test_progress"): protocol.memory and protocol.memory.final_test,
        ("points",): has_points(protocol),
        ("cost",): has_costs(protocol),
        ("time_left", "too_slow"): any(rules.deadline_seconds for rules in block_rules),
        ("right", "wrong"): protocol.memory
        or any(one.feedback and not one.play_gambles for one in block_rules),
        ("won",): tells_outcomes,
        ("lost",): tells_outcomes and any(cue.minimum < 0 or cue.lower_is_better for cue in outcomes),
        ("confidence", "unsure", "sure"): protocol.confidence_ratings,
        ("start",): any(rules.start_button for rules in block_rules),
        ("your_strategy", "strategies"): protocol.steering.show_strategy,
    }
    not_shown = {key for keys, is_shown in shown_if.items() if not is_shown for key in keys}
    absent_sides = OPTIONS[protocol.option_count :]
    of_absent_options = {f"{prefix}_{side.lower()}" for prefix in _PER_OPTION_KEYS for side in absent_sides}
    without_english = {"consent", "decimal_mark", "thousands_mark", "money", "debriefing", "pay", "drawn"}
    return not_shown | of_absent_options | without_english


def _is_preference_task(protocol: Protocol) -> bool:
    """Return whether no choice is right or wrong: there are neither validities nor right answers."""
    return protocol.cues[0].validity is None and not any(item.correct for item in protocol.main_items)


def _speaks_of_gambles(protocol: Protocol) -> bool:
    """Return whether the standard wording calls the options gambles. Weights alone may mean other things."""
    return has_probability_cues(protocol.cues) or plays_gambles(protocol)


def _gamble_paragraphs(protocol: Protocol, letters: str) -> list[str]:
    """Return the standard paragraphs on what the gambles are, and on whether they are played."""
    has_one_outcome = len(outcome_cues(protocol.cues)) == 1
    pays = "its amount with the probability stated, and otherwise nothing"
    if not has_one_outcome:
        pays = "one of its outcomes, and the probabilities say how likely each is"
    paragraphs = [
        f"You will see {_NUMBER_WORDS[protocol.option_count]} gambles, {letters}. A gamble pays {pays}. "
        "Find out what you want to know, then choose the gamble that you prefer."
    ]
    if all(block.rules.play_gambles for block in protocol.main_blocks):
        paragraphs.append(
            "The computer plays the gamble that you choose, and its outcome goes into your points."
        )
    return paragraphs


def _reminder_for_many_options(protocol: Protocol) -> str:
    """Return the explanation of the statistics on the board, for a task with more than two options.

    Where blocks show different ones it is whole, and each board keeps the lines that it needs.
    """
    shown, *others = {(board.show_validities, board.show_discrimination) for board in protocol.boards}
    if others:
        return REMINDER_FOR_MANY_OPTIONS
    return "\n".join(compress(REMINDER_FOR_MANY_OPTIONS.split("\n"), shown))


def _standard_instructions(protocol: Protocol) -> str:
    count = protocol.option_count
    letters = "A and B" if count == 2 else f"A to {protocol.sides[-1]}"
    if _is_preference_task(protocol):
        aim = "prefer. No answer is right or wrong"
    else:
        aim = "think is better" if count == 2 else "think is best"
    paragraphs = [
        f"You will see {_NUMBER_WORDS[count]} options, {letters}, and a list of cues that describe them. "
        f"Find out what you want to know, then choose the option that you {aim}.",
    ]
    if _speaks_of_gambles(protocol):
        paragraphs = _gamble_paragraphs(protocol, letters)
    if all(board.reveal is Reveal.MEMORY for board in protocol.boards):
        paragraphs = [
            "First you learn some names, and the cues that describe them. Then you see "
            f"{_NUMBER_WORDS[count]} names at a time, and choose from memory the one that you {aim}."
        ]
    elif _boards_work_alike(protocol):
        board = protocol.boards[0]
        paragraphs += [_HOW_TO_OPEN[board.opening], *_board_rules(board, protocol)]
    paragraphs.append(" ".join(_how_a_round_goes(protocol)))
    if protocol.has_format_3_defaults:
        paragraphs.append(_deadline_sentences(protocol))
    return "\n\n".join(filter(None, paragraphs))


def _boards_work_alike(protocol: Protocol) -> bool:
    """Return whether the standard wording explains every block's board in the same way."""
    return (
        len({(board.reveal, board.opening, *_board_rules(board, protocol)) for board in protocol.boards}) == 1
    )


def _board_rules(board: Board, protocol: Protocol) -> list[str]:
    """Return the standard paragraphs on a board's limit on openings and its weights, if it has those."""
    paragraphs = []
    if board.max_openings:
        again = " Opening a box again counts too." if board.opening.closes else ""
        boxes = "one box" if board.max_openings == 1 else f"up to {board.max_openings} boxes"
        paragraphs.append(f"In each round you can open {boxes}.{again}")
    if board.show_weights and not _speaks_of_gambles(protocol):
        paragraphs.append("Each cue has a weight, which says how much it matters.")
    return paragraphs


def _how_a_round_goes(protocol: Protocol) -> Iterator[str]:
    """Yield a sentence each on the start button, the fixation cross, the keys and the slider, if in use."""
    board = protocol.board
    if any(block.rules.start_button for block in protocol.blocks):
        yield f"Click {protocol.text.start} to begin a round."
    if any(block.rules.fixation_seconds for block in protocol.blocks):
        yield "When you see a cross, look at it until the options appear."
    if board.choice_keys:
        *others, last = map(key_symbol, board.choice_keys)
        yield f"Choose with the keys {', '.join(others)} and {last}."
    if board.confidence_slider:
        lowest = protocol.confidence_ratings[0]
        yield f"After each choice, say how sure you are, from {lowest}% for a guess to 100% for certain."


def _deadline_sentences(protocol: Protocol) -> str:
    """Return what the standard instructions say of the deadline, or "" if no block has one."""
    deadlines = {block.rules.deadline_seconds for block in protocol.main_blocks}
    if not any(block.rules.deadline_seconds for block in protocol.blocks):
        return ""
    if len(deadlines) == 1 and 0 not in deadlines:
        (seconds,) = deadlines
        unit = "second" if seconds == 1 else "seconds"
        limit = f"You have {protocol.text.format_number(seconds)} {unit} for each round."
    else:
        limit = "Some rounds have a time limit." if 0 in deadlines else "Each round has a time limit."
    return f"{limit} A countdown shows the time left. When it runs out, the round ends without your choice."
