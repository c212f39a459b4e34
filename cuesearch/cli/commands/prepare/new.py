"""`new`: start a study from a copy of a protocol."""

import re
from pathlib import Path
from typing import Annotated

import typer

from cuesearch.cli.options import PREPARE
from cuesearch.terminal_messages import say
from cuesearch_shared.errors import CuesearchError
from cuesearch_shared.files import atomic

TEMPLATE = "cue-costs"

app = typer.Typer()


@app.command(rich_help_panel=PREPARE)
def new(
    folder: Annotated[
        Path, typer.Argument(help="The folder to make. Its name becomes the name of the study.")
    ],
    source: Annotated[
        str | None,
        typer.Option(
            "--from",
            metavar="PROTOCOL",
            help="The protocol to copy: the name of a built-in one, or a folder.",
            show_default=TEMPLATE,
        ),
    ] = None,
) -> None:
    """Start a new study, as a copy of an example protocol that you then edit."""
    from cuesearch_shared.loading.picture_files import PICTURE_SUFFIXES
    from cuesearch_shared.loading.protocol_folder import (
        PROTOCOL_FILE,
        PROTOCOL_FORMAT,
        built_in_protocols,
        find_protocol,
    )

    # A folder hides the built-in protocol of its name, so it must not start as a copy of another.
    source = source or (folder.name if folder.name in built_in_protocols() else TEMPLATE)
    protocol_file = find_protocol(source)
    tables = [
        path for path in protocol_file.parent.iterdir() if path.suffix.lower() in {".csv", ".tsv", ".xlsx"}
    ]
    if not atomic.is_new_or_empty(folder):
        raise CuesearchError(f"{folder} exists and is not an empty folder. Choose another name.")
    settings = protocol_file.read_bytes()
    # A built-in protocol keeps its format for the studies that run it. Under another name, a study is new.
    original = protocol_file.parent
    if original in built_in_protocols().values() and folder.resolve().name != original.name:
        settings = re.sub(rb"(?m)^format = \d+", b"format = %d" % PROTOCOL_FORMAT, settings)
    files = {PROTOCOL_FILE: settings} | {table.name: table.read_bytes() for table in tables}
    pictures = [path for path in protocol_file.parent.rglob("*.*") if path.suffix.lower() in PICTURE_SUFFIXES]
    files |= {path.relative_to(protocol_file.parent).as_posix(): path.read_bytes() for path in pictures}
    atomic.write_folder(folder, files)
    say(f"Made {folder}: {', '.join([PROTOCOL_FILE, *sorted(table.name for table in tables)])}.")
    say("Edit the files, and then run `cuesearch check` on the folder.")
