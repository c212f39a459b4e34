"""One participant's classification. Live, in a replay and offline it is this same code."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from msgspec.structs import astuple, replace

from cuesearch_modeling.classify.evidence.from_choices import ChoiceEvidence
from cuesearch_modeling.classify.evidence.from_clicks import ClickEvidence
from cuesearch_modeling.classify.exact_models import ExactModels
from cuesearch_modeling.classify.filter.occupancy import LabelOccupancy
from cuesearch_modeling.classify.summary.flags import verdict_flags, verdict_notes
from cuesearch_modeling.classify.summary.quality import ENOUGH_TRIALS, QualityMonitor
from cuesearch_modeling.classify.summary.verdict import answer_with_rest, apply_switch, steady_verdict
from cuesearch_modeling.data.participant import Participant, Task, Trial, cell_decisions, cue_decisions
from cuesearch_shared.protocol.labels import DECISIVE, MIXTURE, NONE_OF_THESE, UNDECIDED
from cuesearch_shared.protocol.schema import Stopping
from cuesearch_shared.strategies.built_in import CONTRARIAN, GUESSING, LAST_CUE, strategies_by_name
from cuesearch_shared.strategies.rules.search import BY_VALIDITY, is_identifiable
from cuesearch_shared.strategies.strategy import Strategy
from cuesearch_shared.wire.classification import Classification, LabelPosterior, Surprise

FOLLOWS, AT_RANDOM = "follows the cues", "at random"
_MIN_CHOICES = 5


class _RuleAnswers(NamedTuple):
    """What clicks tell of each part of a strategy."""

    search: LabelPosterior | None = None
    stopping: LabelPosterior | None = None
    choice: LabelPosterior | None = None


class Classifier:
    """`surprises` has one for each trial so far."""

    def __init__(self, task: Task) -> None:
        self.task = task
        strategies = list(strategies_by_name(task.user_strategies).values())
        possible = [each for each in strategies if _shows_in_choices(each, task)]
        self.choices = ChoiceEvidence(task.open_boards, possible, is_main=not task.has_clicks)
        design = task.boards.as_cells if task.is_cell_board else task.open_boards
        self.clicks = ClickEvidence(design, task.stopping, strategies) if task.has_clicks else None
        self._families = {each.label: each.family for each in strategies if each.family}
        self._words = {each.label: each.words for each in strategies}
        self._notes = (*(self.clicks.notes() if self.clicks else ()), *self.choices.notes)
        self._exact_models, self._quality = ExactModels(task), QualityMonitor(task)
        self._trial_numbers: list[int] = []
        self.surprises: list[Surprise] = []
        self._gain_on_chance = 0.0

    @property
    def trials(self) -> int:
        return len(self._trial_numbers)

    def observe(self, *trials: Trial) -> None:
        task = self.task
        for trial in trials:
            self._exact_models.observe(trial)
            self._quality.observe(trial)
            board = task.item_index(trial.item)
            by_chance = 0.0 if trial.choice is None else math.log(task.n_options)
            if self.clicks is None:
                surprise = self.choices.observe(board, trial.choice_index)
            else:
                decisions = cell_decisions(task, trial) if task.is_cell_board else cue_decisions(task, trial)
                self.choices.observe(board, trial.choice_index, seen=decisions.states.select(slice(-1, None)))
                surprise = self.clicks.observe(decisions)
                by_chance += math.log(math.perm(decisions.states.n_boxes, len(decisions.clicks)))
                by_chance += math.log(2) * len(decisions.stop_points)
            self._gain_on_chance += by_chance - sum(filter(None, astuple(surprise)))
            self.surprises.append(surprise)
            self._trial_numbers.append(trial.number)

    def classification(self) -> Classification:
        main = self.clicks or self.choices
        shares = self.choices.label_occupancy() if self.trials else _prior_occupancy(self.choices)
        choices_only = steady = steady_verdict(shares, self.trials)
        parts = _RuleAnswers()
        if self.clicks:
            shares, parts = self._summarize_clicks(self.clicks)
            steady = steady_verdict(shares, self.trials)
        strategy, switch = apply_switch(steady, main.change_point, self._families, self._trial_numbers)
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
            estimates=self._exact_models.estimates(),
            log_evidence=self._exact_models.log_evidence(),
            switch=switch,
            guessing_log_bayes_factor=main.change_point.log_bayes_factor(GUESSING.label),
            guessing_now=self.choices.guessing.probability,
            accuracy=self._quality.right.value,
            blind_share=self._quality.blind.value,
            flags=self._quality.flags(),
            notes=(),
            now=LabelPosterior.from_masses(now) if self.trials else None,
            used=used if self.trials else {},
            surprise=self.surprises[-1] if self.trials else Surprise(),
            words=self._words.get(strategy.verdict, ""),
        )
        notes = (*verdict_notes(result, self.task, self.choices.same_as_weighted_sum), *self._notes)
        return replace(result, flags=result.flags | dict(verdict_flags(result)), notes=notes)

    def _summarize_clicks(self, clicks: ClickEvidence) -> tuple[LabelOccupancy, _RuleAnswers]:
        if not self.trials:
            return _prior_occupancy(clicks), _RuleAnswers()
        shares, searches, stops = clicks.occupancy.summary()
        guesses = min(float(shares.governs[shares.labels.index(GUESSING.label)]), 1.0)
        choice = LabelPosterior.from_masses({FOLLOWS: 1 - guesses, AT_RANDOM: guesses})
        if self.choices.n_choices < _MIN_CHOICES:  # the prior alone would say that they follow the cues
            choice = replace(choice, verdict=UNDECIDED)
        return shares, _RuleAnswers(
            search=answer_with_rest(searches, "mixed"),
            stopping=None if self.task.stopping is Stopping.FORCED else answer_with_rest(stops, "mixed"),
            choice=choice,
        )


def _shows_in_choices(strategy: Strategy, task: Task) -> bool:
    """Whether the task allows it, and choices alone could tell it."""
    on_rows = (task.has_clicks and not task.is_cell_board) or not task.open_boards.task_info.positions_matter
    is_forced = task.stopping is Stopping.FORCED
    if (
        strategy.needs_clicks
        or (strategy.needs_cells and on_rows)
        or (is_forced and not strategy.is_one_reason)
    ):
        return False
    if strategy is LAST_CUE:  # where nothing ranks the cues, that is an order like any other
        return is_identifiable(BY_VALIDITY, task.open_boards)
    needs_no_order = strategy.opens_everything or strategy.needs_cells or strategy is CONTRARIAN
    return needs_no_order or is_identifiable(strategy.search_rule, task.open_boards)


def _prior_occupancy(follower: ChoiceEvidence | ClickEvidence) -> LabelOccupancy:
    prior = follower.change_point.initial[:-1]
    return LabelOccupancy(follower.labels, prior, prior, prior, np.ones(1))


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
