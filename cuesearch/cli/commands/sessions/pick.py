"""`pick`: which version of a session counts, where its logs disagree."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cuesearch.cli import options
from cuesearch.cli.options import OutputFormat
from cuesearch.cli.terminal.output import show
from cuesearch.terminal_messages import say
from cuesearch_shared.errors import CuesearchError, quoted
from cuesearch_shared.storage.default_folders import DATA_FOLDER

if TYPE_CHECKING:
    from cuesearch_shared.storage.versions import LogVersion, SessionVersions

app = typer.Typer()


@app.command(rich_help_panel=options.RUN)
def pick(
    data: Annotated[
        Path, typer.Argument(metavar="DATA", help="A folder that holds the booths' and the service's logs.")
    ] = DATA_FOLDER,
    use: Annotated[
        str | None,
        typer.Option(
            metavar="VERSION",
            help="Make this version of a log count. Copy its name from the list that the command prints "
            "without this option. Nothing is deleted.",
        ),
    ] = None,
) -> None:
    """List the sessions whose logs disagree, and choose which version of a log counts."""
    from cuesearch_modeling.data.logs.log_folder import read_log_folder
    from cuesearch_modeling.data.logs.picking import save_pick
    from cuesearch_modeling.data.study import list_data_files

    if not data.is_dir():
        raise CuesearchError(f"{data} is not a folder. Name the folder that holds the session logs.")
    notes: list[str] = []
    folder, files = list_data_files(data, notes)
    sessions = read_log_folder(folder, files, notes).sessions
    disputed = [session for session in sessions if len(session.versions) > 1 or session.counted is None]
    if use is None:
        _list_versions(folder, disputed, len(sessions))
        for note in notes:
            say(f"Note: {note}")
        return
    code = use.strip().lower()
    matches = [
        (session, version) for session in disputed for version in session.versions if version.code == code
    ]
    if len(matches) != 1:
        raise CuesearchError(
            f"{quoted(use)} names no single version under {data}. Run this command without --use, and copy "
            "one from the list. A version gets a new name when its log grows."
        )
    session, chosen = matches[0]
    folders = save_pick(files, session, chosen)
    say(f"For {quoted(session.participant)}, version {code} counts ({chosen.summary}). This is recorded in:")
    for recorded_in in folders:
        say(f"  {recorded_in}")
    say("Nothing was deleted.")
    say("To tell the other computers, open the booth window or run `cuesearch send` at each booth.")


def _list_versions(folder: Path, disputed: list["SessionVersions"], session_count: int) -> None:
    """Print a row for each version of the `disputed` sessions. `session_count` includes all others too."""
    import pandas as pd

    from cuesearch_shared.ids import natural_sort_key

    if not disputed:
        say(f"No logs under {folder} disagree, so there is nothing to pick. Sessions: {session_count}.")
        return
    rows = [
        {
            "participant": session.participant,
            "version": version.code,
            "booth": version.session.booth,
            "trials": f"{len(version.session.trials)} of {version.session.planned_trials}",
            "ending": version.session.ended.ending.value if version.session.ended else "unfinished",
            "counted": _whether_counted(session, version),
            "log": version.path.relative_to(folder).as_posix(),
        }
        for session in sorted(
            disputed, key=lambda session: (natural_sort_key(session.participant), session.session_id)
        )
        for version in session.versions
    ]
    show(pd.DataFrame(rows), OutputFormat.TABLE)
    say("To make a version count, run this command again with --use VERSION.")


def _whether_counted(session: "SessionVersions", version: "LogVersion") -> str:
    if session.counted is None:
        return "not picked"
    return "yes" if version is session.counted else "no"
