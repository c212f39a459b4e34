"""The order of the rows in a made-up trials table."""

import pandas as pd


def counterbalanced(rows):
    """Return the rows as a frame, reversed for every second person, so that no level always comes first."""
    frame = pd.DataFrame(rows)
    people = [own for _, own in frame.groupby("participant", sort=False)]
    return pd.concat(own[:: -1 if index % 2 else 1] for index, own in enumerate(people))
