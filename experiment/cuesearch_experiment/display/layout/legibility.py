"""Whether a protocol's board and questions can be read, which is settled before anyone sits down."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from msgspec import structs

from cuesearch_experiment.display.layout import board_words
from cuesearch_experiment.display.layout.board import BoardLayout
from cuesearch_experiment.display.layout.importance import importance_widgets, sheet_count
from cuesearch_experiment.display.layout.question import QuestionLayout
from cuesearch_experiment.display.text.editing import EditableText
from cuesearch_experiment.display.text.typeface import Typeface
from cuesearch_experiment.display.widgets import Widget
from cuesearch_experiment.task.pages import importance_page
from cuesearch_experiment.task.questionnaire import questionnaire_page
from cuesearch_experiment.task.randomization import first_entries
from cuesearch_experiment.task.screens import TrialScreen, TrialStage
from cuesearch_shared.errors import CuesearchError, quoted
from cuesearch_shared.protocol.questionnaire import ScheduledQuestion
from cuesearch_shared.protocol.schema import Block, Item, OptionsIn, Protocol
from cuesearch_shared.session.events import SessionKind
from cuesearch_shared.session.session_state import Session
from cuesearch_shared.session.trial_state import TrialState

# Every larger screen has this room, or more, for type that is larger in proportion.
SMALLEST_SCREEN = (1024, 768)
LEAST_TYPE_PIXELS = 10
LEAST_PICTURE_PIXELS = 24
_NAMED = 3


def require_legible(protocol: Protocol, typeface: Typeface) -> None:
    _require_legible_board(protocol, typeface)
    for question in protocol.questionnaire:
        page = questionnaire_page(
            ScheduledQuestion(question.name, question), protocol.text, has_back_button=True, was_refused=True
        )
        layout = QuestionLayout(page, protocol.text, SMALLEST_SCREEN, typeface)
        if faults := _faults(layout.widgets(EditableText()), typeface):
            raise CuesearchError(
                f"The question {quoted(question.name)} would not be legible. {_lack_of_room(faults)} "
                "Shorten the wording, or divide the question in two."
            )


def _require_legible_board(protocol: Protocol, typeface: Typeface) -> None:
    faults = _faults(_hardest_pieces(protocol, typeface), typeface)
    if not faults:
        return
    board = protocol.board
    (other,) = set(OptionsIn) - {board.options_in}
    turned = structs.replace(protocol, board=structs.replace(board, options_in=other))
    advice = "Shorten the wording, or show fewer options, cues or numbers beside the cues."
    if not _faults(_hardest_pieces(turned, typeface), typeface):
        advice += f' It would be legible as it is with options_in = "{other}".'
    condition = f" of condition {quoted(protocol.condition)}" if protocol.condition else ""
    raise CuesearchError(
        f"The board{condition}, with {protocol.option_count} options in {board.options_in} and "
        f"{len(protocol.cues)} cues, would not be legible. {_lack_of_room(faults)} {advice}"
    )


def _lack_of_room(faults: list[str]) -> str:
    more = [f"{len(faults) - _NAMED} more"] if len(faults) > _NAMED else []
    return (
        f"On a screen of {SMALLEST_SCREEN[0]} × {SMALLEST_SCREEN[1]}, type needs {LEAST_TYPE_PIXELS} pixels "
        f"and a picture {LEAST_PICTURE_PIXELS}, and there is too little room for "
        f"{', '.join([*faults[:_NAMED], *more])}."
    )


def _faults(pieces: Iterable[Widget], typeface: Typeface) -> list[str]:
    faults = []
    for piece in dict.fromkeys(pieces):
        if piece.picture and min(piece.picture_area) < LEAST_PICTURE_PIXELS:
            faults.append("the pictures")
        if piece.text and not typeface.fits(
            piece.text, LEAST_TYPE_PIXELS, *piece.text_area, piece.style.bold
        ):
            faults.append(quoted(piece.text))
    return list(dict.fromkeys(faults))


def _hardest_pieces(protocol: Protocol, typeface: Typeface) -> Iterator[Widget]:
    session = Session.from_entries(first_entries(protocol, "legibility", SessionKind.SIMULATED, seed=1))
    layout = BoardLayout(session, SMALLEST_SCREEN, typeface)
    yield from layout.pictures()
    for cue in range(len(protocol.cues)):
        yield from layout.longest_values(cue)
    if protocol.board.importance_levels:
        page = importance_page(session)
        for sheet in range(sheet_count(page)):
            yield from importance_widgets(page, sheet, session, SMALLEST_SCREEN, typeface)
    for block, item in _wordiest_items(protocol):
        trial = TrialState(protocol, 0, 1, block, item, False, 0.0)
        screen = TrialScreen(trial, TrialStage.SEARCH, session.planned_trials, session.points)
        yield from layout.widgets(screen)
        trial.choice = "B" if item.correct == "A" else "A"
        if block.rules.feedback:
            yield from layout.widgets(replace(screen, stage=TrialStage.FEEDBACK))
        if protocol.board.confidence_levels:
            yield from layout.widgets(replace(screen, stage=TrialStage.CONFIDENCE))


def _wordiest_items(protocol: Protocol) -> list[tuple[Block, Item]]:
    """The first, and those with the longest names, weights and costs."""
    board, first = protocol.board, protocol.blocks[0]
    having: dict[str, tuple[Block, Item]] = {}
    for block in protocol.blocks:
        for item in block.items:
            numbers = [*(item.weights or ()), *(item.costs or ())]
            for words in [
                *(item.names if board.show_names else ()),
                *map(protocol.text.format_number, numbers),
            ]:
                having.setdefault(words, (block, item))
    return [(first, first.items[0]), *(having[words] for words in board_words.longest(having))]
