"""The PsychoPy window, and the loop that plays a session in it."""

import time
from collections import deque
from collections.abc import Callable

from cuesearch_experiment.display.input.input_handler import InputHandler
from cuesearch_experiment.display.input.keyboard import Keyboard, TextAssembler, edit_for, is_shortcut
from cuesearch_experiment.display.input.session_controls import SessionControls
from cuesearch_experiment.display.psychopy.window_setup import open_window
from cuesearch_experiment.display.text.typeface import Typeface
from cuesearch_experiment.display.widgets import Widget, pixel_under_pointer
from cuesearch_experiment.recording.booth import ActiveRecording, ending_the_log
from cuesearch_experiment.task.screen_flow import ScreenFlow
from cuesearch_experiment.task.screens import TextPage
from cuesearch_shared.session.events import WindowOpened
from cuesearch_shared.session.session_state import Session

# The window is drawn only when it changes. In between it looks for input this often, which is what makes
# a click's time good to about a millisecond rather than to a refresh.
_POLL_SECONDS = 0.001
_FAILURE_NOTICE_SECONDS = 3.0


class Window:
    """Opens when it is made."""

    def __init__(self, *, full_screen: bool) -> None:
        self._full_screen = full_screen
        self._psychopy = open_window(full_screen)
        from cuesearch_experiment.display.psychopy.canvas import Canvas

        self._canvas = Canvas(self._psychopy)
        self._keyboard, self._characters = Keyboard(self._psychopy.winHandle), TextAssembler()
        self._closed = False
        width, height = map(int, self._psychopy.frameBufferSize)
        self.size = width, height
        # On a Retina screen pyglet reports presses in points, and the frame buffer has more pixels.
        self._scale = width / int(self._psychopy.clientSize[0])
        self._presses: deque[Callable[[InputHandler], None]] = deque()
        self._to_paint: deque[Widget] = deque()
        self._exposed = self._looked_ahead = False
        # Polling PsychoPy's mouse misses short clicks, so every press is taken from pyglet as an event.
        self._psychopy.winHandle.push_handlers(
            on_mouse_press=self._on_mouse_press,
            on_mouse_motion=self._on_mouse_motion,
            on_mouse_drag=self._on_mouse_motion,
            on_mouse_leave=self._on_mouse_leave,
            on_key_press=self._on_key_press,
            on_text=self._on_text,
            on_text_motion=self._on_text_motion,
            on_text_motion_select=self._on_text_motion,
            on_close=self._on_close,
            on_expose=self._on_expose,
        )

    def close(self) -> None:
        if not self._closed:
            self._closed = True
            self._psychopy.close()

    def run_session(
        self, session: Session, typeface: Typeface, recording: ActiveRecording, *, resumed: bool
    ) -> bool:
        """Says whether it was the experimenter who left the session's last screen."""
        began = time.perf_counter()  # on Windows, `monotonic` moves in steps of 16 ms

        def clock() -> float:
            return time.perf_counter() - began

        course = ScreenFlow(session, clock, recording.recorder.record, resumed=resumed)
        with ending_the_log(course.controller, clock):
            width, height = self.size
            opened = WindowOpened(width_pixels=width, height_pixels=height, full_screen=self._full_screen)
            course.controller.log(opened, clock())
            controls = SessionControls(course, clock, self.size, typeface)
            self.attach(controls, typeface)
            while recording.check_can_continue(course.controller, clock()) and course.screen is not None:
                if not self.step():
                    self.idle()
        if recording.recorder.failure is not None:
            self._canvas.show(controls.lay_out(TextPage(session.protocol.text.stopped, ())))
            until = clock() + _FAILURE_NOTICE_SECONDS
            while clock() < until:
                self._psychopy.winHandle.dispatch_events()
                time.sleep(0.01)
        return controls.left_by_experimenter

    def attach(self, controls: InputHandler, typeface: Typeface) -> None:
        """Input that is still waiting was meant for what was there before."""
        self._psychopy.winHandle.dispatch_events()
        self._presses.clear()
        self._to_paint.clear()
        self._controls, self._exposed = controls, True
        self._canvas.reset(typeface)

    def step(self) -> bool:
        """Take input and, if anything has changed, draw a frame. Says whether it drew."""
        controls = self._controls
        self._psychopy.winHandle.dispatch_events()
        self._take_presses()
        controls.tick()
        pieces = controls.next_widgets()
        if pieces is None and not self._exposed:
            return False
        pieces, self._exposed = controls.widgets if pieces is None else pieces, False
        self._canvas.show(pieces)
        controls.mark_shown()
        # A flip dispatches events too. Those presses were aimed at the frame before it.
        self._take_presses()
        controls.widgets = pieces
        self._to_paint.clear()
        self._looked_ahead = False
        return True

    def idle(self) -> None:
        """Sleep a moment or, outside a trial, paint one piece ahead of time."""
        if not self._looked_ahead:
            self._looked_ahead = True
            self._to_paint.extend(self._controls.upcoming_widgets())
        elif self._to_paint:
            self._canvas.prepare(self._to_paint.popleft())
        else:
            time.sleep(_POLL_SECONDS)

    def _take_presses(self) -> None:
        while self._presses:
            self._presses.popleft()(self._controls)

    # The handlers only take note. On Windows and macOS they run in callbacks that would swallow an
    # exception, and returning True keeps the event from PsychoPy's own handlers.

    def _on_mouse_press(self, x: float, y: float, button: int, _modifiers: int) -> bool:
        from pyglet.window import mouse

        if button == mouse.LEFT:
            place = pixel_under_pointer(x, y, scale=self._scale, height_pixels=self.size[1])
            self._presses.append(lambda controls: controls.click(*place))
        return True

    def _on_mouse_motion(self, x: float, y: float, *_more: object) -> bool:
        place = pixel_under_pointer(x, y, scale=self._scale, height_pixels=self.size[1])
        self._presses.append(lambda controls: controls.point(*place))
        return True

    def _on_mouse_leave(self, _x: float, _y: float) -> bool:
        self._presses.append(lambda controls: controls.point_away())
        return True

    def _on_key_press(self, symbol: int | None, modifiers: int) -> bool:
        from pyglet.window import key

        name, shift = self._keyboard.pressed_key_name(symbol), modifiers & key.MOD_SHIFT
        if name == "escape":
            self._presses.append(lambda controls: controls.shift_escape() if shift else controls.escape())
        elif name == "q" and modifiers & key.MOD_COMMAND:
            self._on_close()
        elif not is_shortcut(modifiers):
            self._presses.append(
                lambda controls: controls.press_key("shift+tab" if name == "tab" and shift else name)
            )
        return True

    def _on_text(self, sent: str) -> bool:
        if text := self._characters.feed(sent):
            self._presses.append(lambda controls: controls.type_text(text))
        return True

    def _on_text_motion(self, motion: int) -> bool:
        if edit := edit_for(motion):
            self._presses.append(lambda controls: controls.edit(edit))
        return True

    def _on_close(self) -> bool:
        self._presses.append(lambda controls: controls.ask_to_close())
        return True

    def _on_expose(self) -> None:
        self._exposed = True
