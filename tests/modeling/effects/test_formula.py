"""A formula stands for the terms that it does in R, or is refused with the way to write what was meant."""

import pytest
from formulaic.parser import DefaultFormulaParser

import cuesearch
from cuesearch_modeling.effects.formula_parser import parse_formula
from cuesearch_modeling.effects.question import EffectsQuestion, resolve_terms
from cuesearch_modeling.effects.terms import term_name
from cuesearch_shared.errors import CuesearchError


@pytest.mark.parametrize(
    "text",
    [
        "a",
        "1 + a + a",
        "~ b:a + a:b",
        "a * b + c",
        "player.age * trust.v1",
        "a * (b + c)",
        "(a + b):(c + d)",
        "a * b * c - c:b:a",
        "(a + b + c)^2",
        "(a + b + c + d)**3 - a:b:c",
        "`odd|name^2` * `a-b`",
    ],
)
def test_the_terms_are_those_that_formulaic_expands(text):
    theirs = [term for term in DefaultFormulaParser().get_terms(text).root if term != "1"]
    expected = sorted(sorted(factor.expr for factor in term.factors) for term in theirs)
    assert sorted(map(sorted, parse_formula(text).terms)) == expected


@pytest.mark.parametrize(
    "text",
    [
        "age + age^2",
        "age + (age)**2",
        "arm * age^2",
        "(arm:age)^2",
        "age + age:age",
        "arm * age * Age",
        "age:C(age)",
        "age + I(age^2)",
        "poly(age, 2)",
        "2 * age",
        "after - before",
        "-age + arm",
        "income / household",
        "pupil %in% school",
    ],
)
def test_arithmetic_is_refused_with_the_way_to_do_it(text):
    with pytest.raises(CuesearchError, match="add a column that holds it"):
        parse_formula(text)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("C(arm, Treatment('placebo'))", "--between arm=placebo"),
        ("a * b * c * d * C(arm,Treatment(reference='placebo'))", "--between arm=placebo"),
        ('relevel(factor(arm), ref = "no drug")', '--between "arm=no drug"'),
        ("C(arm, Sum)", "--between arm=LEVEL"),
        ("arm=placebo + age", "--between NAME=LEVEL"),
        ("0 + arm", "cannot drop the intercept"),
        ("arm - 1", "cannot drop the intercept"),
        ("(a + b)^9", "only the powers"),
        ("arm + .", "cannot be read"),
        (" ", "is empty"),
    ],
)
def test_other_refusals_say_what_to_write(text, message):
    with pytest.raises(CuesearchError, match=message):
        parse_formula(text)


@pytest.fixture
def people(tmp_path):
    (tmp_path / "cues.csv").write_text("cue,validity\nx,.9\ny,.7\n")
    rows = [f"p{age},{arm},{age},1,0,0,1,A,A" for age, arm in enumerate(["drug", "placebo"] * 2, 20)]
    header = "participant,arm,age,a_x,a_y,b_x,b_y,choice,correct"
    (tmp_path / "trials.csv").write_text("\n".join([header, *rows]))
    return cuesearch.load(tmp_path).participants


@pytest.mark.parametrize("level", ["drug", "placebo"])
def test_a_reference_level_beside_the_formula_holds_in_it(people, level):
    terms, _ = resolve_terms(
        EffectsQuestion(between=(f"arm={level}",), formula="beta ~ C(arm) * age"), people
    )
    assert {each.reference for term in terms for each in term if each.levels} == {level}
    assert {term_name(term) for term in terms} == {"arm", "age", "arm:age"}


@pytest.mark.parametrize("outcome", ["accuracy", "age", "used_guessing"])
def test_a_formula_for_a_measure_is_sent_to_the_command_that_has_measures(people, outcome):
    with pytest.raises(CuesearchError, match="cuesearch measures --measure"):
        resolve_terms(EffectsQuestion(formula=f"{outcome} ~ arm"), people)
