"""`withdraw`: delete one participant's logs, and name the files that still hold their data."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cuesearch.cli import options
from cuesearch.terminal_messages import say
from cuesearch_shared.errors import CuesearchError, StorageError, did_you_mean, quoted
from cuesearch_shared.storage.default_folders import BOOTH_FOLDER, DATA_FOLDER, HOST_FOLDER, SERVICE_FOLDER

if TYPE_CHECKING:
    from cuesearch_modeling.sharing.withdraw import ParticipantFiles

app = typer.Typer()


@app.command(rich_help_panel=options.SHARE)
def withdraw(
    participant: Annotated[
        str,
        typer.Option(
            metavar="ID",
            help="The ID of the participant who has withdrawn. For an online study, you can give their "
            "ID at the panel.",
        ),
    ],
    folder: Annotated[
        Path, typer.Argument(help="The data folder. The logs are deleted from it and from its subfolders.")
    ] = DATA_FOLDER,
    session: Annotated[
        str | None,
        typer.Option(
            metavar="ID",
            help="Delete only this session, for when two people were given the same participant ID.",
        ),
    ] = None,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask for confirmation.")] = False,
    without_logs: Annotated[
        bool,
        typer.Option(
            "--without-logs",
            help="Record the withdrawal although this folder has no log of the participant, so that one "
            "that arrives later is refused.",
        ),
    ] = False,
) -> None:
    """Delete one participant's logs for good, and refuse any copy that arrives later."""
    from cuesearch_experiment.recording.enrolment import normalize_participant_id
    from cuesearch_modeling.data.tables.files import session_suffix, without_session_suffix
    from cuesearch_modeling.sharing.panel_withdrawal import forget_panel_id, pseudonym_for
    from cuesearch_modeling.sharing.withdraw import (
        find_participant_files,
        parse_session_id,
        withdraw_participant,
    )
    from cuesearch_shared.ids import lookalike_ids
    from cuesearch_shared.storage.withdrawals import has_withdrawn

    only_session = session_suffix(participant.strip()) if session is None else parse_session_id(session)
    typed_id = normalize_participant_id(without_session_suffix(participant.strip()))
    participant = pseudonym_for(folder, typed_id)
    if participant != typed_id:
        say(f"{quoted(typed_id)} has the pseudonym {quoted(participant)}. Use that on any other computer.")
    files = find_participant_files(folder, participant, only_session)
    name = quoted(participant) + (f" in session {only_session}" if only_session else "")
    for lookalike in lookalike_ids(participant, files.other_logs):
        _list_files(
            f"The ID {quoted(lookalike)} looks like {name}. If they are one person, withdraw both. "
            "These stay:",
            files.other_logs[lookalike],
        )
    if not (files.logs or without_logs or has_withdrawn(folder, participant, only_session)):
        _list_remaining(files)
        advice = (
            did_you_mean(participant, sorted(files.other_logs))
            if files.other_logs and not only_session
            else ""
        )
        raise CuesearchError(
            f"There is no log of {name} under {folder}. {advice}\n"
            "To refuse a later upload all the same, add --without-logs."
        )
    with _locked_against_booths(files, name):
        _list_files(f"This deletes for good the logs of {name}:", files.logs)
        if len(files.sessions) > 1:
            say(
                f"They are {len(files.sessions)} different sessions. Unless all are this person's, name one "
                f"with --session: {', '.join(sorted(files.sessions))}."
            )
        if not yes and not typer.confirm(f"Withdraw {name}?", err=True):
            raise CuesearchError("Nothing was deleted.")
        try:
            withdraw_participant(files)
        except CuesearchError:
            _list_remaining(files)
            raise
        files = forget_panel_id(files)
    deleted = "1 log" if len(files.logs) == 1 else f"{len(files.logs)} logs"
    say(f"Deleted {deleted}. Booths and services that use {folder} now refuse the ID {name}.")
    if folder.resolve().name in (BOOTH_FOLDER.name, HOST_FOLDER.name, SERVICE_FOLDER.name):
        parent_folder = folder.resolve().parent
        logs_in_parent = find_participant_files(parent_folder, participant, only_session).logs
        _list_files(f"These copies next door remain. Withdraw from {parent_folder} too:", logs_in_parent)
    _list_remaining(files)
    say(
        f"Copies may remain outside {folder}:\n"
        "  - If a booth or the service runs on another computer, run this command there too.\n"
        "  - Check your exports, reports, saved fits, lists of pay and backups, also in Downloads."
    )


@contextmanager
def _locked_against_booths(files: "ParticipantFiles", name: str) -> Iterator[None]:
    """Keep every booth from opening the participant's session, and refuse if one has it open.

    `name` is the participant as the error names them.
    """
    from cuesearch_experiment.recording.enrolment import lock_participant
    from cuesearch_shared.files.locks import LockedError
    from cuesearch_shared.storage.private_table import PRIVATE_TABLE
    from cuesearch_shared.storage.withdrawals import has_withdrawn

    with ExitStack() as locks:
        for folder in files.folders:
            if has_withdrawn(folder, files.participant, files.only_session):
                continue
            try:
                locks.enter_context(lock_participant(folder, files.participant))
            except LockedError as error:
                how = "in a booth. Stop it with Shift+Esc"
                if (folder / PRIVATE_TABLE).exists():
                    how = "at the host. Wait until it has paused, or stop the host"
                raise CuesearchError(
                    f"The session of {name} is open {how}, and try again.{error.advice}"
                ) from error
            except StorageError:
                pass  # the disk has no room for a new lock, and an open session would have made one
        yield


def _list_remaining(files: "ParticipantFiles") -> None:
    """Name the files that were not deleted, and may still hold the participant's data."""
    traces = files.remaining_data()
    _list_files("These are damaged or out of reach, may be anyone's, and were kept:", files.unreadable)
    _list_files("These exports and archives still hold the participant. Make them again:", traces.exports)
    _list_files("These tables still hold the participant. Delete their rows:", traces.tables)
    _list_files(
        "These files still have their ID at the panel, as a list of bonuses does. Delete their lines:",
        traces.panel_lists,
    )
    _list_files("These files still hold or name one of their sessions. Look at each:", traces.others)
    _list_files("These reports, saved fits and other files may hold the participant:", traces.unchecked)


def _list_files(heading: str, paths: Iterable[Path]) -> None:
    """Print a heading and the paths below it, if there are any."""
    if lines := [f"  {path}" for path in paths]:
        say("\n".join([heading, *lines]))
