"""Messages for the person at the terminal, from the command line and from `Client`."""

import sys


def say(message: object) -> None:
    """A message for the person at the terminal."""
    print(printable(str(message)), file=sys.stderr, flush=True)


def printable(text: str) -> str:
    """A user's text without the control characters that a terminal would obey."""
    return "".join("?" if (c < " " and c != "\n") or "\x7f" <= c <= "\x9f" else c for c in text)
