"""Setting up the evidence for one person's task, as the classifier's options say."""

from collections.abc import Callable, Sequence
from functools import lru_cache, partial

from cuesearch_modeling.classify.evidence.across_boards import EvidenceAcrossBoards
from cuesearch_modeling.classify.evidence.evidence import Evidence
from cuesearch_modeling.classify.evidence.from_choices import ChoiceEvidence
from cuesearch_modeling.classify.evidence.from_clicks import ClickEvidence
from cuesearch_modeling.classify.evidence.ratings import ConfidenceChannel, RatingChannel, TimeChannel
from cuesearch_modeling.classify.evidence.trial_batch import TrialBatch
from cuesearch_modeling.classify.hypotheses.labels import Candidate, label_candidates
from cuesearch_modeling.data.classifier_options import OptionalEvidence
from cuesearch_modeling.data.participant import Task, Trial
from cuesearch_modeling.data.searches import in_batches
from cuesearch_modeling.priors.files import shipped_priors
from cuesearch_modeling.priors.record import BoardKind, BoardPriors
from cuesearch_shared.protocol.schema import Stopping
from cuesearch_shared.strategies.board_states import BoardStates
from cuesearch_shared.strategies.rules.search import BY_VALIDITY, forms_of, is_identifiable
from cuesearch_shared.strategies.strategy import Strategy
from cuesearch_shared.strategies.task_info import Validities

_NOT_FITTED = BoardPriors()


def board_kind(task: Task) -> BoardKind:
    if not task.has_clicks:
        return BoardKind.NO_CLICKS
    return BoardKind.CELLS if task.is_cell_board else BoardKind.ROWS


def choice_evidence(task: Task) -> Evidence:
    """Return the filter on the choices alone, whether or not the task has clicks."""
    return _across_boards(task, _choices_on_one_board)


def main_evidence(task: Task) -> Evidence:
    """Return the filter on all the evidence that is in use."""
    return _across_boards(task, _all_on_one_board)


def _across_boards(task: Task, on_one_board: Callable[[Task], Evidence]) -> Evidence:
    by_board = {board: on_one_board(part) for board, part in task.parts.items()}
    if len(by_board) == 1:
        return by_board.popitem()[1]
    return EvidenceAcrossBoards(task, by_board, _candidates(task), _priors(task))


def _choices_on_one_board(task: Task, measures: Sequence[type[RatingChannel]] = ()) -> ChoiceEvidence:
    """Return the filter on the choices and these further measures."""
    channels = [partial(measure, task) for measure in measures]
    return ChoiceEvidence(_boards(task), _choice_candidates(task), _priors(task), channels)


def _all_on_one_board(task: Task) -> ClickEvidence | ChoiceEvidence:
    if task.has_clicks:
        return ClickEvidence(task, _boards(task), _candidates(task), _priors(task))
    return _choices_on_one_board(task, list(measures_in_use(task).values()))


def evidence_for_effects(task: Task) -> ClickEvidence | ChoiceEvidence:
    """Return the evidence of clicks and choices alone, in which a noisy strategy is never a simpler one.

    Otherwise someone who errs on close items would seem to use a simpler strategy where items are closer.
    The task has a single board.
    """
    boards, priors = _boards(task), _priors(task)
    if task.has_clicks:
        return ClickEvidence(task, boards, _candidates(task), priors, for_effects=True)
    # A few fixed orders and weights can stand for all only around a ranking that is the same on every trial.
    ranking_changes = boards.weights is not None or task.validities is not Validities.KNOWN
    has_ranking = is_identifiable(BY_VALIDITY, boards) and not ranking_changes
    return ChoiceEvidence(
        boards, _choice_candidates(task), priors, keeps_soft_forms=True, has_fixed_settings=has_ranking
    )


def measures_in_use(task: Task) -> dict[OptionalEvidence, type[RatingChannel]]:
    """Return the channels for times and confidence, as far as those are evidence in this task."""
    measures: dict[OptionalEvidence, type[RatingChannel]] = {}
    if task.has_times:
        measures[OptionalEvidence.TIMES] = TimeChannel
    if task.has_confidence:
        measures[OptionalEvidence.CONFIDENCE] = ConfidenceChannel
    has_only_clicks = all(part.has_clicks for part in task.parts.values())
    left_out = set(measures) if has_only_clicks else task.classifier_options.without
    return {name: channel for name, channel in measures.items() if name not in left_out}


def trial_batches(task: Task, trials: Sequence[Trial]) -> list[TrialBatch]:
    """Return the trials in batches that are small enough to hold with all their moments."""
    return [TrialBatch.from_trials(task, batch) for batch in in_batches(task, trials)]


def _boards(task: Task) -> BoardStates:
    return _as_judged(task.open_boards, task.validities)


@lru_cache(maxsize=2)
def _as_judged(boards: BoardStates, validities: Validities) -> BoardStates:
    """Return the boards as people judge them: by their stakes, and by what can be known of the validities."""
    boards = boards.with_validities(validities)
    by_stakes = boards.following_stakes()
    return by_stakes if by_stakes.task_info.stakes_vary else boards


def _priors(task: Task) -> BoardPriors:
    return (task.classifier_options.priors or shipped_priors()).boards.get(board_kind(task), _NOT_FITTED)


def _candidates(task: Task) -> tuple[Candidate, ...]:
    """Return the task's strategies with their labels. Of two that do the same, the earlier one is kept.

    So those for gambles come first: a sum that is weighted by probabilities is an expected value.
    """
    candidates = label_candidates(task.strategies, task.classifier_options.among)
    return tuple(sorted(candidates, key=lambda candidate: not candidate.strategy.needs_gambles))


def _choice_candidates(task: Task) -> list[Candidate]:
    return [candidate for candidate in _candidates(task) if _shows_in_choices(candidate.strategy, task)]


def _shows_in_choices(strategy: Strategy, task: Task) -> bool:
    """Return whether the task allows a strategy, and choices alone could identify it."""
    if strategy.needs_clicks:
        return False
    if task.stopping is Stopping.FORCED and not strategy.is_one_reason:
        return False
    if strategy.needs_cells:
        opens_rows = task.has_clicks and not task.is_cell_board
        return not opens_rows and task.open_boards.task_info.positions_matter
    if strategy.needs_ranking:
        return is_identifiable(BY_VALIDITY, _boards(task))
    return not strategy.requires_order or bool(forms_of(strategy.search_rule, _boards(task)))
