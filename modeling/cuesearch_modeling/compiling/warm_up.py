"""Classifying a few made-up trials on each kind of board, so that every compiled function gets called."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache

from cuesearch_modeling.classify.classifier import Classifier
from cuesearch_modeling.classify.item_selector import ItemSelector
from cuesearch_modeling.data.participant import CellOpening, Task, Trial
from cuesearch_shared.protocol.schema import Cue, Item, Stopping, Weights
from cuesearch_shared.strategies.cue_arrays import CueArrays

_CUES = (
    Cue(name="first", label="", validity=0.8, discrimination=0.3),
    Cue(name="second", label="", validity=0.75, discrimination=0.5),
    Cue(name="third", label="", validity=0.7, discrimination=0.9, binary=False),
)
_OPTIONS = (
    ((1.0, 0.0, 0.0), (0.0, 1.0, 1.0)),
    ((0.0, 1.0, 0.0), (0.0, 0.0, 1.0)),
    ((1.0, 1.0, 1.0), (0.0, 1.0, 0.0)),
    ((1.0, 0.0, 1.0), (1.0, 0.0, 0.0)),
)
_ITEMS = tuple(Item(name=str(index), options=options, correct="A") for index, options in enumerate(_OPTIONS))
_REPEATS = 6  # some of the summary is worked out only once a session is long enough for a switch


@cache
def warm_up() -> None:
    """Load the machine code of the classifier into this process, and compile what is not on the disk."""
    for task in _tasks():
        classifier = Classifier(task)
        trials = [_trial(task, number, item) for number, item in enumerate(task.items, start=1)]
        classifier.observe(*trials[: -len(_ITEMS)])  # many at once, as in an analysis
        for trial in trials[-len(_ITEMS) :]:  # and one by one, as in the service
            classifier.observe(trial)
            classifier.classification()
        ItemSelector(classifier).information()


def _tasks() -> Iterator[Task]:
    rows = Task(
        CueArrays(_CUES, Weights.VALIDITY), _ITEMS * _REPEATS, has_clicks=True, screen_order=(2, 0, 1)
    )
    yield rows
    yield replace(rows, stopping=Stopping.FORCED)
    yield replace(rows, is_cell_board=True)
    graded = tuple(_divided(item, divisor) for divisor, item in enumerate(_ITEMS, start=1))
    yield replace(rows, is_cell_board=True, items=graded * _REPEATS)  # on which cutoffs are learned
    yield replace(rows, has_clicks=False, has_times=True, has_confidence=True)


def _divided(item: Item, divisor: int) -> Item:
    options = tuple(tuple(value / divisor for value in option) for option in item.options)
    return Item(name=item.name, options=options, correct=item.correct)


def _trial(task: Task, number: int, item: Item) -> Trial:
    """Return a trial on which A is chosen, after the cues were opened in turn up to one that differs."""
    trial = Trial(number, item, choice="A", response_seconds=1.0 + number, confidence=float(number))
    if not task.has_clicks:
        return trial
    deciding_cue = next(cue for cue in range(len(_CUES)) if task.discriminates(item, cue))
    searched = tuple(range(deciding_cue + 1))
    cells = tuple(CellOpening(option, cue) for cue in searched for option in range(task.n_options))
    return replace(
        trial, searched=searched, n_searched=len(searched), openings=cells if task.is_cell_board else None
    )
