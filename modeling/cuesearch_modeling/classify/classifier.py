"""Classifying one participant. The service, a replay and an offline analysis all run this same code."""

from collections.abc import Iterator

import numpy as np
from msgspec.structs import replace

from cuesearch_modeling.classify.curvature import NO_CURVATURE_NOTE, CurvaturePosterior
from cuesearch_modeling.classify.evidence.across_boards import EvidenceAcrossBoards
from cuesearch_modeling.classify.evidence.evidence import Evidence
from cuesearch_modeling.classify.evidence.for_task import (
    choice_evidence,
    main_evidence,
    measures_in_use,
    trial_batches,
)
from cuesearch_modeling.classify.evidence.from_clicks import ClickEvidence
from cuesearch_modeling.classify.exact_models import ExactModels
from cuesearch_modeling.classify.filter.forward import ForwardFilter
from cuesearch_modeling.classify.filter.occupancy import (
    Occupancy,
    answer_probabilities,
    expected_shares,
    mixture_parts,
    occupancy,
)
from cuesearch_modeling.classify.summary.flags import (
    board_notes,
    order_notes,
    unknown_order_notes,
    user_strategy_notes,
    verdict_flags,
    verdict_notes,
)
from cuesearch_modeling.classify.summary.mixture_parts import describe_mixture
from cuesearch_modeling.classify.summary.quality import QualityMonitor
from cuesearch_modeling.classify.summary.verdict import (
    SteadyUse,
    SwitchFinder,
    family_same_as,
    part_posterior,
    strategy_posterior,
    sum_by_label,
)
from cuesearch_modeling.data.participant import Participant, Task, Trial, TrialBoard
from cuesearch_shared.protocol.labels import MIXTURE
from cuesearch_shared.protocol.schema import Stopping
from cuesearch_shared.strategies.built_in import EXPECTED_VALUE, GUESSING
from cuesearch_shared.wire.classification import Classification, LabelPosterior, Surprise

FOLLOWS, AT_RANDOM = "follows the cues", "at random"  # the answers to how a person chooses


class Classifier:
    """Classifies one participant, trial by trial.

    Call `observe` with finished trials, and `classification` for the result so far.

    Attributes:
        choices: the evidence from the choices alone.
        main: all the evidence that is in use. It may be that.
        trials_seen: the trials so far, and `surprises` has one for each.
    """

    def __init__(self, task: Task) -> None:
        self.task = task
        measures = measures_in_use(task)
        self.main = main_evidence(task)
        self._clicks = _click_evidence_by_board(task, self.main)
        self.choices = choice_evidence(task) if self._clicks or measures else self.main
        self.trials_seen: list[Trial] = []
        self.surprises: list[Surprise] = []
        self._trial_numbers: list[int] = []
        self._evidence_names = ("clicks" if self._clicks else "choices", *map(str, measures))

        strategies = self.main.hypotheses.strategies
        self._switch_finder = SwitchFinder(self.main.filter, self.main.hypotheses)
        self._words = {strategy.label: strategy.words for strategy in strategies}
        # Where guessing has no label, and the items cannot tell it from a strategy that has, it is absent.
        has_guessing = GUESSING in strategies
        self._guessing = SteadyUse(self.main.filter, strategies.index(GUESSING)) if has_guessing else None
        self._choice_answers = np.eye(2)[[int(not strategy.uses_cues) for strategy in strategies]]
        on_orders = [note for clicks in self._clicks.values() for note in order_notes(clicks.orders)]
        self._notes = (*dict.fromkeys(on_orders), *board_notes(task), *unknown_order_notes(task))
        self._notes += tuple(user_strategy_notes(self.main.hypotheses, task))
        self.exact_models = ExactModels(task)
        self._curvature = CurvaturePosterior(task) if task.has_gambles else None
        self._quality = QualityMonitor(task)

    @property
    def trials(self) -> int:
        """The number of trials so far."""
        return len(self.trials_seen)

    def observe(self, *trials: Trial) -> None:
        """Take in finished trials, in the order in which they were done."""
        for batch in trial_batches(self.task, trials):
            self.surprises += self.main.observe(batch)
            if self.choices is not self.main:
                self.choices.update(self.choices.likelihoods(batch))
            self.exact_models.observe(*batch.trials)
        if self._curvature:
            self._curvature.observe(*trials)
        self._quality.observe(*trials)
        self.trials_seen += trials
        self._trial_numbers += [trial.number for trial in trials]

    def classification(self) -> Classification:
        """Return the classification after the trials so far."""
        forward, hypotheses = self.main.filter, self.main.hypotheses
        occupied = self._occupancy(forward)
        choices_only = strategy = strategy_posterior(occupied, hypotheses)
        if self.choices is not self.main:
            choices_only = strategy_posterior(self._occupancy(self.choices.filter), self.choices.hypotheses)
        search, stopping, choice = self._part_posteriors(occupied)
        now, used, surprise = None, {}, Surprise()
        if self.trials_seen:
            now = LabelPosterior.from_probabilities(sum_by_label(forward.now, hypotheses))
            used, surprise = sum_by_label(expected_shares(forward), hypotheses), self.surprises[-1]
        switch = self._switch_finder.switch(self._trial_numbers) if self.task.is_order_known else None
        curvature, curvature_notes = None, []
        if self._curvature and used.get(EXPECTED_VALUE.label, 0.0) > 0.5:
            curvature = self._curvature.estimate()
            curvature_notes = [] if curvature else [NO_CURVATURE_NOTE]
        result = Classification(
            trials=self.trials,
            from_clicks=bool(self._clicks),
            weights=self.task.cues.weighting.value,
            strategy=strategy,
            search=search,
            stopping=stopping,
            choice=choice,
            choices_only=choices_only,
            estimates=self.exact_models.estimates(),
            log_evidence=self.exact_models.log_evidence(),
            switch=switch,
            guessing_log_bayes_factor=self._guessing.log_bayes_factor() if self._guessing else 0.0,
            guessing_now=self._guessing.now() if self._guessing else 0.0,
            accuracy=self._quality.right.value,
            blind_share=self._quality.blind.value,
            flags=self._quality.flags(),
            notes=(*self._notes, *curvature_notes),
            now=now,
            used=used,
            surprise=surprise,
            words=self._words.get(strategy.verdict, ""),
            same_as=hypotheses.same_as.get(strategy.best, ()),
            choices_only_same_as=self.choices.hypotheses.same_as.get(choices_only.best, ()),
            same_as_by_label=hypotheses.same_as | family_same_as(switch, used, hypotheses),
            evidence=self._evidence_names,
            curvature=curvature,
        )
        result.flags.update(verdict_flags(result))
        notes = tuple(verdict_notes(result, self.task))
        if strategy.verdict == MIXTURE:
            parts = mixture_parts(occupied, hypotheses.label_matrix).tolist()
            in_mixture = dict(zip(hypotheses.labels, parts, strict=True))
            notes = (describe_mixture(in_mixture, used, hypotheses.same_as), *notes)
        return replace(result, notes=notes + result.notes) if notes else result

    def _occupancy(self, forward: ForwardFilter) -> Occupancy:
        return occupancy(forward, is_order_known=self.task.is_order_known)

    def _part_posteriors(self, occupied: Occupancy) -> tuple[LabelPosterior | None, ...]:
        """Return what the clicks show of the search, the stopping and the choice, or None for nothing.

        Of several boards, the search and the stopping are those on the one with most trials that show them.
        """
        used = {board: clicks for board, clicks in self._clicks.items() if clicks.filter.trials}
        if not used:
            return None, None, None
        order = max(used.values(), key=lambda clicks: clicks.filter.trials).order
        search = part_posterior(self._occupancy(order.filter), order.rule_names, order.answers)
        stopping = None
        if unforced := [clicks for board, clicks in used.items() if board.stopping is not Stopping.FORCED]:
            clicks = max(unforced, key=lambda clicks: clicks.filter.trials)
            on_board = occupied if clicks is self.main else self._occupancy(clicks.filter)
            stopping = part_posterior(on_board, clicks.stop_names, clicks.stop_answers())
        if all(trial.choice is None for trial in self.trials_seen):
            return search, stopping, None
        _, at_random, _, _ = answer_probabilities(occupied, self._choice_answers)
        return (
            search,
            stopping,
            LabelPosterior.from_probabilities({FOLLOWS: 1 - at_random, AT_RANDOM: at_random}),
        )


def _click_evidence_by_board(task: Task, main: Evidence) -> dict[TrialBoard, ClickEvidence]:
    """Return the evidence from each of the task's boards that has clicks."""
    by_board = main.by_board if isinstance(main, EvidenceAcrossBoards) else dict.fromkeys(task.parts, main)
    return {board: evidence for board, evidence in by_board.items() if isinstance(evidence, ClickEvidence)}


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
