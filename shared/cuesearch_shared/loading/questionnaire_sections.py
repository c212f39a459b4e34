"""From the `[[questionnaire]]` sections of `protocol.toml` to their questions."""

from collections import Counter
from collections.abc import Sequence
from typing import get_args

from msgspec.structs import replace

from cuesearch_shared import limits
from cuesearch_shared.errors import did_you_mean, quoted
from cuesearch_shared.ids import loose_key
from cuesearch_shared.loading.column_names import take_column_name
from cuesearch_shared.loading.settings_file import SettingsSection
from cuesearch_shared.protocol.question_schedule import scheduled_questions
from cuesearch_shared.protocol.questionnaire import QuestionnaireItem, TypedText
from cuesearch_shared.protocol.schema import Protocol, design_cell_protocols
from cuesearch_shared.tables.table import column_key

_TYPES: dict[str, type[QuestionnaireItem]] = {
    column_key(kind.__struct_config__.tag): kind for kind in get_args(QuestionnaireItem)
}


def read_question(section: SettingsSection, blocks: Sequence[str]) -> QuestionnaireItem:
    """`blocks` are the names that the study's blocks answer to."""
    typed = section.take("type", str, "")
    kind = _TYPES.get(column_key(typed).removesuffix("_choice"))
    if kind is None:
        found = f"{quoted(typed)} is no type of question" if typed else "this question has no 'type'"
        section.add_problem("type", f"{found}. {did_you_mean(typed, _TYPES)}")
        section.known_keys += [key for each in _TYPES.values() for key in each.__struct_fields__]
    problems = len(section.file.problems)
    question = section.apply_to((kind or TypedText)())
    if len(section.file.problems) == problems:  # or else defaults stand in for what was typed
        for key, reason in question.problems():
            section.add_problem(key, reason)
    for key in section.values:
        if owners := [name for name, each in _TYPES.items() if key in each.__struct_fields__]:
            section.refuse(key, f"only a question of the type {' or '.join(owners)} has this key")
    section.refuse("optional", "write required = false for a question that may be left out")
    section.refuse("question", "a question's words go under the key text")
    section.refuse("correct", "only the comprehension questions, under [[questions]], have a right answer")
    if not str(section.values.get("text", "")).strip():
        section.add_problem("text", "this question has no 'text'")
    if "when" not in section.values:
        section.add_problem("when", 'say when: "before", "between-blocks", "after-each-block" or "after"')
    elif question.blocks and not question.when.repeats:
        section.add_problem("blocks", 'this needs when = "after-each-block" or "between-blocks"')
    spelt = {loose_key(name): name for name in blocks}
    for name in [name for name in question.blocks if loose_key(name) not in spelt]:
        section.add_problem(
            "blocks", f"{quoted(name)} is no block or level. {did_you_mean(name, spelt.values())}"
        )
    named = tuple(spelt.get(loose_key(name), name) for name in question.blocks)
    return replace(question, name=take_column_name(section, "name"), blocks=named)


def check_question_schedule(protocol: Protocol, sections: Sequence[SettingsSection]) -> None:
    """Every question must be put to someone, and every answer needs a column of its own."""
    names = [question.name for question in protocol.questionnaire]
    factors = [factor.name for factor in protocol.design.factors]
    for place, (name, section) in enumerate(zip(names, sections, strict=True)):
        if name and name in [*factors, *names[:place]]:
            section.add_problem("name", f"a factor or another question is already called {quoted(name)}")
    if not sections or sections[0].file.problems:
        return
    section_of = dict(zip(names, sections, strict=True))
    # Orders differ only in the block that nothing follows, so any two answers meet in one of three orders.
    by_last = {cell.positions.index(max(cell.positions)): cell for cell in design_cell_protocols([protocol])}
    orders = [scheduled_questions(cell) for cell in list(by_last.values())[:3]]
    if (most := max(map(len, orders))) > limits.MAX_SCHEDULED_QUESTIONS:
        sections[0].add_problem(
            None,
            f"a session would have {most:,} questions, and the limit is {limits.MAX_SCHEDULED_QUESTIONS}",
        )
    asked = {asking.question.name for order in orders for asking in order}
    for name in [name for name in names if name not in asked]:
        section_of[name].add_problem("when", "no block follows, so this question would never be asked")
    for order in orders:
        counts = Counter([*factors, *(asking.name for asking in order)])
        if twice := [asking for asking in order if counts[asking.name] > 1]:
            message = f"two answers would be called {quoted(twice[0].name)}. Rename a question or a block"
            section_of[twice[0].question.name].add_problem("name", message)
            return
