"""A strategy as a model of choices: one that is run on the board, or a table's column of predictions."""

from dataclasses import dataclass

from cuesearch_modeling.data.participant import Task, Trial
from cuesearch_shared.strategies.strategy import Strategy


@dataclass(frozen=True)
class Column:
    name: str


type Tool = Strategy | Column


def agreement(tool: Tool, task: Task, trial: Trial) -> float:
    """The probability that the tool, followed without error, makes the choice that was made."""
    if isinstance(tool, Column):
        return trial.for_choice(trial.predictions[tool.name])
    return trial.for_choice(task.predictions(tool)[task.place_of(trial.item)])


def ever_differ(task: Task, *tools: Tool) -> bool:
    """Whether the design has an item on which these tools do not all predict the same."""
    if any(isinstance(tool, Column) for tool in tools):
        return True
    return len({tuple(task.predictions(tool)) for tool in tools if isinstance(tool, Strategy)}) > 1
