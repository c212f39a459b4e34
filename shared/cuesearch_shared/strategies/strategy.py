"""A strategy: three rules, a name, and the words for it."""

import re
from dataclasses import dataclass
from functools import cached_property

from cuesearch_shared.errors import CuesearchError
from cuesearch_shared.strategies.pickling import PickledByName
from cuesearch_shared.strategies.rules.choose import BY_A_COIN
from cuesearch_shared.strategies.rules.rule import (
    ChoiceRule,
    Rule,
    SearchRule,
    StopRule,
    WeightedRules,
    default_rule,
    rule_priors,
)
from cuesearch_shared.strategies.rules.scans import BY_CUE, Scan
from cuesearch_shared.strategies.rules.search import BY_HABIT, BY_SCREEN, BY_VALIDITY
from cuesearch_shared.strategies.rules.stop import AT_FIRST_DIFFERENCE, NEVER
from cuesearch_shared.strategies.rules.user_functions import (
    RuleFunction,
    choice_rule_from,
    search_rule_from,
    stop_rule_from,
)
from cuesearch_shared.tables.table import column_key

_RULE_CLASSES = {"search": SearchRule, "stop": StopRule, "choose": ChoiceRule}


@dataclass(frozen=True, eq=False)
class Strategy(PickledByName):
    """Each of the three is a rule, several rules with their prior weights, or a researcher's function.

    Attributes:
        label, words: what a classification calls it, and what a participant may be told.
        prior: its weight among the strategies.
        family: names it in a switch to or from another family.
        flexible: a setting under which it chooses as an earlier strategy does counts as that strategy.
        needs_clicks: choices alone cannot tell it, so it is not offered there.
        needs_cells: it cannot be followed where a click opens a whole row.
        is_model: `fit` and `check` have it, since its choices depend on no setting of the person's own.
        scan: how it moves over a cell board.
    """

    name: str
    label: str = ""
    words: str = ""
    search: Rule | RuleFunction = BY_VALIDITY
    stop: WeightedRules | RuleFunction = NEVER
    choose: WeightedRules | RuleFunction = BY_A_COIN
    prior: float = 0.1
    colour: str = ""
    family: str = ""
    flexible: bool = False
    needs_clicks: bool = False
    needs_cells: bool = False
    is_model: bool = True
    scan: Scan = BY_CUE

    def __post_init__(self) -> None:
        if not all(isinstance(text, str) for text in (self.name, self.label, self.words, self.family)):
            raise CuesearchError("A strategy's name, label and words are text.")
        if not (isinstance(self.prior, int | float) and 1e-6 <= self.prior <= 1000):
            raise CuesearchError(f"The prior of {self.name} is a number from 0.000001 to 1000.")
        if not re.fullmatch("(#[0-9a-fA-F]{6})?", str(self.colour)):
            raise CuesearchError(f"The colour of {self.name} is written like #0072b2.")
        for part, kind in _RULE_CLASSES.items():
            given = getattr(self, part)
            rules = given if isinstance(given, dict) and kind is not SearchRule else [given]
            are_rules = rules and all(isinstance(rule, kind) for rule in rules)
            if not (are_rules or callable(given)):
                raise CuesearchError(f"`{part}` of {self.name} must be a function, or a rule of that kind.")
        object.__setattr__(self, "label", self.label or self.name)

    @cached_property
    def search_rule(self) -> Rule:
        return search_rule_from(self.name, self.search) if callable(self.search) else self.search

    @cached_property
    def stop_rules(self) -> dict[Rule, float]:
        return rule_priors(stop_rule_from(self.name, self.stop) if callable(self.stop) else self.stop)

    @cached_property
    def choice_rules(self) -> dict[Rule, float]:
        return rule_priors(choice_rule_from(self.name, self.choose) if callable(self.choose) else self.choose)

    @property
    def is_one_reason(self) -> bool:
        """It needs no cue past the first that discriminates, so forced stopping allows it."""
        return AT_FIRST_DIFFERENCE in self.stop_rules

    @property
    def opens_everything(self) -> bool:
        return default_rule(self.stop_rules) is NEVER

    @property
    def runs_on_items_alone(self) -> bool:
        """Its plain setting can be run on items that have no screen and no person yet."""
        return not self.needs_clicks and self.search_rule not in (BY_HABIT, BY_SCREEN)


def tidy_name(name: str) -> str:
    """A strategy's or a model's name whatever the letter case and spacing in which it was typed."""
    return "+".join(column_key(part).replace("_", "-") for part in name.split("+"))


def label_column_name(label: str) -> str:
    """A label as it is spelt in the name of a column."""
    return re.sub(r"\W+", "_", label.lower())
