"""What the page says about one participant after some number of trials, live or in a replay."""

from collections.abc import Sequence

from msgspec import Struct, field

from cuesearch_modeling.data.participant import Participant
from cuesearch_modeling.figures import participant as figures
from cuesearch_modeling.figures.shares import told_shares
from cuesearch_shared.classification import Classification


class Findings(Struct, frozen=True):
    """`figures` are SVG, by name. `left_out` says of each other figure why there is none."""

    result: Classification | None
    figures: dict[str, str]
    notes: tuple[str, ...] = ()
    left_out: dict[str, str] = field(default_factory=dict)


def findings(person: Participant, history: Sequence[Classification]) -> Findings:
    """After as many trials as `history` has classifications. Later trials play no part."""
    if not history:
        return Findings(None, {})
    person, result = person.first(len(history)), history[-1]
    shares = told_shares(person, result)
    drawn = {
        "strategies": figures.strategy_over_trials(person, history),
        "estimates": figures.estimates(result.estimates),
    }
    notes, left_out = result.notes, {}
    if person.task.has_clicks:
        drawn["clicks"] = figures.click_order(person)
    else:
        left_out["clicks"] = "These data have no clicks."
    if shares.by_label:
        drawn["shares"] = figures.trial_shares(shares.by_label)
        notes += shares.caveats
    else:
        left_out["shares"] = shares.caveats[0]
    return Findings(result, {name: drawing.svg() for name, drawing in drawn.items()}, notes, left_out)
