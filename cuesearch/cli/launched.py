"""What a desktop launcher runs: `python -m cuesearch.cli.launched booth|serve FILE`.

The file holds a `SavedCommand`. It is kept with the user's settings, so the launcher itself holds neither the
lab key nor anything that was typed. Launchers on users' desktops name this module, so it must not move.
"""

import os
import sys
import traceback
from contextlib import suppress
from pathlib import Path

import msgspec

from cuesearch.cli.launchers.saved_command import SavedCommand
from cuesearch_shared.errors import CuesearchError


def launch(command: str, path: Path) -> None:
    """Run a saved command. Whatever goes wrong stays in view, in a window or in the service's terminal."""
    try:
        _run(command, path)
    except SystemExit as exit_request:
        if not exit_request.code:
            return
        failure = str(exit_request.code)
    except CuesearchError as error:
        failure = str(error)
    except Exception as error:
        traceback.print_exc()
        failure = f"{type(error).__name__}: {error}"
    print(failure, file=sys.stderr)
    if command == "booth":
        from cuesearch_experiment.display.booth_day import show_failure

        show_failure(f"The booth cannot run. Please tell the researcher.\n\n{failure}")
    else:
        with suppress(EOFError):
            input("The service is not running in this window. Enter closes it.")
    sys.exit(1)


def _run(command: str, path: Path) -> None:
    """Run the command that is saved at `path`, as if it had been typed in its folder."""
    try:
        saved = msgspec.json.decode(path.read_bytes(), type=SavedCommand)
        os.chdir(saved.folder)
    except (OSError, msgspec.DecodeError) as error:
        raise CuesearchError(
            f"This launcher is out of date ({error}). Run `cuesearch launchers` again."
        ) from error
    if command == "booth":  # which has no terminal to print in
        sys.stdout = sys.stderr = path.with_suffix(".txt").open("a", buffering=1, encoding="utf-8")
    os.environ["CUESEARCH_KEY"] = saved.key  # other users can read a command line
    sys.argv = ["cuesearch", command, *saved.arguments]

    from cuesearch.cli.main import main

    main()


if __name__ == "__main__":
    launch(sys.argv[1], Path(sys.argv[2]))
