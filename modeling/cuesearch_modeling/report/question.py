"""What a report asks of a study: the effects, and the model in which it looks for them."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from cuesearch_modeling.data.participant import Participant
from cuesearch_modeling.data.variables.lookup import designed
from cuesearch_modeling.effects.formula import Question
from cuesearch_shared.protocol.schema import Stopping

CONDITIONS = Question(between=("condition",))


@dataclass(frozen=True)
class Request:
    """With no `model`, effects are on the `usual_model`. A `quick` report samples nothing.

    `gamma` fixes the accuracy of execution in the 2014 paper's tables and figures.
    """

    question: Question = field(default_factory=Question)
    model: str = ""
    gamma: float | None = None
    quick: bool = False
    seed: int = 0


def usual_model(*, clicks: bool, forced: bool) -> str:
    """The mixture whose share says how people stop or, where they had no say in that, how they search."""
    if forced:
        return "order:weighted" if clicks else "search-only"
    return "stop:mixed" if clicks else "ttb+wadd"


def have_clicks(people: Sequence[Participant]) -> bool:
    return all(person.task.has_clicks for person in people)


def any_forced(people: Sequence[Participant]) -> bool:
    return any(person.task.stopping is Stopping.FORCED for person in people)


def has_conditions(people: Sequence[Participant]) -> bool:
    return len({person.condition for person in people}) > 1


def with_design(asked: Question, people: Sequence[Participant]) -> Question:
    """Unless factors were named, the protocol's are crossed, with the interactions of any two."""
    factors = designed(people)
    if asked.within or asked.between or asked.formula or not factors:
        return asked
    within = tuple(each.name for each in factors if each.within)
    between = tuple(each.name for each in factors if not each.within)
    if not between and has_conditions(people):
        between = CONDITIONS.between
    names = [*within, *between]
    crossed = f"({' + '.join(f'`{name}`' for name in names)})^2" if len(names) > 1 else ""
    return replace(asked, within=within, between=between, formula=crossed)
