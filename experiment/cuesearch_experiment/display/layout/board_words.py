"""What the board says: cue values, rates, names, and the line beneath it."""

import heapq
from collections.abc import Collection

from cuesearch_experiment.display import widgets
from cuesearch_experiment.display.widgets import Style
from cuesearch_experiment.task.screens import TrialScreen, TrialStage
from cuesearch_shared.protocol.schema import OPTIONS, Protocol, Side, Stopping
from cuesearch_shared.protocol.texts import Texts, fill_placeholders
from cuesearch_shared.session.trial_state import TrialState

_MEASURED = 20


def longest(texts: Collection[str]) -> list[str]:
    """Those worth measuring, of what may be thousands: the longest, and those with the longest word."""
    by_word = heapq.nlargest(_MEASURED, texts, key=lambda text: max(map(len, text.split()), default=0))
    return list(dict.fromkeys([*by_word, *heapq.nlargest(_MEASURED, texts, key=len)]))


def longest_values(protocol: Protocol, cue: int) -> list[float]:
    values = {option[cue] for block in protocol.blocks for item in block.items for option in item.options}
    by_words = {protocol.cues[cue].value_text(value, protocol.text): value for value in sorted(values)}
    return [by_words[words] for words in longest(by_words)]


def percentages(rates: list[float], text: Texts) -> list[str]:
    """With the fewest decimals, up to two, that show which of two rates is higher."""
    for decimals in range(3):
        words = [f"{100 * rate:.{decimals}f}%".replace(".", text.decimal_mark) for rate in rates]
        if len(set(words)) == len({round(rate, 4) for rate in rates}):
            break
    return words


def option_name(trial: TrialState, side: Side) -> str:
    own = trial.item.option_name(OPTIONS.index(side))
    return own if own and trial.protocol.board.show_names else trial.protocol.text.option_heading(side)


def choice_label(trial: TrialState, side: Side) -> str:
    """An option's button, which has the same name as its heading."""
    text, name = trial.protocol.text, option_name(trial, side)
    words, general = text.choose_label(side), text.option_heading(side)
    if name != general and "{option}" not in words:
        # In an author's own wording there is no telling where a name would go, so it goes beneath.
        words = "Choose {option}" if words == f"Choose {side}" else words + "\n{option}"
    return fill_placeholders(words, option=name)


def reminder(protocol: Protocol) -> str:
    """The standard reminder explains only the columns that are shown."""
    words, board = protocol.text.reminder, protocol.board
    if words != Texts().reminder:
        return words
    shown = (board.show_validities, board.show_discrimination)
    return "\n".join(line for line, wanted in zip(words.split("\n"), shown, strict=True) if wanted)


def message(screen: TrialScreen) -> tuple[str, Style]:
    """The feedback or, during the search, what the stopping rule or the limit asks for."""
    trial = screen.trial
    text, stopping = trial.protocol.text, trial.protocol.board.stopping
    if screen.stage is TrialStage.FEEDBACK:
        if trial.timed_out or trial.item.correct is None:
            return text.too_slow, widgets.BAD
        if trial.is_correct:
            return text.right, widgets.GOOD
        return fill_placeholders(text.wrong, option=option_name(trial, trial.item.correct)), widgets.BAD
    # While a cue is still opening, the message must not give away whether it will discriminate.
    if screen.stage is TrialStage.SEARCH and screen.opening is None:
        if not trial.may_choose():
            return text.keep_looking, widgets.QUIET
        if stopping is Stopping.FORCED and trial.discriminated:
            return text.choose_now, widgets.QUIET
        if trial.openings_left == 0:
            return text.no_openings_left, widgets.QUIET
    return "", widgets.QUIET
