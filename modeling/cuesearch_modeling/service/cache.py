"""The classifications of ended sessions, kept so that a restart need not work through them again.

A file counts only if it was made from the same log, by the same code and with the same strategies, and is
whole. Any other is ignored, so deleting or damaging the folder changes no result.
"""

import hashlib
import sys
import zlib
from contextlib import suppress
from functools import cache
from importlib import metadata
from pathlib import Path

import msgspec
from msgspec import Struct

import cuesearch_modeling
import cuesearch_shared
from cuesearch_modeling.service.stored_session import StoredSession
from cuesearch_shared.storage.log import CACHE_FOLDER
from cuesearch_shared.storage.withdrawals import has_withdrawn
from cuesearch_shared.strategies.user_strategies import UserStrategies
from cuesearch_shared.wire.headline import TrialLabel

_DIGEST_BYTES = hashlib.sha256().digest_size


class CachedResults(Struct, frozen=True):
    """Each trial's packed `Classified` message, and its label."""

    frames: list[bytes]
    labels: list[TrialLabel]


class ClassificationCache:
    def __init__(self, folder: Path, user_strategies: UserStrategies) -> None:
        self._folder = folder
        # Strategies that came from no file have nothing by which to tell that they are the same.
        self._key = (
            None
            if user_strategies.strategies and not user_strategies.source
            else _code_digest() + user_strategies.source.encode(errors="replace")
        )

    def read(self, copy: StoredSession) -> CachedResults | None:
        with suppress(OSError):
            content = self._path(copy).read_bytes()
            seal, body = content[:_DIGEST_BYTES], content[_DIGEST_BYTES:]
            if seal == self._seal(copy, copy.session.entry_count, body):
                return msgspec.msgpack.decode(zlib.decompress(body), type=CachedResults)
        return None

    def write(self, copy: StoredSession, events: int, kept: CachedResults) -> None:
        """`kept` is of the log's first `events`. It is not synced, since a torn file breaks its seal."""
        body, path = zlib.compress(msgspec.msgpack.encode(kept), 1), self._path(copy)
        if copy.path and (seal := self._seal(copy, events, body)):
            with suppress(OSError):
                path.parent.mkdir(exist_ok=True)
                path.write_bytes(seal + body)
                started = copy.session.started
                if has_withdrawn(self._folder, started.participant, started.session):  # in the meantime
                    path.unlink()

    def _path(self, copy: StoredSession) -> Path:
        return self._folder / CACHE_FOLDER / f"{copy.session.started.session}.classified"

    def _seal(self, copy: StoredSession, events: int, body: bytes) -> bytes | None:
        if self._key is None:
            return None
        return hashlib.sha256(self._key + copy.checksums[: events + 1].tobytes() + body).digest()


@cache
def _code_digest() -> bytes:
    """Of the source itself, since a version number stays the same from one commit to the next."""
    digest = hashlib.sha256(f"{sys.version} {metadata.version('numpy')} {metadata.version('scipy')}".encode())
    for package in (cuesearch_shared, cuesearch_modeling):
        for path in sorted(Path(package.__path__[0]).rglob("*.py")):
            digest.update(path.read_bytes())
    return digest.digest()
