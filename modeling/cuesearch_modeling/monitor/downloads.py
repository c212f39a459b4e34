"""The report and the export, made by their commands in a process that gives way to the service.

What is made stays in memory, and only for as long as every session in it is still the service's. While it is
being made, its files are in the service's folder, where `withdraw` finds what a killed service has left.
"""

import shutil
import sys
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory

from msgspec import Struct
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from cuesearch_modeling.monitor.child_process import background_process
from cuesearch_modeling.service.service import RunningService
from cuesearch_shared.errors import CuesearchError
from cuesearch_shared.session.events import SessionKind
from cuesearch_shared.storage.withdrawals import DRAFTS_FOLDER

# -P: a lab's own cuesearch.py in the working folder must not stand in for the package.
_CUESEARCH = [sys.executable, "-P", "-m", "cuesearch"]
_POLL_SECONDS = 0.25
_ERROR_LINES_SHOWN = 5  # of a command that fails
_OUTDATED = "A session in it has been withdrawn or removed. Make it again."


@dataclass(frozen=True)
class DownloadCommand:
    """`command` is given the folder of logs, and `--out` with `name`. A folder is handed over as a zip."""

    arguments: Sequence[str]
    output_name: str


class DownloadStatus(Struct, frozen=True, omit_defaults=True):
    making: bool = False
    made_utc: str = ""
    problem: str = ""


@dataclass(frozen=True)
class DownloadFile:
    name: str
    content: bytes


class Download:
    def __init__(self, service: RunningService, recipe: DownloadCommand) -> None:
        self._service, self._recipe = service, recipe
        self.status = DownloadStatus()
        self._file: DownloadFile | None = None
        self._sessions: set[str] = set()  # that may be in it
        self._thread: threading.Thread | None = None
        self._stop = threading.Event()

    def start(self) -> None:
        """Returns at once. While it is being made, asking again changes nothing."""
        if not self.status.making:
            self.close()
            self.status, self._sessions = DownloadStatus(making=True), self._stored()
            self._stop.clear()
            self._thread = threading.Thread(target=self._make_and_keep, name="download")
            self._thread.start()

    def finished_file(self) -> DownloadFile | None:
        return self._file if self._sessions <= self._stored() else None

    def close(self) -> None:
        self._stop.set()
        if self._thread:
            self._thread.join()

    def _stored(self) -> set[str]:
        starts = (booth.session.started for booth in self._service.session_statuses())
        return {started.session for started in starts if started.kind is not SessionKind.REPLAY}

    def _make_and_keep(self) -> None:
        try:
            began = datetime.now(UTC).isoformat(timespec="seconds")
            work = self._service.folder.absolute() / DRAFTS_FOLDER
            work.mkdir(parents=True, exist_ok=True)
            with TemporaryDirectory(dir=work, ignore_cleanup_errors=True) as folder:
                self._file = self._made_in(Path(folder))
            self.status = DownloadStatus(made_utc=began)
            while not self._stop.wait(1):
                self._require_sessions()
        except (CuesearchError, OSError) as error:
            self.status = DownloadStatus(problem=str(error))
        finally:
            self._file = None

    def _require_sessions(self) -> None:
        if not self._sessions <= self._stored():
            raise CuesearchError(_OUTDATED)

    def _made_in(self, folder: Path) -> DownloadFile:
        out, said = folder / self._recipe.output_name, folder / "said.txt"
        words = [*self._recipe.arguments, str(self._service.folder.absolute()), "--out", str(out)]
        with background_process([*_CUESEARCH, *words], said) as process:
            while process.poll() is None:
                if self._stop.wait(_POLL_SECONDS):
                    raise CuesearchError("The service has stopped.")
                self._sessions |= self._stored()  # the command may read one that began after it did
                self._require_sessions()
        if process.returncode:
            lines = said.read_text("utf-8", "replace").splitlines()[-_ERROR_LINES_SHOWN:]
            raise CuesearchError(" ".join(lines) or "It was ended from outside, perhaps for lack of memory.")
        if out.is_dir():
            out = Path(shutil.make_archive(str(out), "zip", folder, out.name))
        return DownloadFile(out.name, out.read_bytes())


@contextmanager
def available_downloads(service: RunningService, strategies: Path | None) -> Iterator[dict[str, Download]]:
    """`strategies` is the researcher's file, so that the report classifies as the service does."""
    own = ["--strategies", str(strategies.absolute())] if strategies else []
    downloads = {
        "report": Download(service, DownloadCommand(["report", *own], "report.html")),
        "export": Download(service, DownloadCommand(["export"], "cuesearch-dataset")),
    }
    try:
        yield downloads
    finally:
        for download in downloads.values():
            download.close()


def download_routes(downloads: Mapping[str, Download]) -> list[Route]:
    def route(name: str, download: Download) -> Route:
        async def respond(request: Request) -> Response:
            if request.method == "POST":
                download.start()
                return Response(status_code=202)
            if (file := download.finished_file()) is None:
                raise HTTPException(404, f"There is no {name} to download. Make it on the monitor's page.")
            # Never shown from here, where it would share the monitor's rights.
            saved = {"Content-Disposition": f'attachment; filename="{file.name}"'}
            return Response(file.content, headers=saved, media_type="application/octet-stream")

        return Route(f"/downloads/{name}", respond, methods=["GET", "POST"])

    return [route(name, download) for name, download in downloads.items()]
