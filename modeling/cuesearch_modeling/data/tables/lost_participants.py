"""The people in an export's table of participants who have no trials."""

from pathlib import Path

from cuesearch_modeling.data.lost_participant import LostParticipant
from cuesearch_modeling.data.tables.files import find_exported_table, has_no_trials, read_participant_rows
from cuesearch_modeling.data.tables.further_columns import FurtherColumnReader, read_exported_variables
from cuesearch_modeling.data.tables.people import ParticipantColumns
from cuesearch_shared.session.events import Ending
from cuesearch_shared.tables.missing_codes import NO_CODES
from cuesearch_shared.warnings import collect_warnings


def read_lost_participants(trials_path: Path) -> list[LostParticipant]:
    """Return those who have no trials in an export. Any other trials table has no such people."""
    with collect_warnings():  # they were given when the participants were read
        path = find_exported_table(trials_path, "participants")
        if path is None:
            return []
        reader, variables = read_participant_rows(path), read_exported_variables(trials_path)
        columns = [column for column in variables.columns.values() if reader.has_column(column)]
        variable_reader = FurtherColumnReader(reader, columns, variables, NO_CODES)
        lost = []
        for row in filter(has_no_trials, reader):
            person = ParticipantColumns.from_row(row)
            is_screened_out = row.text("ending") == Ending.SCREENED_OUT
            values = variable_reader.read(row)
            lost.append(
                LostParticipant(person.protocol, person.kind, person.condition, values, is_screened_out)
            )
    return lost
