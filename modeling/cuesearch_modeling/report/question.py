"""What a report asks of a study: the effects, and the model in which it looks for them."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from cuesearch_modeling.data.participant import Participant
from cuesearch_modeling.data.variables.lookup import declared_factors
from cuesearch_modeling.effects.formula import EffectsQuestion
from cuesearch_shared.protocol.schema import Stopping

COMPARE_CONDITIONS = EffectsQuestion(between=("condition",))


@dataclass(frozen=True)
class ReportRequest:
    """With no `model`, effects are on the `usual_model`. A `quick` report samples nothing.

    `gamma` fixes the accuracy of execution in the 2014 paper's tables and figures.
    """

    question: EffectsQuestion = field(default_factory=EffectsQuestion)
    model: str = ""
    gamma: float | None = None
    quick: bool = False
    seed: int = 0


def default_model(*, clicks: bool, forced: bool) -> str:
    """The mixture whose share says how people stop or, where they had no say in that, how they search."""
    if forced:
        return "order:weighted" if clicks else "search-only"
    return "stop:mixed" if clicks else "ttb+wadd"


def all_have_clicks(people: Sequence[Participant]) -> bool:
    return all(person.task.has_clicks for person in people)


def any_forced_stopping(people: Sequence[Participant]) -> bool:
    return any(person.task.stopping is Stopping.FORCED for person in people)


def has_several_conditions(people: Sequence[Participant]) -> bool:
    return len({person.condition for person in people}) > 1


def add_protocol_factors(asked: EffectsQuestion, people: Sequence[Participant]) -> EffectsQuestion:
    """Unless factors were named, the protocol's are crossed, with the interactions of any two."""
    factors = declared_factors(people)
    if asked.within or asked.between or asked.formula or not factors:
        return asked
    within = tuple(each.name for each in factors if each.within)
    between = tuple(each.name for each in factors if not each.within)
    if not between and has_several_conditions(people):
        between = COMPARE_CONDITIONS.between
    names = [*within, *between]
    crossed = f"({' + '.join(f'`{name}`' for name in names)})^2" if len(names) > 1 else ""
    return replace(asked, within=within, between=between, formula=crossed)
