"""A label that stands for others is not shown alone, wherever a reader could take it for a finding."""

from types import SimpleNamespace

import pandas as pd
from msgspec.structs import replace

from cuesearch.cli.commands.prepare.recover import _verdict_titles
from cuesearch_modeling.classify.evidence.for_task import main_evidence
from cuesearch_modeling.classify.summary.mixture_parts import describe_mixture
from cuesearch_modeling.classify.summary.verdict import family_same_as
from cuesearch_modeling.figures.participant import trial_shares_figure
from cuesearch_modeling.monitor.overview.cards import SessionCard, add_classification
from cuesearch_modeling.results import refuted_guessing
from cuesearch_shared.wire.headline import TrialLabel, describe_sides
from support.classifications import SWITCH, TTB, WADD, classification
from support.references import independent as ind

PERSON = ind.participant_of(ind.design_of([0.9, 0.8, 0.7, 0.6], 40), [], clicks=False)


def test_a_side_that_is_a_family_names_its_twins_from_other_families():
    same_as = {TTB: ("one reason, own order", WADD)}
    hypotheses = main_evidence(PERSON.task).hypotheses._replace(same_as=same_as)
    used = dict.fromkeys(hypotheses.labels, 0.0) | {TTB: 0.5, "guessing": 0.5}
    switch = replace(SWITCH, before="one reason", after="guessing")
    sides = describe_sides(switch, family_same_as(switch, used, hypotheses))
    assert sides == "from one reason or weighted additive to guessing"


def test_refuted_guessing_is_not_named_alone_as_part_of_a_mixture(monkeypatch):
    used = {"guessing": 0.6, TTB: 0.4}
    note = describe_mixture(dict.fromkeys(used, 1.0), used, {})
    monkeypatch.setattr(refuted_guessing, "doubted_guessers", set)
    checked = refuted_guessing.check_guessing(
        {PERSON: classification({"mixture": 1}, used=used, notes=(note,))}
    )
    assert checked.results[PERSON].notes == (
        "The mixture is mostly “none of these” or “guessing” (60%) and “take-the-best” (40%).",
    )


def test_a_band_has_the_titles_of_its_labels():
    card = SessionCard(id="", participant="", kind="real", state="", standing="", progress=1)
    labels = [TrialLabel(TTB, likely=True), TrialLabel("guessing", likely=True)]
    card = add_classification(card, classification({TTB: 1}, same_as=(WADD,)), labels)
    assert card.titles == {TTB: f"{TTB} or {WADD}"}


def test_the_figure_of_shares_has_a_long_title_whole():
    title = "“all cues, one reason”, weighted additive or one of 4 others"
    assert title in trial_shares_figure({title: 1.0}, {title: "#000000"}).to_svg()


def test_recover_heads_a_column_with_all_that_its_verdict_stood_for():
    people = pd.DataFrame({"evidence": ["choices", "clicks"], "same_as": [WADD, ""], "final": True})
    result = SimpleNamespace(people=people.assign(verdict=TTB, most_probable=TTB))
    assert _verdict_titles(result, "choices") == {TTB: f"{TTB} or {WADD}"}
    assert _verdict_titles(result, "clicks") == {}
