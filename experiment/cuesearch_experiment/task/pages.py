"""The pages of text around the trials."""

from collections import Counter
from collections.abc import Sequence

from cuesearch_experiment.task.screens import Button, ImportancePage, TextPage
from cuesearch_shared.protocol.labels import UNDECIDED
from cuesearch_shared.protocol.schema import Block
from cuesearch_shared.protocol.standard_texts import has_points
from cuesearch_shared.protocol.texts import fill_placeholders
from cuesearch_shared.session.earnings import Earnings, session_earnings
from cuesearch_shared.session.session_state import Session
from cuesearch_shared.strategies.built_in import verdict_words
from cuesearch_shared.wire.messages import Classified


def instruction_page(session: Session, index: int) -> TextPage:
    protocol = session.protocol
    buttons = (Button.BACK, Button.NEXT) if index else (Button.NEXT,)
    digest = protocol.instruction_pictures[index] if protocol.instruction_pictures else ""
    return TextPage(protocol.text.instructions[index], buttons, picture=session.pictures.get(digest))


def importance_page(session: Session) -> ImportancePage:
    cues = [session.cue_index[name] for name in session.started.rows]
    return ImportancePage(
        session.protocol.text.importance, tuple((c, session.importance_ratings.get(c)) for c in cues)
    )


def next_comprehension_question(session: Session) -> int | None:
    """The first comprehension question that has not been answered rightly."""
    questions = session.protocol.questions
    passed = {
        given.question
        for given in session.comprehension_answers
        if given.answer == questions[given.question].correct
    }
    return next((index for index in range(len(questions)) if index not in passed), None)


def comprehension_page(session: Session, index: int) -> TextPage:
    """After a wrong answer, there is a way back to the instructions."""
    question, text = session.protocol.questions[index], session.protocol.text
    if not any(given.question == index for given in session.comprehension_answers):
        return TextPage(question.text, (), question.answers)
    return TextPage(
        question.text, (Button.BACK,) if text.instructions else (), question.answers, text.try_again
    )


def block_pages(session: Session) -> list[TextPage]:
    """What is read before the next trial: nothing, unless it opens a block."""
    protocol, last, position = session.protocol, session.latest_trial, session.next_block_position
    if position is None or (last is not None and last.block_position == position):
        return []
    text = protocol.text
    if last is None:
        lead = text.practice_start if position == 0 else ""
    else:
        lead = text.practice_end if last.block.practice else text.rest
    blocks = [
        block for block, at in zip(protocol.blocks, session.block_positions, strict=True) if at == position
    ]
    return [TextPage(words) for words in (lead, _introduction(blocks)) if words]


def _introduction(blocks: Sequence[Block]) -> str:
    """What interleaved blocks have in common is said once, after what is their own."""
    if len(blocks) == 1:
        return blocks[0].introduction
    counts = Counter(
        paragraph for block in blocks for paragraph in block.introduction.split("\n\n") if paragraph
    )
    return "\n\n".join(sorted(counts, key=lambda paragraph: counts[paragraph] == len(blocks)))


def closing_pages(session: Session, advice: Classified | None = None) -> list[TextPage]:
    text = session.protocol.text
    if session.consent is False:
        return [TextPage(text.declined, (Button.FINISH,))]
    earned = session_earnings(session)
    pages = [TextPage(words) for words in (*text.debriefing, _drawn(session, earned)) if words]
    pages.append(TextPage(_goodbye(session, earned), (Button.FINISH,)))
    if session.strategy_shown is not None:
        words = _words_for(session.strategy_shown, session, advice)
        pages.insert(0, TextPage(fill_placeholders(text.your_strategy, strategy=words)))
    return pages


def _drawn(session: Session, earned: Earnings) -> str:
    """In the words of the board, so that a translated protocol needs no new ones."""
    text = session.protocol.text
    rounds = [
        f"{fill_placeholders(text.progress, trial=number, trials=session.planned_trials)} – "
        + fill_placeholders(text.points, points=text.format_number(session.trials[number - 1].points))
        for number in earned.drawn_trials
    ]
    return "\n".join([text.drawn, *rounds]).strip() if rounds else ""


def _goodbye(session: Session, earned: Earnings) -> str:
    """With the points that count and the pay, unless the author's own words have them."""
    text = session.protocol.text
    points, pay = text.format_number(float(earned.points)), earned.formatted_pay(text)
    paragraphs = [fill_placeholders(text.goodbye, points=points, pay=pay)]
    if has_points(session.protocol) and "{points}" not in text.goodbye:
        paragraphs.append(fill_placeholders(text.points, points=points))
    if pay and "{pay}" not in text.goodbye:
        paragraphs.append(fill_placeholders(text.pay, pay=pay))
    return "\n\n".join(paragraphs)


def strategy_to_show(session: Session, advice: Classified | None) -> str:
    """The label for the closing page. A session that stopped when sure shows what it was sure of."""
    verdict = advice.classification.strategy.verdict if advice else UNDECIDED
    verdict = session.sure_reached.strategy if session.sure_reached else verdict
    return verdict if _words_for(verdict, session, advice) else UNDECIDED


def _words_for(label: str, session: Session, advice: Classified | None) -> str:
    """The protocol's, or else the strategy's. Those of a researcher's own come from the service."""
    told = {advice.classification.strategy.verdict: advice.classification.words} if advice else {}
    return (told | verdict_words() | session.protocol.text.strategies).get(label, "")


def upcoming_pages(session: Session) -> Sequence[TextPage | ImportancePage]:
    """The pages likely to come before the next trial."""
    protocol = session.protocol
    if not session.remaining_slots:
        return closing_pages(session)
    if session.latest_trial is not None:
        return block_pages(session)
    instructions = [instruction_page(session, index) for index in range(len(protocol.text.instructions))]
    questions = [comprehension_page(session, index) for index in range(len(protocol.questions))]
    ratings = [importance_page(session)] if session.unrated_cues else []
    return [*instructions, *questions, *ratings, *block_pages(session)]
