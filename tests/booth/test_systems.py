"""What Windows and macOS need of the window, against stand-ins for what they and pyglet provide."""

import sys
from types import SimpleNamespace
from unittest.mock import Mock, call

import pytest

from cuesearch_experiment.view import opening
from cuesearch_experiment.view.keyboard import key_name, windows_place


@pytest.mark.parametrize(
    ("symbol", "details", "name"),
    [
        ("END", 0x004F0001, "1"),  # the numpad without NumLock
        ("UP", 0x00480001, "8"),
        ("UP", 0x01480001, "up"),
        ("NUM_5", 0x004C0001, "5"),
        ("_2", 0x00030001, "2"),
        ("Q", 0x001E0001, "q"),  # AZERTY
        ("A", 0x00100001, "a"),
        (str(0xE5 << 32), 0x00300001, "b"),  # taken by a Chinese or Japanese input method
        (str(0xE5 << 32), 0x00310001, ""),
        ("RETURN", 0x011C0001, "enter"),
    ],
)
def test_a_windows_key_message_is_named(symbol, details, name):
    assert key_name(symbol, windows_place(details)) == name


@pytest.mark.parametrize(("release", "waits"), [("12.7.6", False), ("13.6", False), ("14.0", True)])
def test_a_mac_waits_for_a_display_link_only_where_there_is_one_and_has_no_quit(release, waits, monkeypatch):
    monkeypatch.setitem(sys.modules, "AppKit", app_kit := Mock())
    monkeypatch.setattr("platform.mac_ver", lambda: (release, (), ""))
    window = SimpleNamespace(backend=SimpleNamespace(refreshEventHandlerMacOS=object()))
    opening.adapt_to_macos(window)
    assert hasattr(window.backend, "refreshEventHandlerMacOS") == waits
    app_kit.NSApplication.sharedApplication().setMainMenu_.assert_called_once_with(
        app_kit.NSMenu.alloc().init()
    )


def test_a_flip_in_a_window_on_windows_returns_once_the_desktop_has_drawn_it():
    system = Mock()
    handle = SimpleNamespace(set_vsync=system.set_vsync, flip=system.swap)
    opening.flip_with_the_desktop(handle, system.wait)
    handle.flip()
    assert system.mock_calls == [call.set_vsync(False), call.swap(), call.wait()]
