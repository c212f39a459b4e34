"""Classifying one participant. The service, a replay and an offline analysis all run this same code."""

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
from cuesearch_modeling.classify.summary.verdict import apply_switch, posterior_with_remainder, steady_verdict
from cuesearch_modeling.data.participant import Participant, Task, Trial, cell_decisions, cue_decisions
from cuesearch_shared.protocol.labels import DECISIVE, MIXTURE, NONE_OF_THESE, UNDECIDED
from cuesearch_shared.protocol.schema import Stopping
from cuesearch_shared.strategies.built_in import CONTRARIAN, GUESSING, LAST_CUE, strategies_by_name
from cuesearch_shared.strategies.rules.search import BY_VALIDITY, is_identifiable
from cuesearch_shared.strategies.strategy import Strategy
from cuesearch_shared.wire.classification import Classification, LabelPosterior, Surprise

FOLLOWS, AT_RANDOM = "follows the cues", "at random"  # the answers to how a person chooses
_MIN_CHOICES = 5  # with fewer, the prior alone would say that they follow the cues


class _RuleAnswers(NamedTuple):
    """What the clicks show about each of a strategy's three rules."""

    search: LabelPosterior | None = None
    stopping: LabelPosterior | None = None
    choice: LabelPosterior | None = None


class Classifier:
    """Classifies one participant, trial by trial.

    Call `observe` with each finished trial, and `classification` for the result so far.

    Attributes:
        choices: the evidence from the choices alone.
        clicks: the evidence from the clicks and the choices together, or None if the task has no clicks.
        surprises: one for each trial so far.
    """

    def __init__(self, task: Task) -> None:
        self.task = task
        strategies = list(strategies_by_name(task.user_strategies).values())
        shown_by_choices = [strategy for strategy in strategies if _shows_in_choices(strategy, task)]
        self.choices = ChoiceEvidence(task.open_boards, shown_by_choices, is_main=not task.has_clicks)
        boards = task.boards.as_cells if task.is_cell_board else task.open_boards
        self.clicks = ClickEvidence(boards, task.stopping, strategies) if task.has_clicks else None
        self.surprises: list[Surprise] = []
        self._families = {strategy.label: strategy.family for strategy in strategies if strategy.family}
        self._words = {strategy.label: strategy.words for strategy in strategies}
        click_notes = self.clicks.notes() if self.clicks else ()
        self._notes = (*click_notes, *self.choices.notes)
        self._exact_models = ExactModels(task)
        self._quality = QualityMonitor(task)
        self._trial_numbers: list[int] = []
        self._gain_on_chance = 0.0  # how much better than chance the trials were predicted, in nats

    @property
    def trials(self) -> int:
        """The number of trials so far."""
        return len(self._trial_numbers)

    def observe(self, *trials: Trial) -> None:
        """Take in finished trials, in the order in which they were done."""
        task = self.task
        for trial in trials:
            self._exact_models.observe(trial)
            self._quality.observe(trial)
            board = task.item_index(trial.item)
            chance_surprise = 0.0 if trial.choice is None else math.log(task.n_options)
            if self.clicks is None:
                surprise = self.choices.observe(board, trial.choice_index)
            else:
                decisions = cell_decisions(task, trial) if task.is_cell_board else cue_decisions(task, trial)
                self.choices.observe(board, trial.choice_index, seen=decisions.states.select(slice(-1, None)))
                surprise = self.clicks.observe(decisions)
                chance_surprise += math.log(math.perm(decisions.states.n_boxes, len(decisions.clicks)))
                chance_surprise += math.log(2) * len(decisions.stop_points)
            total_surprise = sum(part for part in astuple(surprise) if part is not None)
            self._gain_on_chance += chance_surprise - total_surprise
            self.surprises.append(surprise)
            self._trial_numbers.append(trial.number)

    def classification(self) -> Classification:
        """Return the classification after the trials so far."""
        main_evidence = self.clicks or self.choices
        occupancy = self.choices.label_occupancy() if self.trials else _prior_occupancy(self.choices)
        choices_only = steady = steady_verdict(occupancy, self.trials)
        by_rule = _RuleAnswers()
        if self.clicks:
            occupancy, by_rule = self._summarize_clicks(self.clicks)
            steady = steady_verdict(occupancy, self.trials)
        strategy, switch = apply_switch(
            steady, main_evidence.change_point, self._families, self._trial_numbers
        )
        if switch and switch.probability >= DECISIVE and choices_only.verdict == MIXTURE:
            choices_only = replace(choices_only, verdict=UNDECIDED)  # a switch looks like a mixture
        now = dict(zip(occupancy.labels, occupancy.now.tolist(), strict=True))
        used = dict(zip(occupancy.labels, (occupancy.used / occupancy.used.sum()).tolist(), strict=True))
        # Someone who is predicted worse than by chance, and is not guessing, does something unforeseen.
        is_unpredictable = self.trials >= 3 * ENOUGH_TRIALS and self._gain_on_chance < 0
        if is_unpredictable and used[GUESSING.label] < 0.1:
            strategy = replace(strategy, verdict=NONE_OF_THESE)
        result = Classification(
            trials=self.trials,
            from_clicks=self.clicks is not None,
            weights=self.task.cues.weighting.value,
            strategy=strategy,
            search=by_rule.search,
            stopping=by_rule.stopping,
            choice=by_rule.choice,
            choices_only=choices_only if self.clicks else strategy,
            estimates=self._exact_models.estimates(),
            log_evidence=self._exact_models.log_evidence(),
            switch=switch,
            guessing_log_bayes_factor=main_evidence.change_point.log_bayes_factor(GUESSING.label),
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
        """Return the labels' occupancy by the clicks, and what the clicks show about each rule."""
        if not self.trials:
            return _prior_occupancy(clicks), _RuleAnswers()
        occupancy, searches, stops = clicks.occupancy.summary()
        guessing = min(float(occupancy.governs[occupancy.labels.index(GUESSING.label)]), 1.0)
        choice = LabelPosterior.from_masses({FOLLOWS: 1 - guessing, AT_RANDOM: guessing})
        if self.choices.n_choices < _MIN_CHOICES:
            choice = replace(choice, verdict=UNDECIDED)
        is_forced = self.task.stopping is Stopping.FORCED
        return occupancy, _RuleAnswers(
            search=posterior_with_remainder(searches, "mixed"),
            stopping=None if is_forced else posterior_with_remainder(stops, "mixed"),
            choice=choice,
        )


def _shows_in_choices(strategy: Strategy, task: Task) -> bool:
    """Return whether the task allows a strategy, and choices alone could identify it."""
    if strategy.needs_clicks:
        return False
    if task.stopping is Stopping.FORCED and not strategy.is_one_reason:
        return False
    if strategy.needs_cells:
        opens_rows = task.has_clicks and not task.is_cell_board
        return not opens_rows and task.open_boards.task_info.positions_matter
    if strategy is LAST_CUE:  # where nothing ranks the cues, that is an order like any other
        return is_identifiable(BY_VALIDITY, task.open_boards)
    needs_no_order = strategy.opens_everything or strategy is CONTRARIAN
    return needs_no_order or is_identifiable(strategy.search_rule, task.open_boards)


def _prior_occupancy(evidence: ChoiceEvidence | ClickEvidence) -> LabelOccupancy:
    """Return what stands in for the occupancy before the first trial: the labels' prior."""
    prior = evidence.change_point.initial[:-1]
    return LabelOccupancy(evidence.labels, now=prior, used=prior, governs=prior, dominates=np.ones(1))


def classify(participant: Participant) -> Classification:
    """Return the classification after all of a participant's trials."""
    classifier = Classifier(participant.task)
    classifier.observe(*participant.trials)
    return classifier.classification()


def trial_by_trial(participant: Participant) -> Iterator[Classification]:
    """Yield the classification after each trial: the very numbers that the service gave, or would have."""
    classifier = Classifier(participant.task)
    for trial in participant.trials:
        classifier.observe(trial)
        yield classifier.classification()
