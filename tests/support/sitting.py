"""A session's course without a window, on a clock that the test moves."""

from cuesearch_experiment.task.randomization import first_entries
from cuesearch_experiment.task.screen_flow import Course
from cuesearch_experiment.task.screens import Page, Stage, TrialScreen
from cuesearch_shared.session import events as ev
from cuesearch_shared.session.session_state import Session


class Sitting:
    """A course with its clock and its log. Given `entries`, it resumes them."""

    def __init__(self, protocol=None, entries=None):
        self.now = 0.0
        self.entries = list(entries or first_entries(protocol, "p", ev.Kind.REAL, 1))
        self.session = Session(self.entries[0])
        for entry in self.entries[1:]:
            self.session.apply(entry)
        self.course = Course(self.session, lambda: self.now, self.entries.append, resumed=bool(entries))

    def wait(self, seconds=1.0):
        self.now += seconds
        self.course.tick()
        self.course.shown()
        return self.course.screen

    def press(self, *targets, after=0.5):
        for target in targets:
            self.wait(after)
            self.course.press(target)
            self.course.shown()
        return self.course.screen

    def to_board(self):
        """The texts of the pages on the way."""
        read = []
        while not (isinstance(screen := self.course.screen, TrialScreen) and screen.stage is Stage.SEARCH):
            if isinstance(screen, Page):
                read.append(screen.text)
                self.press(screen.buttons[-1])
            elif screen is None:
                break
            else:
                self.wait()
        return read

    def events(self, kind):
        return [entry.event for entry in self.entries if isinstance(entry.event, kind)]
