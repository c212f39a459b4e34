"""The state of a session, as a fold over its log. Booth, resume, service and replay all use this one."""

from collections.abc import Iterable

from msgspec.structs import replace

from cuesearch_shared import limits
from cuesearch_shared.errors import EventError, listed, quoted
from cuesearch_shared.protocol.pictures import Picture, intern_picture
from cuesearch_shared.protocol.question_schedule import scheduled_questions
from cuesearch_shared.protocol.questionnaire import QuestionTiming, Response, ScheduledQuestion
from cuesearch_shared.protocol.schema import Cue, Item, Weights, default_weights
from cuesearch_shared.session import events as ev
from cuesearch_shared.session.start_check import check_start
from cuesearch_shared.session.trial_state import TrialState


class Session:
    """Made from a log's first entry; `apply` takes the others, and changes nothing when it refuses one."""

    def __init__(self, first: ev.Entry) -> None:
        if first.number != 0 or not isinstance(first.event, ev.SessionStarted):
            raise EventError("a log must begin with event 0, session_started")
        check_start(first.event)
        self.started = first.event
        self.protocol = first.event.protocol
        self.cue_index = {cue.name: index for index, cue in enumerate(self.protocol.cues)}
        self.entry_count = 1
        self.booth = first.event.booth
        self.transfer_entry_numbers: list[
            int
        ] = []  # the numbers of the entries at which another booth took over
        self.pictures: dict[str, Picture] = {}  # by digest
        self._pictures_due = self.protocol.picture_digests
        self._picture_parts: list[bytes] = []
        self.importance_ratings: dict[int, int] = {}  # each cue's importance, by its index
        self.consent: bool | None = None
        self.has_read_instructions = False
        self.comprehension_answers: list[ev.QuestionAnswered] = []  # to the comprehension questions
        self.scheduled_questions = {asking.name: asking for asking in scheduled_questions(self.protocol)}
        self.responses: dict[str, Response] = {}  # to the questionnaire, by the names of `askings`
        self._skipped: list[
            ScheduledQuestion
        ] = []  # unanswered when the next trial started, as a script may leave them
        self.block_positions = self.protocol.positions
        self.practice_trials: list[TrialState] = []  # finished
        self.trials: list[TrialState] = []  # finished, practice apart
        self.trial_end_entry_numbers: list[int] = []  # the number of the entry that finished each of `trials`
        self.latest_trial: TrialState | None = None  # under way, or else the last one finished
        self.remaining_slots = dict.fromkeys(range(len(self.started.plan)))  # slots not yet started, in order
        self.planned_trials = sum(not self.protocol.blocks[s.block].practice for s in self.started.plan)
        self.points = self.protocol.board.starting_points  # after the finished trials, practice apart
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
    def unrated_cues(self) -> list[int]:
        """The cues whose importance is still to be rated, in the order of the screen."""
        asked = self.started.rows if self.protocol.board.importance_levels else ()
        return [self.cue_index[name] for name in asked if self.cue_index[name] not in self.importance_ratings]

    @property
    def cues(self) -> tuple[Cue, ...]:
        """With the participant's ratings as their weights, once all are given."""
        cues = self.protocol.cues
        if len(self.importance_ratings) < len(cues):
            return cues
        return tuple(
            replace(cue, weight=float(self.importance_ratings[index])) for index, cue in enumerate(cues)
        )

    @property
    def weighting(self) -> Weights:
        """The protocol's, unless that rests on ratings which have not been given."""
        if self.unrated_cues and self.protocol.weighting is Weights.COLUMN:
            return default_weights(self.cues, self.protocol.main_items)
        return self.protocol.weighting

    @property
    def current_trial(self) -> TrialState | None:
        """The trial under way."""
        return self.latest_trial if self.latest_trial and not self.latest_trial.finished else None

    @property
    def trials_remain(self) -> bool:
        """Whether a further trial is to start."""
        return bool(self.remaining_slots) and self.sure_reached is None

    @property
    def unfinished_slots(self) -> list[int]:
        """The trial under way, if there is one, and then those that are still to start."""
        under_way = [self.current_trial.slot] if self.current_trial else []
        return [*under_way, *self.remaining_slots] if self.trials_remain else under_way

    @property
    def next_slot(self) -> int:
        """The trial that is due, while any remain.

        Blocks take their turns as planned even where items are picked out of turn, so that adaptive items
        leave interleaved blocks interleaved.
        """
        plan = self.started.plan
        block = plan[len(plan) - len(self.remaining_slots)].block
        return next(
            (slot for slot in self.remaining_slots if plan[slot].block == block),
            next(iter(self.remaining_slots)),
        )

    @property
    def next_block_position(self) -> int | None:
        """That of the trial that is due; None once no further trial will start."""
        if not self.trials_remain:
            return None
        return self.block_positions[self.started.plan[self.next_slot].block]

    @property
    def awaits_confidence(self) -> bool:
        trial, asked = self.latest_trial, self.protocol.board.confidence_levels > 0
        return asked and trial is not None and trial.choice is not None and trial.confidence is None

    @property
    def due_questions(self) -> list[ScheduledQuestion]:
        """The questions that belong where the session stands, answered or not.

        Any that were skipped in their place belong after the last trial.
        """
        if not self.scheduled_questions or self.current_trial or self.awaits_confidence:
            return []
        if self.latest_trial is None:
            may_ask = self.consent or not self.protocol.text.consent
            return self._askings_before if may_ask else []
        position, next_position = self.latest_trial.block_position, self.next_block_position
        if next_position == position:
            return []
        also = QuestionTiming.AFTER if next_position is None else QuestionTiming.BETWEEN_BLOCKS
        due = [
            each
            for each in self.scheduled_questions.values()
            if each.position in (position, None)
            and each.question.when in (QuestionTiming.AFTER_EACH_BLOCK, also)
        ]
        return list(dict.fromkeys([*self._skipped, *due])) if next_position is None else due

    @property
    def _askings_before(self) -> list[ScheduledQuestion]:
        return [
            each for each in self.scheduled_questions.values() if each.question.when is QuestionTiming.BEFORE
        ]

    @property
    def unanswered_questions(self) -> list[ScheduledQuestion]:
        return [asking for asking in self.due_questions if asking.name not in self.responses]

    @property
    def wrong_answers(self) -> int:
        questions = self.protocol.questions
        return sum(given.answer != questions[given.question].correct for given in self.comprehension_answers)

    def item_as_shown(self, slot: int) -> Item:
        """A planned trial's item, with its options in the places in which they are shown."""
        planned = self.started.plan[slot]
        return self.protocol.blocks[planned.block].items[planned.item].reordered(planned.order)

    def new_trial(self, slot: int, *, advised: bool = False, onset_seconds: float = 0.0) -> TrialState:
        """Return a planned trial as it would begin if it came next. The session does not change."""
        block_index = self.started.plan[slot].block
        block = self.protocol.blocks[block_index]
        finished_trials = self.practice_trials if block.practice else self.trials
        return TrialState(
            protocol=self.protocol,
            slot=slot,
            number=len(finished_trials) + 1,
            block=block,
            item=self.item_as_shown(slot),
            advised=advised,
            onset_seconds=onset_seconds,
            block_position=self.block_positions[block_index],
        )

    def apply(self, entry: ev.Entry) -> None:
        event = entry.event
        if entry.number != self.entry_count:
            raise EventError(f"found event {entry.number} where {self.entry_count} belongs")
        if self.ended is not None:
            resumed = self.ended.ending.is_resumable and isinstance(
                event, ev.SessionResumed | ev.SessionMoved
            )
            _require(resumed, "an event follows the end of the session")
        if self._pictures_due:
            _require(isinstance(event, ev.PicturePart), "the log lacks some of the protocol's pictures")
        match event:
            case ev.TrialStarted():
                self._start_trial(event, entry.seconds)
            case ev.Shown(what="board"):
                # Response times run from the refresh that showed the board, unless a click came sooner.
                if self.current_trial and not self.current_trial.openings:
                    self.current_trial.onset_seconds = entry.seconds
            case ev.CueOpened() | ev.CueClosed() | ev.ChoiceMade() | ev.TimedOut():
                self._act(event, entry.seconds)
            case ev.SessionStarted():
                raise EventError("the session starts a second time")
            case ev.PicturePart():
                self._keep(event)
            case ev.SessionResumed():
                self.ended = None
                if self.current_trial:
                    self.current_trial.interrupt()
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
                self._respond(event)
            case ev.ImportanceRated():
                _require(self.latest_trial is None, "a rating of importance comes after the first trial")
                _require(event.level <= self.protocol.board.importance_levels, "the scale has no such level")
                self.importance_ratings[self._cue(event.cue)] = event.level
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

    def _keep(self, part: ev.PicturePart) -> None:
        _require(part.digest in self._pictures_due, "the protocol has no further need of this picture")
        if not part.is_last_part:
            self._picture_parts.append(part.data)
            return
        data = b"".join([*self._picture_parts, part.data])
        held = intern_picture(Picture(digest=part.digest, media_type=part.media_type, data=data))
        if held is None:
            raise EventError("a picture does not match its digest")
        self.pictures[part.digest], self._picture_parts = held, []
        self._pictures_due.remove(part.digest)

    def _respond(self, event: ev.Responded) -> None:
        if event.name not in self.scheduled_questions:
            known = listed(self.scheduled_questions) or "none"
            raise EventError(f"the questionnaire has no question {quoted(event.name)}. Its answers: {known}")
        question = self.scheduled_questions[event.name].question
        fits = not question.required if event.response is None else question.accepts(event.response)
        _require(fits, f"the response does not fit the question {quoted(event.name)}")
        self.responses[event.name] = event.response

    def _cue(self, name: str) -> int:
        if name not in self.cue_index:
            raise EventError(f"there is no cue {quoted(name)}")
        return self.cue_index[name]

    def _start_trial(self, event: ev.TrialStarted, seconds: float) -> None:
        _require(not self.unrated_cues, "a trial starts before every cue's importance is rated")
        _require(self.current_trial is None, "a trial starts before the last one has finished")
        _require(
            event.slot in self.remaining_slots, f"slot {event.slot} is not among the trials still to come"
        )
        due = self.due_questions if self.latest_trial else self._askings_before
        self._skipped += [each for each in due if each.name not in self.responses]
        del self.remaining_slots[event.slot]
        self.latest_trial = self.new_trial(event.slot, advised=event.advised, onset_seconds=seconds)

    def _act(self, event: ev.CueOpened | ev.CueClosed | ev.ChoiceMade | ev.TimedOut, seconds: float) -> None:
        trial = self.current_trial
        if trial is None:
            raise EventError("a click or a timeout comes outside any trial")
        if isinstance(event, ev.CueOpened):
            cue = self._cue(event.cue)
            if len(trial.openings) >= limits.MAX_OPENINGS:
                raise EventError(f"more than the limit of {limits.MAX_OPENINGS:,} openings in one trial")
            if not trial.may_open(cue, event.side):
                raise EventError(f"cue {quoted(event.cue)} could not be opened here")
            trial.open_box(cue, event.side, seconds)
            return
        if isinstance(event, ev.CueClosed):
            _require(trial.may_close(), "no box could close here")
            trial.leave_box(seconds)
            return
        if isinstance(event, ev.ChoiceMade):
            _require(event.choice in trial.item.sides, f"there is no option {event.choice}")
            _require(trial.may_choose(), "the stopping rule allowed no choice here")
            trial.choice = event.choice
            trial.response_seconds = trial.seconds_since_onset(seconds)
        else:
            trial.timed_out = True
        trial.end_opening(seconds)
        if trial.block.practice:
            self.practice_trials.append(trial)
        else:
            self.trials.append(trial)
            self.trial_end_entry_numbers.append(self.entry_count)
            self.points += trial.points


def _require(condition: bool, otherwise: str) -> None:
    if not condition:
        raise EventError(otherwise)
