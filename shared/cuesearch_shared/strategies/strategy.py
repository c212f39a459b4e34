"""A strategy, and what it chooses on a board whose search nobody saw."""

import re
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from cuesearch_shared.cues import Array
from cuesearch_shared.errors import CuesearchError
from cuesearch_shared.strategies.choose import BY_A_COIN, BY_FIRST_CUE
from cuesearch_shared.strategies.functions import Function, as_choice, as_search, as_stop
from cuesearch_shared.strategies.rule import Choice, Rule, Rules, Search, Stop, each_of, plain, priors_of
from cuesearch_shared.strategies.scans import BY_CUE, Scan
from cuesearch_shared.strategies.search import BY_HABIT, BY_SCREEN, BY_VALIDITY, Order
from cuesearch_shared.strategies.stop import AT_FIRST_DIFFERENCE, NEVER
from cuesearch_shared.strategies.view import View
from cuesearch_shared.table import column_key

# A search is followed into every order that is at least this probable, and beyond that into one of them.
_LEAST_BRANCH = 1 / 121
_VALUES_AT_ONCE = 2000
_KINDS = {"search": Search, "stop": Stop, "choose": Choice}


@dataclass(frozen=True, eq=False)
class Strategy:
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
    search: Rule | Function = BY_VALIDITY
    stop: Rules | Function = NEVER
    choose: Rules | Function = BY_A_COIN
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
        for part, given in (("search", self.search), ("stop", self.stop), ("choose", self.choose)):
            rules = given if isinstance(given, dict) and part != "search" else [given]
            if not callable(given) and not (rules and all(isinstance(r, _KINDS[part]) for r in rules)):
                raise CuesearchError(f"`{part}` of {self.name} must be a function, or a rule of that kind.")
        object.__setattr__(self, "label", self.label or self.name)

    @cached_property
    def search_rule(self) -> Rule:
        return as_search(self.name, self.search) if callable(self.search) else self.search

    @cached_property
    def stop_rules(self) -> dict[Rule, float]:
        return each_of(as_stop(self.name, self.stop) if callable(self.stop) else self.stop)

    @cached_property
    def choice_rules(self) -> dict[Rule, float]:
        return each_of(as_choice(self.name, self.choose) if callable(self.choose) else self.choose)

    @property
    def one_reason(self) -> bool:
        """It needs no cue past the first that discriminates, so forced stopping allows it."""
        return AT_FIRST_DIFFERENCE in self.stop_rules

    @property
    def opens_everything(self) -> bool:
        return plain(self.stop_rules) is NEVER

    @property
    def stands_alone(self) -> bool:
        """Its plain setting can be run on items that have no screen and no person yet."""
        return not self.needs_clicks and self.search_rule not in (BY_HABIT, BY_SCREEN)

    def choices(self, view: View) -> tuple[Array, Array]:
        """Run on whole boards: its choices, shape (setting, board, option), and the settings' prior."""
        search, stop, choose = self.search_rule, plain(self.stop_rules), plain(self.choice_rules)
        if (stop is NEVER and search is BY_VALIDITY) or choose is BY_A_COIN or self.needs_cells:
            # These choose on the whole board as they would have where their search ends.
            view = view.in_cells() if self.needs_cells else view
            priors = priors_of(self.choice_rules, view)
            choices = np.concatenate([rule.apply(view) for rule in priors])
            prior = np.concatenate(list(priors.values()))
            if not self.needs_cells:
                return choices, prior
            from_the_right = choose.apply(replace(view, clicks=view.clicks[:, ::-1]))
            return np.concatenate([choices, from_the_right]), np.tile(prior, 2) / 2
        step = max(_VALUES_AT_ONCE // view.boards[:1].size, 1)
        parts = [view.at(slice(at, at + step)) for at in range(0, len(view.boards), step)]
        if stop is AT_FIRST_DIFFERENCE and choose is BY_FIRST_CUE and isinstance(search, Order):
            # Cues that do not differ change nothing, so there is no need to go through them.
            by_order = np.hstack([part.survivors(search.pick) for part in parts])
            return np.tensordot(search.draws(view), by_order, 1), search.settings(view)
        return np.hstack([walk(search, stop, choose, part) for part in parts]), stop.settings(view)


def tidy_name(name: str) -> str:
    """A strategy's or a model's name whatever the letter case and spacing in which it was typed."""
    return "+".join(column_key(part).replace("_", "-") for part in name.split("+"))


def column_of(label: str) -> str:
    """A label as it is spelt in the name of a column."""
    return re.sub(r"\W+", "_", label.lower())


def walk(search: Rule, stop: Rule, choose: Rule, whole: View) -> Array:
    """Open cue after cue, down every path that the search may take. Shape (stop setting, board, option)."""
    cues, settings = whole.cues, len(stop.settings(whole))
    chosen = np.zeros((len(whole.boards), settings, whole.boards.shape[1]))
    draws = search.draws(whole)[0] if isinstance(search, Order) else np.ones(1)
    order, board = (np.ravel(each) for each in np.meshgrid(np.flatnonzero(draws), range(len(whole.boards))))
    view, path, going = whole.along([]).at(board), draws[order], np.ones((settings, len(board)))
    ranked = np.array(cues.by_validity)
    for depth in range(len(cues) + 1):
        stops = stop.apply(view) if depth < len(cues) else np.ones(1)
        np.add.at(chosen, board, (path * going * stops).T[:, :, None] * choose.apply(view)[0][:, None])
        going = going * (1 - stops)
        if not going.any():
            break
        onward = search.apply(view)[order, np.arange(len(order))][:, ranked] * going.any(axis=0)[:, None]
        # A path that is too improbable to branch goes one way, drawn by a number that its clicks determine.
        thin = (path < _LEAST_BRANCH * (onward > 0).sum(axis=1))[:, None]
        lot = (np.sqrt(view.clicks[:, 0, ranked] + 2) @ np.arange(1, len(cues) + 1) ** 2.5 % 1)[:, None]
        onward = np.where(thin, np.diff(onward.cumsum(axis=1) > lot, axis=1, prepend=False), onward)
        moment, place = np.nonzero(onward)
        clicks = view.clicks[moment]
        clicks[np.arange(len(moment)), 0, ranked[place]] = depth
        view = replace(view.at(moment), clicks=clicks)
        order, board, going = order[moment], board[moment], going[:, moment]
        path = path[moment] * onward[moment, place]
    return chosen.swapaxes(0, 1)
