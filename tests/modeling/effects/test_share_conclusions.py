"""Conclusions about strategy that the reference level, the order or a person's items must not decide."""

import itertools
import re

import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup
from scipy import stats

import cuesearch
from cuesearch_modeling.effects.on_measures.analysis import analyse_measures
from cuesearch_modeling.effects.question import EffectsQuestion
from cuesearch_modeling.effects.study_designs import build_designs
from cuesearch_modeling.groups.timeouts import MemberTimeouts
from cuesearch_modeling.report.prose.share_findings import Conclusion, find_shares
from cuesearch_shared.errors import CuesearchError
from support.commands import invoke

VALIDITIES = {"p": 0.85, "q": 0.76, "r": 0.7, "s": 0.64, "t": 0.58}
# A's values. B has the opposite ones, so the first cue discriminates, and more cues favour the other option.
CONFLICTS = [(1, 0, 0, 0, 1), (0, 1, 1, 0, 1), (1, 0, 0, 1, 0), (0, 0, 1, 1, 1)]


def trial(uses_best, a, b=None, **columns):
    b = b or [1 - value for value in a]
    difference = np.subtract(a, b)
    lead = difference[0] if uses_best else difference @ list(VALIDITIES.values())
    return {
        **{f"a_{cue}": value for cue, value in zip(VALIDITIES, a, strict=True)},
        **{f"b_{cue}": value for cue, value in zip(VALIDITIES, b, strict=True)},
        "choice": "A" if lead > 0 else "B",
        "searched": "p" if uses_best else ";".join(VALIDITIES),
        **columns,
    }


def mixed_trials(with_best, count=20, **columns):
    uses_best = np.random.default_rng(with_best).permutation(count) < with_best
    return [trial(uses, CONFLICTS[index % 4], **columns) for index, uses in enumerate(uses_best)]


def write(folder, rows):
    pd.DataFrame(rows).to_csv(folder / "trials.csv", index=False)
    pd.DataFrame(VALIDITIES.items(), columns=["cue", "validity"]).to_csv(folder / "cues.csv", index=False)


def numbered(rows):
    frame = pd.DataFrame(rows)
    return frame.assign(trial=frame.groupby("participant").cumcount() + 1)


def finding_on(folder, factor):
    question = EffectsQuestion(between=(factor,))
    [comparison] = analyse_measures(cuesearch.load(folder), question, ["used"]).by_group.values()
    [finding] = find_shares("", comparison.shares, comparison.shares.design.terms)
    return finding


def test_a_change_is_found_between_two_levels_on_either_side_of_the_reference(tmp_path):
    counts = {"control": np.arange(6, 15), "happy": np.arange(8, 17), "sad": np.arange(4, 13)}
    rows = [
        row
        for name, own in counts.items()
        for person, count in enumerate([*own, *own])
        for row in mixed_trials(count, participant=f"{name}{person}", condition=name)
    ]
    write(tmp_path, rows)
    finding = finding_on(tmp_path, "condition")
    happy, sad = (np.tile(counts[name], 2) / 20 for name in ("happy", "sad"))
    assert finding.conclusion is Conclusion.CHANGED
    expected = stats.ttest_ind(happy, sad).confidence_interval().high
    assert finding.largest_allowed_change == pytest.approx(expected, abs=0.02)


def test_weighers_whose_own_items_hide_their_weights_are_not_said_to_tally(tmp_path):
    ties = [((1, 0, 0, 0, 0), (0, 0, 0, 0, 1)), ((0, 1, 0, 1, 0), (1, 0, 1, 0, 0))]
    rows = []
    for person in range(12):
        columns = {"participant": f"s{person}", "condition": "xy"[person % 2]}
        rows += mixed_trials(0, **columns)
        if person >= 4:
            rows += [trial(False, a, b, **columns) for a, b in ties * 10]
    write(tmp_path, rows)
    assert "weighted additive" in finding_on(tmp_path, "condition").analysis.set_with("tallying")


@pytest.mark.parametrize("is_balanced", [False, True])
def test_a_change_between_levels_in_one_order_may_be_practice(tmp_path, is_balanced):
    rows = []
    for person in range(6):
        levels = [("low", 3), ("high", 17)][:: -1 if is_balanced and person % 2 else 1]
        for level, count in levels:
            rows += mixed_trials(count, participant=f"s{person}", pressure=level)
    write(tmp_path, numbered(rows))
    output = " ".join(
        invoke("measures", tmp_path, "--within", "pressure", "--measure", "used").output.split()
    )
    assert "strategies changed with pressure" in output
    assert ("practice or tiredness could have made this difference" in output) is not is_balanced


@pytest.mark.parametrize(("step", "lost"), [(1, 5), (2, 0)])
def test_trials_that_were_deleted_are_noticed_by_their_numbers(tmp_path, step, lost):
    rows = [
        {**row, "trial": step * number}
        for name in ("free", "deadline")
        for number, row in enumerate(mixed_trials(10, participant=name, condition=name), start=1)
        if name == "free" or not 2 <= number < 2 + lost
    ]
    write(tmp_path, rows)
    notes = [note for note in cuesearch.load(tmp_path).notes if "trials are missing" in note]
    assert ["25% in 'deadline'" in note for note in notes] == [True] * bool(lost)


def test_a_report_opens_with_opposite_changes_although_no_interaction_was_asked_for(tmp_path):
    counts = {("cheap", "low"): 3, ("cheap", "high"): 17, ("costly", "low"): 17, ("costly", "high"): 3}
    rows = [
        row
        for person in range(4)
        for (cost, pressure), count in counts.items()
        for row in mixed_trials(count, participant=f"{cost}{person}", condition=cost, pressure=pressure)
    ]
    write(tmp_path, rows)
    page = tmp_path / "report.html"
    invoke("report", tmp_path, "--within", "pressure", "--between", "condition", "--quick", "--out", page)
    text = page.read_text("utf-8")
    assert text.index("The effect of pressure depended on the condition") < text.index("On average over")


@pytest.mark.parametrize("has_own_items", [False, True])
def test_a_report_describes_the_levels_of_a_factor_between_people(tmp_path, has_own_items):
    rows = [
        trial(team == "old", a, participant=f"{team}{person}", team=team, age=person and 20 + person)
        for team, items in {"young": CONFLICTS, "old": CONFLICTS[: 4 - has_own_items]}.items()
        for person in [None, *range(1, 4)]
        for a in items * 6
    ]
    write(tmp_path, numbered(rows))
    page = tmp_path / "report.html"
    result = invoke("report", tmp_path, "--between", "team", "--covariate", "age", "--quick", "--out", page)
    assert "everybody is one group" not in " ".join(result.output.split())
    report = BeautifulSoup(page.read_text("utf-8"), "html.parser")
    assert ("different items: of the 3 in all, 2 occurred" in report.text) is has_own_items
    assert ("different items" in report.text) is has_own_items
    assert "Level “young” had 4 participants and level “old” had 4." in report.text
    assert "It was missing for 2 participants, whom we left out" in report.text
    counts = {row.find(["th", "td"]).text: list(row.stripped_strings)[1:] for row in report.select("tr")}
    assert (counts["team: old"], counts["team: young"]) == (["4", "0", "4"], ["0", "4", "4"])


def test_options_that_vary_within_a_session_are_refused_in_one_line(tmp_path):
    third_option = {f"c_{cue}": 0 for cue in VALIDITIES}
    write(tmp_path, mixed_trials(10, participant="s") + mixed_trials(10, participant="s", **third_option))
    with pytest.raises(CuesearchError, match=r"20 rows have fewer.*between people") as refusal:
        cuesearch.load(tmp_path)
    assert len(str(refusal.value).splitlines()) == 1


def write_with_deleted_trials(folder, *, is_within=False, is_interleaved=False):
    """Nobody changes, but under the deadline 8 of each person's 10 thorough trials are not in the table."""
    rows = []
    for person in range(12):
        levels = ["free", "deadline"][:: -1 if person % 2 else 1][: 1 + is_within]
        own = []
        for level in levels:
            uses_best = [False, *(np.random.default_rng(person).permutation(18) < 10), False]
            for index, uses in enumerate(uses_best):
                is_deleted = level == "deadline" and not uses and 0 < index < 19
                columns = {
                    "participant": person,
                    "limit": level,
                    "response_seconds": 5 - 3 * uses + person % 5 / 10,
                }
                own.append(None if is_deleted else trial(uses, CONFLICTS[index % 4], **columns))
        if is_interleaved:
            own = [row for pair in zip(own[:20], own[20:], strict=True) for row in pair]
        rows += [row | {"trial": number} for number, row in enumerate(own, start=1) if row]
    write(folder, rows)


@pytest.mark.parametrize(("is_within", "is_interleaved"), [(False, False), (True, False), (True, True)])
def test_no_effect_is_found_that_deleted_trials_could_have_made(tmp_path, is_within, is_interleaved):
    write_with_deleted_trials(tmp_path, is_within=is_within, is_interleaved=is_interleaved)
    question = {"within" if is_within else "between": "limit=free"}
    names = ["used_take_the_best", "response_seconds"]
    effects = cuesearch.measures(tmp_path, measures=names, **question).effects
    assert effects.loc[0, "p"] > 0.05
    assert (effects.loc[1:, "effect_high"] > 0).all()
    if not is_interleaved:  # 10 of 20 trials are known to be take-the-best, and 8 more may have been
        assert effects.loc[0, ["effect_least", "effect_most"]].tolist() == pytest.approx([0, 0.4], abs=0.03)
    ignoring = cuesearch.measures(tmp_path, measures="used_take_the_best", ignore_gaps=True, **question)
    assert ignoring.effects["effect_low"].item() > 0.1


def test_ranges_for_deleted_trials_are_not_put_down_to_timeouts(tmp_path):
    write_with_deleted_trials(tmp_path, is_within=True, is_interleaved=False)
    words = " ".join(invoke("measures", tmp_path, "--within", "limit", "--measure", "used").stdout.split())
    assert "Ranges cover what people might have done on the trials without a recorded choice." in words


def write_renumbered(folder, levels_by_person, length_by_level=None):
    """Everybody is thorough on half of the trials. Under the deadline, 5 to 9 of those 10 were deleted."""
    rows = []
    for person, levels in enumerate(levels_by_person):
        for level in levels:
            deleted = 5 + person % 5 if level == "deadline" else 0
            length = length_by_level[level] if length_by_level else 20 - deleted
            columns = {"participant": person, "limit": level}
            rows += mixed_trials(10, length, **columns)
    write(folder, numbered(rows))


@pytest.mark.parametrize("levels", [[["free"], ["deadline"]], [["free", "deadline"], ["deadline", "free"]]])
def test_no_effect_is_found_that_deleted_trials_could_have_made_in_a_renumbered_table(tmp_path, levels):
    def effect(**options):
        question = {"within" if len(levels[0]) > 1 else "between": "limit=free"}
        result = cuesearch.measures(tmp_path, measures="used_take_the_best", **question, **options)
        return result.effects.iloc[0], any("unequal numbers of trials" in note for note in result.notes)

    write_renumbered(tmp_path, levels * 10)
    assert effect(ignore_gaps=True)[0]["effect_low"] > 0.1
    row, has_note = effect()
    assert has_note
    assert row[["effect_least", "effect_most"]].tolist() == pytest.approx([0, 0.35], abs=0.03)

    write_renumbered(tmp_path, levels * 10, {"free": 20, "deadline": 12})  # as by design
    row, has_note = effect()
    assert not has_note
    assert row["effect_low"] > 0.1


def test_levels_that_were_drawn_at_random_lack_no_trials(tmp_path):
    rng = np.random.default_rng(0)
    rows = [
        row | {"load": rng.choice(["low", "high"])}
        for person in range(6)
        for row in mixed_trials(10, participant=person)
    ]
    write(tmp_path, numbered(rows))
    designs = build_designs(cuesearch.load(tmp_path), EffectsQuestion(within=("load",)))
    assert not designs.by_group["all"].has_gaps


def test_the_conclusion_says_how_to_declare_gaps_harmless(tmp_path):
    write_with_deleted_trials(tmp_path)
    command = ["measures", tmp_path, "--between", "limit", "--measure", "used"]
    words = " ".join(invoke(*command).stdout.split())
    assert "These data cannot tell whether people's strategies differed" in words
    assert "add --ignore-gaps" in words
    assert "People's strategies differed" in " ".join(invoke(*command, "--ignore-gaps").stdout.split())


def test_training_and_trials_outside_the_range_are_not_missing(tmp_path):
    rows = [
        row | {"trial": number, "training_trial": int(person == "a" and number == 12)}
        for person in "ab"
        for number, row in enumerate(mixed_trials(10, participant=person), start=1)
        if person == "b" or number not in (4, 5)
    ]
    write(tmp_path, rows)
    for selected, expected in ((None, {4, 5}), ("6-", set()), ("5-15", {5})):
        person, _ = cuesearch.load(tmp_path, trials=selected).participants
        assert {number for one in person.trials for number in one.gaps} == expected


def test_a_model_s_share_is_bounded_for_missing_trials():
    timeouts = MemberTimeouts([None, None], [[], []], {}, missing_shares=[0.4, 0])
    bounds = timeouts.bounds("phi_a", np.array([10 / 12]), member_weights=np.array([1, 0]))
    assert np.ravel(bounds) == pytest.approx([10 / 20, 18 / 20])


@pytest.mark.parametrize(("factor", "is_balanced"), [("load", False), ("load", True), ("block", False)])
def test_levels_in_one_order_confound_a_measure_with_practice(tmp_path, factor, is_balanced):
    rows = []
    for person in range(8):
        for level, count in [("low", 3), ("high", 15)][:: -1 if is_balanced and person % 2 else 1]:
            rows += mixed_trials(
                count + person % 3, participant=person, arm="xy"[person // 4], **{factor: level}
            )
    write(tmp_path, numbered(rows))
    is_confounded = factor == "load" and not is_balanced
    effects = cuesearch.measures(tmp_path, within=factor, between="arm", measures="n_searched").effects
    assert list(effects["confounded_with"].fillna("")) == ["the amount of practice" * is_confounded, "", ""]
    words = " ".join(
        invoke("measures", tmp_path, "--within", factor, "--measure", "n_searched").stdout.split()
    )
    assert ("differ in the amount of practice" in words) is is_confounded
    assert ("cues opened was lower" in words) is not is_confounded


def test_rows_that_are_sorted_by_level_do_not_give_the_order(tmp_path):
    rows = [
        row
        for person in range(6)
        for level, count in [("low", 3), ("high", 15)]
        for row in mixed_trials(count + person % 3, participant=person, load=level)
    ]
    table, export = tmp_path / "table", tmp_path / "export"
    table.mkdir()
    write(table, rows)
    invoke("export", table, "--out", export)
    for data in (table, export):
        options = ["--within", "load", "--measure", "used", "--measure", "n_searched"]
        words = " ".join(invoke("measures", data, *options).output.split())
        assert words.count("the order in which people had the levels of load is not known") == 2
        assert "cues opened was lower" in words
        assert not re.search("confounded|same order", words)


def test_a_conclusion_is_the_same_whichever_level_is_the_reference(tmp_path):
    rows = [
        row
        for name, fewest in {"control": 6, "happy": 8, "sad": 4}.items()
        for person in range(27)
        for row in mixed_trials(fewest + person % 9, participant=f"{name}{person}", condition=name)
    ]
    write(tmp_path, rows)
    for reference in ("control", "sad"):
        options = ["--between", f"condition={reference}", "--measure", "used", "--measure", "n_searched"]
        words = " ".join(invoke("measures", tmp_path, *options).stdout.split())
        assert "People's strategies differed between the conditions." in words
        assert re.search(r"(59|60)% of trials in condition “happy”|(59|60)% in condition “happy”", words)
        assert re.search(r"the number of cues opened was (higher|lower)", words)


def test_set_size_within_people_is_refused_once_with_a_remedy_that_works(tmp_path):
    third_option = {f"c_{cue}": 0 for cue in VALIDITIES}
    rows = []
    for person in "pqr":
        pairs = zip(
            mixed_trials(10, participant=person),
            mixed_trials(10, participant=person, **third_option),
            strict=True,
        )
        rows += [row | {"trial": number} for number, row in enumerate(itertools.chain(*pairs), start=1)]
    write(tmp_path, rows)
    with pytest.raises(
        CuesearchError, match=r"3 of 3 people.*a table for each number.*--ignore-gaps"
    ) as refusal:
        cuesearch.load(tmp_path)
    assert len(str(refusal.value).splitlines()) == 1
    for part in (rows[::2], rows[1::2]):
        write(tmp_path, part)
        study = cuesearch.load(tmp_path, ignore_gaps=True)
        assert [len(person.trials) for person in study.included] == [20, 20, 20]
        assert not any("missing" in note for note in study.notes)
