"""Computers and a network on which things go wrong, for real cuesearch commands.

A command runs in a process of its own, whose calls of `os.fsync` are written down. A simulated power cut
then leaves of its folder only what had been synced: the names that each folder had at its last sync, and each
file's bytes up to its last sync, with perhaps some more.
"""

import errno
import itertools
import json
import multiprocessing
import os
import random
import shutil
import socket
import stat
import sys
import threading
import time
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path
from typing import NamedTuple

from cuesearch_experiment.task import randomization
from cuesearch_shared.files.locks import LOCKS_FOLDER
from cuesearch_shared.storage import annotations, log
from cuesearch_shared.wire import messages

PRELOADED = (
    "cuesearch.cli.main",
    "cuesearch.cli.terminal.live_table",
    "cuesearch_experiment.online.server",
    "cuesearch_experiment.simulation.group",
    "cuesearch_modeling.monitor.live",
    "cuesearch_shared.loading.protocol_folder",
    "chardet",
    "numpy.random",
    "uvicorn.protocols.http.h11_impl",
)
# A fork server starts a command in milliseconds, where Python and its imports take seconds.
if "forkserver" in multiprocessing.get_all_start_methods():
    PROCESSES = multiprocessing.get_context("forkserver")
    PROCESSES.set_forkserver_preload([*PRELOADED, *{"pytest"}.intersection(sys.modules)])
else:
    PROCESSES = multiprocessing.get_context("spawn")
CAN_LOSE_POWER = sys.platform != "win32"  # where a folder cannot be synced
KILLED = 137  # the exit code of a command that a `Fault` has killed


class Fault(NamedTuple):
    """What befalls a command just before its `step`, counted from 0. It is killed, unless the disk fills.

    A step is any change to the machine's folder: making, renaming, deleting or syncing something.
    """

    step: int
    fills_disk: bool = False


class Journal(NamedTuple):
    """What the simulation knows of a disk.

    Attributes:
        sizes: By inode, how many bytes of a file are synced.
        listings: By folder, its names at its last sync, each with its inode or, for a folder, None.
        promised: By session, how many events the machine has sent or confirmed.
        steps: One entry for each step that a command has taken.
    """

    sizes: dict
    listings: dict
    promised: dict
    steps: dict


class Machine:
    """Its data are in `folder`, and what the simulation knows of its disk in a folder of its own."""

    def __init__(self, folder, aside):
        self.folder, self.aside, self.process = folder, aside, None
        aside.mkdir(parents=True)
        self.output = aside / "output.txt"

    def start(self, *words, fault=None):
        self.process = PROCESSES.Process(
            target=_command, args=(self.folder, self.aside, list(map(str, words)), fault)
        )
        self.process.start()

    def run(self, *words, fault=None):
        """Run a command to its end, and return its exit code."""
        self.start(*words, fault=fault)
        self.process.join(240)
        return self.process.exitcode

    @property
    def is_running(self):
        return self.process is not None and self.process.is_alive()

    @property
    def printed(self):
        return self.output.read_text("utf-8") if self.output.exists() else ""

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.join()

    def fill_disk(self, full):
        (self.aside / "full").touch() if full else (self.aside / "full").unlink(missing_ok=True)

    def cut_power(self, rng):
        """Also checks that no event which this machine had sent or confirmed is gone."""
        self.kill()
        journal = self.journal()
        if self.folder.exists():
            self._restore(self.folder, journal, rng)
        for path in (self.folder / log.CACHE_FOLDER).glob("*"):
            os.truncate(path, rng.randint(0, path.stat().st_size))
        for session, promised in journal.promised.items():
            paths = [path for path in log.find_logs(self.folder) if log.read_owner(path).session == session]
            held = max((len(list(log.unchecked_lines(path))) for path in paths), default=0)
            assert held >= promised, f"{self.aside.name} lost an event that it had vouched for"
        self.sync()

    def _restore(self, folder, journal, rng):
        """Put a folder, and all below it, back to what was synced."""
        listing = journal.listings.get(str(folder), {})
        for path in _entries(folder):
            if not path.is_dir():
                path.unlink()
            elif path.name not in listing:
                shutil.rmtree(path)
        for name, inode in listing.items():
            path = folder / name
            if inode is None:
                path.mkdir(exist_ok=True)
                self._restore(path, journal, rng)
            else:
                os.link(self.aside / str(inode), path)
                size = path.stat().st_size
                os.truncate(path, rng.randint(min(journal.sizes.get(inode, 0), size), size))

    def synced_logs(self):
        journal = self.journal()
        logs = [
            (self.aside / str(inode)).read_bytes()[: journal.sizes.get(inode, 0)]
            for listing in journal.listings.values()
            for name, inode in listing.items()
            if Path(name).match("[!.]*.jsonl")
        ]
        return [each[: each.rfind(b"\n") + 1] for each in logs]

    def journal(self):
        journal = Journal({}, {}, {}, {})
        with suppress(FileNotFoundError):
            for field, key, value in map(json.loads, (self.aside / "journal").read_text().splitlines()):
                getattr(journal, field)[key] = value
        return journal

    def sync(self):
        """Take all that is in the folder now as safe."""
        for folder in _folders(self.folder):
            _note_listing(self.aside, folder)
            for path in filter(Path.is_file, _entries(folder)):
                _note(self.aside, "sizes", path.stat().st_ino, path.stat().st_size)


def _entries(folder):
    """What is in a folder, but for the locks and the cache, which need not outlast a power cut."""
    return [path for path in folder.glob("*") if path.name not in (LOCKS_FOLDER, log.CACHE_FOLDER)]


def _folders(folder):
    if folder.is_dir():
        yield folder
        for path in _entries(folder):
            yield from _folders(path)


def _note(aside, *entry):
    with (aside / "journal").open("a") as file:
        file.write(json.dumps(entry) + "\n")


def _note_listing(aside, folder):
    """Write down a folder's names. Each file gets a link in `aside`, so that it outlives being replaced."""
    listing, link = {}, aside / "link"
    for path in _entries(folder):
        if path.is_dir():
            listing[path.name] = None
            continue
        link.unlink(missing_ok=True)
        with suppress(FileNotFoundError):  # another thread has just renamed it
            os.link(path, link)
            listing[path.name] = link.stat().st_ino
            link.replace(aside / str(listing[path.name]))
    _note(aside, "listings", str(folder), listing)


def _step_taker(folder, aside, fault):
    """Return the function to call before each step. Python's audit events call it for all but syncs."""
    steps = itertools.count()

    def take_step():
        step = next(steps)
        _note(aside, "steps", step, None)
        if step == fault.step:
            (aside / "full").touch() if fault.fills_disk else os._exit(KILLED)

    def audit(event, arguments):
        is_writing = event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)
        is_change = is_writing or event in ("os.mkdir", "os.rename", "os.remove", "os.rmdir")
        if is_change and str(arguments[0]).startswith(str(folder)) and LOCKS_FOLDER not in str(arguments[0]):
            take_step()

    sys.addaudithook(audit)
    return take_step


def _command(folder, aside, words, fault):
    from cuesearch.cli import lab_network
    from cuesearch.cli.main import main

    if words[0] == "launchers":  # so that the user's settings are on the disk that fails
        lab_network.settings_folder = lambda: folder / "settings" / "cuesearch"
    fsync, pack, now = os.fsync, messages.pack, time.time
    take_step = _step_taker(folder, aside, fault) if fault else lambda: None
    listing_lock = threading.Lock()

    def watched_fsync(descriptor):
        take_step()
        status = os.fstat(descriptor)
        if stat.S_ISDIR(status.st_mode):
            fsync(descriptor)
            with listing_lock:
                for each in _folders(folder):
                    if os.path.samestat(each.stat(), status):
                        _note_listing(aside, each)
        elif (aside / "full").exists():
            raise OSError(errno.ENOSPC, "No space left on device")
        else:
            fsync(descriptor)
            _note(aside, "sizes", status.st_ino, status.st_size)

    def watched_pack(message):
        if isinstance(message, messages.Stored):
            _note(aside, "promised", message.session, message.events)
        elif isinstance(message, messages.Deliver) and message.lines:
            _note(aside, "promised", message.session, message.first + len(message.lines))
        return pack(message)

    def jump():
        return random.choice([0, 0, -3600, 3600, -4e8, 4e8])

    class Jumping(datetime):
        @classmethod
        def now(cls, zone):
            return datetime.now(zone) + timedelta(seconds=jump())

    os.fsync, messages.pack, time.time = watched_fsync, watched_pack, lambda: now() + jump()
    randomization.datetime = annotations.datetime = Jumping
    with (aside / "output.txt").open("a") as output:
        for stream in (sys.stdout, sys.stderr):
            os.dup2(output.fileno(), stream.fileno())
    sys.argv = ["cuesearch", *words]
    main()


class BadLink:
    """An `address` that leads to `port` on this machine, and delays, splits and now and then drops."""

    def __init__(self, port):
        self._port, self._listener = port, socket.create_server(("127.0.0.1", 0))
        self.address = f"127.0.0.1:{self._listener.getsockname()[1]}"
        self.is_cut = False  # whatever is sent vanishes
        threading.Thread(target=self._accept, daemon=True).start()

    def close(self):
        with suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self):
        with suppress(OSError):
            while near := self._listener.accept()[0]:
                try:
                    far = socket.create_connection(("127.0.0.1", self._port))
                except OSError:
                    near.close()
                    continue
                for ends in ((near, far), (far, near)):
                    ends[0].setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    threading.Thread(target=self._carry, args=ends, daemon=True).start()

    def _carry(self, source, target):
        with suppress(OSError):
            while (data := source.recv(65536)) and not self.is_cut and random.random() > 0.003:
                at = random.randint(0, len(data))
                target.sendall(data[:at])
                time.sleep(random.choice([0] * 18 + [0.005, 0.05]))
                target.sendall(data[at:])
        with suppress(OSError):
            target.shutdown(socket.SHUT_RDWR)
        source.close()
