"""Computers and a network on which things go wrong, for real cuesearch commands.

A command runs in a process of its own, whose calls of `os.fsync` are written down. A simulated power cut
then leaves of its folder only what had been synced: the names that a synced folder had, and each file's bytes
up to its last sync, with perhaps some more.
"""

import errno
import json
import multiprocessing
import os
import random
import socket
import stat
import sys
import threading
import time
from contextlib import suppress
from datetime import datetime, timedelta

from cuesearch_experiment.task import randomization
from cuesearch_shared.storage import annotations, log
from cuesearch_shared.wire import messages

PRELOADED = (
    "cuesearch.cli.main",
    "cuesearch.cli.terminal.live_table",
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


class Machine:
    """Its data are in `folder`, and what the simulation knows of its disk in a folder of its own."""

    def __init__(self, folder, aside):
        self.folder, self.aside, self.process = folder, aside, None
        aside.mkdir(parents=True)
        self.output = aside / "output.txt"

    def start(self, *words):
        self.process = PROCESSES.Process(
            target=_command, args=(self.folder, self.aside, list(map(str, words)))
        )
        self.process.start()

    @property
    def is_running(self):
        return self.process is not None and self.process.is_alive()

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.join()

    def fill_disk(self, full):
        (self.aside / "full").touch() if full else (self.aside / "full").unlink(missing_ok=True)

    def cut_power(self, rng):
        """Also checks that no event which this machine had sent or confirmed is gone."""
        self.kill()
        sizes, names, promised = self._journal()
        for folder in (self.folder, self.folder / "late"):
            for path in folder.glob("*.jsonl*"):
                path.unlink()
            for name, inode in names.get(str(folder), {}).items():
                os.link(self.aside / str(inode), folder / name)
                size = (folder / name).stat().st_size
                os.truncate(folder / name, rng.randint(min(sizes.get(inode, 0), size), size))
        for path in (self.folder / log.CACHE_FOLDER).glob("*"):
            os.truncate(path, rng.randint(0, path.stat().st_size))
        held = [len(list(log.unchecked_lines(path))) for path in log.find_logs(self.folder)]
        assert max(held, default=0) >= promised, f"{self.folder.name} lost an event that it had vouched for"
        self.sync()

    def synced_logs(self):
        sizes, names, _ = self._journal()
        inodes = [inode for folder in names.values() for inode in folder.values()]
        logs = [(self.aside / str(inode)).read_bytes()[: sizes.get(inode, 0)] for inode in inodes]
        return [each[: each.rfind(b"\n") + 1] for each in logs]

    def _journal(self):
        sizes, names, promised = {}, {}, 0
        with suppress(FileNotFoundError):
            for what, key, value in map(json.loads, (self.aside / "journal").read_text().splitlines()):
                if what == "promised":
                    promised = value
                else:
                    (sizes if what == "file" else names)[key] = value
        return sizes, names, promised

    def sync(self):
        """Take all that is in the folder now as safe."""
        for folder in (self.folder, self.folder / "late"):
            _note_folder(self.aside, folder)
            for path in folder.glob("*.jsonl"):
                _note(self.aside, "file", path.stat().st_ino, path.stat().st_size)


def _note(aside, *entry):
    with (aside / "journal").open("a") as file:
        file.write(json.dumps(entry) + "\n")


def _note_folder(aside, folder):
    names = {path.name: path.stat().st_ino for path in folder.glob("[!.]*.jsonl")}
    for name, inode in names.items():
        with suppress(FileExistsError):
            os.link(folder / name, aside / str(inode))  # so that it outlives being replaced
    _note(aside, "folder", str(folder), names)


def _command(folder, aside, words):
    from cuesearch.cli.main import main

    fsync, pack, now = os.fsync, messages.pack, time.time

    def watched_fsync(descriptor):
        status = os.fstat(descriptor)
        if (aside / "full").exists() and not stat.S_ISDIR(status.st_mode):
            raise OSError(errno.ENOSPC, "No space left on device")
        fsync(descriptor)
        if not stat.S_ISDIR(status.st_mode):
            _note(aside, "file", status.st_ino, status.st_size)
        for each in (folder, folder / "late"):
            if each.exists() and os.path.samestat(each.stat(), status):
                _note_folder(aside, each)

    def watched_pack(message):
        if isinstance(message, messages.Stored):
            _note(aside, "promised", "", message.events)
        elif isinstance(message, messages.Deliver) and message.lines:
            _note(aside, "promised", "", message.first + len(message.lines))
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
