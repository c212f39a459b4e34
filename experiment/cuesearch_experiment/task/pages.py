"""The pages of text around the trials."""

from collections import Counter
from collections.abc import Sequence

from cuesearch_experiment.task.screens import Button, ImportancePage, TextPage
from cuesearch_shared.protocol.labels import UNDECIDED
from cuesearch_shared.protocol.schema import Block, Reveal
from cuesearch_shared.protocol.standard_texts import has_points
from cuesearch_shared.protocol.texts import Texts, fill_placeholders
from cuesearch_shared.session.block_progress import BlockProgress
from cuesearch_shared.session.board_model import BoardPresenter
from cuesearch_shared.session.earnings import Earnings, session_earnings
from cuesearch_shared.session.session_state import Session
from cuesearch_shared.strategies.built_in import verdict_words
from cuesearch_shared.wire.messages import Classified


def instruction_page(session: Session, index: int) -> TextPage:
    """Return the page of the instructions with this index, and its picture if it has one."""
    protocol = session.protocol
    buttons = (Button.BACK, Button.NEXT) if index else (Button.NEXT,)
    digest = protocol.instruction_pictures[index] if protocol.instruction_pictures else ""
    return TextPage(protocol.text.instructions[index], buttons, picture=session.pictures.get(digest))


def importance_page(session: Session) -> ImportancePage:
    """Return the page for rating the cues' importance, with the ratings given so far."""
    ratings = tuple((cue, session.importance_ratings.get(cue)) for cue in session.screen_order)
    return ImportancePage(session.protocol.text.importance, ratings)


def next_comprehension_question(session: Session) -> int | None:
    """Return the index of the first comprehension question that has not been answered rightly."""
    passed = {answer.question for answer in session.comprehension_answers if session.is_right_answer(answer)}
    return next((index for index in range(len(session.protocol.questions)) if index not in passed), None)


def comprehension_page(session: Session, index: int) -> TextPage:
    """Return a comprehension question's page. After a wrong answer, it leads back to the instructions."""
    question, text = session.protocol.questions[index], session.protocol.text
    was_tried = any(answer.question == index for answer in session.comprehension_answers)
    if not was_tried:
        return TextPage(question.text, (), question.answers)
    buttons = (Button.BACK,) if text.instructions else ()
    return TextPage(question.text, buttons, question.answers, text.try_again)


def block_pages(session: Session) -> list[TextPage]:
    """Return the pages to read before the next trial. There are none unless it opens a block or a repeat."""
    protocol, text = session.protocol, session.protocol.text
    last_trial, position = session.latest_trial, session.next_block_position
    if position is None:
        return []
    if last_trial is not None and last_trial.block_position == position:
        return _repeat_pages(session.progress_of(last_trial.slot), text)
    next_blocks = [
        block
        for block, block_position in zip(protocol.blocks, session.block_positions, strict=True)
        if block_position == position
    ]
    transition = _transition(last_trial.block if last_trial else None, next_blocks[0], text)
    wordings = (transition, _joint_introduction(next_blocks), _cue_guide(session, position))
    return [TextPage(words) for words in wordings if words]


def _cue_guide(session: Session, position: int) -> str:
    """Return how the cues bear on the choices at this position, if the study has choices from memory."""
    protocol = session.protocol
    if not (protocol.memory or protocol.has_screen_guide):
        return ""
    slots = [
        slot
        for slot in session.remaining_slots
        if session.block_positions[session.started.plan[slot].block] == position
    ]
    from_memory = [slot for slot in slots if session.board_of(slot).reveal is Reveal.MEMORY]
    if from_memory:
        wording, slot = protocol.text.cue_guide, from_memory[0]
    elif slots and protocol.has_screen_guide:
        wording, slot = protocol.text.screen_guide, slots[0]
    else:
        return ""
    return fill_placeholders(wording, cue_list=BoardPresenter(session).cue_list(session.new_trial(slot)))


def _transition(last_block: Block | None, next_block: Block, text: Texts) -> str:
    """Return what is said between two blocks, or before the first."""
    if last_block is None:
        return text.practice_start if next_block.practice else ""
    if last_block.practice:
        return text.practice_end
    return text.training_end if last_block.training and not next_block.training else text.rest


def _repeat_pages(progress: BlockProgress, text: Texts) -> list[TextPage]:
    """Return the page that says why a block begins again, if a repeat has just missed the criterion."""
    if not (progress.is_between_repeats and progress.is_below_criterion and text.criterion_missed):
        return []
    block, right = progress.block, progress.right_by_repeat[-1]
    needed, trials = block.right_choices_needed, len(block.items)
    return [TextPage(fill_placeholders(text.criterion_missed, right=right, trials=trials, needed=needed))]


def closing_pages(session: Session, advice: Classified | None = None) -> list[TextPage]:
    """Return the pages after the trials: the strategy, the debriefing, the drawn trials and the goodbye."""
    text = session.protocol.text
    if session.started.online:
        text = text.for_online_session()
    if session.consent is False:
        return [TextPage(text.declined, (Button.FINISH,))]
    if session.screened_out_by:
        # Whoever has done a trial is owed the debriefing, like everyone else who has.
        debriefing = [TextPage(words) for words in text.debriefing if words and session.latest_trial]
        return [*debriefing, TextPage(text.screened_out, (Button.FINISH,))]
    pages = []
    if session.strategy_shown is not None:
        description = _strategy_description(session.strategy_shown, session, advice)
        pages.append(TextPage(fill_placeholders(text.your_strategy, strategy=description)))
    earnings = session_earnings(session)
    pages += [TextPage(words) for words in (*text.debriefing, _drawn_trials_text(session, earnings)) if words]
    pages.append(TextPage(_goodbye_text(session, text, earnings), (Button.FINISH,)))
    return pages


def closing_text(session: Session) -> str:
    """Return all closing pages as one text, for an online participant who may not have read them."""
    return "\n\n".join(page.text for page in closing_pages(session))


def upcoming_pages(session: Session) -> Sequence[TextPage | ImportancePage]:
    """Return the pages that are likely to come before the next trial, so that they can be painted early."""
    protocol = session.protocol
    if not session.remaining_slots:
        return closing_pages(session)
    if session.latest_trial is not None:
        return block_pages(session)
    instructions = [instruction_page(session, index) for index in range(len(protocol.text.instructions))]
    questions = [comprehension_page(session, index) for index in range(len(protocol.questions))]
    ratings = [importance_page(session)] if session.unrated_cues else []
    return [*instructions, *questions, *ratings, *block_pages(session)]


def strategy_to_show(session: Session, advice: Classified | None) -> str:
    """Return the strategy's label for the closing page, or `UNDECIDED` if there are no words for it.

    A session that stopped when sure shows what it was sure of. A label that the items cannot tell from
    another may misdescribe what the person did, so they are told that several ways fit.
    """
    if advice and advice.classification.same_as:
        label = UNDECIDED
    elif session.sure_reached:
        label = session.sure_reached.strategy
    elif advice:
        label = advice.classification.strategy.verdict
    else:
        label = UNDECIDED
    return label if _strategy_description(label, session, advice) else UNDECIDED


def _strategy_description(label: str, session: Session, advice: Classified | None) -> str:
    """Return a strategy in words for the participant, or "" if there are none.

    The protocol's words come first, then the built-in ones. Those for a researcher's strategy come from the
    service.
    """
    from_service = {advice.classification.strategy.verdict: advice.classification.words} if advice else {}
    descriptions = from_service | verdict_words() | session.protocol.text.strategies
    return descriptions.get(label, "")


def _joint_introduction(blocks: Sequence[Block]) -> str:
    """Return the introduction to one block, or to several that are interleaved.

    Each paragraph is said once, and those that all the blocks have come last.
    """
    if len(blocks) == 1:
        return blocks[0].introduction
    counts = Counter(
        paragraph for block in blocks for paragraph in block.introduction.split("\n\n") if paragraph
    )
    specific = [paragraph for paragraph, count in counts.items() if count != len(blocks)]
    common = [paragraph for paragraph, count in counts.items() if count == len(blocks)]
    return "\n\n".join([*specific, *common])


def _drawn_trials_text(session: Session, earnings: Earnings) -> str:
    """Return the list of the trials that were drawn for pay, or "" if none were.

    It uses the words of the board, so that a translated protocol needs no new ones.
    """
    if not earnings.drawn_trials:
        return ""
    text = session.protocol.text
    lines = [text.drawn]
    for number in earnings.drawn_trials:
        trial = session.trials[number - 1]
        trial_count = session.shown_trial_count(trial.block)
        trial_name = fill_placeholders(text.progress, trial=trial.shown_number, trials=trial_count)
        points = fill_placeholders(text.points, points=text.format_number(trial.points))
        lines.append(f"{trial_name} – {points}")
    return "\n".join(lines).strip()


def _goodbye_text(session: Session, text: Texts, earnings: Earnings) -> str:
    """Return the goodbye, followed by the points that count and the pay unless it mentions them itself."""
    points = text.format_number(float(earnings.points))
    pay = earnings.formatted_pay(text)
    paragraphs = [fill_placeholders(text.goodbye, points=points, pay=pay)]
    if has_points(session.protocol) and "{points}" not in text.goodbye:
        paragraphs.append(fill_placeholders(text.points, points=points))
    if pay and "{pay}" not in text.goodbye:
        paragraphs.append(fill_placeholders(text.pay, pay=pay))
    return "\n\n".join(paragraphs)
