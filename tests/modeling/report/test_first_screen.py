"""The report's answer: what it says of each kind of study, and that it fits on the first screen."""

import itertools
import re

import pandas as pd
import pytest

import cuesearch
from cuesearch_modeling.report.prose.strategy_names import strategy_meaning
from cuesearch_shared.loading.protocol_folder import load_protocol
from cuesearch_shared.protocol.schema import design_cell_protocols
from cuesearch_shared.strategies.built_in import STRATEGIES
from support.commands import invoke
from support.players.browser import chromium, watched_page
from support.reports import answer, before_the_details, left_out, report_of, save, shortened, table

CUES = "cue,validity,discrimination\nw,0.9,0.3\nx,0.8,0.7\ny,0.75,0.5\nz,0.7,0.6\n"
# Option A's values. B has the opposite ones, except where both have a 2.
ITEMS = [(1, 0, 0, 0), (0, 1, 1, 1), (2, 1, 0, 0), (2, 0, 1, 1), (1, 1, 0, 0), (0, 0, 1, 1)]


def trial(values, strategy):
    """The columns of a trial on which someone follows "ttb" or "wadd" without error."""
    signs = [0 if value == 2 else 2 * value - 1 for value in values]
    first = next(index for index, sign in enumerate(signs) if sign)
    lead = signs[first] if strategy == "ttb" else sum(map(float.__mul__, [0.9, 0.8, 0.75, 0.7], signs))
    columns = {f"a_{cue}": int(sign > 0) for cue, sign in zip("wxyz", signs, strict=True)}
    columns |= {f"b_{cue}": int(sign < 0) for cue, sign in zip("wxyz", signs, strict=True)}
    searched = "wxyz"[: first + 1] if strategy == "ttb" else "wxyz"
    return columns | {"searched": ";".join(searched), "choice": "A" if lead > 0 else "B"}


def study_of(folder, people, strategy_of, change=lambda trials: trials):
    """A table in which `strategy_of(person, load)` says how each person decides at each level of load."""
    rows = [
        {"participant": person, "load": load, "age": 20 + person, "site": "ab"[person % 2]}
        | trial(values, strategy_of(person, load))
        for person, load, values in itertools.product(range(people), ["low", "high"], ITEMS * 2)
    ]
    change(pd.DataFrame(rows)).rename_axis("trial").rename(lambda row: row + 1).to_csv(folder / "trials.csv")
    (folder / "cues.csv").write_text(CUES)
    return folder


def under_load(_, load):
    return "ttb" if load == "high" else "wadd"


def by_person(person, _):
    return "wadd" if person % 4 == 0 else "ttb"


def percentages(words):
    return [int(number) for number in re.findall(r"(\d+)%(?! interval)", words)]


def test_a_change_is_on_the_first_screen_in_plain_words_with_the_numbers_of_its_figure(program, tmp_path):
    report = report_of(study_of(tmp_path, 16, under_load), tmp_path, within="load")
    headline, paragraph = answer(report)
    assert headline == "People's strategies changed with load."
    assert re.match(
        r"They used take-the-best \(deciding on .*?\) on \d+% of trials when load was “high” and \d+% when "
        r"it was “low”",
        paragraph,
    )
    high, low, *of_the_weighted_sum = percentages(paragraph)
    assert low < 10 < 90 < high
    drawn = [int(node.text[:-1]) for node in report.select("#strategies-1 text") if node.text.endswith("%")]
    assert sorted(drawn) == sorted([0, 25, 50, 75, 100, high, low, *of_the_weighted_sum])
    levels = cuesearch.measures(tmp_path, within="load", measures="used_take_the_best").levels
    assert [round(100 * mean) for mean in levels["mean"]] == [low, high]
    [row] = [row for row in table(report, "strategies' shares") if row[1] == "take-the-best"]
    assert "{} to {} percentage points".format(*re.search(r"\[(.*), (.*)\]", row[4]).groups()) in paragraph
    assert not re.search(r"probit|phi_|used_|stop:|\bttb\b|\bwadd\b|load\[", before_the_details(report))

    with chromium(program("chromium")) as browser, watched_page(browser, (1280, 720)) as page:
        page.goto((tmp_path / "report.html").as_uri())
        text, figure = (page.locator(name).first.bounding_box() for name in (".pair .finding", "figure"))
    assert text["x"] + text["width"] < figure["x"]
    assert max(box["y"] + box["height"] for box in (text, figure)) < 720


def test_measures_ends_in_the_report_s_answer(tmp_path):
    report = report_of(study_of(tmp_path, 16, under_load), tmp_path, within="load")
    assert invoke("measures", tmp_path, "--within", "load").stdout.splitlines()[-1] == " ".join(
        answer(report)
    )


def conclusion(folder, *options):
    return invoke("measures", folder, "--measure", "used", *options).stdout.splitlines()[-1]


def test_without_a_change_it_says_how_large_a_one_is_still_possible(tmp_path):
    words = conclusion(study_of(tmp_path, 24, by_person), "--within", "load")
    assert words.startswith("No change of strategy with load was found. People used take-the-best (")
    used = ["used_take_the_best", "used_weighted_additive"]
    effects = cuesearch.measures(tmp_path, within="load", measures=used).effects
    assert (
        f"up to {100 * effects[['effect_low', 'effect_high']].abs().max(axis=None):.0f} percentage" in words
    )


def test_one_person_who_switches_makes_no_change(tmp_path):
    study_of(tmp_path, 12, lambda person, load: under_load(person, load) if person == 0 else "wadd")
    assert conclusion(tmp_path, "--within", "load").startswith(("No change", "These data cannot tell"))


def test_a_factor_may_vary_within_the_people_of_one_condition_and_between_those_of_another(tmp_path):
    def one_level_each_at_site_b(trials):
        is_own_level = (trials["participant"] // 2 % 2 == 0) == (trials["load"] == "high")
        return trials.assign(condition=trials["site"])[(trials["site"] == "a") | is_own_level]

    study_of(tmp_path, 32, under_load, one_level_each_at_site_b)
    tables = cuesearch.measures(tmp_path, within="load", measures="used_take_the_best")
    effects = tables.effects.set_index("group")
    assert effects.effect.to_dict() == pytest.approx({"a": 1, "b": 1}, abs=0.05)
    assert (effects.effect_low > 0.5).all()
    assert "b: Here 'load' varies only between people, so it is compared between them." in tables.notes
    headline, *_ = answer(report_of(tmp_path, tmp_path, within="load"))
    assert headline == "In the group “a”, people's strategies changed with load."


def test_the_largest_changes_come_first_with_the_rise_before_the_fall(tmp_path):
    study_of(tmp_path, 16, lambda person, load: {"high": "wadd", "low": "ttb"}[load])
    words = conclusion(tmp_path, "--within", "load")
    assert re.findall(r"They used .*?(weighted|take-the-best)", words) == ["weighted", "take-the-best"]


@pytest.mark.parametrize(("people", "reason"), [(1, "too few participants"), (2, "a change of any size")])
def test_few_people_cannot_tell_whatever_they_did(tmp_path, people, reason):
    words = conclusion(study_of(tmp_path, people, under_load), "--within", "load")
    assert words.startswith("These data cannot tell whether people's strategies changed with load.")
    assert reason in words


def test_an_interval_that_only_the_correction_keeps_from_being_a_change_is_quoted(tmp_path):
    study_of(tmp_path, 6, lambda person, load: under_load(person, load) if person else "ttb")
    words = conclusion(tmp_path, "--within", "load")
    [effect] = cuesearch.measures(tmp_path, within="load", measures="used_take_the_best").effects.itertuples()
    assert effect.effect_low > 0.02
    assert words.startswith("These data cannot tell")
    assert (
        "They may have used take-the-best more when load was “high” than when it was “low” (95% interval of "
        f"the difference: {100 * effect.effect_low:.0f} to {100 * effect.effect_high:.0f} percentage points)"
    ) in words
    assert re.search(r"points\), and \D+ less \(95% interval of the difference: −\d+ to −\d+ ", words)
    assert "any size" not in words


def test_where_only_the_slow_strategy_times_out_no_level_s_share_is_quoted(tmp_path):
    def lose_the_weighers(trials):
        is_lost = (trials["load"] == "high") & (trials["participant"] % 2 == 0)
        return trials.assign(choice=trials["choice"].mask(is_lost), timed_out=1 * is_lost).drop(
            columns="searched"
        )

    study_of(tmp_path, 16, lambda person, _: ["wadd", "ttb"][person % 2], lose_the_weighers)
    words = conclusion(tmp_path, "--within", "load")
    assert words.startswith("These data cannot tell")
    assert "25% timed out" in words
    assert "“high”" not in words


def test_an_interaction_has_its_four_shares_and_qualifies_the_main_effect(tmp_path):
    study_of(tmp_path, 20, lambda person, load: under_load(person, load) if person % 2 else "wadd")
    paragraphs = answer(report_of(tmp_path, tmp_path, formula="load * site"))
    assert "The effect of load depended on site." in paragraphs[2]
    assert "averages over site, on which the effect depends" in paragraphs[1]
    assert paragraphs[-1].startswith("When site was “b”, they used take-the-best on")
    assert [share > 50 for share in percentages(paragraphs[-1])[:4]] == [True, False, False, False]
    assert " ".join(paragraphs).count(strategy_meaning("take-the-best")) == 1


def test_a_covariate_is_no_cause_and_is_given_one_standard_deviation_either_side(tmp_path):
    words = conclusion(
        study_of(tmp_path, 21, lambda age, _: "ttb" if age > 10 else "wadd"), "--covariate", "age"
    )
    assert words.startswith("People's strategies differed with age. They used take-the-best")
    assert re.search(
        r"when age was 36\.2 and \d+% when it was 23\.8 .* each standard deviation of age", words
    )


def test_with_no_factor_it_says_what_people_used_and_how_many_kept_to_it(tmp_path):
    headline, shares, people = answer(report_of(study_of(tmp_path, 8, by_person), tmp_path))
    assert headline == "People mostly used take-the-best."
    assert percentages(shares) == pytest.approx([75, 25], abs=4)
    assert people == "Of the 8 participants, 6 kept to take-the-best and 2 kept to weighted additive."


def test_one_participant_has_the_shares_of_their_classification(tmp_path):
    headline, shares, _ = answer(
        report := report_of(study_of(tmp_path, 1, by_person), tmp_path, within="load")
    )
    assert "cannot tell whether people change strategy" in left_out(report)
    assert headline == "This participant mostly used weighted additive."
    assert percentages(shares)[0] == round(100 * cuesearch.classify(tmp_path)["used_weighted_additive"][0])


def test_differences_between_groups_run_from_the_same_reference_as_the_effects(tmp_path):
    def with_conditions(trials):
        return trials.assign(condition=trials["site"].map({"a": "low", "b": "high"}))

    study_of(tmp_path, 6, lambda person, _: ["wadd", "ttb"][person % 2], with_conditions)
    for reference, other, sign in [("low", "high", ""), ("high", "low", "−")]:
        report = report_of(tmp_path, tmp_path, between=f"condition={reference}")
        assert {row[2] for row in table(report, "strategies' shares")} == {
            f"condition: {other} − {reference}"
        }
        [row] = [row for row in table(report, "Differences between groups") if row[1] == "beta"]
        assert (row[2], row[3][: len(sign) + 2]) == (f"{other} − {reference}", f"{sign}0.")


def test_every_built_in_label_has_its_plain_words():
    unknown = strategy_meaning("a researcher's")
    assert [each.label for each in STRATEGIES.values() if strategy_meaning(each.label) == unknown] == []


def test_conditions_that_are_fitted_apart_and_also_compared_have_their_shares_from_one_fit(tmp_path):
    study_of(
        tmp_path,
        16,
        lambda person, _: ["wadd", "ttb"][person % 2],
        lambda trials: trials.assign(condition=trials["site"]),
    )
    headline, of_conditions, _, *of_load = answer(report_of(tmp_path, tmp_path, within="load"))
    assert headline == "People's strategies differed between the conditions."
    assert "in condition “b”" in of_conditions
    assert [(words[:2], percentages(words)) for words in of_load] == [("a:", []), ("b:", [])]


def test_only_a_factor_that_the_protocol_assigned_is_called_a_cause(tmp_path):
    for number, cell in enumerate(design_cell_protocols(shortened(load_protocol("time-pressure"), 12)) * 2):
        save(tmp_path, cell, f"p{number}", "ttb")
    assert "pressure changed how people decided" in conclusion(tmp_path)
    assert "strategies changed in the course of the session" in conclusion(tmp_path, "--within", "position")


def test_a_clear_fall_is_not_put_down_to_timeouts_and_the_possible_rise_is_quoted(tmp_path):
    def rushed(trials):
        """Under load, everyone's first trial times out, and one person opens nothing."""
        is_high = trials.load == "high"
        trials.loc[is_high & (trials.participant == 0), ["searched", "choice"]] = ["", "A"]
        trials["timed_out"] = (is_high & (trials.index % 12 == 0)).astype(int)
        trials.loc[trials.timed_out == 1, ["searched", "choice"]] = ""
        return trials

    study_of(tmp_path, 8, lambda person, load: "ttb" if person == 1 else under_load(person, load), rushed)
    report = report_of(tmp_path, tmp_path, within="load")
    words = " ".join(answer(report))
    assert words.startswith("People's strategies changed with load.")
    assert "They may have used take-the-best more when load was “high”" in words
    assert "any difference in that" not in words
    assert "could explain that" not in report.text
