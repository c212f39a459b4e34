"""Setting Python's garbage collector up for the commands that participants wait for."""

import gc


def shorten_collections() -> None:
    """Make collections brief, at a small cost in speed overall. Call this once the libraries are imported.

    A collection holds up every session, for a time that grows with the objects that it goes through.
    """
    # Leave out the libraries, go through new objects often, and through all after millions more.
    gc.freeze()
    gc.set_threshold(5_000, 2, 250)
