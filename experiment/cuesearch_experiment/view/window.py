"""The PsychoPy window, and the loop that plays a session in it."""

import time
from collections import deque
from collections.abc import Callable
from functools import partial

from cuesearch_experiment.booth import Recording, ended_on_error
from cuesearch_experiment.course import Course
from cuesearch_experiment.screens import Page, TrialScreen
from cuesearch_experiment.view.controls import Controls
from cuesearch_experiment.view.fonts import Typeface
from cuesearch_experiment.view.keyboard import Keyboard
from cuesearch_experiment.view.opening import open_window
from cuesearch_experiment.view.scene import Piece, pixel_of
from cuesearch_shared.events import WindowOpened
from cuesearch_shared.session import Session

# The window is drawn only when it changes. In between it looks for input this often, which is what makes
# a click's time good to about a millisecond rather than to a refresh.
_POLL_SECONDS = 0.001
_FAILURE_NOTICE_SECONDS = 3.0


class Window:
    """Opens when it is made."""

    def __init__(self, *, full_screen: bool) -> None:
        self._full_screen = full_screen
        self._psychopy = open_window(full_screen)
        self._keyboard = Keyboard(self._psychopy.winHandle)
        self._closed = False
        width, height = map(int, self._psychopy.frameBufferSize)
        self.size = width, height
        # On a Retina screen pyglet reports presses in points, and the frame buffer has more pixels.
        self._scale = width / int(self._psychopy.clientSize[0])
        self._presses: deque[Callable[[], None]] = deque()
        self._to_paint: deque[Piece] = deque()
        self._exposed = self._looked_ahead = False

    def close(self) -> None:
        if not self._closed:
            self._closed = True
            self._psychopy.close()

    def play(self, session: Session, typeface: Typeface, recording: Recording, *, resumed: bool) -> None:
        began = time.perf_counter()  # on Windows, `monotonic` moves in steps of 16 ms

        def clock() -> float:
            return time.perf_counter() - began

        course = Course(session, clock, recording.recorder.record, resumed=resumed)
        with ended_on_error(course):
            width, height = self.size
            course.log(WindowOpened(width_pixels=width, height_pixels=height, full_screen=self._full_screen))
            self.attach(course, Controls(course, clock, self.size, typeface), typeface)
            while recording.attend(course) and course.screen is not None:
                if not self.step():
                    self.idle()
        if recording.recorder.failure is not None:
            self._canvas.show(self._controls.lay_out(Page(session.protocol.text.stopped, ())))
            until = clock() + _FAILURE_NOTICE_SECONDS
            while clock() < until:
                self._psychopy.winHandle.dispatch_events()
                time.sleep(0.01)

    def attach(self, course: Course, controls: Controls, typeface: Typeface) -> None:
        from cuesearch_experiment.view.canvas import Canvas  # pyglet's OpenGL needs a display to be imported

        self._course, self._controls, self._canvas = course, controls, Canvas(self._psychopy, typeface)
        # Polling PsychoPy's mouse misses short clicks, so every press is taken from pyglet as an event.
        self._psychopy.winHandle.push_handlers(
            on_mouse_press=self._on_mouse_press,
            on_mouse_motion=self._on_mouse_motion,
            on_mouse_drag=self._on_mouse_motion,
            on_mouse_leave=self._on_mouse_leave,
            on_key_press=self._on_key_press,
            on_close=self._on_close,
            on_expose=self._on_expose,
        )

    def step(self) -> bool:
        """Take input and, if anything has changed, draw a frame. Says whether it drew."""
        course, controls = self._course, self._controls
        self._psychopy.winHandle.dispatch_events()
        self._take_presses()
        course.tick()
        pieces = controls.next_pieces()
        if pieces is None and not self._exposed:
            return False
        pieces, self._exposed = controls.pieces if pieces is None else pieces, False
        self._canvas.show(pieces)
        course.shown()
        # A flip dispatches events too. Those presses were aimed at the frame before it.
        self._take_presses()
        controls.pieces = pieces
        self._to_paint.clear()
        self._looked_ahead = isinstance(course.screen, TrialScreen)  # where painting would make a click late
        return True

    def idle(self) -> None:
        """Sleep a moment or, outside a trial, paint one piece ahead of time."""
        if not self._looked_ahead:
            self._looked_ahead = True
            self._to_paint.extend(self._controls.pieces_to_come())
        elif self._to_paint:
            self._canvas.prepare(self._to_paint.popleft())
        else:
            time.sleep(_POLL_SECONDS)

    def _take_presses(self) -> None:
        while self._presses:
            self._presses.popleft()()

    # The handlers only take note. On Windows and macOS they run in callbacks that would swallow an
    # exception, and returning True keeps the event from PsychoPy's own handlers.

    def _on_mouse_press(self, x: float, y: float, button: int, _modifiers: int) -> bool:
        from pyglet.window import mouse

        if button == mouse.LEFT:
            place = pixel_of(x, y, scale=self._scale, height_pixels=self.size[1])
            self._presses.append(partial(self._controls.click, *place))
        return True

    def _on_mouse_motion(self, x: float, y: float, *_more: object) -> bool:
        place = pixel_of(x, y, scale=self._scale, height_pixels=self.size[1])
        self._presses.append(partial(self._controls.point, *place))
        return True

    def _on_mouse_leave(self, _x: float, _y: float) -> bool:
        self._presses.append(self._controls.point_away)
        return True

    def _on_key_press(self, symbol: int | None, modifiers: int) -> bool:
        from pyglet.window import key

        name, controls = self._keyboard.name(symbol), self._controls
        if name == "escape" and modifiers & key.MOD_SHIFT:
            self._presses.append(self._course.stop)
        elif name == "escape" or (name == "q" and modifiers & key.MOD_COMMAND):
            self._presses.append(controls.ask_to_stop)
        else:
            self._presses.append(partial(controls.key, name))
        return True

    def _on_close(self) -> bool:
        self._presses.append(self._controls.ask_to_stop)
        return True

    def _on_expose(self) -> None:
        self._exposed = True
