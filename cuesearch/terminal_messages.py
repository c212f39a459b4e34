"""Messages for the person at the terminal, from the command line and from `Client`."""

import sys


def say(message: object) -> None:
    """Print a message for the person at the terminal, on standard error."""
    print(printable(str(message)), file=sys.stderr, flush=True)


def printable(text: str) -> str:
    """Return text with "?" for each control character but the newline. A terminal would obey them."""
    return "".join("?" if (c < " " and c != "\n") or "\x7f" <= c <= "\x9f" else c for c in text)
