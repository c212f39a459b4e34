"""The further columns that a log supplies: its design, and its answers other than typed text."""

import re
from collections.abc import Iterator, Mapping, Sequence

from cuesearch_modeling.data.columns import ColumnRole, ColumnValue, ColumnValues, DeclaredColumn
from cuesearch_shared.protocol.questionnaire import (
    MultipleChoice,
    QuestionnaireItem,
    Response,
    SingleChoice,
    TypedText,
)
from cuesearch_shared.session.session_state import Session
from cuesearch_shared.session.trial_state import TrialState
from cuesearch_shared.tables.table import column_key

_LONGEST_ANSWER = 30  # characters, in a column's name


class LoggedColumns:
    """`declared` describes the columns that the protocol names. Those hide any other of the same name."""

    def __init__(self, session: Session) -> None:
        protocol = session.protocol
        self.declared: dict[str, DeclaredColumn] = {}
        self._own: dict[str, ColumnValue] = {}
        self._by_position: dict[int, dict[str, ColumnValue]] = {}
        self._session = session
        self._declare(
            "block", ColumnRole.DESIGN, [block.name for block in protocol.blocks if not block.practice]
        )
        if protocol.order:
            self._declare("order", ColumnRole.DESIGN, protocol.design.order_names)
            self._own["order"] = self.declared["order"].value(protocol.order)
        for factor in protocol.design.factors:
            where = "within" if factor.within else "between"
            meaning = f"The level of a factor {where} people: {'; '.join(factor.levels)}."
            self._declare(factor.name, ColumnRole.FACTOR, factor.levels, meaning)
        self._own |= {name: self.declared[name].value(level) for name, level in protocol.levels.items()}
        for asking in session.scheduled_questions.values():
            question, response = asking.question, session.responses.get(asking.name)
            if asking.position is None:
                self._own |= self._answer(asking.name, question, response, "")
            else:
                when = f"After the block {asking.name.removeprefix(question.name + '_')}. "
                self._own |= self._answer(asking.name, question, response, when)
                of_block = self._answer(question.name, question, response, "After this trial's block. ")
                self._by_position.setdefault(asking.position, {}).update(of_block)

    def participant_columns(self) -> ColumnValues:
        session = self._session
        counts = {"earnings": round(session.points, 9), "wrong_answers": session.wrong_answers}
        return self._unless_declared(counts) | self._own

    def trial_columns(self, trial: TrialState) -> ColumnValues:
        numbers = {
            "position": trial.block_position,
            "points": round(trial.points, 9),
            "cost": round(sum(opening.cost for opening in trial.openings), 9),
            "confidence": trial.confidence,
            "interrupted": trial.interrupted,
            "advised": trial.advised,
        }
        levels = {"block": trial.block.name, **trial.block.levels}
        return {
            **self._unless_declared(numbers),
            **{name: self.declared[name].value(level) for name, level in levels.items() if level},
            **self._by_position.get(trial.block_position, {}),
        }

    def _unless_declared(self, numbers: Mapping[str, float | None]) -> dict[str, ColumnValue]:
        return {
            name: ColumnValue.from_plain(number + 0.0)
            for name, number in numbers.items()
            if number is not None and name not in self.declared
        }

    def _declare(
        self, name: str, role: ColumnRole, levels: Sequence[str] = (), meaning: str = "", scale: str = ""
    ) -> None:
        ranks = {level: rank for rank, level in enumerate(levels, 1)}
        self.declared[name] = DeclaredColumn(role, ranks, meaning, scale)

    def _answer(self, name: str, question: QuestionnaireItem, response: Response, when: str) -> ColumnValues:
        """A multiple choice has a column of 1 and 0 for each answer."""
        if isinstance(question, TypedText):
            return {}
        asked = f"{when}{_wording(question)}"
        if isinstance(question, MultipleChoice):
            ticks = {}
            for column, answer in self._tick_columns(name, question):
                meaning = f"{asked} 1 if “{answer}” was ticked, else 0. Empty if nothing was."
                self._declare(column, ColumnRole.ANSWER, (), meaning, _scale(question))
                if isinstance(response, tuple):
                    ticks[column] = ColumnValue.from_plain(int(answer in response))
            return ticks
        levels = question.answers if isinstance(question, SingleChoice) else ()
        meaning = f"{asked} {question.codebook_text()} Empty if not answered."
        self._declare(name, ColumnRole.ANSWER, levels, meaning, _scale(question))
        if isinstance(response, str):
            return {name: self.declared[name].value(response)}
        return {name: ColumnValue.from_plain(response)} if isinstance(response, float | int) else {}

    def _tick_columns(self, name: str, question: MultipleChoice) -> Iterator[tuple[str, str]]:
        protocol = self._session.protocol
        taken = {*self._session.scheduled_questions, *(each.name for each in protocol.questionnaire)}
        taken.update(factor.name for factor in protocol.design.factors)
        for place, answer in enumerate(question.answers, start=1):
            words = "_".join(re.findall(r"[^\W_]+", column_key(answer)))[:_LONGEST_ANSWER].rstrip("_")
            column = f"{name}_{words or place}"
            while column in taken:
                column += f"_{place}"
            taken.add(column)
            yield column, answer


def _scale(question: QuestionnaireItem) -> str:
    """What could be answered. A choice is stored by its wording, so the order of its answers is no part."""
    if isinstance(question, SingleChoice | MultipleChoice):
        how_many = "One" if isinstance(question, SingleChoice) else "Any"
        return f"{how_many} of: {'; '.join(sorted(question.answers))}."
    return question.codebook_text()


def _wording(question: QuestionnaireItem) -> str:
    return f"The answer to “{' '.join(question.text.split())}”."
