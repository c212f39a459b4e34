"""Everything that a participant reads. A protocol's `[text]` table replaces any of it."""

import re
from collections.abc import Mapping

from msgspec import Struct, field
from msgspec.structs import replace

from cuesearch_shared.protocol.labels import MIXTURE, NONE_OF_THESE, SWITCHED, UNDECIDED

# By key of `[text]`: the names in braces that are filled in during a session. Those that stand for settings
# are filled in earlier, by loading/placeholders.py.
PLACEHOLDERS: Mapping[str, tuple[str, ...]] = {
    "progress": ("trial", "trials"),
    "practice_progress": ("trial", "trials"),
    "training_progress": ("trial", "trials"),
    "criterion_missed": ("right", "trials", "needed"),
    "learning_progress": ("repeat", "object", "objects"),
    "test_progress": ("object", "objects"),
    "learning_again": ("right", "values", "needed"),
    "learning_end": ("right", "values"),
    "cue_guide": ("cue_list",),
    "screen_guide": ("cue_list",),
    "points": ("points",),
    "cost": ("cost",),
    "money": ("amount", "currency"),
    "time_left": ("seconds",),
    "openings_left": ("openings",),
    **{f"choose_{letter}": ("option",) for letter in "abcdefgh"},
    "wrong": ("option",),
    "won": ("amount",),
    "lost": ("amount",),
    "number": ("minimum", "maximum"),
    "whole_number": ("minimum", "maximum"),
    "goodbye": ("points", "pay"),
    "pay": ("pay",),
    "your_strategy": ("strategy",),
}
_PLACEHOLDER = re.compile(r"\{(\w+)\}")

# What a participant is told of a verdict that is no strategy. Each strategy brings such words with it.
VERDICT_WORDS: Mapping[str, str] = {
    MIXTURE: "You went back and forth between different ways of deciding.",
    SWITCHED: "You changed your way of deciding part of the way through.",
    UNDECIDED: "Your choices fit more than one way of deciding, so we cannot say which was yours.",
    NONE_OF_THESE: "You found a way of deciding that is not among those we look for.",
}

# By key of `[text]`: the standard last words of an online session, where there is no experimenter to call.
_ONLINE_LAST_WORDS: Mapping[str, str] = {
    "declined": "That is fine.",
    "screened_out": "This study ends here for you. Thank you!",
    "goodbye": "That was the last round. Thank you!",
}


class Texts(Struct, frozen=True, kw_only=True):
    """The wording of a session, with one field for each key of `[text]`.

    An empty `consent` skips that screen. `instructions` and `debriefing` have one entry for each page. These
    defaults speak of two options and a right answer; standard_texts.py adapts them to other tasks.

    Attributes:
        consent, agree, decline, declined: The consent page, its two buttons, and the page for someone who
            declines. While `consent` is empty, there is no such page.
        screened_out: The page for someone whose answer to a question ends the session.
        instructions: A list with the text of each page of the instructions.
        next, back, finish: The buttons that turn the pages.
        try_again: The reply to a wrong answer to a comprehension question.
        importance, unimportant, important: The question on the cues' importance, and the ends of its scale.
        practice_start, practice_end, training_end, rest, resumed: The pages before practice, after practice,
            after training, between blocks and after an interruption.
        criterion_missed: The page before a block is repeated, because its criterion was missed.
        question, reminder: The lines above the board and below it.
        option_a, option_b, option_c, option_d, option_e, option_f, option_g, option_h: The options' headings.
            If yours for A and B differ only in the letter, the others follow them.
        choose_a, choose_b, choose_c, choose_d, choose_e, choose_f, choose_g, choose_h: The buttons that
            choose an option, which follow A and B in the same way.
        start, reveal: The button that starts a trial, and the word on a closed box.
        validity, discrimination, weight: The headings of the numbers beside the cues.
        yes, no: The values of a cue that is 1 or 0, unless the table of cues gives it other labels.
        decimal_mark, thousands_mark, money: How numbers and amounts of money are written. With `format = 3`,
            you need only set `decimal_mark`: a point gives €12,500.50, and a comma gives 12 500,50 €. The
            defaults of `thousands_mark` and `money` that are listed here apply to the earlier formats.
        keep_looking, choose_now, openings_left, no_openings_left: The hints on a board with a stopping rule
            or with `max_openings`.
        progress, practice_progress, training_progress, points, cost, time_left: The counters around the
            board.
        right, wrong, won, lost, too_slow: The feedback after a choice, a played gamble or a timeout.
        confidence, unsure, sure: The question on confidence, and the ends of its scale.
        learning_start, recall, learning_progress, learning_again, learning_end: The learning of objects,
            under `[memory]`.
        cue_guide, test_start, test_progress: The page before the choices from memory, and the final test.
        screen_guide: In a study that has choices from memory, the page before any other block. It takes the
            place of `cue_guide`, so that everybody is told which values are the better ones.
        tick_all, number, whole_number, optional, answer_needed: The hints in the questionnaire.
        your_strategy, strategies: The page of `show_strategy`. In a section `[text.strategies]` you can
            reword what it says for each label.
        debriefing: A list with the text of each page of the debriefing.
        drawn, pay, goodbye: The last pages, with the pay.
        stopped, confirm_stop: The page after the session was stopped, and the reply to a participant who
            tries to stop it.
    """

    consent: str = ""
    agree: str = "I agree"
    decline: str = "I do not agree"
    declined: str = "That is fine. Please let the experimenter know."
    screened_out: str = "This study ends here for you. Thank you! Please let the experimenter know."
    instructions: tuple[str, ...] = (
        "You will see two options, A and B, and a list of cues that describe them. Find out what you want "
        "to know, then choose the option that you think is better.",
    )
    next: str = "Continue"
    back: str = "Back"
    try_again: str = "That is not right. Please try again."
    importance: str = "How important is each of these for your choice?"
    unimportant: str = "Not at all important"
    important: str = "Very important"
    practice_start: str = "First, a few rounds of practice. They do not count."
    practice_end: str = "That was the practice. The real task starts now."
    training_end: str = "That was the training. The next part starts now."
    criterion_missed: str = (
        "You got {right} of {trials} right, and the aim is at least {needed}. Please try these rounds again."
    )
    rest: str = "Take a short break, and continue when you are ready."
    learning_start: str = (
        "You will see one name at a time. Pick its value on each cue, and you are shown the right one. At "
        "first you can only guess. The names come again until you know them well."
    )
    recall: str = "What do you remember?"
    learning_progress: str = "Repeat {repeat}, name {object} of {objects}"
    learning_again: str = (
        "You got {right} of {values} right, and the aim is at least {needed}. The names now come again."
    )
    learning_end: str = "You got {right} of {values} right. The learning is over."
    cue_guide: str = (
        "From here on you see only names, and choose from memory. These values speak for an option:\n\n"
        "{cue_list}"
    )
    screen_guide: str = "These values speak for an option:\n\n{cue_list}"
    test_start: str = "Please recall all the values once more. This time you are not shown the right ones."
    test_progress: str = "Name {object} of {objects}"
    resumed: str = "The task will now go on from where it stopped."
    question: str = "Which option is better?"
    reminder: str = (
        "Validity: when a cue differs between the options, how often it points to the right one.\n"
        "Discrimination rate: how often a cue differs between the options."
    )
    option_a: str = "Option A"
    option_b: str = "Option B"
    option_c: str = "Option C"
    option_d: str = "Option D"
    option_e: str = "Option E"
    option_f: str = "Option F"
    option_g: str = "Option G"
    option_h: str = "Option H"
    choose_a: str = "Choose A"
    choose_b: str = "Choose B"
    choose_c: str = "Choose C"
    choose_d: str = "Choose D"
    choose_e: str = "Choose E"
    choose_f: str = "Choose F"
    choose_g: str = "Choose G"
    choose_h: str = "Choose H"
    reveal: str = "Reveal"
    validity: str = "Validity"
    discrimination: str = "Discrimination rate"
    weight: str = "Weight"
    yes: str = "Yes"
    no: str = "No"
    decimal_mark: str = "."
    thousands_mark: str = ""
    money: str = "{amount} {currency}"
    start: str = "Start"
    keep_looking: str = "You can choose once you have found a cue that differs."
    choose_now: str = "This cue differs. Please choose now."
    openings_left: str = "Openings left: {openings}"
    no_openings_left: str = "Nothing more can be opened. Please choose."
    progress: str = "Round {trial} of {trials}"
    practice_progress: str = "Practice {trial} of {trials}"
    training_progress: str = "Training {trial} of {trials}"
    points: str = "Points: {points}"
    cost: str = "Cost: {cost}"
    time_left: str = "{seconds} s left"
    right: str = "Right!"
    wrong: str = "Wrong. The answer was {option}."
    won: str = "You won {amount}."
    lost: str = "You lost {amount}."
    too_slow: str = "Time is up."
    confidence: str = "How sure are you?"
    unsure: str = "Guessing"
    sure: str = "Certain"
    your_strategy: str = "How you decided:\n\n{strategy}"
    strategies: dict[str, str] = field(default_factory=dict)  # only those that the author has reworded
    tick_all: str = "Choose all that apply."
    number: str = "Type a number from {minimum} to {maximum}."
    whole_number: str = "Type a whole number from {minimum} to {maximum}."
    optional: str = "You may leave this out."
    answer_needed: str = "Please answer this question."
    debriefing: tuple[str, ...] = ()
    drawn: str = "Drawn at random for your pay:"
    pay: str = "Your pay: {pay}"
    goodbye: str = "That was the last round. Thank you! Please let the experimenter know."
    finish: str = "Finish"
    stopped: str = "The task has to pause. Please call the experimenter."
    confirm_stop: str = "Please call the experimenter, who can stop the task with Shift+Esc."

    def for_online_session(self) -> "Texts":
        """Return these texts with the online standard in place of the lab's. An author's own words stay."""
        standard = Texts()
        unchanged_keys = [key for key in _ONLINE_LAST_WORDS if getattr(self, key) == getattr(standard, key)]
        return replace(self, **{key: _ONLINE_LAST_WORDS[key] for key in unchanged_keys})

    def option_heading(self, side: str) -> str:
        """Return the heading of the option at that position on the screen, "A" to "H"."""
        return str(getattr(self, f"option_{side.lower()}"))

    def choose_label(self, side: str) -> str:
        """Return the wording of the button that chooses the option at that position."""
        return str(getattr(self, f"choose_{side.lower()}"))

    def format_number(self, number: float) -> str:
        """Return a number as a participant reads it, with the protocol's decimal mark.

        It has no exponent, no trailing zeros, and none of the rounding noise that adding up costs leaves.
        """
        decimals = 9 if abs(number) < 1e6 else 4  # a float has only about 15 digits
        rounded = round(number, 9) + 0.0  # adding zero turns -0.0 into 0.0
        digits = f"{rounded:.{decimals}f}".rstrip("0").rstrip(".")
        return digits.replace(".", self.decimal_mark).replace("-", "−")


def fill_placeholders(text: str, **values: object) -> str:
    """Return `text` with the `values` in place of their `{names}`. Any other brace stays as it is."""
    return _PLACEHOLDER.sub(lambda match: str(values.get(match[1], match[0])), text)
