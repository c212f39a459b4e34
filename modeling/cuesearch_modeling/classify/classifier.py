"""One participant's classification. Live, in a replay and offline it is this same code."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from msgspec.structs import astuple, replace

from cuesearch_modeling.classify.evidence.from_choices import FromChoices
from cuesearch_modeling.classify.evidence.from_clicks import FromClicks
from cuesearch_modeling.classify.exact_models import Mixtures
from cuesearch_modeling.classify.filter.occupancy import Shares
from cuesearch_modeling.classify.summary.flags import flags_on, notes_on
from cuesearch_modeling.classify.summary.quality import ENOUGH_TRIALS, Quality
from cuesearch_modeling.classify.summary.verdict import answer_with_rest, verdict, with_switch
from cuesearch_modeling.data.participant import Participant, Task, Trial, decisions_of, decisions_on_cells
from cuesearch_shared.protocol.schema import Stopping
from cuesearch_shared.strategies.built_in import CONTRARIAN, GUESSING, LAST_CUE, with_own
from cuesearch_shared.strategies.rules.search import BY_VALIDITY, is_offered
from cuesearch_shared.strategies.strategy import Strategy
from cuesearch_shared.wire.classification import (
    DECISIVE,
    MIXTURE,
    NONE_OF_THESE,
    UNDECIDED,
    Answer,
    Classification,
    Surprise,
)

FOLLOWS, AT_RANDOM = "follows the cues", "at random"
_FEWEST_CHOICES = 5


class _Parts(NamedTuple):
    """What clicks tell of each part of a strategy."""

    search: Answer | None = None
    stopping: Answer | None = None
    choice: Answer | None = None


class Classifier:
    """`surprises` has one for each trial so far."""

    def __init__(self, task: Task) -> None:
        self.task = task
        strategies = list(with_own(task.own_strategies).values())
        possible = [each for each in strategies if _shows_in_choices(each, task)]
        self.choices = FromChoices(task.design, possible, is_main=not task.has_clicks)
        design = task.boards.in_cells if task.cells else task.design
        self.clicks = FromClicks(design, task.stopping, strategies) if task.has_clicks else None
        self._families = {each.label: each.family for each in strategies if each.family}
        self._words = {each.label: each.words for each in strategies}
        self._notes = (*(self.clicks.notes() if self.clicks else ()), *self.choices.notes)
        self._mixtures, self._quality = Mixtures(task), Quality(task)
        self._numbers: list[int] = []
        self.surprises: list[Surprise] = []
        self._gain_on_chance = 0.0

    @property
    def trials(self) -> int:
        return len(self._numbers)

    def observe(self, *trials: Trial) -> None:
        task = self.task
        for trial in trials:
            self._mixtures.observe(trial)
            self._quality.observe(trial)
            board = task.place_of(trial.item)
            by_chance = 0.0 if trial.choice is None else math.log(task.options)
            if self.clicks is None:
                surprise = self.choices.observe(board, trial.option)
            else:
                decisions = decisions_on_cells(task, trial) if task.cells else decisions_of(task, trial)
                self.choices.observe(board, trial.option, seen=decisions.view.at(slice(-1, None)))
                surprise = self.clicks.observe(decisions)
                by_chance += math.log(math.perm(decisions.view.boxes, len(decisions.clicks)))
                by_chance += math.log(2) * len(decisions.stop_points)
            self._gain_on_chance += by_chance - sum(filter(None, astuple(surprise)))
            self.surprises.append(surprise)
            self._numbers.append(trial.number)

    def classification(self) -> Classification:
        main = self.clicks or self.choices
        shares = self.choices.shares() if self.trials else _before_any_trial(self.choices)
        choices_only = steady = verdict(shares, self.trials)
        parts = _Parts()
        if self.clicks:
            shares, parts = self._by_clicks(self.clicks)
            steady = verdict(shares, self.trials)
        strategy, switch = with_switch(steady, main.switches, self._families, self._numbers)
        if switch and switch.probability >= DECISIVE and choices_only.verdict == MIXTURE:
            choices_only = replace(choices_only, verdict=UNDECIDED)  # a switch looks like a mixture
        now = dict(zip(shares.labels, shares.now.tolist(), strict=True))
        used = dict(zip(shares.labels, (shares.used / shares.used.sum()).tolist(), strict=True))
        is_unpredictable = self.trials >= 3 * ENOUGH_TRIALS and self._gain_on_chance < 0
        if is_unpredictable and used[GUESSING.label] < 0.1:
            strategy = replace(strategy, verdict=NONE_OF_THESE)
        result = Classification(
            trials=self.trials,
            from_clicks=self.clicks is not None,
            weights=self.task.cues.weighting.value,
            strategy=strategy,
            search=parts.search,
            stopping=parts.stopping,
            choice=parts.choice,
            choices_only=choices_only if self.clicks else strategy,
            estimates=self._mixtures.estimates(),
            log_evidence=self._mixtures.log_evidence(),
            switch=switch,
            guessing_log_bayes_factor=main.switches.log_bayes_factor(GUESSING.label),
            guessing_now=self.choices.guessing.probability,
            accuracy=self._quality.right.value,
            blind_share=self._quality.blind.value,
            flags=self._quality.flags(),
            notes=(),
            now=Answer.of(now) if self.trials else None,
            used=used if self.trials else {},
            surprise=self.surprises[-1] if self.trials else Surprise(),
            words=self._words.get(strategy.verdict, ""),
        )
        notes = (*notes_on(result, self.task, self.choices.like_the_sum), *self._notes)
        return replace(result, flags=result.flags | dict(flags_on(result)), notes=notes)

    def _by_clicks(self, clicks: FromClicks) -> tuple[Shares, _Parts]:
        if not self.trials:
            return _before_any_trial(clicks), _Parts()
        shares, searches, stops = clicks.usage.shares()
        guesses = min(float(shares.governs[shares.labels.index(GUESSING.label)]), 1.0)
        choice = Answer.of({FOLLOWS: 1 - guesses, AT_RANDOM: guesses})
        if self.choices.made < _FEWEST_CHOICES:  # the prior alone would say that they follow the cues
            choice = replace(choice, verdict=UNDECIDED)
        return shares, _Parts(
            search=answer_with_rest(searches, "mixed"),
            stopping=None if self.task.stopping is Stopping.FORCED else answer_with_rest(stops, "mixed"),
            choice=choice,
        )


def _shows_in_choices(strategy: Strategy, task: Task) -> bool:
    """Whether the task allows it, and choices alone could tell it."""
    on_rows = (task.has_clicks and not task.cells) or not task.design.scene.places_matter
    is_forced = task.stopping is Stopping.FORCED
    if strategy.needs_clicks or (strategy.needs_cells and on_rows) or (is_forced and not strategy.one_reason):
        return False
    if strategy is LAST_CUE:  # where nothing ranks the cues, that is an order like any other
        return is_offered(BY_VALIDITY, task.design)
    needs_no_order = strategy.opens_everything or strategy.needs_cells or strategy is CONTRARIAN
    return needs_no_order or is_offered(strategy.search_rule, task.design)


def _before_any_trial(follower: FromChoices | FromClicks) -> Shares:
    prior = follower.switches.start[:-1]
    return Shares(follower.labels, prior, prior, prior, np.ones(1))


def classify(participant: Participant) -> Classification:
    """After all of a participant's trials."""
    classifier = Classifier(participant.task)
    classifier.observe(*participant.trials)
    return classifier.classification()


def trial_by_trial(participant: Participant) -> Iterator[Classification]:
    """After each trial: the very numbers that the service gave, or would have given."""
    classifier = Classifier(participant.task)
    for trial in participant.trials:
        classifier.observe(trial)
        yield classifier.classification()
