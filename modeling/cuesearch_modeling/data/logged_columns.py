"""The further columns of a log: its design, its items' columns, and its answers other than typed text."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence

from cuesearch_modeling.data.columns import CONDITION, ColumnRole, ColumnValue, ColumnValues, DeclaredColumn
from cuesearch_shared.protocol.item_variables import item_variable_names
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

_MAX_ANSWER_CHARACTERS = 30  # in a column's name
# The protocol's keys, by their columns. These have other names, since a factor is often called "reward".
BLOCK_RULE_COLUMNS = {
    "block_reward": "reward",
    "block_penalty": "penalty",
    "block_cue_cost": "cue_cost",
    "block_delay_seconds": "opening_delay_seconds",
}


def browser_session_numbers(session: Session) -> dict[str, float]:
    """Return the columns that only a session in a browser has."""
    if not session.started.online:
        return {}
    numbers: dict[str, float] = {"online": True, "focus_losses": session.focus.losses}
    if browser := session.browser:
        numbers |= {"can_hover": browser.can_hover, "page_width": browser.width_pixels}
    return numbers


def browser_trial_numbers(session: Session, trial: TrialState) -> dict[str, float]:
    """Return the columns that only a trial in a browser has."""
    if not session.started.online:
        return {}
    return {
        "untrusted_time": trial.has_untrusted_time,
        "lost_focus": trial.lost_focus,
        "waited_seconds": trial.waited_seconds,
    }


def block_rule_numbers(trial: TrialState) -> dict[str, float]:
    """Return the block's stakes, cost and delay as columns. One that is 0 in all blocks is left out."""
    return {
        column: getattr(trial.block.rules, key)
        for column, key in BLOCK_RULE_COLUMNS.items()
        if any(getattr(block.rules, key) for block in trial.protocol.blocks)
    }


def criterion_numbers(session: Session) -> dict[str, float | None]:
    """Return the columns that only a session with a criterion has, for a block or for learning objects."""
    numbers: dict[str, float | None] = {}
    with_criterion = [progress for progress in session.block_progress if progress.block.criterion]
    if with_criterion:
        numbers["criterion_repeats"] = sum(len(progress.right_by_repeat) for progress in with_criterion)
    if recall := session.recall:
        repeats = recall.learning_repeats
        numbers["recall_repeats"] = len(repeats)
        numbers["recall_accuracy"] = round(repeats[-1].accuracy, 9) if repeats else None
        if recall.memory.final_test:
            test = recall.final_test
            numbers["final_test_accuracy"] = round(test.accuracy, 9) if test else None
    return {"met_criterion": session.met_criteria, **numbers} if numbers else {}


class LoggedColumns:
    """The further columns of one logged session, for the participant and for each trial.

    Attributes:
        declared: the columns that the protocol names. Each hides a calculated column of the same name.
    """

    def __init__(self, session: Session) -> None:
        self.declared: dict[str, DeclaredColumn] = {}
        self._session = session
        self._participant_values: dict[str, ColumnValue] = {}
        self._answers_by_block_position: dict[int, dict[str, ColumnValue]] = defaultdict(dict)
        self._trial_columns: dict[tuple[object, ...], ColumnValues] = {}
        self._item_variables = item_variable_names(session.protocol)
        self._add_design()
        for column, name in self._item_variables.items():
            self._declare(name, ColumnRole.ITEM, meaning=f"The column {column} of the table of items.")
        self._add_answers()

    def participant_columns(self) -> ColumnValues:
        """Return the values that hold for the whole session."""
        session = self._session
        numbers = {"earnings": session.points, "wrong_answers": session.wrong_answers}
        if_they_apply = criterion_numbers(session) | browser_session_numbers(session)
        return self._calculated_values(numbers | if_they_apply) | self._participant_values

    def trial_columns(self, trial: TrialState) -> ColumnValues:
        """Return a trial's numbers, its item's columns, its block's levels, and the answers after its block.

        Trials that agree in all of those share one object.
        """
        has_keys = bool(trial.protocol.board.choice_keys)
        numbers = {
            "position": trial.block_position,
            "block_repeat": trial.repeat if trial.block.criterion else None,
            "points": trial.points,
            "gamble_outcome": trial.gamble_outcome,
            "cost": trial.spent_points,
            "confidence": trial.confidence,
            "by_key": trial.chosen_by_key if has_keys and trial.choice else None,
            "interrupted": trial.interrupted,
            "advised": trial.advised,
            **block_rule_numbers(trial),
            **browser_trial_numbers(self._session, trial),
        }
        key = (self._session.started.plan[trial.slot].block, trial.item.columns, *numbers.values())
        if key not in self._trial_columns:
            levels = {"block": trial.block.name, **trial.block.levels}
            self._trial_columns[key] = {
                **self._calculated_values(numbers),
                **{self._item_variables[name]: ColumnValue.from_plain(v) for name, v in trial.item.columns},
                **{name: self.declared[name].value(level) for name, level in levels.items() if level},
                **self._answers_by_block_position.get(trial.block_position, {}),
            }
        return self._trial_columns[key]

    def _calculated_values(self, numbers: Mapping[str, float | None]) -> dict[str, ColumnValue]:
        """Return the numbers as values, less those that are unknown or hidden by a declared column."""
        return {
            name: ColumnValue.from_plain(round(number, 9) + 0.0)  # which makes 1.0 of True, and 0.0 of -0.0
            for name, number in numbers.items()
            if number is not None and name not in self.declared
        }

    def _declare(
        self, name: str, role: ColumnRole, levels: Sequence[str] = (), meaning: str = "", scale: str = ""
    ) -> None:
        ranks = {level: rank for rank, level in enumerate(levels, 1)}
        self.declared[name] = DeclaredColumn(role, ranks, meaning, scale)

    def _add_design(self) -> None:
        """Declare the conditions, blocks, orders and factors, and add the participant's levels."""
        protocol = self._session.protocol
        if protocol.design.conditions:
            self._declare(CONDITION, ColumnRole.DESIGN, protocol.design.conditions)
        block_names = [block.name for block in protocol.blocks if not block.practice]
        self._declare("block", ColumnRole.DESIGN, block_names)
        if protocol.order:
            self._declare("order", ColumnRole.DESIGN, protocol.design.order_names)
            self._participant_values["order"] = self.declared["order"].value(protocol.order)
        for factor in protocol.design.factors:
            scope = "within" if factor.within else "between"
            meaning = f"The level of a factor {scope} people: {'; '.join(factor.levels)}."
            self._declare(factor.name, ColumnRole.FACTOR, factor.levels, meaning)
        for name, level in protocol.levels.items():
            self._participant_values[name] = self.declared[name].value(level)

    def _add_answers(self) -> None:
        """Declare the questions, and add the answers.

        A question that follows each block gives the participant a column for each block, such as
        effort_first. It also gives that block's trials a column under its plain name, such as effort.
        """
        for scheduled in self._session.scheduled_questions.values():
            question = scheduled.question
            response = self._session.responses.get(scheduled.name)
            if scheduled.position is None:
                self._participant_values |= self._declare_answer(scheduled.name, question, response, "")
                continue
            when = f"After the block {scheduled.name.removeprefix(question.name + '_')}. "
            self._participant_values |= self._declare_answer(scheduled.name, question, response, when)
            for_trials = self._declare_answer(question.name, question, response, "After this trial's block. ")
            self._answers_by_block_position[scheduled.position].update(for_trials)

    def _declare_answer(
        self, name: str, question: QuestionnaireItem, response: Response, meaning_prefix: str
    ) -> ColumnValues:
        """Declare a question's columns, and return the response's values in them.

        A multiple choice has a column of 1 and 0 for each answer. Typed text has none. `meaning_prefix`
        begins the text for the codebook, and says when the question was asked.
        """
        if isinstance(question, TypedText):
            return {}
        introduction = f"{meaning_prefix}The answer to “{' '.join(question.text.split())}”."
        scale = _describe_scale(question)
        if isinstance(question, MultipleChoice):
            ticks = {}
            for column, answer in self._answers_by_tick_column(name, question).items():
                meaning = f"{introduction} 1 if “{answer}” was ticked, else 0. Empty if nothing was."
                self._declare(column, ColumnRole.ANSWER, (), meaning, scale)
                if isinstance(response, tuple):
                    ticks[column] = ColumnValue.from_plain(int(answer in response))
            return ticks
        levels = question.answers if isinstance(question, SingleChoice) else ()
        meaning = f"{introduction} {question.codebook_text()} Empty if not answered."
        self._declare(name, ColumnRole.ANSWER, levels, meaning, scale)
        if isinstance(response, str):
            return {name: self.declared[name].value(response)}
        if isinstance(response, float | int):
            return {name: ColumnValue.from_plain(response)}
        return {}

    def _answers_by_tick_column(self, name: str, question: MultipleChoice) -> dict[str, str]:
        """Return the answers of a multiple choice, each by a column name that no question or factor has."""
        protocol = self._session.protocol
        taken = set(self._session.scheduled_questions)
        taken.update(other.name for other in protocol.questionnaire)
        taken.update(factor.name for factor in protocol.design.factors)
        answers: dict[str, str] = {}
        for number, answer in enumerate(question.answers, start=1):
            words = re.findall(r"[^\W_]+", column_key(answer))
            suffix = "_".join(words)[:_MAX_ANSWER_CHARACTERS].rstrip("_")
            column = f"{name}_{suffix or number}"
            while column in taken or column in answers:
                column += f"_{number}"
            answers[column] = answer
        return answers


def _describe_scale(question: QuestionnaireItem) -> str:
    """Return what could be answered. A choice is stored by its wording, so the answers' order is left out."""
    if isinstance(question, SingleChoice | MultipleChoice):
        how_many = "One" if isinstance(question, SingleChoice) else "Any"
        return f"{how_many} of: {'; '.join(sorted(question.answers))}."
    return question.codebook_text()
