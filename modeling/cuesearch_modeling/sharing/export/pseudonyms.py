"""Replacing the IDs in another program's table that identify people outside the study."""

import re
from collections.abc import Sequence
from itertools import count

from cuesearch_modeling.data.participant import Participant
from cuesearch_modeling.data.tables.trials_table import TableParticipant
from cuesearch_modeling.sharing.export.tables import ExportTables
from cuesearch_shared.ids import loose_key
from cuesearch_shared.warnings import warn

_IDENTIFYING_ID = re.compile(
    r"(?i:[0-9a-f]{24})"  # Prolific, also as a part of a file's name
    r"|^A[0-9A-Z]{11,13}$"  # Mechanical Turk
    r"|.@.+\.."  # an e-mail address
)


def with_pseudonyms(tables: ExportTables, people: Sequence[Participant]) -> ExportTables:
    """Return the tables with a pseudonym for each ID of a panel and each e-mail address, and warn of it.

    The pseudonyms are running numbers, since anyone who knows an ID could work out a hash of it. Logs keep
    their IDs, by which `withdraw` finds a person's exports. The host never writes a panel's ID to a log.
    """
    if not any(isinstance(person, TableParticipant) for person in people):
        return tables
    ids = [row["participant"] for row in tables["participants"]]
    taken = set(map(loose_key, ids))
    numbered = (f"anon-{number:0{len(str(len(ids)))}}" for number in count(1))
    unused = (name for name in numbered if loose_key(name) not in taken)
    pseudonyms = dict(zip(filter(_IDENTIFYING_ID.search, ids), unused, strict=False))
    if not pseudonyms:
        return tables
    warn(
        "IDs that look like those of Prolific or MTurk, or like e-mail addresses, could identify people. "
        f"So {len(pseudonyms):,} of the IDs got a pseudonym, such as {next(iter(pseudonyms.values()))}. "
        "--with-ids keeps them."
    )
    return {
        name: [
            row | {"participant": pseudonyms[row["participant"]]}
            if row.get("participant") in pseudonyms
            else row
            for row in rows
        ]
        for name, rows in tables.items()
    }
