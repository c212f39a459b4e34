"""The state of a session, built by applying the entries of its log in order.

The booth, a resumed session, the service and a replay all use this one class.
"""

from collections import Counter, deque
from collections.abc import Callable, Iterable
from functools import lru_cache

from msgspec.structs import replace

from cuesearch_shared import limits
from cuesearch_shared.errors import EventError, listed, quoted
from cuesearch_shared.protocol.pictures import Picture, intern_picture
from cuesearch_shared.protocol.question_schedule import scheduled_questions
from cuesearch_shared.protocol.questionnaire import QuestionTiming, Response, ScheduledQuestion
from cuesearch_shared.protocol.schema import Block, Board, Cue, Item, Reveal, Weights, default_weights
from cuesearch_shared.session import events as ev
from cuesearch_shared.session.block_progress import BlockProgress
from cuesearch_shared.session.page_focus import PageFocus
from cuesearch_shared.session.recall_progress import RecallProgress
from cuesearch_shared.session.start_check import check_start
from cuesearch_shared.session.trial_state import TrialState

_cached_reordering = lru_cache(maxsize=8192)(
    Item.reordered
)  # so that sessions share the items that they show


class Session:
    """Where a session stands after the entries that it has been given.

    It is made from a log's first entry. `apply` takes each further one.

    Attributes:
        cue_index: each cue's index in `protocol.cues`, by its name.
        booth: the name of the booth that has the session.
        transfer_entry_numbers: the numbers of the entries at which another booth took over.
        browser, focus: of an online session, the latest loading of its page, and that page's focus.
        pictures: the pictures that have arrived whole, by digest.
        importance_ratings: the participant's rating of each cue, by the cue's index.
        consent: None until the participant has answered, and where none is asked for.
        scheduled_questions: every question that the questionnaire puts, by the name of its answer.
        responses: the responses so far, by the same names.
        screened_out_by: the name of the response that has screened the participant out, if one has.
        recall: what has been recalled of the objects, if the protocol has any to learn.
        block_positions: when each block comes, as in `Protocol.positions`.
        practice_trials, trials: the finished practice trials, and the finished main trials with training.
        classified_trials: those of `trials` that the protocol classifies.
        trial_end_entry_numbers: the number of the entry that finished each of `trials`.
        block_progress: how far each of the protocol's blocks has come.
        latest_trial: the trial under way, or else the last one that finished.
        remaining_slots: the slots that have not started, as the keys of a dict, which keeps their order. A
            block that meets its criterion gives up those that it has left.
        points: the score after the finished main trials.
        sure_reached: the event with which the stop-when-sure rule ended the trials.
        ended: the event that ended the session, unless it was resumed after that.
    """

    def __init__(self, first: ev.Entry) -> None:
        if first.number != 0 or not isinstance(first.event, ev.SessionStarted):
            raise EventError("a log must begin with event 0, session_started")
        check_start(first.event)
        self.started = first.event
        self.protocol = first.event.protocol
        self.cue_index = {cue.name: index for index, cue in enumerate(self.protocol.cues)}
        self.entry_count = 1
        self.booth = first.event.booth
        self.transfer_entry_numbers: list[int] = []
        self.browser: ev.BrowserOpened | None = None
        self.focus = PageFocus()
        self._last_seconds = first.seconds

        self.pictures: dict[str, Picture] = {}
        self._missing_pictures = self.protocol.picture_digests
        self._picture_parts: list[bytes] = []  # of the picture that is arriving

        self.importance_ratings: dict[int, int] = {}
        self.consent: bool | None = None
        self.has_read_instructions = False
        self.comprehension_answers: list[ev.QuestionAnswered] = []

        self.scheduled_questions = {
            scheduled.name: scheduled for scheduled in scheduled_questions(self.protocol)
        }
        self.responses: dict[str, Response] = {}
        self.screened_out_by: str | None = None
        # Questions that were unanswered when the next trial started, as a lab's script may leave them.
        self._skipped_questions: list[ScheduledQuestion] = []

        self.recall = RecallProgress(self.protocol.memory) if self.protocol.memory else None
        self.block_positions = self.protocol.positions
        self.practice_trials: list[TrialState] = []
        self.trials: list[TrialState] = []
        self.classified_trials: list[TrialState] = []
        self.trial_end_entry_numbers: list[int] = []
        self.block_progress = [BlockProgress(block) for block in self.protocol.blocks]
        self.latest_trial: TrialState | None = None
        self.remaining_slots: dict[int, None] = dict.fromkeys(range(len(self.started.plan)))
        self._turns = deque(slot.block for slot in self.started.plan)  # the block of each trial still to come
        self._planned_by_block = Counter(self._turns)
        self.points = self.protocol.board.starting_points

        self.sure_reached: ev.SureReached | None = None
        self.strategy_shown: str | None = None
        self.ended: ev.SessionEnded | None = None

    @classmethod
    def from_entries(cls, entries: Iterable[ev.Entry]) -> "Session":
        first, *others = entries
        session = cls(first)
        for entry in others:
            session.apply(entry)
        return session

    @property
    def screen_order(self) -> list[int]:
        """The cues' indexes, from the top of the screen down."""
        return [self.cue_index[name] for name in self.started.rows]

    @property
    def unrated_cues(self) -> list[int]:
        """The cues whose importance is still to be rated, in the order of the screen."""
        if not self.protocol.board.importance_levels:
            return []
        return [cue for cue in self.screen_order if cue not in self.importance_ratings]

    @property
    def cues(self) -> tuple[Cue, ...]:
        """The protocol's cues, with the participant's ratings as their weights once all are given."""
        cues, ratings = self.protocol.cues, self.importance_ratings
        if len(ratings) < len(cues):
            return cues
        return tuple(replace(cue, weight=float(ratings[index])) for index, cue in enumerate(cues))

    @property
    def weighting(self) -> Weights:
        """The protocol's weighting, or the default one if that needs ratings which have not been given."""
        if self.unrated_cues and self.protocol.weighting is Weights.COLUMN:
            return default_weights(self.cues, self.protocol.main_items)
        return self.protocol.weighting

    @property
    def current_trial(self) -> TrialState | None:
        """The trial under way."""
        trial = self.latest_trial
        return None if trial is None or trial.finished else trial

    @property
    def is_dismissed(self) -> bool:
        """Whether the participant has declined consent or been screened out, so that nothing more is due."""
        return self.consent is False or self.screened_out_by is not None

    @property
    def lacks_consent(self) -> bool:
        """Whether the participant has declined consent, or has got no further than the page that asks."""
        if self.ended and self.ended.ending is ev.Ending.DECLINED:
            return True
        if self.consent is None:
            return bool(self.protocol.text.consent) and self.latest_trial is None
        return not self.consent

    @property
    def planned_trials(self) -> int:
        """The number of main trials in the plan, without those that a met criterion has made needless."""
        return self._planned_in(lambda block: not block.practice)

    @property
    def planned_classified_trials(self) -> int:
        """How many of the `planned_trials` are classified."""
        return self._planned_in(self.protocol.classifies)

    @property
    def met_criteria(self) -> bool | None:
        """Whether every criterion, of blocks and learning, is met. None while one is open, or without any."""
        results = {progress.met_criterion for progress in self.block_progress if progress.block.criterion}
        if self.recall:
            results.add(self.recall.has_met_criterion if self.recall.is_learning_over else None)
        if False in results:
            return False
        return True if results == {True} else None

    @property
    def trials_remain(self) -> bool:
        """Whether a further trial is to start."""
        return bool(self.remaining_slots) and self.sure_reached is None and not self.screened_out_by

    @property
    def unfinished_slots(self) -> list[int]:
        """The slot of the trial under way, if there is one, and then those that are still to start."""
        under_way = [self.current_trial.slot] if self.current_trial else []
        return [*under_way, *self.remaining_slots] if self.trials_remain else under_way

    @property
    def next_slot(self) -> int:
        """The slot of the trial that is due. Ask for it only while some remain.

        Blocks take their turns as planned even where items are picked out of turn, so that adaptive items
        leave interleaved blocks interleaved.
        """
        plan = self.started.plan
        due_block = self._turns[0]
        for slot in self.remaining_slots:
            if plan[slot].block == due_block:
                return slot
        return next(iter(self.remaining_slots))

    @property
    def next_block_position(self) -> int | None:
        """The block position of the trial that is due, or None once no further trial will start."""
        if not self.trials_remain:
            return None
        return self.block_positions[self.started.plan[self.next_slot].block]

    @property
    def awaits_confidence(self) -> bool:
        """Whether the latest choice still needs its confidence rating."""
        trial = self.latest_trial
        if trial is None or not self.protocol.confidence_ratings:
            return False
        return trial.choice is not None and trial.confidence is None

    @property
    def awaits_recall(self) -> bool:
        """Whether values are to be recalled now: before the first block from memory, or in the final test."""
        recall = self.recall
        if recall is None or self.current_trial or self.awaits_confidence or self.is_dismissed:
            return False
        if not self.trials_remain:
            return recall.is_test_outstanding
        return not recall.is_learning_over and any(
            self.protocol.board_of(block).reveal is Reveal.MEMORY
            for block, position in zip(self.protocol.blocks, self.block_positions, strict=True)
            if position == self.next_block_position
        )

    @property
    def due_questions(self) -> list[ScheduledQuestion]:
        """The questionnaire's questions that are to be asked at this point of the session, answered or not.

        Any that were skipped when they were due come again after the last trial.
        """
        if not self.scheduled_questions or self.current_trial or self.awaits_confidence or self.is_dismissed:
            return []
        if self.latest_trial is None:
            may_ask = self.consent or not self.protocol.text.consent
            return self._questions_before_trials() if may_ask else []
        position, next_position = self.latest_trial.block_position, self.next_block_position
        if next_position == position:  # the block goes on
            return []
        if next_position is not None:  # another block follows
            return self._questions_after_block(position, QuestionTiming.BETWEEN_BLOCKS)
        final_questions = self._questions_after_block(position, QuestionTiming.AFTER)
        return list(dict.fromkeys([*self._skipped_questions, *final_questions]))

    @property
    def unanswered_questions(self) -> list[ScheduledQuestion]:
        """The due questions that have no response yet."""
        return [scheduled for scheduled in self.due_questions if scheduled.name not in self.responses]

    @property
    def wrong_answers(self) -> int:
        """The number of wrong answers to comprehension questions."""
        return sum(not self.is_right_answer(answer) for answer in self.comprehension_answers)

    def is_right_answer(self, answered: ev.QuestionAnswered) -> bool:
        """Return whether an answer to a comprehension question is the right one."""
        return answered.answer == self.protocol.questions[answered.question].correct

    def block_of(self, slot: int) -> Block:
        """Return the block of a planned trial."""
        return self.protocol.blocks[self.started.plan[slot].block]

    def board_of(self, slot: int) -> Board:
        """Return the board of a planned trial."""
        return self.protocol.board_of(self.block_of(slot))

    def progress_of(self, slot: int) -> BlockProgress:
        """Return how far the block of a planned trial has come."""
        return self.block_progress[self.started.plan[slot].block]

    def shown_trial_count(self, block: Block) -> int:
        """Return the number up to which the participant is told that a block's trials are counted."""
        if block.practice:
            return self._planned_in(lambda other: other.practice)
        if block.training:
            return block.trial_count if block.criterion is None else len(block.items)
        return self._planned_in(lambda other: not (other.practice or other.training))

    def planned_item(self, slot: int) -> Item:
        """Return a planned trial's item, with its options in the order of the table of items."""
        return self.block_of(slot).items[self.started.plan[slot].item]

    def item_as_shown(self, slot: int) -> Item:
        """Return a planned trial's item, with its options in the order of the screen."""
        return _cached_reordering(self.planned_item(slot), self.started.plan[slot].order)

    def new_trial(self, slot: int, *, advised: bool = False, onset_seconds: float = 0.0) -> TrialState:
        """Return a planned trial as it would begin if it came next. The session does not change."""
        block_index = self.started.plan[slot].block
        block = self.protocol.blocks[block_index]
        finished_trials = self.practice_trials if block.practice else self.trials
        number, progress = len(finished_trials) + 1, self.block_progress[block_index]
        if block.training:
            shown_number = progress.trial_count % self.shown_trial_count(block) + 1
        else:
            shown_number = number - sum(one.trial_count for one in self.block_progress if one.block.training)
        return TrialState(
            protocol=self.protocol,
            slot=slot,
            number=number,
            block=block,
            item=self.item_as_shown(slot),
            seed=self.started.seed,
            advised=advised,
            onset_seconds=onset_seconds,
            block_position=self.block_positions[block_index],
            shown_number=shown_number,
            repeat=len(progress.right_by_repeat) + 1,
        )

    def apply(self, entry: ev.Entry) -> None:
        """Take the log's next entry. If it cannot come next, raise an `EventError` and change nothing."""
        event = entry.event
        if entry.number != self.entry_count:
            raise EventError(f"found event {entry.number} where {self.entry_count} belongs")
        if self.ended is not None:
            is_resume_or_transfer = isinstance(event, ev.SessionResumed | ev.SessionMoved)
            may_follow_the_end = is_resume_or_transfer and self.ended.ending.is_resumable
            _require(may_follow_the_end, "an event follows the end of the session")
        if self._missing_pictures:
            _require(isinstance(event, ev.PicturePart), "the log lacks some of the protocol's pictures")
        match event:  # the commonest first
            case ev.Shown():
                self._mark_shown(event, entry.seconds)
            case ev.CueOpened():
                self._open_box(event, entry.seconds)
            case ev.TrialStarted():
                self._start_trial(event, entry.seconds)
            case ev.CueClosed():
                self._close_box(entry.seconds)
            case ev.ChoiceMade():
                self._choose(event, entry.seconds)
            case ev.TimedOut():
                self._time_out(entry.seconds)
            case ev.SessionStarted():
                raise EventError("the session starts a second time")
            case ev.PicturePart():
                self._add_picture_part(event)
            case ev.SessionResumed():
                self.ended = None
                if self.current_trial:
                    self.current_trial.stop_deadline(self._last_seconds)
                    self.current_trial.interrupt()
            case ev.BrowserOpened():
                self.browser = event
                self.focus.regain()
                if self.current_trial:
                    self.current_trial.interrupt()
            case ev.FocusChanged(has_focus=True):
                self.focus.regain()
            case ev.FocusChanged():
                self.focus.lose(self.current_trial)
            case ev.WaitedForHost():
                self._require_current_trial().add_wait(event.duration_seconds, entry.seconds)
            case ev.TimeDistrusted():
                self._require_current_trial().has_untrusted_time = True
            case ev.SessionMoved():
                self.booth = event.booth
                self.transfer_entry_numbers.append(entry.number)
            case ev.ConsentAnswered():
                self.consent = event.given
            case ev.InstructionsRead():
                self.has_read_instructions = True
            case ev.QuestionAnswered():
                _require(event.question < len(self.protocol.questions), "there is no such question")
                self.comprehension_answers.append(event)
            case ev.Responded():
                self._add_response(event)
            case ev.ImportanceRated():
                _require(self.latest_trial is None, "a rating of importance comes after the first trial")
                _require(event.level <= self.protocol.board.importance_levels, "the scale has no such level")
                self.importance_ratings[self._index_of_cue(event.cue)] = event.level
            case ev.ValueRecalled():
                if self.recall is None or not self.awaits_recall:
                    raise EventError("no value is to be recalled here")
                self.recall.add(event.object, self._index_of_cue(event.cue), event.value)
            case ev.ConfidenceRated():
                if self.latest_trial is None or self.latest_trial.choice is None:
                    raise EventError("a confidence rating comes without a choice")
                self.latest_trial.confidence = event.level
            case ev.SureReached():
                self.sure_reached = event
            case ev.StrategyShown():
                self.strategy_shown = event.strategy
            case ev.SessionEnded():
                self.ended = event
        self.entry_count += 1
        self._last_seconds = entry.seconds

    def _mark_shown(self, event: ev.Shown, seconds: float) -> None:
        trial = self.current_trial
        if trial and event.what == "board":
            trial.mark_board_shown(seconds)
        elif trial and event.cue in self.cue_index and self.started.online:
            trial.mark_value_shown(self.cue_index[event.cue], seconds)

    def _planned_in(self, is_counted: Callable[[Block], bool]) -> int:
        """Return the number of planned trials in some of the blocks."""
        blocks = self.protocol.blocks
        return sum(count for index, count in self._planned_by_block.items() if is_counted(blocks[index]))

    def _questions_before_trials(self) -> list[ScheduledQuestion]:
        return [
            scheduled
            for scheduled in self.scheduled_questions.values()
            if scheduled.question.when is QuestionTiming.BEFORE
        ]

    def _questions_after_block(self, position: int, timing: QuestionTiming) -> list[ScheduledQuestion]:
        """Return the questions that are asked after the block at `position`.

        They are those for `AFTER_EACH_BLOCK`, and those with this `timing`: `BETWEEN_BLOCKS` if another block
        follows, and `AFTER` if none does.
        """
        return [
            scheduled
            for scheduled in self.scheduled_questions.values()
            if scheduled.position in (position, None)  # None for a question that is asked only once
            and scheduled.question.when in (QuestionTiming.AFTER_EACH_BLOCK, timing)
        ]

    def _add_picture_part(self, part: ev.PicturePart) -> None:
        _require(part.digest in self._missing_pictures, "the protocol has no further need of this picture")
        if not part.is_last_part:
            self._picture_parts.append(part.data)
            return
        data = b"".join([*self._picture_parts, part.data])
        picture = intern_picture(Picture(digest=part.digest, media_type=part.media_type, data=data))
        if picture is None:
            raise EventError("a picture does not match its digest")
        self.pictures[part.digest] = picture
        self._picture_parts = []
        self._missing_pictures.remove(part.digest)

    def _add_response(self, event: ev.Responded) -> None:
        if event.name not in self.scheduled_questions:
            known = listed(self.scheduled_questions) or "none"
            raise EventError(f"the questionnaire has no question {quoted(event.name)}. Its answers: {known}")
        question = self.scheduled_questions[event.name].question
        was_skipped = event.response is None
        fits = not question.required if was_skipped else question.accepts(event.response)
        _require(fits, f"the response does not fit the question {quoted(event.name)}")
        self.responses[event.name] = event.response
        if question.screens_out(event.response):
            self.screened_out_by = event.name

    def _index_of_cue(self, name: str) -> int:
        if name not in self.cue_index:
            raise EventError(f"there is no cue {quoted(name)}")
        return self.cue_index[name]

    def _start_trial(self, event: ev.TrialStarted, seconds: float) -> None:
        slot = event.slot
        _require(not self.unrated_cues, "a trial starts before every cue's importance is rated")
        _require(self.current_trial is None, "a trial starts before the last one has finished")
        if slot not in self.remaining_slots:
            raise EventError(f"slot {slot} is not among the trials still to come")
        if self.recall and self.board_of(slot).reveal is Reveal.MEMORY:
            _require(self.recall.is_learning_over, "a trial from memory starts before the learning is over")
        due = self.due_questions if self.latest_trial else self._questions_before_trials()
        self._skipped_questions += [scheduled for scheduled in due if scheduled.name not in self.responses]
        del self.remaining_slots[slot]
        self._turns.remove(self.started.plan[slot].block)
        self.latest_trial = self.new_trial(slot, advised=event.advised, onset_seconds=seconds)
        if self.recall and self.latest_trial.board.reveal is Reveal.MEMORY:
            self.latest_trial.recalled = self.recall.as_last_learned(self.latest_trial.item)
        self.focus.start_trial(self.latest_trial)

    def _require_current_trial(self) -> TrialState:
        trial = self.latest_trial
        if trial is None or trial.finished:
            raise EventError("a click or a timeout comes outside any trial")
        return trial

    def _open_box(self, event: ev.CueOpened, seconds: float) -> None:
        trial = self._require_current_trial()
        cue = self._index_of_cue(event.cue)
        if len(trial.openings) >= limits.MAX_OPENINGS:
            raise EventError(f"more than the limit of {limits.MAX_OPENINGS:,} openings in one trial")
        if not trial.may_open(cue, event.side):
            raise EventError(f"cue {quoted(event.cue)} could not be opened here")
        trial.open_box(cue, event.side, seconds)

    def _close_box(self, seconds: float) -> None:
        trial = self._require_current_trial()
        _require(trial.may_close(), "no box could close here")
        trial.leave_box(seconds)

    def _choose(self, event: ev.ChoiceMade, seconds: float) -> None:
        trial = self._require_current_trial()
        if event.choice not in trial.item.sides:
            raise EventError(f"there is no option {event.choice}")
        _require(trial.may_choose(), "the stopping rule allowed no choice here")
        trial.choice = event.choice
        trial.chosen_by_key = event.by_key
        trial.response_seconds = trial.seconds_since_onset(seconds)
        self._finish_trial(trial, seconds)

    def _time_out(self, seconds: float) -> None:
        trial = self._require_current_trial()
        trial.timed_out = True
        self._finish_trial(trial, seconds)

    def _finish_trial(self, trial: TrialState, seconds: float) -> None:
        trial.end_opening(seconds)
        if trial.block.practice:
            self.practice_trials.append(trial)
        else:
            self.trials.append(trial)
            self.trial_end_entry_numbers.append(self.entry_count)
            self.points += trial.points
        if self.protocol.classifies(trial.block):
            self.classified_trials.append(trial)
        progress = self.progress_of(trial.slot)
        progress.add_trial(is_right=bool(trial.is_correct))
        if progress.met_criterion:
            self._end_block(self.started.plan[trial.slot].block)

    def _end_block(self, block_index: int) -> None:
        """Give up the trials that a block has left."""
        plan = self.started.plan
        self.remaining_slots = {
            slot: None for slot in self.remaining_slots if plan[slot].block != block_index
        }
        self._turns = deque(turn for turn in self._turns if turn != block_index)
        self._planned_by_block[block_index] = self.block_progress[block_index].trial_count


def _require(condition: bool, problem: str) -> None:
    """Raise an `EventError` that states the problem, unless the condition holds."""
    if not condition:
        raise EventError(problem)
