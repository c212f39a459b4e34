"""The tables behind the effects."""

from types import SimpleNamespace

import pandas as pd

from cuesearch_modeling.report.sections.effect_tables import effect_tables_section


def analysis(model, parameter):
    row = {"condition": "all", "parameter": parameter, "term": "high", "minus": "low", "problem": None}
    row |= {"effect": 0.5, "effect_low": 0.1, "effect_high": 0.9, "probability_above_0": 0.99}
    effects = SimpleNamespace(effects=pd.DataFrame([row]), notes=[])
    return SimpleNamespace(plan=SimpleNamespace(model=model), effects=effects, measures={})


def test_protocols_with_different_models_each_have_a_table_under_their_models_name():
    tables = effect_tables_section([analysis("stop:mixed", "phi_a"), analysis("ttb+wadd", "share_ttb")], [])
    assert [(table.title, [row[1] for row in table.rows]) for table in tables] == [
        ("Effects on the rates of stop:mixed", ["phi_a"]),
        ("Effects on the rates of ttb+wadd", ["share_ttb"]),
    ]
