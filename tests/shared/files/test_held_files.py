"""Files that a virus scanner or OneDrive has open, which Windows reports as a `PermissionError`."""

import os
from pathlib import Path

import pytest

from cuesearch_shared.errors import CuesearchError
from cuesearch_shared.files import atomic
from cuesearch_shared.storage import log
from support.logs import simulated_lines


def hold(monkeypatch, owner, operation, *, times):
    """Make an operation fail so many times. Returns the failures that are still to come."""
    refusals, operate = [PermissionError(13, "Access is denied")] * times, getattr(owner, operation)

    def held(*arguments, **options):
        if refusals:
            raise refusals.pop()
        return operate(*arguments, **options)

    monkeypatch.setattr(owner, operation, held)
    return refusals


WRITERS = [log.create_log, atomic.write_file, lambda path, content: log.write_whole(path, [content])]


@pytest.mark.parametrize("write", WRITERS)
def test_a_new_file_that_is_held_for_a_moment_is_written(tmp_path, monkeypatch, write):
    refusals = hold(monkeypatch, os, "replace", times=2)
    write(tmp_path / "file", b"whole")
    assert refusals == []
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {"file": b"whole"}


@pytest.mark.parametrize("write", WRITERS)
def test_a_file_that_stays_held_is_not_blamed_on_the_disk(tmp_path, monkeypatch, write):
    monkeypatch.setattr(atomic, "_HELD_SECONDS", 0.0)
    hold(monkeypatch, os, "replace", times=1000)
    with pytest.raises(CuesearchError, match="no other program") as refusal:
        write(tmp_path / "file", b"whole")
    assert "room" not in str(refusal.value)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("operation", ["rename", "rmdir"])
def test_a_folder_with_a_held_file_is_written(tmp_path, monkeypatch, operation):
    hold(monkeypatch, Path, operation, times=2)
    atomic.write_folder(tmp_path, {"data/a.csv": b"a", "b.json": b"b"})
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["a.csv", "b.json", "data"]


def test_a_held_log_is_made_ready_for_appending_and_deleted(tmp_path, monkeypatch):
    path, lines = tmp_path / "p.jsonl", simulated_lines()[1]
    log.create_log(path, lines[0], lines[1][:9])
    torn = log.read_log(path)
    hold(monkeypatch, Path, "open", times=2)
    log.prepare_for_appending(torn)
    assert path.read_bytes() == lines[0]
    hold(monkeypatch, os, "unlink", times=2)
    atomic.delete_file(path)
    assert not path.exists()
