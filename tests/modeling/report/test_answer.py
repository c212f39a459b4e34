"""The report's first sections: the design, the effects and the strategies, and the paragraph for a paper."""

import re

import numpy as np
import pandas as pd
import pytest
from msgspec.structs import replace
from scipy import stats

import cuesearch
from cuesearch_experiment.simulation.behaviour import behaviour_named
from cuesearch_experiment.simulation.population import Population, parse_effects
from cuesearch_modeling.effects import study_designs
from cuesearch_modeling.effects.question import EffectsQuestion
from cuesearch_modeling.groups.nuts import sampler
from cuesearch_modeling.report.analyses import plan_analyses
from cuesearch_modeling.report.document import write_report
from cuesearch_modeling.report.question import ReportRequest
from cuesearch_modeling.report.sections.design import design_section
from cuesearch_modeling.sharing.export.dataset import write_dataset
from cuesearch_shared.errors import CuesearchError
from cuesearch_shared.loading.protocol_folder import load_protocol
from cuesearch_shared.protocol.schema import Exclusion, design_cell_protocols
from support.logs import simulated_lines, write_log
from support.reports import (
    before_the_details,
    figures,
    findings,
    first_of,
    left_out,
    paper,
    read,
    report_of,
    save,
    shortened,
    table,
)
from support.studies import orders


@pytest.fixture(scope="module")
def counterbalanced(tmp_path_factory):
    """Six simulated people who use take-the-best far more under pressure."""
    folder, conditions = tmp_path_factory.mktemp("logs"), shortened(load_protocol("time-pressure"), 12)
    population = Population(behaviour_named("ttb+wadd"), parse_effects(["pressure=2"], conditions), 0.15, 0.3)
    for number, cell in enumerate(design_cell_protocols(conditions) * 3):
        save(folder, cell, f"p{number}", population.make_behaviour(number))
    return cuesearch.load(folder)


def numbers_in(words):
    return [float(each) for each in re.findall(r"-?\d+\.?\d*", words.replace("−", "-").replace("95%", ""))]


def test_a_designed_study_needs_no_option_and_a_named_model_is_in_the_details(counterbalanced, tmp_path):
    steps, request = [], ReportRequest(model="stop:mixed")
    out = tmp_path / "r.html"
    assert write_report(counterbalanced, out, request, on_progress=lambda *step: steps.append(step)) == []
    report = read(out)
    headings = [each.text for each in report.select("h2")]
    assert headings[0].lower().endswith("pressure changed how people decided.")
    assert headings[1:3] == ["What people did", "Design"]
    assert figures(report)[:4] == ["strategies-1", "effect-1", "effect-2", "strategies-2"]
    assert [row[1:3] for row in table(report, "design cell")] == [
        ["low, high", "3"],
        ["high, low", "3"],
    ]
    assert not re.search("probit|median person", before_the_details(report))

    lead = findings(report)[-1]
    assert lead.startswith("The share of trials decided by one reason was higher when pressure was “high”")
    high, low, *effect = numbers_in(lead)
    assert low < 35 < 65 < high
    assert effect[1] < 2 < effect[2]
    assert numbers_in(table(report, "Effects on the parameters of stop:mixed")[0][4]) == effect
    assert all("simulated" in report.select_one(f"#{name} svg").text for name in figures(report)[:3])

    mixtures = table(report, "two published models")
    assert "from clicks" in mixtures[0][0]
    slips = next(row[2:] for row in mixtures if row[1] == "stop_slip")
    assert numbers_in(slips[0])[0] > 2 * numbers_in(slips[1])[0]  # Search Only calls every long search a slip
    for words in (
        "6 simulated participants",
        "Latin square",
        "12 trials at each level",
        "probit-linear in pressure, with",
        "R-hat was at most 1.0",
    ):
        assert words in paper(report)
    assert "half-normal" in paper(report)
    assert "covariate" not in paper(report)
    assert any("stop:mixed" in what and 0 < done < 1 for what, done in steps)


def test_a_fit_that_did_not_converge_has_no_sentence_figure_number_or_method(
    counterbalanced, tmp_path, monkeypatch
):
    monkeypatch.setattr(sampler, "ATTEMPTS", [sampler.SamplerSettings(tune=20, draws=20, target_accept=0.8)])
    with pytest.warns(UserWarning, match="did not converge"):
        report = report_of(counterbalanced, tmp_path, quick=False, model="stop:mixed")
    assert "Effects on stop:mixed in “all (simulated)”. The fit did not converge" in left_out(report)
    assert "clicks:search-and-stop and stop:mixed for “all (simulated)”. Each did not" in left_out(report)
    assert not any("median person" in words for words in findings(report))
    assert not re.search(r"Effects on the rates|Search and Stop models of van.*hierarch", report.text)
    assert {len(row) for row in table(report, "two published models")} == {3}
    assert "did not converge" in paper(report)
    assert not re.search("probit-linear|R-hat|Search and Stop", paper(report))


def test_a_quick_report_claims_no_model(counterbalanced, tmp_path):
    report = report_of(counterbalanced, tmp_path, covariates="age")
    assert "without --quick" in left_out(report)
    assert not re.search("probit-linear|R-hat|Search and Stop", paper(report))
    assert [each.text for each in report.select("h3")][1:3] == ["Effect of pressure", "Effect of age"]


def test_highlighting_in_callaway_s_table_is_a_paired_difference(published, tmp_path):
    data = published / "callaway_2023_highlighting"
    study = first_of(cuesearch.load(data), 7)
    report = report_of(study, tmp_path, within="nudge")
    rows = pd.read_csv(data / "trials.csv").fillna({"searched": ""})
    rows = rows[rows["participant"].isin([int(person.id) for person in study.included])]
    rows["opened"] = [
        cells.count(cue) for cells, cue in zip(rows["searched"], rows["target_cue"], strict=True)
    ]
    means = rows.pivot_table("opened", "participant", "nudge")
    interval = stats.ttest_rel(means["highlight"], means["control"]).confidence_interval()
    (row,) = [row for row in table(report, "what people did") if row[1] == "openings_target_cue"]
    assert numbers_in(row[4]) == pytest.approx([np.mean(interval), *interval], abs=0.006)
    assert "the cue that “target_cue” names" in " ".join(findings(report))
    # Five options, weights by trial and no right answer.
    assert {"trials", "payne-index", "bayes-factors-wadd"} <= set(figures(report))
    assert "needs two options" in left_out(report)
    assert table(report, "The cues as")[0][1::2] == ["–", "by trial"]
    assert "with 5 options and 3 cues" in report.text
    assert not re.search(r"\bnan\b|None\b(?! of these)", report.body.text)


@pytest.fixture
def crossed(tmp_path):
    """A table whose times are known: 1 s more for `load` high, and 2 s more again for the old."""
    (tmp_path / "cues.csv").write_text("cue,validity,discrimination\nx,0.9,0.2\ny,0.7,0.5\n")
    rng, cells = np.random.default_rng(0), {"a_x": 1, "b_x": 0, "a_y": 0, "b_y": 1, "choice": "A"}
    rows = [
        {"participant": person, "load": load, **cells}
        | {"response_seconds": 3 + (load == "high") * (1 + 2 * (person < 3)) + rng.normal(0, 0.01)}
        for person in range(9)
        for load in ("low", "high")
    ]
    orders.counterbalanced(rows).to_csv(tmp_path / "trials.csv", index=False)
    people = {"participant": range(9), "<i>band": ["old"] * 3 + ["<b>young"] * 6, "site": "here"}
    pd.DataFrame(people).to_csv(tmp_path / "people.txt", index=False)
    return tmp_path


def test_an_effect_that_depends_on_another_says_so_and_its_means_weigh_cells_alike(crossed):
    options = {"formula": "`<i>band` * load", "participants": crossed / "people.txt"}
    report = report_of(crossed / "trials.csv", crossed, **options)
    _, load, both = findings(report)
    assert (
        "higher when load was “high” than when it was “low”: 5.00 s against 3.00 s (difference 2.00 s" in load
    )
    assert load.endswith("That is an average over <i>band, on which it depends.")
    assert both.startswith("The effect of <i>band on the time to choose depended on load (interaction 2.0")
    assert not report.select("i, .finding b")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"between": "site"}, "'site' has only one level"),
        ({"within": "laod"}, "Did you mean 'load'"),
        ({"within": "load", "model": "ttb+wad"}, "Did you mean 'wadd'"),
    ],
)
def test_a_question_that_the_data_cannot_answer_is_refused_and_nothing_is_written(crossed, options, message):
    with pytest.raises(CuesearchError, match=message):
        report_of(crossed / "trials.csv", crossed, participants=crossed / "people.txt", **options)
    assert not (crossed / "report.html").exists()


def test_the_design_says_what_the_levels_were_and_why_people_were_excluded(tmp_path):
    for number, cell in enumerate(load_protocol("cue-costs") * 2):
        rules = Exclusion(min_trials=81 if number == 0 else None)
        protocol = replace(cell, exclude=rules)
        write_log(tmp_path, simulated_lines(trials=None, participant=f"p{number}", protocol=protocol)[1])
    study = cuesearch.load(tmp_path)
    words = next(design_section(study, plan_analyses(study, ReportRequest())[0]))
    assert "We excluded 1 participant who finished fewer than 81 trials." in words
    assert "Level “high-cost” had 1 participant and level “low-cost” had 2." in words
    assert "each opening cost 3 points. In condition “low-cost”, each opening cost 0.5 points." in words


def test_with_dropouts_a_sentence_has_the_means_of_those_in_its_difference(
    tmp_path,
):
    rows = [
        (f"p{person}", half, 3 + (half == "late") * (1 + person / 10) + 20 * (person == 5), int(person > 0))
        for person in range(6)
        for half in ["early", "late"][: 1 if person == 5 else 2] * 3
    ]
    trials = pd.DataFrame(rows, columns=["participant", "half", "response_seconds", "has_clicks"])
    trials = trials.assign(
        a_x=1, a_y=0, b_x=0, b_y=1, choice="A", searched=np.where(trials.has_clicks, "x", "")
    )
    trials.to_csv(tmp_path / "trials.csv", index=False)
    (tmp_path / "cues.csv").write_text("cue,validity\nx,.9\ny,.7\n")
    report = report_of(tmp_path, tmp_path, within="half")
    (words,) = (each for each in findings(report) if each.startswith("The time to choose"))
    assert "4.20 s against 3.00 s in the 5 participants with both (difference 1.20 s" in words


def test_a_study_keeps_its_effects_beside_another_in_the_same_folder(tmp_path):
    (logs := tmp_path / "logs").mkdir()
    [cities] = shortened(load_protocol("german-cities"), 4)
    save(logs, replace(cities, name="other"), "x", "ttb")
    for number, (condition, strategy) in enumerate([("1.1", "ttb"), ("1.10", "wadd")] * 3):
        save(logs, replace(cities, condition=condition), f"p{number}", strategy)
    write_dataset(cuesearch.load(logs), tmp_path / "export")
    assert cuesearch.load(tmp_path / "export").groups().keys() == cuesearch.load(logs).groups().keys()
    report = report_of(logs, tmp_path)
    assert "Effects of the design" not in left_out(report)
    assert any(
        "cues opened" in each and "condition “1.10” than in condition “1.1”" in each
        for each in findings(report)
    )


def test_an_average_over_unequal_groups_says_how_they_count_and_that_they_differ(tmp_path):
    rows = []
    for person, number in np.ndindex(12, 8):
        is_old, is_high = person < 3, number % 2
        seconds = 10 + is_high * (6 if is_old else -1) + (7 * person + 3 * number) % 5 / 10
        rows.append((person, "old" if is_old else "young", ["low", "high"][is_high], seconds))
    trials = pd.DataFrame(rows, columns=["participant", "age", "pressure", "response_seconds"])
    trials.assign(a_x=1, a_y=0, b_x=0, b_y=1, choice="A").to_csv(tmp_path / "trials.csv", index=False)
    (tmp_path / "cues.csv").write_text("cue,validity\nx,.9\ny,.7\n")
    report = report_of(tmp_path, tmp_path, within="pressure", between="age")
    [words] = [each for each in findings(report) if "higher when pressure" in each]
    assert "The levels of age count alike, however many people each has." in words
    assert "an average over age, on which it depends" in words


def test_each_protocol_has_its_own_description_and_pilots_have_none(tmp_path):
    rows = []
    for protocol, kind, stopping, people in [
        ("a", "pilot", "free", 2),
        ("b", "real", "free", 6),
        ("c", "real", "forced", 4),
    ]:
        for person, number in np.ndindex(people, 4):
            level = "uv"[(number if protocol == "c" else person) % 2]
            rows.append((f"{protocol}{person}", protocol, kind, stopping, level))
    trials = pd.DataFrame(rows, columns=["participant", "protocol", "kind", "stopping", "g"])
    trials.assign(a_x=1, a_y=0, b_x=0, b_y=1, choice="A", searched="x").to_csv(
        tmp_path / "trials.csv", index=False
    )
    (tmp_path / "cues.csv").write_text("cue,validity\nx,.9\ny,.7\n")
    study = cuesearch.load(tmp_path)
    asked, _ = plan_analyses(study, ReportRequest(EffectsQuestion(between=("g",))))
    assert next(design_section(study, asked)).endswith(
        "In the protocol “b”, with 6 participants: The factor g (“u”, “v”) varied between participants. "
        "Level “u” had 3 participants and level “v” had 3. In the protocol “c”, with 4 participants: The "
        "factor g (“u”, “v”) varied within participants, with 2 trials at each level."
    )


def test_a_named_question_has_its_designs_built_once(counterbalanced, monkeypatch):
    built = []
    resolve_terms = study_designs.resolve_terms

    def counting_resolve_terms(question, people):
        built.append(question)
        return resolve_terms(question, people)

    monkeypatch.setattr(study_designs, "resolve_terms", counting_resolve_terms)
    request = ReportRequest(EffectsQuestion(within=("pressure",)))
    [plan], _ = plan_analyses(counterbalanced, request)
    assert built == [request.question]
    assert list(plan.designs) == ["all (simulated)"]
