"""`export` and `withdraw`."""

from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import typer

from cuesearch.cli import options
from cuesearch.cli.output import say
from cuesearch_modeling.data.read_options import ReadOptions
from cuesearch_shared.errors import CuesearchError, did_you_mean, quoted

app = typer.Typer()


@app.command(rich_help_panel=options.SHARE)
def export(
    data: options.DataArgument,
    reading: Annotated[ReadOptions, options.Without(("weights", "trials", "blocks_of"))],
    out: Annotated[Path, typer.Option(metavar="DIR", help="A new folder.")] = Path("cuesearch-dataset"),
    with_text: Annotated[
        bool, typer.Option("--with-text", help="Add what people typed, which may name them.")
    ] = False,
    keep: Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMN", help="Carry over a further column of a table or of --participants."),
    ] = None,
) -> None:
    """Write tidy tables with a codebook, as a Psych-DS dataset."""
    from cuesearch_modeling.data.study import load_study
    from cuesearch_modeling.sharing.dataset import write_dataset

    study = load_study(data, reading)
    rows = write_dataset(study, out, keep=keep or (), with_text=with_text)
    say(f"Wrote {out}. Rows: {', '.join(f'{table} {count:,}' for table, count in rows.items())}.")
    for note in study.notes:
        say(f"Note: {note}")


@app.command(rich_help_panel=options.SHARE)
def withdraw(
    participant: Annotated[str, typer.Option(metavar="ID", help="Who has withdrawn.")],
    folder: Annotated[Path, typer.Argument(help="Logs are removed here and below.")] = options.DATA_FOLDER,
    session: Annotated[
        str | None, typer.Option(metavar="ID", help="Only this session, where two people had one ID.")
    ] = None,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask for confirmation.")] = False,
    without_logs: Annotated[
        bool, typer.Option("--without-logs", help="Record the withdrawal even if no log has arrived here.")
    ] = False,
) -> None:
    """Delete one participant's logs, and refuse them from then on."""
    from cuesearch_experiment.enrolment import claimed, participant_id
    from cuesearch_modeling.data.table_files import session_in, without_session
    from cuesearch_modeling.sharing.withdraw import find_copies, remove, session_named
    from cuesearch_shared.locks import LockedError
    from cuesearch_shared.names import twins
    from cuesearch_shared.withdrawals import has_withdrawn

    only = session_in(participant.strip()) if session is None else session_named(session)
    participant = participant_id(without_session(participant.strip()))
    copies = find_copies(folder, participant, only)
    name = quoted(participant) + (f" in session {only}" if only else "")
    alike = twins(participant, copies.others)
    for twin in alike:
        _list(
            f"The ID {quoted(twin)} looks like {name}. If they are one person, withdraw both. These stay:",
            copies.others[twin],
        )
    if not (copies.logs or without_logs or has_withdrawn(folder, participant, only)):
        _list("These are damaged or out of reach, and may be anyone's:", copies.unreadable)
        _list("These exports have such an ID. Withdraw from the logs, and export again:", copies.exports)
        _list("These tables have such an ID. Delete its rows there:", copies.tables)
        advice = did_you_mean(participant, sorted(copies.others)) if copies.others and not only else ""
        raise CuesearchError(
            f"There is no log of {name} under {folder}. {advice}\n"
            "To refuse a later upload all the same, add --without-logs."
        )
    with ExitStack() as claims:
        for each in copies.folders:
            if not has_withdrawn(each, participant, only):
                try:
                    claims.enter_context(claimed(each, participant))
                except LockedError as error:
                    raise CuesearchError(
                        f"The session of {name} is open in a booth. Stop it with Shift+Esc, and try again."
                        + error.advice
                    ) from error
        _list(f"This deletes for good the logs of {name}:", copies.logs)
        if len(copies.sessions) > 1:
            say(
                f"They are {len(copies.sessions)} different sessions. Unless all are this person's, name one "
                f"with --session: {', '.join(sorted(copies.sessions))}."
            )
        if not yes and not typer.confirm(f"Withdraw {name}?", err=True):
            raise CuesearchError("Nothing was deleted.")
        remove(copies)
    say(f"Deleted {len(copies.logs)} logs. Booths and services that use {folder} now refuse the ID {name}.")
    _list("These are damaged or out of reach, may be anyone's, and were kept:", copies.unreadable)
    if folder.resolve().name in (options.BOOTH_FOLDER.name, options.SERVICE_FOLDER.name):
        above = folder.resolve().parent
        next_door = find_copies(above, participant, only).logs
        _list(f"These copies next door remain. Withdraw from {above} too:", next_door)
    _list("These exports still hold the participant. Delete them, and export again:", copies.exports)
    _list("These tables still hold the participant. Delete their rows:", copies.tables)
    say(
        "Copies may remain on the booth's or the service's computer if that is another one (withdraw there "
        "too), and in exports, reports, saved fits and backups."
    )


def _list(heading: str, paths: Iterable[Path]) -> None:
    if lines := [f"  {path}" for path in paths]:
        say("\n".join([heading, *lines]))
