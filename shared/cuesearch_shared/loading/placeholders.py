"""Words in braces that stand for a study's settings, such as `{cost}`.

They are filled in when a protocol is loaded, so a log holds the words that its participant read.
"""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import repeat

from msgspec.structs import asdict, replace

from cuesearch_shared.errors import did_you_mean, quoted
from cuesearch_shared.loading.settings_file import SettingsSection
from cuesearch_shared.protocol.questionnaire import QuestionnaireItem
from cuesearch_shared.protocol.schema import Block, Cue, Protocol, Question
from cuesearch_shared.protocol.standard_texts import with_standard_texts
from cuesearch_shared.protocol.texts import PLACEHOLDERS, Texts
from cuesearch_shared.session.earnings import exact_decimal, format_money, with_money_decimals
from cuesearch_shared.tables.table import column_key

_IN_BRACES = re.compile(r"\{(\{[^{}]*\})\}|\{([^{}\n]+)\}")


@dataclass(frozen=True)
class TextSources:
    """Where one condition's texts were written, so that a problem can name its line.

    `instructions` has the section of each page, where the protocol has pages of its own.
    """

    task: SettingsSection
    text: SettingsSection
    instructions: Sequence[SettingsSection]
    questions: Sequence[SettingsSection]
    questionnaire: Sequence[SettingsSection]
    blocks: Sequence[Sequence[SettingsSection]]


def with_settings_filled_in(protocol: Protocol, sources: TextSources) -> Protocol:
    """Problems are noted in the sections that they come from."""
    if protocol.cues:  # there are none where a table could not be read
        given = {*sources.text.values, *(["instructions"] if sources.instructions else [])}
        protocol = replace(protocol, text=with_standard_texts(protocol, given))
    main = [block for block in protocol.blocks if not block.practice]
    study = _Filler.of(protocol, main, protocol.cues)
    blocks = [block for block in protocol.blocks if block.practice]
    for block, sections in zip(main, sources.blocks, strict=False):
        filler = _Filler.of(protocol, [block], protocol.cues)
        parts = [filler.fill(each.take("introduction", str, ""), each, "introduction") for each in sections]
        blocks.append(replace(block, introduction="\n\n".join(filter(None, parts))))
    cues = [
        replace(cue, label=_Filler.of(protocol, main, [cue]).label(cue, sources.task))
        for cue in protocol.cues
    ]
    return replace(
        protocol,
        cues=tuple(cues),
        blocks=tuple(blocks),
        text=_texts(protocol, study, sources),
        questions=tuple(
            _question(question, study, section)
            for question, section in zip(protocol.questions, sources.questions, strict=True)
        ),
        questionnaire=tuple(
            _asked(question, study, section)
            for question, section in zip(protocol.questionnaire, sources.questionnaire, strict=True)
        ),
    )


@dataclass(frozen=True)
class _Filler:
    """`values` has every value that a name takes where the text applies. Only one of them can be written."""

    values: dict[str, list[str]]

    @classmethod
    def of(cls, protocol: Protocol, blocks: Sequence[Block], cues: Sequence[Cue]) -> "_Filler":
        rules = [block.rules for block in blocks]
        values: dict[str, set[float]] = {
            "cost": {cost for block in blocks for cost in _costs(protocol, block, cues)},
            "delay": {each.opening_delay_seconds + cue.delay_seconds for each in rules for cue in cues},
            "deadline": {each.deadline_seconds for each in rules},
            "reward": {each.reward for each in rules},
            "penalty": {each.penalty for each in rules},
            "starting_points": {protocol.board.starting_points},
            "trials": {sum(block.trial_count for block in blocks)},
            "cues": {len(protocol.cues)},
            "options": {len(item.options) for block in blocks for item in block.items[:1]},
        }
        if protocol.board.max_openings:
            values["max_openings"] = {protocol.board.max_openings}
        written = protocol.text.format_number
        shown = {name: list(dict.fromkeys(map(written, sorted(its)))) for name, its in values.items()}
        return cls(shown | {name: [words] for name, words in _pay_words(protocol).items()})

    def fill(self, words: str, section: SettingsSection, key: str, later: Collection[str] = ()) -> str:
        """The names in `later` stay in their braces, to be filled in during the session."""

        def value(found: re.Match[str]) -> str:
            if found[1]:
                return found[1]
            name = column_key(found[2])
            if name in later:
                return f"{{{name}}}"
            if name not in self.values:
                advice = did_you_mean(name, dict.fromkeys([*later, *self.values]))
                section.add_problem(
                    key, f"{found[0][:60]} has no value here. {advice} Double a brace to show it"
                )
            elif len(shown := self.values[name]) > 1:
                section.add_problem(
                    key,
                    f"{found[0]} is {shown[0]} for one block or cue and {shown[1]} for another. Write the "
                    "numbers out, or use it where it has one value, such as a block's introduction",
                )
            elif shown:  # there is none where a table could not be read
                return shown[0]
            return found[0]

        return _IN_BRACES.sub(value, words)

    def label(self, cue: Cue, section: SettingsSection) -> str:
        """A table's cell may hold braces for reasons of its own, so only known names are touched."""

        def value(found: re.Match[str]) -> str:
            known = column_key(found[2] or "") in self.values
            return self.fill(found[0], section, "cues") if known else found[0]

        return _IN_BRACES.sub(value, cue.label)


def _pay_words(protocol: Protocol) -> dict[str, str]:
    if (pay := protocol.pay) is None:
        return {}
    sums = {"base_pay": pay.base, "per_point": pay.per_point, "minimum_pay": pay.minimum}
    sums |= {} if pay.maximum is None else {"maximum_pay": pay.maximum}
    words = {
        name: format_money(with_money_decimals(exact_decimal(sum_), pay), pay.currency, protocol.text)
        for name, sum_ in sums.items()
    }
    return words | ({"drawn_trials": str(pay.drawn_trials)} if pay.drawn_trials else {})


def _costs(protocol: Protocol, block: Block, cues: Sequence[Cue]) -> set[float]:
    """What an opening of any of these cues may cost in a block."""
    places = [protocol.cues.index(cue) for cue in cues]
    usual = tuple(cue.cost for cue in protocol.cues)
    prices = {item.costs or usual for item in block.items}
    return {block.rules.cue_cost + costs[place] for costs in prices for place in places}


def _texts(protocol: Protocol, filler: _Filler, sources: TextSources) -> Texts:
    texts, later = protocol.text, {**PLACEHOLDERS, **({} if protocol.pay else {"goodbye": ("points",)})}
    return replace(
        texts,
        instructions=tuple(
            filler.fill(page, section, "instructions")
            for page, section in zip(
                texts.instructions, sources.instructions or repeat(sources.text), strict=False
            )
        ),
        debriefing=tuple(filler.fill(page, sources.text, "debriefing") for page in texts.debriefing),
        strategies={
            label: filler.fill(words, sources.text, "strategies") for label, words in texts.strategies.items()
        },
        **{
            key: filler.fill(words, sources.text, key, later.get(key, ()))
            for key, words in asdict(texts).items()
            if isinstance(words, str)
        },
    )


def _asked(question: QuestionnaireItem, filler: _Filler, section: SettingsSection) -> QuestionnaireItem:
    lists = {
        key: tuple(filler.fill(words, section, key) for words in getattr(question, key))
        for key in ("answers", "labels")
        if hasattr(question, key)
    }
    filled = replace(question, text=filler.fill(question.text, section, "text"), **lists)
    if not any(question.problems()):
        for key, reason in filled.problems():
            section.add_problem(key, f"once the braces are filled in, {reason}")
    return filled


def _question(question: Question, filler: _Filler, section: SettingsSection) -> Question:
    if not (question.text and question.answers and question.correct):
        return question  # what it lacks has been noted
    answers = tuple(filler.fill(answer, section, "answers") for answer in question.answers)
    if len(set(answers)) < len(set(question.answers)):
        twice = max(answers, key=answers.count)
        section.add_problem("answers", f"two answers read {quoted(twice)} once they are filled in")
    return Question(
        text=filler.fill(question.text, section, "text"),
        answers=answers,
        correct=filler.fill(question.correct, section, "correct"),
    )
